apiVersion: v1
kind: Config
clusters:
- name: path
  cluster:
    server: https://path.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/path.yaml
        delivered-as: path
users:
- name: path
  user:
    token: token-of-path
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/path.yaml
        delivered-as: path
contexts:
- name: path
  context:
    cluster: path
    user: path
    namespace: web
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/path.yaml
        delivered-as: path
        namespace: web
current-context: path
extensions:
- name: kubeconfig.kit/split
  extension:
    context: path
    created: true

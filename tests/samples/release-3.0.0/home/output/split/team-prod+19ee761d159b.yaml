apiVersion: v1
kind: Config
clusters:
- name: Team/Prod
  cluster:
    server: https://named.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Team/Prod
        delivered-as: Team/Prod
users:
- name: Team/Prod
  user:
    token: token-of-named
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Team/Prod
        delivered-as: Team/Prod
contexts:
- name: Team/Prod
  context:
    cluster: Team/Prod
    user: Team/Prod
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Team/Prod
        delivered-as: Team/Prod
current-context: Team/Prod
extensions:
- name: kubeconfig.kit/split
  extension:
    context: Team/Prod
    created: true

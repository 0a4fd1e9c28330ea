# A kubeconfig as kubeadm writes it. Its keys are not real.
apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: ZXhhbXBsZSBDQSBvZiBwcm9k
    server: https://192.0.2.10:6443
  name: kubernetes
contexts:
- context:
    cluster: kubernetes
    user: kubernetes-admin
  name: kubernetes-admin@kubernetes
current-context: kubernetes-admin@kubernetes
kind: Config
users:
- name: kubernetes-admin
  user:
    client-certificate-data: ZXhhbXBsZSBjZXJ0aWZpY2F0ZSBvZiBwcm9k
    client-key-data: ZXhhbXBsZSBrZXkgb2YgcHJvZA==

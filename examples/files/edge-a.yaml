# A kubeconfig as k3s writes it. Its keys are not real.
apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: ZXhhbXBsZSBDQSBvZiBlZGdlLWE=
    server: https://127.0.0.1:6443
  name: default
contexts:
- context:
    cluster: default
    user: default
  name: default
current-context: default
kind: Config
users:
- name: default
  user:
    client-certificate-data: ZXhhbXBsZSBjZXJ0aWZpY2F0ZSBvZiBlZGdlLWE=
    client-key-data: ZXhhbXBsZSBrZXkgb2YgZWRnZS1h

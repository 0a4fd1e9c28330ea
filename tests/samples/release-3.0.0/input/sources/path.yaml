---
apiVersion: v1
kind: Config
current-context: path
clusters:
  - {name: path, cluster: {server: "https://path.example.invalid"}}
contexts:
  - {name: path, context: {cluster: path, user: path, namespace: web}}
users:
  - {name: path, user: {token: token-of-path}}

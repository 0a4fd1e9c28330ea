---
apiVersion: v1
kind: Config
current-context: remote
clusters:
  - {name: remote, cluster: {server: "https://remote.example.invalid"}}
contexts:
  - {name: remote, context: {cluster: remote, user: remote}}
users:
  - {name: remote, user: {token: token-of-remote}}

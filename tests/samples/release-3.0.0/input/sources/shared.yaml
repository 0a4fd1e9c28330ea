---
apiVersion: v1
kind: Config
current-context: shared
clusters:
  - {name: shared, cluster: {server: "https://shared.example.invalid"}}
contexts:
  - {name: shared, context: {cluster: shared, user: shared}}
users:
  - {name: shared, user: {token: token-of-shared}}

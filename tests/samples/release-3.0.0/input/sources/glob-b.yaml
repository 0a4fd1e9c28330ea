---
apiVersion: v1
kind: Config
current-context: glob-b
clusters:
  - {name: glob-b, cluster: {server: "https://glob-b.example.invalid"}}
contexts:
  - {name: glob-b, context: {cluster: glob-b, user: glob-b}}
users:
  - {name: glob-b, user: {token: token-of-glob-b}}

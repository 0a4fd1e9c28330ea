---
apiVersion: v1
kind: Config
current-context: glob-a
clusters:
  - {name: glob-a, cluster: {server: "https://glob-a.example.invalid"}}
contexts:
  - {name: glob-a, context: {cluster: glob-a, user: glob-a}}
users:
  - {name: glob-a, user: {token: token-of-glob-a}}

---
apiVersion: v1
kind: Config
current-context: prefixed
clusters:
  - {name: prefixed, cluster: {server: "https://prefixed.example.invalid"}}
contexts:
  - {name: prefixed, context: {cluster: prefixed, user: prefixed}}
users:
  - {name: prefixed, user: {token: token-of-prefixed}}

---
apiVersion: v1
kind: Config
current-context: content
clusters:
  - {name: content, cluster: {server: "https://content.example.invalid"}}
contexts:
  - {name: content, context: {cluster: content, user: content}}
users:
  - {name: content, user: {token: token-of-content}}

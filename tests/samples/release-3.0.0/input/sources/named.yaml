---
apiVersion: v1
kind: Config
current-context: named
clusters:
  - {name: named, cluster: {server: "https://named.example.invalid"}}
contexts:
  - {name: named, context: {cluster: named, user: named}}
users:
  - {name: named, user: {token: token-of-named}}

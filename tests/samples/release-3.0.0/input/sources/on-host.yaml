---
apiVersion: v1
kind: Config
current-context: on-host
clusters:
  - {name: on-host, cluster: {server: "https://on-host.example.invalid"}}
contexts:
  - {name: on-host, context: {cluster: on-host, user: on-host}}
users:
  - {name: on-host, user: {token: token-of-on-host}}

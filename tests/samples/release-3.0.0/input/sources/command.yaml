---
apiVersion: v1
kind: Config
current-context: command
clusters:
  - {name: command, cluster: {server: "https://command.example.invalid"}}
contexts:
  - {name: command, context: {cluster: command, user: command}}
users:
  - {name: command, user: {token: token-of-command}}

---
apiVersion: v1
kind: Config
current-context: oidc
clusters:
  - {name: oidc, cluster: {server: "https://oidc.example.invalid"}}
contexts:
  - {name: oidc, context: {cluster: oidc, user: oidc}}
users:
  - {name: oidc, user: {auth-provider: {name: oidc, config: {
      idp-issuer-url: "https://idp.example.invalid", client-id: kubectl, id-token: id, refresh-token: refresh}}}}

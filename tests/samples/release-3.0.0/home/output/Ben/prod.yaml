apiVersion: v1
kind: Config
clusters:
- name: prod
  cluster:
    server: https://api.test:6443
    certificate-authority-data: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJoekNDQVM2Z0F3SUJBZ0lVUDhqWldUR3Jrc3YyUld2Y3NGaU1rTkFGREprd0NnWUlLb1pJemowRUF3SXcKRWpFUU1BNEdBMVVFQXd3SGRHVnpkQzFqWVRBZ0Z3MHlOakV5TURreE1qSTNOVFphR0E4eU1qSTJNVEV5TVRFeQpNamMxTmxvd0VqRVFNQTRHQTFVRUF3d0hkR1Z6ZEMxallUQlpNQk1HQnlxR1NNNDlBZ0VHQ0NxR1NNNDlBd0VICkEwSUFCREI0cWJ5b2toV0FJZEIrcmdNWlBwTWxLdWVQZ1ZsUmJ0czE0UXVhd0xocGJDVUFrck5pOGZDbUlUTm0KVTJyR2MzQWVuWjBUMllwVDlZTkFnRVVqbEVtallEQmVNQThHQTFVZEV3RUIvd1FGTUFNQkFmOHdDd1lEVlIwUApCQVFEQWdHR01CMEdBMVVkRGdRV0JCVFIrLzJKZHYwQ3dxb3RUS2ppYllOVDArcVplekFmQmdOVkhTTUVHREFXCmdCVFIrLzJKZHYwQ3dxb3RUS2ppYllOVDArcVplekFLQmdncWhrak9QUVFEQWdOSEFEQkVBaUI0Q3BSeFM3Wm0KcWlVbUZiSlByQk43TDB6TkNFQ0dNbWYwSytOaFN2VmRkd0lnUHEycG0wWFpzNXA2NXFnWTdWU2JaYVljWFJXaApzUjAyY2xDY0ZyY2pzQW89Ci0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: platform
        source: issuers/client-key.json
        delivered-as: prod
users:
- name: prod
  user:
    token: eyJhbGciOiJFUzI1NiIsImtpZCI6InM4TnlOMmo4ZVpOUE9lWUhQQW5OOXVCa2xGbC0zRGJsNTlEMm9KYzJpT0EifQ.eyJhdWQiOlsiaHR0cHM6Ly9hcGkudGVzdCJdLCJleHAiOjYwMzMwMTEyODQsImlhdCI6MTc5OTQxMTI4NCwiaXNzIjoiaHR0cHM6Ly9hcGkudGVzdCIsImp0aSI6ImQ4ZmMwZmU3LWIwMTAtNDhjOC1hYzc1LWM0N2Q5NTcxMWQ1MSIsImt1YmVybmV0ZXMuaW8iOnsibmFtZXNwYWNlIjoia2l0LXBsYXRmb3JtIiwic2VjcmV0Ijp7Im5hbWUiOiJiZW4tZXhhbXBsZS1jb20tLWY4NzFhNzZmYjdiMTUyMzEtZmU4ZjdiZDRmMDBmIiwidWlkIjoiMGI1ZjYyYWUtY2IwZC00OGQ5LWFkNTktMDgyMjNkZjliOGIyIn0sInNlcnZpY2VhY2NvdW50Ijp7Im5hbWUiOiJiZW4tZXhhbXBsZS1jb20tLWY4NzFhNzZmYjdiMTUyMzEiLCJ1aWQiOiJkMzY3ZDk5My05MjE2LTQ3MDYtODI5MC0wMWJlNmY4MzAwZWQifX0sIm5iZiI6MTc5OTQxMTI4NCwic3ViIjoic3lzdGVtOnNlcnZpY2VhY2NvdW50OmtpdC1wbGF0Zm9ybTpiZW4tZXhhbXBsZS1jb20tLWY4NzFhNzZmYjdiMTUyMzEifQ.zxesUZqkrJllmjNVbXUgelxFGek9ZOCouqXbMc4HVcx_9a1sX6wB02xl8z8INbT1Q2OYQlM57hchyoJ0bIVW1w
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: platform
        source: issuers/client-key.json
        delivered-as: prod
        issued-token: sha256:7304ac1e8721c87bd390b1c0f3296ec8
contexts:
- name: prod
  context:
    cluster: prod
    user: prod
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: platform
        source: issuers/client-key.json
        delivered-as: prod
current-context: prod
extensions:
- name: kubeconfig.kit/split
  extension:
    context: prod
    created: true

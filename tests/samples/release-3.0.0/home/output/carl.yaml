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
    token: eyJhbGciOiJFUzI1NiIsImtpZCI6InM4TnlOMmo4ZVpOUE9lWUhQQW5OOXVCa2xGbC0zRGJsNTlEMm9KYzJpT0EifQ.eyJhdWQiOlsiaHR0cHM6Ly9hcGkudGVzdCJdLCJleHAiOjU2OTU5MTk5MjMsImlhdCI6MTc5OTQxMTI4NCwiaXNzIjoiaHR0cHM6Ly9hcGkudGVzdCIsImp0aSI6ImFiZTJiOTQzLTFiM2YtNDQ5NS05OTVjLTFmOTM4OTg5OTc3YyIsImt1YmVybmV0ZXMuaW8iOnsibmFtZXNwYWNlIjoia2l0LXBsYXRmb3JtIiwic2VjcmV0Ijp7Im5hbWUiOiJjYXJsLTQwOWZjZWM1ODMzNCIsInVpZCI6ImQ3Nzk4Njg5LTM4OTUtNGQ1NC05ZGFjLTIyZDk0NGJiYzQ0MSJ9LCJzZXJ2aWNlYWNjb3VudCI6eyJuYW1lIjoiY2FybCIsInVpZCI6IjU1NjdlOThjLTYzN2QtNDg4OS04NDRmLTgwNjk4MmZmOThmNyJ9fSwibmJmIjoxNzk5NDExMjg0LCJzdWIiOiJzeXN0ZW06c2VydmljZWFjY291bnQ6a2l0LXBsYXRmb3JtOmNhcmwifQ.5t68F-mG_eVbIJ4YiohNsRgfVHcNPMf4w2un31iMgVrtAyNPK62YKdQV5A8qfpMz2Jb06P3Y4juU2a4BRz2VWg
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: platform
        source: issuers/client-key.json
        delivered-as: prod
        issued-token: sha256:959954c0107c5384ea6dfbaa98e505c3
contexts:
- name: prod
  context:
    cluster: prod
    user: prod
    namespace: web
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: platform
        source: issuers/client-key.json
        delivered-as: prod
        namespace: web
current-context: prod

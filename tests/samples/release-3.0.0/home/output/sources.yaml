apiVersion: v1
kind: Config
clusters:
- name: path
  cluster:
    server: https://path.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/path.yaml
        delivered-as: path
        shared-with:
        - second
        shared-sources:
        - sources/path.yaml
- name: oidc
  cluster:
    server: https://oidc.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/oidc.yaml
        delivered-as: oidc
- name: Team/Prod
  cluster:
    server: https://named.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Team/Prod
        delivered-as: Team/Prod
- name: glob-a
  cluster:
    server: https://glob-a.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/glob-*.yaml
        delivered-as: glob-a
- name: glob-b
  cluster:
    server: https://glob-b.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/glob-*.yaml
        delivered-as: glob-b
- name: stem-glob-a
  cluster:
    server: https://glob-a.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: stem-{stem}
        delivered-as: stem-glob-a
- name: stem-glob-b
  cluster:
    server: https://glob-b.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: stem-{stem}
        delivered-as: stem-glob-b
- name: on-host
  cluster:
    server: https://on-host.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: workstation:~/sources/on-host.yaml
        delivered-as: on-host
- name: remote
  cluster:
    server: https://remote.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: ~/sources/remote.yaml
        delivered-as: remote
- name: content
  cluster:
    server: https://content.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: content
        delivered-as: content
- name: command
  cluster:
    server: https://command.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: command cat
        delivered-as: command
- name: cloud-prefixed
  cluster:
    server: https://prefixed.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: command cat cloud-
        delivered-as: cloud-prefixed
- name: edge-a
  cluster:
    server: https://edge-a-kubeconfig.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Secret fleet/*-kubeconfig through issuers/client-key.json > edge-a-kubeconfig
        delivered-as: edge-a
- name: edge-b
  cluster:
    server: https://edge-b-kubeconfig.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Secret fleet/*-kubeconfig through issuers/client-key.json > edge-b-kubeconfig
        delivered-as: edge-b
- name: named-secret
  cluster:
    server: https://with-name.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: named-secret
        delivered-as: named-secret
- name: via-host
  cluster:
    server: https://via-host.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Secret fleet/via-host through workstation:~/issuer.json
        delivered-as: via-host
- name: via-content
  cluster:
    server: https://via-content.example.invalid
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Secret fleet/via-content through content
        delivered-as: via-content
users:
- name: path
  user:
    token: token-of-path
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/path.yaml
        delivered-as: path
        shared-with:
        - second
        shared-sources:
        - sources/path.yaml
- name: oidc
  user:
    auth-provider:
      name: oidc
      config:
        idp-issuer-url: https://idp.example.invalid
        client-id: kubectl
        id-token: id
        refresh-token: refresh
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/oidc.yaml
        delivered-as: oidc
        provider-tokens:
          id-token: sha256:5bfb31e837369e2284c91b65def7248f
          refresh-token: sha256:edf41c5224157c6dbaa11d15309cb279
- name: Team/Prod
  user:
    token: token-of-named
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Team/Prod
        delivered-as: Team/Prod
- name: glob-a
  user:
    token: token-of-glob-a
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/glob-*.yaml
        delivered-as: glob-a
- name: glob-b
  user:
    token: token-of-glob-b
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/glob-*.yaml
        delivered-as: glob-b
- name: stem-glob-a
  user:
    token: token-of-glob-a
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: stem-{stem}
        delivered-as: stem-glob-a
- name: stem-glob-b
  user:
    token: token-of-glob-b
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: stem-{stem}
        delivered-as: stem-glob-b
- name: on-host
  user:
    token: token-of-on-host
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: workstation:~/sources/on-host.yaml
        delivered-as: on-host
- name: remote
  user:
    token: token-of-remote
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: ~/sources/remote.yaml
        delivered-as: remote
- name: content
  user:
    token: token-of-content
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: content
        delivered-as: content
- name: command
  user:
    token: token-of-command
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: command cat
        delivered-as: command
- name: cloud-prefixed
  user:
    token: token-of-prefixed
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: command cat cloud-
        delivered-as: cloud-prefixed
- name: edge-a
  user:
    token: token-of-edge-a-kubeconfig
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Secret fleet/*-kubeconfig through issuers/client-key.json > edge-a-kubeconfig
        delivered-as: edge-a
- name: edge-b
  user:
    token: token-of-edge-b-kubeconfig
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Secret fleet/*-kubeconfig through issuers/client-key.json > edge-b-kubeconfig
        delivered-as: edge-b
- name: named-secret
  user:
    token: token-of-with-name
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: named-secret
        delivered-as: named-secret
- name: via-host
  user:
    token: token-of-via-host
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Secret fleet/via-host through workstation:~/issuer.json
        delivered-as: via-host
- name: via-content
  user:
    token: token-of-via-content
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Secret fleet/via-content through content
        delivered-as: via-content
- name: robot
  user:
    token: token-of-robot
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: second
        delivered-as: robot
contexts:
- name: path
  context:
    cluster: path
    user: path
    namespace: web
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/path.yaml
        delivered-as: path
        namespace: web
        shared-with:
        - second
        shared-sources:
        - sources/path.yaml
- name: oidc
  context:
    cluster: oidc
    user: oidc
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/oidc.yaml
        delivered-as: oidc
- name: Team/Prod
  context:
    cluster: Team/Prod
    user: Team/Prod
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Team/Prod
        delivered-as: Team/Prod
- name: glob-a
  context:
    cluster: glob-a
    user: glob-a
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/glob-*.yaml
        delivered-as: glob-a
- name: glob-b
  context:
    cluster: glob-b
    user: glob-b
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: sources/glob-*.yaml
        delivered-as: glob-b
- name: stem-glob-a
  context:
    cluster: stem-glob-a
    user: stem-glob-a
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: stem-{stem}
        delivered-as: stem-glob-a
- name: stem-glob-b
  context:
    cluster: stem-glob-b
    user: stem-glob-b
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: stem-{stem}
        delivered-as: stem-glob-b
- name: on-host
  context:
    cluster: on-host
    user: on-host
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: workstation:~/sources/on-host.yaml
        delivered-as: on-host
- name: remote
  context:
    cluster: remote
    user: remote
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: ~/sources/remote.yaml
        delivered-as: remote
- name: content
  context:
    cluster: content
    user: content
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: content
        delivered-as: content
- name: command
  context:
    cluster: command
    user: command
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: command cat
        delivered-as: command
- name: cloud-prefixed
  context:
    cluster: cloud-prefixed
    user: cloud-prefixed
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: command cat cloud-
        delivered-as: cloud-prefixed
- name: edge-a
  context:
    cluster: edge-a
    user: edge-a
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Secret fleet/*-kubeconfig through issuers/client-key.json > edge-a-kubeconfig
        delivered-as: edge-a
- name: edge-b
  context:
    cluster: edge-b
    user: edge-b
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Secret fleet/*-kubeconfig through issuers/client-key.json > edge-b-kubeconfig
        delivered-as: edge-b
- name: named-secret
  context:
    cluster: named-secret
    user: named-secret
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: named-secret
        delivered-as: named-secret
- name: via-host
  context:
    cluster: via-host
    user: via-host
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Secret fleet/via-host through workstation:~/issuer.json
        delivered-as: via-host
- name: via-content
  context:
    cluster: via-content
    user: via-content
    extensions:
    - name: kubeconfig.kit
      extension:
        format: 2
        managed-by: files
        source: Secret fleet/via-content through content
        delivered-as: via-content
current-context: path

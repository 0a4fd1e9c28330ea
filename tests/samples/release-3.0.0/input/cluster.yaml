apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    name: web
- apiVersion: v1
  kind: Namespace
  metadata:
    name: apps
- apiVersion: v1
  kind: Namespace
  metadata:
    name: fleet
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: pod-reader
  rules:
  - apiGroups:
    - ''
    resources:
    - pods
    verbs:
    - list
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    name: deployer
    namespace: web
  rules:
  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - create
# No set created this binding, so it is drift unless review_since lists it.
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: unmanaged
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: cluster-admin
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: eve
- apiVersion: v1
  kind: Secret
  metadata:
    name: edge-a-kubeconfig
    namespace: fleet
  stringData:
    value: "apiVersion: v1\nkind: Config\ncurrent-context: edge-a-kubeconfig\nclusters:\n\
      \  - {name: edge-a-kubeconfig, cluster: {server: \"https://edge-a-kubeconfig.example.invalid\"\
      }}\ncontexts:\n  - {name: edge-a-kubeconfig, context: {cluster: edge-a-kubeconfig,\
      \ user: edge-a-kubeconfig}}\nusers:\n  - {name: edge-a-kubeconfig, user: {token:\
      \ token-of-edge-a-kubeconfig}}\n"
- apiVersion: v1
  kind: Secret
  metadata:
    name: edge-b-kubeconfig
    namespace: fleet
  stringData:
    value: "apiVersion: v1\nkind: Config\ncurrent-context: edge-b-kubeconfig\nclusters:\n\
      \  - {name: edge-b-kubeconfig, cluster: {server: \"https://edge-b-kubeconfig.example.invalid\"\
      }}\ncontexts:\n  - {name: edge-b-kubeconfig, context: {cluster: edge-b-kubeconfig,\
      \ user: edge-b-kubeconfig}}\nusers:\n  - {name: edge-b-kubeconfig, user: {token:\
      \ token-of-edge-b-kubeconfig}}\n"
- apiVersion: v1
  kind: Secret
  metadata:
    name: via-content
    namespace: fleet
  stringData:
    value: "apiVersion: v1\nkind: Config\ncurrent-context: via-content\nclusters:\n\
      \  - {name: via-content, cluster: {server: \"https://via-content.example.invalid\"\
      }}\ncontexts:\n  - {name: via-content, context: {cluster: via-content, user:\
      \ via-content}}\nusers:\n  - {name: via-content, user: {token: token-of-via-content}}\n"
- apiVersion: v1
  kind: Secret
  metadata:
    name: via-host
    namespace: fleet
  stringData:
    value: "apiVersion: v1\nkind: Config\ncurrent-context: via-host\nclusters:\n \
      \ - {name: via-host, cluster: {server: \"https://via-host.example.invalid\"\
      }}\ncontexts:\n  - {name: via-host, context: {cluster: via-host, user: via-host}}\n\
      users:\n  - {name: via-host, user: {token: token-of-via-host}}\n"
- apiVersion: v1
  kind: Secret
  metadata:
    name: with-name
    namespace: fleet
  stringData:
    value: "apiVersion: v1\nkind: Config\ncurrent-context: with-name\nclusters:\n\
      \  - {name: with-name, cluster: {server: \"https://with-name.example.invalid\"\
      }}\ncontexts:\n  - {name: with-name, context: {cluster: with-name, user: with-name}}\n\
      users:\n  - {name: with-name, user: {token: token-of-with-name}}\n"

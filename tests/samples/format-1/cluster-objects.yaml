apiVersion: v1
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    annotations:
      kubeconfig.kit/contexts: '["prod"]'
      kubeconfig.kit/set-name: earlier
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/format: '1'
      kubeconfig.kit/set: earlier
      kubernetes.io/metadata.name: kit-earlier
    name: kit-earlier
  spec:
    finalizers:
    - kubernetes
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    annotations:
      kubeconfig.kit/person: ana
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/format: '1'
      kubeconfig.kit/set: earlier
    name: ana
    namespace: kit-earlier
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    annotations:
      kubeconfig.kit/person: ben@example.com
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/format: '1'
      kubeconfig.kit/set: earlier
    name: ben-example-com--f871a76fb7b15231
    namespace: kit-earlier
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      kubeconfig.kit/person: ana
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/format: '1'
      kubeconfig.kit/set: earlier
    name: kit-earlier:ana:clusterrole:view
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: view
  subjects:
  - kind: ServiceAccount
    name: ana
    namespace: kit-earlier
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    annotations:
      kubeconfig.kit/person: ben@example.com
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/format: '1'
      kubeconfig.kit/set: earlier
    name: kit-earlier:ben-example-com--f871a76fb7b15231:clusterrole:edit
    namespace: web
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: edit
  subjects:
  - kind: ServiceAccount
    name: ben-example-com--f871a76fb7b15231
    namespace: kit-earlier
- apiVersion: v1
  immutable: true
  kind: Secret
  metadata:
    annotations:
      kubeconfig.kit/account-uid: 628eb606-4413-4b35-89fe-59abf25feeb9
      kubeconfig.kit/host: bastion
      kubeconfig.kit/lifetime: '86400'
      kubeconfig.kit/path: /var/home/ana/.kube/config
      kubeconfig.kit/person: ana
      kubeconfig.kit/replaces: ''
      kubeconfig.kit/target: ana:~/.kube/config
      kubeconfig.kit/token-issuer: https://api.test
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/format: '1'
      kubeconfig.kit/set: earlier
    name: ana-7a4e92a7972a
    namespace: kit-earlier
  type: Opaque
kind: List

---
# A Kustomization or a HelmRelease then has `kubeConfig: {secretRef: {name: prod-kubeconfig}}`.
- name: Let Flux deploy to the namespace web on prod
  hosts: localhost
  gather_facts: false
  roles:
    - role: kubeconfig.kit.distribute
      distribute_managed_by: flux
      distribute_sources:
        - {path: ~/.kube/management.yaml, name: mgmt}
        - {path: ~/.kube/prod.yaml, name: prod}
      distribute_grants:
        - {people: [flux], contexts: [prod], role: admin, namespaces: [web]}
      distribute_exports:
        - person: flux
          secret:
            context: mgmt
            namespace: flux-system
            labels: {reconcile.fluxcd.io/watch: Enabled}  # Flux then acts on a renewal at once

---
# Each run registers the workload clusters that exist now, and renews the tokens that are half spent.
# Argo CD gets an identity of its own on each. Cluster API's admin keys stay on the controller.
- name: Register Cluster API's clusters in Argo CD
  hosts: localhost
  gather_facts: false
  roles:
    - role: kubeconfig.kit.distribute
      distribute_managed_by: gitops
      distribute_sources:
        - {path: ~/.kube/management.yaml, name: mgmt}
        - path: ~/.kube/management.yaml
          secret: {namespace: fleet, name: "*-kubeconfig"}
          name: "fleet-{stem}"
      distribute_grants:
        - {people: [argocd], contexts: ["fleet-*"], role: cluster-admin}
      distribute_exports:
        - {person: argocd, secret: {context: mgmt, namespace: argocd, format: argocd}}

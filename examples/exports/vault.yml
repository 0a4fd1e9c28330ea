---
# Set VAULT_ADDR and log in first. With `kubeconfig=-`, vault reads that field from its standard input.
- name: Keep a kubeconfig in Vault
  hosts: localhost
  gather_facts: false
  roles:
    - role: kubeconfig.kit.distribute
      distribute_managed_by: vault
      distribute_sources:
        - {path: ~/.kube/prod.yaml, name: prod}
      distribute_grants:
        - {people: [monitoring], contexts: [prod], role: view}
      distribute_exports:
        - person: monitoring
          name: vault
          command: [vault, kv, put, -mount=secret, monitoring/prod, kubeconfig=-]

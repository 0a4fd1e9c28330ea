---
# Log in with az first. It writes to a private file, so it neither reads nor changes your own kubeconfig.
- name: Add an AKS cluster to your kubeconfig, under a short name
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Install the context billing
      kubeconfig.kit.config:
        managed_by: aks
        prune: true
        sources:
          - command: [az, aks, get-credentials, --resource-group, platform, --name, billing, --file, "-"]
            name: billing

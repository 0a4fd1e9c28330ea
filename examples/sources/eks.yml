---
# Log in with aws first. It writes to a private file, so it neither reads nor changes your own kubeconfig.
- name: Add an EKS cluster to your kubeconfig, under a short name
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Install the context shop
      kubeconfig.kit.config:
        managed_by: eks
        prune: true
        sources:
          - command: [aws, eks, update-kubeconfig, --name, shop, --region, eu-west-1]
            name: shop

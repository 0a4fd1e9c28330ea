---
# For a merge request: writes plan.md with a credential that may only read, and contacts no host.
#
#   ansible-playbook -i hosts.yml plan.yml
#
# After the merge: ansible-playbook -i hosts.yml kubeconfig.kit.distribute
- name: Plan the clusters alone
  hosts: localhost
  gather_facts: false
  check_mode: true
  roles:
    - role: kubeconfig.kit.distribute
      distribute_plan: plan.md
      distribute_reader: true
      distribute_targets: []

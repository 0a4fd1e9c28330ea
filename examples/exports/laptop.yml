---
# Put Ben's ssh public key beside this playbook as ben.pub, and send him ben.age whenever it is written.
# He opens it with: age -d -i ~/.ssh/id_ed25519 -o ~/.kube/prod.yaml ben.age
- name: Encrypt a kubeconfig for a laptop that Ansible cannot reach
  hosts: localhost
  gather_facts: false
  roles:
    - role: kubeconfig.kit.distribute
      distribute_managed_by: laptops
      distribute_sources:
        - {path: ~/.kube/prod.yaml, name: prod}
      distribute_grants:
        - {people: [ben], contexts: [prod], role: view}
      distribute_exports:
        - {person: ben, name: ben-laptop, command: [age, -R, ben.pub, -o, ben.age]}

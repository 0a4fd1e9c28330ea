---
bastions:
  hosts:
    bastion: {ansible_host: bastion.example.com}
  vars:
    ansible_become: true
    distribute_targets:
      - {owners: [ana, ben]}

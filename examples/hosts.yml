---
# The hosts that the playbooks in this folder name. Put in your own addresses, and run one like this:
#
#   ansible-playbook -i hosts.yml kubeadm.yml --check --diff
#
# These hold the clusters' admin keys.
control_planes:
  hosts:
    edge-a1: {ansible_host: edge-a1.example.com}
    edge-b1: {ansible_host: edge-b1.example.com}
    core-cp1: {ansible_host: core-cp1.example.com}
    prod-cp1: {ansible_host: prod-cp1.example.com}

bastions:
  hosts:
    bastion: {ansible_host: bastion.example.com}

# Every machine where people use kubectl.
workstations:
  children:
    bastions:

runners:
  hosts:
    runner1: {ansible_host: runner1.example.com}

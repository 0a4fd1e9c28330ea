---
# Makes one person an administrator of prod for a shift, in the further context prod-oncall:
#
#   ansible-playbook -i hosts.yml oncall.yml -e on_call=ana -e shift_ends=2035-01-05T08:00Z -e ticket=INC-42
#
# The server ends the access by then, with no further run. This is a set of its own, so the play that gives people their
# usual access neither needs these variables nor ends the shift. Running this for the next person ends the last one's shift.
- name: Give whoever is on call cluster-admin until the shift ends
  hosts: bastions
  become: true
  gather_facts: false
  roles:
    - role: kubeconfig.kit.distribute
      distribute_managed_by: oncall
      distribute_sources:
        - {host: prod-cp1, path: /etc/kubernetes/admin.conf, name: prod}
      distribute_grants:
        - people: ["{{ on_call }}"]
          contexts: [prod]
          role: cluster-admin
          until: "{{ shift_ends }}"
          suffix: oncall
          reason: "{{ ticket | default('on call') }}"
      distribute_targets:
        - {owner: "{{ on_call }}"}
      # Takes prod-oncall out of the file of whoever was on call before.
      distribute_exclusive: true

---
# Carl's access ends with his contract, at the end of that day in UTC, even if this play never runs again.
# Until then his tokens last 30 days, so run it every week. The last one is cut short to end with the contract.
- name: Give a contractor one namespace until the contract ends
  hosts: bastions
  become: true
  gather_facts: false
  roles:
    - role: kubeconfig.kit.distribute
      distribute_managed_by: contractors
      distribute_sources:
        - {host: prod-cp1, path: /etc/kubernetes/admin.conf, name: prod}
      distribute_grants:
        - {people: [carl], contexts: [prod], role: edit, namespaces: [web], until: 2035-03-31, reason: Shop redesign}
      distribute_targets:
        - {owner: carl, token_lifetime: 30d}

---
ansible_become: true

distribute_targets:
  - {owners: "{{ teams.platform + teams.web + teams.support }}"}

# An account that is on no team any more loses the set's entries too.
distribute_exclusive: true

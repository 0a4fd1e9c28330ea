---
- name: Review access to the clusters
  # The hosts only lend their variables. Without any, the play must still run, to read those of -e or to fail.
  hosts: >-
    {{ ('all' if groups['all'] else 'localhost') if review_hosts is undefined
    else review_hosts if query('ansible.builtin.inventory_hostnames', [review_hosts] | flatten | join(','))
    else undef(hint='review_hosts matches no host of the inventory. Check its spelling.') }}
  gather_facts: false
  strategy: ansible.builtin.linear # the report must wait for every source
  tasks:
    - name: Review
      ansible.builtin.import_tasks: tasks/review.yml

---
- name: Gather the sources
  kubeconfig.kit._gather:
    source: "{{ distribute_read.source }}"
  # Most hosts find nothing left to read, and Ansible skips an undefined loop much faster than an empty one.
  loop: "{{ query('kubeconfig.kit._claim_sources') or undef() }}"
  when: distribute_read is defined
  loop_control:
    loop_var: distribute_read
    label: "{{ distribute_read.source.label }}"
  delegate_to: "{{ distribute_read.delegate | default(omit) }}"
  become: "{{ distribute_read.source.become | default(omit) }}"

- name: Write the kubeconfigs
  kubeconfig.kit._deliver:
  register: distribute_result

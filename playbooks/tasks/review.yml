---
# The role's own task, but for the issuing sources alone. Both tasks share a store, so they are imported together.
- name: Gather the sources
  kubeconfig.kit._gather:
    source: "{{ distribute_read.source }}"
  loop: "{{ query('kubeconfig.kit._claim_sources', 'issuers') or undef() }}"
  when: distribute_read is defined
  loop_control:
    loop_var: distribute_read
    label: "{{ distribute_read.source.label }}"
  delegate_to: "{{ distribute_read.delegate | default(omit) }}"
  become: "{{ distribute_read.source.become | default(omit) }}"

- name: Report # noqa: run-once[task]
  kubeconfig.kit._review:
    output: "{{ review_output | default(omit) }}"
    since: "{{ review_since | default(omit) }}"
    fail_on: "{{ review_fail_on | default(omit) }}"
    known_sets: "{{ review_known_sets | default(omit) }}"
    expiry_days: "{{ review_expiry_days | default(omit) }}"
    timeout: "{{ review_timeout | default(omit) }}"
  run_once: true

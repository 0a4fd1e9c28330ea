---
- name: Audit kubeconfigs
  # Ansible would skip a play that has no hosts, and report success.
  hosts: >-
    {{ 'all' if audit_hosts is undefined
    else audit_hosts if query('ansible.builtin.inventory_hostnames', [audit_hosts] | flatten | join(','))
    else undef(hint='audit_hosts matches no host of the inventory. Check its spelling.') }}
  gather_facts: false
  strategy: ansible.builtin.linear # the report must wait for every host
  tasks:
    - name: Read the kubeconfigs
      kubeconfig.kit.audit_info:
        owners: "{{ audit_owners | default(omit) }}"
        paths: "{{ audit_paths | default(omit) }}"
        expiry_days: "{{ audit_expiry_days | default(omit) }}"
        verify: "{{ audit_verify | default(omit) }}"
        allow_exec: "{{ audit_allow_exec | default(omit) }}"
        timeout: "{{ audit_timeout | default(omit) }}"
      register: audit_result
      # The report names these hosts.
      ignore_unreachable: true
      ignore_errors: true

    - name: Report # noqa: run-once[task]
      kubeconfig.kit._audit:
        variable: audit_result
        html: "{{ audit_html | default(omit) }}"
        owners: "{{ audit_owners | default(omit) }}"
        paths: "{{ audit_paths | default(omit) }}"
        expiry_days: "{{ audit_expiry_days | default(omit) }}"
      run_once: true

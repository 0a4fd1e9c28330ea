---
# What `make demo` runs. It merges the files in files/, two of which call everything "default".
- name: Give each person a kubeconfig of their own
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    distribute_managed_by: demo
    distribute_sources:
      - {path: edge-a.yaml, name: edge-a, server_host: edge-a.example.com}
      - {path: edge-b.yaml, name: edge-b, server_host: edge-b.example.com}
      - {path: prod.yaml, name: prod}
    distribute_targets:
      - {path: "{{ scratch }}/ana/config", current_context: prod}
      - {path: "{{ scratch }}/ben/config", contexts: ["edge-*"]}
  roles:
    - role: kubeconfig.kit.distribute
  tasks:
    - name: Read each file back
      kubeconfig.kit.info:
        path: "{{ item }}"
      loop: "{{ distribute_result.targets | map(attribute='path') }}"
      register: files

    - name: Show the contexts that each person got
      ansible.builtin.debug:
        msg: "{{ item.contexts | map(attribute='name') | join(', ') }} (current: {{ item.current_context }})"
      loop: "{{ files.results }}"
      loop_control:
        label: "{{ item.item }}"

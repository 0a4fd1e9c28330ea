---
- name: Grant access as platform.yml specifies
  hosts: workstation
  gather_facts: false
  vars_files: [platform.yml]
  roles:
    - role: kubeconfig.kit.distribute
      distribute_plan: plan.md

# The issuer's credential decides the key of a command export's HMAC, so each type of credential has a set.
- name: Export a shared secret with the other types of issuer
  hosts: workstation
  gather_facts: false
  tasks:
    - name: Run the role
      ansible.builtin.include_role:
        name: kubeconfig.kit.distribute
      loop: [signed-token, static-token]
      loop_control:
        loop_var: issuer
      vars:
        distribute_managed_by: "{{ issuer }}"
        distribute_token_lifetime: 49000d
        distribute_sources:
          - {path: "issuers/{{ issuer }}.json"}
          - {path: sources/shared.yaml, share: true}
        distribute_grants:
          - {people: ["{{ issuer }}"], contexts: [prod], role: pod-reader}
          - {people: ["{{ issuer }}"], contexts: [shared]}
        distribute_targets: []
        distribute_exports:
          - {person: "{{ issuer }}", name: "{{ issuer }}", command: [sh, -c, "echo {{ issuer }} >> commands.log"]}

---
# People sign in at the identity provider, and CI gets a token, all in one set. The API server must already trust the
# provider, and put oidc: before its names. docs/sign-on.md shows how.
- name: Bind the provider's groups, publish a kubeconfig, and give CI a token
  hosts: localhost,runners
  gather_facts: false
  vars:
    issuer_url: https://sso.example.com
    published: {path: "{{ playbook_dir }}/public/kubeconfig", login: true, mode: "0644"}
    runner: {owner: runner, person: ci, token_lifetime: 7d}
  pre_tasks:
    - name: Make the folder, since the role would make a private one
      ansible.builtin.file: {path: "{{ published.path | dirname }}", state: directory, mode: "0755"}
      when: "'runners' not in group_names"
  roles:
    - role: kubeconfig.kit.distribute
      become: "{{ 'runners' in group_names }}"
      distribute_managed_by: sign-on
      distribute_sources:
        - host: prod-cp1
          path: /etc/kubernetes/admin.conf
          become: true
          name: prod
          login:
            oidc: {issuer_url: "{{ issuer_url }}", client_id: kubernetes, scopes: [email, groups]}
      distribute_grants:
        - {groups: ["oidc:web"], contexts: [prod], role: edit, namespaces: ["web*"]}
        - {groups: ["oidc:support"], users: ["oidc:cat@example.com"], contexts: [prod], role: view}
        - {people: [ci], contexts: [prod], role: edit, namespaces: [web]}
      distribute_targets:
        - "{{ runner if 'runners' in group_names else published }}"

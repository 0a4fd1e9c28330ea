---
- name: Install every kind of source
  hosts: workstation
  gather_facts: false
  roles:
    - role: kubeconfig.kit.distribute
      distribute_managed_by: files
      distribute_sources:
        - {path: sources/path.yaml}
        - {path: sources/oidc.yaml}
        - {path: sources/named.yaml, name: "Team/Prod"}
        - {path: sources/glob-*.yaml}
        - {path: sources/glob-*.yaml, name: "stem-{stem}"}
        - {host: workstation, path: ~/sources/on-host.yaml}
        - {path: ~/sources/remote.yaml, remote_src: true}
        - {content: "{{ lookup('ansible.builtin.file', 'sources/content.yaml') }}"}
        - {command: [/bin/cat, sources/command.yaml]}
        - {command: [cat, sources/prefixed.yaml], prefix: cloud-}
        - {path: issuers/client-key.json, secret: {namespace: fleet, name: "*-kubeconfig"}, name: "{stem}"}
        - {path: issuers/client-key.json, secret: {namespace: fleet, name: with-name}, name: named-secret}
        - {host: workstation, path: ~/issuer.json, secret: {namespace: fleet, name: via-host}}
        - content: "{{ lookup('ansible.builtin.file', 'issuers/client-key.json') }}"
          secret: {namespace: fleet, name: via-content}
      distribute_targets:
        - {path: ~/output/sources.yaml}
        - {path: ~/output/split, split: true, contexts: [path, Team/Prod]}
  tasks:
    - name: Share an entry with a second set, and list a user
      kubeconfig.kit.config:
        path: ~/output/sources.yaml
        managed_by: second
        prune: true
        sources: [{path: sources/path.yaml}]
        users: [{name: robot, token: token-of-robot}]

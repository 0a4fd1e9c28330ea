---
# Log in with `gh auth login` first, or set GH_TOKEN. Run this at least once a week, so that the token is renewed in time.
- name: Keep a kubeconfig in a GitHub Actions secret
  hosts: localhost
  gather_facts: false
  roles:
    - role: kubeconfig.kit.distribute
      distribute_managed_by: github
      distribute_sources:
        - {path: ~/.kube/prod.yaml, name: prod}
      distribute_grants:
        - {people: [ci], contexts: [prod], role: edit, namespaces: [web]}
      distribute_exports:
        - person: ci
          name: github
          command: [gh, secret, set, KUBECONFIG, --repo, example/shop]
          token_lifetime: 14d

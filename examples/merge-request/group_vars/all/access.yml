---
# The file that a merge request changes.
distribute_managed_by: platform
distribute_sources:
  # A branch's job gets the reader's kubeconfig in this variable. Only the main branch's job gets the issuer's.
  - {path: "{{ lookup('ansible.builtin.env', 'PROD_KUBECONFIG') }}", name: prod}
distribute_grants:
  - {people: [ana], contexts: [prod], role: view}
  - {people: [ben], contexts: [prod], role: edit, namespaces: [web]}

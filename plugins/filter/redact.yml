---
DOCUMENTATION:
  name: redact
  short_description: Hide the secrets in a kubeconfig
  version_added: 1.0.0
  author: kubeconfig.kit contributors (!UNKNOWN)
  description:
    - Hides tokens, passwords, certificate and key data, provider settings, exec arguments and environment, logins in URLs,
      extensions and unknown fields.
  options:
    _input:
      description: A kubeconfig, as text or as a mapping.
      type: raw
      required: true

EXAMPLES: |
  - name: Show a kubeconfig without its secrets
    ansible.builtin.debug:
      msg: "{{ lookup('ansible.builtin.file', 'edge-a.yaml') | kubeconfig.kit.redact }}"

RETURN:
  _value:
    description: The kubeconfig, with C((redacted\)) for each hidden value.
    type: dict

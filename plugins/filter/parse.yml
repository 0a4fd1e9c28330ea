---
DOCUMENTATION:
  name: parse
  short_description: Read a kubeconfig as kubectl does
  version_added: 1.0.0
  author: kubeconfig.kit contributors (!UNKNOWN)
  description:
    - Unlike P(ansible.builtin.from_yaml#filter), it follows kubectl's YAML dialect, and its errors never quote the text.
  options:
    _input:
      description: A kubeconfig, as text or as a mapping.
      type: raw
      required: true

EXAMPLES: |
  - name: List the contexts in a file
    ansible.builtin.debug:
      msg: "{{ (lookup('ansible.builtin.file', 'edge-a.yaml') | kubeconfig.kit.parse).contexts | map(attribute='name') }}"

RETURN:
  _value:
    description: The kubeconfig, secrets included. C(clusters), C(users) and C(contexts) are always lists.
    type: dict

---
DOCUMENTATION:
  name: render
  short_description: Write a kubeconfig as YAML that kubectl reads back the same
  version_added: 1.0.0
  author: kubeconfig.kit contributors (!UNKNOWN)
  description:
    - Unlike P(ansible.builtin.to_yaml#filter), it quotes names such as V(y), V(089) and V(1e3), for which kubectl would reject the file.
  options:
    _input:
      description: A kubeconfig, as text or as a mapping.
      type: raw
      required: true

EXAMPLES: |
  - name: Show a kubeconfig as YAML, without its secrets
    ansible.builtin.debug:
      msg: "{{ lookup('ansible.builtin.file', 'edge-a.yaml') | kubeconfig.kit.redact | kubeconfig.kit.render }}"

RETURN:
  _value:
    description: YAML text.
    type: str

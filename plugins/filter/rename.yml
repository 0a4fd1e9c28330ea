---
DOCUMENTATION:
  name: rename
  short_description: Rename the entries of a kubeconfig
  version_added: 1.0.0
  author: kubeconfig.kit contributors (!UNKNOWN)
  description:
    - Renames entries and the references to them, as a source of M(kubeconfig.kit.config) does.
  positional: name
  options:
    _input:
      description: A kubeconfig, as text or as a mapping.
      type: raw
      required: true
    name:
      description: Rename the one context, its cluster and its user, all to this.
      type: str
    prefix:
      description: Put this before every name.
      type: str
    server:
      description: Replace the server's URL.
      type: str
    server_host:
      description: Replace only the URL's host, and keep the former as C(tls-server-name).
      type: str
    tls_server_name:
      description: The name to look for in the server's certificate.
      type: str
    namespace:
      description: Set this namespace on every context.
      type: str

EXAMPLES: |
  - name: Give a k3s file a name of its own
    ansible.builtin.debug:
      msg: "{{ lookup('ansible.builtin.file', 'edge-a.yaml') | kubeconfig.kit.rename('edge-a') | kubeconfig.kit.redact }}"

RETURN:
  _value:
    description: The renamed kubeconfig, secrets included.
    type: dict

# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  name: credentials
  short_description: Resolve Kubernetes credentials as kubectl does
  version_added: 1.0.0
  author: kubeconfig.kit contributors (!UNKNOWN)
  description:
    - Finds the server and the identity for a context, on the controller, and says where each value came from.
    - The layers are the arguments, then C(K8S_AUTH_*) variables (only when the call names no context, cluster or kubeconfig),
      then the kubeconfig, then the pod's service account. The identity comes whole from the first layer that has one.
    - Where the task runs on the controller (its connection is C(local)), its C(environment) outranks the controller's own for
      every variable that the lookup reads, and for exec plugins. A value that itself calls the lookup is skipped.
    - A path in an option for a cluster's or a user's field is relative to the playbook's directory.
    - It never writes to a kubeconfig. The collection's C(docs/reference/lookup.md) has every rule.
  options:
    _terms:
      description:
        - Names of contexts, or globs such as V(edge-*). With none, the current context.
        - A glob that matches no context is an error.
      type: list
      elements: str
    context:
      description: The name of a context, instead of a term.
      type: str
    kubeconfig:
      description:
        - A path (found like a source, and possibly vault-encrypted), a list of paths, or a kubeconfig as a mapping or text.
        - By default E(K8S_AUTH_KUBECONFIG), else the E(KUBECONFIG) list, else C(~/.kube/config).
          A task on the controller can set these variables in its C(environment).
      type: raw
    format:
      description:
        - The form of the result. Files that it names are private, on the controller, and go when the run ends.
        - V(helm) and V(path) were added in 2.0.0.
      type: str
      default: details
      choices:
        details: Every value, with its source. Printing it prints secrets.
        k8s: Arguments for the C(k8s) modules of kubernetes.core on the controller, fit for C(module_defaults).
        helm: Arguments for the C(helm) modules of kubernetes.core on the controller, fit for C(module_defaults).
        uri: Arguments for M(ansible.builtin.uri) on the controller.
        path: The path of a kubeconfig with only this context, for the E(KUBECONFIG) of kubectl or any other program.
    api_path:
      description: With O(format=uri), what follows the server in C(url).
      type: str
    strict:
      description: Refuse a path beside its data, and more than one authentication method.
      type: bool
      default: false
    allow_exec:
      description: Let the user's exec plugin run, on the controller. The plugin policy in kubectl's C(kuberc) is not read.
      type: bool
      default: false
      vars:
        - name: kubeconfig_allow_exec
    allow_impersonation_bypass:
      description:
        - With O(format=k8s), accept a context that impersonates someone.
        - The modules C(k8s_exec) and C(k8s_cp) drop the impersonation and act with the real user's permissions, so by default this is an error.
      type: bool
      default: false
      version_added: 2.0.0
    timeout:
      description: Seconds to wait for an exec plugin.
      type: float
      default: 30
    cluster:
      description: The name of a cluster in the kubeconfig, instead of the context's own.
      type: str
    user:
      description: The name of a user in the kubeconfig, instead of the context's own.
      type: str
    namespace:
      description: The namespace, instead of the context's own.
      type: str
    server:
      description: The API server's URL. A bare C(host:port) means plain HTTP, over which no credential is sent.
      type: str
    certificate_authority:
      description: Path of the CA file.
      type: str
    certificate_authority_data:
      description: The CA, as PEM or base64.
      type: str
    tls_server_name:
      description: The name to look for in the server's certificate, if not the URL's host.
      type: str
    insecure_skip_tls_verify:
      description: V(true) drops the cluster's CA and verifies nothing. V(false) verifies even if the cluster says not to.
      type: bool
    proxy_url:
      description: An C(http), C(https) or C(socks5) proxy. Empty text switches the cluster's own proxy off.
      type: str
    disable_compression:
      description: Ask the server not to compress its responses.
      type: bool
    client_certificate:
      description: Path of the client certificate.
      type: str
    client_certificate_data:
      description: The client certificate, as PEM or base64.
      type: str
    client_key:
      description: Path of the certificate's key.
      type: str
    client_key_data:
      description: The certificate's key, as PEM or base64.
      type: str
    token:
      description: A bearer token. Surrounding white space is dropped.
      type: str
    token_file:
      description: Path of a file that holds the token.
      type: str
    username:
      description: The name for basic authentication, which Kubernetes has deprecated.
      type: str
    password:
      description: The password for basic authentication.
      type: str
    auth_provider:
      description: An OIDC provider with a valid C(id-token), in the form of O(kubeconfig.kit.user#module:auth_provider).
      type: dict
    exec:
      description:
        - A program that prints a credential, in the form of O(kubeconfig.kit.user#module:exec). It runs only with O(allow_exec).
        - Give its C(api_version), and for V(v1) its C(interactive_mode).
      type: dict
    as:
      description: The user to impersonate.
      type: str
    as_uid:
      description: The UID to impersonate.
      type: str
    as_groups:
      description: The groups to impersonate.
      type: list
      elements: str
    as_user_extra:
      description: Extra attributes of the impersonated user, each a list of values.
      type: dict

EXAMPLES: |
  - name: Give every kubernetes.core task in a block the staging context
    module_defaults:
      group/kubernetes.core.k8s: "{{ lookup('kubeconfig.kit.credentials', 'staging', format='k8s') }}"
    block:
      - name: List namespaces
        kubernetes.core.k8s_info:
          kind: Namespace

  - name: Call the API with no Kubernetes client
    module_defaults:
      ansible.builtin.uri: "{{ lookup('kubeconfig.kit.credentials', 'staging', format='uri', api_path='/api/v1/namespaces') }}"
    ansible.builtin.uri:
      return_content: true

  - name: Run kubectl against every context that matches
    ansible.builtin.command: kubectl get namespaces
    environment:
      KUBECONFIG: "{{ item }}"
    loop: "{{ query('kubeconfig.kit.credentials', 'stag*', format='path') }}"
    changed_when: false

  - name: Show where the current credentials come from
    ansible.builtin.debug:
      msg: "{{ lookup('kubeconfig.kit.credentials').sources }}"

RETURN:
  _list:
    description:
      - One result for each context, in the chosen format. That is text for V(path), and a mapping for the others.
      - The details are C(context), C(cluster), C(user), C(server), C(namespace), C(token), C(username), C(password),
        C(client_certificate), C(client_key), C(certificate_authority) (these three as PEM), C(tls_server_name),
        C(insecure_skip_tls_verify), C(proxy_url), C(disable_compression), C(as), C(as_uid), C(as_groups), C(as_user_extra) and
        C(expires). What is not set is empty.
      - C(method) is V(certificate), V(token), V(exec), V(oidc), V(basic), or V(none) for a plain HTTP server.
      - C(sources) gives, for each value, where it came C(from) and what it C(overrode).
    type: list
    elements: raw

"""The options of each kind of entry, written once for its own module and for the config module's lists."""

from __future__ import annotations

import textwrap

_ENTRY = """
name:
  description: The name of the KIND.
  type: str
  required: true
state:
  description: V(absent) removes the KIND from every file in use.
  type: str
  choices: [present, absent]
  default: present
extensions:
  description:
    - Extensions to set, as a mapping of name to value or as a list of items with C(name) and C(extension).
    - Others stay. An empty value removes one extension, and an empty mapping removes all but the ownership mark.
  type: raw
"""

_REFERENCED = """
embed:
  description: Store the content of the files that the KIND names, instead of their paths. They are read on the managed host.
  type: bool
  default: false
cascade:
  description: When removing, also remove the contexts that use the KIND. Without this, such contexts fail the task.
  type: bool
  default: false
"""

_CLUSTER = """
server:
  description: The API server's URL, with its scheme. A new cluster needs it.
  type: str
certificate_authority:
  description:
    - Path of the CA file, absolute or relative to the kubeconfig's directory.
    - Replaces CA data, and turns verification back on.
  type: str
certificate_authority_data:
  description: The CA, as PEM or base64. Replaces a CA path, and turns verification back on.
  type: str
tls_server_name:
  description: The name to look for in the server's certificate, if not the URL's host.
  type: str
insecure_skip_tls_verify:
  description: Do not verify the server's certificate. V(true) removes the CA, since kubectl refuses both together.
  type: bool
proxy_url:
  description: An C(http), C(https) or C(socks5) proxy. A password in it is kept out of all output.
  type: str
disable_compression:
  description: Ask the server not to compress its responses.
  type: bool
"""

_USER = """
client_certificate:
  description: Path of the client certificate, absolute or relative to the kubeconfig's directory. Replaces certificate data.
  type: str
client_certificate_data:
  description: The client certificate, as PEM or base64. Replaces a certificate path.
  type: str
client_key:
  description: Path of the certificate's key. Replaces key data.
  type: str
client_key_data:
  description: The certificate's key, as PEM or base64. Replaces a key path.
  type: str
token:
  description: A bearer token. Surrounding white space is dropped. Replaces a token file.
  type: str
token_file:
  description: Path of a file that holds the token. Replaces a stored token.
  type: str
exec:
  description: A program that prints a credential. Suboptions that are omitted stay as they are.
  type: dict
  suboptions:
    command:
      description: The program. With a slash it is relative to the kubeconfig's directory; without, it is found on E(PATH).
      type: str
    args:
      description: Its arguments. No shell sees them.
      type: list
      elements: str
    env:
      description: Its extra environment, as a mapping or as a list of items with C(name) and C(value). Replaces the whole list.
      type: raw
    api_version:
      description:
        - The protocol that the program speaks, V(client.authentication.k8s.io/v1) or V(client.authentication.k8s.io/v1beta1).
        - V(v1) and V(v1beta1) are short for these. A new plugin gets the first.
      type: str
    install_hint:
      description: What kubectl says when the program is missing.
      type: str
    provide_cluster_info:
      description: Pass the cluster's details to the program.
      type: bool
    interactive_mode:
      description: Whether the program may use the terminal. A new plugin gets V(IfAvailable).
      type: str
      choices: [Never, IfAvailable, Always]
auth_provider:
  description: An auth provider. Kubernetes has deprecated these in favour of exec plugins.
  type: dict
  suboptions:
    name:
      description: The provider. V(oidc) is the only one that kubectl still has.
      type: str
    config:
      description: Its settings. Keys that are omitted stay, so tokens that kubectl has refreshed survive.
      type: dict
username:
  description: The name for basic authentication, which Kubernetes has deprecated.
  type: str
password:
  description: The password for basic authentication.
  type: str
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
"""

_CONTEXT = """
cluster:
  description: The name of a cluster in the files in use. A new context needs it.
  type: str
user:
  description: The name of a user in the files in use. A new context needs it; give an empty value for no user, as for C(kubectl proxy).
  type: str
namespace:
  description: The default namespace.
  type: str
current:
  description: V(true) makes this the current context. V(false) clears the current context if it is this one.
  type: bool
rename_from:
  description: The context's former name. If a context has that name it is renamed, and stays current if it was.
  type: str
cascade:
  description: When removing, also remove the context's cluster and user, unless another context uses them.
  type: bool
  default: false
"""

_OPTIONS = {
    kind: (_ENTRY + own).replace("KIND", kind)
    for kind, own in (("cluster", _CLUSTER + _REFERENCED), ("user", _USER + _REFERENCED), ("context", _CONTEXT))
}

_LIST = """
{kind}s:
  description: Entries to add, update or remove, each with the options of M(kubeconfig.kit.{kind}).
  type: list
  elements: dict
  suboptions:{options}
"""


def _fragment(options: str) -> str:
    return "options:" + textwrap.indent(options, "  ")


class ModuleDocFragment:
    CLUSTER: str = _fragment(_OPTIONS["cluster"])
    USER: str = _fragment(_OPTIONS["user"])
    CONTEXT: str = _fragment(_OPTIONS["context"])
    LISTS: str = _fragment(
        "".join(_LIST.format(kind=kind, options=textwrap.indent(text, "    ")) for kind, text in _OPTIONS.items())
    )

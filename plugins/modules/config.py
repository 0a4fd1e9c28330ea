#!/usr/bin/python
# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: config
short_description: Merge kubeconfigs and change many entries at once
version_added: 1.0.0
author: kubeconfig.kit contributors (!UNKNOWN)
description:
  - Makes many changes to a kubeconfig as one transaction. Either all of them are written, or none.
  - O(sources) are merged and narrowed by O(select). O(clusters), O(users) and O(contexts) then amend those entries or others.
  - The file's current context stays, and so does the namespace that the person chose in each context, unless the task sets
    them. A file with no current context gets the first source's when contexts are written to it, and a file's first and only
    context becomes current.
  - Null or empty text is an error for an option where it would install or remove more, such as O(select) or O(sources).
extends_documentation_fragment:
  - kubeconfig.kit._common
  - kubeconfig.kit._common.writing
  - kubeconfig.kit._entries.lists
seealso:
  - module: kubeconfig.kit.cluster
  - module: kubeconfig.kit.user
  - module: kubeconfig.kit.context
  - module: kubeconfig.kit.info
options:
  sources:
    description:
      - Kubeconfigs to take entries from.
      - Two sources may define one name only with equal content. Each context's cluster and user must be in its own source.
    type: list
    elements: dict
    suboptions:
      path:
        description: A file or a glob on the controller, found as M(ansible.builtin.copy) finds its source. It may be vault-encrypted.
        type: path
      content:
        description: A kubeconfig as text or as a mapping, instead of O(sources[].path). It never causes a file to be read.
        type: raw
      secret:
        description:
          - Take the kubeconfigs in a cluster's Secrets. O(sources[].path) or O(sources[].content) is then only used to connect to that
            cluster from the controller, and is not installed.
          - Each Secret of a glob is a source of its own. If one is broken, its entries stay, the rest are installed, and the task
            then fails. Whoever can write in the namespace can add clusters.
        type: dict
        version_added: 3.0.0
        suboptions:
          namespace:
            description: The Secrets' namespace.
            type: str
            required: true
          name:
            description: A name or a glob. V({stem}) is what the first C(*) matched, or else the name. No match is an error.
            type: str
            required: true
          selector:
            description: A label selector, as for kubectl.
            type: str
          key:
            description: The key that holds the kubeconfig. By default the usual keys and Argo CD's form are recognised.
            type: str
          context:
            description: The context of the management kubeconfig. By default, its current one.
            type: str
          allow_exec:
            description: Let the exec plugin of the management kubeconfig run on the controller.
            type: bool
            default: false
      command:
        description:
          - A program and its arguments, run on the controller with no shell, once for all hosts, and also in check mode.
          - It gets the task's C(environment) and an empty E(KUBECONFIG) of its own. The source is that file if the program
            wrote it, or else what it printed.
        type: list
        elements: str
        version_added: 3.0.0
      timeout:
        description: Seconds to wait for O(sources[].command), or for each call that O(sources[].secret) makes. By default 30.
        type: float
        version_added: 3.0.0
      allow_exec:
        description: Accept exec plugins and auth providers from O(sources[].secret). They run wherever the context is used.
        type: bool
        default: false
        version_added: 3.0.0
      remote_src:
        description: O(sources[].path) is on the managed host.
        type: bool
        default: false
      contexts:
        description: Names or globs of the contexts to take, with their clusters and users. By default, every entry.
        type: list
        elements: str
      name:
        description:
          - Rename the one context, its cluster and its user, all to this.
          - Here, in O(sources[].prefix) and in the server's address, V({stem}) stands for the file's name without its suffix.
        type: str
      rename_from:
        description: The former O(sources[].name). The current context, namespaces and the person's own contexts follow the new one.
        type: str
        version_added: 2.0.0
      prefix:
        description: Put this before every name.
        type: str
      server:
        description: Replace the server's URL.
        type: str
      server_host:
        description: Replace only the URL's host. The former host becomes C(tls-server-name), so that TLS still verifies.
        type: str
      tls_server_name:
        description: The name to look for in the server's certificate.
        type: str
      namespace:
        description: Set this namespace on the contexts taken, on every run.
        type: str
      embed:
        description:
          - Store certificate, key and token files inline. They are read where the source lives, relative to it.
          - With V(false) their paths are kept, and made absolute.
        type: bool
        default: true
  select:
    description:
      - Names or globs of the contexts to keep from the merged sources, after renaming.
      - An empty list keeps none. A name that matches nothing fails the task, and a glob that matches nothing is a warning.
    type: list
    elements: str
  current_context:
    description: The context to make current. An empty value clears it.
    type: str
  preferences:
    description: The file's preferences.
    type: dict
    suboptions:
      colors:
        description: The colour preference, which kubectl stores but does not act on.
        type: bool
      extensions:
        description: Extensions of the preferences, in the form of O(extensions).
        type: raw
  extensions:
    description:
      - The file's own extensions, as a mapping of name to value or as a list of items with C(name) and C(extension).
      - Others stay. An empty value removes one extension, and an empty mapping removes all.
    type: raw
  managed_by:
    description:
      - Mark each entry written as belonging to the set of this name.
      - Entries with that mark are updated freely, and an entry with equal content is adopted.
    type: str
  prune:
    description:
      - Remove the entries of O(managed_by) that this task does not give. Nothing else is ever pruned.
      - To remove them all, leave O(sources) out. An empty list of sources is an error.
    type: bool
    default: false
  on_conflict:
    description:
      - What to do where the file has a different entry of the same name that O(managed_by) does not own.
      - It applies to entries from sources, and with O(managed_by) to listed entries too.
      - No choice lets a context join one source's credential to another's server; the task fails instead.
    type: str
    choices:
      fail: Name the entries, and write nothing.
      replace: Overwrite the file's entry.
      keep: Keep the file's entry, and leave out each incoming context that would use it.
    default: fail
"""

EXAMPLES = r"""
- name: Merge two k3s files, both called default, into your own kubeconfig
  kubeconfig.kit.config:
    sources:
      - {path: edge-a.yaml, name: edge-a, server_host: edge-a.example.com}
      - {path: edge-b.yaml, name: edge-b, server_host: edge-b.example.com}
    managed_by: edge
    prune: true

- name: Write a file for a CI job in one transaction
  kubeconfig.kit.config:
    path: ~/ci/kubeconfig
    clusters:
      - name: prod
        server: https://prod.example.com:6443
        certificate_authority_data: "{{ lookup('ansible.builtin.file', 'ca.crt') }}"
    users:
      - {name: deployer, token: "{{ vault_deployer_token }}"}
    contexts:
      - {name: prod, cluster: prod, user: deployer, namespace: web}
    current_context: prod

- name: Copy one context to a self-contained file of its own
  kubeconfig.kit.config:
    path: ~/edge-a.kubeconfig
    sources:
      - {path: ~/.kube/config, remote_src: true, contexts: [edge-a]}

- name: Remove all that the first task installed
  kubeconfig.kit.config:
    managed_by: edge
    prune: true
"""

RETURN = r"""
path:
  description: The file that was changed, or that would take a new entry.
  returned: success
  type: str
  sample: /home/ana/.kube/config
added:
  description: The names of the entries added, under C(clusters), C(users) and C(contexts).
  returned: success
  type: dict
  sample: {clusters: [prod], users: [prod], contexts: [prod]}
updated:
  description: The names of the entries updated, in the form of RV(added).
  returned: success
  type: dict
removed:
  description: The names of the entries removed, in the form of RV(added).
  returned: success
  type: dict
kept:
  description: The names of the entries that O(on_conflict=keep) held back, in the form of RV(added).
  returned: success
  type: dict
dangling:
  description: The contexts that name a cluster or a user which does not exist.
  returned: success
  type: list
  elements: str
current_context:
  description: The current context afterwards, or empty.
  returned: success
  type: str
backup_files:
  description: The backups, one for each file that changed. C(backup_file) holds the first.
  returned: when O(backup=true) and an existing file changed
  type: list
  elements: str
"""

from ..module_utils._specs.argument_specs import build_module_options
from ..module_utils._specs.module_stub import declare_module


def main() -> None:
    declare_module(build_module_options("config"))


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: tidy
short_description: Remove what a kubeconfig no longer needs
version_added: 2.0.0
author: kubeconfig.kit contributors (!UNKNOWN)
description:
  - Removes contexts by name or for a reason, and says why each went. Run it in check mode first to see the list.
  - A removed context takes its cluster and its user along, unless another context names them.
  - An entry that a set manages always stays. So does one that cannot be classified; RV(spared) says why.
extends_documentation_fragment:
  - kubeconfig.kit._common
  - kubeconfig.kit._common.writing
seealso:
  - module: kubeconfig.kit.info
  - module: kubeconfig.kit.context
options:
  remove:
    description: The kinds of stale entries to remove. Give this, O(matching), or both.
    type: list
    elements: str
    choices:
      orphans: Clusters and users that no context names, in any file in use.
      dangling: Contexts that name a missing cluster or user.
      duplicates: Contexts with the same cluster settings, credential and namespace as another. The current one, or else the first, stays.
      expired: Contexts whose credential has run out. One with an exec plugin, a refresh token or a C(tokenFile) stays.
      unreachable:
        - Contexts whose server gives no answer at all. A 401 is an answer. No credential is sent, and no plugin is run.
        - A silent server on another machine counts only if one in the same network answers. If none answers anywhere, the task fails.
  matching:
    description: Names or globs of contexts to remove.
    type: list
    elements: str
  keep:
    description: Names or globs of contexts, clusters and users never to remove.
    type: list
    elements: str
  timeout:
    description: Seconds to wait for the servers, which are probed side by side. At least 1.
    type: float
    default: 10
  backup:
    description: Before a change, copy the file to a timestamped name beside it, with mode V(0600).
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: See what a thorough clean-up would remove
  kubeconfig.kit.tidy:
    remove: [orphans, dangling, duplicates, expired, unreachable]
  check_mode: true
  register: tidied

- name: Show the reasons
  ansible.builtin.debug:
    msg: "{{ tidied.removals | map(attribute='message') }}"

- name: Remove the contexts of throwaway clusters, except one
  kubeconfig.kit.tidy:
    matching: ["kind-*", "pr-*"]
    keep: [kind-dev]
"""

RETURN = r"""
removals:
  description: Each entry that was removed.
  returned: success
  type: list
  elements: dict
  contains:
    kind:
      description: V(context), V(cluster) or V(user).
      type: str
    name:
      description: The entry's name.
      type: str
    file:
      description: The file that held it.
      type: str
    reason:
      description: An item of O(remove), or V(matching), or V(unused) for a cluster or user that went with its contexts.
      type: str
    message:
      description: The reason as a sentence.
      type: str
      sample: "context 'old': its credential expired at 2026-03-01T12:00:00Z."
spared:
  description: The entries that stay although there was a reason to remove them, in the form of RV(removals). The message says why.
  returned: success
  type: list
  elements: dict
removed:
  description: The names of the removed C(clusters), C(users) and C(contexts).
  returned: success
  type: dict
current_context:
  description: The current context afterwards. Empty if it was removed.
  returned: success
  type: str
path:
  description: The file that was changed.
  returned: success
  type: str
backup_file:
  description: The copy of the file as it was. With several files, C(backup_files) lists them all.
  returned: when a file was changed and O(backup=true)
  type: str
"""

from ..module_utils._specs.argument_specs import TIDY
from ..module_utils._specs.module_stub import declare_module


def main() -> None:
    declare_module(TIDY)


if __name__ == "__main__":
    main()

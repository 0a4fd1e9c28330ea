"""Documentation that the modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  path:
    description:
      - The kubeconfig file on the managed host. A symlink is kept, and its target is used.
      - By default, the C(~/.kube/config) of O(owner); without O(owner), the files that kubectl would use, which are those in
        E(KUBECONFIG) or else C(~/.kube/config).
      - With O(owner), C(~), C($HOME) and C($USER) stand for that account. A variable that is not set is an error.
    type: path
  owner:
    description:
      - The account whose file this is. Any but the connecting user needs C(become).
      - In that account's directories, root does only what the account could.
    type: str
attributes:
  check_mode:
    description: Predicts the result without changing anything.
    support: full
  action_group:
    description: Takes defaults from C(group/kubeconfig.kit.all) in C(module_defaults).
    support: full
    membership: [kubeconfig.kit.all]
  idempotent:
    description: A second run with the same arguments changes nothing.
    support: full
"""

    WRITING = r"""
options:
  group:
    description: The file's group.
    type: str
  mode:
    description:
      - The file's mode in octal, such as V("0640").
      - Without it a new file gets V(0600), and an existing one keeps its mode, except that a file which was open to all
        becomes V(0600) when a secret is added.
    type: raw
  backup:
    description: Before a change, copy the file to a timestamped name beside it, with mode V(0600).
    type: bool
    default: false
  lock_timeout:
    description: Seconds to wait for C(<path>.lock), the lock that kubectl takes too.
    type: float
    default: 30
attributes:
  diff_mode:
    description: Shows the entries that change, with secrets redacted. A certificate or JWT that changes shows its subject and expiry.
    support: full
  async:
    description: Can run with C(async).
    support: full
notes:
  - An option that is omitted leaves its field alone, and an empty value removes the field.
  - Only what changes is rewritten, so comments and formatting stay. A run that changes no meaning writes nothing.
  - Secrets stay out of results, diffs and logs without C(no_log).
"""

    READING = r"""
attributes:
  check_mode:
    description: Runs as usual, since it changes nothing.
    support: full
  diff_mode:
    description: Shows what changes.
    support: N/A
    details: This module changes nothing.
  async:
    description: Can run with C(async).
    support: none
    details: Ansible would leave the result on the host, readable by all.
"""

    VERIFYING = r"""
options:
  allow_exec:
    description: Let O(verify) run exec plugins. Root runs another account's plugins as that account.
    type: bool
    default: false
  timeout:
    description: Seconds that O(verify) waits for a server or a plugin.
    type: float
    default: 10
"""

    CALLING = r"""
options:
  context:
    description: The context whose cluster is called, with its credential. By default, the current context.
    type: str
  allow_exec:
    description: Let the context's exec plugin run. Root runs another account's plugin as that account.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for each call to the server, and for a plugin.
    type: float
    default: 30
"""

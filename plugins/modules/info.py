#!/usr/bin/python
# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: info
short_description: Describe a kubeconfig, its problems and what expires
version_added: 1.0.0
author: kubeconfig.kit contributors (!UNKNOWN)
description:
  - Reads the kubeconfig files on a host and changes nothing. Secrets are redacted.
  - Can ask each context's API server who we are.
  - It ignores C(group), C(mode), C(backup) and C(lock_timeout), so the action group's defaults may hold them.
extends_documentation_fragment:
  - kubeconfig.kit._common
  - kubeconfig.kit._common.reading
  - kubeconfig.kit._common.verifying
seealso:
  - module: kubeconfig.kit.config
  - module: kubeconfig.kit.tidy
  - module: kubeconfig.kit.audit_info
options:
  select:
    description:
      - Names or globs of the contexts to describe, with their clusters and users. By default, every entry.
      - A name that is missing is an error, and a glob that matches nothing is a warning.
    type: list
    elements: str
  reveal:
    description: Also return RV(config). The task's result is then hidden from all output, but can be registered.
    type: bool
    default: false
  verify:
    description: From the managed host, send each selected context's server a SelfSubjectReview. Needs Kubernetes 1.28.
    type: bool
    default: false
  expiry_days:
    description: Report certificates and JSON web tokens that expire within this many days.
    type: int
    default: 30
"""

EXAMPLES = r"""
- name: Read your kubeconfig
  kubeconfig.kit.info:
  register: kubeconfig

- name: Show its contexts and its problems
  ansible.builtin.debug:
    msg:
      contexts: "{{ kubeconfig.contexts | map(attribute='name') }}"
      problems: "{{ kubeconfig.problems | map(attribute='message') }}"

- name: Fail unless the staging context works
  kubeconfig.kit.info:
    select: [staging]
    verify: true
  register: checked
  failed_when: checked is failed or not checked.contexts[0].verify.ok

- name: Get that context as a self-contained kubeconfig, in revealed.config
  kubeconfig.kit.info:
    select: [staging]
    reveal: true
  register: revealed
"""

RETURN = r"""
clusters:
  description:
    - The clusters, each with C(name), C(file), C(managed_by) and the fields that are set, under their option names.
    - C(certificates) has C(subject) and C(not_after) for each certificate of the CA.
  returned: success
  type: list
  elements: dict
users:
  description: The users, in the form of RV(clusters), with C(methods) and, for a JSON web token, C(token_expires).
  returned: success
  type: list
  elements: dict
contexts:
  description: The contexts, in the form of RV(clusters).
  returned: success
  type: list
  elements: dict
  contains:
    verify:
      description:
        - C(ok) and C(status), with C(username) and C(groups) or else a C(reason).
        - The status is V(ok) if the server named the caller.
        - It is V(skipped) if nothing is known against the context, but its credential needs a plugin that may not run, or
          an OIDC refresh.
        - It is V(expired), V(unauthorized) or V(forbidden) if the server refused the credential.
        - It is V(unreachable) if no answer came at all, V(proxy) if the proxy gave no way to the server, and V(unusable) if
          the entries or this host allowed no attempt.
        - Any other answer is V(untrusted) (the server's certificate), V(tls), V(redirected), V(unavailable) or V(unsupported).
      returned: when O(verify=true)
      type: dict
current_context:
  description: The current context, or empty.
  returned: success
  type: str
files:
  description: The files in use, each with C(path) and C(exists), and where it does C(uid), C(gid) and C(mode).
  returned: success
  type: list
  elements: dict
problems:
  description: What is wrong, or soon will be. Each has C(kind), C(name), C(file), C(message) and a code.
  returned: success
  type: list
  elements: dict
  contains:
    code:
      description:
        - V(expired) or V(expiring), which come with C(subject), C(not_after) and C(days_left).
        - V(refused) (by kubectl), V(duplicate) (a name occurs twice), V(dangling) (a named entry is missing), V(nameless),
          V(no-current-context), V(ambiguous) (kubectl ignores part of the file) or V(unreadable) (a named file, or one
          certificate of a bundle).
        - V(insecure), V(loose-mode), V(several-methods) or V(deprecated).
        - V(orphan) for a cluster or user that no context names, and V(duplicate-context) for a context that means the same as
          the one in C(same_as). M(kubeconfig.kit.tidy) removes both.
      type: str
config:
  description: The selected entries as a kubeconfig, with files embedded and secrets in the clear.
  returned: when O(reveal=true)
  type: dict
"""

from ..module_utils._specs.argument_specs import build_module_options
from ..module_utils._specs.module_stub import declare_module


def main() -> None:
    declare_module(build_module_options("info"))


if __name__ == "__main__":
    main()

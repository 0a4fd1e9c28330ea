#!/usr/bin/python
# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: access
short_description: Grant, list and revoke people's access to one cluster
version_added: 2.0.0
author: kubeconfig.kit contributors (!UNKNOWN)
description:
  - Gives each person a ServiceAccount in the namespace C(kit-<set>), and a binding for each role that they are granted.
  - Ends tokens at the server, without reaching the machines that hold them.
  - With neither O(grants) nor O(revoke), it only reports who has what.
  - It issues no tokens and writes no files. The role C(kubeconfig.kit.distribute) does that, with the same objects on the cluster.
  - The server is called from the host that the task runs on, with the credential of O(context). That is the issuer.
    On the controller, the file at O(path) may be vault-encrypted.
  - It ignores C(group), C(mode), C(backup) and C(lock_timeout), so the action group's defaults may hold them.
extends_documentation_fragment:
  - kubeconfig.kit._common
  - kubeconfig.kit._common.calling
seealso:
  - module: kubeconfig.kit.info
attributes:
  diff_mode:
    description: Shows the accounts, roles and tokens that come and go.
    support: full
  async:
    description: Can run with C(async).
    support: full
options:
  managed_by:
    description: The name of the set. Only objects with this set's label, and bindings with its names, are changed.
    type: str
    required: true
  grants:
    description:
      - Who holds which role, and where. An empty list is an error.
      - If a role or a namespace does not exist, or the issuer lacks a permission, the other grants are applied and the task fails.
        The faulty grant's people keep only the bindings that it could have meant.
    type: list
    elements: dict
    suboptions:
      people:
        description:
          - The names of the people. A name that Kubernetes refuses, such as an email address, gets a stable substitute.
          - Lists may be nested, and text may hold one name on each line. An empty list means nobody, and null is an error.
          - A grant needs at least one of O(grants[].people), O(grants[].users) and O(grants[].groups).
        type: list
        elements: raw
      users:
        description: Users as the server sees them, with any prefix. They get bindings, and no account. C(system:) names are refused.
        type: list
        elements: raw
        version_added: 3.0.0
      groups:
        description: Groups as the server sees them, with any prefix. They get bindings, and no account. C(system:) names are refused.
        type: list
        elements: raw
        version_added: 3.0.0
      role:
        description: The name of a role that exists on the cluster.
        type: str
        required: true
      kind:
        description: The kind of the role. A V(Role) needs O(grants[].namespaces), and must exist in each.
        type: str
        choices: [ClusterRole, Role]
        default: ClusterRole
      namespaces:
        description: Names or globs of the namespaces where the role holds. Leave it out for the whole cluster. Null or empty is an error.
        type: list
        elements: str
      except_namespaces:
        description: Names or globs to leave out of O(grants[].namespaces).
        type: list
        elements: str
        version_added: 3.0.0
      allow_escalation:
        description: Accept a grant whose holder could become anyone, such as V(edit) in the whole cluster.
        type: bool
        default: false
        version_added: 3.0.0
      until:
        description:
          - When the grant ends. A date means the end of that day in UTC, and a time needs its zone, as in V(2027-01-05T08:00Z).
          - Null or empty is an error. It cannot stand beside O(grants[].users) or O(grants[].groups).
        type: raw
        version_added: 3.0.0
      suffix:
        description:
          - Gives the grant an account of its own. It is up to 20 lower-case letters, digits and dashes.
          - It cannot stand beside O(grants[].users) or O(grants[].groups).
        type: str
        version_added: 3.0.0
      reason:
        description: Why the grant was made, such as a ticket's number.
        type: str
        version_added: 3.0.0
  prune:
    description: Take O(grants) as the complete desired state. Other roles of the set go, and so do the accounts and tokens of people who are not in it.
    type: bool
    default: false
  state:
    description:
      - V(absent) removes all that the set made on this cluster, which ends every token. It takes no O(grants) or O(revoke).
      - The namespace stays if the set did not make it, or if it holds someone else's objects.
    type: str
    choices: [present, absent]
    default: present
  revoke:
    description:
      - Tokens to end now. The server refuses them within about ten seconds.
      - The person keeps their roles, so the next run of the role gives a new token to each target that is still listed.
    type: list
    elements: dict
    suboptions:
      person:
        description:
          - Make this person's accounts again, which revokes all their tokens, also any that someone else minted for them.
            That is a change at every run.
          - With O(revoke[].host), end only their tokens on that host.
        type: raw
      host:
        description: Revoke the tokens that were issued for this inventory host, or for the export of this name.
        type: str
notes:
  - The file C(docs/issuer.md) lists the least permissions that an issuer needs, and the objects that are made.
"""

EXAMPLES = r"""
- name: Let Ana see everything, and let Ben and the CI job work in one namespace
  kubeconfig.kit.access:
    context: prod
    managed_by: platform
    prune: true
    grants:
      - {people: [ana], role: view}
      - {people: [ben, ci], role: edit, namespaces: [web]}

- name: See who has what
  kubeconfig.kit.access:
    context: prod
    managed_by: platform
  register: access

- name: Show Ben's roles and tokens
  ansible.builtin.debug:
    var: access.people.ben

- name: Cut off a lost laptop
  kubeconfig.kit.access:
    context: prod
    managed_by: platform
    revoke:
      - {person: ben, host: ben-laptop}

- name: End everyone's access, and remove all that the set made
  kubeconfig.kit.access:
    context: prod
    managed_by: platform
    state: absent
"""

RETURN = r"""
people:
  description: Everyone in the set after the task, by name. It holds no secret.
  returned: when the cluster could be read
  type: dict
  contains:
    username:
      description: The name under which the server knows the person.
      type: str
      sample: system:serviceaccount:kit-platform:ben
    roles:
      description: Each has C(role), C(kind) and C(namespace), which is empty for the whole cluster, and any of C(until), C(suffix) and C(reason).
      type: list
      elements: dict
    tokens:
      description: The tokens that work, each with the C(host) and C(path) that it was issued for, and when it C(expires).
      type: list
      elements: dict
users:
  description: The roles of each user that the set binds, in the form of RV(people.roles).
  returned: when the cluster could be read
  type: dict
  version_added: 3.0.0
groups:
  description: The same for each group.
  returned: when the cluster could be read
  type: dict
  version_added: 3.0.0
changes:
  description: One line for each account, role or token that came or went.
  returned: when the cluster could be read
  type: list
  elements: str
  sample: [ben gains edit in the namespace web]
context:
  description: The issuer's context.
  returned: when the cluster could be read
  type: str
namespace:
  description: The namespace of the set's accounts.
  returned: when the cluster could be read
  type: str
"""

from ..module_utils._specs.argument_specs import ACCESS
from ..module_utils._specs.module_stub import declare_module


def main() -> None:
    declare_module(ACCESS)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: access_info
short_description: List who has which roles on one cluster, and who is an administrator
version_added: 3.0.0
author: kubeconfig.kit contributors (!UNKNOWN)
description:
  - Returns everyone whom any binding names, whether or not a set made it. Kubernetes' own default bindings are left out.
  - It changes nothing, returns no secret, and needs only permissions to list. The collection's C(docs/reference/review.md) gives them.
  - The server is called from the host that the task runs on.
  - If a set's accounts or tokens cannot be read, the task fails, and still returns all the rest.
  - The playbook C(kubeconfig.kit.review) reads many clusters in this way, and writes one report.
notes:
  - RBAC does not show who is in a group, who has a certificate for C(system:masters), or what a cloud's own access lists allow.
extends_documentation_fragment:
  - kubeconfig.kit._common
  - kubeconfig.kit._common.reading
  - kubeconfig.kit._common.calling
seealso:
  - module: kubeconfig.kit.access
  - module: kubeconfig.kit.audit_info
"""

EXAMPLES = r"""
- name: Read who has access to staging
  kubeconfig.kit.access_info:
    context: staging
  register: staging

- name: Show its administrators, each with the cause
  ansible.builtin.debug:
    msg: "{{ staging.subjects | selectattr('is_admin') | items2dict(key_name='name', value_name='admin_causes') }}"

- name: Fail if a role is bound to everyone
  ansible.builtin.assert:
    that: staging.subjects | selectattr('is_everyone') | length == 0
"""

RETURN = r"""
context:
  description: The context that was used.
  returned: success
  type: str
subjects:
  description: Everyone whom a binding names, and every account of a set. What does not apply is empty.
  returned: success
  type: list
  elements: dict
  contains:
    kind:
      description: V(User), V(Group) or V(ServiceAccount).
      type: str
    name:
      description: The name, as the server sees it.
      type: str
    namespace:
      description: The namespace of a ServiceAccount.
      type: str
    person:
      description: For an account of a set, the person whose it is.
      type: str
    suffix:
      description: For an account of a set, the C(suffix) of its grants.
      type: str
    is_admin:
      description: Whether the subject has permissions that lead to cluster-admin, judged by the rules of its roles.
      type: bool
    admin_causes:
      description: A phrase for each role or group that makes it so, such as V(edit can request tokens in kube-system).
      type: list
      elements: str
    is_everyone:
      description: Whether it is V(system:authenticated), V(system:unauthenticated), V(system:anonymous) or V(system:serviceaccounts).
      type: bool
    roles:
      description: One item for each binding that names the subject.
      type: list
      elements: dict
      contains:
        role:
          description: The role's name.
          type: str
        kind:
          description: V(ClusterRole) or V(Role).
          type: str
        namespace:
          description: Where the role holds. Empty for the whole cluster.
          type: str
        binding:
          description: The binding's name.
          type: str
        set:
          description: The set that gave the role. Empty if none did.
          type: str
        until:
          description: The grant's deadline, in RFC 3339.
          type: str
        reason:
          description: The grant's reason.
          type: str
        is_admin:
          description: Whether this role leads to cluster-admin.
          type: bool
    tokens:
      description: The tokens that a set issued for the account, and that still work.
      type: list
      elements: dict
      contains:
        set:
          description: The set that issued it.
          type: str
        destination:
          description: V(file), or for an export V(secret) or V(command).
          type: str
        host:
          description: The inventory host, or the export's name.
          type: str
        path:
          description: Where it was written.
          type: str
        issued:
          description: When it was issued, in RFC 3339.
          type: str
        expires:
          description: When it expires, in RFC 3339.
          type: str
roles:
  description: Every role that is bound, Kubernetes' own included, with its C(name), C(kind), C(namespace) and a C(digest) of its rules.
  returned: success
  type: list
  elements: dict
sets:
  description: The sets on the cluster, each with its C(name), its C(namespace), and the C(contexts) through which the role last reached it.
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._specs.argument_specs import ACCESS_INFO
from ..module_utils._specs.module_stub import declare_module


def main() -> None:
    declare_module(ACCESS_INFO)


if __name__ == "__main__":
    main()

#!/usr/bin/python
# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: audit_info
short_description: List who on a host holds which credentials, and until when
version_added: 2.0.0
author: kubeconfig.kit contributors (!UNKNOWN)
description:
  - Reads the kubeconfigs of many accounts in one run, and changes nothing. It returns no secret.
  - Other accounts' files need C(become). Root reads each account's files with that account's privileges.
  - The playbook C(kubeconfig.kit.audit) runs it on a fleet, and makes one table and one page of the results.
  - It ignores the action group's defaults for C(path), C(owner) and the options for writing.
extends_documentation_fragment:
  - kubeconfig.kit._common.reading
  - kubeconfig.kit._common.verifying
seealso:
  - module: kubeconfig.kit.info
attributes:
  action_group:
    description: Takes defaults from C(group/kubeconfig.kit.all) in C(module_defaults).
    support: full
    membership: [kubeconfig.kit.all]
options:
  owners:
    description:
      - Names or globs of the accounts whose kubeconfigs are read. With V([]), only O(paths) are.
      - Those are all the kubeconfigs under C(~/.kube), with split directories and backups.
    type: list
    elements: str
    default: ["*"]
  paths:
    description:
      - More files to read, or globs. One that is not on this host is passed over.
      - A path that starts with C(~/) is read in the home of each of O(owners).
    type: list
    elements: str
    default: []
  verify:
    description: From the managed host, ask each context's server whom its credential identifies, and whether that is an administrator.
    type: bool
    default: false
  expiry_days:
    description: What expires within this many days is among a row's problems.
    type: int
    default: 30
"""

EXAMPLES = r"""
- name: Read the kubeconfigs of the build accounts, and a directory of others. Without owners, every account's is read.
  kubeconfig.kit.audit_info:
    owners: ["build-*"]
    paths: ["files/*.yaml"]
  register: audit

- name: Show the files that hold a certificate in an administrators' group
  ansible.builtin.debug:
    msg: "{{ audit.contexts | selectattr('cluster_admin') | map(attribute='file') | unique }}"
"""

RETURN = r"""
contexts:
  description:
    - A row for each context. What is unknown is empty.
    - A file that cannot be read has one row, with only C(owner), C(file) and C(problems).
  returned: success
  type: list
  elements: dict
  contains:
    owner:
      description: The account whose file it is.
      type: str
    file:
      description: The file's path.
      type: str
    name:
      description: The context's name.
      type: str
    cluster:
      description: The name of its cluster entry.
      type: str
    user:
      description: The name of its user entry.
      type: str
    server:
      description: The server's URL.
      type: str
    identity:
      description: The certificate's common name, the token's subject, or with O(verify) the name that the server gives.
      type: str
    method:
      description: V(certificate), V(token), V(oidc), V(exec), V(basic), V(auth-provider) or V(none).
      type: str
    expires:
      description: When the credential runs out, in RFC 3339. Empty if it has no date, or renews itself.
      type: str
    renewed_by:
      description: The exec plugin's name, or V(a refresh token).
      type: str
    rights:
      description:
        - V(admin) if the server says that the credential's permissions lead to cluster-admin, and V(limited) if it says that they do not.
        - V(unknown) without O(verify), or where the server does not say.
      type: str
      version_added: 3.0.0
    admin_groups:
      description: Which of the groups V(system:masters) and V(kubeadm:cluster-admins) the certificate, or with O(verify) the identity, is in.
      type: list
      elements: str
      version_added: 3.0.0
    cluster_admin:
      description:
        - Whether RV(contexts[].rights) is V(admin). Where that is unknown, whether there are RV(contexts[].admin_groups).
        - So without O(verify), V(false) says nothing about the credential's permissions.
      type: bool
    managed_by:
      description: The sets that manage the context.
      type: list
      elements: str
    credential_ids:
      description:
        - An id for each credential in the user entry. Rows with the same id hold the same credential, on whichever host.
        - The ids are different in every run of Ansible, and no secret can be guessed from one.
      type: list
      elements: str
    problems:
      description: Those of the context, its cluster, its user and its file, as in M(kubeconfig.kit.info). Of many alike, only the first three.
      type: list
      elements: dict
    verify:
      description: The verification result, as in M(kubeconfig.kit.info). Its C(admin_cause) names the permission that makes an administrator.
      returned: when O(verify=true)
      type: dict
unused_users:
  description: The user entries that hold a credential although no context names them, in the form of RV(contexts).
  returned: success
  type: list
  elements: dict
unmatched:
  description: The items of O(owners) and O(paths) for which this host has no kubeconfig.
  returned: success
  type: list
  elements: str
ran_as_root:
  description: If false, the accounts whose homes could not be entered are missing.
  returned: success
  type: bool
"""

from ..module_utils._specs.argument_specs import AUDIT_INFO
from ..module_utils._specs.module_stub import declare_module


def main() -> None:
    declare_module(AUDIT_INFO)


if __name__ == "__main__":
    main()

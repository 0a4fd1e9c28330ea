#!/usr/bin/python
# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _audit
short_description: The report of the audit playbook, not for use in playbooks
version_added: 2.0.0
author: kubeconfig.kit contributors (!UNKNOWN)
description:
  - Private to the playbook C(kubeconfig.kit.audit). It may change in any release.
options:
  variable:
    description: The variable in which each host of the play registered the result of M(kubeconfig.kit.audit_info).
    type: str
    required: true
  html:
    description: Where on the controller to write the page.
    type: path
  owners:
    description: The owners that were asked for, which the page states.
    type: list
    elements: str
    default: ["*"]
  paths:
    description: The paths that were asked for, which the page states.
    type: list
    elements: str
    default: []
  expiry_days:
    description: What expires within this many days is marked.
    type: int
    default: 30
"""

EXAMPLES = r"""
- name: Use the playbook, or make a report of your own from audit_info
  kubeconfig.kit.audit_info:
    owners: []
    paths: ["files/*.yaml"]
  register: audit
"""

RETURN = r"""
"""

from ..module_utils._specs.argument_specs import REPORT
from ..module_utils._specs.module_stub import declare_module


def main() -> None:
    declare_module(REPORT)


if __name__ == "__main__":
    main()

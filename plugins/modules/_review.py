#!/usr/bin/python
# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _review
short_description: The report of the review playbook, not for use in playbooks
version_added: 3.0.0
author: kubeconfig.kit contributors (!UNKNOWN)
description:
  - Private to the playbook C(kubeconfig.kit.review). It may change in any release.
options:
  output:
    description: The files to write on the controller.
    type: list
    elements: str
    default: []
  since:
    description: An earlier review in JSON, to compare with.
    type: path
  fail_on:
    description: The findings that make the task fail.
    type: list
    elements: str
    default: []
  known_sets:
    description: The sets of other inventories, whose permissions are no drift.
    type: list
    elements: str
    default: []
  expiry_days:
    description: What ends within this many days is listed.
    type: int
    default: 30
  timeout:
    description: Seconds to wait for each call to a server, and for a plugin.
    type: float
    default: 30
"""

EXAMPLES = r"""
- name: Use the playbook, or make a report of your own from access_info
  kubeconfig.kit.access_info:
  register: review
"""

RETURN = r"""
"""

from ..module_utils._specs.argument_specs import REVIEW
from ..module_utils._specs.module_stub import declare_module


def main() -> None:
    declare_module(REVIEW)


if __name__ == "__main__":
    main()

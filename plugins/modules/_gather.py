#!/usr/bin/python
# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _gather
short_description: Read one source, for the distribute role alone
version_added: 2.0.0
author: kubeconfig.kit contributors (!UNKNOWN)
description:
  - Private to the role P(kubeconfig.kit.distribute#role). It may change in any release.
options:
  source:
    description: The source to read.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Use the role instead
  ansible.builtin.include_role:
    name: kubeconfig.kit.distribute
  vars:
    distribute_managed_by: platform
    distribute_sources:
      - {path: edge-a.yaml, name: edge-a}
"""

RETURN = r"""
"""

from ..module_utils._specs.module_stub import declare_module


def main() -> None:
    declare_module({"source": {"type": "dict", "required": True}})


if __name__ == "__main__":
    main()

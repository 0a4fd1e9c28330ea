#!/usr/bin/python
# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _deliver
short_description: Write the kubeconfigs of one host, for the distribute role alone
version_added: 2.0.0
author: kubeconfig.kit contributors (!UNKNOWN)
description:
  - Private to the role P(kubeconfig.kit.distribute#role). It may change in any release.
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
    declare_module({})


if __name__ == "__main__":
    main()

# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _claim_sources
short_description: Claim sources that no host has read, for the distribute role alone
version_added: 2.0.0
author: kubeconfig.kit contributors (!UNKNOWN)
description:
  - Private to the role P(kubeconfig.kit.distribute#role). It may change in any release.
options:
  _terms:
    description: V(issuers) for the playbook C(kubeconfig.kit.review), which reads no other sources.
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
_list:
  description: The sources that this host's gather task is to read.
  type: list
  elements: dict
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._ansible.plugin_loader import import_cached


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: Any = None, **kwargs: Any) -> list[Any]:
        if terms:
            return list(import_cached("_review.collect").claim_issuers(variables))
        return list(import_cached("_distribute.gather_action").claim_sources(variables))

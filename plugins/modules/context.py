#!/usr/bin/python
# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: context
short_description: Add, update, rename or remove a context in a kubeconfig
version_added: 1.0.0
author: kubeconfig.kit contributors (!UNKNOWN)
description:
  - Manages one entry under C(contexts), which joins a cluster, a user and a namespace.
  - The cluster and the user must exist. In check mode that is only a warning, since an earlier task may be about to add them.
  - Removing the current context clears C(current-context), and never picks another.
  - It returns the same values as M(kubeconfig.kit.config), such as RV(kubeconfig.kit.config#module:added).
extends_documentation_fragment:
  - kubeconfig.kit._common
  - kubeconfig.kit._common.writing
  - kubeconfig.kit._entries.context
seealso:
  - module: kubeconfig.kit.cluster
  - module: kubeconfig.kit.user
  - module: kubeconfig.kit.config
"""

EXAMPLES = r"""
- name: Join a cluster and a user, and switch to the result
  kubeconfig.kit.context:
    name: web
    cluster: staging
    user: staging
    namespace: web
    current: true

- name: Rename it
  kubeconfig.kit.context:
    name: staging-web
    rename_from: web

- name: Remove it, with its cluster and user unless another context uses them
  kubeconfig.kit.context:
    name: staging-web
    state: absent
    cascade: true
"""

RETURN = r"""
# Those of kubeconfig.kit.config. Before ansible-core 2.20, a documentation fragment cannot hold them.
"""

from ..module_utils._specs.argument_specs import build_module_options
from ..module_utils._specs.module_stub import declare_module


def main() -> None:
    declare_module(build_module_options("context"))


if __name__ == "__main__":
    main()

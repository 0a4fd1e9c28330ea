#!/usr/bin/python
# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster
short_description: Add, update or remove a cluster in a kubeconfig
version_added: 1.0.0
author: kubeconfig.kit contributors (!UNKNOWN)
description:
  - Manages one entry under C(clusters), which says where an API server is and how to trust it.
  - A task that asks for something kubectl would refuse fails, and writes nothing.
  - It returns the same values as M(kubeconfig.kit.config), such as RV(kubeconfig.kit.config#module:added).
extends_documentation_fragment:
  - kubeconfig.kit._common
  - kubeconfig.kit._common.writing
  - kubeconfig.kit._entries.cluster
seealso:
  - module: kubeconfig.kit.user
  - module: kubeconfig.kit.context
  - module: kubeconfig.kit.config
"""

EXAMPLES = r"""
- name: Add a cluster, with its CA stored inline
  kubeconfig.kit.cluster:
    name: prod
    server: https://prod.example.com:6443
    certificate_authority_data: "{{ lookup('ansible.builtin.file', 'ca.crt') }}"

- name: Reach it through a proxy, and leave the rest as it is
  kubeconfig.kit.cluster:
    name: prod
    proxy_url: socks5://localhost:1080

- name: Stop using the proxy
  kubeconfig.kit.cluster:
    name: prod
    proxy_url: ""

- name: Remove the cluster and the contexts that use it
  kubeconfig.kit.cluster:
    name: prod
    state: absent
    cascade: true
"""

RETURN = r"""
# Those of kubeconfig.kit.config. Before ansible-core 2.20, a documentation fragment cannot hold them.
"""

from ..module_utils._specs.argument_specs import build_module_options
from ..module_utils._specs.module_stub import declare_module


def main() -> None:
    declare_module(build_module_options("cluster"))


if __name__ == "__main__":
    main()

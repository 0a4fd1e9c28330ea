#!/usr/bin/python
# Copyright (c) kubeconfig.kit contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: user
short_description: Add, update or remove a user in a kubeconfig
version_added: 1.0.0
author: kubeconfig.kit contributors (!UNKNOWN)
description:
  - Manages one entry under C(users), which holds a credential.
  - A user has one authentication method. Giving a credential removes those of other methods, unless the task gives them too.
    Where an entry already has both a certificate and a token, as from AKS, rotating one keeps the other.
  - A task that asks for something kubectl would refuse fails, and writes nothing.
  - It returns the same values as M(kubeconfig.kit.config), such as RV(kubeconfig.kit.config#module:added).
extends_documentation_fragment:
  - kubeconfig.kit._common
  - kubeconfig.kit._common.writing
  - kubeconfig.kit._entries.user
seealso:
  - module: kubeconfig.kit.cluster
  - module: kubeconfig.kit.context
  - module: kubeconfig.kit.config
"""

EXAMPLES = r"""
- name: Add a user with a token from a vault variable
  kubeconfig.kit.user:
    name: deployer
    token: "{{ vault_deployer_token }}"

- name: Switch that user to an exec plugin, which removes the token
  kubeconfig.kit.user:
    name: deployer
    exec:
      command: aws
      api_version: v1beta1
      args: [eks, get-token, --cluster-name, prod]
      env:
        AWS_PROFILE: prod

- name: Store a certificate and its key inline, from files on the host
  kubeconfig.kit.user:
    name: admin
    client_certificate: ~/pki/admin.crt
    client_key: ~/pki/admin.key
    embed: true

- name: Remove a user and the contexts that use it
  kubeconfig.kit.user:
    name: deployer
    state: absent
    cascade: true
"""

RETURN = r"""
# Those of kubeconfig.kit.config. Before ansible-core 2.20, a documentation fragment cannot hold them.
"""

from ..module_utils._specs.argument_specs import build_module_options
from ..module_utils._specs.module_stub import declare_module


def main() -> None:
    declare_module(build_module_options("user"))


if __name__ == "__main__":
    main()

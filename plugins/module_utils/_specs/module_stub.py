"""The shared body of the files in plugins/modules, which are implemented by their action plugins."""

from __future__ import annotations

import json

from ansible.module_utils.basic import AnsibleModule

from .._kubeconfig.schema import JsonObject


def declare_module(argument_spec: JsonObject) -> None:
    """Lets ansible-test compare the options with their documentation, and ansible-lint with users' tasks."""
    plain_spec = json.loads(json.dumps(argument_spec))  # those tools accept no subclass of dict
    module = AnsibleModule(argument_spec=plain_spec, supports_check_mode=True)
    module.fail_json(msg="This module needs its action plugin. Call it by its kubeconfig.kit name from a task.")

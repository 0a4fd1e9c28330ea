"""A task's `environment` for a lookup, which may run before Ansible has templated that keyword."""

from __future__ import annotations

import contextlib
from contextvars import ContextVar
from typing import Any

from ansible.errors import AnsibleError
from ansible.template import Templar

from ...module_utils._errors import KitError
from ...module_utils._kubeconfig.schema import JsonObject
from .host_variables import KeyPath, template_key_path
from .run_store import get_worker_task_and_host

_LOCAL_CONNECTIONS = ("local", "ansible.builtin.local", "ansible.legacy.local")
_is_templating = ContextVar("is_templating", default=False)


class _RecursiveLookup(BaseException):
    """Not an Exception, which Ansible would wrap, or suppress for a lookup with errors='ignore' or errors='warn'."""


def get_local_task_environment(loader: Any, variables: JsonObject) -> dict[str, str]:
    """The play's, the blocks' and the task's `environment`, merged. Empty unless the task's connection is local.

    A value is skipped if it calls the lookup or cannot be templated yet, like `item` while `loop` is evaluated.
    Ansible itself fails the task for a value that is still invalid when the task runs.
    """
    if _is_templating.get():
        raise _RecursiveLookup
    task, host = get_worker_task_and_host()
    if "ansible_play_name" not in variables:  # a value in `hostvars` is templated without the task's variables
        if not (task and task.environment):
            return {}
        variables = task.get_variable_manager().get_vars(play=task.get_play(), host=host, task=task)
    if not variables.get("environment"):
        return {}
    token = _is_templating.set(True)
    try:
        variables = dict(variables)
        return _template_environment(loader, variables) if _has_local_connection(loader, variables, task) else {}
    finally:
        _is_templating.reset(token)


def _has_local_connection(loader: Any, variables: JsonObject, task: Any) -> bool:
    """With TaskExecutor's precedence. False while `delegate_to` or the connection cannot be templated."""
    try:
        if task and task.delegate_to:
            # `ansible_delegated_vars` is not in `variables` yet while `loop` is evaluated.
            templar = Templar(loader=loader, variables=variables)
            delegated, name = task.get_variable_manager().get_delegated_vars_and_hostname(templar, task, variables)
            variables = delegated["ansible_delegated_vars"][name] if name else variables
        connection = variables.get("ansible_connection") or (task.connection if task else "")
        return Templar(loader=loader, variables=variables).template(connection) in _LOCAL_CONNECTIONS
    except (AnsibleError, _RecursiveLookup):
        return False


def _template_environment(loader: Any, variables: JsonObject) -> dict[str, str]:
    def try_template(key_path: KeyPath, *, keys_only: bool) -> JsonObject:
        with contextlib.suppress(AnsibleError, KitError, _RecursiveLookup):
            return template_key_path(loader, variables, key_path, keys_only=keys_only)
        return {}

    environment = {}
    for index in range(len(variables["environment"])):
        names = try_template(("environment", index), keys_only=True).get("value")
        for name in names if isinstance(names, list) else ():
            if result := try_template(("environment", index, name), keys_only=False):
                environment[str(name)] = str(result["value"])
    return environment

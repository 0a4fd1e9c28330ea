"""Applies a task's `environment` for the duration of one lookup call."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping

from ...module_utils._errors import KitError


@contextlib.contextmanager
def override_environment(task_environment: Mapping[str, str], working_directory: str) -> Iterator[None]:
    """Sets `os.environ`, which `~` expansion and exec plugins read too. `working_directory` is that of the module."""
    original = {name: os.environ.get(name) for name in task_environment}
    for name, value in task_environment.items():
        if not name or "=" in name or "\0" in name + value:
            raise KitError(
                f"The task's environment variable {name.partition('=')[0]!r} is invalid. "
                "Give it a non-empty name without '=', and remove any null character."
            )
    try:
        os.environ.update(task_environment)  # first, since a path may use any of these variables
        for name in task_environment.keys() & {"KUBECONFIG", "K8S_AUTH_KUBECONFIG"}:
            os.environ[name] = _resolve_relative_paths(task_environment[name], working_directory)
        yield
    finally:
        for name, original_value in original.items():
            if original_value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = original_value


def _resolve_relative_paths(value: str, working_directory: str) -> str:
    """Leaves `~` and variables for `resolver.load_workspace` to expand."""
    return os.pathsep.join(
        os.path.join(working_directory, path)
        if path and not os.path.expandvars(path).startswith(("~", os.sep))
        else path
        for path in value.split(os.pathsep)
    )

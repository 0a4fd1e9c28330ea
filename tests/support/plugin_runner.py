"""Calls the real plugins without a playbook, for tests that need hundreds of calls."""

from __future__ import annotations

import importlib

from ansible.parsing.dataloader import DataLoader
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.plugins.loader import connection_loader

from ...plugins.plugin_utils._ansible.controller_files import ControllerFiles
from ...plugins.plugin_utils._lookup.lookup import lookup_context
from .documents import get_fingerprint
from .kubectl import get_kubectl_view


class PluginRunner:
    """Runs action plugins in process. `path` is the default kubeconfig, in a temporary home directory."""

    def __init__(self, directory):
        self.directory = directory
        self.path = directory / "home" / ".kube" / "config"
        self.loader = DataLoader()
        self.loader.set_basedir(str(directory))

    def run(self, module, check=False, **arguments):
        task = Task()
        task.args, task.check_mode, task.diff = arguments, check, True
        action = importlib.import_module(f"...plugins.action.{module}", __package__).ActionModule
        connection = connection_loader.get("local", PlayContext())
        return action(task, connection, PlayContext(), self.loader, None).run(task_vars={})

    def assert_succeeds(self, module, **arguments):
        result = self.run(module, **arguments)
        assert not result.get("failed"), result["msg"]
        return result

    def assert_changes(self, module, **arguments):
        """Assert that the task reports a change, that check mode predicts it, and that a rerun changes nothing."""
        before = self._get_fingerprints()
        predicted = self.assert_succeeds(module, check=True, **arguments)
        assert self._get_fingerprints() == before
        result = self.assert_succeeds(module, **arguments)
        assert result["changed"]
        assert all(predicted[key] == result[key] for key in ("changed", "added", "updated", "removed", "diff"))
        self.assert_unchanged(module, **arguments)
        return result

    def assert_unchanged(self, module, **arguments):
        before = self._get_fingerprints()
        result = self.assert_succeeds(module, **arguments)
        assert not result["changed"], result["diff"]
        assert self._get_fingerprints() == before
        return result

    def assert_fails(self, module, **arguments):
        """Assert that the task fails and modifies no file. Return its error message."""
        before = self._get_fingerprints()
        result = self.run(module, **arguments)
        assert result.get("failed"), result
        assert self._get_fingerprints() == before
        return result["msg"]

    def look_up_credentials(self, context=None, **arguments):
        return lookup_context(
            context, arguments, ControllerFiles(self.loader, [str(self.directory)]), str(self.directory)
        )

    def get_kubectl_view(self):
        return get_kubectl_view(self.path)

    def _get_fingerprints(self):
        return {path: path.is_file() and get_fingerprint(path) for path in self.directory.rglob("*")}

"""An action plugin that uses ansible-core's private API as the collection does, and reports the results."""

from __future__ import annotations

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    _supports_async = True
    _requires_connection = False

    def run(self, tmp=None, task_vars=None):
        super().run(tmp, task_vars)
        arguments, self.transferred = self._task.args, []
        if "ping" not in arguments:
            return dict(arguments["result"])
        self._connection._play_context.no_log = arguments.get("quiet", False)
        is_async = bool(self._task.async_val)
        result = self._execute_module("ping", {"data": arguments["ping"]}, task_vars=task_vars, wrap_async=is_async)
        return {**result, "transferred": self.transferred, "ping": result.get("ping", "")[::-1]}

    def _transfer_data(self, remote_path, data):
        self.transferred.append(remote_path)
        return super()._transfer_data(remote_path, data)

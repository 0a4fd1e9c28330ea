"""Appends each task result, as callbacks receive it, to the file named by TEST_RESULTS."""

from __future__ import annotations

import json
import os
import time

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "results"

    def _record_result(self, result, status):
        entry = {"task": result.task.name, "host": result.host.name, "status": status, "result": dict(result.result)}
        entry["time"] = time.monotonic()
        with open(os.environ["TEST_RESULTS"], "a", encoding="utf-8") as stream:
            stream.write(json.dumps(entry, default=str) + "\n")

    def v2_runner_on_ok(self, result):
        self._record_result(result, "ok")

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self._record_result(result, "failed")

    def v2_runner_on_unreachable(self, result):
        self._record_result(result, "unreachable")

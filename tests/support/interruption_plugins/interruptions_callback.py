"""Pauses a real run after one step, or offsets the server time. As a callback, it loads before the workers fork."""

from __future__ import annotations

import functools
import os
import re
import threading
import time
from pathlib import Path

from ansible.plugins.callback import CallbackBase
from ansible_collections.kubeconfig.kit.plugins.module_utils._http.client import Client
from ansible_collections.kubeconfig.kit.plugins.module_utils._rbac import observe
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.deliver_action import DeliverAction

_step_lock = threading.Lock()  # blocks the other threads during a pause


def _wrap_step(function, describe):
    @functools.wraps(function)
    def run_step(self, *arguments):
        with _step_lock:
            result = function(self, *arguments)
            pause_file = Path(os.environ["TEST_PAUSED"])
            if re.fullmatch(os.environ["TEST_PAUSE_AFTER"], describe(*arguments)) and not pause_file.exists():
                pause_file.with_suffix(".new").write_text(str(os.getpid()))
                pause_file.with_suffix(".new").rename(pause_file)
                deadline = time.monotonic() + 300
                while not pause_file.with_suffix(".go").exists() and time.monotonic() < deadline:
                    time.sleep(0.05)
        return result

    return run_step


def _describe_request(request):
    return "second request" if any("new_tokens" in delivery for delivery in request["targets"]) else "first request"


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "interruptions_callback"

    def v2_playbook_on_start(self, playbook):
        if "TEST_PAUSE_AFTER" in os.environ:
            Client.send = _wrap_step(Client.send, lambda method, path, *_rest: f"{method} {path}")
            DeliverAction._send_request = _wrap_step(DeliverAction._send_request, _describe_request)
        offset_seconds, server_time = int(os.environ.get("TEST_SECONDS_AHEAD", "0")), observe.fetch_server_time
        observe.fetch_server_time = lambda client: server_time(client) + offset_seconds

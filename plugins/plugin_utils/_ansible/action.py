"""Base classes of the action plugins, which run a module_utils function in the worker or on the task's host."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils._errors import call_and_capture_errors
from ...module_utils._fs.accounts import find_account
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._launcher import PYTHON, RESEND, get_bytecode_tag
from ...module_utils._targets.models import WriteOptions
from ...module_utils._text import replace_unprintable
from .controller_files import ControllerFiles
from .payload import HostPython, build_module_arguments, redact_payloads, register_program
from .plugin_loader import use_bytecode_cache
from .run_store import get_run_path, write_atomically
from .values import convert_to_native

_INTERPRETER_FACT = "discovered_interpreter_python"


class RemoteExecutor(ActionBase):  # type: ignore[misc]
    variables: JsonObject

    def __init__(self, task: Any, connection: Any, play_context: Any, loader: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(task, connection, play_context, loader, *args, **kwargs)
        self.task, self.connection, self.loader = task, connection, loader
        self._shell_program = play_context.executable or "/bin/sh"

    @property
    def is_local(self) -> bool:
        return bool(self.connection.transport == "local")

    @property
    def becomes_root(self) -> bool:
        become = self.connection.become
        return bool(become) and (become.get_option("become_user") or "root") == "root"

    @property
    def needs_own_process(self) -> bool:
        return bool(not self.is_local or self.connection.become or self.task.async_val) or any(
            self.task.environment or ()
        )

    def get_remote_user(self) -> str:
        return self._run_command("id -un", "The connecting user cannot be found").split()[-1]

    def run_on_host(self, function: Callable[[Any], Any], request: Any) -> JsonObject:
        """Run `function(request)` on the host.

        The first response's HostPython is cached, to reduce the payload for hosts with the same interpreter setting.
        """
        cache_path = _get_cache_path("python", self._get_host_variables().get("ansible_python_interpreter"))
        # An async task returns its result too late for a retry.
        use_cache = cache_path.exists() and not self.task.async_val
        result = self._execute_function(
            function, request, HostPython(*json.loads(cache_path.read_bytes()) if use_cache else ())
        )
        needs_resend = result.get(RESEND)
        if needs_resend:
            result = self._execute_function(function, request, HostPython())
        python = result.pop(PYTHON, None)
        if python and (needs_resend or not cache_path.exists()):
            write_atomically(
                cache_path, json.dumps(HostPython(python["bytecode"] == get_bytecode_tag(), python["pyyaml"])).encode()
            )
        # Drop all other facts: they would become host variables, and persist in a fact cache.
        facts = result.pop("ansible_facts", None)
        if isinstance(facts, dict) and _INTERPRETER_FACT in facts:
            result["ansible_facts"] = {_INTERPRETER_FACT: facts[_INTERPRETER_FACT]}
        return result

    @contextlib.contextmanager
    def suppress_connection_output(self) -> Iterator[None]:
        """Set no_log on the connection at -vvv and above, where ssh would print the module's raw output.

        no_log also hides connection errors, so it is not set at lower verbosity.
        """
        context = self.connection._play_context
        original_no_log, context.no_log = context.no_log, max(Display().verbosity, Display().log_verbosity) >= 3
        try:
            yield
        finally:
            context.no_log = original_no_log

    def _get_host_variables(self) -> JsonObject:
        delegate = self.task.delegate_to
        return self.variables["ansible_delegated_vars"][delegate] if delegate else self.variables

    def _execute_function(self, function: Callable[[Any], Any], request: Any, python: HostPython) -> JsonObject:
        """Enable pipelining unless it is configured. It saves four commands, and keeps `request` off the disk."""
        arguments = build_module_arguments(function, request, python)
        tty_marker = _get_cache_path("terminal", self.task.delegate_to or self.variables.get("inventory_hostname"))
        use_pipelining = self._can_enable_pipelining() and not (self.connection.become and tty_marker.exists())
        if use_pipelining:
            self.connection.set_option("pipelining", True)
        result = self._run_program(arguments)
        # The program always prints JSON, so rc 1 without JSON means that sudo failed. sudo's message may be localized.
        if use_pipelining and self.connection.become and "module_stdout" in result and result.get("rc") == 1:
            tty_marker.touch()
            self.connection.set_option("pipelining", False)
            result = self._run_program(arguments)
        return redact_payloads(result)

    def _can_enable_pipelining(self) -> bool:
        """With become, only for sudo over ssh, which is known to fail cleanly when it requires a TTY."""
        become = self.connection.become
        if self.task.async_val or (become and (become.name, self.connection.transport) != ("sudo", "ssh")):
            return False
        try:
            _value, origin = self.connection.get_option_and_origin("pipelining")
        except KeyError:  # the connection has no such option
            return False
        return bool(origin == "default")

    def _run_program(self, arguments: dict[str, str]) -> JsonObject:
        is_async = bool(self.task.async_val)
        return dict(self._execute_module(register_program(), arguments, task_vars=self.variables, wrap_async=is_async))

    def _transfer_data(self, remote_path: str, data: str | bytes) -> str:
        """Write through stdin. Without pipelining, Ansible would stage the secrets on the controller's disk."""
        if not self.connection.has_pipelining:
            return str(super()._transfer_data(remote_path, data))
        content = data.encode() if isinstance(data, str) else data
        command = f"umask 077 && cat > {shlex.quote(remote_path)}"
        self._run_command(command, f"The module cannot be written to {remote_path}", content)
        return remote_path

    def _run_command(self, command: str, error_prefix: str, standard_input: bytes | None = None) -> str:
        """Run `command` as the remote user, independently of that user's login shell."""
        shell_command = f"{self._shell_program} -c {shlex.quote(command)}"
        exit_code, stdout, stderr = self.connection.exec_command(shell_command, in_data=standard_input, sudoable=False)
        if exit_code:
            raise AnsibleError(f"{error_prefix}: {stderr.decode(errors='replace')}")
        return str(stdout.decode(errors="replace"))


def _get_cache_path(topic: str, key: object) -> Path:
    """Return the path of a file in which a worker caches a result for later workers of this run."""
    return get_run_path(f"{topic}-{hashlib.sha256(str(key).encode()).hexdigest()}")


class KitAction(RemoteExecutor):
    _supports_async = True

    def execute_action(self, arguments: JsonObject) -> Mapping[str, Any]:
        raise NotImplementedError

    def run(self, tmp: Any = None, task_vars: JsonObject | None = None) -> JsonObject:
        super().run(tmp, task_vars)
        use_bytecode_cache()
        self.variables = task_vars or {}
        return call_and_capture_errors(
            lambda arguments: self.execute_action(convert_to_native(arguments)),
            self.task.args,
            reraised_types=(AnsibleError,),
        )

    @property
    def files(self) -> ControllerFiles:
        return ControllerFiles(self.loader, self.task.get_search_path())

    @property
    def check_mode(self) -> bool:
        return bool(self.task.check_mode)

    @property
    def diff_mode(self) -> bool:
        return bool(self.task.diff)

    def build_write_options(self, options: Mapping[str, Any]) -> WriteOptions:
        """Return the request fields that control how files are written."""
        return {
            "check_mode": self.check_mode,
            "diff": self.diff_mode,
            "backup": options["backup"],
            "lock_timeout": options["lock_timeout"],
        }

    def run_function(
        self, run_function: Callable[[Any], Any], request: Any, targets: Sequence[Mapping[str, Any]]
    ) -> JsonObject:
        """Call a module_utils function on the task's host. `targets` are the files that it accesses."""
        if self.needs_own_process or _has_other_owner(targets):
            return self.run_on_host(run_function, request)
        with contextlib.chdir(self.loader.get_basedir()):  # the local connection's working directory for modules
            return call_and_capture_errors(run_function, request)

    def display_lines(self, lines: Sequence[str]) -> None:
        """Print `lines` under the task's banner, like `debug` but without an extra task per host."""
        if lines and not self.task.no_log:
            text = "\n".join(map(replace_unprintable, lines))
            Display().display(text, stderr="json" in constants.DEFAULT_STDOUT_CALLBACK)  # keep stdout valid JSON


def _has_other_owner(targets: Sequence[Mapping[str, Any]]) -> bool:
    owners = [find_account(target["owner"]) for target in targets if "owner" in target]
    return any(owner.uid != os.geteuid() for owner in owners if owner)

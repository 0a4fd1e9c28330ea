"""Task 1: validate the host's variables, then read the sources that its worker claims into the run store.

Each source is read once, by the worker that claims it.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ...module_utils._errors import KitError, call_and_capture_errors
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._sources.models import Source, SourceDocument
from ...module_utils._sources.reader import read_files
from ...module_utils._tasks import read as read_task
from .._ansible.action import KitAction
from .._ansible.controller_files import resolve_output_path
from .._ansible.host_variables import get_inventory_address
from .._ansible.role_context import RoleContext
from .._ansible.run_store import EncryptedRunStore
from .._ansible.values import convert_to_native
from .._source_readers.loader import (
    build_cache_name,
    build_reader_context,
    format_unavailable_error,
    read_source_or_get_error,
)
from .._source_readers.untrusted import parse_host_response
from .access_spec import get_options_key
from .models import ROLE_NAME, ControllerOptions, HostOptions, OptionsResult
from .options import VARIABLE_SPECS
from .plan_file import begin_plan
from .variables import VariableReader, build_host_options

SOURCE_ERROR_KEY = "source error"  # run store key; set if a required source failed. Without grants, blocks all writes

_CLAIM_TIMEOUT_SECONDS = 0.5  # claim the remaining sources if no other worker claims one within this timeout
_POLL_INTERVAL_SECONDS = 0.01
_OPTIONAL_HINT = ". To continue without a source while its host is unreachable, set optional: true on it"


class _Claim(NamedTuple):
    """A source for one worker to read. It may contain secrets, so the task's loop has only its key in the run store."""

    source: Source
    cache_key: str
    controller: ControllerOptions


class GatherAction(KitAction):
    _supports_async = False

    def execute_action(self, arguments: JsonObject) -> JsonObject:
        """Store the source's kubeconfigs, or its error. The deliver task reports the error."""
        run = RoleContext(self.variables)
        store = run.open_store()
        source, cache_key, controller = store.get(arguments["source"]["claim"])
        context = build_reader_context(self.files, controller.environment, controller.timeout)
        try:
            documents = read_source_or_get_error(
                source, context._replace(read_path=lambda item: self._read_path(item, run))
            )
        except AnsibleError as error:
            has_hint = isinstance(error, AnsibleConnectionFailure) and not source["optional"]
            documents = error.message.rstrip().rstrip(".") + (_OPTIONAL_HINT if has_hint else "")
        if isinstance(documents, str) and not source["optional"]:
            store.put(SOURCE_ERROR_KEY, format_unavailable_error(source, documents))
        store.put(cache_key, documents)
        if isinstance(documents, str):
            return {"changed": False, "skipped": True, "msg": format_unavailable_error(source, documents)}
        return {"changed": False}

    def _read_path(self, source: Source, run: RoleContext) -> list[SourceDocument]:
        if "host" not in source:
            return read_files(source, self.files)
        host = source["host"]
        if host not in self.variables["hostvars"]:
            raise KitError(f"The inventory has no host {host!r}. Check the name.")
        if self.is_local and not _is_controller(host, self.variables["hostvars"][host], run):
            raise KitError(
                f"The play's connection is local, so this would read the controller's file and not that of {host}. "
                "Remove `connection: local` from the play, or set ansible_connection for that host in the inventory."
            )
        with self.suppress_connection_output():
            result = self.run_function(read_task.run_read, {key: source.get(key) for key in read_task.REQUEST_KEYS}, [])
        response = convert_to_native(
            {key: result.get(key) for key in ("kubeconfigs", "msg")}
        )  # only these keys, since Ansible adds its own objects to `result`
        return parse_host_response(response, source, get_inventory_address(self.task, host))


def read_host_options(run: RoleContext, store: EncryptedRunStore) -> OptionsResult:
    plan_path = ""

    def read_options(_request: None) -> JsonObject:
        nonlocal plan_path
        reader = VariableReader(run.get_own_variables())
        values = reader.read_values(VARIABLE_SPECS)
        try:
            if path := _parse_plan_path(values.pop("distribute_plan", None)):
                begin_plan(path, run, store)
                plan_path = path
        except KitError as error:
            values["distribute_plan"] = error
        return {"options": build_host_options(run, reader, values)}

    result = call_and_capture_errors(read_options, None)
    return OptionsResult(options=result.get("options"), error=result.get("msg", ""), plan_path=plan_path)


def claim_sources(
    variables: JsonObject, read_options: Callable[[RoleContext, EncryptedRunStore], OptionsResult] = read_host_options
) -> list[JsonObject]:
    """Store the host's OptionsResult, and return the items of the gather task's loop."""
    run = RoleContext(variables)
    if run.is_skipped():  # Ansible templates a loop before it evaluates the task's conditions
        return []
    store = run.open_store(begin=True)
    result, items = read_options(run, store), []
    if result.options and run.can_run_task():  # a source that is claimed and never read would fail every host
        items = _claim_host_sources(result.options, run.host, variables, store)
        result = replace(result, has_claimed_sources=True)
    store.put(get_options_key(run.host), result)
    return items


def _claim_host_sources(
    options: HostOptions, host: str, variables: JsonObject, store: EncryptedRunStore
) -> list[JsonObject]:
    sources: dict[str, Source] = {}
    for source in options.sources + [source for target in options.targets for source in target.sources]:
        key = build_cache_name(source, options.controller.environment)
        if key and (key not in sources or not source["optional"]):
            sources[key] = source
    worker_count = min(int(variables.get("ansible_forks", 1)), len(variables["ansible_play_batch"]))
    items = []
    for number, key in enumerate(_claim_keys(store, list(sources), max(worker_count, 1))):
        source, claim_key = sources[key], f"claim {number} of {host}"
        store.put(claim_key, _Claim(source, key, options.controller))
        public_fields = {name: value for name, value in source.items() if name in ("label", "become")}
        delegate = {"delegate": source["host"]} if source.get("host") in variables["hostvars"] else {}
        items.append({"source": {**public_fields, "claim": claim_key}, **delegate})
    return items


def _claim_keys(store: EncryptedRunStore, keys: list[str], worker_count: int) -> list[str]:
    """Claim 1/`worker_count` of `keys`, and then any that the other workers leave unclaimed."""
    share_size = math.ceil(len(keys) / worker_count)
    claimed_keys: list[str] = []
    for key in keys:
        if len(claimed_keys) < share_size and not store.is_claimed(key) and store.claim(key):
            claimed_keys.append(key)
    previous_keys, deadline = keys, time.monotonic() + _CLAIM_TIMEOUT_SECONDS
    while (open_keys := [key for key in previous_keys if not store.is_claimed(key)]) and time.monotonic() < deadline:
        if len(open_keys) < len(previous_keys):
            deadline = time.monotonic() + _CLAIM_TIMEOUT_SECONDS
        previous_keys = open_keys
        time.sleep(_POLL_INTERVAL_SECONDS)
    return claimed_keys + [key for key in open_keys if store.claim(key)]


def _parse_plan_path(value: object) -> str:
    """Return "" for no plan."""
    if isinstance(value, KitError):
        raise value
    if value is not None and not isinstance(value, str):
        raise KitError(f"{ROLE_NAME}: distribute_plan must be the path of a file to write, such as plan.md.")
    return resolve_output_path(value) if value else ""


def _is_controller(host: str, host_variables: JsonObject, run: RoleContext) -> bool:
    """Only the host's own variables count: a local connection from the play or from -e applies to every delegate."""
    if "ansible_connection" in host_variables and not run.is_extra_variable("ansible_connection"):
        return str(host_variables["ansible_connection"]).rpartition(".")[2] == "local"
    return host in constants.LOCALHOST

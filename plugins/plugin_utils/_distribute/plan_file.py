"""distribute_plan: collects each HostPlan from all workers and all runs of the role, and writes the file.

The last host of a run writes the file, which until then is marked as incomplete. If that host never gets there,
Ansible's main process writes the partial plan when it exits.
"""

from __future__ import annotations

import contextlib
import os
import sys
import time
from typing import NamedTuple

from ...module_utils._errors import KitError
from ...module_utils._fs.files import wrap_file_operation
from ...module_utils._text import replace_unprintable
from .._ansible.controller_files import write_private_file
from .._ansible.role_context import RoleContext
from .._ansible.run_store import EncryptedRunStore, acquire_run_lock, get_run_path
from .models import HostPlan, PlanDocument
from .plan_markdown import TITLE, UNFINISHED_PLAN, render_plan

_JOURNAL_SCOPE = "plans"


class _RoleRunRecord(NamedTuple):
    """One run of the role."""

    scope: str  # of its store
    hosts: list[str]
    limit: str


def begin_plan(path: str, run: RoleContext, store: EncryptedRunStore) -> None:
    """Call before anything can fail, so that a previous run's plan is never left in the file."""

    def write_placeholder() -> bool:
        journal = EncryptedRunStore(_JOURNAL_SCOPE)
        with acquire_run_lock(_JOURNAL_SCOPE):
            _require_plan_file(path)
            write_private_file(path, UNFINISHED_PLAN)
            get_run_path(_JOURNAL_SCOPE).touch()
            journal.put(
                path,
                [
                    *(journal.get(path) or ()),
                    _RoleRunRecord(store.scope, sorted(run.get_play_hosts()), run.get_limit()),
                ],
            )
            journal.put("unfinished", {*(journal.get("unfinished") or ()), (path, store.scope)})
        return True

    store.get_or_compute(f"beginning of {path}", write_placeholder)


def add_host_plan(path: str, host_plan: HostPlan, run: RoleContext, store: EncryptedRunStore) -> None:
    store.put(_get_host_plan_key(path, host_plan.host), host_plan)
    # Hosts finish roughly in order, so in reverse this short-circuits for all but the last few.
    if all(store.has(_get_host_plan_key(path, host)) for host in reversed(run.get_active_hosts())):
        journal = EncryptedRunStore(_JOURNAL_SCOPE)
        with acquire_run_lock(_JOURNAL_SCOPE):
            _write_plan(path, journal)
            journal.put("unfinished", journal.get("unfinished") - {(path, store.scope)})


def finish_plans() -> None:
    """The exit handler of Ansible's main process."""
    if not get_run_path(_JOURNAL_SCOPE).exists():  # most runs make no plan
        return
    journal = EncryptedRunStore(_JOURNAL_SCOPE)
    for path in {path for path, _scope in journal.get("unfinished") or ()}:
        try:
            _write_plan(path, journal)
        except KitError as error:
            sys.stderr.write(f"{replace_unprintable(str(error))}\n")


def _write_plan(path: str, journal: EncryptedRunStore) -> None:
    runs: list[_RoleRunRecord] = journal.get(path)
    host_plans, missing_hosts = [], []
    for run in runs:
        store = EncryptedRunStore(run.scope)
        for host in run.hosts:
            if host_plan := store.get(_get_host_plan_key(path, host)):
                host_plans.append(host_plan)
            else:
                missing_hosts.append(host)
    write_private_file(path, render_plan(PlanDocument(host_plans, missing_hosts, runs[0].limit, time.time())))


def _require_plan_file(path: str) -> None:
    """A typo in the path must not overwrite another file."""
    with wrap_file_operation("read", path, None), contextlib.suppress(FileNotFoundError):
        os.stat(path)
        if os.path.isfile(path):
            with open(path, "rb") as stream:
                if stream.read(len(TITLE) - 1) in (b"", TITLE.rstrip().encode()):
                    return
        raise KitError(f"distribute_plan: {path} exists and is not a plan, so it is not overwritten. Set another path.")


def _get_host_plan_key(path: str, host: str) -> str:
    return f"part of {host}\0in {path}"

"""The work that happens once for each set and mode: reconcile the clusters, then run the exports.

The first worker to arrive does it while the others wait, so no revocation waits for a host. A `run_once` task would run
once per `serial` batch, on every host under `free`, and never if the first host's `when` is false.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeVar

from .._ansible.controller_files import ControllerFiles
from .._ansible.run_store import EncryptedRunStore
from .cluster_discovery import discover_clusters
from .connections import ConnectionPool
from .exports import has_export_work, run_exports
from .grants import resolve_grants
from .models import (
    AccessChanges,
    AccessSpec,
    AccessState,
    ConnectionOptions,
    ControllerResult,
    ExportResults,
    LoadedSource,
    Mode,
    RenewalWindow,
)
from .reconcile import reconcile_clusters
from .selection import build_catalog
from .sources import SourceLoader
from .token_index import store_token_index
from .token_policy import get_earliest_window

_Shared = TypeVar("_Shared")
_Details = TypeVar("_Details")


class _ExportSummary(NamedTuple):
    errors: list[str]
    renewal: RenewalWindow | None


def run_controller_phase(
    spec: AccessSpec,
    mode: Mode,
    store: EncryptedRunStore,
    files: ControllerFiles,
    *,
    with_diff: bool,
    show_changes: Callable[[AccessChanges], None],
) -> ControllerResult:
    """`show_changes` is called before the exports. If this worker then exits, the next repeats only the exports."""
    loader = SourceLoader(store, files, spec.controller, has_grants=True)
    state, changes = _run_once(
        store,
        f"access of {spec.managed_by} in mode {mode}",
        lambda: _reconcile_access(spec, mode, loader.load_sources(spec.sources), store),
    )
    if changes:
        show_changes(changes)

    def export_kubeconfigs() -> tuple[_ExportSummary, ExportResults]:
        catalog = build_catalog(loader.load_sources(spec.sources), spec.grants, state.active_grants, spec.revocations)
        results = run_exports(spec, state, catalog, store, files.base_directory, with_diff=with_diff)
        errors = [error for delivery in results.deliveries for error in delivery.errors] + results.errors
        return _ExportSummary(
            errors, get_earliest_window([delivery.renewal for delivery in results.deliveries])
        ), results

    result = ControllerResult(state=state, access_changes=changes)
    if not has_export_work(spec, state):
        return result
    summary, exports = _run_once(store, f"exports of {spec.managed_by} in mode {mode}", export_kubeconfigs)
    return replace(result, export_errors=summary.errors, export_renewal=summary.renewal, exports=exports)


def _reconcile_access(
    spec: AccessSpec, mode: Mode, sources: list[LoadedSource], store: EncryptedRunStore
) -> tuple[AccessState, AccessChanges]:
    options = ConnectionOptions(spec.managed_by, mode, spec.controller)
    with contextlib.closing(ConnectionPool(options)) as pool:
        clusters, discovery_diagnostics = discover_clusters(sources, pool)
        # The earliest server time, so that no cluster's clock expires a grant on another.
        server_times = [context.state.now for cluster in clusters for context in cluster.contexts.values()]
        resolution = resolve_grants(spec.grants, sources, min(server_times, default=time.time()))
        result = reconcile_clusters(spec, sources, clusters, resolution, pool)
    store_token_index(store, options, result.records, spec.inventory_hosts)
    diagnostics = resolution.diagnostics + discovery_diagnostics + result.state.diagnostics
    return replace(result.state, diagnostics=diagnostics), result.changes


def _run_once(
    store: EncryptedRunStore, key: str, run_stage: Callable[[], tuple[_Shared, _Details]]
) -> tuple[_Shared, _Details | None]:
    """Every worker gets the stage's shared result. Only the worker that ran it gets the details, and reports them."""
    details = None

    def compute_shared_result() -> _Shared:
        nonlocal details
        shared_result, details = run_stage()
        return shared_result

    return store.get_or_compute(key, compute_shared_result), details

"""Reconciles every cluster with the grants, before any kubeconfig is delivered."""

from __future__ import annotations

import json
import shlex
from dataclasses import dataclass
from typing import cast

from ansible import constants

from ...module_utils._errors import KitError, format_names
from ...module_utils._http.client import Client
from ...module_utils._rbac.messages import compute_access_digest, join_truncated
from ...module_utils._rbac.models import ContextGrant, DesiredAccess, Grant, ReconcileResult
from ...module_utils._rbac.plan import check_revocation_names, format_unmatched_revocation_warnings
from ...module_utils._rbac.report import build_unchanged_result
from ...module_utils._sources.bundle import filter_names
from ...module_utils._sources.models import get_declared_contexts
from ...module_utils._threads import map_in_threads
from .connections import ConnectionPool
from .credentials import index_issuing_contexts
from .export_options import find_moved_exports, format_retained_exports, is_export_listed
from .grants import select_cluster_grants
from .models import (
    AccessChanges,
    AccessSpec,
    AccessState,
    DestinationKind,
    Diagnostics,
    GrantResolution,
    LoadedSource,
    Mode,
    ObservedCluster,
    ReconciledCluster,
    RecordedExport,
)
from .token_index import ClusterRecords


@dataclass(frozen=True)
class Reconciliation:
    state: AccessState
    changes: AccessChanges
    records: dict[str, ClusterRecords]  # by cluster label, for the token index


def reconcile_clusters(
    spec: AccessSpec,
    sources: list[LoadedSource],
    observed_clusters: list[ObservedCluster],
    resolution: GrantResolution,
    pool: ConnectionPool,
) -> Reconciliation:
    recorded_exports = _collect_recorded_exports(observed_clusters)
    moved_exports = find_moved_exports(spec.exports, recorded_exports)
    retained_exports = frozenset(
        [(export.kind, export.name) for export in spec.exports]
        + [item[:2] for item in recorded_exports if item in moved_exports or is_export_listed(spec.exports, item)]
    )
    results = map_in_threads(
        lambda cluster: _reconcile_cluster(spec, cluster, resolution, retained_exports, pool), observed_clusters
    )
    errors = _detect_concurrent_runs([result for result in results if not isinstance(result, KitError)], pool)
    warnings, clusters, records, changes = [], {}, {}, {}
    for observed, result in zip(observed_clusters, results, strict=True):
        label = observed.label
        if isinstance(result, KitError):
            errors.append(f"{label}: {result}")
            continue
        cluster, reconciled = result
        errors += [f"{label}: {error}" for error in reconciled.errors]
        warnings += [f"{label}: {warning}" for warning in reconciled.warnings]
        if reconciled.changed:
            changes[label] = reconciled.changes
        if not observed.observation.state.binding_list_error:  # without its bindings, the cluster counts as unavailable
            clusters[label], records[label] = cluster, ClusterRecords(observed.observation.state, reconciled)
    if pool.options.mode == Mode.CHECK and any(item.reconciled.lacks_write_permission for item in records.values()):
        errors.append("To plan with a read-only issuer, set distribute_reader: true.")
    errors += format_retained_exports(spec.exports, recorded_exports)
    warnings += _format_unknown_host_warnings(records, spec.inventory_hosts)
    state = AccessState(
        connection_options=pool.options,
        clusters=clusters,
        active_grants=resolution.active_grants,
        moved_exports=moved_exports,
        diagnostics=Diagnostics(errors, warnings) + _check_revocations(spec, sources, clusters, records),
    )
    return Reconciliation(
        state, AccessChanges(changes, resolution.notices, _format_revoked_host_warnings(spec)), records
    )


def _reconcile_cluster(
    spec: AccessSpec,
    cluster: ObservedCluster,
    resolution: GrantResolution,
    retained_exports: frozenset[tuple[str, str]],
    pool: ConnectionPool,
) -> tuple[ReconciledCluster, ReconcileResult]:
    contexts, observed_state = list(cluster.contexts), cluster.observation.state
    issuers = [context.issuer for context in cluster.contexts.values()]

    def get_authorizers(grant: Grant) -> dict[str, Client]:
        names = filter_names(contexts, cast(ContextGrant, grant)["contexts"])
        if len(names) == len(contexts):
            return {}
        return {name: pool.connect([cluster.contexts[name].issuer]).client for name in names}

    grants, invalid_grants = select_cluster_grants(resolution, contexts, cluster.unavailable_contexts)
    namespace = observed_state.namespace
    export_namespaces = list(namespace.export_namespaces if namespace and namespace.is_owned else ())
    desired_access = DesiredAccess(
        grants,
        invalid_grants=tuple(invalid_grants),
        revoke=tuple(spec.revocations),
        contexts=contexts + cluster.unavailable_contexts,
        reserved_namespaces=_list_reserved_namespaces(spec, export_namespaces),
        exports=retained_exports,
        get_authorizers=get_authorizers,
    )
    connection = pool.connect(issuers)
    reconciled = connection.reconcile(observed_state, desired_access, wait=spec.controller.timeout)
    reconciled_cluster = ReconciledCluster(
        issuers=issuers,
        unavailable_contexts=cluster.unavailable_contexts,
        token_settings=connection.discover_token_settings(reconciled)._asdict(),
        observed_at=observed_state.now,
        clock_offset=cluster.observation.clock_offset,
        export_namespaces=export_namespaces,
        digest=compute_access_digest(reconciled) if pool.options.mode == Mode.APPLY and not reconciled.errors else "",
    )
    return reconciled_cluster, reconciled


def _detect_concurrent_runs(
    results: list[tuple[ReconciledCluster, ReconcileResult]], pool: ConnectionPool
) -> list[str]:
    """Re-read the clusters after all writes, to detect a concurrent run that wrote last on a different cluster."""
    written_clusters = [cluster for cluster, reconciled in results if reconciled.changed]
    clusters = [
        cluster
        for cluster, _reconciled in results
        if cluster.digest and any(written is not cluster for written in written_clusters)
    ]
    errors = map_in_threads(lambda cluster: pool.connect(cluster.issuers).require_unchanged(cluster.digest), clusters)
    return [f"{cluster.contexts[0]}: {error}" for cluster, error in zip(clusters, errors, strict=True) if error]


def _list_reserved_namespaces(spec: AccessSpec, recorded_export_namespaces: list[str]) -> tuple[str, ...]:
    """No namespace glob matches these: a role where kubeconfig Secrets are stored gives access to their clusters.

    The recorded namespaces cover exports that are now invalid or moved.
    """
    secrets = [source["secret"] for source in spec.sources if "secret" in source]
    secrets += [export.settings["secret"] for export in spec.exports if "secret" in export.settings]
    return (*recorded_export_namespaces, *(secret["namespace"] for secret in secrets))


def _collect_recorded_exports(clusters: list[ObservedCluster]) -> set[RecordedExport]:
    return {
        RecordedExport(token.destination.kind, token.destination.host, token.person)
        for cluster in clusters
        for token in cluster.observation.state.tokens
        if token.destination.kind != DestinationKind.FILE
    }


def _check_revocations(
    spec: AccessSpec,
    sources: list[LoadedSource],
    clusters: dict[str, ReconciledCluster],
    records: dict[str, ClusterRecords],
) -> Diagnostics:
    """distribute_revoke applies to one run only, so a cluster that it missed is an error even with `optional`."""
    if not spec.revocations:
        return Diagnostics()
    covered = {name for cluster in clusters.values() for name in cluster.contexts + cluster.unavailable_contexts}
    unread_sources = [loaded.source for loaded in sources if loaded.error and not loaded.source["share"]]
    unread_contexts = [name for source in unread_sources for name in get_declared_contexts(source) or [source["label"]]]
    errors = []
    if missed := [name for name in [*index_issuing_contexts(sources), *unread_contexts] if name not in covered]:
        errors.append(
            "Not revoked: the tokens that distribute_revoke names may still be valid on "
            f"{format_names(missed)}. Run again "
            "with the same distribute_revoke when that is reachable."
        )
    initial_states = [build_unchanged_result(item.observed) for item in records.values()]
    errors += check_revocation_names(spec.revocations, initial_states)
    return Diagnostics(errors, format_unmatched_revocation_warnings(spec.revocations, initial_states))


def _format_unknown_host_warnings(records: dict[str, ClusterRecords], inventory_hosts: set[str]) -> list[str]:
    """The tokens of a host that is not in the inventory are not revoked, since another inventory may have it."""
    known_hosts = inventory_hosts.union(constants.LOCALHOST)
    persons_by_host: dict[str, set[str]] = {}
    for token in (token for item in records.values() for token in item.reconciled.tokens):
        if token.destination.kind == DestinationKind.FILE and token.destination.host not in known_hosts:
            persons_by_host.setdefault(token.destination.host, set()).add(token.person)
    return [
        f"The host {host} is not in the inventory, and its tokens for "
        f"{join_truncated(sorted(persons))} are still valid. "
        f"To revoke them, run this play with -e {shlex.quote(json.dumps({'distribute_revoke': [{'host': host}]}))}"
        for host, persons in sorted(persons_by_host.items())
    ]


def _format_revoked_host_warnings(spec: AccessSpec) -> list[str]:
    revoked = sorted({(item["host"], item.get("person", "")) for item in spec.revocations if "host" in item})
    return [
        f"{person} is revoked on {host}. If they still have a target there, the next run issues new tokens for it."
        if person
        else f"{host} is revoked and still in the inventory. If it has targets, the next run issues new tokens for "
        "them."
        for host, person in revoked
        if host in spec.inventory_hosts and host not in spec.run_hosts
    ]

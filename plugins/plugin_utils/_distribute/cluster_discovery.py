"""Reads the set's objects through every issuing context, and groups the contexts by cluster."""

from __future__ import annotations

import contextlib
import time

from ...module_utils._errors import KitError
from ...module_utils._rbac.namespaces import is_same_cluster
from ...module_utils._sources.bundle import filter_bundle
from ...module_utils._threads import map_in_threads
from .cluster_identity import ClusterIdentity, group_contexts
from .connections import ConnectionPool, create_issuer
from .credentials import format_proxy_login_warnings, index_issuing_contexts
from .models import Diagnostics, Issuer, LoadedSource, Mode, ObservedCluster, ObservedContext, merge_diagnostics


def discover_clusters(sources: list[LoadedSource], pool: ConnectionPool) -> tuple[list[ObservedCluster], Diagnostics]:
    issuing_contexts = index_issuing_contexts(sources)
    observed, diagnostics = _read_contexts(issuing_contexts, pool)
    groups, identity_errors = group_contexts(list(map(_get_identity, observed.values())))
    groups, errors = _merge_mislabeled_clusters(groups, observed, pool)
    errors += [f"{name}: {error} Nothing was granted or revoked through it." for name, error in identity_errors.items()]
    available_contexts = {name for group in groups for name in group}
    has_unavailable_source = any(loaded.error and not loaded.source["share"] for loaded in sources)

    def list_unavailable_contexts(group: list[str]) -> list[str]:
        """Return the unavailable contexts that this cluster's Namespace records. Their grants are not pruned."""
        cluster_ids = {issuing_contexts[name].source.get("cluster_id") for name in group} - {None}

        def may_point_to_cluster(name: str) -> bool:
            if name not in issuing_contexts:
                return has_unavailable_source
            cluster_id = issuing_contexts[name].source.get("cluster_id")
            return not (cluster_id and cluster_ids) or cluster_id in cluster_ids

        namespace = observed[group[0]].state.namespace
        recorded_contexts = namespace.contexts if namespace else []
        return [name for name in recorded_contexts if name not in available_contexts and may_point_to_cluster(name)]

    clusters = [
        ObservedCluster({name: observed[name] for name in group}, list_unavailable_contexts(group)) for group in groups
    ]
    return clusters, diagnostics + Diagnostics(errors)


def read_context(issuer: Issuer, pool: ConnectionPool) -> ObservedContext:
    connection = pool.connect([issuer])
    start_time = time.time()
    state = connection.read_state()
    # The server's time is truncated to seconds. Add 1 second, so that no token outlives its deadline.
    return ObservedContext(issuer, state, clock_offset=state.now + 1 - start_time)


def _read_contexts(
    contexts: dict[str, LoadedSource], pool: ConnectionPool
) -> tuple[dict[str, ObservedContext], Diagnostics]:
    issuers, errors, warnings = [], {}, []
    for name, loaded in contexts.items():  # sequentially, since an exec plugin may run
        bundle = filter_bundle(loaded.bundle or {}, [name])
        warnings += [] if "proxy_url" in loaded.source else format_proxy_login_warnings(bundle)
        try:
            issuers.append(create_issuer(name, loaded.source, bundle, pool.options.controller))
        except KitError as error:
            errors[name] = error
    observed = {}
    results = map_in_threads(lambda issuer: read_context(issuer, pool), issuers)
    for issuer, result in zip(issuers, results, strict=True):
        if isinstance(result, KitError):
            errors[issuer.context] = result
        else:
            observed[issuer.context] = result
    failures = (_describe_failure(name, contexts[name], error) for name, error in errors.items())
    return observed, Diagnostics(warnings=warnings) + merge_diagnostics(failures)


def _describe_failure(context: str, loaded: LoadedSource, error: KitError) -> Diagnostics:
    message = (
        f"{context}: {error} Nothing was granted or revoked through it, and its entries are retained in the files."
    )
    return Diagnostics(warnings=[message]) if loaded.source["optional"] else Diagnostics([message])


def _merge_mislabeled_clusters(
    groups: list[list[str]], observed: dict[str, ObservedContext], pool: ConnectionPool
) -> tuple[list[list[str]], list[str]]:
    """Merge groups that have different cluster_id values for one cluster, since each would prune the other's grants."""
    merged_groups: list[list[str]] = []
    errors = []
    for group in groups:
        for other in merged_groups:
            if _is_same_cluster(observed[other[0]], observed[group[0]], pool):
                errors.append(
                    f"The contexts {other[0]!r} and {group[0]!r} lead to one cluster, so their grants were merged. "
                    "Give their sources the same cluster_id."
                )
                other.extend(group)
                break
        else:
            merged_groups.append(list(group))
    return merged_groups, errors


def _is_same_cluster(first: ObservedContext, second: ObservedContext, pool: ConnectionPool) -> bool:
    """Probes with a write, only if both contexts read an equal Namespace. A clone's differs after its first run."""
    namespace = first.state.namespace
    if pool.options.mode == Mode.APPLY and namespace and namespace.is_owned and namespace == second.state.namespace:
        connection = pool.connect([first.issuer])
        with contextlib.suppress(KitError):
            return is_same_cluster(connection.client, pool.connect([second.issuer]).client, connection.names)
    return False


def _get_identity(observed: ObservedContext) -> ClusterIdentity:
    issuer, settings, namespace = observed.issuer, observed.issuer.settings, observed.state.namespace
    return ClusterIdentity(
        context=issuer.context,
        previous_name=issuer.bundle["context"][issuer.context].get("previous_name", ""),
        cluster_id=issuer.source.get("cluster_id", ""),
        address=(settings["server"], settings["proxy_url"], settings["tls_server_name"]),
        certificate_authority=settings["certificate_authority"],
        uid=observed.state.cluster_uid,
        recorded_contexts=tuple(namespace.contexts if namespace else ()),
    )

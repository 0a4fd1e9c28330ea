"""Collect the review's input: the sources and sets in host variables, and the cluster of each issuing context.

Variables are read as the distribute role reads them, except that targets are ignored. Clusters are read concurrently.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

from ...module_utils._access_review.models import ClusterInfo
from ...module_utils._access_review.reader import read_cluster
from ...module_utils._errors import KitError, call_and_capture_errors, format_names
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._kubeconfig.urls import sanitize_server_url
from ...module_utils._threads import map_in_threads
from .._ansible.controller_files import ControllerFiles
from .._ansible.role_context import RoleContext
from .._ansible.run_store import EncryptedRunStore
from .._distribute.access_spec import get_options_key
from .._distribute.connections import create_issuer, create_issuer_client
from .._distribute.gather_action import claim_sources
from .._distribute.models import ControllerOptions, HostOptions, Issuer, OptionsResult
from .._distribute.options import ACCESS_VARIABLE_SPECS, VARIABLE_SPECS, parse_host_options
from .._distribute.sources import SourceLoader
from .._distribute.variables import VariableReader, add_reader_results, find_misspelled_variables
from .._options.validation import validate_options
from .._render.text import get_natural_sort_key
from .._source_readers.loader import parse_sources
from .analysis import DeclaredSet
from .models import PLAYBOOK_NAME, ReadError, ReviewedCluster

_Issuers = dict[str, tuple[Issuer, ControllerOptions]]  # by context


def read_clusters(
    host_options: list[HostOptions], store: EncryptedRunStore, files: ControllerFiles, timeout: float
) -> tuple[list[ReviewedCluster], list[ReadError]]:
    issuers, reasons = _create_issuers(host_options, store, files, timeout)

    def read_context(name: str) -> ClusterInfo:
        return read_cluster(create_issuer_client(*issuers[name]))

    names = sorted(issuers, key=get_natural_sort_key)
    clusters: list[ReviewedCluster] = []
    for name, cluster_info in zip(names, map_in_threads(read_context, names), strict=True):
        if isinstance(cluster_info, KitError):
            reasons.append((name, str(cluster_info)))
            continue
        server = sanitize_server_url(issuers[name][0].settings["server"])
        clusters.append(
            {
                "name": name,
                "server": server,
                "sets": cluster_info["sets"],
                "roles": cluster_info["roles"],
                "subjects": cluster_info["subjects"],
            }
        )
        if cluster_info["problems"]:
            reasons.append((name, " ".join(cluster_info["problems"])))
    return clusters, [{"name": name, "reason": reason} for name, reason in dict.fromkeys(reasons)]


def _create_issuers(
    host_options: list[HostOptions], store: EncryptedRunStore, files: ControllerFiles, timeout: float
) -> tuple[_Issuers, list[tuple[str, str]]]:
    """Return the issuers, and the name and error of each source or context that cannot be used."""
    issuers: _Issuers = {}
    reasons = []
    for options in host_options:
        controller = replace(options.controller, timeout=timeout)
        for loaded in SourceLoader(store, files, options.controller, has_grants=True).load_sources(options.sources):
            source, bundle = loaded.source, loaded.bundle
            if not (bundle and bundle["context"]):
                name = source.get("name", "")
                reasons.append(
                    (name if name and "{" not in name else source["label"], loaded.error or "It has no context.")
                )
                continue
            for context in bundle["context"]:  # one at a time, since a plugin may run
                try:
                    issuer = create_issuer(context, source, bundle, controller)
                except KitError as error:
                    reasons.append((context, str(error)))
                    continue
                first = issuers.setdefault(context, (issuer, controller))[0]
                if first.settings["server"] != issuer.settings["server"]:
                    message = f"{first.source['label']} has a context of this name too. Give one of them another name."
                    reasons.append((f"{context} of {source['label']}", message))
    return issuers, reasons


_VARIABLE_NAMES = [
    name for name in VARIABLE_SPECS if name in (*ACCESS_VARIABLE_SPECS, "distribute_exports", "distribute_timeout")
]
_SOURCES_VARIABLE = "distribute_sources"
# For a host without grants, these make its sources issuers anyway, so that sources alone can be reviewed.
_PLACEHOLDER_SET_VARIABLES = {
    "distribute_managed_by": "none",
    "distribute_grants": [{"people": [], "contexts": ["*"], "role": "view"}],
}


@dataclass(frozen=True, kw_only=True)
class _HostSpec(OptionsResult):
    """Empty for a host that has no sources."""

    has_grants: bool = False
    non_issuer_labels: list[str] = field(default_factory=list)


class InventorySpec(NamedTuple):
    host_options: list[HostOptions]
    sets: dict[str, DeclaredSet]
    non_issuer_labels: list[str]
    read_errors: list[ReadError]


def claim_issuers(variables: JsonObject) -> list[JsonObject]:
    """The items of the gather task's loop."""
    return claim_sources(variables, _try_read_host_spec)


def _try_read_host_spec(role_context: RoleContext, _store: EncryptedRunStore) -> _HostSpec:
    result = call_and_capture_errors(lambda context: {"host_spec": _read_host_spec(context)}, role_context)
    return result.get("host_spec") or _HostSpec(error=result["msg"])


def _read_host_spec(role_context: RoleContext) -> _HostSpec:
    host_variables = role_context.get_own_variables()
    variables = VariableReader(host_variables)
    values = find_misspelled_variables(set(host_variables.list_names()), _VARIABLE_NAMES) | variables.read_values(
        _VARIABLE_NAMES
    )
    if _SOURCES_VARIABLE not in values:
        return _HostSpec()
    raw_sources = cast("KitError | list[JsonObject]", values[_SOURCES_VARIABLE])
    if isinstance(raw_sources, KitError):
        raise raw_sources
    validated_sources = validate_options(
        {_SOURCES_VARIABLE: raw_sources}, {_SOURCES_VARIABLE: ACCESS_VARIABLE_SPECS[_SOURCES_VARIABLE]}, PLAYBOOK_NAME
    ).get(_SOURCES_VARIABLE, [])
    sources = parse_sources(validated_sources, f"{PLAYBOOK_NAME}: {_SOURCES_VARIABLE}")
    has_grants = "distribute_grants" in values
    # With grants, the role rejects a source whose credential stays on a host. Without, it is delivered unchanged.
    issuer_flags = [
        not source["share"] and (has_grants or (source["embed"] and not source["remote_src"])) for source in sources
    ]
    non_issuer_labels = [
        source["label"] for source, is_issuer in zip(sources, issuer_flags, strict=True) if not is_issuer
    ]
    if not any(issuer_flags):
        return _HostSpec(has_grants=has_grants, non_issuer_labels=non_issuer_labels)
    values[_SOURCES_VARIABLE] = list(itertools.compress(raw_sources, issuer_flags))
    options = parse_host_options(
        values if has_grants else values | _PLACEHOLDER_SET_VARIABLES, has_default_target=False
    )
    for source in options.sources:
        source["optional"] = True  # otherwise its error suggests `optional`, which has no effect here
    return _HostSpec(
        options=add_reader_results(options, variables), has_grants=has_grants, non_issuer_labels=non_issuer_labels
    )


def read_inventory_spec(hosts: Iterable[str], store: EncryptedRunStore) -> InventorySpec:
    host_specs: dict[str, tuple[str, _HostSpec]] = {}
    for host in hosts:
        host_spec: _HostSpec = store.get(get_options_key(host)) or _HostSpec(error="Its gather task did not run.")
        host_specs.setdefault(repr(host_spec), (host, host_spec))
    inventory = InventorySpec([], {}, [], [])
    for host, host_spec in host_specs.values():
        inventory.non_issuer_labels.extend(
            label for label in host_spec.non_issuer_labels if label not in inventory.non_issuer_labels
        )
        options = host_spec.options
        if error := host_spec.error or (options and " ".join(options.errors)):
            inventory.read_errors.append({"name": f"{_SOURCES_VARIABLE} of {host}", "reason": error})
        if options:
            inventory.host_options.append(options)
        if options and host_spec.has_grants:
            declared_set = inventory.sets.setdefault(options.managed_by, DeclaredSet([], []))
            declared_set.grants.extend(options.grants)
            declared_set.exports.extend(export.name for export in options.exports)
    if not (inventory.host_options or inventory.read_errors):
        shared = (
            f" These are delivered as they are: {format_names(inventory.non_issuer_labels)}."
            if inventory.non_issuer_labels
            else ""
        )
        raise KitError(
            f"{PLAYBOOK_NAME}: no host has an issuing source in {_SOURCES_VARIABLE}, so "
            f"there is nothing to review.{shared} "
            "Set it in the inventory, or pass it with -e."
        )
    return inventory

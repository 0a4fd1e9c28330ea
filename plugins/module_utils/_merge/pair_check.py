"""Detect merges after which an existing context would send one cluster's credential to another cluster's server."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from .._kubeconfig.document import get_string
from .._kubeconfig.markers import get_marker, is_equivalent_entry
from .._kubeconfig.schema import JsonObject
from .._sources.bundle import TASK_ORIGIN, Key

if TYPE_CHECKING:
    from .._kubeconfig.workspace import Workspace
    from .._sources.models import Bundle


class CredentialMismatch(NamedTuple):
    message: str
    causes: list[Key]  # the changed entries that cause it; empty if it is only a warning


class CredentialPairChecker:
    """Checks the contexts of a workspace after pruning and before installation."""

    def __init__(
        self, workspace: Workspace, bundle: Bundle, managed_by: str, managed_contexts: list[JsonObject]
    ) -> None:
        """`managed_contexts` are the bodies of the set's contexts before pruning."""
        self.workspace = workspace
        self.bundle = bundle
        self.managed_by = managed_by
        self.clusters = workspace.get_entries("cluster")
        self.users = workspace.get_entries("user")
        self.previous_clusters_by_user = _group_clusters_by_user(managed_contexts)
        self.source_clusters_by_user = _group_clusters_by_user([entry["body"] for entry in bundle["context"].values()])

    def check_context(
        self, name: str, cluster: str, user: str, changed_keys: set[Key], blocked_keys: set[Key]
    ) -> CredentialMismatch | None:
        """`changed_keys` are the source entries that will be added or updated. `blocked_keys` are not installed."""
        body = self._get_new_cluster(cluster) if ("cluster", cluster) in changed_keys else self.clusters.get(cluster)
        server = get_string(body, "server")
        if not server or not (user in self.users or ("user", user) in changed_keys):
            return None
        servers = [
            get_string(self._get_new_cluster(cluster_name), "server")
            for cluster_name in self.source_clusters_by_user.get(user, ())
        ]
        if server in servers and ("user", user) not in blocked_keys:
            return None
        causes = []
        if self._is_from_source(("cluster", cluster), changed_keys) and self._is_other_cluster(cluster):
            causes.append(("cluster", cluster))
        if self._is_from_source(("user", user), changed_keys) and self._is_other_user(user):
            causes.append(("user", user))
        if not causes:
            return None
        message = (
            f"{self.workspace.format_location('context', name)} would send the credential "
            f"of user {user!r} to the server of "
            f"cluster {cluster!r}, and they come from different sources. "
            "Remove or change that context, or give the source another name or prefix."
        )
        # A restored grant may re-add the cluster of an existing unmanaged context and user.
        if (
            cluster not in self.clusters
            and ("user", user) not in changed_keys
            and not get_marker(self.users[user]).sets
        ):
            return CredentialMismatch(message, [])
        return CredentialMismatch(message, causes)

    def _get_new_cluster(self, cluster: str) -> JsonObject:
        entry = self.bundle["cluster"].get(cluster)
        return entry["body"] if entry else self.clusters.get(cluster, {})

    def _is_from_source(self, key: Key, changed_keys: set[Key]) -> bool:
        """Explicit entries, and those of a bundle without contexts, are intended for the existing contexts."""
        return (
            key in changed_keys
            and bool(self.bundle["context"])
            and self.bundle[key[0]][key[1]]["origin"] != TASK_ORIGIN
        )

    def _is_owned(self, name: str, body: JsonObject | None) -> bool:
        marker = get_marker(body)
        return self.managed_by in marker.sets and marker.matches_name(name)

    def _is_other_cluster(self, name: str) -> bool:
        """An owned cluster may change its server or its CA. If both change, it is a different cluster."""
        old, new = self.clusters.get(name, {}), self._get_new_cluster(name)
        if get_string(old, "server") == get_string(new, "server"):
            return False
        return not (self._is_owned(name, old) and _has_same_ca(old, new))

    def _is_other_user(self, name: str) -> bool:
        """An owned user may be rotated, provided that the source still pairs it with one of its previous clusters."""
        if not self._is_owned(name, self.users.get(name)):
            return True
        source_clusters = self.source_clusters_by_user.get(name, ())
        previous_clusters = self.previous_clusters_by_user.get(name, source_clusters)
        for cluster in source_clusters:
            new = self._get_new_cluster(cluster)
            if cluster in previous_clusters and not self._is_other_cluster(cluster):
                return False
            if any(
                _has_same_server_or_ca(self.clusters.get(cluster_name, {}), new) for cluster_name in previous_clusters
            ):
                return False
        return bool(source_clusters)


def _group_clusters_by_user(contexts: list[JsonObject]) -> dict[str, list[str]]:
    clusters_by_user: dict[str, list[str]] = {}
    for context in contexts:
        clusters_by_user.setdefault(get_string(context, "user"), []).append(get_string(context, "cluster"))
    return clusters_by_user


def _get_ca_fields(cluster: JsonObject) -> JsonObject:
    return {key: cluster[key] for key in ("certificate-authority", "certificate-authority-data") if cluster.get(key)}


def _has_same_ca(old: JsonObject, new: JsonObject) -> bool:
    return is_equivalent_entry("cluster", _get_ca_fields(old), _get_ca_fields(new))


def _has_same_server_or_ca(old: JsonObject, new: JsonObject) -> bool:
    return get_string(old, "server") == get_string(new, "server") or (
        bool(_get_ca_fields(old)) and _has_same_ca(old, new)
    )

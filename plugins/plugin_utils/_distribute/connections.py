"""Connections from the controller to a cluster, as its issuer or with a recipient's token."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._http.client import Client
from ...module_utils._http.settings import ConnectionSettings
from ...module_utils._kubeconfig.document import get_string
from ...module_utils._rbac.reconciler import ClusterAccess
from ...module_utils._sources.bundle import filter_bundle
from ...module_utils._sources.models import Bundle, Source
from .._source_readers.connection import build_bundle_settings
from .models import ConnectionOptions, ControllerOptions, Issuer


def create_issuer(context: str, source: Source, source_bundle: Bundle, controller: ControllerOptions) -> Issuer:
    """Resolve the context's credential, which may run an exec plugin. `issuer_server` overrides its server."""
    bundle = filter_bundle(source_bundle, [context])
    settings = build_bundle_settings(
        _override_server(bundle, source["issuer_server"]) if "issuer_server" in source else bundle,
        context,
        allow_exec=source["allow_exec"],
        timeout=controller.timeout,
        environment=controller.environment,
    )
    return Issuer(context, source, bundle, settings)


def get_recipient_settings(public_bundle: Bundle, context: str, token: str) -> ConnectionSettings:
    """Return the settings of a recipient that has `token` and no other credential."""
    entry = public_bundle["context"][context]
    user_name = get_string(entry["body"], "user")
    bundle: Bundle = {**public_bundle, "user": {user_name: {"body": {"token": token}, "origin": entry["origin"]}}}
    return build_bundle_settings(bundle, context, allow_exec=False, timeout=0)


def create_issuer_client(issuer: Issuer, controller: ControllerOptions) -> Client:
    def refresh_settings() -> ConnectionSettings:
        return create_issuer(issuer.context, issuer.source, issuer.bundle, controller).settings

    return Client(issuer.settings, controller.timeout, environment=controller.environment, refresh=refresh_settings)


def connect_cluster(issuers: Sequence[Issuer], options: ConnectionOptions) -> ClusterAccess:
    """`issuers` lead to one cluster. Each request uses the first whose credential is allowed to make it."""
    client, *fallbacks = (create_issuer_client(issuer, options.controller) for issuer in issuers)
    client.fallbacks = fallbacks
    return ClusterAccess(client, options.managed_by, options.mode)


class ConnectionPool:
    """Keeps connections open for reuse, until `close`."""

    def __init__(self, options: ConnectionOptions) -> None:
        self.options = options
        self._connections: dict[tuple[str, ...], ClusterAccess] = {}

    def connect(self, issuers: Sequence[Issuer]) -> ClusterAccess:
        key = tuple(issuer.context for issuer in issuers)
        return self._connections.get(key) or self._connections.setdefault(key, connect_cluster(issuers, self.options))

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()


def _override_server(bundle: Bundle, server: str) -> Bundle:
    clusters = {name: entry.copy() for name, entry in bundle["cluster"].items()}
    for entry in clusters.values():
        entry["body"] = {**entry["body"], "server": server}
    return {**bundle, "cluster": clusters}

"""Find contexts whose credentials have expired or whose server is unreachable.

Probes send no credentials and run no exec plugins, since an error response also proves that a server is reachable.
A missing response can mean a deleted server or a missing route, such as a disconnected VPN. So a server is
confirmed unreachable only if another server in the same network responds.
"""

from __future__ import annotations

import contextlib
import ipaddress
import os
import socket
import time
from typing import NamedTuple
from urllib.parse import urlsplit

from .._auth.credentials import NamedFileReader, load_entry
from .._errors import KitError, format_names
from .._http.connection import resolve_addresses
from .._http.errors import ApiError, NameLookupError
from .._http.proxy import select_proxy
from .._http.settings import ConnectionSettings, build_empty_identity
from .._http.transport import HttpTransport, Request
from .._kubeconfig.document import get_string
from .._kubeconfig.urls import get_url_host, is_loopback, is_plain_http, is_url, normalize_scheme, split_userinfo
from .._kubeconfig.workspace import Workspace
from .._merge.tidy import RemovalReason
from .._pki.jwt import format_rfc3339
from .._threads import map_in_threads
from .credentials import list_credentials
from .verification import MAX_THREADS


def find_expired_contexts(workspace: Workspace, read: NamedFileReader, now: float) -> dict[str, RemovalReason]:
    reasons = {}
    clusters = workspace.get_entries("cluster")
    for name, context in workspace.get_entries("context").items():
        user = get_string(context, "user")
        needs_credential = not is_plain_http(get_string(clusters.get(get_string(context, "cluster")), "server"))
        if needs_credential and workspace.find_document("user", user):
            reason = _check_user_expiry(workspace, user, read, now)
            if reason:
                reasons[name] = reason
    return reasons


def _check_user_expiry(workspace: Workspace, name: str, read: NamedFileReader, now: float) -> RemovalReason | None:
    user = load_entry(workspace, "user", name, read, "")
    credentials = list_credentials(user)
    expiry_times = [
        credential.not_after
        for credential in credentials
        if credential.not_after is not None and credential.not_after < now
    ]
    if not expiry_times:
        return None
    renewers = [credential.renewed_by for credential in credentials if credential.renewed_by]
    if renewers:
        uncertainty = f"{renewers[0]} can renew it"
    elif user.body.get("tokenFile"):
        uncertainty = "another program may renew its tokenFile"
    elif len(expiry_times) < len(credentials):
        uncertainty = "its other credential may still work"
    else:
        uncertainty = ""
    return RemovalReason("expired", f"its credential expired at {format_rfc3339(max(expiry_times))}", uncertainty)


_LOOPBACK_NETWORK = "this machine"
_EKS_DOMAIN = "eks.amazonaws.com"  # all its names are public, even those of private clusters
_INCONCLUSIVE_STATUSES = ("proxy", "unusable")  # the server itself was not contacted


class Route(NamedTuple):
    server: str  # without userinfo and path
    proxy_url: str
    tls_server_name: str


class Probe(NamedTuple):
    status: str  # as in VerificationResult
    required_networks: tuple[str, ...] = ()  # CIDRs or a domain; must be reachable to confirm a failure
    confirmed_networks: frozenset[str] = frozenset()  # those that a response proves reachable

    @property
    def has_response(self) -> bool:
        return self.status != "unreachable" and self.status not in _INCONCLUSIVE_STATUSES


def probe_servers(workspace: Workspace, timeout: float) -> dict[Route, Probe]:
    """Probe each distinct route of the workspace's contexts once, concurrently."""
    routes = list(dict.fromkeys(_get_routes(workspace).values()))
    outcomes = map_in_threads(lambda route: _probe_route(route, timeout), routes, MAX_THREADS)
    probes = {
        route: outcome if isinstance(outcome, Probe) else Probe("unusable") for route, outcome in zip(routes, outcomes)
    }
    if probes and not any(probe.has_response for probe in probes.values()):
        servers = format_names(dict.fromkeys(route.server for route in routes))
        raise KitError(
            f"{workspace.default.path}: no server answers ({servers}), so the VPN or the network is probably off. "
            "Nothing was removed. Connect and run again, or name the contexts in matching."
        )
    return probes


def find_unreachable_contexts(workspace: Workspace, probes: dict[Route, Probe]) -> dict[str, RemovalReason]:
    """Contexts whose route is not in `probes` are skipped, since the file may have changed after probing."""
    reachable_networks = {_LOOPBACK_NETWORK}.union(
        *(probe.confirmed_networks for probe in probes.values() if probe.has_response)
    )
    reasons = {}
    for name, route in _get_routes(workspace).items():
        probe = probes.get(route)
        if probe is None or probe.has_response:
            continue
        unconfirmed_networks = [network for network in probe.required_networks if network not in reachable_networks]
        if probe.status in _INCONCLUSIVE_STATUSES:
            uncertainty = (
                "its proxy may be the cause" if probe.status == "proxy" else "no connection can be made from here"
            )
        elif not probe.required_networks:
            uncertainty = "its name cannot be looked up just now"
        elif unconfirmed_networks:
            uncertainty = f"no other server in {unconfirmed_networks[0]} does, so a VPN may be off"
        else:
            uncertainty = ""
        reasons[name] = RemovalReason("unreachable", f"its server {route.server} does not answer", uncertainty)
    return reasons


def _get_routes(workspace: Workspace) -> dict[str, Route]:
    clusters = workspace.get_entries("cluster")
    routes = {}
    for name, context in workspace.get_entries("context").items():
        cluster = clusters.get(get_string(context, "cluster"))
        _login, server = split_userinfo(normalize_scheme(get_string(cluster, "server")))
        if is_url(server, ("https", "http")):
            origin = "{0.scheme}://{0.netloc}".format(urlsplit(server))
            routes[name] = Route(origin, get_string(cluster, "proxy-url"), get_string(cluster, "tls-server-name"))
    return routes


def _probe_route(route: Route, timeout: float) -> Probe:
    is_direct = not select_proxy(route.server, route.proxy_url, os.environ)
    networks = _resolve_networks(get_url_host(route.server), timeout) if is_direct else []
    try:
        _request_version(route, timeout)
        status = "ok"
    except NameLookupError as error:
        return Probe(error.status)
    except ApiError as error:
        status = error.status
    if not networks:
        return Probe(status)
    # Any of the addresses may have responded, so only the networks common to all of them are confirmed.
    return Probe(
        status,
        tuple(address_networks[0] for address_networks in networks),
        frozenset(networks[0]).intersection(*networks),
    )


def _request_version(route: Route, timeout: float) -> None:
    settings: ConnectionSettings = {
        "server": route.server,
        "certificate_authority": "",
        "tls_server_name": route.tls_server_name,
        "insecure_skip_tls_verify": True,  # no secret is sent, and the response is not used
        "proxy_url": route.proxy_url,
        "disable_compression": False,
        "as": "",
        "as_uid": "",
        "as_groups": [],
        "as_user_extra": {},
        **build_empty_identity(),
    }
    with contextlib.closing(HttpTransport(settings, {})) as transport:
        transport.send_request(Request("GET", "/version", {}), time.monotonic() + timeout)


def _resolve_networks(host: str, timeout: float) -> list[tuple[str, ...]]:
    """Return the networks of each address of `host`, narrowest first."""
    domain = ".".join(host.rstrip(".").split(".")[1:][-3:]) or host
    try:
        addresses = resolve_addresses(host, 0, time.monotonic() + timeout)
    except (OSError, ValueError) as error:
        is_unknown_name = isinstance(error, socket.gaierror) and error.errno == socket.EAI_NONAME
        return [(domain,)] if is_unknown_name else []
    return [_get_address_networks(address.socket_address[0], domain) for address in addresses]


def _get_address_networks(address_text: str, domain: str) -> tuple[str, ...]:
    if is_loopback(address_text):
        return (_LOOPBACK_NETWORK,)
    address = ipaddress.ip_address(address_text.partition("%")[0])
    cidr = str(ipaddress.ip_network((address, 16 if address.version == 4 else 48), strict=False))
    # A public address does not confirm its domain, which may have other names that resolve only over a VPN.
    return (cidr,) if address.is_global and domain != _EKS_DOMAIN else (cidr, domain)

"""Collect a set's credentials from one kubeconfig: issued tokens, and static secrets that are shared with others."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from .._kubeconfig.document import get_mapping, get_string
from .._kubeconfig.markers import get_issued_token, get_marker

if TYPE_CHECKING:
    from .._kubeconfig.workspace import Workspace
    from .models import GrantedAccount, InstalledToken

_STATIC_SECRET_KEYS = ("token", "tokenFile", "client-key-data", "client-key", "password")


class InstalledCredentials(NamedTuple):
    issued: list[tuple[InstalledToken, str]]  # metadata and token value
    shared: dict[str, list[str]]  # the values of _STATIC_SECRET_KEYS, by user name


def collect_credentials(
    workspace: Workspace, managed_by: str, granted_accounts: dict[str, GrantedAccount] | None
) -> InstalledCredentials:
    """`granted_accounts` is None without grants."""
    account_uids = {
        name: account["uid"] for account in (granted_accounts or {}).values() for name in account["contexts"]
    }
    credentials = InstalledCredentials([], {})
    for name, body in workspace.get_entries("user").items():
        marker, token = get_marker(body), get_string(body, "token")
        if managed_by not in marker.sets:
            # Some tools drop extensions when they rewrite a file, so an unmarked user may have an issued token.
            if (
                name in account_uids
                and not marker.sets
                and (token_info := parse_installed_token(token, name))["account_uid"] == account_uids[name]
            ):
                credentials.issued.append((token_info, token))
        elif marker.issued_token:
            if (
                get_issued_token(body)
                and (token_info := parse_installed_token(token, name, marker.sets[managed_by]))["secret_uid"]
            ):
                credentials.issued.append((token_info, token))
        elif granted_accounts is not None and any(map(body.get, _STATIC_SECRET_KEYS)):
            credentials.shared[name] = [get_string(body, key) for key in _STATIC_SECRET_KEYS]
    if credentials.issued:
        servers = group_servers_by_user(workspace)
        for token_info, _token in credentials.issued:
            token_info["servers"] = servers.get(token_info["context"], [])
    return credentials


def group_servers_by_user(workspace: Workspace) -> dict[str, list[str]]:
    clusters = workspace.get_entries("cluster")
    servers: dict[str, list[str]] = {}
    for context in workspace.get_entries("context").values():
        server = get_string(clusters.get(get_string(context, "cluster")), "server")
        # Strip the userinfo, which is a secret, because the servers are sent to the controller.
        servers.setdefault(get_string(context, "user"), []).append(server.rpartition("@")[2])
    return servers


def parse_installed_token(token: str, context: str, source: str = "") -> InstalledToken:
    from .._pki.jwt import decode_claims, decode_header, get_token_expiry  # needed only for files with issued tokens

    token_claims = decode_claims(token)
    kubernetes_claims, issued_at, audiences = (
        get_mapping(token_claims, "kubernetes.io"),
        token_claims.get("iat"),
        token_claims.get("aud"),
    )
    expires_at = get_token_expiry(token) or 0
    return {
        "secret_uid": get_string(get_mapping(kubernetes_claims, "secret"), "uid"),
        "account_uid": get_string(get_mapping(kubernetes_claims, "serviceaccount"), "uid"),
        "key_id": get_string(decode_header(token), "kid"),
        "issuer": get_string(token_claims, "iss"),
        "audiences": list(map(str, audiences if isinstance(audiences, list) else [audiences])),
        "issued": issued_at if isinstance(issued_at, int) and 0 <= issued_at <= expires_at else 0,
        "expires": expires_at,
        "context": context,
        "source": source,
        "servers": [],
    }

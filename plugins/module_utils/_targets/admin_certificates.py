"""Warn about an admin client certificate in a kubeconfig, which bypasses the limits of an issued token there."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from .._errors import KitError, format_names
from .._fs.files import read_file
from .._kubeconfig.document import get_string, resolve_relative_path
from .._kubeconfig.urls import sanitize_server_url
from .._pki.pem import decode_base64
from .._pki.x509 import filter_admin_groups, parse_certificates
from .credentials import group_servers_by_user

if TYPE_CHECKING:
    from .._kubeconfig.schema import JsonObject
    from .._kubeconfig.workspace import EditableDocument, Workspace


def check_admin_certificates(workspace: Workspace, issued_users: list[str]) -> list[str]:
    servers = {name: set(map(_normalize_server_url, urls)) for name, urls in group_servers_by_user(workspace).items()}
    issued_user_by_server = {server: name for name in issued_users for server in servers.get(name, ())}
    warnings = []
    for name, user in workspace.get_entries("user").items():
        contexts = sorted(
            issued_user_by_server[server] for server in servers.get(name, ()) if server in issued_user_by_server
        )
        groups = _get_admin_groups(user, workspace.default) if contexts else []
        if groups:
            warnings.append(
                f"{workspace.default.path} gets its own token for "
                f"{format_names(contexts)}, but its user {name!r} still "
                f"holds an administrator's certificate ({', '.join(groups)}) for the same server. Remove that user. "
                "A copy of the certificate works until it expires or the cluster's CA is replaced."
            )
    return warnings


def _normalize_server_url(server: str) -> str:
    scheme, _separator, rest = sanitize_server_url(server).partition("://")
    host, slash, path = rest.lower().partition("/")
    return f"{scheme}://{host[:-4] if host.endswith(':443') else host}{slash}{path}"


def _get_admin_groups(user: JsonObject, draft: EditableDocument) -> list[str]:
    pem = decode_base64(get_string(user, "client-certificate-data")) or b""
    if not pem and get_string(user, "client-certificate"):
        try:
            pem = read_file(resolve_relative_path(user["client-certificate"], draft.directory), draft.path)
        except KitError:  # an unreadable certificate is unusable
            return []
    leaf = next(iter(parse_certificates(pem.decode("latin-1"))), None)
    return filter_admin_groups(leaf.groups) if leaf and leaf.not_after > time.time() else []

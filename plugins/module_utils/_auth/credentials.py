"""Resolve the credentials that kubectl would present for a context, or for a cluster entry and a user entry."""

from __future__ import annotations

import re
import time
from typing import Callable, Mapping

from .._errors import KitError, format_names, prefix_errors
from .._fs.accounts import Account
from .._fs.files import find_author_account, read_file
from .._http.settings import ConnectionSettings, Identity, build_empty_identity
from .._kubeconfig.document import get_mapping, get_string, list_auth_methods, replace_string, resolve_relative_path
from .._kubeconfig.patch import FileReader, read_token_file
from .._kubeconfig.schema import FIELDS, JsonObject
from .._kubeconfig.urls import is_plain_http, normalize_scheme
from .._kubeconfig.validation import (
    CONTROL_CHARACTER,
    list_conflicting_path_keys,
    list_entry_errors,
    list_provider_errors,
    require_no_errors,
)
from .._kubeconfig.values import require_valid_values
from .._kubeconfig.workspace import Workspace
from .._pki.jwt import format_rfc3339, get_token_expiry
from .._pki.pem import decode_base64, parse_pem_blocks

_OIDC_EXPIRY_MARGIN_SECONDS = 10  # as in client-go

# Reads a file, given its path and that of the kubeconfig which names it.
NamedFileReader = Callable[[str, str], bytes]


class PluginNotAllowedError(KitError):
    """The credential needs an exec plugin or a login that may not be run here. The entry itself may be valid."""


class Entry:
    """A cluster or a user, with what is needed to read its files and to name it in a message."""

    def __init__(self, kind: str, body: JsonObject, location: str, directory: str, read: FileReader) -> None:
        self.kind = kind
        self.body = body
        self.location = location
        self.directory = directory
        self.read = read
        self.warnings: list[str] = []

    def validate(self, *, strict: bool) -> None:
        if not strict:
            for key in list_conflicting_path_keys(self.kind, self.body):
                self.warnings.append(
                    f"{self.location} has both {key} and {key}-data. The data is used, but "
                    "kubectl rejects that; keep one."
                )
                self.body = replace_string(self.body, key, "")
        errors = list_entry_errors(self.kind, self.body)
        if strict and self.kind == "user":
            auth_methods = list_auth_methods(self.body)
            if len(auth_methods) > 1:
                errors.append(
                    f"strict allows one authentication method, and it has {' and '.join(auth_methods)}; keep one"
                )
            if self.body.get("token") and self.body.get("tokenFile"):
                errors.append("strict rejects token together with tokenFile; keep one")
        require_no_errors(self.location, errors)

    def read_token(self) -> str:
        token = get_string(self.body, "token")
        if get_string(self.body, "tokenFile"):
            return read_token_file(resolve_relative_path(self.body["tokenFile"], self.directory), token, self.read)
        return token

    def read_pem(self, key: str) -> str:
        """Return the text of the field `key`-data, or else of the file that the field `key` names."""
        data = decode_base64(get_string(self.body, FIELDS[self.kind][key].inline)) or b""
        if not data and get_string(self.body, key):
            with prefix_errors(f"{self.location}: for its {key},"):
                data = self.read(resolve_relative_path(self.body[key], self.directory))
        try:
            return data.decode()
        except UnicodeDecodeError:
            blocks = [
                block.text for block in parse_pem_blocks(data.decode("latin-1")) if block.body and block.text.isascii()
            ]
        if not blocks:
            raise KitError(f"{self.location}: its {key} is not PEM text. If it is DER, convert it with openssl.")
        self.warnings.append(
            f"{self.location}: its {key} is not UTF-8, so only its PEM blocks are used. Remove the rest."
        )
        return "".join(blocks)


def load_entry(workspace: Workspace, kind: str, name: str, read: NamedFileReader, referrer: str) -> Entry:
    """Return the `kind` entry called `name`, or raise an error that lists the available names."""
    document = workspace.find_document(kind, name)
    if document is None:
        files = ", ".join(candidate.path for candidate in workspace.documents)
        raise KitError(
            f"{referrer} names the {kind} {name!r}, which is not in {files}. "
            f"Add it, or name one of: {format_names(workspace.list_names(kind))}."
        )
    return Entry(
        kind,
        document.get_body(kind, name),
        workspace.format_location(kind, name),
        document.directory,
        lambda path: read(path, document.path),
    )


def resolve_credentials(
    cluster: Entry,
    user: Entry,
    *,
    allow_exec: bool,
    timeout: float,
    account: Account | None = None,
    environment: Mapping[str, str] | None = None,
) -> ConnectionSettings:
    """Both entries must have passed `validate`. An exec plugin runs as `account`, with `environment` added."""
    server = normalize_scheme(re.split("[?#]", cluster.body["server"])[0].rstrip("/"))
    ca_pem = cluster.read_pem("certificate-authority")
    identity = build_empty_identity() if is_plain_http(server) else _read_static_identity(user)
    if not is_plain_http(server):
        require_valid_values(cluster.location, {"certificate-authority": ca_pem})
    if identity["method"] == "exec":
        plugin = user.body["exec"]
        if not allow_exec:
            raise PluginNotAllowedError(
                f"{user.location}: its credential comes from running {plugin['command']!r}. "
                "If you trust that, set allow_exec to true."
            )
        if plugin.get("interactiveMode") == "Always":
            raise PluginNotAllowedError(
                f"{user.location}: the exec plugin {plugin['command']!r} needs a terminal (interactiveMode: Always). "
                "Log in with kubectl, then use IfAvailable."
            )
        from .exec_plugin import run_plugin  # few entries need it, and a host compiles all that is imported

        with prefix_errors(f"{user.location}:"):
            identity = run_plugin(
                plugin,
                user.directory,
                cluster.body,
                ca_pem,
                timeout=timeout,
                account=account,
                environment=environment or {},
            )
    if re.search(CONTROL_CHARACTER, identity["token"]):
        raise KitError(f"{user.location}: the token contains a line break or a control character. Keep it to one line.")
    return {
        "server": server,
        "certificate_authority": ca_pem,
        "tls_server_name": get_string(cluster.body, "tls-server-name"),
        "insecure_skip_tls_verify": bool(cluster.body.get("insecure-skip-tls-verify")),
        "proxy_url": get_string(cluster.body, "proxy-url"),
        "disable_compression": bool(cluster.body.get("disable-compression")),
        "as": get_string(user.body, "as"),
        "as_uid": get_string(user.body, "as-uid"),
        "as_groups": user.body.get("as-groups") or [],
        "as_user_extra": get_mapping(user.body, "as-user-extra"),
        **identity,
    }


def _read_static_identity(user: Entry) -> Identity:
    """The header is the first of tokenFile, token, basic and auth-provider; exec applies only if none is set."""
    body = user.body
    require_no_errors(user.location, list_provider_errors(body))
    identity = build_empty_identity()
    certificate = user.read_pem("client-certificate")
    with prefix_errors(f"{user.location}:"):
        token = user.read_token()
    if token:
        identity.update({"method": "token", "token": token})
    elif body.get("username"):
        identity.update({"method": "basic", "username": body["username"], "password": get_string(body, "password")})
    elif body.get("auth-provider"):
        identity.update({"method": "oidc", "token": _get_id_token(user)})
    elif body.get("exec"):
        identity["method"] = "exec"
    elif not certificate:
        raise KitError(
            f"{user.location}: it has no credential. "
            "Give it a token, a client certificate with its key, or an exec plugin."
        )
    if certificate:
        identity["method"] = "certificate"  # the API server checks the certificate first
        identity.update({"client_certificate": certificate, "client_key": user.read_pem("client-key")})
    values = {"client-certificate": certificate, "client-key": identity["client_key"]}
    require_valid_values(user.location, values if certificate else {"token": identity["token"]})
    return identity


def _get_id_token(user: Entry) -> str:
    config = get_mapping(user.body["auth-provider"], "config")
    token = get_string(config, "id-token")
    expires = get_token_expiry(token)
    if expires is None or expires < time.time() + _OIDC_EXPIRY_MARGIN_SECONDS:
        state = f"expired at {format_rfc3339(expires)}" if expires else "is missing, or is not a JWT with an expiry"
        if config.get("refresh-token"):
            raise PluginNotAllowedError(
                f"{user.location}: its OIDC id-token {state}. Run any kubectl command with this context to refresh it."
            )
        raise KitError(f"{user.location}: its OIDC id-token {state}, and it has no refresh-token. Log in again.")
    return token


def resolve_context_settings(
    workspace: Workspace,
    name: str,
    *,
    allow_exec: bool,
    timeout: float,
    read: NamedFileReader = read_file,
    environment: Mapping[str, str] | None = None,
) -> ConnectionSettings:
    """May raise PluginNotAllowedError. Not thread-safe, because it may switch to another Unix user."""
    context = load_entry(workspace, "context", name, read, "The task")
    cluster = load_entry(workspace, "cluster", get_string(context.body, "cluster"), read, context.location)
    user_name = get_string(context.body, "user")
    if user_name or workspace.find_document("user", ""):
        user = load_entry(workspace, "user", user_name, read, context.location)
    else:  # as for `kubectl proxy`
        user = Entry("user", {}, context.location, context.directory, context.read)
    for entry in (cluster, user):
        entry.validate(strict=False)
    account = find_author_account(workspace.get_destination("user", user_name).path)
    return resolve_credentials(
        cluster, user, allow_exec=allow_exec, timeout=timeout, account=account, environment=environment
    )

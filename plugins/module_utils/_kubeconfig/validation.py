"""Entry validation that follows client-go's validation.go. Messages never quote a value, which may be secret."""

from __future__ import annotations

import re
from typing import Any, Iterator

from .._errors import KitError
from .._pki.pem import ENCODED_BEGIN, decode_base64, is_broken_pem
from .document import get_mapping, get_string, has_pem, list_auth_methods
from .markers import get_extensions
from .paths import is_likely_content
from .schema import BASE64, BODY_SHAPES, EXEC_V1, EXEC_V1BETA1, FIELDS, IMPERSONATION_KEYS, PATH, REDACTED, JsonObject
from .urls import is_bare_address, is_plain_http, is_url

_PLACEHOLDERS = ("DATA+OMITTED", "REDACTED", REDACTED)
_SHAPE_NAMES = {str: "text", bool: "true or false, unquoted", list: "a list", dict: "a mapping"}
NOT_A_MAPPING_MESSAGE = "it is a string or a list instead of a mapping; put a plain space after each colon"
CONTROL_CHARACTER = r"[\x00-\x08\x0a-\x1f\x7f]"  # Go sends none of these in a header


def require_no_errors(location: str, errors: list[str]) -> None:
    if errors:
        raise KitError(f"{location}: {'; '.join(errors)}.")


def list_entry_errors(kind: str, body: JsonObject) -> list[str]:
    """Return every reason for kubectl to reject this entry, each with a hint."""
    errors = list(_iter_shape_errors(body, BODY_SHAPES[kind], ""))
    if errors:
        return errors
    errors = list(_iter_value_errors(kind, body))
    if kind == "cluster":
        errors += _iter_cluster_errors(body)
    elif kind == "user":
        errors += _iter_user_errors(body)
    return errors


def list_provider_errors(user: JsonObject) -> list[str]:
    """Separate from `list_entry_errors`, because kubectl checks these only when it sends credentials."""
    provider = get_mapping(user, "auth-provider")
    if provider and provider.get("name") != "oidc":
        return ["kubectl has no auth provider but oidc (gcp and azure were removed); use an exec plugin"]
    if provider and not all(get_mapping(provider, "config").get(key) for key in ("idp-issuer-url", "client-id")):
        return ["the oidc auth provider needs idp-issuer-url and client-id; add them to its config"]
    return []


def list_deprecations(user: JsonObject) -> list[str]:
    messages = {
        "basic": "Basic authentication is deprecated and current API servers ignore it; use a token or a certificate.",
        "auth-provider": "auth-provider is deprecated; use an exec plugin.",
    }
    return [messages[method] for method in list_auth_methods(user) if method in messages]


def list_pem_errors(kind: str, body: JsonObject) -> list[str]:
    """Report truncated or malformed inline certificates and keys. Data that does not start as PEM is not checked."""
    errors = []
    for key, field in FIELDS[kind].items():
        value = get_string(body, key)
        if field.type != BASE64 or not value:
            continue
        decoded = decode_base64(value)
        begins_as_pem = ENCODED_BEGIN.startswith(value[: len(ENCODED_BEGIN)])
        if begins_as_pem if decoded is None else is_broken_pem(decoded.decode("latin-1")):
            errors.append(f"{key} is truncated or malformed PEM; encode the whole file again, with its line breaks")
    return errors


def _iter_shape_errors(value: Any, shape: Any, location: str) -> Iterator[str]:
    if value is None or shape is None:
        return
    expected = shape if isinstance(shape, type) else type(shape)
    if not isinstance(value, expected):
        yield f"{location} must be {_SHAPE_NAMES[expected]}"
    elif isinstance(value, list):
        for item in value:
            yield from _iter_shape_errors(item, shape[0], f"each item of {location}")
    elif isinstance(value, dict):
        for key, item in value.items():
            name = key if key in shape else "each value"
            yield from _iter_shape_errors(
                item, shape.get(key, shape.get("*")), f"{name} in {location}" if location else name
            )


def _iter_value_errors(kind: str, body: JsonObject) -> Iterator[str]:
    for key, value in body.items():
        field = FIELDS[kind].get(key)
        if not field or not value:
            continue
        if (field.secret or field.type == BASE64) and value in _PLACEHOLDERS:
            yield f"{key} is a placeholder from redacted output; use `kubectl config view --raw` for the real value"
        elif field.type == PATH and is_likely_content(value):
            yield f"{key} takes a path, and this looks like a file's content; move it to {field.inline}"
        elif field.type == BASE64 and decode_base64(value) is None:
            yield f"{key} is not valid base64; encode the whole PEM file, with no spaces"
    seen_names = set()
    for item in get_extensions(body):
        if get_string(item, "name") in seen_names:
            yield "two extensions have the same name; remove one"
            break
        if item and item.get("extension") is not None:  # a null extension does not reserve its name
            seen_names.add(get_string(item, "name"))


def list_conflicting_path_keys(kind: str, body: JsonObject) -> list[str]:
    """Return the path fields that are set together with their `-data` field."""
    fields = FIELDS[kind]
    return [
        key
        for key, field in fields.items()
        if field.inline.endswith("-data") and body.get(key) and body.get(field.inline)
    ]


def _iter_path_conflict_errors(kind: str, body: JsonObject) -> Iterator[str]:
    return (f"{key} and {key}-data are both set; keep one" for key in list_conflicting_path_keys(kind, body))


def check_server_url(server: str) -> str:
    """Return the error in a task's `server`, or "". With no scheme, kubectl uses plain HTTP and sends no credential."""
    if is_url(server, ("https", "http")):
        return ""
    return "server is not a URL with https:// or http:// and a host; write it as https://host:6443"


def _iter_cluster_errors(cluster: JsonObject) -> Iterator[str]:
    yield from _iter_path_conflict_errors("cluster", cluster)
    if not cluster.get("server"):
        yield "it has no server; give one, such as https://host:6443"
    elif check_server_url(cluster["server"]) and not is_bare_address(cluster["server"]):
        yield check_server_url(cluster["server"])
    if cluster.get("proxy-url") and not is_url(cluster["proxy-url"], ("http", "https", "socks5")):
        yield "proxy-url is not an http://, https:// or socks5:// URL; write it as http://host:3128"
    has_authority = has_pem(cluster, "certificate-authority")
    if has_authority and cluster.get("insecure-skip-tls-verify") and not is_plain_http(get_string(cluster, "server")):
        yield "a certificate authority and insecure-skip-tls-verify are mutually exclusive; keep one"


def _iter_user_errors(user: JsonObject) -> Iterator[str]:
    if has_pem(user, "client-certificate"):
        yield from _iter_path_conflict_errors("user", user)
        if not has_pem(user, "client-key"):
            yield "the client certificate has no key; give client_key or client_key_data too"
    if (user.get("token") and "basic" in list_auth_methods(user)) or (user.get("tokenFile") and user.get("username")):
        yield "a token and a username or password are mutually exclusive; keep one"
    if not user.get("tokenFile") and re.search(CONTROL_CHARACTER, get_string(user, "token")):
        yield "the token holds a line break or a control character; give it on one line"
    if not user.get("as") and any(user.get(key) for key in IMPERSONATION_KEYS):
        yield "as-uid, as-groups and as-user-extra need a user to impersonate; give as too"
    if user.get("exec") is not None:
        if user.get("auth-provider") is not None:
            yield "exec and auth-provider are mutually exclusive; keep one"
        yield from _iter_exec_errors(user["exec"])


def _iter_exec_errors(plugin: JsonObject) -> Iterator[str]:
    if not plugin.get("command"):
        yield "exec has no command; give one"
    if plugin.get("apiVersion") not in (EXEC_V1, EXEC_V1BETA1):
        yield f"exec needs the apiVersion {EXEC_V1} or {EXEC_V1BETA1}"
    modes = FIELDS["user"]["exec"].fields["interactiveMode"].choices
    mode = plugin.get("interactiveMode")
    if mode not in modes and (mode or plugin.get("apiVersion") == EXEC_V1):
        yield f"exec needs an interactiveMode of {', '.join(modes)}"
    if not all(get_string(variable, "name") for variable in plugin.get("env") or ()):
        yield "an exec env item has no name; give one"

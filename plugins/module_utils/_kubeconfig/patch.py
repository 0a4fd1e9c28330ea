"""Patch the fields of one entry, so that kubectl uses the values that a task specifies."""

from __future__ import annotations

import binascii
from typing import Any, Callable

from .._errors import KitError
from .document import get_mapping, get_string, list_auth_methods, resolve_relative_path
from .markers import get_extensions, is_ownership_marker
from .schema import BASE64, EXEC_V1, EXTENSIONS, FIELDS, TEXT_MAP, TRUST_KEYS, Field, JsonObject

# Reads the file at an absolute path, or raises KitError.
FileReader = Callable[[str], bytes]


def apply_patch(body: JsonObject, patch: JsonObject, fields: dict[str, Field]) -> JsonObject:
    """A key that `patch` omits is retained, and an empty value removes its key."""
    result = dict(body)
    for key, value in patch.items():
        field = fields[key]
        if field.type == EXTENSIONS:
            value = _patch_extensions(get_extensions(body), value)
        elif value and field.fields:
            value = apply_patch(get_mapping(body, key), value, field.fields)
        elif value and field.type == TEXT_MAP:
            value = {name: item for name, item in {**get_mapping(body, key), **value}.items() if value.get(name) != ""}
        if value:
            result[key] = value
        else:
            result.pop(key, None)
    return result


def _patch_extensions(existing: list[Any], patch: JsonObject) -> list[Any]:
    if not patch:
        return [item for item in existing if is_ownership_marker(item)]
    by_name = {get_string(item, "name") if isinstance(item, dict) else "": item for item in existing}
    for name, value in patch.items():
        if value in (None, "", [], {}):
            by_name.pop(name, None)
        else:
            by_name[name] = {**(by_name.get(name) or {"name": name}), "extension": value}
    return list(by_name.values())


def patch_entry(kind: str, body: JsonObject, patch: JsonObject) -> JsonObject:
    """Like `apply_patch`, but also removes the fields that would shadow or conflict with those in `patch`."""
    fields = FIELDS[kind]
    patched_keys = [key for key, value in patch.items() if value]
    conflicting_keys = set()
    for key, field in fields.items():
        if key in patched_keys and field.inline:
            conflicting_keys.add(field.inline)
        if field.inline in patched_keys:
            conflicting_keys.add(key)
    if any(key in TRUST_KEYS for key in patched_keys):
        conflicting_keys.update(TRUST_KEYS)
    if kind == "user":
        conflicting_keys.update(_list_conflicting_credential_keys(body, patch))
    conflicting_keys.difference_update(patched_keys)
    retained = {key: value for key, value in body.items() if key not in conflicting_keys}
    provider = get_string(get_mapping(patch, "auth-provider"), "name")
    if provider and provider != get_string(get_mapping(retained, "auth-provider"), "name"):
        retained.pop("auth-provider", None)  # one provider's tokens must not be sent to another
    result = apply_patch(retained, patch, fields)
    if "exec" in patched_keys and "exec" in result:
        plugin = result["exec"]
        if plugin.setdefault("apiVersion", EXEC_V1) == EXEC_V1:
            plugin.setdefault("interactiveMode", "IfAvailable")
    return result


def _list_conflicting_credential_keys(user: JsonObject, patch: JsonObject) -> list[str]:
    retained_methods = set(list_auth_methods(patch))
    pair = {"certificate", "token"}
    if retained_methods and retained_methods <= pair <= set(list_auth_methods(user)):
        retained_methods = pair  # AKS issues both, and they are rotated one at a time
    return [
        key
        for key, field in FIELDS["user"].items()
        if retained_methods and field.method and field.method not in retained_methods
    ]


def embed_files(
    kind: str, body: JsonObject, directory: str, read: FileReader, read_by_key: dict[str, FileReader] | None = None
) -> JsonObject:
    """Return `body` with each file path replaced by that file's content."""
    result = dict(body)
    for key, field in FIELDS[kind].items():
        if not (field.inline and get_string(body, key)):
            continue
        path = resolve_relative_path(result.pop(key), directory)
        reader = (read_by_key or {}).get(key, read)
        if FIELDS[kind][field.inline].type != BASE64:
            result[field.inline] = read_token_file(path, get_string(body, field.inline), reader)
        elif not body.get(field.inline):
            result[field.inline] = binascii.b2a_base64(_read_non_empty_file(path, key, reader), newline=False).decode()
    return result


def read_token_file(path: str, fallback: str, read: FileReader) -> str:
    """A readable, non-blank tokenFile takes precedence over `fallback`, the value of `token`."""
    try:
        content = _read_non_empty_file(path, "tokenFile", read)
    except KitError:
        if fallback:
            return fallback
        raise
    try:
        return content.decode().strip()
    except UnicodeDecodeError:
        raise KitError(f"its tokenFile {path} is not UTF-8 text. Save the token again, as plain text.") from None


def _read_non_empty_file(path: str, key: str, read: FileReader) -> bytes:
    data = read(path)
    if not data.strip():
        raise KitError(f"its {key} {path} is empty. Fill the file, or name another.")
    return data

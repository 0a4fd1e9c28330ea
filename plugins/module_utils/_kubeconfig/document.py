"""Accessors for a kubeconfig as plain data, and semantic comparison of entries.

Documents and bodies are never mutated: a change creates a new dict.
"""

from __future__ import annotations

import os
from typing import Any

from .schema import BASE64, EXEC_V1BETA1, EXTENSIONS, FIELDS, HEADER, PATH, SECTIONS, Field, JsonObject


def create_empty_document() -> JsonObject:
    return {**HEADER, **{section: [] for section in SECTIONS.values()}, "current-context": ""}


def get_entry_name(item: JsonObject | None) -> str:
    return (item and item.get("name")) or ""


def get_mapping(parent: JsonObject | None, key: str) -> JsonObject:
    """Return `parent[key]`, or {} if it is missing or not a mapping."""
    value = parent.get(key) if parent else None
    return value if isinstance(value, dict) else {}


def get_string(parent: JsonObject | None, key: str) -> str:
    """Return `parent[key]`, or "" if it is missing or not a string."""
    value = parent.get(key) if parent else None
    return value if isinstance(value, str) else ""


def replace_string(body: JsonObject, key: str, value: str) -> JsonObject:
    """Return a copy of `body` with `key` set, or removed if `value` is empty."""
    return {**body, key: value} if value else {other_key: item for other_key, item in body.items() if other_key != key}


def has_pem(body: JsonObject, key: str) -> bool:
    """Whether the certificate or private key `key` is set, as a path or as inline data."""
    return bool(body.get(key) or body.get(f"{key}-data"))


def list_auth_methods(user: JsonObject) -> list[str]:
    """Return the authentication methods for which `user` sets any field."""
    return list(dict.fromkeys(field.method for key, field in FIELDS["user"].items() if field.method and user.get(key)))


def resolve_relative_path(path: str, directory: str) -> str:
    """kubectl joins a path to its kubeconfig's directory lexically, without resolving symlinks or `~`."""
    return os.path.normpath(os.path.join(directory, path))


def is_strictly_equal(left: Any, right: Any) -> bool:
    """Deep equality in which True differs from 1."""
    if left is right:
        return True
    if left != right:
        return False
    if isinstance(left, dict):
        return all(is_strictly_equal(value, right[key]) for key, value in left.items())
    if isinstance(left, list):
        return all(map(is_strictly_equal, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def is_equivalent_body(left: JsonObject, right: JsonObject, fields: dict[str, Field], directory: str = "") -> bool:
    """Whether kubectl treats both bodies as equal, so that a file it has rewritten counts as unchanged."""
    if is_strictly_equal(left, right):
        return True
    differing = {
        key: fields[key]
        for key in {*left, *right}
        if key in fields and not is_strictly_equal(left.get(key), right.get(key))
    }
    return is_strictly_equal(normalize_entry(left, differing, directory), normalize_entry(right, differing, directory))


def normalize_entry(body: JsonObject, fields: dict[str, Field], directory: str) -> JsonObject:
    """Return the known, non-empty fields of `body` in canonical form, as kubectl interprets them."""
    normalized = {}
    for key, field in fields.items():
        value = body.get(key)
        if field.fields and isinstance(value, dict):
            value = normalize_entry(value, field.fields, directory)
        elif field.type == BASE64 and isinstance(value, str):
            value = value.replace("\n", "").replace("\r", "")
        elif field.type == PATH and value and isinstance(value, str):
            value = resolve_relative_path(value, directory)
        elif field.type == EXTENSIONS and isinstance(value, list) and all(isinstance(item, dict) for item in value):
            value = {get_string(item, "name"): item.get("extension") for item in value}
        elif isinstance(value, (list, dict)):
            value = _normalize_nulls(value)
        if value:
            normalized[key] = value
    if normalized.get("apiVersion") == EXEC_V1BETA1:
        normalized.setdefault("interactiveMode", "IfAvailable")
    return normalized


def _normalize_nulls(value: Any) -> Any:
    if isinstance(value, list):
        return [_normalize_nulls(item) or "" for item in value]
    if isinstance(value, dict):
        return {key: _normalize_nulls(item) for key, item in value.items() if item}
    return value

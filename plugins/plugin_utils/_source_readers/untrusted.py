"""Sanitize untrusted content from a source's host or a Secret. Only fields that a kubeconfig can have are kept."""

from __future__ import annotations

from typing import Any

from ...module_utils._errors import KitError
from ...module_utils._kubeconfig.document import get_mapping, get_string
from ...module_utils._kubeconfig.paths import is_glob
from ...module_utils._kubeconfig.schema import FIELDS, KINDS, PATH, REFERENCES, JsonObject
from ...module_utils._sources.models import Bundle, Source, SourceDocument, SourceEntry
from ...module_utils._sources.reader import mark_missing_references
from ...module_utils._text import replace_unprintable


def mark_file_references_invalid(bundle: Bundle) -> None:
    """An untrusted entry could reference any of the recipient's files, which kubectl would send to its server."""
    for kind in REFERENCES:
        for entry in bundle[kind].values():
            for key, field in FIELDS[kind].items():
                if field.type == PATH and entry["body"].get(key):
                    entry.setdefault("validation_error", f"its {key} names a file; put the content in {field.inline}")


_MAX_TEXT_LENGTH = 1000
_INVALID_RESPONSE_ERROR = "Its host's response is not a list of kubeconfigs. Check that host's Python."


def parse_host_response(response: JsonObject, source: Source, host_address: str) -> list[SourceDocument]:
    raw_documents = response.get("kubeconfigs")
    if not (isinstance(raw_documents, list) and raw_documents and (len(raw_documents) == 1 or is_glob(source["path"]))):
        raise KitError(_get_printable_text(response, "msg") or _INVALID_RESPONSE_ERROR)
    return [_parse_document(raw_document, source, host_address) for raw_document in raw_documents]


def _parse_document(raw_document: Any, source: Source, host_address: str) -> SourceDocument:
    if not isinstance(raw_document, dict):
        raise KitError(_INVALID_RESPONSE_ERROR)
    label = _get_printable_text(raw_document, "label")
    if not (is_glob(source["path"]) and label.startswith(f"{source['host']}:")):
        label = source["label"]
    raw_bundle = get_mapping(raw_document, "bundle")
    bundle: Bundle = {
        kind: {
            name: _parse_entry(raw_entry, label) for name, raw_entry in get_mapping(raw_bundle, kind).items() if name
        }
        for kind in KINDS
    }
    if not any(bundle.values()):
        raise KitError(_INVALID_RESPONSE_ERROR)
    mark_missing_references(bundle)
    if source["embed"]:
        mark_file_references_invalid(bundle)
    stem, identity = _get_printable_text(raw_document, "stem"), get_string(raw_document, "identity")
    return {"label": label, "stem": stem, "identity": identity, "bundle": bundle, "host_address": host_address}


def _parse_entry(raw_entry: Any, label: str) -> SourceEntry:
    if not (isinstance(raw_entry, dict) and isinstance(raw_entry.get("body"), dict)):
        raise KitError(_INVALID_RESPONSE_ERROR)
    entry: SourceEntry = {"body": raw_entry["body"], "origin": label}
    for key in ("validation_error", "warning"):
        if get_string(raw_entry, key):
            entry[key] = _get_printable_text(raw_entry, key)
    for flag in ("current", "ends_mid_line"):
        if raw_entry.get(flag) is True:
            entry[flag] = True
    return entry


def _get_printable_text(mapping: JsonObject, key: str) -> str:
    return replace_unprintable(" ".join(get_string(mapping, key)[:_MAX_TEXT_LENGTH].splitlines()))

"""Ownership markers on entries, and the marker on a file in a split directory.

Both are extensions, because kubectl preserves extensions and drops unknown fields when it rewrites a file.
docs/reference/ownership.md and docs/reference/targets.md describe the stored formats.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from .document import get_mapping, get_string, is_equivalent_body
from .schema import FIELDS, FLAG, TEXT_LIST, TEXT_MAP, Field, JsonObject

FILE_MARKER_NAME = "kubeconfig.kit/split"
FILE_MARKER_FIELDS = {field.key: field for field in (Field("context"), Field("created", FLAG))}


def is_file_marker(extension: Any) -> bool:
    return isinstance(extension, dict) and extension.get("name") == FILE_MARKER_NAME


def _get_file_marker(document: JsonObject) -> JsonObject:
    extensions = document.get("extensions")
    if not isinstance(extensions, list):
        return {}
    return get_mapping(next(filter(is_file_marker, extensions), None), "extension")


def get_split_context(document: JsonObject) -> str:
    """Return the split file's context, by its name in the source."""
    return get_string(_get_file_marker(document), "context")


def was_file_created(document: JsonObject) -> bool:
    """Whether the collection created the file, rather than adopting an existing one."""
    return _get_file_marker(document).get("created") is True


def set_file_marker(settings: JsonObject, context: str, *, created: bool = False) -> JsonObject:
    """Return `settings` with a file marker for `context`, or without one if `context` is empty."""
    extensions = settings.get("extensions") or []
    if not isinstance(extensions, list) or (get_split_context(settings), was_file_created(settings)) == (
        context,
        created,
    ):
        return settings
    extensions = [extension for extension in extensions if not is_file_marker(extension)]
    if context:
        extensions.append({"name": FILE_MARKER_NAME, "extension": {"context": context, "created": created}})
    other_settings = {key: value for key, value in settings.items() if key != "extensions"}
    return {**other_settings, "extensions": extensions} if extensions else other_settings


MARKER_NAME = "kubeconfig.kit"
MARKER_FIELDS = {
    field.key: field
    for field in (
        Field("format"),
        Field("managed-by"),
        Field("source"),
        Field("delivered-as"),
        Field("shared-with", TEXT_LIST),
        Field("shared-sources", TEXT_LIST),
        Field("namespace"),
        Field("provider-tokens", TEXT_MAP, secret=True),
        Field("issued-token", secret=True),
    )
}
_FORMAT_VERSION = 2


class OwnershipMarker(NamedTuple):
    sets: dict[str, str]  # the source id by owning set; "" if the source is unknown
    delivered_as: str = ""  # empty in format 1
    namespace: str = ""  # the context's delivered namespace; a different value is a local edit
    provider_tokens: dict[str, str] | None = None  # a digest of each delivered auth provider token
    issued_token: str = ""  # a digest

    def matches_name(self, name: str) -> bool:
        """False if the entry was delivered under a name other than `name`."""
        return self.delivered_as in ("", name)

    def remove_set(self, managed_by: str) -> OwnershipMarker:
        return self._replace(sets={name: source for name, source in self.sets.items() if name != managed_by})


EMPTY_MARKER = OwnershipMarker({})


def is_ownership_marker(extension: Any) -> bool:
    return isinstance(extension, dict) and extension.get("name") == MARKER_NAME


def get_extensions(body: JsonObject) -> list[Any]:
    extensions = body.get("extensions")
    return extensions if isinstance(extensions, list) else []


def get_marker(body: JsonObject | None) -> OwnershipMarker:
    for extension in get_extensions(body or {}):
        if is_ownership_marker(extension):
            return _parse_marker(get_mapping(extension, "extension"))
    return EMPTY_MARKER


def _parse_marker(stored: JsonObject) -> OwnershipMarker:
    sets = {get_string(stored, "managed-by"): get_string(stored, "source")}
    if "shared-with" in stored:
        names = _coerce_strings(stored["shared-with"])
        sets.update(zip(names, _coerce_strings(stored.get("shared-sources")) + [""] * len(names)))
    sets.pop("", None)
    if not sets:
        return EMPTY_MARKER
    return OwnershipMarker(
        sets,
        get_string(stored, "delivered-as"),
        get_string(stored, "namespace"),
        get_mapping(stored, "provider-tokens") or None,
        get_string(stored, "issued-token"),
    )


def _coerce_strings(value: Any) -> list[str]:
    return [item if isinstance(item, str) else "" for item in value] if isinstance(value, list) else []


def _serialize_marker(marker: OwnershipMarker) -> JsonObject:
    names, sources = list(marker.sets), list(marker.sets.values())
    stored = {
        "format": _FORMAT_VERSION if marker.delivered_as else None,
        "managed-by": names[0],
        "source": sources[0],
        "delivered-as": marker.delivered_as,
        "shared-with": names[1:],
        "shared-sources": sources[1:] if any(sources[1:]) else None,
        "namespace": marker.namespace,
        "provider-tokens": marker.provider_tokens,
        "issued-token": marker.issued_token,
    }
    return {key: value for key, value in stored.items() if value}


def remove_marker(body: JsonObject) -> JsonObject:
    if "extensions" not in body:
        return body
    result = dict(body)
    result["extensions"] = [extension for extension in get_extensions(body) if not is_ownership_marker(extension)]
    if len(result["extensions"]) == len(get_extensions(body)):
        return body
    if not result["extensions"]:
        del result["extensions"]
    return result


def set_marker(body: JsonObject, marker: OwnershipMarker) -> JsonObject:
    """Return `body` with its marker replaced by `marker`, or removed if `marker` has no sets."""
    body = remove_marker(body)
    if not marker.sets:
        return body
    return {
        **body,
        "extensions": [*get_extensions(body), {"name": MARKER_NAME, "extension": _serialize_marker(marker)}],
    }


def list_marker_sets(body: JsonObject) -> list[str]:
    """Return the sets in the marker. A copied entry has them too; `workspace.list_managing_sets` excludes copies."""
    return list(get_marker(body).sets)


def get_issued_token(body: JsonObject) -> str:
    """Return the user's token if its digest matches the marker's `issued_token`, otherwise ""."""
    token, recorded_digest = get_string(body, "token"), get_marker(body).issued_token
    return token if token and recorded_digest and compute_token_digest(token) == recorded_digest else ""


def compute_token_digest(token: str) -> str:
    """Only for a random or signed token from a server. A weaker secret could be brute-forced from the digest."""
    import hashlib  # most files contain no such token

    return "sha256:" + hashlib.sha256(f"{MARKER_NAME}:{token}".encode(errors="replace")).hexdigest()[:32]


def is_equivalent_entry(kind: str, left: JsonObject, right: JsonObject, directory: str = "") -> bool:
    """Whether two entries are equivalent, ignoring their ownership markers."""
    return is_equivalent_body(remove_marker(left), remove_marker(right), FIELDS[kind], directory)

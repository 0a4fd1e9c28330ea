"""Detect a truncated source. YAML has no end marker, so most truncated documents still parse."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from .._errors import KitError
from .._kubeconfig.document import get_entry_name, get_mapping, get_string
from .._kubeconfig.schema import KINDS, SECTIONS, JsonObject
from .._kubeconfig.urls import is_plain_http
from .._kubeconfig.validation import list_pem_errors

if TYPE_CHECKING:
    from .._kubeconfig.workspace import Workspace
    from .._yaml.document import ParsedKubeconfig
    from .models import Bundle

_KINDS_BY_SECTION = {section: kind for kind, section in SECTIONS.items()}
_MAX_KEY_LINE_BYTES = 4096
_MISSING_VALUE_PATTERN = rb" *-| *- +[\w-]+:| +[\w-]+:"  # a line inside an entry that ends before its value


class TruncationDetector:
    """Inspects the end of a source's text."""

    def __init__(self, parsed: ParsedKubeconfig) -> None:
        self._document = parsed.document
        self._last_line = parsed.text[-_MAX_KEY_LINE_BYTES:].rstrip().rpartition(b"\n")[2]
        self._last_key = next(reversed(self._document), "")
        items = self._document[self._last_key] if self._last_key in _KINDS_BY_SECTION else None
        self._item: JsonObject = (items[-1] if items else None) or {}
        self.kind = _KINDS_BY_SECTION[self._last_key] if items else ""  # of the last entry in the text
        self.name = get_entry_name(self._item)
        # JSON, and so a mapping given as content, does not parse without its last brace.
        self._is_json = bool(re.match(rb"\s*\{", parsed.text))
        self.ends_mid_line = not self._is_json and not parsed.text.endswith(b"\n")

    def detect_truncation(self) -> str:
        """Return the evidence of truncation, with a hint for a false positive, or ""."""
        return "" if self._is_json else self._check_sections() or self._check_last_entry()

    def _check_sections(self) -> str:
        document, keys = self._document, list(self._document)
        if "apiVersion" in document and not (document.get("kind") or document.get("users")):
            return "it has an apiVersion, and no kind or users; if it is complete, add kind: Config"
        if self._has_user_reference() and not any(document.get("users") or ()):
            return "its contexts name users, and it has none; if it is complete, add them"
        if not document.get("clusters") or document.get("contexts"):
            return ""
        if self._last_key == "contexts" and self._last_line == b"contexts:":
            return "nothing follows contexts; if it is complete, write contexts: []"
        # kubectl sorts the keys, so `kind` after `clusters` shows that `contexts` was omitted, not truncated.
        sorted_keys = "kind" in keys and keys.index("kind") > keys.index("clusters")
        if "contexts" not in document and not sorted_keys and (self.ends_mid_line or "users" in document):
            return "it has clusters and no contexts; if it is complete, add contexts: []"
        return ""

    def _check_last_entry(self) -> str:
        if not self.kind:
            return ""
        entry = f"its last {self.kind} {self.name!r}" if self.name else f"its last {self.kind}"
        if not isinstance(self._item.get(self.kind), dict):
            return f"{entry} has no fields; if it is complete, write {self.kind}: {{}}, with a space after each colon"
        if re.fullmatch(_MISSING_VALUE_PATTERN, self._last_line):
            return f"{entry} stops at a key or a dash with no value; if it is complete, delete that line"
        body = self._item[self.kind]
        if self.kind == "context" and self._lacks_references(body):
            return f'{entry} names no cluster or user that is there; if it needs no user, write user: ""'
        if self.kind == "context" and not self.name and (self.ends_mid_line or len(self._document["contexts"]) > 1):
            return f"{entry} has no name; if it is complete, give it one"
        errors = list_pem_errors(self.kind, body)
        return f"in {entry}, {errors[0]}" if errors else ""

    def _lacks_references(self, context: JsonObject) -> bool:
        clusters = {get_entry_name(item): get_mapping(item, "cluster") for item in self._document.get("clusters") or ()}
        cluster = clusters.get(get_string(context, "cluster"))
        if cluster is None:
            return True
        needs_user = context.get("user") != "" and not is_plain_http(get_string(cluster, "server"))
        return needs_user and get_string(context, "user") not in map(get_entry_name, self._document.get("users") or ())

    def _has_user_reference(self) -> bool:
        return any(get_string(get_mapping(item, "context"), "user") for item in self._document.get("contexts") or ())


def require_complete_source(workspace: Workspace, bundle: Bundle) -> None:
    """Compares with the installed entry: a truncated token still parses, and many files lack a final line break."""
    for kind in KINDS:
        for name, entry in bundle[kind].items():
            if entry.get("ends_mid_line") and _is_prefix_of_installed(workspace, bundle, kind, name):
                raise KitError(
                    f"{entry['origin']} appears truncated: it stops in the middle of a "
                    f"line, and its {kind} {name!r} is "
                    f"only the beginning of the one in {workspace.get_destination(kind, name).path}. "
                    "Fetch it again. If it is complete, end it with a line break."
                )


def _is_prefix_of_installed(workspace: Workspace, bundle: Bundle, kind: str, name: str) -> bool:
    body = _remove_extensions(bundle[kind][name]["body"])
    installed = workspace.get_entry(kind, name)
    if installed is None:  # then the name itself may be truncated
        longer_names = [
            other for other in workspace.list_names(kind) if other.startswith(name) and other not in bundle[kind]
        ]
        return any(_remove_extensions(workspace.get_entry(kind, other) or {}) == body for other in longer_names)
    if kind == "context":  # its namespace may have been changed locally
        return False
    return _is_prefix(body, _remove_extensions(installed)) and not _is_prefix(_remove_extensions(installed), body)


def _remove_extensions(body: JsonObject) -> JsonObject:
    """The extensions of an installed entry contain its ownership marker."""
    return {key: value for key, value in body.items() if key != "extensions"}


def _is_prefix(prefix: Any, complete: Any) -> bool:
    """Whether every value in `prefix` is equal to, or a prefix of, the corresponding value in `complete`."""
    if isinstance(prefix, dict) and isinstance(complete, dict):
        return all(_is_prefix(value, complete.get(key)) for key, value in prefix.items())
    if isinstance(prefix, list) and isinstance(complete, list):
        return len(prefix) <= len(complete) and all(map(_is_prefix, prefix, complete))
    if isinstance(prefix, str) and isinstance(complete, str):
        return complete.startswith(prefix)
    if isinstance(prefix, str) and isinstance(complete, dict):  # a key without its colon
        return any(key.startswith(prefix) for key in complete)
    return not prefix or bool(prefix == complete)

"""Editable kubeconfig documents, combined under kubectl's merge rules for a list of files.

Also determines which sets own an entry, and finds orphaned, dangling and duplicate entries.
"""

from __future__ import annotations

import json
import os
from collections import Counter
from typing import Any, Iterator

from .._errors import KitError
from .document import (
    create_empty_document,
    get_entry_name,
    get_mapping,
    get_string,
    is_equivalent_body,
    normalize_entry,
    resolve_relative_path,
)
from .markers import get_marker, remove_marker
from .schema import FIELDS, KINDS, REFERENCES, SECTIONS, SETTINGS, JsonObject

_REMOVED: Any = object()
_VALIDATED_KEYS = ("certificate-authority-data", "client-certificate-data", "client-key-data", "token", "auth-provider")
_PATH_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class EditableDocument:
    """One document, indexed by name. Entries keep their order, and unmodified ones keep their object identity."""

    def __init__(self, document: JsonObject, path: str, directory: str | None = None) -> None:
        self.path = path
        self.directory = os.path.dirname(path) if directory is None else directory
        self.original = document
        self.settings = {key: document[key] for key in SETTINGS if key in document}
        self._items = {kind: list(document.get(section) or ()) for kind, section in SECTIONS.items()}
        self._indexes: dict[str, dict[str, list[int]]] = {kind: {} for kind in KINDS}
        self._original_bodies: dict[tuple[str, str], list[JsonObject]] = {}
        for kind, items in self._items.items():
            for index, item in enumerate(items):
                self._indexes[kind].setdefault(get_entry_name(item), []).append(index)

    def list_names(self, kind: str) -> list[str]:
        return list(self._indexes[kind])

    def has_entry(self, kind: str, name: str) -> bool:
        return name in self._indexes[kind]

    def list_bodies(self, kind: str, name: str) -> list[JsonObject]:
        """Return the body of every entry called `name`. Only an invalid file has more than one."""
        return [get_mapping(self._items[kind][index], kind) for index in self._indexes[kind].get(name, ())]

    def iter_entries(self, kind: str) -> Iterator[tuple[str, JsonObject]]:
        return ((get_entry_name(item), get_mapping(item, kind)) for item in self._items[kind] if item is not _REMOVED)

    def get_body(self, kind: str, name: str) -> JsonObject:
        bodies = self.list_bodies(kind, name)
        if len(bodies) > 1:
            raise KitError(self.format_duplicate_error(kind, name))
        return bodies[0]

    def list_duplicates(self) -> list[tuple[str, str]]:
        return [(kind, name) for kind in KINDS for name, indexes in self._indexes[kind].items() if len(indexes) > 1]

    def list_malformed_entries(self) -> list[tuple[str, str]]:
        """Return the entries whose body is not a mapping. Other methods treat those as empty."""
        return [
            (kind, get_entry_name(item))
            for kind, section in SECTIONS.items()
            for item in self.original.get(section) or ()
            if item and not isinstance(item.get(kind), (dict, type(None)))
        ]

    def require_unique_names(self) -> EditableDocument:
        for kind, name in self.list_duplicates():
            raise KitError(self.format_duplicate_error(kind, name))
        return self

    def format_duplicate_error(self, kind: str, name: str) -> str:
        return (
            f"{self.path}: the {kind} {name!r} occurs more than once, so kubectl rejects the file. "
            f"Delete one by hand, or remove them all with state: absent and add the {kind} again."
        )

    def put_entry(self, kind: str, name: str, body: JsonObject) -> None:
        if not self.has_entry(kind, name):
            self._save_original(kind, name)
            self._indexes[kind][name] = [len(self._items[kind])]
            self._items[kind].append({"name": name, kind: body})
        elif not is_equivalent_body(self.get_body(kind, name), body, FIELDS[kind], self.directory):
            self._save_original(kind, name)
            index = self._indexes[kind][name][0]
            self._items[kind][index] = {**self._items[kind][index], kind: body}

    def remove_entry(self, kind: str, name: str) -> None:
        self._save_original(kind, name)
        for index in self._indexes[kind].pop(name, ()):
            self._items[kind][index] = _REMOVED

    def rename_entry(self, kind: str, old_name: str, new_name: str) -> None:
        self._save_original(kind, old_name)
        self._save_original(kind, new_name)
        indexes = self._indexes[kind][new_name] = self._indexes[kind].pop(old_name)
        for index in indexes:
            self._items[kind][index] = {**self._items[kind][index], "name": new_name}

    def was_removed(self, kind: str, name: str) -> bool:
        return bool(self._original_bodies.get((kind, name))) and not self.has_entry(kind, name)

    def _save_original(self, kind: str, name: str) -> None:
        self._original_bodies.setdefault((kind, name), self.list_bodies(kind, name))

    def list_changes(self) -> list[tuple[str, str, JsonObject | None, JsonObject | None]]:
        """Return the kind, name, old body and new body of each entry that changed semantically."""
        changes = []
        for (kind, name), before in self._original_bodies.items():
            after = self.list_bodies(kind, name)
            if len(before) != len(after) or (
                after and not is_equivalent_body(before[0], after[0], FIELDS[kind], self.directory)
            ):
                changes.append((kind, name, before[0] if before else None, after[0] if after else None))
        return changes

    def list_changed_settings(self) -> list[str]:
        return [
            key for key, field in SETTINGS.items() if not is_equivalent_body(self.original, self.settings, {key: field})
        ]

    def build_document(self) -> JsonObject:
        document = dict(self.original or create_empty_document())
        for key in self.list_changed_settings():
            if key in self.settings:
                document[key] = self.settings[key]
            else:
                del document[key]
        for kind in sorted({kind for kind, _name in self._original_bodies}, key=KINDS.index):
            items = [item for item in self._items[kind] if item is not _REMOVED]
            if items or document.get(SECTIONS[kind]):
                document[SECTIONS[kind]] = items
        return document


class Workspace:
    """A merged view of several documents. The first document that defines a name supplies the entire entry."""

    def __init__(
        self, documents: list[EditableDocument], default: EditableDocument | None = None, *, check_mode: bool = False
    ) -> None:
        self.documents = documents
        self.default = default or documents[0]  # receives new entries
        self.check_mode = check_mode
        self.is_write_deferred = False  # the changes depend on pending input, so none is written
        self.warnings: list[str] = []
        self.failures: list[str] = []  # the task fails with these, once the changes are written
        self.conflicting_entries: list[tuple[str, str]] = []  # source entries skipped because of a conflict
        self.unusable: list[tuple[str, str]] = []  # source entries skipped because they are invalid
        self.left: dict[str, list[str]] | None = None  # after a set is removed: the remaining contexts, by owning set

    def find_document(self, kind: str, name: str) -> EditableDocument | None:
        for document in self.documents:
            if document.has_entry(kind, name):
                return document
        return None

    def get_destination(self, kind: str, name: str) -> EditableDocument:
        return self.find_document(kind, name) or self.default

    def get_entry(self, kind: str, name: str) -> JsonObject | None:
        document = self.find_document(kind, name)
        return document.get_body(kind, name) if document else None

    def list_names(self, kind: str) -> list[str]:
        return list(dict.fromkeys(name for document in self.documents for name in document.list_names(kind)))

    def get_entries(self, kind: str) -> dict[str, JsonObject]:
        """Return the effective entries by name. Unlike `get_entry`, this does not raise for a duplicate name."""
        entries: dict[str, JsonObject] = {}
        for document in self.documents:
            for name, body in document.iter_entries(kind):
                entries.setdefault(name, body)
        return entries

    def format_location(self, kind: str, name: str) -> str:
        return f"{self.get_destination(kind, name).path}: {kind} {name!r}"

    def put_entry(self, kind: str, name: str, body: JsonObject) -> None:
        """Every value from a task or a source enters a document here."""
        self.warnings += self.validate_write(kind, name, body)
        self.get_destination(kind, name).put_entry(kind, name, body)

    def validate_write(
        self, kind: str, name: str, body: JsonObject, file_values: dict[str, str] | None = None
    ) -> list[str]:
        """Raise KitError if `body` must not replace the entry. Returns the warnings."""
        before = self.get_entry(kind, name) or {}
        keys = [key for key in body if key in _VALIDATED_KEYS or (key in _PATH_KEYS and not body[key])]
        if not file_values and all(key in before and body[key] == before[key] for key in keys):
            return []
        from .values import validate_write  # most tasks change no certificate, key or token

        return validate_write(self.format_location(kind, name), kind, before, body, file_values or {})

    def remove_entry(self, kind: str, name: str, only: EditableDocument | None = None) -> None:
        """Remove from every document unless `only` is set, so that a shadowed entry does not become effective."""
        for document in [only] if only else self.documents:
            document.remove_entry(kind, name)
        if kind == "context" and not self.find_document(kind, name):
            if self.current_context == name:
                self.set_current_context("")
            self.replace_current_context(name, "")

    @property
    def current_context(self) -> str:
        return next(filter(None, (get_string(document.settings, "current-context") for document in self.documents)), "")

    def set_current_context(self, name: str) -> None:
        """An empty `name` clears every document; otherwise a later document's value would become current."""
        if name != self.current_context:
            for document in [self.default] if name else self.documents:
                document.settings["current-context"] = name

    def replace_current_context(self, old_name: str, new_name: str) -> None:
        """Update each document's current-context after a context was renamed or removed."""
        for document in self.documents:
            if document.settings.get("current-context") == old_name:
                document.settings["current-context"] = new_name

    def was_removed(self, kind: str, name: str) -> bool:
        return any(document.was_removed(kind, name) for document in self.documents)

    def report_missing_entry(self, message: str, missing: tuple[str, str] | None = None) -> None:
        """Raise `message`, or only warn in check mode, where an earlier task may be about to add the entry.

        That does not apply to an entry that this task removed, so `missing` passes its kind and name.
        """
        if not self.check_mode or (missing and self.was_removed(*missing)):
            raise KitError(message)
        self.warnings.append(f"Unless an earlier task adds what is missing, this will fail. {message}")


def list_managing_sets(workspace: Workspace, kind: str, name: str, body: JsonObject) -> list[str]:
    """Return the sets that manage an entry. A copy has the original's marker, but no set manages it."""
    marker = get_marker(body)
    if marker.matches_name(name):
        return list(marker.sets)
    if kind != "context":
        return []
    original_name = marker.delivered_as
    original_markers = [
        get_marker(original_body)
        for document in workspace.documents
        for original_body in document.list_bodies(kind, original_name)
    ]
    return [
        set_name
        for set_name in marker.sets
        if not any(
            set_name in original_marker.sets and original_marker.matches_name(original_name)
            for original_marker in original_markers
        )
    ]


def find_orphaned_entries(workspace: Workspace) -> list[tuple[str, str]]:
    """Return the kind and name of each cluster and user that no context references, including shadowed contexts."""
    contexts = [body for document in workspace.documents for _name, body in document.iter_entries("context")]
    referenced = {(kind, get_string(body, kind)) for body in contexts for kind in REFERENCES}
    return [
        (kind, name) for kind in REFERENCES for name in workspace.list_names(kind) if (kind, name) not in referenced
    ]


def list_missing_references(workspace: Workspace, context: JsonObject) -> list[str]:
    return [
        kind
        for kind in REFERENCES
        if get_string(context, kind) and not workspace.find_document(kind, get_string(context, kind))
    ]


def find_duplicate_contexts(workspace: Workspace, current: str) -> dict[str, str]:
    """Map each duplicate context to the equivalent context to retain: `current`, or else the first."""
    contexts = workspace.get_entries("context")
    clusters = workspace.get_entries("cluster")
    servers = {name: get_string(clusters.get(get_string(body, "cluster")), "server") for name, body in contexts.items()}
    context_counts = Counter(servers.values())  # a context with a unique server needs no comparison
    canonical_entries: dict[tuple[str, str], str] = {}
    originals: dict[tuple[str, ...], str] = {}
    duplicates = {}
    for name in sorted(contexts, key=lambda name: name != current):
        body = contexts[name]
        if (
            context_counts[servers[name]] == 1
            or list_missing_references(workspace, body)
            or not get_string(body, "cluster")
        ):
            continue
        references = [(kind, get_string(body, kind)) for kind in REFERENCES]
        for reference in references:
            if reference not in canonical_entries:
                canonical_entries[reference] = canonicalize_entry(workspace.get_destination(*reference), *reference)
        context_fields = {**body, "cluster": "", "user": "", "namespace": body.get("namespace") or "default"}
        comparison_key = (
            _canonicalize_body("context", context_fields, ""),
            *(canonical_entries[reference] for reference in references),
        )
        original = originals.setdefault(comparison_key, name)
        if original != name:
            duplicates[name] = original
    return duplicates


def canonicalize_entry(document: EditableDocument, kind: str, name: str) -> str:
    """Return a string that is equal for equivalent entries, in any document. It contains their secrets."""
    return _canonicalize_body(kind, next(iter(document.list_bodies(kind, name)), {}), document.directory)


def _canonicalize_body(kind: str, body: JsonObject, directory: str) -> str:
    normalized = normalize_entry(remove_marker(body), FIELDS[kind], directory)
    command = get_string(get_mapping(normalized, "exec"), "command")
    if "/" in command:
        normalized["exec"]["command"] = resolve_relative_path(command, directory)
    return json.dumps(normalized, sort_keys=True)

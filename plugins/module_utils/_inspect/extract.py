"""Resolve info's `select` option, and extract the selected entries as a kubeconfig that includes their secrets."""

from __future__ import annotations

from .._auth.credentials import NamedFileReader, load_entry
from .._errors import format_names, prefix_errors
from .._kubeconfig.document import create_empty_document
from .._kubeconfig.schema import KINDS, SECTIONS, JsonObject
from .._kubeconfig.workspace import Workspace
from .._sources.bundle import collect_context_keys, filter_names
from .._sources.reader import make_body_portable


def extract_kubeconfig(workspace: Workspace, names: dict[str, list[str]], read: NamedFileReader) -> JsonObject:
    """Build a kubeconfig from `names`, which is keyed by kind. Referenced files are embedded."""
    document = create_empty_document()
    for kind, section in SECTIONS.items():
        for name in names[kind]:
            entry = load_entry(workspace, kind, name, read, "")
            with prefix_errors(f"{entry.location}:"):
                body = make_body_portable(kind, entry.body, entry.directory, entry.read)
            document[section].append({"name": name, kind: body})
    if workspace.current_context in names["context"]:
        document["current-context"] = workspace.current_context
    elif len(names["context"]) == 1:
        document["current-context"] = names["context"][0]
    return document


def select_entry_names(workspace: Workspace, patterns: list[str]) -> dict[str, list[str]]:
    """Return the selected names by kind. A missing literal name is an error, and an unmatched glob is a warning."""
    contexts = workspace.get_entries("context")
    files = ", ".join(draft.path for draft in workspace.documents)
    matched_contexts = filter_names(contexts, patterns, strict_in=files)
    for pattern in patterns:
        if pattern not in contexts and not filter_names(matched_contexts, [pattern]):
            workspace.warnings.append(
                f"No context in {files} matches {pattern!r}. There are: {format_names(contexts)}."
            )
    selected_entries = collect_context_keys({name: contexts[name] for name in matched_contexts})
    return {kind: [name for name in workspace.list_names(kind) if (kind, name) in selected_entries] for kind in KINDS}

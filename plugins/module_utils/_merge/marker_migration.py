"""Infer `delivered-as` for format 1 markers, which lack it, so that a renamed or copied entry is not pruned.

Only unambiguous entries are migrated. The usual rules then apply to them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._kubeconfig.document import get_string
from .._kubeconfig.markers import get_marker, remove_marker
from .._kubeconfig.schema import REFERENCES, JsonObject
from .managed_entries import ManagedEntry, find_shared_auth_methods, list_set_entries, set_delivered_name

if TYPE_CHECKING:
    from .._kubeconfig.workspace import Workspace
    from .._sources.models import Bundle


def migrate_v1_markers(workspace: Workspace, bundle: Bundle, managed_by: str) -> None:
    contexts = _find_unmatched_v1_entries(workspace, bundle, "context", managed_by)
    if contexts:
        _migrate_contexts(workspace, bundle, contexts)
    users = _find_unmatched_v1_entries(workspace, bundle, "user", managed_by)
    if users:
        _migrate_users(workspace, bundle, users, managed_by)


def _find_unmatched_v1_entries(workspace: Workspace, bundle: Bundle, kind: str, managed_by: str) -> list[ManagedEntry]:
    """Return the set's format 1 entries whose names are not in `bundle`."""
    if all(name in bundle[kind] for name in workspace.list_names(kind)):
        return []
    set_entries = list_set_entries(workspace, kind, managed_by)
    return [entry for entry in set_entries if not entry.mark.delivered_as and entry.name not in bundle[kind]]


def _migrate_contexts(workspace: Workspace, bundle: Bundle, unmatched_entries: list[ManagedEntry]) -> None:
    names_by_content: dict[tuple[str, ...], str] = {}
    # Of two equivalent source contexts, the one that is missing from the file was renamed.
    for name in sorted(bundle["context"], key=lambda name: bool(workspace.find_document("context", name))):
        body = bundle["context"][name]["body"]
        names_by_content.setdefault((*_get_references(body), get_string(body, "namespace")), name)
    entries = {kind: workspace.get_entries(kind) for kind in REFERENCES}
    for context in unmatched_entries:
        original = names_by_content.get((*_get_references(context.body), context.mark.namespace))
        referenced_bodies = [entries[kind].get(get_string(context.body, kind)) for kind in REFERENCES]
        if original:
            set_delivered_name(context, original)
        elif {bool(get_marker(body).sets) for body in referenced_bodies if body is not None} == {True, False}:
            context.put_body(remove_marker(context.body))  # one reference is unmanaged, so no source delivered it


def _get_references(context: JsonObject) -> list[str]:
    return [get_string(context, kind) for kind in REFERENCES]


def _migrate_users(
    workspace: Workspace, bundle: Bundle, unmatched_entries: list[ManagedEntry], managed_by: str
) -> None:
    """An unreferenced user may be a copy of one with the same credential, or of one delivered for the same cluster."""
    contexts = [entry.body for entry in list_set_entries(workspace, "context", managed_by)]
    referenced_users = {get_string(body, "user") for body in contexts}
    originals = {
        user.name: user.body
        for user in list_set_entries(workspace, "user", managed_by)
        if user.name in referenced_users or user.name in bundle["user"]
    }
    user_by_cluster = {get_string(body, "cluster"): get_string(body, "user") for body in contexts}
    replaced_users = {
        get_string(body, "user"): user_by_cluster[get_string(body, "cluster")]
        for body in workspace.get_entries("context").values()
        if not get_marker(body).sets and get_string(body, "cluster") in user_by_cluster
    }
    for user in unmatched_entries:
        if user.name in referenced_users:
            continue
        original_name = next(
            (name for name, body in originals.items() if find_shared_auth_methods(user.body, body)), ""
        )
        if original_name:
            set_delivered_name(user, original_name)
        elif replaced_users.get(user.name) in originals:
            set_delivered_name(user, replaced_users[user.name])
            workspace.warnings.append(
                f"{user.draft.path}: user {user.name!r} looks like a copy of {replaced_users[user.name]!r} with a "
                "different credential, so it is retained. If it has a revoked credential, remove it."
            )

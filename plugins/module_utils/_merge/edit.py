"""Add, update, rename and remove the entries that a task names, and keep context references valid."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable, TypedDict

from .._errors import KitError, format_names, prefix_errors
from .._kubeconfig.document import get_string, has_pem, is_equivalent_body, resolve_relative_path
from .._kubeconfig.patch import FileReader, embed_files, patch_entry
from .._kubeconfig.schema import FIELDS, PATH, REFERENCES, JsonObject
from .._kubeconfig.validation import (
    check_server_url,
    list_deprecations,
    list_entry_errors,
    list_provider_errors,
    require_no_errors,
)

if TYPE_CHECKING:
    from .._kubeconfig.workspace import EditableDocument, Workspace

# (path, the kubeconfig that references it or "" for a task option) -> content
NamedFileReader = Callable[[str, str], bytes]


def apply_edits(workspace: Workspace, edits: list[Edit], read: NamedFileReader) -> None:
    apply_renames(workspace, edits)
    present_edits = [edit for edit in edits if edit["state"] == "present"]
    existing_contexts = set(workspace.list_names("context"))
    for edit in present_edits:
        kind, name = edit["kind"], edit["name"]
        workspace.put_entry(kind, name, build_edited_body(workspace, edit, workspace.get_entry(kind, name), read))
    _remove_entries(workspace, [edit for edit in edits if edit["state"] == "absent"], present_edits)
    for edit in present_edits:
        if edit["kind"] == "context" and workspace.find_document("context", edit["name"]):
            body = workspace.get_destination("context", edit["name"]).get_body("context", edit["name"])
            _require_references(workspace, edit["name"], body)
            require_cluster_and_user(workspace, edit, body, is_new=edit["name"] not in existing_contexts)
            if edit.get("current"):
                workspace.set_current_context(edit["name"])
            elif edit.get("current") is False and workspace.current_context == edit["name"]:
                workspace.set_current_context("")


def build_edited_body(
    workspace: Workspace, edit: Edit, existing_body: JsonObject | None, read: NamedFileReader
) -> JsonObject:
    """Return `existing_body` with the patch of `edit` applied. Raises KitError if kubectl would reject it."""
    kind, patch = edit["kind"], edit["fields"]
    draft = workspace.get_destination(kind, edit["name"])
    location = workspace.format_location(kind, edit["name"])
    body = patch_entry(kind, existing_body or {}, patch)
    if patch.get("server") and check_server_url(patch["server"]):
        require_no_errors(location, [check_server_url(patch["server"])])
    if patch or existing_body is None:
        require_no_errors(
            location, list_entry_errors(kind, body) or (_check_credential(body, patch) if kind == "user" else [])
        )
    if kind == "user":
        workspace.warnings += list_deprecations(patch)
    if edit.get("embed"):
        task_file_readers: dict[str, FileReader] = {key: lambda path: read(path, "") for key in patch if patch[key]}
        with prefix_errors(f"{location}:"):
            body = embed_files(kind, body, draft.directory, lambda path: read(path, draft.path), task_file_readers)
        require_no_errors(location, list_entry_errors(kind, body))
    file_values = {}
    for key in patch:
        if FIELDS[kind][key].type == PATH and body.get(key):
            try:
                content = read(resolve_relative_path(body[key], draft.directory), "").decode("latin-1")
            except KitError as error:
                workspace.warnings.append(
                    f"{location}: kubectl needs its {key} before it can connect, but {error} "
                    "A relative path is resolved against the kubeconfig's directory."
                )
                continue
            if body[key] != get_string(workspace.get_entry(kind, edit["name"]), key):
                file_values.update({"token": content.strip()} if key == "tokenFile" else {key: content})
    if file_values:  # `put_entry` sees only the paths
        workspace.warnings += workspace.validate_write(kind, edit["name"], body, file_values)
    return body


def _check_credential(user: JsonObject, patch: JsonObject) -> list[str]:
    """An incomplete credential replaces the existing complete one, and kubectl then ignores it."""
    if has_pem(patch, "client-key") and not has_pem(user, "client-certificate"):
        return ["the client key has no certificate; give client_certificate or client_certificate_data too"]
    if patch.get("password") and not user.get("username"):
        return ["the password has no username; give username too"]
    return list_provider_errors(user) if patch.get("auth-provider") else []


def apply_renames(workspace: Workspace, edits: list[Edit]) -> None:
    for edit in edits:
        old_name, new_name = edit.get("rename_from"), edit["name"]
        draft = (
            workspace.find_document("context", old_name)
            if old_name and old_name != new_name and edit["state"] == "present"
            else None
        )
        if not (old_name and draft):
            continue
        body, existing_body = draft.get_body("context", old_name), workspace.get_entry("context", new_name)
        if existing_body is None:
            draft.rename_entry("context", old_name, new_name)
        elif not is_equivalent_body(patch_entry("context", body, edit["fields"]), existing_body, FIELDS["context"]):
            raise KitError(
                f"{workspace.format_location('context', old_name)} cannot be renamed, because a different context "
                f"{new_name!r} exists. Remove one of them first, or choose another name."
            )
        workspace.replace_current_context(old_name, new_name)
        workspace.remove_entry("context", old_name)


def _remove_entries(workspace: Workspace, edits: list[Edit], present_edits: list[Edit]) -> None:
    orphans = []
    for edit in edits:
        if edit["kind"] == "context":
            draft = workspace.find_document("context", edit["name"])
            if draft and edit.get("cascade"):
                bodies = draft.list_bodies("context", edit["name"])
                orphans += [(kind, get_string(body, kind)) for body in bodies for kind in REFERENCES]
            workspace.remove_entry("context", edit["name"])
    existing_edits = [
        edit for edit in edits if edit["kind"] != "context" and workspace.find_document(edit["kind"], edit["name"])
    ]
    usage = _index_references(workspace) if existing_edits else {}
    for edit in existing_edits:
        kind, name = edit["kind"], edit["name"]
        dependents = [
            (draft, context) for draft, context in usage.get((kind, name), ()) if draft.has_entry("context", context)
        ]
        # Removing a duplicate name is how the file is repaired, so dependent contexts do not block it.
        is_duplicate = any(len(draft.list_bodies(kind, name)) > 1 for draft in workspace.documents)
        if edit.get("cascade"):
            for draft, context in dependents:
                workspace.remove_entry(
                    "context", context, None if workspace.find_document("context", context) is draft else draft
                )
        elif dependents and not is_duplicate:
            raise KitError(
                f"{workspace.format_location(kind, name)} is still used by the contexts "
                f"{format_names(dependent[1] for dependent in dependents)}. "
                "Remove or change those first, or set cascade: true to remove them too."
            )
        workspace.remove_entry(kind, name)
    required_keys = (
        {*_index_references(workspace), *((edit["kind"], edit["name"]) for edit in present_edits)} if orphans else set()
    )
    for kind, name in orphans:
        if name and (kind, name) not in required_keys:
            workspace.remove_entry(kind, name)


def _index_references(workspace: Workspace) -> dict[tuple[str, str], list[tuple[EditableDocument, str]]]:
    """Return the contexts that reference each cluster and user, including shadowed contexts."""
    usage: dict[tuple[str, str], list[tuple[EditableDocument, str]]] = {}
    for draft in workspace.documents:
        for context, body in draft.iter_entries("context"):
            for kind in REFERENCES:
                usage.setdefault((kind, get_string(body, kind)), []).append((draft, context))
    return usage


def _require_references(workspace: Workspace, name: str, body: JsonObject) -> None:
    for kind in REFERENCES:
        target = get_string(body, kind)
        if target and not workspace.find_document(kind, target):
            workspace.report_missing_entry(
                f"{workspace.format_location('context', name)} names the {kind} {target!r}, which does not exist. "
                f"Add it first, or name one of: {format_names(workspace.list_names(kind))}."
            )


def require_cluster_and_user(workspace: Workspace, edit: Edit, body: JsonObject, *, is_new: bool) -> None:
    """A context needs a cluster. It may have no user, as for `kubectl proxy`, but only with an explicit `user: ""`."""
    name, patch = edit["name"], edit["fields"]
    if is_new and not (get_string(body, "cluster") and "user" in patch):
        other_contexts = format_names(
            other_name for other_name in workspace.list_names("context") if other_name != name
        )
        workspace.report_missing_entry(
            f"{workspace.format_location('context', name)} does not exist, and a new "
            "context needs both cluster and user "
            f'(user: "" for none). Give them, or name one of: {other_contexts}.'
        )
    elif "cluster" in patch and not get_string(body, "cluster"):
        raise KitError(
            f"{workspace.format_location('context', name)} would have no cluster. "
            f"Name one of: {format_names(workspace.list_names('cluster'))}."
        )


def expand_edit_paths(edits: list[Edit], expand: Callable[[str], str]) -> list[Edit]:
    """Expand `~` in every path field of `edits`, modifying and returning them."""
    for edit in edits:
        patch = edit["fields"]
        for key, value in patch.items():
            if FIELDS[edit["kind"]][key].type == PATH:
                patch[key] = expand(value)
            elif key == "exec" and "command" in value:
                value["command"] = expand(value["command"])
    return edits


class _RequiredEditKeys(TypedDict):
    kind: str
    name: str
    state: str
    fields: JsonObject  # a patch, keyed as in the file


class Edit(_RequiredEditKeys, total=False):
    embed: bool
    cascade: bool
    current: bool
    rename_from: str


class _RequiredMergeOptions(TypedDict):
    managed_by: str  # empty for none
    prune: bool
    on_conflict: str


class MergeOptions(_RequiredMergeOptions, total=False):
    select: list[str]  # if omitted, all entries
    edits: list[Edit]
    settings: JsonObject
    current_context: str
    unavailable_source_ids: list[str]  # sources that could not be read; their entries are not pruned
    retained_contexts: list[str]  # cannot be delivered in this run; unchanged, as are their clusters and users
    allow_partial: bool  # on a conflict or a missing current context, write the other entries and then fail
    absent: bool  # the set is removed from this file, so the result lists the remaining contexts by owner

"""Merge source entries, edits and settings into a workspace, for the config module and each target of the role.

The steps are: apply renames, add the task's explicit entries to the bundle, prune obsolete entries, and install.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._errors import KitError, format_names
from .._kubeconfig.document import get_string, replace_string
from .._kubeconfig.markers import get_marker, is_equivalent_entry, remove_marker, set_marker
from .._kubeconfig.patch import apply_patch
from .._kubeconfig.schema import KINDS, REFERENCES, SETTINGS
from .._kubeconfig.workspace import list_managing_sets
from .._sources.bundle import (
    TASK_ORIGIN,
    Key,
    check_missing_names,
    check_unmatched_globs,
    collect_context_keys,
    filter_bundle,
    filter_names,
    get_context_bodies,
)
from .._sources.models import matches_source_id
from .edit import NamedFileReader, apply_edits, apply_renames, build_edited_body, require_cluster_and_user
from .install import EntryInstaller, find_invalid_entries, find_truncated_entries, raise_or_defer_error
from .managed_entries import (
    ManagedEntries,
    ManagedEntry,
    collect_managed_entries,
    list_set_entries,
    set_delivered_name,
    sync_copied_users,
)
from .marker_migration import migrate_v1_markers

if TYPE_CHECKING:
    from .._kubeconfig.workspace import Workspace
    from .._sources.models import Bundle
    from .edit import Edit, MergeOptions


def apply_source_renames(workspace: Workspace, bundle: Bundle, managed_by: str) -> dict[Key, str]:
    """Rename the set's entries. Returns the renames whose new name is in use, for `finish_deferred_renames`."""
    new_names = {
        (kind, source_entry["previous_name"]): name
        for kind in KINDS
        for name, source_entry in bundle[kind].items()
        if "previous_name" in source_entry and source_entry["previous_name"] not in bundle[kind]
    }
    if not new_names:
        return {}
    # A dangling context that references the new name would gain a cluster or a credential without the mismatch check.
    referenced_keys = collect_context_keys(workspace.get_entries("context"))
    renames, deferred_renames = {}, {}
    for (kind, old_name), new_name in new_names.items():
        body = workspace.get_entry(kind, old_name)
        marker = get_marker(body)
        if (
            body is None
            or list(marker.sets) != ([managed_by] if managed_by else [])
            or not marker.matches_name(old_name)
        ):
            continue
        if not (workspace.find_document(kind, new_name) or (kind, new_name) in referenced_keys):
            workspace.get_destination(kind, old_name).rename_entry(kind, old_name, new_name)
            renames[kind, old_name] = new_name
        elif managed_by:
            deferred_renames[kind, old_name] = new_name
    for kind in KINDS:
        for entry in list_set_entries(workspace, kind, managed_by):
            key = (kind, entry.delivered_name)
            if key in new_names and key not in deferred_renames and len(entry.mark.sets) == 1:
                set_delivered_name(entry, new_names[key])
    _redirect_references(workspace, renames)
    return deferred_renames


def finish_deferred_renames(workspace: Workspace, deferred_renames: dict[Key, str], blocked_keys: set[Key]) -> None:
    """Redirect references and remove the old entry, if the new one is installed and is a context or is equivalent."""
    renames = {}
    for (kind, old_name), new_name in deferred_renames.items():
        old_body, new_body = workspace.get_entry(kind, old_name), workspace.get_entry(kind, new_name)
        if (kind, new_name) in blocked_keys or old_body is None or new_body is None:
            continue
        if kind == "context" or is_equivalent_entry(kind, old_body, new_body):
            renames[kind, old_name] = new_name
    _redirect_references(workspace, renames)
    for kind, old_name in renames:
        workspace.remove_entry(kind, old_name, workspace.find_document(kind, old_name))


def _redirect_references(workspace: Workspace, renames: dict[Key, str]) -> None:
    if not renames:
        return
    for (kind, old_name), new_name in renames.items():
        if kind == "context":
            workspace.replace_current_context(old_name, new_name)
    for draft in workspace.documents:
        for name, body in list(draft.iter_entries("context")):
            references = {
                kind: renames[kind, body[kind]] for kind in REFERENCES if (kind, get_string(body, kind)) in renames
            }
            if references:
                draft.put_entry("context", name, {**body, **references})


def register_explicit_entries(bundle: Bundle, edits: list[Edit], managed_by: str) -> list[Edit]:
    """Update the names in `bundle`. An explicit entry's body is only its patch until `apply_edit_to_bundle`."""
    edits = [_rename_source_entry(bundle, edit) for edit in edits]
    for edit in edits:
        source_entries, name = bundle[edit["kind"]], edit["name"]
        if edit["state"] == "absent":
            source_entries.pop(name, None)
        elif managed_by and name not in source_entries:
            source_entries[name] = {"origin": TASK_ORIGIN, "body": edit["fields"]}
            if edit.get("rename_from"):
                source_entries[name]["previous_name"] = edit["rename_from"]
    return edits


def _rename_source_entry(bundle: Bundle, edit: Edit) -> Edit:
    """If renamed only in the file, a source's context would be re-added under its old name in every run."""
    source_entries, old_name, new_name = bundle["context"], edit.get("rename_from", ""), edit["name"]
    if edit["state"] == "absent" or old_name == new_name or old_name not in source_entries:
        return edit
    if new_name in source_entries:
        raise KitError(
            f"The context {old_name!r} of {source_entries[old_name]['origin']} cannot be renamed, "
            f"because {source_entries[new_name]['origin']} "
            f"has a context {new_name!r}. Choose another name."
        )
    source_entries[new_name] = {**source_entries.pop(old_name), "previous_name": old_name}
    return {**edit, "rename_from": ""}


def apply_edit_to_bundle(
    workspace: Workspace, bundle: Bundle, edit: Edit, renamed: dict[str, str], read: NamedFileReader
) -> Edit:
    """Move the fields of `edit` into its bundle entry, if there is one. Returns the remainder of `edit`."""
    kind, name = edit["kind"], edit["name"]
    source_entry = bundle[kind].get(name)
    if edit["state"] == "absent" or not source_entry:
        return edit
    is_patch = source_entry["body"] is edit["fields"]
    base = (
        workspace.get_entry(kind, renamed.get(name, name) if kind == "context" else name)
        if is_patch
        else source_entry["body"]
    )
    if base and is_patch and kind == "context":
        base = replace_string(remove_marker(base), "namespace", get_marker(base).namespace)
    source_entry = bundle[kind][name] = {**source_entry, "body": build_edited_body(workspace, edit, base, read)}
    if "namespace" in edit["fields"]:
        source_entry["has_explicit_namespace"] = True
    if kind == "context":
        require_cluster_and_user(workspace, edit, source_entry["body"], is_new=base is None)
    return {**edit, "embed": False, "rename_from": "", "fields": {}}


def compute_desired_keys(managed_entries: ManagedEntries, bundle: Bundle, options: MergeOptions) -> set[Key]:
    """Return the keys of `bundle`, and of the entries to retain because they cannot be delivered in this run."""
    desired_keys = {(kind, name) for kind, source_entries in bundle.items() for name in source_entries}
    contexts = {context.delivered_name: context.body for context in reversed(managed_entries.entries["context"])}
    retained_contexts = [
        *options.get("retained_contexts", ()),
        *(name for name, source_entry in bundle["context"].items() if "validation_error" in source_entry),
    ]
    if options.get("unavailable_source_ids"):
        unavailable_ids = {
            "",
            *options["unavailable_source_ids"],
        }  # an entry without a source id may be from any of them
        unavailable_names = {
            kind: [
                entry.delivered_name
                for entry in entries
                if matches_source_id(entry.mark.sets[options["managed_by"]], unavailable_ids)
            ]
            for kind, entries in managed_entries.entries.items()
        }
        if "select" in options:
            retained_contexts += filter_names(unavailable_names["context"], options["select"])
        else:
            retained_contexts += unavailable_names["context"]
            desired_keys |= _find_standalone_entries(unavailable_names, contexts)
    desired_keys |= collect_context_keys({name: contexts[name] for name in retained_contexts if name in contexts})
    return desired_keys | collect_context_keys(get_context_bodies(bundle))


def _find_standalone_entries(names_by_kind: dict[str, list[str]], contexts: dict[str, dict[str, str]]) -> set[Key]:
    """Return the clusters and users that no context references. The others are pruned with their contexts."""
    return {(kind, name) for kind, names in names_by_kind.items() for name in names} - collect_context_keys(contexts)


def prune_entries(workspace: Workspace, entries: list[ManagedEntry], desired_keys: set[Key], managed_by: str) -> None:
    """Prune clusters last, because those that the remaining unmanaged contexts reference are retained."""
    obsolete_entries = [entry for entry in entries if not _is_desired(entry, desired_keys)]
    used_clusters = (
        _list_unmanaged_context_clusters(workspace)
        if any(entry.kind == "cluster" for entry in obsolete_entries)
        else set()
    )
    for entry in obsolete_entries:
        if not entry.draft.has_entry(entry.kind, entry.name):
            continue
        body = entry.draft.get_body(entry.kind, entry.name)  # raises for a duplicate name: one may be unmanaged
        if len(entry.mark.sets) > 1:
            entry.put_body(set_marker(body, entry.mark.remove_set(managed_by)))
        elif entry.kind == "cluster" and entry.name in used_clusters:
            entry.put_body(_remove_marker_and_userinfo(body))
        else:
            workspace.remove_entry(entry.kind, entry.name, entry.draft)


def _is_desired(entry: ManagedEntry, desired_keys: set[Key]) -> bool:
    """Contexts match by delivered name. Clusters and users match by the local name, which contexts reference."""
    return (entry.kind, entry.delivered_name if entry.kind == "context" else entry.name) in desired_keys


def _list_unmanaged_context_clusters(workspace: Workspace) -> set[str]:
    return {
        get_string(body, "cluster")
        for draft in workspace.documents
        for name, body in draft.iter_entries("context")
        if not list_managing_sets(workspace, "context", name, body)
    }


def _remove_marker_and_userinfo(cluster: dict[str, str]) -> dict[str, str]:
    """The userinfo of a URL is a credential, so it is removed even though the cluster is retained."""
    from .._kubeconfig.urls import split_userinfo

    urls = {key: split_userinfo(cluster[key])[1] for key in ("server", "proxy-url") if "@" in get_string(cluster, key)}
    return {**remove_marker(cluster), **urls}


def prune_after_install(
    workspace: Workspace,
    managed_entries: ManagedEntries,
    desired_keys: set[Key],
    blocked_keys: set[Key],
    managed_by: str,
) -> None:
    """Prune the clusters, and the blocked entries that only revoked contexts referenced."""
    entries = managed_entries.entries["cluster"]
    if blocked_keys:
        previous_keys = collect_context_keys({entry.name: entry.body for entry in managed_entries.entries["context"]})
        remaining_keys = collect_context_keys(
            {entry.name: entry.body for entry in list_set_entries(workspace, "context", managed_by)}
        )
        revoked = blocked_keys & (previous_keys - remaining_keys)
        desired_keys = desired_keys - revoked
        entries = [entry for entry in managed_entries.entries["user"] if ("user", entry.name) in revoked] + entries
    prune_entries(workspace, entries, desired_keys, managed_by)


def merge_into_workspace(
    workspace: Workspace, options: MergeOptions, source_bundle: Bundle, read: NamedFileReader
) -> None:
    managed_by = options["managed_by"]
    had_contexts, had_current = bool(workspace.list_names("context")), bool(workspace.current_context)
    bundle = _select_entries(workspace, options, source_bundle)
    edits = register_explicit_entries(bundle, options.get("edits", []), managed_by)
    apply_renames(workspace, edits)
    deferred_renames = apply_source_renames(workspace, bundle, managed_by)
    if options["prune"]:
        migrate_v1_markers(workspace, bundle, managed_by)
    managed_entries = collect_managed_entries(workspace, bundle, managed_by)
    edits = [apply_edit_to_bundle(workspace, bundle, edit, managed_entries.renamed, read) for edit in edits]

    installer = _replace_entries(workspace, options, bundle, managed_entries, deferred_renames, edits)
    workspace.conflicting_entries = sorted(installer.blocked_keys - installer.invalid_keys)
    workspace.unusable = sorted(installer.invalid_keys)
    if not had_current:
        _use_source_current_context(workspace, installer)
    apply_edits(workspace, _map_edits_to_local_names(edits, installer), read)

    for key, value in options.get("settings", {}).items():
        draft = next((draft for draft in workspace.documents if draft.settings.get(key)), workspace.default)
        draft.settings = apply_patch(draft.settings, {key: value}, SETTINGS)
    if "current_context" in options:
        _set_current_context(workspace, options, options["current_context"], installer)
    elif not (had_contexts or workspace.current_context or any("current" in edit for edit in edits)):
        names = workspace.list_names("context")
        workspace.set_current_context(names[0] if len(names) == 1 else "")
    if options.get("absent"):
        _record_remaining_contexts(workspace, managed_by, managed_entries)


def _select_entries(workspace: Workspace, options: MergeOptions, source_bundle: Bundle) -> Bundle:
    """Return a copy of the selected part of `source_bundle`, which this run may modify."""
    patterns = options.get("select")
    if patterns and not options.get("unavailable_source_ids"):
        names = [*source_bundle["context"], *options.get("retained_contexts", ())]
        workspace.warnings += check_unmatched_globs(names, patterns, "the sources")
        message = check_missing_names(names, patterns, "the sources")
        if message:
            raise_or_defer_error(workspace, options, message)
    return {kind: dict(source_entries) for kind, source_entries in filter_bundle(source_bundle, patterns).items()}


def _replace_entries(
    workspace: Workspace,
    options: MergeOptions,
    bundle: Bundle,
    managed_entries: ManagedEntries,
    deferred_renames: dict[Key, str],
    edits: list[Edit],
) -> EntryInstaller:
    """Prunes contexts and users first, so that the conflict and mismatch checks see only the remaining entries."""
    managed_by = options["managed_by"]
    invalid_keys = find_invalid_entries(workspace, bundle, options)
    truncated_entries = find_truncated_entries(workspace, bundle, options)
    if truncated_entries:  # entries that are missing from a truncated source must not be pruned
        options = {
            **options,
            "unavailable_source_ids": [
                *options.get("unavailable_source_ids", ()),
                *(source_entry.get("source", "") for source_entry in truncated_entries.values()),
            ],
        }
    desired_keys = compute_desired_keys(managed_entries, bundle, options) if options["prune"] else set()
    if options["prune"]:
        prune_entries(
            workspace,
            managed_entries.entries["context"] + managed_entries.entries["user"],
            desired_keys.union(deferred_renames),
            managed_by,
        )

    installer = EntryInstaller(workspace, bundle, options, managed_entries)
    exempt_contexts = {edit["name"] for edit in edits if edit["kind"] == "context" and _is_pair_replaced(edit)}
    installer.install_entries(invalid_keys.union(truncated_entries), exempt_contexts)
    finish_deferred_renames(workspace, deferred_renames, installer.blocked_keys)

    if options["prune"]:
        desired_keys.update(
            key for key, new_name in deferred_renames.items() if (key[0], new_name) in installer.blocked_keys
        )
        renamed_users = [user for user in managed_entries.entries["user"] if ("user", user.name) in deferred_renames]
        prune_entries(workspace, renamed_users, desired_keys, managed_by)
        prune_after_install(workspace, managed_entries, desired_keys, installer.blocked_keys, managed_by)
    sync_copied_users(workspace, managed_entries.copies)
    return installer


def _is_pair_replaced(edit: Edit) -> bool:
    return edit["state"] == "absent" or all(kind in edit["fields"] for kind in REFERENCES)


def _map_edits_to_local_names(edits: list[Edit], installer: EntryInstaller) -> list[Edit]:
    """Return the edits that are not blocked, each with the local name of its entry."""
    return [
        {**edit, "name": installer.get_local_name(edit["kind"], edit["name"])}
        for edit in edits
        if (edit["kind"], edit["name"]) not in installer.blocked_keys
    ]


def _use_source_current_context(workspace: Workspace, installer: EntryInstaller) -> None:
    """Applies only if a context changed. Otherwise the run after a revocation would activate another context."""
    if not any(kind == "context" for kind, _name in installer.list_changed_keys()):
        return
    for name, source_entry in installer.bundle["context"].items():
        if source_entry.get("current") and ("context", name) not in installer.blocked_keys:
            workspace.set_current_context(installer.get_local_name("context", name))
            return


def _set_current_context(workspace: Workspace, options: MergeOptions, name: str, installer: EntryInstaller) -> None:
    local_name = installer.get_local_name("context", name)
    if name not in installer.bundle["context"]:
        local_name = installer.managed_entries.renamed.get(name, name)
    if not name or workspace.find_document("context", local_name):
        workspace.set_current_context(local_name)
        return
    message = (
        f"{workspace.default.path} has no context {name!r} to make current. "
        f"Set current_context to one of: {format_names(workspace.list_names('context'))}."
    )
    if _is_temporarily_unavailable(workspace, options, name, local_name):
        workspace.warnings.append(message)
    elif options.get("allow_partial"):
        workspace.failures.append(message)
    else:
        workspace.report_missing_entry(message, ("context", local_name))


def _is_temporarily_unavailable(workspace: Workspace, options: MergeOptions, name: str, local_name: str) -> bool:
    if name in options.get("retained_contexts", ()):
        return True
    is_selected = bool(filter_names([name], options.get("select", [name])))
    return (
        bool(options.get("unavailable_source_ids")) and is_selected and not workspace.was_removed("context", local_name)
    )


def _record_remaining_contexts(workspace: Workspace, managed_by: str, managed_entries: ManagedEntries) -> None:
    workspace.left = {}
    for name, body in workspace.get_entries("context").items():
        for owner in list_managing_sets(workspace, "context", name, body) or [""]:
            workspace.left.setdefault(owner, []).append(name)
    other_sets = [owner for owner in workspace.left if owner]
    if other_sets and not any(managed_entries.entries.values()):
        workspace.warnings.append(
            f"{workspace.default.path} has no entries of the set {managed_by!r}, so nothing was removed. "
            f"It has contexts of {format_names(other_sets)}; to remove one of those sets, correct the name."
        )

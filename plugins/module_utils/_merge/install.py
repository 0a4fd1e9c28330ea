"""Install a bundle in a workspace, except entries that are invalid, conflict, or would mismatch a credential."""

from __future__ import annotations

from typing import TYPE_CHECKING, Collection, NamedTuple

from .._errors import KitError, format_names
from .._kubeconfig.document import get_string, is_strictly_equal, replace_string
from .._kubeconfig.markers import (
    EMPTY_MARKER,
    OwnershipMarker,
    compute_token_digest,
    get_marker,
    is_equivalent_entry,
    remove_marker,
    set_marker,
)
from .._kubeconfig.schema import KINDS, JsonObject
from .._kubeconfig.validation import list_deprecations, list_entry_errors, list_provider_errors, require_no_errors
from .._kubeconfig.workspace import list_managing_sets
from .._sources.bundle import TASK_ORIGIN, Key, collect_context_keys, get_context_bodies
from .._sources.models import matches_source_id
from .managed_entries import ManagedEntries, compute_token_digests, get_provider_tokens, preserve_refreshed_tokens

if TYPE_CHECKING:
    from .._kubeconfig.workspace import Workspace
    from .._sources.models import Bundle, SourceEntry
    from .edit import MergeOptions


class EntryUpdate(NamedTuple):
    body: JsonObject
    changes_content: bool  # not only the ownership marker
    has_conflict: bool  # it overwrites an entry that this set does not own


def compute_entry_update(
    kind: str, name: str, entry: SourceEntry, existing: JsonObject | None, directory: str, options: MergeOptions
) -> EntryUpdate | None:
    """Return None if the entry is up to date. `name` is the source's name for it, even if it was renamed locally."""
    managed_by = options["managed_by"]
    new_marker = _build_marker(name, entry, managed_by)
    if existing is None:
        return EntryUpdate(_get_marked_body(entry, new_marker), changes_content=True, has_conflict=False)
    if is_strictly_equal(existing, _get_marked_body(entry, new_marker)):
        return None

    body = remove_marker(entry["body"])
    old_marker = get_marker(existing)
    if (
        kind == "context"
        and not entry.get("has_explicit_namespace")
        and get_string(existing, "namespace") != old_marker.namespace
    ):
        body = replace_string(body, "namespace", get_string(existing, "namespace"))
    if not old_marker.matches_name(name):
        if kind == "context" and managed_by:  # one context cannot track two source entries
            return EntryUpdate(set_marker(body, new_marker), changes_content=True, has_conflict=True)
        old_marker = EMPTY_MARKER
    if body.get("auth-provider"):
        body = preserve_refreshed_tokens(body, existing, old_marker)
        if entry["origin"] == TASK_ORIGIN and old_marker.delivered_as:
            new_marker = new_marker._replace(
                provider_tokens=_compute_explicit_token_digests(entry["body"], existing, old_marker)
            )
    if not is_equivalent_entry(kind, existing, body, directory):
        return EntryUpdate(
            set_marker(body, new_marker), changes_content=True, has_conflict=managed_by not in old_marker.sets
        )
    if not managed_by:
        return None
    merged_marker = _merge_markers(old_marker, new_marker, options)
    return (
        None
        if merged_marker == old_marker
        else EntryUpdate(set_marker(existing, merged_marker), changes_content=False, has_conflict=False)
    )


def _get_marked_body(entry: SourceEntry, marker: OwnershipMarker) -> JsonObject:
    """Cached in `entry`, because most entries are identical for all targets of a host."""
    body, cached = entry["body"], entry.get("marked_body")
    if not (cached and cached[0] is body and cached[1] == marker):
        cached = entry["marked_body"] = (body, marker, set_marker(body, marker))
    return cached[2]


def _build_marker(name: str, entry: SourceEntry, managed_by: str) -> OwnershipMarker:
    if not managed_by:
        return EMPTY_MARKER
    body = entry["body"]
    return OwnershipMarker(
        {managed_by: entry.get("source", "")},
        name,
        get_string(body, "namespace"),
        (compute_token_digests(body) or None) if "auth-provider" in body else None,
        compute_token_digest(get_string(body, "token")) if entry.get("issued") else "",
    )


def _compute_explicit_token_digests(
    explicit_user: JsonObject, existing: JsonObject, old_marker: OwnershipMarker
) -> dict[str, str] | None:
    """`explicit_user` is a patched copy of `existing`, so a token in both may come from kubectl, not the task."""
    installed_tokens, recorded_digests = get_provider_tokens(existing), old_marker.provider_tokens or {}
    new_digests = {
        key: compute_token_digest(token)
        for key, token in get_provider_tokens(explicit_user).items()
        if token != installed_tokens.get(key)
    }
    return {
        **{key: recorded_digests[key] for key in get_provider_tokens(explicit_user) if key in recorded_digests},
        **new_digests,
    } or None


def _merge_markers(old_marker: OwnershipMarker, new_marker: OwnershipMarker, options: MergeOptions) -> OwnershipMarker:
    """Return the marker of an entry whose content is up to date. The first owning set's values take precedence."""
    managed_by = options["managed_by"]
    # While the entry's source is unavailable, another source with the same entry does not replace its source id.
    is_unavailable = managed_by in old_marker.sets and matches_source_id(
        old_marker.sets[managed_by], options.get("unavailable_source_ids", ())
    )
    sets = old_marker.sets if is_unavailable else {**old_marker.sets, **new_marker.sets}
    if len(sets) == 1:
        return new_marker if sets == new_marker.sets else new_marker._replace(sets=sets)
    if next(iter(sets)) == managed_by:
        return new_marker._replace(sets=sets, issued_token=new_marker.issued_token or old_marker.issued_token)
    return old_marker._replace(
        sets=sets,
        delivered_as=new_marker.delivered_as,
        provider_tokens=old_marker.provider_tokens or new_marker.provider_tokens,
        issued_token=old_marker.issued_token or new_marker.issued_token,
    )


def raise_or_defer_error(workspace: Workspace, options: MergeOptions, message: str) -> None:
    """Raise KitError, or with `allow_partial` record `message` to fail after the other entries are written."""
    if not options.get("allow_partial"):
        raise KitError(message)
    workspace.failures.append(message)


def find_invalid_entries(workspace: Workspace, bundle: Bundle, options: MergeOptions) -> set[Key]:
    """Also adds the warnings of the source entries to `workspace`."""
    invalid_keys = set()
    for kind in KINDS:
        for name, entry in bundle[kind].items():
            body = entry["body"]
            if "warning" in entry:
                workspace.warnings.append(entry["warning"])
            try:
                if "validation_error" in entry or entry.get("validated_body") is not body:
                    errors = (
                        [entry["validation_error"]] if "validation_error" in entry else list_entry_errors(kind, body)
                    )
                    require_no_errors(f"{entry['origin']}: {kind} {name!r}", errors)
                    entry["validated_body"] = body
            except KitError as error:
                raise_or_defer_error(workspace, options, str(error))
                invalid_keys.add((kind, name))
                continue
            if kind == "user" and body.keys() & {"username", "password", "auth-provider"}:
                workspace.warnings += list_deprecations(body)
                workspace.warnings += [
                    f"{entry['origin']}: user {name!r}: {warning}." for warning in list_provider_errors(body)
                ]
    return invalid_keys


def find_truncated_entries(workspace: Workspace, bundle: Bundle, options: MergeOptions) -> dict[Key, SourceEntry]:
    """Return the entries that end mid-line, if comparison with the installed entries shows a truncation."""
    last_entries = {
        (kind, name): entry for kind in KINDS for name, entry in bundle[kind].items() if entry.get("ends_mid_line")
    }
    if not last_entries:
        return {}
    from .._sources.truncation import require_complete_source  # most sources end with a line break

    try:
        require_complete_source(workspace, bundle)
    except KitError as error:
        raise_or_defer_error(workspace, options, str(error))
        return last_entries
    return {}


class EntryInstaller:
    """Computes and validates the update of every source entry before it changes the workspace."""

    def __init__(
        self, workspace: Workspace, bundle: Bundle, options: MergeOptions, managed_entries: ManagedEntries
    ) -> None:
        self.workspace = workspace
        self.bundle = bundle
        self.options = options
        self.managed_entries = managed_entries
        self.local_names = self._resolve_local_names()  # of locally renamed contexts, by source name
        self.blocked_keys: set[Key] = set()
        self.invalid_keys: set[Key] = set()  # blocked by an error in their source, not by a conflict
        self.updates: dict[Key, EntryUpdate] = {}

    def install_entries(self, invalid_keys: set[Key], exempt_contexts: Collection[str] = ()) -> None:
        """`exempt_contexts` skip the mismatch check, because the task then removes or redirects them."""
        for kind in KINDS:
            for name in self.bundle[kind]:
                entry_update = (
                    None
                    if (kind, name) in invalid_keys
                    else self._compute_update(kind, name, self.get_local_name(kind, name))
                )
                if entry_update:
                    self.updates[kind, name] = entry_update
        invalid_keys = invalid_keys | self._reject_invalid_updates()
        conflicts = [key for key, update in self.updates.items() if update.has_conflict and key not in invalid_keys]
        if conflicts and self.options["on_conflict"] == "fail":
            raise_or_defer_error(self.workspace, self.options, self._format_conflict_error(conflicts))
        self._block_entries(invalid_keys)
        self.invalid_keys = self.blocked_keys.difference(conflicts)
        self._block_entries(set() if self.options["on_conflict"] == "replace" else set(conflicts))
        self._block_mismatched_pairs(exempt_contexts)
        for (kind, name), update in self.updates.items():
            self.workspace.put_entry(kind, self.get_local_name(kind, name), update.body)

    def get_local_name(self, kind: str, name: str) -> str:
        return self.local_names.get(name, name) if kind == "context" else name

    def list_changed_keys(self) -> set[Key]:
        return {key for key, update in self.updates.items() if update.changes_content}

    def _reject_invalid_updates(self) -> set[Key]:
        """Return the keys that `Workspace.put` would reject. `allow_partial` still writes the others, and prunes."""
        rejected_keys = set()
        for (kind, name), update in self.updates.items():
            if kind == "context" or (update.has_conflict and self.options["on_conflict"] != "replace"):
                continue
            try:
                self.workspace.validate_write(kind, name, update.body)
            except KitError as error:
                raise_or_defer_error(self.workspace, self.options, f"From {self.bundle[kind][name]['origin']}: {error}")
                rejected_keys.add((kind, name))
        return rejected_keys

    def _resolve_local_names(self) -> dict[str, str]:
        workspace, source_entries = self.workspace, self.bundle["context"]
        local_names = {
            name: local_name for name, local_name in self.managed_entries.renamed.items() if name in source_entries
        }
        missing = {
            name for name in source_entries if name not in local_names and not workspace.find_document("context", name)
        }
        if missing and self.options["managed_by"]:
            local_names.update(self._find_shareable_renamed_contexts(missing))
        if self.options["on_conflict"] == "replace":
            # A context whose local name is needed by a source entry reverts to its source name.
            while colliding_names := [
                name
                for name, local_name in local_names.items()
                if local_name in source_entries and local_name not in local_names
            ]:
                del local_names[colliding_names[0]]
        return local_names

    def _find_shareable_renamed_contexts(self, missing: set[str]) -> dict[str, str]:
        """Return other sets' renamed contexts that equal this set's source entries, and so can be shared."""
        local_names: dict[str, str] = {}
        for local_name, body in self.workspace.get_entries("context").items():
            name = get_marker(body).delivered_as
            if name in missing and list_managing_sets(self.workspace, "context", local_name, body):
                update = self._compute_update("context", name, local_name)
                if not (update and update.has_conflict):
                    local_names.setdefault(name, local_name)
        return local_names

    def _compute_update(self, kind: str, name: str, local_name: str) -> EntryUpdate | None:
        draft = self.workspace.find_document(kind, local_name)
        existing, directory = (draft.get_body(kind, local_name), draft.directory) if draft else (None, "")
        return compute_entry_update(kind, name, self.bundle[kind][name], existing, directory, self.options)

    def _format_conflict_error(self, conflicts: list[Key]) -> str:
        kind, name = conflicts[0]
        body = self.workspace.get_entry(kind, name) or {}
        owners = list_managing_sets(self.workspace, kind, name, body)
        ownership = f", managed by {format_names(owners)}," if owners else ""
        if owners and not get_marker(body).matches_name(name):
            ownership = f", which was delivered as {get_marker(body).delivered_as!r} and then renamed,"
        other_conflicts = (
            f" Also in conflict: {format_names(' '.join(key) for key in conflicts[1:])}." if conflicts[1:] else ""
        )
        return (
            f"{self.workspace.format_location(kind, name)}{ownership} differs from the one in "
            f"{self.bundle[kind][name]['origin']}."
            f"{other_conflicts} Give the source another name or prefix, or set on_conflict (in the role, "
            "distribute_on_conflict) to replace or keep."
        )

    def _block_entries(self, keys: set[Key]) -> None:
        """Block `keys`, the contexts that reference them, and the clusters and users that only those contexts use."""
        if not keys:
            return
        self.blocked_keys |= keys
        contexts = get_context_bodies(self.bundle)
        blocked = {
            name: body for name, body in contexts.items() if collect_context_keys({name: body}) & self.blocked_keys
        }
        required_keys = collect_context_keys({name: body for name, body in contexts.items() if name not in blocked})
        self.blocked_keys |= {
            (kind, name) for kind, name in collect_context_keys(blocked) - required_keys if name in self.bundle[kind]
        }
        self.updates = {key: update for key, update in self.updates.items() if key not in self.blocked_keys}

    def _block_mismatched_pairs(self, exempt_contexts: Collection[str]) -> None:
        """Repeats, because blocking a context leaves its installed version, which must then be checked too."""
        while True:
            causes = self._find_mismatch_causes(exempt_contexts)
            if not causes:
                return
            self._block_entries(causes)

    def _find_mismatch_causes(self, exempt_contexts: Collection[str]) -> set[Key]:
        changed_keys = self.list_changed_keys()
        written_contexts = {
            self.get_local_name("context", name)
            for name in self.bundle["context"]
            if ("context", name) not in self.blocked_keys
        }
        contexts = self.workspace.get_entries("context") if changed_keys else {}
        affected = [
            (name, get_string(body, "cluster"), user)
            for name, body in contexts.items()
            if name not in written_contexts and name not in exempt_contexts
            for user in self._list_credential_owners(get_string(body, "user"))
            if ("cluster", get_string(body, "cluster")) in changed_keys or ("user", user) in changed_keys
        ]
        if not affected:
            return set()
        from .pair_check import CredentialPairChecker  # few runs change an entry that another context references

        managed_contexts = [context.body for context in self.managed_entries.entries["context"]]
        checker = CredentialPairChecker(self.workspace, self.bundle, self.options["managed_by"], managed_contexts)
        causes: set[Key] = set()
        for name, cluster, user in affected:
            mismatch = checker.check_context(name, cluster, user, changed_keys, self.blocked_keys)
            if mismatch and mismatch.causes:
                raise_or_defer_error(self.workspace, self.options, mismatch.message)
                causes.update(mismatch.causes)
            elif mismatch:
                self.workspace.warnings.append(mismatch.message)
        return causes

    def _list_credential_owners(self, user: str) -> list[str]:
        """Return the users whose credentials `user` will have. A copy is updated with its original."""
        copy = self.managed_entries.copies.get(user)
        if not copy:
            return [user]
        return [copy.original_name, user] if copy.has_own_credential else [copy.original_name]

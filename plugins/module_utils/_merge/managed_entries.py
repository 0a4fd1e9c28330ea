"""Collect the entries that a set manages, distinguishing locally renamed entries from copies.

A copied user is unmanaged, but the set still rotates or removes a delivered credential in it.
Auth provider tokens that kubectl refreshed are preserved until the source has new ones.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from .._kubeconfig.document import get_mapping, get_string, list_auth_methods
from .._kubeconfig.markers import (
    OwnershipMarker,
    compute_token_digest,
    get_issued_token,
    get_marker,
    remove_marker,
    set_marker,
)
from .._kubeconfig.schema import FIELDS, KINDS, REFERENCES, JsonObject
from .._kubeconfig.workspace import list_managing_sets

if TYPE_CHECKING:
    from .._kubeconfig.workspace import EditableDocument, Workspace
    from .._sources.models import Bundle

_PROVIDER_TOKEN_KEYS = ("id-token", "refresh-token")
_PROVIDER_IDENTITY_KEYS = ("idp-issuer-url", "client-id")


def get_provider_tokens(user: JsonObject) -> dict[str, str]:
    config = _get_provider_config(user)
    return {key: config[key] for key in _PROVIDER_TOKEN_KEYS if get_string(config, key)}


def _get_provider_config(user: JsonObject) -> JsonObject:
    return get_mapping(get_mapping(user, "auth-provider"), "config")


def compute_token_digests(user: JsonObject) -> dict[str, str]:
    return {key: compute_token_digest(token) for key, token in get_provider_tokens(user).items()}


def preserve_refreshed_tokens(source_user: JsonObject, existing: JsonObject, marker: OwnershipMarker) -> JsonObject:
    """Return `source_user`, with the provider tokens of `existing` if those are refreshes of its own."""
    config, installed_tokens = _get_provider_config(source_user), get_provider_tokens(existing)
    if not installed_tokens or any(
        config.get(key) != _get_provider_config(existing).get(key) for key in _PROVIDER_IDENTITY_KEYS
    ):
        return source_user
    if not _has_refreshed_tokens(source_user, existing, marker):
        return source_user
    settings = {key: value for key, value in config.items() if key not in _PROVIDER_TOKEN_KEYS}
    return {
        **source_user,
        "auth-provider": {**source_user["auth-provider"], "config": {**settings, **installed_tokens}},
    }


def _has_refreshed_tokens(source_user: JsonObject, existing: JsonObject, marker: OwnershipMarker) -> bool:
    source_tokens, installed_tokens = get_provider_tokens(source_user), get_provider_tokens(existing)
    if marker.provider_tokens:
        recorded = marker.provider_tokens
        if recorded.keys() - source_tokens.keys():  # the source removed a token
            return False
        return all(
            token == installed_tokens.get(key) or compute_token_digest(token) == recorded.get(key)
            for key, token in source_tokens.items()
        )
    if not source_tokens:
        return True  # the installed tokens come from a local login
    if marker.delivered_as or "id-token" not in installed_tokens:
        return False
    return "id-token" not in source_tokens or _is_newer_token(installed_tokens["id-token"], source_tokens["id-token"])


def _is_newer_token(token: str, previous_token: str) -> bool:
    """Compare the JWT claims. Used if the marker has no digests of the delivered tokens."""
    from .._pki.jwt import get_token_expiry, get_token_subject

    expires_at, previous_expires_at = get_token_expiry(token), get_token_expiry(previous_token)
    return bool(expires_at and previous_expires_at and expires_at > previous_expires_at) and get_token_subject(
        token
    ) == get_token_subject(previous_token)


# The fields that contain or reference a credential.
_CREDENTIAL_KEYS = ("client-key", "client-key-data", "token", "tokenFile", "password", "exec")


class CopiedUser(NamedTuple):
    original_name: str
    original_body: JsonObject  # before this run's changes
    has_own_credential: bool  # the copy also has an unmanaged credential


def find_shared_auth_methods(user: JsonObject, other_user: JsonObject) -> set[str]:
    """Return the authentication methods for which both users have the same credential."""
    auth_methods = {
        FIELDS["user"][key].method for key in _CREDENTIAL_KEYS if user.get(key) and user[key] == other_user.get(key)
    }
    tokens = get_provider_tokens(other_user)
    if any(tokens.get(key) == token for key, token in get_provider_tokens(user).items()):
        auth_methods.add("auth-provider")
    return auth_methods


def sync_copied_users(workspace: Workspace, copies: dict[str, CopiedUser]) -> None:
    """Apply the rotation or removal of an original's credential to its copies."""
    for name, copy in copies.items():
        original_draft = next(
            (draft for draft in workspace.documents if _has_original(draft, copy.original_name)), None
        )
        original = original_draft.get_body("user", copy.original_name) if original_draft else None
        for draft in workspace.documents:
            body = draft.get_body("user", name) if draft.has_entry("user", name) else {}
            delivered_methods = find_shared_auth_methods(body, copy.original_body)
            if get_marker(body).delivered_as == copy.original_name and delivered_methods - find_shared_auth_methods(
                body, original or {}
            ):
                draft.put_entry("user", name, _replace_credential(body, delivered_methods, original))


def _has_original(draft: EditableDocument, name: str) -> bool:
    """An unmanaged user with the same `name` does not count."""
    return any(marker.sets and marker.matches_name(name) for marker in map(get_marker, draft.list_bodies("user", name)))


def _replace_credential(copy: JsonObject, delivered_methods: set[str], original: JsonObject | None) -> JsonObject:
    method_by_key = {key: field.method for key, field in FIELDS["user"].items() if field.method}
    other_fields = {key: value for key, value in copy.items() if method_by_key.get(key) not in delivered_methods}
    if original is None:
        return remove_marker(other_fields)
    # If the copy also has an unmanaged credential, only `delivered_methods` are updated.
    has_own_credential = any(other_fields.get(key) for key in method_by_key)
    updated_keys = {
        key for key, method in method_by_key.items() if method in delivered_methods or not has_own_credential
    }
    result = {**other_fields, **{key: value for key, value in original.items() if key in updated_keys}}
    return result if find_shared_auth_methods(result, original) else remove_marker(result)


class ManagedEntry(NamedTuple):
    draft: EditableDocument
    kind: str
    name: str  # in the file
    body: JsonObject
    mark: OwnershipMarker

    @property
    def delivered_name(self) -> str:
        return self.mark.delivered_as or self.name

    def put_body(self, body: JsonObject) -> None:
        self.draft.put_entry(self.kind, self.name, body)


class ManagedEntries(NamedTuple):
    entries: dict[str, list[ManagedEntry]]  # by kind, without copies
    renamed: dict[str, str]  # local context names, by delivered name
    copies: dict[str, CopiedUser]  # unmanaged users that still have a delivered credential


def list_set_entries(workspace: Workspace, kind: str, managed_by: str) -> list[ManagedEntry]:
    """Return every entry whose marker names `managed_by`, including shadowed entries and copies."""
    return [entry for entry in _list_marked_entries(workspace, kind) if managed_by in entry.mark.sets]


def _list_marked_entries(workspace: Workspace, kind: str) -> list[ManagedEntry]:
    entries = []
    for draft in workspace.documents:
        for name, body in draft.iter_entries(kind):
            marker = get_marker(body)
            if marker.sets:
                entries.append(ManagedEntry(draft, kind, name, body, marker))
    return entries


def collect_managed_entries(workspace: Workspace, bundle: Bundle, managed_by: str) -> ManagedEntries:
    """Return the entries owned by `managed_by`.

    Removes the ownership marker from copies in `workspace`, so that a copy is not later classified as a rename.
    """
    managed_entries = ManagedEntries({kind: [] for kind in KINDS}, {}, {})
    moved_entries: dict[str, list[ManagedEntry]] = {kind: [] for kind in KINDS}
    if not managed_by:
        return managed_entries
    for kind in KINDS:
        for entry in _list_marked_entries(workspace, kind):
            if entry.mark.matches_name(entry.name):
                if managed_by in entry.mark.sets:
                    managed_entries.entries[kind].append(entry)
            elif managed_by in entry.mark.sets or kind == "user":  # its original's owner may have changed
                moved_entries[kind].append(entry)
            elif entry.delivered_name in bundle[kind] and not list_managing_sets(
                workspace, kind, entry.name, entry.body
            ):
                entry.put_body(remove_marker(entry.body))  # a copy of another set's entry that this set will share
    for cluster in moved_entries["cluster"]:
        cluster.put_body(remove_marker(cluster.body))
    if moved_entries["user"]:
        _classify_moved_users(workspace, bundle, managed_entries, moved_entries, managed_by)
    if moved_entries["context"]:
        _classify_moved_contexts(workspace, bundle, managed_entries, moved_entries["context"])
    return managed_entries


def _classify_moved_users(
    workspace: Workspace,
    bundle: Bundle,
    managed_entries: ManagedEntries,
    moved_entries: dict[str, list[ManagedEntry]],
    managed_by: str,
) -> None:
    originals = {
        entry.name: entry.body
        for entry in reversed(_list_marked_entries(workspace, "user"))
        if entry.mark.matches_name(entry.name)
    }
    unmoved_contexts = {context.name for context in managed_entries.entries["context"]}
    renamed = [context for context in moved_entries["context"] if context.delivered_name not in unmoved_contexts]
    referenced_users = {get_string(context.body, "user") for context in managed_entries.entries["context"] + renamed}
    for user in moved_entries["user"]:
        original, source_entry = originals.get(user.delivered_name), bundle["user"].get(user.delivered_name)
        candidates = [body for body in (original, source_entry and source_entry["body"]) if body]
        matching_body = next((body for body in candidates if find_shared_auth_methods(user.body, body)), None)
        if matching_body:  # the copy keeps its marker, which identifies the original
            has_own_credential = find_shared_auth_methods(user.body, matching_body) != set(list_auth_methods(user.body))
            managed_entries.copies[user.name] = CopiedUser(user.delivered_name, matching_body, has_own_credential)
        elif managed_by not in user.mark.sets:
            continue
        elif not candidates and (user.name in referenced_users or get_issued_token(user.body)):
            managed_entries.entries["user"].append(user)  # renamed in an editor
        else:
            user.put_body(remove_marker(user.body))
            if not original:
                workspace.warnings.append(
                    f"{user.draft.path}: user {user.name!r} was copied from "
                    f"{user.delivered_name!r}, which no longer exists, "
                    "and is now unmanaged. If it still has the delivered credential, remove it."
                )


def _classify_moved_contexts(
    workspace: Workspace, bundle: Bundle, managed_entries: ManagedEntries, moved_entries: list[ManagedEntry]
) -> None:
    """Of several candidates for the renamed original, prefer the current context, then the first unedited one."""
    delivered_names = {context.name for context in managed_entries.entries["context"]}
    owned_keys = {(kind, entry.name) for kind in REFERENCES for entry in managed_entries.entries[kind]}
    current = workspace.current_context

    def rank_context(context: ManagedEntry) -> tuple[bool, bool]:
        return context.name != current, get_string(context.body, "namespace") != context.mark.namespace

    for context in sorted(moved_entries, key=rank_context):
        is_shadowed = workspace.find_document("context", context.name) is not context.draft
        if (
            context.delivered_name in delivered_names
            or is_shadowed
            or _has_unmanaged_reference(workspace, bundle, context, owned_keys)
        ):
            context.put_body(remove_marker(context.body))
        else:
            delivered_names.add(context.delivered_name)
            managed_entries.entries["context"].append(context)
            managed_entries.renamed[context.delivered_name] = context.name


def _has_unmanaged_reference(
    workspace: Workspace, bundle: Bundle, context: ManagedEntry, owned_keys: set[tuple[str, str]]
) -> bool:
    """Whether `context` was edited to reference an unmanaged cluster or user."""
    source_entry = bundle["context"].get(context.delivered_name)
    for kind in REFERENCES:
        name = get_string(context.body, kind)
        draft = workspace.find_document(kind, name)
        if not draft or (kind, name) in owned_keys or (source_entry and source_entry["body"].get(kind, name) == name):
            continue
        if not list_managing_sets(workspace, kind, name, draft.list_bodies(kind, name)[0]):
            return True
    return False


def set_delivered_name(entry: ManagedEntry, name: str) -> None:
    entry.put_body(set_marker(entry.body, entry.mark._replace(delivered_as=name)))

"""The requests and responses that pass between the controller and a host, for tasks that write kubeconfigs."""

from __future__ import annotations

from typing import Literal, TypedDict

from .._merge.edit import Edit, MergeOptions
from .._sources.models import SourcePayload


class FileOptions(TypedDict, total=False):
    """The path, ownership and mode of a target file."""

    path: str
    owner: str
    group: str
    mode: int
    source_files: list[str]  # SourceDocument's `identity` for each of the task's source files
    default_file: bool  # the task has no path: use ~/.kube/config, never the KUBECONFIG list
    preserve_owner: bool  # use the privileges of `owner`, but do not change the file's owner
    split: bool  # `path` is a directory; `expand_split_job` sets the next two keys for each file
    split_context: str  # the context of this file
    previous_path: str  # its file before a rename, which is moved to `path`


class WriteOptions(TypedDict):
    check_mode: bool
    diff: bool
    backup: bool
    lock_timeout: float


class EditRequest(WriteOptions):
    target: FileOptions
    edits: list[Edit]


class MergeJob(TypedDict):
    """The merge options for one target."""

    target: FileOptions
    plan: MergeOptions


class ConfigRequest(WriteOptions):
    job: MergeJob
    sources: list[SourcePayload]


class ChangeResult(TypedDict, total=False):
    changed: bool
    failed: bool
    msg: str
    path: str
    added: dict[str, list[str]]  # by section
    updated: dict[str, list[str]]
    removed: dict[str, list[str]]
    kept: dict[str, list[str]]
    unusable: dict[str, list[str]]
    left: dict[str, list[str]]  # after `absent`: the remaining contexts, by owning set ("" for none)
    deleted: bool  # the file of a revoked context, in a split directory
    moved_from: str  # the previous split file of a renamed context
    dangling: list[str]
    current_context: str
    backup_file: str
    backup_files: list[str]
    diff: list[dict[str, str]]
    warnings: list[str]


class GrantedAccount(TypedDict):
    """One of a person's ServiceAccounts, with the data that a host needs to check the installed tokens."""

    uid: str
    contexts: dict[str, str]  # those that use it, each with its default namespace or ""
    fresh_token_paths: dict[
        str, str
    ]  # for tokens that need no renewal: the file that each was issued for, by Secret uid
    may_issue: bool  # if false, the host does not request a token
    # The claims that the server requires of a token. Each is empty if unknown.
    key_ids: list[str]
    issuer: str
    audiences: list[str]


class MissingToken(TypedDict):
    account: str  # a key of TargetRequest's `accounts`
    contexts: list[str]  # those that have no fresh token
    installed_uids: list[str]  # the Secret uids of all of this account's tokens in the file
    replaces: str  # the uid among those that the new token replaces, or ""


class NewToken(TypedDict):
    token: str
    contexts: list[str]  # those that may use it; empty if no token could be issued
    installed_uids: list[str]  # from the MissingToken; any other token in the file is from a concurrent run


class _RequiredTargetKeys(TypedDict):
    job: MergeJob
    sources: list[SourcePayload]  # for this target alone


class TargetRequest(_RequiredTargetKeys, total=False):
    """The part of a DeliverRequest that concerns one target."""

    allowed_patterns: list[str]  # names and globs of the allowed contexts of the common sources; if omitted, all
    granted_patterns: list[str]  # as the grants write them, for the contexts of an unavailable source
    expired_contexts: list[str]  # suffixed contexts past their deadline, which `granted_patterns` may still match
    exempt_source_ids: list[str]  # of the sources whose contexts need no grant
    accounts: dict[str, GrantedAccount]
    is_reader: bool  # the sources have read-only credentials instead of the issuers'
    new_tokens: dict[str, dict[str, NewToken]]  # by file, then account; if set, only these files are processed


class DeliverRequest(WriteOptions):
    sources: list[SourcePayload]
    targets: list[TargetRequest]
    exclusive: str  # the set to remove from Unix users that are not targets, or ""


class InstalledToken(TypedDict):
    """The claims and location of a token in a file. The token value never leaves the host."""

    secret_uid: str
    account_uid: str
    key_id: str
    issuer: str
    audiences: list[str]
    issued: float
    expires: float
    context: str  # that it was delivered for
    source: str  # the id of that context's source
    servers: list[str]  # the server URLs of the contexts that use it


class TokenReport(TypedDict):
    """The credentials in one file, before and after the write."""

    missing_tokens: list[MissingToken]
    before: list[InstalledToken]
    after: list[InstalledToken]
    removed_shared_users: list[str]  # removed user entries whose static credential is still valid


class FileResult(ChangeResult, total=False):
    """As the role returns it."""

    owner: str
    person: str
    tokens_issued: list[str]  # by context
    tokens_renewed: list[str]
    tokens_ended: list[str]
    # These three are for exports.
    delivered: list[str]  # the contexts that were passed to a command
    waits_for: list[str]  # the contexts that must be available before the command runs
    is_unread: bool


# finished: the file matches the response, even if part of its job failed. unread: its tokens are unknown.
# needs tokens: it was read and not written. unfinished: it was read, and may or may not have been written.
DeliveryStatus = Literal["finished", "needs tokens", "unfinished", "unread"]


class FileResponse(TypedDict):
    target_index: int | None  # index in `deliveries`; None for a Unix user that is not a target
    file: str  # the real path; empty if the job failed before it was resolved
    status: DeliveryStatus
    result: FileResult
    tokens: TokenReport


class DeliverResult(TypedDict):
    files: list[FileResponse]
    source_warnings: list[str]


def build_unread_response(target_index: int | None, result: FileResult) -> FileResponse:
    tokens: TokenReport = {"missing_tokens": [], "before": [], "after": [], "removed_shared_users": []}
    return {"target_index": target_index, "file": "", "status": "unread", "result": result, "tokens": tokens}

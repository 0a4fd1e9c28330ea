"""Requests and results of info, audit_info and tidy."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from .._targets.models import ChangeResult, FileOptions, WriteOptions

if TYPE_CHECKING:
    from .._http.client import VerificationResult
    from .._kubeconfig.schema import JsonObject
    from .._merge.tidy import RemovalDecision, TidyRules
    from .describe import FileFacts
    from .problems import Problem


class CheckOptions(TypedDict):
    now: float
    expiry_days: int
    verify: bool
    allow_exec: bool
    timeout: float


class InfoRequest(CheckOptions):
    target: FileOptions
    select: list[str] | None
    reveal: bool


class InfoResult(TypedDict, total=False):
    changed: bool
    current_context: str
    files: list[FileFacts]
    clusters: list[JsonObject]
    users: list[JsonObject]
    contexts: list[JsonObject]
    problems: list[Problem]
    config: JsonObject
    warnings: list[str]


class AuditRequest(CheckOptions):
    owners: list[str]
    paths: list[str]


class _OptionalRowFields(TypedDict, total=False):
    verify: VerificationResult


class AuditRow(_OptionalRowFields):
    """A context, an unreferenced user or an unreadable file. Unknown values are empty."""

    owner: str
    file: str
    name: str
    cluster: str
    user: str
    server: str
    identity: str
    method: str
    expires: str
    renewed_by: str
    rights: str  # admin or limited as reported by the server, otherwise unknown
    admin_groups: list[str]
    cluster_admin: bool  # according to `rights` or `admin_groups`
    managed_by: list[str]
    credential_ids: list[str]  # method:digest; the controller replaces the digest with an HMAC before returning it
    problems: list[Problem]


class AuditResult(TypedDict):
    changed: bool
    contexts: list[AuditRow]
    unused_users: list[AuditRow]
    ran_as_root: bool
    unmatched: list[str]
    warnings: list[str]


class TidyRequest(WriteOptions):
    target: FileOptions
    rules: TidyRules
    now: float
    timeout: float


class TidyResult(ChangeResult):
    removals: list[RemovalDecision]
    spared: list[RemovalDecision]

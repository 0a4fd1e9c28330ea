"""The records that pass between the stages of the distribute role. CONTRIBUTING.md has the data flow."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from ...module_utils._http.settings import ConnectionSettings
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._rbac.models import (
    AccessChange,
    ContextGrant,
    ObservedState,
    Revocation,
    ServiceAccount,
    TokenSecret,
    TokenSpec,
)
from ...module_utils._sources.models import Bundle, Source, SourcePayload
from ...module_utils._targets.models import FileOptions, FileResult, GrantedAccount, InstalledToken, MissingToken

ROLE_NAME = "kubeconfig.kit.distribute"


class Mode(StrEnum):
    APPLY = "apply"
    CHECK = "check"
    READ = "read"  # check mode with a read-only issuer: distribute_reader


class DestinationKind(StrEnum):
    """Stored in the `destination` annotation of token Secrets."""

    FILE = "file"
    SECRET = "secret"
    COMMAND = "command"


@dataclass(frozen=True)
class Diagnostics:
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __add__(self, other: Diagnostics) -> Diagnostics:
        return Diagnostics(self.errors + other.errors, self.warnings + other.warnings)


def merge_diagnostics(items: Iterable[Diagnostics]) -> Diagnostics:
    merged = Diagnostics()
    for item in items:
        merged.errors.extend(item.errors)
        merged.warnings.extend(item.warnings)
    return merged


# Options


@dataclass(frozen=True, kw_only=True)
class Recipient:
    """The options that a target and an export have in common."""

    person: str = ""  # with grants, required unless `login` is true
    login: bool = False
    contexts: list[str] | None = None  # None selects all
    current_context: str | None = None
    token_lifetime: int = 0  # in seconds

    @property
    def target_annotation(self) -> str:
        """Identifies the recipient on its token Secrets without a request to its host. A stored format."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class TargetOptions(Recipient):
    """One file, or one split directory, of distribute_targets."""

    file: FileOptions
    is_absent: bool = False
    sources: list[Source] = field(default_factory=list)

    @property
    def target_annotation(self) -> str:
        return f"{self.file.get('owner') or self.person}:{os.path.normpath(self.file.get('path', '~/.kube/config'))}"


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Recipient):
    """One item of distribute_exports. An invalid one has `error`, and whichever of name, person and login parsed."""

    name: str
    kind: str = ""  # a DestinationKind
    settings: JsonObject = field(default_factory=dict)  # the options of its kind
    has_default_name: bool = False  # derived from its location, so that moving it makes it another export
    error: str = ""

    @property
    def target_annotation(self) -> str:
        return f"{self.person}:{os.path.normpath(self.name)}"

    @property
    def title(self) -> str:
        return format_export_title(self.name or "(with no name)")


def format_export_title(name: str) -> str:
    return f"export {name}"


@dataclass(frozen=True)
class ControllerOptions:
    """For the requests, exec plugins and commands that run on the controller."""

    timeout: float
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class HostOptions:
    """The role's variables for one host, validated."""

    managed_by: str
    sources: list[Source]  # empty if the host needs none
    grants: list[ContextGrant]  # empty if the sources' own credentials are distributed
    targets: list[TargetOptions]  # without those that `errors` affect
    exports: list[ExportOptions]  # including invalid ones
    resend: list[str]
    token_lifetime: int  # 0 if invalid
    revocations: list[Revocation]
    controller: ControllerOptions
    exclusive: bool
    reader: bool
    prune: bool
    on_conflict: str
    backup: bool
    lock_timeout: float
    errors: list[str]  # in variables outside the access spec, which must not delay a revocation


@dataclass(frozen=True, kw_only=True)
class OptionsResult:
    """What the gather task stores for the deliver task: a host's options, or `error`."""

    options: HostOptions | None = None
    error: str = ""
    plan_path: str = ""  # set even with `error`, so that the plan lists the host
    has_claimed_sources: bool = False


@dataclass(frozen=True, kw_only=True)
class AccessSpec:
    """The input of the controller phase. It does not depend on which host's worker builds it."""

    host: str  # whose sources and controller options it has
    digest: str  # equal for hosts with the same grants, exports and issuing sources
    managed_by: str
    sources: list[Source]
    grants: list[ContextGrant]
    exports: list[ExportOptions]
    revocations: list[Revocation]
    resend: list[str]  # from all hosts of the run
    export_token_lifetime: int  # for exports without token_lifetime; 0 if invalid
    controller: ControllerOptions
    inventory_hosts: set[str]
    run_hosts: set[str]  # the play's, after --limit


# Sources


@dataclass(frozen=True)
class LoadedSource:
    source: Source
    bundle: Bundle | None = None  # None if `error` is set, or the source has remote_src
    source_files: list[str] = field(default_factory=list)
    error: str = ""
    warnings: list[str] = field(default_factory=list)


# Clusters


@dataclass(frozen=True)
class Issuer:
    """One context of an issuing source."""

    context: str
    source: Source
    bundle: Bundle  # includes the credential, so it is never sent to a host
    settings: ConnectionSettings


@dataclass(frozen=True)
class ConnectionOptions:
    managed_by: str
    mode: Mode
    controller: ControllerOptions


@dataclass(frozen=True)
class ObservedContext:
    issuer: Issuer
    state: ObservedState
    clock_offset: float  # server time minus controller time


@dataclass(frozen=True)
class ObservedCluster:
    contexts: dict[str, ObservedContext]  # those that lead to this cluster and responded, by name
    unavailable_contexts: list[str]  # those that led to it in the previous run, and cannot be read now

    @property
    def label(self) -> str:
        return next(iter(self.contexts))

    @property
    def observation(self) -> ObservedContext:
        """Prefers a context whose credential can list bindings."""
        return min(self.contexts.values(), key=lambda context: bool(context.state.binding_list_error))


@dataclass(frozen=True)
class ResolvedGrant:
    grant: ContextGrant
    issuing_contexts: list[str]  # the role is bound on their clusters
    shared_contexts: list[str]  # delivered with the source's own credential
    rejected_contexts: list[str]  # not granted; files that have them retain them
    rejection_error: str  # why no role is bound on the clusters of `rejected_contexts`
    unresolved_error: str  # set if a context name matches nothing, and so may refer to any cluster


@dataclass(frozen=True)
class GrantResolution:
    active_grants: list[ResolvedGrant]
    expired_grants: list[ContextGrant]
    notices: list[str]  # for the summary
    diagnostics: Diagnostics


@dataclass(frozen=True, kw_only=True)
class ReconciledCluster:
    issuers: list[Issuer]  # one for each context that leads to it
    unavailable_contexts: list[str]
    token_settings: dict[str, Any]  # a TokenSettings as a dict, which is merged into each GrantedAccount
    observed_at: float  # server time; the token index may lack what was created later
    clock_offset: float
    export_namespaces: list[str]  # as recorded on the set's Namespace
    digest: str  # of the cluster's state after reconciliation; empty in check mode and after an error

    @cached_property
    def contexts(self) -> list[str]:
        return [issuer.context for issuer in self.issuers]

    @property
    def is_optional(self) -> bool:
        return all(issuer.source["optional"] for issuer in self.issuers)

    def get_server_time(self) -> float:
        return time.time() + self.clock_offset


class RecordedExport(NamedTuple):
    """An export, as its token Secrets record it."""

    kind: str
    name: str
    person: str


@dataclass(frozen=True, kw_only=True)
class AccessState:
    """The clusters after reconciliation. Every host's worker reads it."""

    connection_options: ConnectionOptions
    clusters: dict[str, ReconciledCluster]  # by label, which is the name of the first context
    active_grants: list[ResolvedGrant]
    moved_exports: dict[RecordedExport, list[str]]  # removed exports, each with the new ones that may replace it
    diagnostics: Diagnostics


@dataclass(frozen=True)
class AccessChanges:
    """What reconciliation did. Only the host whose worker ran it reports this."""

    by_cluster: dict[str, list[AccessChange]]  # has a key for each cluster that was written to
    notices: list[str]
    warnings: list[str]


# Tokens


class AccountState(NamedTuple):
    """One of a person's ServiceAccounts on one cluster."""

    cluster: str
    account: ServiceAccount
    namespaces: list[str]  # in which it has a role; "" stands for cluster-wide
    until: int

    @property
    def key(self) -> str:
        return f"{self.account.name} on {self.cluster}"


class ClusterToken(NamedTuple):
    cluster: str
    secret: TokenSecret


@dataclass(frozen=True, kw_only=True)
class TokenIndex:
    """The ServiceAccounts and token Secrets that concern one destination: a host or an export."""

    kind: str  # a DestinationKind
    name: str
    clusters: dict[str, ReconciledCluster]
    accounts: dict[str, list[AccountState]]  # by person
    tokens: list[ClusterToken]  # the valid ones
    known_uids: frozenset[str]  # of every token Secret that this run has seen or created, valid or not

    def add_tokens(self, tokens: list[ClusterToken]) -> TokenIndex:
        all_tokens = list(dict.fromkeys(self.tokens + tokens))
        return replace(self, tokens=all_tokens, known_uids=self.known_uids.union(token.secret.uid for token in tokens))

    def remove_tokens(self, tokens: list[ClusterToken]) -> TokenIndex:
        removed_tokens = set(tokens)
        return replace(self, tokens=[token for token in self.tokens if token not in removed_tokens])

    def list_path_tokens(self, path: str) -> list[ClusterToken]:
        return self._tokens_by_path.get(path, [])

    def list_account_secrets(self, account: AccountState) -> list[TokenSecret]:
        return self._secrets_by_account.get((account.cluster, account.account.uid), [])

    @cached_property
    def signing_key_ids(self) -> set[str]:
        return {key_id for cluster in self.clusters.values() for key_id in cluster.token_settings["key_ids"]}

    @cached_property
    def _tokens_by_path(self) -> dict[str, list[ClusterToken]]:
        by_path: dict[str, list[ClusterToken]] = {}
        for token in self.tokens:
            by_path.setdefault(token.secret.destination.path, []).append(token)
        return by_path

    @cached_property
    def _secrets_by_account(self) -> dict[tuple[str, str], list[TokenSecret]]:
        by_account: dict[tuple[str, str], list[TokenSecret]] = {}
        for cluster, secret in self.tokens:
            by_account.setdefault((cluster, secret.account_uid), []).append(secret)
        return by_account


@dataclass(frozen=True)
class PendingToken:
    """A token that is to be issued."""

    cluster: str
    spec: TokenSpec
    missing_token: MissingToken
    bundle: Bundle  # the recipient's entries for its contexts, with which the token is verified


@dataclass(frozen=True)
class IssuedToken:
    pending_token: PendingToken
    token: str = field(repr=False)  # empty in check mode
    secret: TokenSecret
    contexts: list[str]  # those whose servers accept it


@dataclass(frozen=True)
class TokenRequests:
    """The token requests of one kubeconfig."""

    pending_tokens: list[PendingToken] = field(default_factory=list)
    issued_tokens: list[IssuedToken] = field(default_factory=list)
    expiring_contexts: list[str] = field(default_factory=list)  # too near their deadline for a new token
    diagnostics: Diagnostics = field(default_factory=Diagnostics)


@dataclass(frozen=True, kw_only=True)
class TokenUsage:
    """The issued tokens in one kubeconfig, before and after this run."""

    path: str  # the file's real path, or the export's name
    is_read: bool = True  # if false, its tokens are unknown
    is_final: bool = True  # if false, the write is deferred or its outcome is unknown
    initial_tokens: list[InstalledToken] = field(default_factory=list)  # before any token was issued
    tokens_before_write: list[InstalledToken] = field(default_factory=list)
    tokens_after_write: list[InstalledToken] = field(default_factory=list)
    retained_uids: list[str] = field(default_factory=list)  # of tokens that an export's consumer may still have
    removed_shared_users: list[str] = field(default_factory=list)
    requests: TokenRequests = field(default_factory=TokenRequests)

    @cached_property
    def installed_uids(self) -> set[str]:
        """The Secret uids of the tokens in the kubeconfig now, or in check mode of those that would be."""
        predicted_uids = {issued.secret.uid for issued in self.requests.issued_tokens if not issued.token}
        return predicted_uids.union(token["secret_uid"] for token in self.tokens_after_write)


# Delivery


@dataclass(frozen=True, kw_only=True)
class Catalog:
    """What distribute_sources and distribute_grants make available to recipients."""

    sources: list[LoadedSource]  # with grants, issuing sources are without their credentials
    bundle: Bundle  # all of `sources`, merged
    grants: list[ContextGrant] = field(default_factory=list)
    active_grants: dict[str, list[ResolvedGrant]] = field(default_factory=dict)  # by person
    suffixed_contexts: list[str] = field(default_factory=list)  # also of expired grants, which targets may still name
    revocations: list[Revocation] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class GrantedAccess:
    """The part of a Selection that exists only with grants."""

    accounts: dict[str, GrantedAccount]  # by AccountState.key
    granted_patterns: list[str]  # as the grants write them, for the contexts of an unavailable source
    expired_contexts: list[str]  # suffixed contexts past their deadline, which `granted_patterns` may still match
    exempt_source_ids: list[str]  # of the sources whose contexts need no grant
    derived_bundle: Bundle  # the selected contexts that have a suffix or a login


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The contexts of one target or export."""

    recipient: Recipient
    patterns: list[str] | None = None  # None selects all that are allowed
    current_context: str | None = None
    allowed_patterns: list[str] | None = None  # of the catalog's contexts; None allows all
    catalog_contexts: list[str] | None = field(default_factory=list)  # those to send; None sends every entry
    payloads: list[SourcePayload] = field(default_factory=list)  # sent for this recipient alone
    source_files: list[str] = field(default_factory=list)
    retained_contexts: list[str] = field(default_factory=list)  # cannot be delivered now, and must not be pruned
    unavailable_source_ids: list[str] = field(default_factory=list)
    access: GrantedAccess | None = None
    error: str = ""  # fails the recipient after its valid contexts are written
    diagnostics: Diagnostics = field(default_factory=Diagnostics)


@dataclass(frozen=True)
class WrittenKubeconfig:
    """A file or an export after a write attempt, which may be deferred or fail, and before tokens are revoked."""

    selection: Selection | None  # None for a file that distribute_exclusive prunes
    result: FileResult
    usage: TokenUsage

    @property
    def person(self) -> str:
        return self.selection.recipient.person if self.selection else ""


class RenewalWindow(NamedTuple):
    """The first token to expire is renewed by any run after `start`, and must be renewed by `end`."""

    start: float
    end: float


@dataclass(frozen=True)
class KubeconfigResult:
    result: FileResult
    notes: list[str] = field(default_factory=list)  # for its summary line


@dataclass(frozen=True, kw_only=True)
class DeliveryResult:
    """The result for one host or one export."""

    kubeconfigs: list[KubeconfigResult] = field(default_factory=list)
    revoked_contexts: dict[str, list[str]] = field(default_factory=dict)  # by path, for kubeconfigs that were not read
    has_changed_tokens: bool = False
    renewal: RenewalWindow | None = None
    diagnostics: Diagnostics = field(default_factory=Diagnostics)

    @property
    def errors(self) -> list[str]:
        results = [kubeconfig.result for kubeconfig in self.kubeconfigs]
        return self.diagnostics.errors + [result["msg"] for result in results if result.get("failed")]


@dataclass(frozen=True, kw_only=True)
class HostResult:
    delivery: DeliveryResult = field(default_factory=DeliveryResult)
    error: str = ""  # why the host as a whole failed
    is_unreachable: bool = False
    facts: dict[str, str] = field(default_factory=dict)  # the discovered interpreter


@dataclass(frozen=True)
class DeletedSecret:
    """An exported Secret that was deleted because its export was removed or moved."""

    export_name: str
    description: str
    diff: list[dict[str, str]]


@dataclass(frozen=True, kw_only=True)
class ExportResults:
    """What the exports did. Only the host whose worker ran them reports this."""

    deliveries: list[DeliveryResult] = field(default_factory=list)
    deleted_secrets: list[DeletedSecret] = field(default_factory=list)
    has_changed_records: bool = False
    errors: list[str] = field(default_factory=list)  # besides those of `deliveries`


@dataclass(frozen=True, kw_only=True)
class ControllerResult:
    state: AccessState
    access_changes: AccessChanges | None  # None unless this worker reconciled the clusters
    export_errors: list[str] = field(default_factory=list)
    export_renewal: RenewalWindow | None = None
    exports: ExportResults | None = None  # None unless this worker ran the exports


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """The results of all stages of one host's deliver task."""

    host: HostResult
    diagnostics: Diagnostics = field(default_factory=Diagnostics)  # of the host's options and sources
    shared_errors: list[str] = field(default_factory=list)  # that every host of the play has
    skipped_sources: list[str] = field(default_factory=list)  # a warning for each unavailable optional source
    controller: ControllerResult | None = None  # None without grants
    catalog: Catalog | None = None


# Plans


class FileChange(NamedTuple):
    template: str  # a trusted format string, with {} for `names`
    names: tuple[str, ...] = ()  # untrusted: they may come from a host
    is_loss: bool = False


class SharedGrant(NamedTuple):
    """A context that a person gets with its source's credential. No cluster records that."""

    context: str
    person: str
    has_secret: bool | None  # None for a remote_src source, which only hosts read


@dataclass(frozen=True, kw_only=True)
class HostPlan:
    """One host's part of distribute_plan."""

    host: str
    managed_by: str
    check_mode: bool
    is_unreachable: bool = False
    clusters: list[str] = field(default_factory=list)  # those that were read
    access_changes: dict[str, list[AccessChange]] = field(default_factory=dict)  # by cluster
    read_file_count: int = 0
    file_changes: list[tuple[FileChange, str]] = field(default_factory=list)  # each with its file or export
    errors: list[str] = field(default_factory=list)  # what failed, or was not read
    warnings: list[str] = field(default_factory=list)
    has_targets: bool = False
    shared_grants: list[SharedGrant] = field(default_factory=list)  # only from the host that reconciled the clusters


@dataclass(frozen=True)
class PlanDocument:
    hosts: list[HostPlan]  # one for each host in each run of the role
    missing_hosts: list[str]  # of the play, that did not finish one of those runs
    limit: str  # as given to --limit
    created_at: float

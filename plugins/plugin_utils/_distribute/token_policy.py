"""Which tokens to issue, retain and revoke, and when the next renewal is due. No I/O."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import NamedTuple, cast

from ...module_utils._pki.jwt import format_rfc3339
from ...module_utils._rbac.expiry import (
    MIN_DEADLINE_SECONDS,
    MIN_LIFETIME_SECONDS,
    compute_max_lifetime,
    compute_renewal_deadline,
    compute_renewal_start,
    expires_at_deadline,
    is_fresh,
    outlives_deadline,
)
from ...module_utils._rbac.models import ContextGrant, DestinationId, TokenSecret, TokenSpec
from ...module_utils._rbac.plan import matches_namespace
from ...module_utils._targets.models import GrantedAccount, MissingToken, NewToken
from .grants import add_suffix
from .models import (
    AccountState,
    Catalog,
    ClusterToken,
    Diagnostics,
    PendingToken,
    Recipient,
    RenewalWindow,
    ResolvedGrant,
    Selection,
    TargetOptions,
    TokenIndex,
    TokenRequests,
    TokenUsage,
    WrittenKubeconfig,
)

_IN_FLIGHT_SECONDS = 600  # for this long, a concurrent run may still deliver a token that it issued
_CLOCK_TOLERANCE_SECONDS = 2  # the server's timestamps are whole seconds


# Issuing


def build_granted_accounts(
    recipient: Recipient, grants: list[ResolvedGrant], contexts: set[str], index: TokenIndex, *, is_revoked: bool
) -> dict[str, GrantedAccount]:
    """Describe the ServiceAccounts that `contexts` use, so that a host can check the tokens in its files by itself."""
    granted_accounts = {}
    for account in index.accounts[recipient.person]:
        cluster, suffix = index.clusters[account.cluster], account.account.suffix
        account_grants = [resolved for resolved in grants if resolved.grant["suffix"] == suffix]
        namespaces = {
            add_suffix(name, suffix): _choose_default_namespace(context_grants, account.namespaces)
            for name in cluster.contexts
            if add_suffix(name, suffix) in contexts
            and (context_grants := [resolved for resolved in account_grants if name in resolved.issuing_contexts])
        }
        if namespaces:
            now = cluster.get_server_time()
            fields = {
                "uid": account.account.uid or "(none yet)",
                "contexts": namespaces,
                "fresh_token_paths": {
                    secret.uid: secret.destination.path
                    for secret in index.list_account_secrets(account)
                    if is_fresh(secret, recipient.token_lifetime, account.until, now)
                },
                "may_issue": not is_revoked and not _is_deadline_too_near(account, now),
            }
            granted_accounts[account.key] = cast(GrantedAccount, fields | cluster.token_settings)
    return granted_accounts


def plan_token_requests(
    selection: Selection, path: str, missing_tokens: list[MissingToken], catalog: Catalog, index: TokenIndex
) -> TokenRequests:
    """Return a request for each of `missing_tokens` that may be issued to the kubeconfig at `path`."""
    if not (missing_tokens and selection.access):
        return TokenRequests()
    recipient = selection.recipient
    accounts = {account.key: account for account in index.accounts[recipient.person]}
    destination = DestinationId(index.kind, index.name, path, recipient.target_annotation)
    derived_bundle = selection.access.derived_bundle
    pending_tokens, expiring_contexts, warnings = [], [], []
    for missing in missing_tokens:
        account = accounts[missing["account"]]
        if selection.access.accounts[account.key]["may_issue"]:
            spec = TokenSpec(account.account, destination, recipient.token_lifetime, account.until, missing["replaces"])
            # An account has a suffix for all of its contexts, or for none.
            bundle = derived_bundle if account.account.suffix else catalog.bundle
            pending_tokens.append(PendingToken(account.cluster, spec, missing, bundle))
        elif _is_deadline_too_near(account, index.clusters[account.cluster].get_server_time()):
            expiring_contexts += missing["contexts"]
            warnings.append(
                f"{recipient.person} gets no new token for {', '.join(missing['contexts'])}: until is "
                f"{format_rfc3339(account.until)}, and a token requires at least "
                f"{MIN_DEADLINE_SECONDS // 60} minutes. Set a later until."
            )
    return TokenRequests(pending_tokens, [], expiring_contexts, Diagnostics(warnings=warnings))


def index_new_tokens(requests: TokenRequests) -> dict[str, NewToken]:
    """Return a NewToken for each pending token, by account key. Its `contexts` is empty if issuing failed."""
    new_tokens: dict[str, NewToken] = {
        pending.missing_token["account"]: {
            "token": "",
            "contexts": [],
            "installed_uids": pending.missing_token["installed_uids"],
        }
        for pending in requests.pending_tokens
    }
    for issued in requests.issued_tokens:
        new_tokens[issued.pending_token.missing_token["account"]].update(
            {"token": issued.token, "contexts": issued.contexts}
        )
    return new_tokens


def list_issued_tokens(all_requests: list[TokenRequests]) -> list[ClusterToken]:
    return [
        ClusterToken(issued.pending_token.cluster, issued.secret)
        for requests in all_requests
        for issued in requests.issued_tokens
    ]


def _is_deadline_too_near(account: AccountState, now: float) -> bool:
    return compute_max_lifetime(account.until, MIN_LIFETIME_SECONDS, now) < MIN_LIFETIME_SECONDS


def _choose_default_namespace(grants: list[ResolvedGrant], bound_namespaces: list[str]) -> str:
    """Choose among the namespaces with an actual binding, since a grant may have failed. "" if one is cluster-wide."""
    if not bound_namespaces or "" in bound_namespaces:
        return ""
    named = [name for resolved in grants for name in resolved.grant["namespaces"] if name in bound_namespaces]
    matched = (name for resolved in grants for name in bound_namespaces if matches_namespace(resolved.grant, name, ()))
    return named[0] if named else next(matched, bound_namespaces[0])


# Revoking


class ClusterTokenUsage(NamedTuple):
    """The part of a TokenUsage that concerns one cluster."""

    person: str
    now: float
    installed_uids: Collection[str]
    is_final: bool = True
    requested_account_uids: Collection[str] = ()
    issued_uids: Collection[str] = ()  # by this run
    is_concurrently_modified: bool = (
        False  # another run wrote a token to the kubeconfig after this one read the cluster
    )
    has_unavailable_context: bool = False  # that context may still need a token


def find_obsolete_tokens(kubeconfig: WrittenKubeconfig, index: TokenIndex) -> list[ClusterToken]:
    """Return the tokens that were issued for `kubeconfig`, and that it no longer needs."""
    usage = kubeconfig.usage
    tokens = index.list_path_tokens(usage.path) if usage.is_read else []
    obsolete_tokens = []
    for label in dict.fromkeys(token.cluster for token in tokens):
        cluster = index.clusters[label]
        account_uids = {
            pending.spec.account.uid for pending in usage.requests.pending_tokens if pending.cluster == label
        }
        cluster_usage = ClusterTokenUsage(
            person=kubeconfig.person,
            now=cluster.get_server_time(),
            installed_uids=usage.installed_uids.union(usage.retained_uids),
            is_final=usage.is_final,
            requested_account_uids=account_uids,
            issued_uids={issued.secret.uid for issued in usage.requests.issued_tokens},
            is_concurrently_modified=any(
                token["account_uid"] in account_uids
                and token["issued"] >= cluster.observed_at - _CLOCK_TOLERANCE_SECONDS
                and token["secret_uid"] not in index.known_uids
                for token in usage.tokens_before_write
            ),
            has_unavailable_context=bool(cluster.unavailable_contexts),
        )
        secrets = [token.secret for token in tokens if token.cluster == label]
        obsolete_tokens += [ClusterToken(label, secret) for secret in filter_obsolete_secrets(secrets, cluster_usage)]
    return obsolete_tokens


def filter_obsolete_secrets(secrets: list[TokenSecret], usage: ClusterTokenUsage) -> list[TokenSecret]:
    """A token is retained while it is installed, while an installed token replaced it (running processes may still use
    it), and while a concurrent run may be about to write it.
    """
    retained_uids = _add_predecessors(secrets, usage.installed_uids)
    installed_account_uids = {secret.account_uid for secret in secrets if secret.uid in usage.installed_uids}

    def may_be_delivered(secret: TokenSecret) -> bool:
        if secret.account_uid in installed_account_uids:
            return secret.replaces in usage.installed_uids  # the first run to write wins: see choose_tokens
        is_needed = secret.account_uid in usage.requested_account_uids or usage.has_unavailable_context
        return secret.person == usage.person and is_needed

    def is_obsolete(secret: TokenSecret) -> bool:
        if secret.uid in usage.issued_uids:
            return usage.is_final
        if usage.is_concurrently_modified and secret.person == usage.person:  # `secrets` lacks the other run's token
            return False
        return secret.created < usage.now - _IN_FLIGHT_SECONDS or (usage.is_final and not may_be_delivered(secret))

    return [secret for secret in secrets if secret.uid not in retained_uids and is_obsolete(secret)]


def find_absent_target_tokens(targets: list[TargetOptions], index: TokenIndex) -> list[ClusterToken]:
    """Matches on the `target` and `path` annotations, so the host need not be reachable."""
    absent_names: set[str] = set()
    present_names: set[str] = set()
    for target in targets:
        (absent_names if target.is_absent else present_names).update(
            [target.target_annotation, target.file.get("path", "")]
        )
    absent_names -= {"", *present_names}
    return [
        token
        for token in index.tokens
        if absent_names.intersection([token.secret.destination.path, token.secret.destination.target])
    ]


def find_deleted_file_tokens(kubeconfigs: list[WrittenKubeconfig], index: TokenIndex) -> list[ClusterToken]:
    """Return the tokens of files that were renamed or deleted in a split directory, which the host did not report."""
    split_files = [
        (target.target_annotation, kubeconfig.usage)
        for kubeconfig in kubeconfigs
        if kubeconfig.selection
        and isinstance(target := kubeconfig.selection.recipient, TargetOptions)
        and target.file.get("split")
    ]
    incomplete_targets = {name for name, usage in split_files if not usage.is_final}
    directories = {(name, os.path.dirname(usage.path)) for name, usage in split_files if name not in incomplete_targets}
    reported_paths = {kubeconfig.usage.path for kubeconfig in kubeconfigs}
    installed_uids = {uid for kubeconfig in kubeconfigs for uid in kubeconfig.usage.installed_uids}
    return [
        token
        for token in index.tokens
        if (token.secret.destination.target, os.path.dirname(token.secret.destination.path)) in directories
        and token.secret.destination.path not in reported_paths
        and token.secret.uid not in installed_uids
        and not index.clusters[token.cluster].unavailable_contexts
    ]


def find_concurrently_modified_clusters(usages: list[TokenUsage], index: TokenIndex) -> list[str]:
    """Return the clusters on which a concurrent run may have granted a context that this run removed from a file."""
    issue_times = [
        token["issued"]
        for usage in usages
        for token in usage.initial_tokens
        if token["secret_uid"] not in index.known_uids
        and all(token["context"] != remaining["context"] for remaining in usage.tokens_after_write)
    ]
    return [
        label
        for label, cluster in index.clusters.items()
        if cluster.digest and any(issued >= cluster.observed_at - _CLOCK_TOLERANCE_SECONDS for issued in issue_times)
    ]


def _add_predecessors(secrets: list[TokenSecret], uids: Collection[str]) -> set[str]:
    predecessors = {secret.uid: secret.replaces for secret in secrets}
    all_uids = set()
    for uid in uids:
        while uid in predecessors and uid not in all_uids:
            all_uids.add(uid)
            uid = predecessors[uid]
    return all_uids


# Renewing


def compute_renewal_window(
    selections: list[Selection],
    kubeconfigs: list[WrittenKubeconfig],
    grants: list[ContextGrant],
    index: TokenIndex,
    *,
    prune: bool,
) -> RenewalWindow | None:
    """Return the window of the first token to expire. A token that expires at its grant's deadline is ignored."""
    read_kubeconfigs = [item for item in kubeconfigs if item.selection and item.usage.is_read]
    installed_uids = {uid for item in read_kubeconfigs for uid in item.usage.installed_uids}
    unread_targets = {selection.recipient.target_annotation for selection in selections}
    unread_targets -= {item.selection.recipient.target_annotation for item in read_kubeconfigs if item.selection}
    # An unread file is assumed to have the last token that was issued for it.
    latest_uids = {
        (secret.account_uid, secret.destination): secret.uid
        for secret in sorted((token.secret for token in index.tokens), key=lambda secret: secret.created)
        if secret.destination.target in unread_targets
    }
    installed_uids.update(latest_uids.values())
    periods = [
        period
        for token in index.tokens
        if token.secret.uid in installed_uids and (period := _get_validity_period(token, index))
    ]
    if prune:  # tokens of unavailable clusters; without pruning, a file also retains tokens that no run renews
        periods += [
            (token["issued"], token["expires"])
            for item in read_kubeconfigs
            for token in item.usage.tokens_after_write
            if token["secret_uid"] not in index.known_uids
            and not _expires_with_grant(token["expires"], item.person, grants)
        ]
    first_period = min(periods, key=lambda period: period[1], default=None)
    return RenewalWindow(compute_renewal_start(*first_period), first_period[1]) if first_period else None


def get_earliest_window(windows: list[RenewalWindow | None]) -> RenewalWindow | None:
    return min(filter(None, windows), key=lambda window: window.end, default=None)


def _get_validity_period(token: ClusterToken, index: TokenIndex) -> tuple[float, float] | None:
    """Return when it was issued, and by when it must be renewed. None if no run could extend the access."""
    secret = token.secret
    deadlines = {account.account.uid: account.until for account in index.accounts[secret.person]}
    until = deadlines.get(secret.account_uid, secret.until) if secret.account_uid else secret.until
    renewal_deadline = compute_renewal_deadline(secret.expires, until)
    now = index.clusters[token.cluster].get_server_time()
    if expires_at_deadline(secret.expires, until) or (until and renewal_deadline < now):
        return None
    return secret.created, renewal_deadline


def _expires_with_grant(expires: float, person: str, grants: list[ContextGrant]) -> bool:
    """For a token whose cluster is unavailable, so that its recorded deadline cannot be read."""
    deadlines = [grant["until"] for grant in grants if person in grant["people"]]
    return any(expires_at_deadline(expires, until) and not outlives_deadline(expires, until) for until in deadlines)

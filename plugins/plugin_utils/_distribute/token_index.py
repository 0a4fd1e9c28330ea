"""Storing and loading TokenIndex. Accounts are keyed by person and tokens by destination, so that the work of one
host's worker does not grow with the fleet.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from ...module_utils._rbac.models import ObservedState, ReconcileResult
from .._ansible.run_store import EncryptedRunStore
from .models import AccessState, AccountState, ClusterToken, ConnectionOptions, DestinationKind, TokenIndex


class ClusterRecords(NamedTuple):
    observed: ObservedState
    reconciled: ReconcileResult


class InstalledTokens(NamedTuple):
    path: str
    person: str
    secret_uids: set[str]


def store_token_index(
    store: EncryptedRunStore, options: ConnectionOptions, clusters: dict[str, ClusterRecords], inventory_hosts: set[str]
) -> None:
    records: dict[tuple[str, ...], list[Any]] = {}
    for label, (observed, reconciled) in clusters.items():
        namespaces: dict[str, list[str]] = {}
        for subject, role in sorted(reconciled.assignments):
            if subject.kind == "ServiceAccount":
                namespaces.setdefault(subject.name, []).append(role.namespace)
        for account in reconciled.accounts:
            state = AccountState(
                label, account, namespaces.get(account.name, []), reconciled.deadlines.get(account.name, 0)
            )
            records.setdefault(("accounts", account.person), []).append(state)
        for secret in reconciled.tokens:
            kind, name = secret.destination[:2]
            is_orphaned = kind == DestinationKind.FILE and name not in inventory_hosts
            key = ("orphaned tokens",) if is_orphaned else ("tokens", kind, name)
            records.setdefault(key, []).append(ClusterToken(label, secret))
        for secret in observed.tokens:
            records.setdefault(("observed uids", *secret.destination[:2]), []).append(secret.uid)
    for parts, value in records.items():
        store.put(_build_key(options, *parts), value)


def load_token_index(
    store: EncryptedRunStore, state: AccessState, kind: str, name: str, persons: Iterable[str]
) -> TokenIndex:
    """Load one destination's tokens, with the accounts of `persons` and of those tokens."""

    def load_records(*key: str) -> list[Any]:
        return store.get(_build_key(state.connection_options, *key)) or []

    tokens: list[ClusterToken] = load_records("tokens", kind, name)
    all_persons = {*persons, *(token.secret.person for token in tokens)}
    return TokenIndex(
        kind=kind,
        name=name,
        clusters=state.clusters,
        accounts={person: load_records("accounts", person) for person in all_persons},
        tokens=tokens,
        known_uids=frozenset([*load_records("observed uids", kind, name), *(token.secret.uid for token in tokens)]),
    )


def adopt_orphaned_tokens(
    store: EncryptedRunStore, state: AccessState, index: TokenIndex, files: Iterable[InstalledTokens]
) -> TokenIndex:
    """Add the tokens that were issued for `files` under a host name that has since been renamed in the inventory."""
    adopted_tokens = []
    for path, person, secret_uids in files:
        replaced_uids = {token.secret.replaces for token in index.list_path_tokens(path)}
        if unknown_uids := (secret_uids | replaced_uids) - index.known_uids - {""}:
            orphans: list[ClusterToken] = store.get(_build_key(state.connection_options, "orphaned tokens")) or []
            orphans = [
                token for token in orphans if (token.secret.person, token.secret.destination.path) == (person, path)
            ]
            previous_hosts = {token.secret.destination.host for token in orphans if token.secret.uid in unknown_uids}
            adopted_tokens += [token for token in orphans if token.secret.destination.host in previous_hosts]
    return index.add_tokens(adopted_tokens) if adopted_tokens else index


def _build_key(options: ConnectionOptions, *parts: str) -> str:
    return "\0".join([options.managed_by, options.mode, *parts])

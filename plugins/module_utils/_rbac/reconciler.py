"""Reconcile one set on one cluster. ClusterAccess is the entry point for the role and for the access module.

The order of writes makes a run safe to interrupt. Revocations come first, so that nothing can delay them. Additions
precede the other removals, so that a subject that moves from one role to another always has one of them.
"""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Callable, NamedTuple, Sequence, TypeVar

from .._errors import KitError, format_names
from .._http.errors import ApiError
from . import api, namespaces, report, token_secrets
from .expiry import filter_valid_tokens, get_account_deadlines, outlives_deadline
from .messages import (
    CONCURRENT_MODIFICATION_MESSAGE,
    compute_access_digest,
    describe_account,
    describe_token,
    get_change_sort_key,
)
from .models import AccessChange, ReconcileResult, RoleAssignment, collect_assignments
from .names import SetNames
from .observe import read_observed_state, refresh_observed_state
from .plan import plan_access
from .preflight import Preflight
from .report import (
    build_unchanged_result,
    format_failed_revocations,
    format_invalid_grant_errors,
    list_assignment_changes,
)
from .writer import ClusterWriter, RequestBatch

if TYPE_CHECKING:
    from .._http.client import Client
    from .models import Binding, DesiredAccess, ObservedState, ServiceAccount, TokenSecret, TokenSpec


class ClusterReconciler:
    """One run on one cluster."""

    def __init__(
        self,
        client: Client,
        names: SetNames,
        observed_state: ObservedState,
        desired_access: DesiredAccess,
        batch: RequestBatch,
    ) -> None:
        self._client = client
        self._names = names
        self._observed_state = observed_state
        self._desired_access = desired_access
        self._batch = batch
        self._writer = ClusterWriter(client, names, observed_state, batch)
        self._plan = plan_access(names, observed_state, desired_access)
        self._changes: list[AccessChange] = []
        self._accounts_to_delete: list[ServiceAccount] = []
        self._tokens_to_revoke: dict[str, TokenSecret] = {}
        self._concurrent_assignments: set[RoleAssignment] = set()  # created by another client during this run
        self._errors: list[str] = []

    def run(self) -> ReconcileResult:
        writer, plan = self._writer, self._plan
        self._revoke_access()
        preflight = Preflight(self._client, self._names, self._observed_state, self._desired_access, self._batch)
        if self._observed_state.binding_list_error:
            self._errors.append(
                f"{self._observed_state.binding_list_error} Only ServiceAccounts and tokens "
                "were revoked, and no role changed."
            )
        elif not self._batch.is_server_unavailable:
            preflight.validate_grants(plan, collect_assignments(self._observed_state.bindings))
            self._grant_access()
            writer.remove_subjects(plan.should_retain)
            self._update_namespace(writer.assignments)
        if self._batch.has_written and self._batch.mode == "apply" and not self._observed_state.binding_list_error:
            self._batch.run_requests(self._verify_state, [self._observed_state])
        assignment_metadata = plan.get_assignment_metadata(writer.assignments)
        deadlines = get_account_deadlines(assignment_metadata)
        deadlines.update({name: min(until, deadlines.get(name, until)) for name, until in plan.deadlines.items()})
        # Covers deadlines that are stored only on the cluster, and tokens that a concurrent run has just issued.
        self._revoke_tokens(deadlines)
        tokens = self._list_valid_tokens()
        unrevoked_assignments = [] if self._batch.is_server_unavailable else self._list_unrevoked_assignments()
        undeleted_accounts = [
            account for account in self._accounts_to_delete if writer.accounts.get(account.name) == account
        ]
        errors = format_invalid_grant_errors(plan, writer.assignments)
        errors += format_failed_revocations(
            plan,
            undeleted_accounts,
            unrevoked_assignments,
            [token for token in tokens if token.uid in self._tokens_to_revoke],
        )
        changes = self._changes + list_assignment_changes(plan, self._observed_state, writer)
        # The deadline of an assignment that a concurrent run has just created is unknown, so no token is issued for it.
        concurrently_modified_accounts = {
            plan.find_account(assignment.subject)
            for assignment in self._concurrent_assignments
            if self._desired_access.prune
        }
        excluded_names = {account.name for account in (*undeleted_accounts, *concurrently_modified_accounts) if account}
        return ReconcileResult(
            changed=self._batch.has_written,
            changes=sorted(set(changes), key=get_change_sort_key),
            accounts=[account for account in sorted(writer.accounts.values()) if account.name not in excluded_names],
            assignments=writer.assignments,
            assignment_metadata=assignment_metadata,
            deadlines=deadlines,
            tokens=tokens,
            errors=self._batch.errors + errors + self._errors,
            warnings=preflight.warnings,
            lacks_write_permission=self._batch.lacks_write_permission,
        )

    def _revoke_access(self) -> None:
        """Deletes the ServiceAccounts of dropped people first, because that alone revokes all their access."""
        writer, plan = self._writer, self._plan
        people = {revocation["person"] for revocation in self._desired_access.revoke if "host" not in revocation}
        accounts_to_recreate = [
            account
            for account in self._observed_state.accounts
            if account.person in people and account not in plan.dropped_accounts
        ]
        self._accounts_to_delete = plan.dropped_accounts + accounts_to_recreate
        initial_tokens = self._list_valid_tokens()
        removed = set(writer.remove_accounts(self._accounts_to_delete))
        self._revoke_tokens(plan.deadlines)
        # Another client may have issued tokens for these ServiceAccounts, which deleting our Secrets cannot revoke.
        accounts_to_recreate = [account for account in accounts_to_recreate if account in removed]
        self._record_account_changes("account recreated", writer.add_accounts(accounts_to_recreate))
        self._record_account_changes(
            "account deleted", [account for account in plan.dropped_accounts if account in removed]
        )
        uids = {account.uid for account in accounts_to_recreate}
        self._record_revoked_tokens([token for token in initial_tokens if token.account_uid in uids])
        writer.remove_subjects(lambda subject, _binding: not plan.is_dropped(subject))
        valid_uids = {token.uid for token in self._list_valid_tokens()}
        writer.revoke_tokens([token for token in writer.tokens.values() if token.uid not in valid_uids])

    def _revoke_tokens(self, deadlines: dict[str, int]) -> None:
        tokens = self._plan.select_tokens_to_revoke(self._list_valid_tokens(), deadlines)
        tokens = [token for token in tokens if token.uid not in self._tokens_to_revoke]
        self._tokens_to_revoke.update({token.uid: token for token in tokens})
        self._record_revoked_tokens(self._writer.revoke_tokens(tokens))

    def _grant_access(self) -> None:
        """Stores the contexts and assignment metadata first, so that no assignment ever exists without its deadline."""
        writer, plan = self._writer, self._plan
        desired_assignments = collect_assignments(plan.desired_bindings.values())
        if desired_assignments and self._update_namespace(desired_assignments | writer.assignments):
            required_accounts = {
                account for assignment in desired_assignments if (account := plan.find_account(assignment.subject))
            }
            self._record_account_changes(
                "account created",
                writer.add_accounts(
                    sorted(account for account in required_accounts if account.name not in writer.accounts)
                ),
            )
            # A token that could not be revoked would keep a new role past its deadline.
            unsafe_uids = {
                token.account_uid for token in self._list_valid_tokens() if token.uid in self._tokens_to_revoke
            }
            ready_names = {name for name, account in writer.accounts.items() if account.uid not in unsafe_uids}
            merged_bindings = [self._merge_subjects(binding, ready_names) for binding in plan.desired_bindings.values()]
            writer.put_bindings(
                [
                    binding
                    for binding in merged_bindings
                    if binding.subjects and binding != writer.bindings.get(binding.key)
                ]
            )

    def _merge_subjects(self, desired: Binding, ready_names: set[str]) -> Binding:
        """Return `desired` with the subjects of the existing binding added, because removals come later."""
        subjects = frozenset(
            subject for subject in desired.subjects if not subject.namespace or subject.name in ready_names
        )
        existing = self._writer.bindings.get(desired.key)
        if existing and existing.role == desired.role:
            return existing._replace(subjects=subjects | existing.subjects, set_label=desired.set_label)
        return desired._replace(subjects=subjects)

    def _update_namespace(self, assignments: set[RoleAssignment]) -> bool:
        recorded = self._writer.namespace.contexts if self._writer.namespace else []
        contexts = recorded if self._desired_access.contexts is None else sorted(set(self._desired_access.contexts))
        assignment_metadata = self._plan.get_assignment_metadata(assignments)
        return self._writer.update_namespace(
            contexts, assignment_metadata, is_needed=bool(self._plan.desired_bindings), prune=self._desired_access.prune
        )

    def _verify_state(self, observed_state: ObservedState) -> None:
        """Re-read the cluster after the writes, and record an error if a concurrent run has changed the set."""
        writer = self._writer
        assignments, accounts, assignment_metadata = (
            writer.assignments,
            set(writer.accounts),
            writer.assignment_metadata,
        )
        observed_state = refresh_observed_state(self._client, self._names, observed_state)
        if observed_state.binding_list_error:
            raise KitError(observed_state.binding_list_error)
        writer.load_state(observed_state)
        self._concurrent_assignments = writer.assignments - assignments
        is_complete = assignments <= writer.assignments and accounts <= set(writer.accounts)
        is_complete = is_complete and all(
            writer.assignment_metadata.get(assignment) == assignment_metadata.get(assignment)
            for assignment in assignments
        )
        has_extra_access = self._desired_access.prune and not (
            writer.assignments <= assignments and set(writer.accounts) <= accounts
        )
        if (has_extra_access or not is_complete) and not self._batch.has_failed_writes:
            self._errors.append(CONCURRENT_MODIFICATION_MESSAGE)

    def _list_unrevoked_assignments(self) -> list[RoleAssignment]:
        return [
            RoleAssignment(subject, binding.role)
            for binding in self._writer.bindings.values()
            for subject in binding.subjects
            if subject.namespace != self._names.namespace or subject.name in self._writer.accounts
            if not self._plan.should_retain(subject, binding)
        ]

    def _list_valid_tokens(self) -> list[TokenSecret]:
        return filter_valid_tokens(
            self._writer.tokens.values(), self._writer.accounts.values(), self._observed_state.now
        )

    def _record_account_changes(self, action: str, accounts: list[ServiceAccount]) -> None:
        self._changes += [AccessChange(describe_account(account), action) for account in accounts]

    def _record_revoked_tokens(self, tokens: list[TokenSecret]) -> None:
        self._changes += [AccessChange(token.person, "token revoked", describe_token(token)) for token in tokens]


Item = TypeVar("Item")


class TokenSettings(NamedTuple):
    """The claims and key IDs that the server accepts in a token. A field is empty if it cannot be discovered."""

    key_ids: list[str]
    issuer: str
    audiences: list[str]


class ClusterAccess:
    """Has no state but the client, so any process can continue from the returned records. Thread-safe.

    `mode` is "apply", "check" or "read" (check mode with a read-only issuer).
    """

    def __init__(self, client: Client, managed_by: str, mode: str = "apply") -> None:
        self.client = client
        self.names = SetNames(managed_by)
        self._mode = mode

    def close(self) -> None:
        self.client.close()

    def read_state(self) -> ObservedState:
        try:
            return read_observed_state(self.client, self.names)
        except (LookupError, TypeError, ValueError, AttributeError):
            raise KitError("The server's response is not that of a Kubernetes API server. Check its address.") from None

    def reconcile(
        self, observed_state: ObservedState, desired_access: DesiredAccess, wait: float = 0
    ) -> ReconcileResult:
        """Returns failures in `errors`. Waits up to `wait` seconds if the set's namespace is terminating."""
        if desired_access.grants:
            observed_state = self._wait_for_namespace_deletion(observed_state, wait)
        state = ClusterReconciler(
            self.client, self.names, observed_state, desired_access, RequestBatch(self.client, self._mode)
        ).run()
        state.warnings.extend(report.format_foreign_binding_warnings(self.names, observed_state))
        with contextlib.suppress(ApiError):
            state.warnings.extend(
                report.format_previous_set_warnings(
                    self.client, self.names, observed_state, state, desired_access.contexts or []
                )
            )
        return state

    def require_unchanged(self, digest: str) -> None:
        """Raise unless the cluster's state still has `digest`, which was computed after reconciliation."""
        observed_state = self.read_state()
        if observed_state.binding_list_error or compute_access_digest(build_unchanged_result(observed_state)) != digest:
            raise KitError(observed_state.binding_list_error or CONCURRENT_MODIFICATION_MESSAGE)

    def discover_token_settings(self, state: ReconcileResult) -> TokenSettings:
        audiences: list[str] = []
        accounts = {account.uid: account for account in state.accounts}
        sample = next((token for token in state.tokens if token.account_uid in accounts), None)
        if sample and self._mode == "apply":
            audiences = token_secrets.fetch_accepted_audiences(
                self.client, self.names, accounts[sample.account_uid], sample
            )
        return TokenSettings(
            token_secrets.fetch_signing_key_ids(self.client), token_secrets.fetch_issuer_claim(self.client), audiences
        )

    def issue_tokens(
        self, specs: list[TokenSpec], now: Callable[[], float]
    ) -> tuple[dict[TokenSpec, tuple[str, TokenSecret]], list[str]]:
        """Return the issued tokens, and the errors."""
        issued: dict[TokenSpec, tuple[str, TokenSecret]] = {}

        def issue_single_token(spec: TokenSpec) -> None:
            issued[spec] = token_secrets.issue_token(self.client, self.names, spec, now)

        errors = self.run_requests(issue_single_token, specs)[1]
        if not issued:
            return issued, errors
        # Since this run read the cluster, a concurrent run may have given a ServiceAccount a role with a deadline.
        namespace = namespaces.read_namespace(self.client, self.names)
        deadlines = get_account_deadlines(namespace.assignment_metadata if namespace else {})
        specs_past_deadline = [
            spec
            for spec, (_token, secret) in issued.items()
            if outlives_deadline(secret.expires, deadlines.get(spec.account.name, 0))
        ]
        if specs_past_deadline:
            errors += self.revoke_tokens([issued.pop(spec)[1] for spec in specs_past_deadline])[1]
            errors.append(
                "Another run has set a deadline (until) that these grants lack. Run again with the intended grants."
            )
        return issued, errors

    def has_token(self, secret: TokenSecret) -> bool:
        return bool(api.list_by_name(self.client, token_secrets.get_secrets_resource(self.names), secret.name))

    def revoke_tokens(self, tokens: list[TokenSecret]) -> tuple[list[TokenSecret], list[str]]:
        """Return the tokens that were revoked, or in check mode would be, and the errors."""
        batch, permission = (
            RequestBatch(self.client, self._mode),
            ("delete", token_secrets.get_secrets_resource(self.names)),
        )
        revoked = batch.write_items(
            lambda token: token_secrets.revoke_token(self.client, self.names, token), tokens, lambda _item: permission
        )
        return revoked, batch.errors

    def run_requests(self, call: Callable[[Item], object], items: Sequence[Item]) -> tuple[list[Item], list[str]]:
        """Return the `items` for which `call` succeeded, and the errors."""
        batch = RequestBatch(self.client)
        return batch.run_requests(call, items), batch.errors

    def remove_namespace(self, observed_state: ObservedState, warnings: list[str]) -> bool:
        """Return whether it is deleted. It is retained if the set did not create it, or it contains foreign objects."""
        namespace = observed_state.namespace
        if not namespace or not namespace.is_owned or not namespace.was_created or namespace.is_terminating:
            return False
        try:
            foreign = namespaces.list_foreign_objects(self.client, self.names)
            if not foreign:
                if self._mode == "apply":
                    namespaces.delete_namespace(self.client, self.names, namespace)
                return True
            reason = f"It contains objects that this set did not create: {format_names(foreign)}."
        except ApiError as error:
            reason = str(error)
        warnings.append(f"All access was revoked, but the namespace {self.names.namespace!r} was not deleted. {reason}")
        return False

    def _wait_for_namespace_deletion(self, observed_state: ObservedState, wait: float) -> ObservedState:
        """If the set's namespace is terminating, return the state after its deletion."""
        if not observed_state.namespace or not observed_state.namespace.is_terminating:
            return observed_state
        with contextlib.suppress(KitError):  # reconciliation then reports that it is still terminating
            if self._mode != "apply" or namespaces.wait_until_deleted(
                self.client, self.names, observed_state.namespace, wait
            ):
                return observed_state._replace(namespace=None, accounts=[], taken_names=set(), tokens=[])
        return observed_state

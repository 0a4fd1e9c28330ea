"""Write one set's objects to one cluster, in parallel requests of which a failed one does not stop the others."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable, Sequence, TypeVar

from .._errors import KitError
from .._http.client import Client, Resource
from .._http.errors import ApiError, MissingPermissionError
from .._threads import map_in_threads
from . import api, namespaces, token_secrets
from .models import SetNamespace, collect_assignments
from .namespaces import get_cluster_uid

if TYPE_CHECKING:
    from .models import AssignmentMetadata, Binding, ObservedState, RoleAssignment, ServiceAccount, Subject, TokenSecret
    from .names import SetNames

Item = TypeVar("Item")

_THREAD_COUNT = 8
_MAX_REPORTED_ERRORS = 20


class RequestBatch:
    """Runs requests and collects their errors. `mode` is apply, check, or read for an issuer that may only read."""

    def __init__(self, client: Client, mode: str = "apply") -> None:
        self.mode = mode
        self.has_written = False
        self.has_failed_writes = False
        self.lacks_write_permission = False
        self.is_server_unavailable = False
        self._client = client
        self._errors: set[str] = set()
        self._allowed: dict[tuple[str, Resource], bool] = {}

    @property
    def errors(self) -> list[str]:
        errors = sorted(self._errors)
        omitted_count = len(errors) - _MAX_REPORTED_ERRORS
        return errors[:_MAX_REPORTED_ERRORS] + (
            [f"There are {omitted_count} more errors."] if omitted_count > 0 else []
        )

    def run_requests(self, call: Callable[[Item], object], items: Sequence[Item]) -> list[Item]:
        """Return the `items` for which `call` succeeded."""
        results = map_in_threads(lambda item: self._attempt_request(call, item), items, _THREAD_COUNT) if items else []
        self._errors.update(str(result) for result in results if isinstance(result, KitError))
        return [item for item, result in zip(items, results) if result is True]

    def write_items(
        self,
        call: Callable[[Item], object],
        items: Sequence[Item],
        get_permission: Callable[[Item], tuple[str, Resource]],
    ) -> list[Item]:
        """Return the `items` that were written. Check mode only checks `get_permission(item)` for each."""
        written = self.run_requests(
            call if self.mode == "apply" else lambda item: self.require_permissions([get_permission(item)]), items
        )
        self.has_written |= bool(written)
        self.has_failed_writes |= len(written) < len(items)
        return written

    def require_permissions(self, permissions: list[tuple[str, Resource]]) -> None:
        missing = [
            resource.format_permission(verb) for verb, resource in permissions if not self._is_allowed(verb, resource)
        ]
        if missing:
            self.lacks_write_permission = True
            raise MissingPermissionError(missing)

    def _is_allowed(self, verb: str, resource: Resource) -> bool:
        if self.mode == "read":
            return True
        if resource.namespace and self._is_allowed(verb, resource._replace(namespace="")):
            return True  # one cluster-wide access review covers every namespace
        if (verb, resource) not in self._allowed:
            self._allowed[verb, resource] = api.is_allowed(self._client, verb, resource)
        return self._allowed[verb, resource]

    def _attempt_request(self, call: Callable[[Item], object], item: Item) -> bool:
        if self.is_server_unavailable:
            return False
        try:
            call(item)
        except ApiError as error:
            # A webhook can delay one kind of write. The server counts as unavailable only if a read fails too.
            if error.code in (0, 401, 429) and not self._is_server_responding():
                self.is_server_unavailable = True
            raise
        return True

    def _is_server_responding(self) -> bool:
        try:
            return not self.is_server_unavailable and bool(get_cluster_uid(self._client))
        except ApiError:
            return False


class ClusterWriter:
    """Writes a set's objects and tracks their state. In check mode, only the tracked state changes.

    A method that takes a list returns the items that were written.
    """

    def __init__(self, client: Client, names: SetNames, observed_state: ObservedState, batch: RequestBatch) -> None:
        self._client = client
        self._names = names
        self._batch = batch
        self._observed_binding_keys = {binding.key for binding in observed_state.bindings}
        self.load_state(observed_state)

    def load_state(self, observed_state: ObservedState) -> None:
        self.namespace = observed_state.namespace
        self.accounts = {account.name: account for account in observed_state.accounts}
        self.bindings = {binding.key: binding for binding in observed_state.bindings}
        self.tokens = {token.uid: token for token in observed_state.tokens}

    @property
    def assignments(self) -> set[RoleAssignment]:
        return collect_assignments(self.bindings.values())

    @property
    def assignment_metadata(self) -> dict[RoleAssignment, AssignmentMetadata]:
        return self.namespace.assignment_metadata if self.namespace else {}

    def update_namespace(
        self,
        contexts: list[str],
        assignment_metadata: dict[RoleAssignment, AssignmentMetadata],
        *,
        is_needed: bool,
        prune: bool,
    ) -> bool:
        """Return whether the Namespace now stores these values. Only if `is_needed` is it created or upgraded."""
        existing, names = self.namespace, self._names
        if existing is None:
            if not is_needed:
                return False
        elif not existing.is_owned or existing.is_terminating:
            return False
        elif (existing.contexts, existing.assignment_metadata) == (contexts, assignment_metadata) and (
            existing.has_current_format or not is_needed
        ):
            return True
        resource = namespaces.NAMESPACES
        permission = ("patch", resource._replace(namespace=names.namespace)) if existing else ("create", resource)
        if not self._batch.write_items(
            lambda namespace: namespaces.write_namespace(
                self._client, names, namespace, contexts, assignment_metadata, prune=prune
            ),
            [existing],
            lambda _item: permission,
        ):
            return False
        uid, was_created = (existing.uid, existing.was_created) if existing else ("", True)
        self.namespace = SetNamespace(uid, True, was_created, False, True, contexts, assignment_metadata)
        return True

    def add_accounts(self, new_accounts: list[ServiceAccount]) -> list[ServiceAccount]:
        created: dict[str, ServiceAccount] = {}

        def add_account(account: ServiceAccount) -> None:
            created[account.name] = api.create_account(self._client, self._names, account)

        added = self._batch.write_items(
            add_account, new_accounts, lambda _item: ("create", api.get_accounts_resource(self._names))
        )
        self.accounts.update({account.name: created.get(account.name, account._replace(uid="")) for account in added})
        return added

    def remove_accounts(self, dropped: list[ServiceAccount]) -> list[ServiceAccount]:
        removed = self._batch.write_items(
            lambda account: api.delete_account(self._client, self._names, account),
            dropped,
            lambda _item: ("delete", api.get_accounts_resource(self._names)),
        )
        for account in removed:
            del self.accounts[account.name]
        return removed

    def revoke_tokens(self, tokens: list[TokenSecret]) -> list[TokenSecret]:
        revoked = self._batch.write_items(
            lambda token: token_secrets.revoke_token(self._client, self._names, token),
            tokens,
            lambda _item: ("delete", token_secrets.get_secrets_resource(self._names)),
        )
        for token in revoked:
            del self.tokens[token.uid]
        return revoked

    def put_bindings(self, desired_bindings: list[Binding]) -> list[Binding]:
        """A binding without subjects is deleted."""
        written = self._batch.write_items(
            lambda binding: api.write_binding(self._client, self._names, self.bindings.get(binding.key), binding),
            desired_bindings,
            self._get_write_permission,
        )
        for binding in written:
            self.bindings[binding.key] = binding
            if not binding.subjects:
                del self.bindings[binding.key]
        return written

    def remove_subjects(self, should_retain: Callable[[Subject, Binding], bool]) -> None:
        narrowed = [
            binding._replace(
                subjects=frozenset(subject for subject in binding.subjects if should_retain(subject, binding))
            )
            for binding in self.bindings.values()
        ]
        narrowed = [binding for binding in narrowed if binding != self.bindings[binding.key] or not binding.subjects]
        if self._batch.mode == "check":
            narrowed = self._batch.run_requests(self._check_subject_removal, narrowed)
        self.put_bindings(narrowed)

    def _check_subject_removal(self, binding: Binding) -> None:
        if binding.subjects and binding.key in self._observed_binding_keys:
            api.patch_binding_dry_run(self._client, self._names, binding)

    def _get_write_permission(self, binding: Binding) -> tuple[str, Resource]:
        verb = "delete" if not binding.subjects else "patch" if binding.key in self.bindings else "create"
        return verb, api.get_bindings_resource(binding.role.namespace)

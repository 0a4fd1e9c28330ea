"""Read a cluster's sets, and every subject of its bindings with their roles and tokens. Uses only list requests."""

from __future__ import annotations

import contextlib
import time
from typing import TYPE_CHECKING

from .._errors import KitError
from .._pki.jwt import format_rfc3339
from .._rbac.api import ALL_ROLES, CLUSTER_ROLES, list_accounts, list_bindings
from .._rbac.expiry import filter_valid_tokens
from .._rbac.models import AssignmentMetadata, RoleAssignment
from .._rbac.names import SET_LABEL, SetNames, get_annotation, get_label, get_owner_label
from .._rbac.namespaces import NAMESPACES, parse_namespace, parse_recorded_contexts
from .._rbac.token_secrets import list_tokens
from .default_bindings import DEFAULT_ASSIGNMENTS
from .escalation import (
    PUBLIC_SUBJECTS,
    EscalationAnalyzer,
    canonicalize_subject,
    compute_rules_digest,
    exceeds_public_permissions,
    get_role_definition,
    index_rules_by_role,
)

if TYPE_CHECKING:
    from .._http.client import Client, Json
    from .._rbac.models import Binding, ScopedRole, ServiceAccount, Subject, TokenSecret
    from .models import ClusterInfo, RoleInfo, SubjectInfo, TokenInfo


class ObservedSet:
    """An attribute that could not be read stays empty, and `error` gives the cause."""

    def __init__(self, client: Client, names: SetNames, namespace: Json) -> None:
        self.names = names
        self.contexts = parse_recorded_contexts(namespace)
        self.assignment_metadata: dict[RoleAssignment, AssignmentMetadata] = {}
        self.accounts: dict[Subject, ServiceAccount] = {}
        self.tokens: list[TokenSecret] = []
        self.error = ""
        try:
            self.assignment_metadata = parse_namespace(namespace, names).assignment_metadata
            self.accounts = {names.build_subject(account): account for account in list_accounts(client, names)[0]}
            self.tokens = filter_valid_tokens(list_tokens(client, names), self.accounts.values(), time.time())
        except KitError as error:
            self.error = f"The set {names.managed_by!r} was not read in full. {error}"

    def has_granted(self, binding: Binding, subject: Subject) -> bool:
        """False if `subject` was added to the binding externally, or the binding was recreated with another role."""
        account = self.accounts.get(subject)
        if account and binding.name == self.names.build_binding_name(binding.role, account):
            return True
        may_share = account is not None or (subject.kind != "ServiceAccount" and not subject.name.startswith("system:"))
        return may_share and binding.name == self.names.build_binding_name(binding.role, None)


def read_sets(client: Client) -> dict[str, ObservedSet]:
    """Return the sets by label."""
    sets = {}
    for namespace in client.list_objects(NAMESPACES, metadata_only=True, labelSelector=SET_LABEL):
        for name in (get_annotation(namespace, "set-name"), get_label(namespace, SET_LABEL)):
            names = SetNames(name)
            if names.owns_object(namespace) and names.namespace == namespace["metadata"]["name"]:
                sets[names.label] = ObservedSet(client, names, namespace)
                break
    return sets


_EMPTY_METADATA = AssignmentMetadata()


def read_cluster(client: Client) -> ClusterInfo:
    """Closes the client."""
    with contextlib.closing(client):
        bindings = list_bindings(client)
        if not bindings:  # every server with RBAC creates default bindings
            raise KitError("The server lists no bindings at all, so it does not use RBAC, or is not an API server.")
        roles = index_rules_by_role(client.list_objects(CLUSTER_ROLES) + client.list_objects(ALL_ROLES))
        sets = read_sets(client)
    analyzer = EscalationAnalyzer(roles, bindings, [observed_set.names.namespace for observed_set in sets.values()])
    return {
        "subjects": _build_subject_infos(bindings, roles, sets, analyzer),
        "roles": [
            {
                "name": role.role,
                "kind": role.kind,
                "namespace": role.namespace,
                "digest": compute_rules_digest(roles.get(role, [])),
            }
            for role in sorted({get_role_definition(binding.role) for binding in bindings})
        ],
        "sets": [
            {
                "name": observed_set.names.managed_by,
                "namespace": observed_set.names.namespace,
                "contexts": observed_set.contexts,
            }
            for observed_set in sets.values()
        ],
        "problems": [observed_set.error for observed_set in sets.values() if observed_set.error],
    }


def _build_subject_infos(
    bindings: list[Binding],
    roles: dict[ScopedRole, list[Json]],
    sets: dict[str, ObservedSet],
    analyzer: EscalationAnalyzer,
) -> list[SubjectInfo]:
    subject_infos: dict[Subject, SubjectInfo] = {}

    def get_or_create_info(subject: Subject) -> SubjectInfo:
        if subject not in subject_infos:
            subject_infos[subject] = _build_subject_info(subject, analyzer.list_admin_causes(subject))
        return subject_infos[subject]

    for binding in bindings:
        owner, grants_admin = sets.get(get_owner_label(binding)), analyzer.grants_admin(binding)
        for subject in binding.subjects:
            # Rules may have been added to a default role that is bound to a public subject.
            if (subject, binding.role) not in DEFAULT_ASSIGNMENTS or (
                subject in PUBLIC_SUBJECTS and exceeds_public_permissions(roles.get(binding.role, []))
            ):
                granting_set = owner if owner and owner.has_granted(binding, subject) else None
                get_or_create_info(canonicalize_subject(subject))["roles"].append(
                    _build_role_info(binding, subject, granting_set, is_admin=grants_admin)
                )
    for observed_set in sets.values():
        by_uid = {}
        for subject, account in observed_set.accounts.items():
            by_uid[account.uid] = get_or_create_info(subject)
            by_uid[account.uid].update({"person": account.person, "suffix": account.suffix})
        for token in observed_set.tokens:
            by_uid[token.account_uid]["tokens"].append(_build_token_info(token, observed_set))
    return [subject_infos[subject] for subject in sorted(subject_infos)]


def _build_subject_info(subject: Subject, causes: list[str]) -> SubjectInfo:
    return {
        "kind": subject.kind,
        "name": subject.name,
        "namespace": subject.namespace,
        "person": "",
        "suffix": "",
        "roles": [],
        "tokens": [],
        "is_admin": bool(causes),
        "admin_causes": causes,
        "is_everyone": subject in PUBLIC_SUBJECTS,
    }


def _build_role_info(
    binding: Binding, subject: Subject, granting_set: ObservedSet | None, *, is_admin: bool
) -> RoleInfo:
    metadata = (
        granting_set.assignment_metadata.get(RoleAssignment(subject, binding.role), _EMPTY_METADATA)
        if granting_set
        else _EMPTY_METADATA
    )
    return {
        "role": binding.role.role,
        "kind": binding.role.kind,
        "namespace": binding.role.namespace,
        "binding": binding.name,
        "set": granting_set.names.managed_by if granting_set else "",
        "until": format_rfc3339(metadata.until) if metadata.until else "",
        "reason": metadata.reason,
        "is_admin": is_admin,
    }


def _build_token_info(token: TokenSecret, owner: ObservedSet) -> TokenInfo:
    return {
        "set": owner.names.managed_by,
        "destination": token.destination.kind,
        "host": token.destination.host,
        "path": token.destination.path,
        "issued": format_rfc3339(token.created),
        "expires": format_rfc3339(token.expires),
    }

"""Compute one cluster's desired bindings, and the ServiceAccounts, bindings and tokens to retain or revoke. No I/O."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Collection, Iterable

from .._errors import format_names
from .._kubeconfig.paths import is_glob
from .._pki.jwt import format_rfc3339
from .expiry import outlives_deadline
from .messages import describe_account, describe_grant, describe_subject, join_truncated
from .models import (
    AssignmentMetadata,
    Binding,
    InvalidGrant,
    RoleAssignment,
    ScopedRole,
    ServiceAccount,
    Subject,
    collect_assignments,
)
from .names import NAMESPACE_PREFIX, SetNames, build_account_names
from .similar_names import describe_unicode_difference, group_similar_names, normalize_name

if TYPE_CHECKING:
    from .models import DesiredAccess, Grant, ObservedState, ReconcileResult, Revocation, TokenSecret


def reject_similar_names(desired_access: DesiredAccess, observed_state: ObservedState) -> DesiredAccess:
    """Treat a new name similar to a removed person's as a typo: it gets nothing, and their bindings are retained."""
    existing = {account.person for account in observed_state.accounts}
    granted = {person for grant in desired_access.grants for person in grant["people"]}
    similar_persons = group_similar_names(sorted(existing))
    matching_persons = {}
    for name in granted - existing:
        parts = [name] if normalize_name(name) in similar_persons else name.split()
        matches = [similar_persons.get(normalize_name(part), []) for part in parts]
        people = [person for match in matches for person in match]
        if all(matches) and not granted.issuperset(people):
            matching_persons[name] = people
    invalid_grants = [
        InvalidGrant(
            {**grant, "people": matching_persons[name], "users": [], "groups": []},
            f"{name!r} would be a new person, replacing {format_names(matching_persons[name])}. Correct the name. "
            "If it is a different person, remove the previous names in one run and add this one in the next."
            + describe_unicode_difference(name, matching_persons[name]),
        )
        for grant in desired_access.grants
        for name in grant["people"]
        if name in matching_persons
    ]
    grants: list[Grant] = [
        {**grant, "people": [name for name in grant["people"] if name not in matching_persons]}
        for grant in desired_access.grants
    ]
    return desired_access._replace(grants=grants, invalid_grants=(*desired_access.invalid_grants, *invalid_grants))


def is_revoked(revocation: Revocation, person: str, host: str) -> bool:
    return revocation.get("person", person) == person and revocation.get("host", host) == host


def format_unmatched_revocation_warnings(
    revocations: Iterable[Revocation], clusters: list[ReconcileResult]
) -> list[str]:
    """Return a warning for each of `revocations` that matches no token on `clusters`, as they were before the run."""
    people = {account.person for cluster in clusters for account in cluster.accounts}
    token_owners = {(token.person, token.destination.host) for cluster in clusters for token in cluster.tokens}
    return [
        f"No token is left for {' and '.join(f'the {key} {value!r}' for key, value in revocation.items())}. "
        "If one should be, check the spelling against what kubeconfig.kit.access reports."
        for revocation in revocations
        if "host" in revocation or revocation["person"] not in people
        if not any(is_revoked(revocation, *owner) for owner in token_owners)
    ]


def check_revocation_names(revocations: Iterable[Revocation], clusters: list[ReconcileResult]) -> list[str]:
    """Return an error for each person without a ServiceAccount whose name is similar to a subject that has access."""
    people = {account.person for cluster in clusters for account in cluster.accounts}
    subjects = {
        assignment.subject
        for cluster in clusters
        for assignment in cluster.assignments
        if not assignment.subject.namespace
    }
    errors = []
    for name in sorted({revocation["person"] for revocation in revocations if "person" in revocation} - people):
        # An identity provider's names often have a prefix, and are often email addresses.
        provider_subjects = [
            subject for subject in sorted(subjects) if normalize_name(name) in _get_name_variants(subject.name)
        ]
        if provider_subjects:
            errors.append(
                f"Not revoked: {name!r} has no ServiceAccount, and no token is issued for "
                f"{join_truncated(map(describe_subject, provider_subjects))}. Revoke that "
                "access at the identity provider, "
                "and remove the name from the grants."
            )
        if close_names := _find_close_names(name, people):
            difference = describe_unicode_difference(name, close_names)
            errors.append(
                f"Not revoked: {name!r} has no ServiceAccount. Did you mean {format_names(close_names)}?{difference}"
            )
    return errors


def _get_name_variants(name: str) -> set[str]:
    normalized = normalize_name(name)
    unprefixed = normalized.rpartition(":")[2]
    return {normalized, unprefixed, unprefixed.partition("@")[0]}


def _find_close_names(name: str, people: set[str]) -> list[str]:
    import difflib

    normalized = normalize_name(name)
    close_matches = difflib.get_close_matches(normalized, list(group_similar_names(people)), cutoff=0.65)
    return sorted(
        person
        for person in people
        if normalize_name(person) in close_matches or normalized in _get_name_variants(person)
    )


_GLOB_EXCLUDED_PREFIXES = ("kube-", NAMESPACE_PREFIX, "openshift")
_TOKEN_ISSUING_ROLES = ("edit", "admin")


def has_glob(grant: Grant) -> bool:
    return any(map(is_glob, grant["namespaces"]))


def matches_namespace(grant: Grant, namespace: str, reserved: Collection[str]) -> bool:
    """`namespace` is empty for the whole cluster."""
    if not (grant["namespaces"] and namespace):
        return not (grant["namespaces"] or namespace)
    if any(fnmatchcase(namespace, pattern) for pattern in grant["except_namespaces"]):
        return False
    if namespace in grant["namespaces"]:
        return True
    if namespace.startswith(_GLOB_EXCLUDED_PREFIXES) or namespace in reserved:
        return False
    return any(fnmatchcase(namespace, pattern) for pattern in grant["namespaces"])


def expand_scoped_roles(grant: Grant, existing: list[str], reserved: Collection[str]) -> list[ScopedRole]:
    """Return the role in each namespace that `grant` names, and in each of `existing` that its globs match."""
    literal_names = (
        [namespace for namespace in grant["namespaces"] if not is_glob(namespace)] if grant["namespaces"] else [""]
    )
    candidates = dict.fromkeys(literal_names + (existing if has_glob(grant) else []))
    return [
        ScopedRole(grant["role"], grant["kind"], namespace)
        for namespace in candidates
        if matches_namespace(grant, namespace, reserved)
    ]


def allows_implicit_escalation(role: ScopedRole) -> bool:
    """Whether `role` appears restricted, but lets its subject get a token for any ServiceAccount in its scope."""
    appears_restricted = role.role in _TOKEN_ISSUING_ROLES or (role.role == "cluster-admin" and bool(role.namespace))
    return role.kind == "ClusterRole" and appears_restricted


def plan_access(names: SetNames, observed_state: ObservedState, desired_access: DesiredAccess) -> AccessPlan:
    """Plan the ServiceAccounts and deadlines. Preflight.validate_grants then adds each grant's bindings."""
    desired_access = reject_similar_names(desired_access, observed_state)
    plan = AccessPlan(names, observed_state, desired_access)
    for invalid_grant in desired_access.invalid_grants:
        if not is_grant_expired(invalid_grant.grant, observed_state.now):
            plan.retain_existing_assignments(invalid_grant)
    plan.plan_accounts()
    return plan


def is_grant_expired(grant: Grant, now: float) -> bool:
    return 0 < grant["until"] < now


def format_expired_grant_warnings(grants: Iterable[Grant], now: float) -> list[str]:
    return [
        f"The {describe_grant(grant)} expired at {format_rfc3339(grant['until'])}, and can be deleted."
        for grant in grants
        if is_grant_expired(grant, now)
    ]


class AccessPlan:
    def __init__(self, names: SetNames, observed_state: ObservedState, desired_access: DesiredAccess) -> None:
        self.grants = [grant for grant in desired_access.grants if not is_grant_expired(grant, observed_state.now)]
        self.desired_bindings: dict[tuple[str, str], Binding] = {}
        self.assignment_metadata: dict[RoleAssignment, AssignmentMetadata] = {}  # of each desired assignment
        self.retained_by_invalid_grant: list[tuple[InvalidGrant, set[RoleAssignment]]] = []
        self.deadlines: dict[str, int] = {}  # by ServiceAccount name
        self.dropped_accounts: list[ServiceAccount] = []
        self._names = names
        self._observed_state = observed_state
        self._desired_access = desired_access
        self._stored_metadata = observed_state.namespace.assignment_metadata if observed_state.namespace else {}
        self._accounts = {(account.person, account.suffix): account for account in observed_state.accounts}
        self._accounts_by_subject = {names.build_subject(account): account for account in observed_state.accounts}
        self._existing_assignments: dict[Subject, list[RoleAssignment]] = {}
        for assignment in collect_assignments(observed_state.bindings):
            self._existing_assignments.setdefault(assignment.subject, []).append(assignment)
        self._reasons: dict[RoleAssignment, list[str]] = {}
        self._retained_assignments: set[RoleAssignment] = set()
        self._retained_subjects: set[Subject] = set()
        self._personal_binding_keys: set[tuple[str, str]] = set()
        self._expired_assignments = {
            assignment
            for grant in desired_access.grants
            if is_grant_expired(grant, observed_state.now)
            for assignment in self._find_matching_assignments(grant)
        } | {
            assignment
            for assignment, metadata in self._stored_metadata.items()
            if 0 < metadata.until < observed_state.now
        }

    def resolve_account(self, person: str, suffix: str) -> ServiceAccount:
        """Return the existing ServiceAccount, or else the one to create."""
        if (person, suffix) not in self._accounts:
            default_name, fallback_name = build_account_names(person, suffix)
            account = ServiceAccount(
                person, suffix, fallback_name if default_name in self._observed_state.taken_names else default_name
            )
            self._accounts[person, suffix] = self._accounts_by_subject[self._names.build_subject(account)] = account
        return self._accounts[person, suffix]

    def find_account(self, subject: Subject) -> ServiceAccount | None:
        return self._accounts_by_subject.get(subject)

    def format_subject(self, subject: Subject) -> str:
        account = self.find_account(subject)
        return describe_account(account) if account else describe_subject(subject)

    def list_subjects(self, grant: Grant) -> list[Subject]:
        people = [
            self._names.build_subject(self.resolve_account(person, grant["suffix"])) for person in grant["people"]
        ]
        users = [Subject("User", name) for name in grant["users"]]
        return people + users + [Subject("Group", name) for name in grant["groups"]]

    def plan_accounts(self) -> None:
        """Compute `dropped_accounts`, and the `deadlines` by which each ServiceAccount's tokens must expire."""
        deadlines_by_subject: dict[Subject, set[int]] = {}
        for grant in self.grants:
            for subject in self.list_subjects(grant):
                deadlines_by_subject.setdefault(subject, set()).add(grant["until"])
        for subject, deadlines in deadlines_by_subject.items():
            self._limit_deadline(subject, deadlines)
        for grant in self._desired_access.grants:
            for subject, _role in (
                self._find_matching_assignments(grant) if is_grant_expired(grant, self._observed_state.now) else ()
            ):
                if subject not in deadlines_by_subject and subject not in self._retained_subjects:
                    self._limit_deadline(subject, [grant["until"]])
        self._retained_subjects.update(deadlines_by_subject)
        self._reject_mixed_deadlines(
            {subject for subject, deadlines in deadlines_by_subject.items() if len(deadlines) > 1}
        )
        if self._desired_access.prune:
            self.dropped_accounts = [
                account
                for account in self._observed_state.accounts
                if self._names.build_subject(account) not in self._retained_subjects
            ]

    def _reject_mixed_deadlines(self, subjects: set[Subject]) -> None:
        """A token carries all of its ServiceAccount's roles, so they must share one `until`."""
        for subject in sorted(subjects):
            account = self._accounts_by_subject[subject]
            error = (
                f"The grants of {describe_account(account)} do not all have the same until, so nothing new is granted "
                f"to them, and their tokens expire by {format_rfc3339(self.deadlines[account.name])}. "
                "Give the grant that expires first a suffix of its own, such as suffix: oncall."
            )
            for index, grant in enumerate(self.grants):
                if account.person in grant["people"] and grant["suffix"] == account.suffix:
                    self.retain_existing_assignments(
                        InvalidGrant({**grant, "people": [account.person], "users": [], "groups": []}, error)
                    )
                    other_persons = [person for person in grant["people"] if person != account.person]
                    self.grants[index] = {**grant, "people": other_persons}

    def allow_grant(self, grant: Grant, role: ScopedRole) -> None:
        """Subjects of a grant with a glob, and all users and groups, share one binding for each namespace and role."""
        shared_subjects = []
        for subject in self.list_subjects(grant):
            account = self.find_account(subject)
            if account and not has_glob(grant):
                binding = Binding(
                    self._names.build_binding_name(role, account), role, frozenset([subject]), self._names.label
                )
                self.desired_bindings[binding.key] = binding
                self._personal_binding_keys.add(binding.key)
            else:
                shared_subjects.append(subject)
            reasons = self._reasons.setdefault(RoleAssignment(subject, role), [])
            reasons.append(grant["reason"])
            self.assignment_metadata[RoleAssignment(subject, role)] = AssignmentMetadata(
                grant["until"], "; ".join(dict.fromkeys(filter(None, reasons)))
            )
        if shared_subjects:
            binding = Binding(
                self._names.build_binding_name(role, None), role, frozenset(shared_subjects), self._names.label
            )
            planned_subjects = self.desired_bindings.get(binding.key, binding).subjects
            self.desired_bindings[binding.key] = binding._replace(subjects=binding.subjects | planned_subjects)

    def retain_existing_assignments(self, invalid_grant: InvalidGrant) -> None:
        assignments = (
            set(self._find_matching_assignments(invalid_grant.grant, invalid_grant.same_role, invalid_grant.same_scope))
            - self._expired_assignments
        )
        self.retained_by_invalid_grant.append((invalid_grant, assignments))
        self._retained_assignments |= assignments
        if self._observed_state.binding_list_error:  # the assignments to retain are unknown
            self._retained_subjects.update(self.list_subjects(invalid_grant.grant))
        for assignment in assignments:
            self._retained_subjects.add(assignment.subject)
            self._limit_deadline(assignment.subject, [invalid_grant.grant["until"]])

    def deny_grant(self, grant: Grant, error: str) -> None:
        """Unlike `retain_existing_assignments`, retains no existing binding."""
        self.retained_by_invalid_grant.append((InvalidGrant(grant, error), set()))

    def _find_matching_assignments(
        self, grant: Grant, same_role: bool = True, same_scope: bool = True
    ) -> list[RoleAssignment]:
        return [
            assignment
            for subject in self.list_subjects(grant)
            for assignment in self._existing_assignments.get(subject, ())
            if not same_role or (assignment.role.role, assignment.role.kind) == (grant["role"], grant["kind"])
            if not same_scope
            or matches_namespace(grant, assignment.role.namespace, self._desired_access.reserved_namespaces)
        ]

    def _limit_deadline(self, subject: Subject, deadlines: Iterable[int]) -> None:
        if subject in self._accounts_by_subject and (set_deadlines := [until for until in deadlines if until]):
            self.deadlines[subject.name] = min([*set_deadlines, self.deadlines.get(subject.name, set_deadlines[0])])

    def is_personal(self, binding: Binding) -> bool:
        return binding.key in self._personal_binding_keys

    def is_dropped(self, subject: Subject) -> bool:
        return self._desired_access.prune and subject not in self._retained_subjects

    def should_retain(self, subject: Subject, binding: Binding) -> bool:
        """Call only after every grant has been allowed or rejected."""
        desired_binding, assignment = self.desired_bindings.get(binding.key), RoleAssignment(subject, binding.role)
        if desired_binding and desired_binding.role == binding.role and subject in desired_binding.subjects:
            return True
        if self.is_personal(binding):  # any other subject in it was added by an external edit
            return False
        return assignment in self._retained_assignments or not (
            self._desired_access.prune or assignment in self._expired_assignments
        )

    def get_assignment_metadata(
        self, assignments: Iterable[RoleAssignment]
    ) -> dict[RoleAssignment, AssignmentMetadata]:
        """An assignment that is retained without a grant keeps its stored metadata, including its deadline."""
        metadata_by_assignment = {
            assignment: self.assignment_metadata.get(assignment)
            or self._stored_metadata.get(assignment, AssignmentMetadata())
            for assignment in assignments
        }
        return {
            assignment: metadata
            for assignment, metadata in metadata_by_assignment.items()
            if metadata != AssignmentMetadata()
        }

    def select_tokens_to_revoke(self, tokens: Iterable[TokenSecret], deadlines: dict[str, int]) -> list[TokenSecret]:
        """Return the `tokens` that `revoke` matches, that would outlive a deadline, or whose export was removed."""
        deadlines_by_uid = {account.uid: deadlines.get(account.name, 0) for account in self._observed_state.accounts}
        exports = self._desired_access.exports
        return [
            token
            for token in tokens
            if any(
                is_revoked(revocation, token.person, token.destination.host)
                for revocation in self._desired_access.revoke
            )
            or outlives_deadline(token.expires, deadlines_by_uid.get(token.account_uid, 0))
            or (exports is not None and token.destination.kind != "file" and token.destination[:2] not in exports)
        ]

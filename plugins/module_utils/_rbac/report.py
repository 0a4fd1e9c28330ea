"""Build the results of a run: current access, changes, diffs, failed revocations, and warnings about foreign access."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, TypedDict

from .._errors import format_names
from .._pki.jwt import format_rfc3339
from . import api
from .expiry import filter_valid_tokens
from .messages import (
    describe_account,
    describe_metadata_change,
    describe_role,
    describe_subject,
    describe_token,
    join_truncated,
)
from .models import AccessChange, AssignmentMetadata, ReconcileResult, RoleAssignment, collect_assignments
from .names import NAMESPACE_PREFIX, SET_LABEL, SetNames, get_annotation, get_label, get_owner_label
from .namespaces import NAMESPACES, parse_recorded_contexts
from .token_secrets import get_secrets_resource, parse_token_secret

if TYPE_CHECKING:
    from .._http.client import Client
    from .models import ObservedState, ServiceAccount, Subject, TokenSecret
    from .plan import AccessPlan
    from .writer import ClusterWriter


class PersonReport(TypedDict):
    username: str
    roles: list[dict[str, str]]
    tokens: list[dict[str, str]]


def build_unchanged_result(observed_state: ObservedState) -> ReconcileResult:
    tokens = filter_valid_tokens(observed_state.tokens, observed_state.accounts, observed_state.now)
    assignment_metadata = observed_state.namespace.assignment_metadata if observed_state.namespace else {}
    return ReconcileResult(
        False,
        [],
        sorted(observed_state.accounts),
        collect_assignments(observed_state.bindings),
        assignment_metadata,
        {},
        tokens,
        [],
        [],
    )


def build_person_reports(state: ReconcileResult, names: SetNames) -> dict[str, PersonReport]:
    """A person's `username` is that of their ServiceAccount without a suffix, if they have one."""
    roles = _group_roles_by_subject(state)
    people: dict[str, PersonReport] = {}
    for account in state.accounts:
        username = f"system:serviceaccount:{names.namespace}:{account.name}"
        person = people.setdefault(account.person, {"username": username, "roles": [], "tokens": []})
        suffix = {"suffix": account.suffix} if account.suffix else {}
        person["roles"] += [{**role, **suffix} for role in roles.get(names.build_subject(account), ())]
    person_by_uid = {account.uid: account.person for account in state.accounts}
    for token in sorted(state.tokens, key=lambda token: (token.destination, token.expires)):
        if token.account_uid in person_by_uid:
            people[person_by_uid[token.account_uid]]["tokens"].append(
                {
                    "host": token.destination.host,
                    "path": token.destination.path,
                    "expires": format_rfc3339(token.expires),
                }
            )
    return people


def build_subject_reports(state: ReconcileResult, kind: str) -> dict[str, list[dict[str, str]]]:
    """Return the roles of each subject of `kind`, which is User or Group."""
    return {subject.name: roles for subject, roles in _group_roles_by_subject(state).items() if subject.kind == kind}


def _group_roles_by_subject(state: ReconcileResult) -> dict[Subject, list[dict[str, str]]]:
    roles: dict[Subject, list[dict[str, str]]] = {}
    for assignment in sorted(
        state.assignments, key=lambda assignment: (assignment.subject, assignment.role.namespace, assignment.role)
    ):
        until, reason = state.assignment_metadata.get(assignment, AssignmentMetadata())
        metadata = {"until": format_rfc3339(until) if until else "", "reason": reason}
        roles.setdefault(assignment.subject, []).append(
            {**assignment.role._asdict(), **{k: v for k, v in metadata.items() if v}}
        )
    return roles


def build_access_diff(before: ReconcileResult, after: ReconcileResult, names: SetNames, header: str) -> dict[str, str]:
    edited = {f"{change.subject_name}: {change.detail}" for change in after.changes if change.action == "restored"}

    def format_lines(state: ReconcileResult) -> list[str]:
        account_descriptions = {names.build_subject(account): describe_account(account) for account in state.accounts}
        state_lines = [
            f"{subject_name}: account system:serviceaccount:{subject.namespace}:{subject.name}"
            for subject, subject_name in account_descriptions.items()
        ]
        for assignment in state.assignments:
            subject_name = account_descriptions.get(assignment.subject) or describe_subject(assignment.subject)
            state_lines.append(
                f"{subject_name}: {describe_role(assignment.role, state.assignment_metadata.get(assignment))}"
            )
        for token in state.tokens:
            state_lines.append(f"{token.person}: {describe_token(token)}, until {format_rfc3339(token.expires)}")
        return state_lines

    old_lines = [line for line in format_lines(before) if line not in edited] + [f"{line} (edited)" for line in edited]
    old_text, new_text = (
        "".join(f"{line}\n" for line in sorted(diff_lines)) for diff_lines in (old_lines, format_lines(after))
    )
    return {"before_header": header, "after_header": header, "before": old_text, "after": new_text}


_REMOVE_SET_HINT = "run kubeconfig.kit.access there with state: absent and that managed_by"


def format_foreign_binding_warnings(names: SetNames, observed_state: ObservedState) -> list[str]:
    """Warn about foreign bindings to the set's ServiceAccounts. They also apply to one that is recreated later."""

    def is_owned(subject: Subject) -> bool:
        if subject.kind == "ServiceAccount":
            return subject.namespace == names.namespace and subject.name not in observed_state.taken_names
        return subject.name == f"system:serviceaccounts:{names.namespace}" or subject.name.startswith(
            f"system:serviceaccount:{names.namespace}:"
        )

    warnings = []
    for binding in observed_state.foreign_bindings:
        owned_subjects, namespace = sorted(filter(is_owned, binding.subjects)), binding.role.namespace
        if owned_subjects and not (
            namespace == names.namespace and binding.name.startswith("system:")
        ):  # OpenShift's own
            kind = f"-n {namespace} rolebinding" if namespace else "clusterrolebinding"
            warnings.append(
                f"No grant gives {describe_role(binding.role)} to "
                f"{join_truncated(map(describe_subject, owned_subjects))}, "
                f"but a foreign binding does. To revoke it: kubectl delete {kind} {shlex.quote(binding.name)}"
            )
    return warnings


def format_unknown_set_warnings(names: SetNames, observed_state: ObservedState) -> list[str]:
    """For a task that revokes access, and finds no object of its set."""
    other_sets = sorted(set(map(get_owner_label, observed_state.foreign_bindings)) - {""})
    if observed_state.accounts or observed_state.bindings or observed_state.namespace or not other_sets:
        return []
    return [
        f"The set {names.managed_by!r} has no objects on this cluster, so no access was revoked. "
        f"Existing sets: {format_names(other_sets)}. If you intended one of them, correct managed_by."
    ]


def format_previous_set_warnings(
    client: Client, names: SetNames, observed_state: ObservedState, state: ReconcileResult, contexts: list[str]
) -> list[str]:
    """After a set is renamed, its previous objects remain and still give the same people access."""
    owned_subjects = {(assignment.subject.kind, assignment.subject.name) for assignment in state.assignments}
    other_sets = {
        other
        for binding in observed_state.foreign_bindings
        if (other := get_owner_label(binding))
        and any((subject.kind, subject.name) in owned_subjects for subject in binding.subjects)
    }
    # Two sets may legitimately include one person. After the first run, warn only if they deliver to the same files.
    if other_sets and observed_state.bindings:
        other_sets &= _find_sets_with_same_destinations(client, names, state, contexts)
    if not other_sets:
        return []
    return [
        "Some of these people also have access through the set "
        f"{format_names(sorted(other_sets))}, which this play does not "
        f"revoke. If this set had that name before, {_REMOVE_SET_HINT}."
    ]


def _find_sets_with_same_destinations(
    client: Client, names: SetNames, state: ReconcileResult, contexts: list[str]
) -> set[str]:
    with api.ignore_status_codes(api.FORBIDDEN):  # an issuer with minimal permissions cannot list other sets
        sets = client.list_objects(NAMESPACES, metadata_only=True, labelSelector=SET_LABEL)
        sets_with_same_contexts = {
            get_label(item, SET_LABEL) for item in sets if set(contexts).intersection(parse_recorded_contexts(item))
        }
        if sets_with_same_contexts <= {names.label}:
            return set()
        destinations = {token.destination for token in state.tokens}
        secrets = client.list_objects(
            get_secrets_resource(names)._replace(namespace=""), metadata_only=True, labelSelector=SET_LABEL
        )
        return sets_with_same_contexts & {
            item["metadata"]["namespace"][len(NAMESPACE_PREFIX) :]
            for item in secrets
            if get_annotation(item, "account-uid") and parse_token_secret(item).destination in destinations
        }
    return set()


def list_assignment_changes(
    plan: AccessPlan, observed_state: ObservedState, writer: ClusterWriter
) -> list[AccessChange]:
    before, after = collect_assignments(observed_state.bindings), writer.assignments
    old_metadata, new_metadata = (
        observed_state.namespace.assignment_metadata if observed_state.namespace else {},
        plan.get_assignment_metadata(after),
    )
    edited = collect_assignments(
        desired
        for existing in observed_state.bindings
        if plan.is_personal(existing)
        and (desired := plan.desired_bindings[existing.key]) != existing._replace(is_terminating=False)
    )
    actions = {
        "gains": after - before - edited,
        "restored": edited & after,
        "loses": before - after,
    }
    return [
        AccessChange(
            plan.format_subject(assignment.subject),
            action,
            describe_role(assignment.role, new_metadata.get(assignment)),
        )
        for action, assignments in actions.items()
        for assignment in assignments
    ] + [
        AccessChange(
            plan.format_subject(assignment.subject),
            "metadata changed",
            describe_metadata_change(assignment.role, old, new),
        )
        for assignment in before & after
        if (old := old_metadata.get(assignment, AssignmentMetadata()))
        != (new := new_metadata.get(assignment, AssignmentMetadata()))
    ]


def format_invalid_grant_errors(plan: AccessPlan, existing_assignments: set[RoleAssignment]) -> list[str]:
    """Return each error once, with the assignments that are retained only because of it."""
    retained_by_error: dict[tuple[str, str], set[RoleAssignment]] = {}
    for invalid_grant, assignments in plan.retained_by_invalid_grant:
        retained_by_error.setdefault((invalid_grant.error, invalid_grant.severity), set()).update(
            (assignments & existing_assignments).difference(plan.assignment_metadata)
        )
    errors = []
    for (error, severity), assignments in retained_by_error.items():
        if severity == "error" or (assignments and severity == "error if retained"):
            descriptions = [
                f"{plan.format_subject(assignment.subject)} keeps {describe_role(assignment.role)}"
                for assignment in sorted(assignments)
            ]
            errors.append(f"{error} Until then, {join_truncated(descriptions, '; ')}." if descriptions else error)
    return errors


def format_failed_revocations(
    plan: AccessPlan, accounts: list[ServiceAccount], assignments: list[RoleAssignment], tokens: list[TokenSecret]
) -> list[str]:
    """Return one error for each subject."""
    remaining_access: dict[str, list[str]] = {}
    for account in accounts:
        remaining_access.setdefault(describe_account(account), []).append("the account and its tokens")
    for assignment in sorted(set(assignments)):
        remaining_access.setdefault(plan.format_subject(assignment.subject), []).append(describe_role(assignment.role))
    for token in tokens:
        remaining_access.setdefault(token.person, []).append(describe_token(token))
    return [
        f"Not revoked: {subject_name} still holds {join_truncated(descriptions)}."
        for subject_name, descriptions in sorted(remaining_access.items())
    ]

"""The host-side entry point of the access module."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, TypedDict

from .._errors import KitError, prefix_errors
from .._inspect.context_client import ContextRequest, create_context_client
from .._rbac.messages import describe_change
from .._rbac.models import DesiredAccess
from .._rbac.plan import check_revocation_names, format_expired_grant_warnings, format_unmatched_revocation_warnings
from .._rbac.reconciler import ClusterAccess
from .._rbac.report import (
    PersonReport,
    build_access_diff,
    build_person_reports,
    build_subject_reports,
    build_unchanged_result,
    format_foreign_binding_warnings,
    format_unknown_set_warnings,
)

if TYPE_CHECKING:
    from .._rbac.models import Grant, ObservedState, ReconcileResult, Revocation


class AccessRequest(ContextRequest):
    managed_by: str
    grants: list[Grant]  # empty to leave them as they are
    prune: bool
    is_absent: bool
    revoke: list[Revocation]
    check_mode: bool
    diff: bool


class AccessResult(TypedDict, total=False):
    changed: bool
    failed: bool
    msg: str
    context: str
    namespace: str
    changes: list[str]
    people: dict[str, PersonReport]
    users: dict[str, list[dict[str, str]]]
    groups: dict[str, list[dict[str, str]]]
    diff: list[dict[str, str]]
    warnings: list[str]


def run_access(request: AccessRequest) -> AccessResult:
    context, client = create_context_client(request)
    label = f"The cluster of the context {context!r}:"
    cluster = ClusterAccess(client, request["managed_by"], "check" if request["check_mode"] else "apply")
    with contextlib.closing(cluster), prefix_errors(label):
        observed_state = cluster.read_state()
        before, after = build_unchanged_result(observed_state), _reconcile_access(cluster, observed_state, request)
        changes = list(map(describe_change, after.changes))
        warnings = after.warnings + format_unmatched_revocation_warnings(request["revoke"], [before])
        warnings += format_expired_grant_warnings(request["grants"], observed_state.now)
        if request["is_absent"] or request["revoke"]:
            warnings += format_unknown_set_warnings(cluster.names, observed_state)
        if request["is_absent"] and not after.errors and cluster.remove_namespace(observed_state, warnings):
            changes.append(f"the namespace {cluster.names.namespace} is deleted")
    result: AccessResult = {
        "changed": bool(changes) or after.changed,
        "context": context,
        "namespace": cluster.names.namespace,
        "changes": changes,
        "people": build_person_reports(after, cluster.names),
        "users": build_subject_reports(after, "User"),
        "groups": build_subject_reports(after, "Group"),
        "warnings": [f"{label} {warning}" for warning in warnings],
    }
    if request["diff"] and changes:
        result["diff"] = [build_access_diff(before, after, cluster.names, f"{request['managed_by']} on {context}")]
    if errors := after.errors + check_revocation_names(request["revoke"], [before]):
        result.update({"failed": True, "msg": "\n".join(f"{label} {error}" for error in errors)})
    return result


def _reconcile_access(cluster: ClusterAccess, observed_state: ObservedState, request: AccessRequest) -> ReconcileResult:
    if request["is_absent"]:
        return cluster.reconcile(observed_state, DesiredAccess([], contexts=[]))
    if request["grants"] or request["revoke"]:
        desired_access = DesiredAccess(request["grants"], request["prune"], revoke=tuple(request["revoke"]))
        return cluster.reconcile(observed_state, desired_access, wait=request["timeout"])
    if observed_state.binding_list_error:
        raise KitError(observed_state.binding_list_error)
    return build_unchanged_result(observed_state)._replace(
        warnings=format_foreign_binding_warnings(cluster.names, observed_state)
    )

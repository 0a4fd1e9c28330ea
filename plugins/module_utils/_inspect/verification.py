"""Verify the credentials of contexts against their API servers, and detect permissions equivalent to cluster-admin.

Permissions are checked with SelfSubjectAccessReview, which covers every authorizer, not only RBAC.
"""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Callable

from .._access_review.escalation import (
    ACCOUNT_PREFIX,
    ESCALATION_PERMISSIONS,
    GrantedEscalation,
    Permission,
    describe_escalation,
)
from .._auth.credentials import PluginNotAllowedError, resolve_context_settings
from .._errors import KitError
from .._http.client import Client, Resource, VerificationResult, build_failed_verification, verify_identity
from .._http.errors import ApiError
from .._kubeconfig.document import get_string
from .._threads import map_in_threads

if TYPE_CHECKING:
    from .._http.settings import ConnectionSettings
    from .checks import KubeconfigChecker

_ACCESS_REVIEWS = Resource("authorization.k8s.io/v1", "selfsubjectaccessreviews")
# The resource names to check. A rule without resourceNames allows these too.
_PRIVILEGED_RESOURCE_NAMES = {"groups": "system:masters", "clusterroles": "cluster-admin"}


class PrivilegeVerificationResult(VerificationResult, total=False):
    admin_cause: str  # empty for a non-administrator; absent if the access review failed


def verify_identity_and_privileges(settings: ConnectionSettings, timeout: float) -> VerificationResult:
    result = verify_identity(settings, timeout)
    if not result["ok"]:
        return result
    namespaces = ["kube-system"]
    if result["username"].startswith(f"{ACCOUNT_PREFIX}kit-"):
        namespaces.append(result["username"].split(":")[2])
    with contextlib.suppress(ApiError), contextlib.closing(Client(settings, timeout)) as client:
        extended_result: PrivilegeVerificationResult = {**result, "admin_cause": _find_admin_cause(client, namespaces)}
        return extended_result
    return result


def _find_admin_cause(client: Client, namespaces: list[str]) -> str:
    for escalation in ESCALATION_PERMISSIONS:
        for namespace in namespaces if escalation.is_namespaced else [""]:
            for permission in escalation.permissions:
                if _is_allowed(client, permission, namespace):
                    is_cluster_wide = not namespace or _is_allowed(client, permission, "")
                    return describe_escalation(GrantedEscalation(escalation, ()), "" if is_cluster_wide else namespace)
    return ""


def _is_allowed(client: Client, permission: Permission, namespace: str) -> bool:
    resource, _slash, subresource = permission.resource.partition("/")
    attributes = {
        "verb": permission.verb,
        "group": permission.group,
        "resource": resource,
        "subresource": subresource,
        "namespace": namespace,
        "name": _PRIVILEGED_RESOURCE_NAMES.get(resource, ""),
    }
    status = client.call("create", _ACCESS_REVIEWS, body={"spec": {"resourceAttributes": attributes}}).get("status")
    if not isinstance(status, dict) or "allowed" not in status:
        raise ApiError("unsupported", "The SelfSubjectAccessReview response has no status.allowed.")
    return status["allowed"] is True


MAX_THREADS = 128


def verify_contexts(
    contexts: list[tuple[KubeconfigChecker, str]],
    *,
    allow_exec: bool,
    timeout: float,
    verify: Callable[[ConnectionSettings, float], VerificationResult] = verify_identity,
) -> list[VerificationResult]:
    """Return one result per (checker, context name) pair in `contexts`. The requests run concurrently."""
    results: dict[int, VerificationResult] = {}
    settings_by_index: dict[int, ConnectionSettings] = {}
    # Resolve the settings before starting threads, because switching the effective uid affects all threads.
    for index, (checker, name) in enumerate(contexts):
        try:
            settings_by_index[index] = resolve_context_settings(
                checker.workspace, name, allow_exec=allow_exec, timeout=timeout, read=checker.read
            )
        except PluginNotAllowedError as error:
            results[index] = build_failed_verification("skipped", str(error))
        except KitError as error:
            results[index] = build_failed_verification("unusable", str(error))
    responses = map_in_threads(lambda settings: verify(settings, timeout), settings_by_index.values(), MAX_THREADS)
    for index, response in zip(settings_by_index, responses):
        results[index] = (
            build_failed_verification("unusable", str(response)) if isinstance(response, KitError) else response
        )
    return [_explain_unauthorized(results[index], *context) for index, context in enumerate(contexts)]


def _explain_unauthorized(result: VerificationResult, checker: KubeconfigChecker, context: str) -> VerificationResult:
    """Replace `unauthorized` with `expired` if the credential has expired, for which a server returns a plain 401."""
    user = get_string(checker.check_entry("context", context).body, "user")
    if result["status"] == "unauthorized" and checker.workspace.find_document("user", user):
        for user_problem in checker.check_entry("user", user).problems:
            if user_problem["code"] == "expired":
                return build_failed_verification("expired", user_problem["message"])
    return result

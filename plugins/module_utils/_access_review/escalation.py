"""Analyze RBAC rules to find the subjects that can escalate to cluster-admin."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from itertools import product
from typing import TYPE_CHECKING, Iterable, Iterator, NamedTuple

from .._rbac.models import Binding, ScopedRole, Subject

if TYPE_CHECKING:
    from .._http.client import Json

RBAC = "rbac.authorization.k8s.io"
ACCOUNT_PREFIX = "system:serviceaccount:"
_ADMISSION = "admissionregistration.k8s.io"
_WRITE_VERBS = "create update patch"


class Permission(NamedTuple):
    verb: str
    group: str
    resource: str  # with its subresource, as `pods/exec`


class EscalationPermission(NamedTuple):
    """Any one of `permissions` is sufficient."""

    description: str
    permissions: list[Permission]
    is_namespaced: bool = False  # also sufficient in a namespace that has an administrator's ServiceAccount


def _build_permissions(verbs: str, group: str, resources: str) -> list[Permission]:
    return [Permission(verb, group, resource) for resource in resources.split() for verb in verbs.split()]


ALL_PERMISSIONS = EscalationPermission("can do anything", _build_permissions("*", "*", "*"), True)
BIND = EscalationPermission("can bind roles", _build_permissions("bind", RBAC, "clusterroles roles"), True)
IMPERSONATE = EscalationPermission(
    "can impersonate users or groups", _build_permissions("impersonate", "", "users groups")
)
ESCALATION_PERMISSIONS = [
    ALL_PERMISSIONS,
    EscalationPermission("can escalate cluster roles", _build_permissions("escalate", RBAC, "clusterroles")),
    IMPERSONATE,
    EscalationPermission(
        "can approve certificates",
        _build_permissions("update patch", "certificates.k8s.io", "certificatesigningrequests/approval")
        + _build_permissions("approve", "certificates.k8s.io", "signers"),
    ),
    EscalationPermission("can enter Pods through their nodes", _build_permissions("get create", "", "nodes/proxy")),
    EscalationPermission(
        "can write admission webhooks or mutating policies",
        _build_permissions(_WRITE_VERBS, _ADMISSION, "mutatingwebhookconfigurations validatingwebhookconfigurations")
        + _build_permissions(_WRITE_VERBS, _ADMISSION, "mutatingadmissionpolicies mutatingadmissionpolicybindings"),
    ),
    BIND,
    EscalationPermission("can escalate roles", _build_permissions("escalate", RBAC, "roles"), True),
    EscalationPermission(
        "can impersonate ServiceAccounts", _build_permissions("impersonate", "", "serviceaccounts"), True
    ),
    EscalationPermission("can request tokens", _build_permissions("create", "", "serviceaccounts/token"), True),
    EscalationPermission(
        "can read or write Secrets", _build_permissions(f"get list watch {_WRITE_VERBS}", "", "secrets"), True
    ),
    EscalationPermission(
        "can run or enter Pods",
        _build_permissions(_WRITE_VERBS, "", "pods replicationcontrollers")
        + _build_permissions("create get", "", "pods/exec pods/attach")
        + _build_permissions("update patch", "", "pods/ephemeralcontainers")
        + _build_permissions(_WRITE_VERBS, "apps", "deployments daemonsets statefulsets replicasets")
        + _build_permissions(_WRITE_VERBS, "batch", "jobs cronjobs"),
        True,
    ),
]


class GrantedEscalation(NamedTuple):
    escalation: EscalationPermission
    names: tuple[tuple[str, str], ...]  # each resource and name that it is limited to; empty for no limit


def find_escalations(rules: list[Json]) -> list[GrantedEscalation]:
    """Return the escalations that `rules` grant, in the order of ESCALATION_PERMISSIONS."""
    granted = []
    for escalation in ESCALATION_PERMISSIONS:
        names = dict.fromkeys(name for rule in rules for name in _iter_allowed_names(rule, escalation))
        if names:
            granted.append(
                GrantedEscalation(escalation, () if any(not name for _resource, name in names) else tuple(names))
            )
    return granted


def _iter_allowed_names(rule: Json, escalation: EscalationPermission) -> Iterator[tuple[str, str]]:
    """An empty name means all names. Matching follows Kubernetes' pkg/apis/rbac/v1."""
    verbs, groups, resources = (rule.get(key) or () for key in ("verbs", "apiGroups", "resources"))
    for verb, group, resource in escalation.permissions:
        if (verb in verbs or "*" in verbs) and (group in groups or "*" in groups):
            subresource = resource.partition("/")[2]
            if resource in resources or "*" in resources or (subresource and f"*/{subresource}" in resources):
                # resourceNames cannot match a create request, whose name is unknown at authorization.
                has_no_name = (verb == "create" and not subresource) or escalation is ALL_PERMISSIONS
                names = rule.get("resourceNames") or [""]
                yield from ((resource, name) for name in names if not (name and has_no_name))


def describe_escalation(granted: GrantedEscalation, namespace: str) -> str:
    names = sorted({name for _resource, name in granted.names})
    limit = f" (only {', '.join(names[:5])}{' and more' if names[5:] else ''})" if names else ""
    return granted.escalation.description + limit + (f" in {namespace}" if namespace else "")


_SELF_REVIEWS = {
    ("create", "authorization.k8s.io", "selfsubjectaccessreviews"),
    ("create", "authorization.k8s.io", "selfsubjectrulesreviews"),
    ("create", "authentication.k8s.io", "selfsubjectreviews"),
}


def index_rules_by_role(roles: list[Json]) -> dict[ScopedRole, list[Json]]:
    role_rules = {}
    for role in roles:
        name, namespace = role["metadata"]["name"], role["metadata"].get("namespace", "")
        role_rules[ScopedRole(name, "Role" if namespace else "ClusterRole", namespace)] = role.get("rules") or []
    return role_rules


def get_role_definition(bound_role: ScopedRole) -> ScopedRole:
    """A ClusterRole is in no namespace, wherever it is bound."""
    return bound_role if bound_role.kind == "Role" else bound_role._replace(namespace="")


def compute_rules_digest(rules: list[Json]) -> str:
    """Ignores order, which has no effect, and which can change spontaneously in an aggregated role."""
    serialized_rules = {json.dumps({key: sorted(rule[key]) for key in sorted(rule) if rule[key]}) for rule in rules}
    return hashlib.sha256("".join(sorted(serialized_rules)).encode()).hexdigest()


def exceeds_public_permissions(rules: list[Json]) -> bool:
    """By default, Kubernetes allows every subject only self-reviews and `get` on a few non-resource URLs."""
    for rule in rules:
        verbs, groups, resources = (rule.get(key) or () for key in ("verbs", "apiGroups", "resources"))
        if not _SELF_REVIEWS.issuperset(product(verbs, groups, resources)):
            return True
        if rule.get("nonResourceURLs") and set(verbs) != {"get"}:
            return True
    return False


_MASTERS = Subject("Group", "system:masters")  # the server allows it everything, with or without a binding
_AUTHENTICATED = Subject("Group", "system:authenticated")
_UNAUTHENTICATED = Subject("Group", "system:unauthenticated")
_ANONYMOUS = Subject("User", "system:anonymous")
_ALL_ACCOUNTS = Subject("Group", "system:serviceaccounts")
PUBLIC_SUBJECTS = {_AUTHENTICATED, _UNAUTHENTICATED, _ANONYMOUS, _ALL_ACCOUNTS}


def canonicalize_subject(subject: Subject) -> Subject:
    """A binding may also name a ServiceAccount as a User, by its username."""
    if subject.kind == "User" and subject.name.startswith(ACCOUNT_PREFIX) and subject.name.count(":") == 3:
        namespace, name = subject.name.split(":")[2:]
        return Subject("ServiceAccount", name, namespace)
    return subject


def _get_implicit_groups(subject: Subject) -> list[Subject]:
    """Return the groups that the server assigns to `subject`, regardless of its credential."""
    if subject in (_ANONYMOUS, _UNAUTHENTICATED):
        return [_UNAUTHENTICATED]
    if subject.kind == "ServiceAccount":
        return [_AUTHENTICATED, _ALL_ACCOUNTS, Subject("Group", f"{_ALL_ACCOUNTS.name}:{subject.namespace}")]
    return [_AUTHENTICATED]


class EscalationAnalyzer:
    """Computes the transitive closure: a subject that can act as an administrator is an administrator too."""

    def __init__(
        self, roles: dict[ScopedRole, list[Json]], bindings: list[Binding], set_namespaces: Iterable[str]
    ) -> None:
        self._escalations = _index_escalations_by_role(roles)
        self._escalating_roles = {
            (f"{role.kind.lower()}s", role.role) for role, granted in self._escalations.items() if granted
        }
        self._causes: dict[Subject, list[str]] = {_MASTERS: ["is allowed everything by the server"]}
        self._admin_bindings: set[tuple[str, str]] = set()
        self._pending_admins = [_MASTERS]
        # Escalations that apply only once a namespace is known to contain an administrator, or a subject to be one.
        self._pending_by_namespace: dict[str, list[tuple[Binding, GrantedEscalation]]] = defaultdict(list)
        self._pending_by_subject: dict[Subject, list[tuple[Binding, GrantedEscalation]]] = defaultdict(list)
        for binding in bindings:
            self._classify_binding(binding)
        for namespace in ("kube-system", *set_namespaces):
            self._mark_admin_namespace(namespace, "")
        while self._pending_admins:
            self._propagate_admin(self._pending_admins.pop())

    def list_admin_causes(self, subject: Subject) -> list[str]:
        """Return [] if `subject` is not an administrator."""
        groups = [group for group in _get_implicit_groups(subject) if group != subject and group in self._causes]
        return [*dict.fromkeys(self._causes.get(subject, ())), *(f"is in the group {group.name}" for group in groups)]

    def grants_admin(self, binding: Binding) -> bool:
        return binding.key in self._admin_bindings

    def _classify_binding(self, binding: Binding) -> None:
        role = binding.role
        for granted in self._escalations.get(get_role_definition(role), ()):
            if granted.escalation is BIND and granted.names and self._escalating_roles.isdisjoint(granted.names):
                continue
            if role.namespace:
                if granted.escalation.is_namespaced:
                    self._pending_by_namespace[role.namespace].append((binding, granted))
            elif granted.escalation is IMPERSONATE and granted.names:
                for resource, name in granted.names:
                    subject = canonicalize_subject(Subject("User" if resource == "users" else "Group", name))
                    self._pending_by_subject[subject].append((binding, granted))
            else:
                self._mark_admin_binding(binding, granted, "")

    def _propagate_admin(self, admin: Subject) -> None:
        for binding, granted in self._pending_by_subject.pop(admin, ()):
            self._mark_admin_binding(binding, granted, "")
        if admin.kind == "ServiceAccount":
            self._mark_admin_namespace(admin.namespace, f", where the account {admin.name} is an administrator")
        elif admin == _ALL_ACCOUNTS:
            for namespace in list(self._pending_by_namespace):
                self._mark_admin_namespace(namespace, ", where every account is an administrator")
        elif admin.kind == "Group" and admin.name.startswith(f"{_ALL_ACCOUNTS.name}:"):
            self._mark_admin_namespace(admin.name.split(":", 2)[2], ", where every account is an administrator")

    def _mark_admin_namespace(self, namespace: str, cause_suffix: str) -> None:
        for binding, granted in self._pending_by_namespace.pop(namespace, ()):
            self._mark_admin_binding(binding, granted, cause_suffix)

    def _mark_admin_binding(self, binding: Binding, granted: GrantedEscalation, cause_suffix: str) -> None:
        if binding.key in self._admin_bindings:
            return
        self._admin_bindings.add(binding.key)
        cause = f"{binding.role.role} {describe_escalation(granted, binding.role.namespace)}{cause_suffix}"
        for subject in sorted(map(canonicalize_subject, binding.subjects)):
            if subject not in self._causes:
                self._pending_admins.append(subject)
            self._causes.setdefault(subject, []).append(cause)


def _index_escalations_by_role(roles: dict[ScopedRole, list[Json]]) -> dict[ScopedRole, list[GrantedEscalation]]:
    """An aggregated role's `rules` already include those of its components, and the server evaluates only `rules`."""
    by_rules: dict[str, list[GrantedEscalation]] = {}  # many namespaces have a Role with the same rules
    escalations = {}
    for role, rules in roles.items():
        rules_key = repr(rules)
        if rules_key not in by_rules:
            by_rules[rules_key] = find_escalations(rules)
        escalations[role] = by_rules[rules_key]
    return escalations

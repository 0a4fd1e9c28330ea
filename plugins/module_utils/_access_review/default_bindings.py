"""The bindings that the API server creates itself, as of Kubernetes 1.34.

They are identified by content, because their label can be copied, and remains when a subject is added.
"""

from __future__ import annotations

from .._rbac.models import ScopedRole, Subject

_CONTROLLERS = """
    attachdetach-controller certificate-controller clusterrole-aggregation-controller cronjob-controller
    daemon-set-controller deployment-controller disruption-controller endpoint-controller endpointslice-controller
    endpointslicemirroring-controller ephemeral-volume-controller expand-controller generic-garbage-collector
    horizontal-pod-autoscaler job-controller legacy-service-account-token-cleaner namespace-controller node-controller
    persistent-volume-binder pod-garbage-collector pv-protection-controller pvc-protection-controller
    replicaset-controller replication-controller resource-claim-controller resourcequota-controller
    root-ca-cert-publisher route-controller selinux-warning-controller service-account-controller
    service-cidrs-controller service-controller statefulset-controller ttl-after-finished-controller ttl-controller
    validatingadmissionpolicy-status-controller volumeattributesclass-protection-controller
"""
_MANAGER = Subject("User", "system:kube-controller-manager")
_SCHEDULER = Subject("User", "system:kube-scheduler")
_AUTHENTICATED = Subject("Group", "system:authenticated")


def _build_system_accounts(names: str) -> list[Subject]:
    return [Subject("ServiceAccount", name, "kube-system") for name in names.split()]


def _build_controller_subjects(names: str) -> dict[str, list[Subject]]:
    return {f"system:controller:{account.name}": [account] for account in _build_system_accounts(names)}


_SUBJECTS = {  # by namespace and role
    "": {
        **_build_controller_subjects(_CONTROLLERS),
        "cluster-admin": [Subject("Group", "system:masters")],
        "system:basic-user": [_AUTHENTICATED],
        "system:discovery": [_AUTHENTICATED],
        "system:kube-controller-manager": [_MANAGER],
        "system:kube-dns": _build_system_accounts("kube-dns"),
        "system:kube-scheduler": [_SCHEDULER],
        "system:monitoring": [Subject("Group", "system:monitoring")],
        "system:node-proxier": [Subject("User", "system:kube-proxy")],
        "system:public-info-viewer": [_AUTHENTICATED, Subject("Group", "system:unauthenticated")],
        "system:service-account-issuer-discovery": [Subject("Group", "system:serviceaccounts")],
        "system:volume-scheduler": [_SCHEDULER],
    },
    "kube-public": _build_controller_subjects("bootstrap-signer"),
    "kube-system": {
        **_build_controller_subjects("bootstrap-signer cloud-provider token-cleaner"),
        "extension-apiserver-authentication-reader": [_MANAGER, _SCHEDULER],
        "system::leader-locking-kube-controller-manager": [
            _MANAGER,
            *_build_system_accounts("kube-controller-manager leader-election-controller"),
        ],
        "system::leader-locking-kube-scheduler": [_SCHEDULER, *_build_system_accounts("kube-scheduler")],
    },
}
DEFAULT_ASSIGNMENTS = {
    (subject, ScopedRole(role, "Role" if namespace else "ClusterRole", namespace))
    for namespace, by_role in _SUBJECTS.items()
    for role, subjects in by_role.items()
    for subject in subjects
}

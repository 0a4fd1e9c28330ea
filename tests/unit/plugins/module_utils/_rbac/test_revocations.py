"""A revocation that misses its intended subject must not be reported as success."""

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._rbac.models import (
    ReconcileResult,
    RoleAssignment,
    ScopedRole,
    ServiceAccount,
    Subject,
)
from ansible_collections.kubeconfig.kit.plugins.module_utils._rbac.plan import check_revocation_names


@pytest.mark.parametrize(
    ("name", "expected_hint"),
    [
        *((name, "Did you mean") for name in ("Ana", "ANA", "anna", "aan", "ben")),
        *((name, "identity provider") for name in ("oidc:cat@example.com", "cat@example.com", "Cat", "web")),
        ("ana", None),
        ("zoe", None),
    ],
)
def test_revocation_without_account_reports_similar_subject(name, expected_hint):
    accounts = [ServiceAccount(person, "", person) for person in ("ana", "ben@example.com")]
    subjects = [Subject("User", "oidc:cat@example.com"), Subject("Group", "oidc:web")]
    assignments = {RoleAssignment(subject, ScopedRole("view", "ClusterRole", "")) for subject in subjects}
    clusters = [
        ReconcileResult(False, [], cluster_accounts, assignments, {}, {}, [], [], [])
        for cluster_accounts in ([], accounts)
    ]
    errors = check_revocation_names([{"person": name}, {"host": "Ana"}], clusters)
    assert any(expected_hint in error for error in errors) if expected_hint else errors == []

"""Access planning: dropped accounts, assignments retained for invalid grants, and token deadlines."""

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._rbac.expiry import (
    compute_max_lifetime,
    is_fresh,
    outlives_deadline,
    parse_assignment_metadata,
    serialize_assignment_metadata,
)
from ansible_collections.kubeconfig.kit.plugins.module_utils._rbac.models import (
    AssignmentMetadata,
    Binding,
    DesiredAccess,
    DestinationId,
    InvalidGrant,
    ObservedState,
    RoleAssignment,
    ScopedRole,
    ServiceAccount,
    SetNamespace,
    Subject,
    TokenSecret,
)
from ansible_collections.kubeconfig.kit.plugins.module_utils._rbac.names import (
    SetNames,
    build_account_names,
    get_owner_label,
)
from ansible_collections.kubeconfig.kit.plugins.module_utils._rbac.plan import expand_scoped_roles, plan_access

NAMES, NOW = SetNames("s"), 1_800_000_000
LATER = NOW + 3600


def build_grant(people, role, *namespaces, **keys):
    defaults = {"users": [], "groups": [], "except_namespaces": [], "allow_escalation": False, "kind": "ClusterRole"}
    metadata = {"until": 0, "suffix": "", "reason": ""}
    return {"people": people.split(), "role": role, "namespaces": list(namespaces), **defaults, **metadata, **keys}


def parse_assignment(text):
    """Parse `text` of the form person:role:namespace."""
    person, role, namespace = text.split(":")
    return RoleAssignment(
        Subject("ServiceAccount", person, NAMES.namespace), ScopedRole(role, "ClusterRole", namespace)
    )


def build_observed_state(existing_assignments, metadata=None):
    assignments = list(map(parse_assignment, existing_assignments.split()))
    accounts = {
        assignment.subject.name: ServiceAccount(assignment.subject.name, "", assignment.subject.name, "uid")
        for assignment in assignments
    }
    bindings = [
        Binding(NAMES.build_binding_name(role, accounts[subject.name]), role, frozenset([subject]))
        for subject, role in assignments
    ]
    namespace = SetNamespace("uid", True, True, False, True, [], metadata or {})
    return ObservedState("uid", NOW, namespace, list(accounts.values()), set(), bindings, [], [])


def summarize_plan(observed_state, desired_access):
    """Return the dropped people, the added role assignments and the removed role assignments."""
    plan = plan_access(NAMES, observed_state, desired_access)
    for grant in plan.grants:
        for role in expand_scoped_roles(grant, ["web", "db", "kube-system"], ()):
            plan.allow_grant(grant, role)

    def format_assignments(bindings, predicate):
        labels = {
            f"{subject.name}:{binding.role.role}:{binding.role.namespace}"
            for binding in bindings
            for subject in binding.subjects
            if predicate(subject, binding)
        }
        return " ".join(sorted(labels))

    existing = {(subject, binding.role) for binding in observed_state.bindings for subject in binding.subjects}
    return (
        " ".join(account.person for account in plan.dropped_accounts),
        format_assignments(
            plan.desired_bindings.values(), lambda subject, binding: (subject, binding.role) not in existing
        ),
        format_assignments(observed_state.bindings, lambda subject, binding: not plan.should_retain(subject, binding)),
    )


EXISTING_ASSIGNMENTS = "ana:view: ana:edit:web ben:view:"
BEN_GRANT = build_grant("ben", "view")
CASES = {
    "unchanged": (DesiredAccess([build_grant("ana ben", "view"), build_grant("ana", "edit", "web")]), "", "", ""),
    "dropped person": (DesiredAccess([BEN_GRANT]), "ana", "", "ana:edit:web ana:view:"),
    "empty people": (DesiredAccess([build_grant("", "view")]), "ana ben", "", "ana:edit:web ana:view: ben:view:"),
    "without prune": (DesiredAccess([build_grant("cat", "view")], prune=False), "", "cat:view:", ""),
    "changed namespace": (
        DesiredAccess([BEN_GRANT, build_grant("ana", "edit", "db")]),
        "",
        "ana:edit:db",
        "ana:edit:web ana:view:",
    ),
    "namespace glob": (
        DesiredAccess([BEN_GRANT, build_grant("ana", "view", "*")]),
        "",
        "ana:view:db ana:view:web",
        "ana:edit:web ana:view:",
    ),
    "unknown context retains role": (
        DesiredAccess(
            [BEN_GRANT], invalid_grants=(InvalidGrant(build_grant("ana cat", "edit", "db"), "", same_scope=False),)
        ),
        "",
        "",
        "ana:view:",
    ),
    "unknown role retains scope": (
        DesiredAccess([BEN_GRANT], invalid_grants=(InvalidGrant(build_grant("ana", "veiw"), "", same_role=False),)),
        "",
        "",
        "ana:edit:web",
    ),
    "invalid grant without matching assignment": (
        DesiredAccess([BEN_GRANT], invalid_grants=(InvalidGrant(build_grant("ana", "admin"), "", same_scope=False),)),
        "ana",
        "",
        "ana:edit:web ana:view:",
    ),
    "expired grant": (
        DesiredAccess([BEN_GRANT, build_grant("ana", "view", until=NOW - 1)]),
        "ana",
        "",
        "ana:edit:web ana:view:",
    ),
    "expired grant without prune": (
        DesiredAccess([build_grant("ana", "view", until=NOW - 1)], prune=False),
        "",
        "",
        "ana:view:",
    ),
    "expired invalid grant": (
        DesiredAccess([BEN_GRANT], invalid_grants=(InvalidGrant(build_grant("ana", "view", until=NOW - 1), ""),)),
        "ana",
        "",
        "ana:edit:web ana:view:",
    ),
    "mixed deadlines": (
        DesiredAccess([BEN_GRANT, build_grant("ana", "view"), build_grant("ana cat", "admin", "db", until=LATER)]),
        "",
        "cat:admin:db",
        "ana:edit:web",
    ),
    "case mismatch": (DesiredAccess([build_grant("ana Ben", "view")]), "", "", "ana:edit:web"),
}


@pytest.mark.parametrize("case", CASES)
def test_plan_adds_and_removes_assignments(case):
    desired_access, *expected = CASES[case]
    assert list(summarize_plan(build_observed_state(EXISTING_ASSIGNMENTS), desired_access)) == expected


def test_invalid_grant_retains_no_expired_assignment():
    observed_state = build_observed_state("ana:admin:", {parse_assignment("ana:admin:"): AssignmentMetadata(NOW - 1)})
    invalid_grant = InvalidGrant(build_grant("ana", "veiw"), "", same_role=False)
    assert summarize_plan(observed_state, DesiredAccess([], invalid_grants=(invalid_grant,))) == (
        "ana",
        "",
        "ana:admin:",
    )


@pytest.mark.parametrize(
    ("grants", "deadlines"),
    [
        ([build_grant("ana", "view")], {}),
        ([build_grant("ana", "view", until=LATER), build_grant("ana", "edit", "web")], {"ana": LATER}),
        ([build_grant("ana", "view", until=NOW - 1), build_grant("ana", "edit", "web")], {}),
        (
            [build_grant("ana", "view"), build_grant("ana", "admin", until=LATER, suffix="x")],
            {build_account_names("ana", "x")[0]: LATER},
        ),
    ],
)
def test_deadlines(grants, deadlines):
    assert plan_access(NAMES, build_observed_state(EXISTING_ASSIGNMENTS), DesiredAccess(grants)).deadlines == deadlines


def test_person_name_cannot_collide_with_suffix_account():
    name = build_account_names("ana", "oncall")[0]
    assert name not in {
        account_name
        for person in (name, "ana-oncall", "ana--oncall", "ana oncall")
        for account_name in build_account_names(person)
    }


@pytest.mark.parametrize(
    ("name", "label", "owner"),
    [
        ("kit-s:ana:clusterrole:view", "", "s"),
        ("kit-s:_shared:role:a:b", "other", "s"),
        ("kit-s-b:ana:0123456789abcdef", "s", "s-b"),
        ("kit-s:issuer", "", ""),
        ("by-hand", "s", "s"),
    ],
)
def test_binding_owner_set(name, label, owner):
    assert get_owner_label(Binding(name, ScopedRole("view", "ClusterRole", ""), frozenset(), label)) == owner


def test_metadata_is_stored_once_for_all_subjects_and_namespaces():
    metadata = {
        parse_assignment(f"p{person_index}:edit:n{namespace_index}"): AssignmentMetadata(LATER, "INC-42")
        for person_index in range(50)
        for namespace_index in range(50)
    }
    assert parse_assignment_metadata(serialize_assignment_metadata(metadata), NAMES.namespace) == metadata
    assert serialize_assignment_metadata(metadata).count("INC-42") == 1
    assert [parse_assignment_metadata(text, "n") for text in ("", "{", "[1]", '[{"until": "soon"}]')] == [{}] * 4


@pytest.mark.parametrize(
    ("age", "duration", "issued_until", "lifetime", "until", "expected_fresh"),
    [
        (499, 1000, 0, 1000, 0, True),
        (500, 1000, 0, 1000, 0, False),
        (0, 1000, 0, 2000, 0, False),  # the requested lifetime changed
        (400, 700, 0, 1000, 0, False),  # the server shortened the lifetime
        (600, 700, 775, 1000, 775, True),  # the token expires at the deadline
        (0, 700, 775, 1000, 5000, False),  # the deadline was extended
        (0, 700, 775, 1000, 0, False),  # the deadline was removed
        (400, 700, 5000, 1000, 5000, False),  # shortened by the server, so renewed until the deadline
    ],
)
def test_token_freshness(age, duration, issued_until, lifetime, until, expected_fresh):
    token = TokenSecret("", "", "ana", "", DestinationId("file", "h", "/"), 0, duration, 1000, issued_until)
    assert is_fresh(token, lifetime, until, age) == expected_fresh


def test_requested_token_expires_by_deadline():
    expires = NOW + compute_max_lifetime(LATER, 86400, NOW)
    assert (outlives_deadline(expires, LATER), outlives_deadline(LATER - 61, LATER)) == (False, True)

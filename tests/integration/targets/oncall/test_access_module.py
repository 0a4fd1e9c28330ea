"""`until`, `suffix` and `reason` in the access module."""

from __future__ import annotations

import datetime

import pytest
from ansible_collections.kubeconfig.kit.tests.support.deadlines import (
    HOUR_SECONDS,
    format_future_timestamp,
    parse_timestamp,
)
from ansible_collections.kubeconfig.kit.tests.support.grants import (
    build_access_grant,
    is_allowed,
    wait_until_unauthorized,
)


def test_grant_metadata_is_not_writable_by_subject(module):
    until, reason = format_future_timestamp(HOUR_SECONDS), "INC-42: {{ db }} is down; ask ben"
    elevated = build_access_grant("ana", "admin", "web", until=until, suffix="oncall", reason=reason)
    result = module.assert_changes(grants=[build_access_grant("ana", "view"), elevated, elevated])
    assert f"ana (oncall) gains admin in the namespace web until {until} ({reason})" in result["changes"]
    metadata = {"until": until, "reason": reason, "suffix": "oncall"}
    assert module.assert_succeeds()["people"]["ana"]["roles"] == [
        {"role": "view", "kind": "ClusterRole", "namespace": ""},
        {"role": "admin", "kind": "ClusterRole", "namespace": "web", **metadata},
    ]
    assert "INC-42" in module.run_admin_kubectl("get", "namespace", result["namespace"], "-o=json").stdout
    kubeconfig = module.issue_token("ana", suffix="oncall", until=int(parse_timestamp(until)))[0]
    assert is_allowed(kubeconfig, "patch rolebindings -n=web")
    assert not is_allowed(kubeconfig, f"patch namespaces/{result['namespace']} -n={result['namespace']}")


@pytest.mark.parametrize("prune", [True, False])
def test_advanced_deadline_revokes_tokens_that_outlive_it(module, prune):
    module.assert_succeeds(grants=[build_access_grant("ana ben", "view")])
    short, long = (
        module.issue_token("ana", host, lifetime)[0]
        for host, lifetime in (("short", HOUR_SECONDS), ("long", 9 * HOUR_SECONDS))
    )
    ben_kubeconfig = module.issue_kubeconfig("ben")
    past = format_future_timestamp(-HOUR_SECONDS)
    grants = [
        build_access_grant("ana", "view", until=format_future_timestamp(2 * HOUR_SECONDS)),
        build_access_grant("ben", "view", until=past),
    ]
    result = module.assert_changes(grants=grants, prune=prune)
    assert any(
        f"grant of view to ben expired at {past}, and can be deleted" in warning for warning in result["warnings"]
    )
    assert not result["people"].get("ben", {}).get("roles")
    assert wait_until_unauthorized(long) and wait_until_unauthorized(ben_kubeconfig)
    assert is_allowed(short, "list pods")


def test_expired_grant_is_ignored_without_prune(module):
    module.assert_succeeds(grants=[build_access_grant("ana", "view")])
    ana_kubeconfig = module.issue_kubeconfig("ana")
    assert not module.assert_succeeds(
        grants=[build_access_grant("ana", "cluster-admin", until=format_future_timestamp(-HOUR_SECONDS))]
    )["changed"]
    assert is_allowed(ana_kubeconfig, "list pods")


def test_expired_grant_retains_other_subjects_of_shared_binding(module):
    permanent_grant = build_access_grant("ana", "edit", "w*", groups=["oidc:web"])
    module.assert_succeeds(
        grants=[permanent_grant, build_access_grant("ben", "edit", "w*", until=format_future_timestamp(HOUR_SECONDS))]
    )
    result = module.assert_changes(
        grants=[permanent_grant, build_access_grant("ben", "edit", "w*", until=format_future_timestamp(-HOUR_SECONDS))]
    )
    assert result["changes"] == ["ben loses edit in the namespace web"]
    [binding] = [item for name, item in module.get_objects().items() if name.startswith("RoleBinding")]
    assert [subject["name"] for subject in binding["subjects"]] == ["oidc:web", "ana"]


def test_mixed_deadlines_are_rejected(module):
    module.assert_succeeds(grants=[build_access_grant("ana", "view")])
    ana_kubeconfig = module.issue_token("ana", lifetime=9 * HOUR_SECONDS)[0]
    grants = [
        build_access_grant("ana", "view"),
        build_access_grant("ana ben", "cluster-admin", until=format_future_timestamp(HOUR_SECONDS)),
    ]
    result = module.run(grants=grants)
    assert "suffix: oncall" in result["msg"]
    roles = {
        person: [assignment["role"] for assignment in account["roles"]] for person, account in result["people"].items()
    }
    assert roles == {"ana": ["view"], "ben": ["cluster-admin"]}
    assert wait_until_unauthorized(ana_kubeconfig)


def test_yaml_date_and_timestamp_deadlines(module):
    two_hours_east = datetime.timezone(datetime.timedelta(hours=2))
    raw_deadlines = {
        "ana": datetime.date(2099, 3, 31),
        "ben": datetime.datetime(2099, 4, 1, 2, tzinfo=two_hours_east),
        "carl": "2099-04-01T00:00Z",
    }
    accounts = module.assert_succeeds(
        grants=[build_access_grant(person, "view", until=until) for person, until in raw_deadlines.items()]
    )["people"]
    assert [accounts[person]["roles"][0]["until"] for person in raw_deadlines] == ["2099-04-01T00:00:00Z"] * 3
    invalid_deadlines = {
        datetime.datetime(2099, 4, 1, 8): "no zone",
        "01/02/2099": "ambiguous",
        None: "until",
        "": "until",
    }
    for until, cause in invalid_deadlines.items():
        assert cause in module.assert_fails(grants=[build_access_grant("ana", "view", until=until)])
    for suffix in (None, "", "On Call"):
        assert "suffix" in module.assert_fails(grants=[build_access_grant("ana", "cluster-admin", suffix=suffix)])
    assert module.assert_succeeds()["people"] == accounts

"""`users` and `groups` in the access module."""

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.tests.support.grants import (
    AccessModuleEnvironment,
    filter_write_requests,
    is_allowed,
)

LDAP_GROUP = "CN=Web Team,OU=Groups,DC=example"


@pytest.fixture(name="environment")
def environment_fixture(plugin_runner, prod):
    return AccessModuleEnvironment(plugin_runner, prod)


def build_edit_grants(users, groups):
    return [{"users": users, "groups": groups, "role": "edit", "namespaces": ["web"]}]


def test_subjects_share_binding_and_are_removed_individually(environment):
    def can_create_pods(user, group="none"):
        return is_allowed(environment.server.admin, f"create pods -n=web --as={user} --as-group={group}")

    result = environment.assert_changes(
        grants=build_edit_grants(["oidc:ana@example.com", "CORP\\ben"], ["oidc:web", "oidc:ops", LDAP_GROUP])
    )
    subjects = [f"group '{LDAP_GROUP}'", "group 'oidc:ops'", "group 'oidc:web'"]
    subjects += ["user 'CORP\\ben'", "user 'oidc:ana@example.com'"]
    assert result["changes"] == [f"the {subject} gains edit in the namespace web" for subject in subjects]
    assert result["groups"]["oidc:web"] == [{"role": "edit", "kind": "ClusterRole", "namespace": "web"}]
    [binding] = environment.get_objects().values()
    assert can_create_pods("CORP\\ben") and can_create_pods("anyone", "oidc:ops")
    assert not can_create_pods("anyone", "ops") and not can_create_pods("oidc:web")

    reduced_grants = build_edit_grants(["oidc:ana@example.com"], ["oidc:web"])
    assert not environment.assert_succeeds(grants=reduced_grants)["changed"]
    with environment.server.record_requests() as requests:
        result = environment.assert_changes(grants=reduced_grants, prune=True)
    assert "the user 'CORP\\ben' loses edit in the namespace web" in result["changes"]
    assert [request.split()[0] for request in filter_write_requests(requests)] == ["patch"]
    assert [item["metadata"]["uid"] for item in environment.get_objects().values()] == [binding["metadata"]["uid"]]
    assert can_create_pods("oidc:ana@example.com") and can_create_pods("anyone", "oidc:web")
    assert not can_create_pods("CORP\\ben") and not can_create_pods("anyone", "oidc:ops")

    environment.assert_changes(grants=build_edit_grants([], []), prune=True)
    assert environment.get_objects() == {}


def test_invalid_grant_retains_only_its_subjects_in_shared_binding(environment):
    environment.assert_succeeds(grants=build_edit_grants(["oidc:ana"], ["oidc:web", "oidc:ops"]))
    invalid_grant = {"groups": ["oidc:web"], "role": "edti", "namespaces": ["web"]}
    message = environment.assert_fails(grants=[invalid_grant, *build_edit_grants(["oidc:ben"], [])], prune=True)
    assert "the group 'oidc:web' keeps edit in the namespace web" in message
    [binding] = environment.get_objects().values()
    assert [subject["name"] for subject in binding["subjects"]] == ["oidc:web", "oidc:ben"]


def test_invalid_user_and_group_grants_are_rejected(environment):
    web = {"groups": ["oidc:web"], "role": "view"}
    assert "reserves the system: prefix" in environment.assert_fails(
        grants=[web | {"groups": ["system:authenticated"]}]
    )
    assert "reserves the system: prefix" in environment.assert_fails(grants=[web | {"users": ["system:anonymous"]}])
    assert "only the identity provider" in environment.assert_fails(grants=[web | {"until": "2099-01-01"}])
    assert "suffix" in environment.assert_fails(grants=[web | {"suffix": "oncall"}])
    assert "users" in environment.assert_fails(grants=[web | {"users": None}])
    assert environment.get_objects() == {}

"""distribute_revoke, on two clusters at once."""

from __future__ import annotations

import json

from ansible_collections.kubeconfig.kit.tests.support.deadlines import (
    HOUR_SECONDS,
    build_on_call_grant,
    format_future_timestamp,
)
from ansible_collections.kubeconfig.kit.tests.support.grants import wait_until_unauthorized
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    DELIVER_TASK,
    build_grant,
    get_username,
    normalize_whitespace,
)
from ansible_collections.kubeconfig.kit.tests.support.hosts import IS_ROOT

BOTH_HOSTS = "bastion,laptop"


def build_revoke_argument(*items):
    return "--extra-vars=" + json.dumps({"distribute_revoke": items})


def test_revoke_by_person_host_and_both(environment):
    def list_token_holders():
        assert set(environment.list_token_holders()) == set(environment.list_token_holders(environment.edge))
        return environment.list_token_holders(environment.edge)

    environment.run(
        hosts=BOTH_HOSTS,
        sources=[environment.prod_source, environment.edge_source],
        grants=[
            build_grant("*", "ana ben carl", "view"),
            build_on_call_grant("ana", format_future_timestamp(HOUR_SECONDS)),
        ],
        targets=[{"owners": ["ana", ["ben", "carl"]]}] if IS_ROOT else environment.build_targets("ana ben carl"),
    )
    all_holders = list_token_holders()
    assert all_holders == [f"{person}@{host}" for person in ("ana", "ben", "carl") for host in ("bastion", "laptop")]

    play_variable_run = environment.run(revoke=[{"person": "ana"}], fails=True)
    assert "Pass it with -e" in play_variable_run[DELIVER_TASK]["msg"]
    assert "no targets" not in play_variable_run[DELIVER_TASK]["summary"]
    del environment.variables["revoke"]
    typo_run = environment.run(build_revoke_argument({"person": "Ana"}), fails=True)
    assert "Not revoked: 'Ana' has no ServiceAccount. Did you mean" in typo_run[DELIVER_TASK]["msg"]
    assert list_token_holders() == all_holders

    ana_kubeconfig, ben_kubeconfig = environment.copy_kubeconfig("ana"), environment.copy_kubeconfig("ben", "laptop")
    revoke_argument = build_revoke_argument({"person": "ana"}, {"person": "ben", "host": "laptop"})
    predicted = environment.run(revoke_argument, "--check", hosts=BOTH_HOSTS, fails=True)
    assert list_token_holders() == all_holders
    listed_target_run = environment.run(revoke_argument, hosts=BOTH_HOSTS, fails=True)
    assert listed_target_run.failures == predicted.failures
    assert list(listed_target_run.failures) == ["laptop"]
    assert "ben got no token there. It is still listed" in listed_target_run.failures["laptop"]
    assert list_token_holders() == [holder for holder in all_holders if holder != "ben@laptop"]
    assert get_username(environment.get_kubeconfig_path("ana", "laptop"), "edge") == environment.get_account_username(
        "ana"
    )
    assert get_username(environment.get_kubeconfig_path("ana"), "prod-oncall")

    unlisted_target_run = environment.run(
        build_revoke_argument({"host": "laptop"}, {"host": "lptop"}, {"person": "ben", "host": "laptop"})
    )
    assert list_token_holders() == ["ana@bastion", "ben@bastion", "carl@bastion"]
    assert "prod, edge: carl loses the token for" in normalize_whitespace(unlisted_target_run.output)
    assert "laptop is revoked and still in the inventory" in normalize_whitespace(unlisted_target_run.output)
    assert "ben is revoked on laptop." in normalize_whitespace(unlisted_target_run.output)
    assert "No token is left for the host 'lptop'" in normalize_whitespace(unlisted_target_run.output)
    assert all(wait_until_unauthorized(ana_kubeconfig, context=context) for context in ("prod", "prod-oncall", "edge"))
    assert all(
        wait_until_unauthorized(path, context=name)
        for path in (ben_kubeconfig, environment.get_kubeconfig_path("carl", "laptop"))
        for name in ("prod", "edge")
    )
    assert get_username(environment.get_kubeconfig_path("ben")) == environment.get_account_username("ben")

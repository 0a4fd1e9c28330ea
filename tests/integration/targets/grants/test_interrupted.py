"""Killed runs, concurrent runs, and files that change between the two round trips to the host."""

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.tests.support.grants import is_allowed, wait_until_unauthorized
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    build_grant,
    get_summary_lines,
    get_username,
    list_context_names,
    read_token,
)

TOKEN_ISSUED = "POST .*/token"
STEPS = {
    "unbound": "DELETE .*/clusterrolebindings/.*ben.*",
    "account deleted": "DELETE .*/serviceaccounts/ben",
    "account created": "POST .*/serviceaccounts",
    "bound": "POST .*/rolebindings",
    "token requested": "first request",
    "secret created": "POST .*/secrets",
    "issued": TOKEN_ISSUED,
    "written": "second request",
}


@pytest.mark.parametrize("step", STEPS)
def test_killed_run_keeps_access_and_rerun_converges(environment, step):
    environment.run(grants=[build_grant("*", "ana ben", "view")], targets=environment.build_targets("ana ben"))
    old, ben = environment.copy_kubeconfig("ana"), environment.copy_kubeconfig("ben")
    environment.variables |= {
        "grants": [build_grant("*", "ana carl", "edit", "web")],
        "targets": environment.build_targets("ana ben carl"),
        "token_lifetime": "2d",
    }
    with environment.run_until_paused(STEPS[step]) as run:
        run.kill()
    assert is_allowed(environment.get_kubeconfig_path("ana"), "list pods -n=web")

    environment.run()
    assert sorted(
        item["metadata"]["name"] for item in environment.get_objects("serviceaccounts,rolebindings,clusterrolebindings")
    ) == [
        "ana",
        "carl",
        f"kit-{environment.name}:ana:clusterrole:edit",
        f"kit-{environment.name}:carl:clusterrole:edit",
    ]
    assert environment.list_token_holders() == ["ana@bastion", "ana@bastion", "carl@bastion"]
    assert all(
        is_allowed(path, "create pods -n=web")
        for path in (old, environment.get_kubeconfig_path("ana"), environment.get_kubeconfig_path("carl"))
    )
    assert read_token(old) != read_token(environment.get_kubeconfig_path("ana"))
    assert wait_until_unauthorized(ben, context="prod")
    assert list_context_names(environment.get_kubeconfig_path("ben")) == []


def test_rerun_revokes_token_after_killed_run(environment):
    environment.run()
    old_kubeconfig = environment.copy_kubeconfig("ana")
    environment.variables["targets"] = [environment.build_target("ana", contexts=[])]
    with environment.run_until_paused("first request") as run:
        run.kill()
    environment.run()
    assert wait_until_unauthorized(old_kubeconfig, context="prod")
    assert environment.list_token_holders() == []


def test_undelivered_token_is_deleted_after_grace_period(environment):
    environment.run()
    environment.variables["token_lifetime"] = "2d"
    with environment.run_until_paused(TOKEN_ISSUED) as run:
        run.kill()
    assert environment.run(token_lifetime="1d").changed == []
    assert get_summary_lines(environment.run_with_clock_offset(900)) == ["cleared an unused token for prod"]
    assert (get_username(environment.get_kubeconfig_path("ana")), len(environment.list_token_holders())) == (
        environment.get_account_username("ana"),
        1,
    )


@pytest.mark.parametrize(
    "step", ["GET /openid/v1/jwks", "first request", "POST .*/secrets", TOKEN_ISSUED, "second request"]
)
def test_concurrent_run_invalidates_no_delivered_token(environment, step):
    environment.run()
    old = environment.copy_kubeconfig("ana")
    environment.variables |= {
        "grants": [build_grant("*", "ana ben", "view")],
        "targets": environment.build_targets("ana ben"),
        "token_lifetime": "2d",
    }
    with environment.run_until_paused(step) as slow:
        environment.run()
        fresh = [environment.copy_kubeconfig("ana"), environment.copy_kubeconfig("ben")]
        slow.finish()
    assert environment.run().changed == []
    files = [old, fresh[0], environment.get_kubeconfig_path("ana"), fresh[1], environment.get_kubeconfig_path("ben")]
    assert (
        list(map(get_username, files))
        == [environment.get_account_username("ana")] * 3 + [environment.get_account_username("ben")] * 2
    )
    assert len(environment.list_token_holders()) == len(set(map(read_token, files)))


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_first_of_two_concurrent_token_writes_wins(environment, order):
    with environment.run_until_paused(TOKEN_ISSUED) as first, environment.run_until_paused(TOKEN_ISSUED) as second:
        winner, loser = ((first, second)[index] for index in order)
        winner.finish()
        token = read_token(environment.get_kubeconfig_path("ana"))
        loser.finish()
    assert (
        read_token(environment.get_kubeconfig_path("ana")),
        get_username(environment.get_kubeconfig_path("ana")),
    ) == (token, environment.get_account_username("ana"))
    assert environment.list_token_holders() == ["ana@bastion"]


def test_failed_write_keeps_old_token_valid(environment):
    environment.run(lock_timeout=0.2)
    lock = environment.get_kubeconfig_path("ana").with_name("config.lock")
    environment.variables["token_lifetime"] = "2d"
    with environment.run_until_paused(TOKEN_ISSUED) as run:
        lock.touch()
        with pytest.raises(AssertionError, match=r"config\.lock"):
            run.finish()
    assert get_username(environment.get_kubeconfig_path("ana")) == environment.get_account_username("ana")
    lock.unlink()
    environment.run()
    assert (get_username(environment.get_kubeconfig_path("ana")), len(environment.list_token_holders())) == (
        environment.get_account_username("ana"),
        2,
    )

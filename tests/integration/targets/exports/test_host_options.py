"""The controller phase does not depend on which host's worker runs it."""

from __future__ import annotations

import json

import pytest
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import build_grant
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl

HOSTS = ("first", "second")


def run_on_hosts(team, host_variables, **keywords):
    """With one fork, the worker of `first` always runs first."""
    local_connection = team.controller.hosts["localhost"]
    team.controller.hosts |= {host: local_connection | host_variables.get(host, {}) for host in HOSTS}
    return team.controller.run_plays([team.build_play(hosts=list(HOSTS), **keywords)], "--forks=1")


def list_service_accounts(team):
    output = run_kubectl(team.prod.admin, "get", "serviceaccounts", "-n", f"kit-{team.name}", "-o=json").stdout
    return sorted(item["metadata"]["name"] for item in json.loads(output)["items"])


@pytest.mark.parametrize("check_mode_host", HOSTS)
def test_check_mode_of_one_host_does_not_block_revocation(environment, check_mode_host):
    environment.run(grants=[build_grant("*", "ana bot", "view")])
    environment.variables["grants"] = [build_grant("*", "bot", "view")]
    assert list_service_accounts(environment) == ["ana", "bot"]

    run_on_hosts(environment, {check_mode_host: {"is_dry_run": True}}, check_mode="{{ is_dry_run | default(false) }}")

    assert list_service_accounts(environment) == ["bot"]


@pytest.mark.parametrize("keywords", [{}, {"serial": 1}], ids=["one batch", "serial"])
def test_resend_applies_from_any_host(environment, keywords):
    environment.run(exports=[environment.build_command_export("ci")])

    run_on_hosts(environment, {"second": {"distribute_resend": ["ci"]}}, **keywords)

    assert len(environment.list_deliveries("ci")) == 2

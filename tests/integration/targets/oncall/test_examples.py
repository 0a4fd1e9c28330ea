"""The examples and the guide for on-call shifts and contractors."""

from __future__ import annotations

import time

import pytest
from ansible_collections.kubeconfig.kit.tests.support.deadlines import (
    DAY_SECONDS,
    HOUR_SECONDS,
    expires_at_deadline,
    format_future_timestamp,
    get_token_expiry,
    parse_timestamp,
)
from ansible_collections.kubeconfig.kit.tests.support.documents import write_file
from ansible_collections.kubeconfig.kit.tests.support.example_runner import list_code_blocks
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.grants import is_allowed
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    build_grant,
    list_context_names,
    normalize_whitespace,
)
from ansible_collections.kubeconfig.kit.tests.support.interruptions import get_interruption_environment
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view

pytestmark = needs_root


@pytest.fixture(autouse=True)
def _example_hosts(environment, example_runner):
    control_plane = environment.hosts["laptop"]
    write_file(
        control_plane.resolve_path("/etc/kubernetes/admin.conf"),
        environment.prod.build_k3s_kubeconfig(environment.prod.build_certificate_user("admin")),
    )
    example_runner.host_variables |= {
        "prod-cp1": control_plane.variables,
        "bastion": environment.hosts["bastion"].variables,
    }


def build_clock_environment(controller, timestamp):
    return get_interruption_environment(controller) | {
        "TEST_SECONDS_AHEAD": str(int(parse_timestamp(timestamp) - time.time()))
    }


def test_on_call_example_coexists_with_permanent_set(example_runner, environment, expect_revoked):
    ana, ben, until = (
        environment.get_kubeconfig_path("ana"),
        environment.get_kubeconfig_path("ben"),
        format_future_timestamp(8 * HOUR_SECONDS),
    )
    environment.run(grants=[build_grant("prod", "ana", "view")])
    example_runner.run("oncall.yml", "-e", "on_call=ana", "-e", f"shift_ends={until}", "-e", "ticket=INC-42")
    assert is_allowed(ana, "delete nodes --context=prod-oncall")
    assert expires_at_deadline(until, ana)
    assert get_kubectl_view(ana)["current-context"] == "prod"
    assert environment.run().changed == []
    copy = environment.copy_kubeconfig("ana")
    example_runner.run("oncall.yml", "-e", "on_call=ben", "-e", f"shift_ends={until}")
    assert is_allowed(ben, "delete nodes --context=prod-oncall")
    assert list_context_names(ana) == ["prod"]
    assert is_allowed(ana, "list pods -A")
    expect_revoked(copy, "prod-oncall")


def test_contractor_example(controller, example_runner, environment):
    carl = environment.get_kubeconfig_path("carl")
    example_runner.run("contractor.yml")
    assert is_allowed(carl, "create deployments")
    assert not is_allowed(carl, "list pods -n=db")
    assert get_token_expiry(carl, "prod") == pytest.approx(time.time() + 30 * DAY_SECONDS, abs=HOUR_SECONDS)
    after = example_runner.run("contractor.yml", environ=build_clock_environment(controller, "2035-04-01T00:01Z"))
    assert "expired at 2035-04-01T00:00:00Z, and can be deleted" in normalize_whitespace(after.output)
    assert list_context_names(carl) == []


def test_on_call_guide(controller, example_runner, environment):
    [playbook] = example_runner.list_playbooks("docs/on-call.md")
    plan, expired_warning = list_code_blocks("docs/on-call.md", "text")
    assert "a time with no zone" in normalize_whitespace(
        example_runner.run(playbook.replace("T08:00Z", " 08:00:00"), fails=True).output
    )
    assert plan in example_runner.run(playbook).output
    assert is_allowed(environment.get_kubeconfig_path("ana"), "delete nodes --context=prod-oncall")
    assert not is_allowed(environment.get_kubeconfig_path("ana"), "delete nodes")
    assert is_allowed(environment.get_kubeconfig_path("carl"), "create deployments")
    after = example_runner.run(playbook, "--check", environ=build_clock_environment(controller, "2035-01-05T08:01Z"))
    assert normalize_whitespace(expired_warning) in normalize_whitespace(after.output)

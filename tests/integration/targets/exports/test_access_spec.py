"""Exports are part of the access spec, and an invalid export does not affect the others."""

from __future__ import annotations

import json

from ansible_collections.kubeconfig.kit.tests.support.exporters import get_export_summaries
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import DELIVER_TASK, build_grant, get_username
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port


def test_invalid_export_retains_its_tokens_and_does_not_delay_revocation(environment):
    exports = [
        environment.build_secret_export(contexts=["prod"]),
        environment.build_command_export("template", person="ana"),
    ]
    exports += [
        environment.build_command_export("dropped", person="ben"),
        environment.build_command_export("leaver", person="carl"),
    ]
    grants = [build_grant("hub", "ana", "view", "apps-*", "default"), build_grant("prod", "bot ana ben", "view")]
    environment.run(exports=exports, grants=[*grants, build_grant("prod", "carl", "view")])
    secrets, name = environment.get_secrets(), f"bot@hub/{environment.namespace}"
    invalid_exports = [{"person": "bot", "secret": {"context": "hub", "namspace": environment.namespace}}]
    invalid_exports += [
        exports[1] | {"contexts": "{{ nothing }}"},
        environment.build_command_export("localhost"),
        exports[3],
    ]
    result = environment.run(exports=invalid_exports, grants=grants, fails=True)
    for expected_message in (
        "Did you mean namespace?",
        "item 2: contexts cannot be templated",
        "The inventory has a host named",
    ):
        assert expected_message in result["msg"]
    assert (environment.list_token_holders(), environment.get_secrets()) == ([name, "template"], secrets)
    assert get_export_summaries(result)["leaver"] == "delivered an empty kubeconfig; carl has no grants"
    assert "distribute_exports is null" in environment.run(exports=None, fails=True)["msg"]
    assert (environment.list_token_holders(), environment.get_secrets()) == ([name, "template"], secrets)
    # The `apps-*` glob never matched the export's namespace, even while the invalid export did not name it.
    assert (
        json.loads(
            run_kubectl(environment.hub.admin, "get", "rolebindings", "-n", environment.namespace, "-o=json").stdout
        )["items"]
        == []
    )


def test_exports_run_once_despite_host_failures(environment):
    local, file = environment.controller.hosts["localhost"], environment.controller.directory / "config"
    unreachable_host = {
        "ansible_host": "127.0.0.1",
        "ansible_port": reserve_port(),
        "ansible_ssh_common_args": "-F /dev/null",
    }
    targets = {"distribute_targets": [{"person": "bot", "path": str(file)}]}
    environment.controller.hosts = {
        "off": unreachable_host | {"distribute_targets": [*targets["distribute_targets"], {"persn": "bot"}]},
        "second": local | targets | {"distribute_token_lifetime": "2h"},
    }
    del environment.variables["token_lifetime"]
    environment.variables["exports"] = [
        environment.build_command_export("laptop"),
        environment.build_command_export("fails", "exit 1"),
    ]
    run = environment.controller.run_plays([environment.build_play(hosts="all")], "--forks=1", fails=True)
    results = run.get_results_by_host(DELIVER_TASK)
    assert results["off"]["unreachable"]
    assert list(get_export_summaries(results["off"])) == ["laptop", "fails"]
    assert "export fails: The command 'sh' exited" in results["second"]["msg"]
    [delivery] = environment.list_deliveries("laptop")
    assert get_username(delivery) == get_username(file) == environment.get_account_username()
    lifetimes = {
        secret["metadata"]["annotations"]["kubeconfig.kit/lifetime"]
        for secret in environment.list_token_secrets(environment.prod)
    }
    assert lifetimes == {"7200"}


def test_host_variables_and_facts_cannot_select_exports(environment):
    local = environment.controller.hosts["localhost"]
    environment.controller.hosts = {"first": local | {"who": "bot"}, "second": local | {"who": "ana"}}
    environment.variables["exports"] = [environment.build_command_export("laptop", person="{{ who }}")]
    run = environment.controller.run_plays([environment.build_play(hosts="all")], fails=True)
    assert "different distribute_grants, exports or issuing sources" in run.failures["first"]

    environment.variables["grants"] = [build_grant("prod", "bot Linux", "view")]
    environment.variables["exports"] = [
        environment.build_command_export("laptop", person="{{ ansible_facts.system }}"),
        environment.build_command_export("valid"),
    ]
    facts = {"setup": {"gather_subset": ["!all", "!min", "platform"]}, "when": "inventory_hostname == 'first'"}
    run = environment.controller.run_plays(
        [environment.build_play(hosts="all", pre_tasks=[facts])], "--forks=1", fails=True
    )
    assert "which is a fact of first" in run.failures["first"]
    assert environment.list_token_holders() == ["valid"]

"""Exports to commands, against real API servers."""

from __future__ import annotations

import json

from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig
from ansible_collections.kubeconfig.kit.tests.support.exporters import get_export_summaries
from ansible_collections.kubeconfig.kit.tests.support.grants import filter_write_requests
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    build_grant,
    get_username,
    list_context_names,
    normalize_whitespace,
    read_token,
)
from ansible_collections.kubeconfig.kit.tests.support.interruptions import run_until_paused
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.leaks import expand_base64, find_leaks


def test_command_runs_only_when_delivery_is_due(environment):
    environment.variables["exports"] = [environment.build_command_export("laptop", current_context="prod")]
    predicted = environment.run("--check", "--diff")
    assert environment.list_deliveries("laptop") == []
    first = environment.run("--diff", "-vvv")
    assert (
        get_export_summaries(first)
        == get_export_summaries(predicted)
        == {"laptop": "delivered hub, prod; new tokens for hub, prod"}
    )
    [file] = environment.list_deliveries("laptop")
    assert (get_username(file, "hub"), get_username(file), get_kubectl_view(file)["current-context"]) == (
        *[environment.get_account_username()] * 2,
        "prod",
    )
    assert read_token(file) not in expand_base64(first["output"])
    with environment.hub.record_requests() as requests, environment.prod.record_requests() as prod_requests:
        rerun = environment.run()
    assert (rerun["changed"], rerun["run_again_by"], filter_write_requests(requests + prod_requests)) == (
        False,
        first["run_again_by"],
        [],
    )

    resent = environment.run("-e", "distribute_resend=laptop")
    assert get_export_summaries(resent) == {"laptop": "delivered hub, prod; renewed the tokens for hub, prod"}
    assert resent["run_again_by"] > first["run_again_by"]
    environment.run(hours_later=13)
    environment.variables["sources"][1]["namespace"] = "web"
    environment.run()
    assert get_kubectl_view(environment.list_deliveries("laptop")[-1])["contexts"]["prod"]["namespace"] == "web"
    assert len({read_token(delivery, "hub") for delivery in environment.list_deliveries("laptop")}) == 4
    assert environment.list_token_holders() == environment.list_token_holders(environment.hub) == ["laptop"] * 4

    environment.run(exports=[environment.build_command_export("laptop", contexts=["prod"])])
    assert (
        environment.list_token_holders(environment.hub),
        list_context_names(environment.list_deliveries("laptop")[-1]),
    ) == ([], ["prod"])
    assert get_username(file) == environment.get_account_username()
    revoked = environment.run("-e", json.dumps({"distribute_revoke": [{"host": "laptop"}]}), fails=True)
    assert "laptop is revoked" in revoked["msg"]
    assert (environment.list_token_holders(), len(environment.list_deliveries("laptop"))) == ([], 5)


def test_failed_command_is_isolated_and_retried(environment):
    failures = {
        "fails": ("echo MARKER; echo MARKER >&2; exit 3", "exited with status 3"),
        "hangs": ("sleep 60", "timed out after 1 s"),
        "asks": ("read answer < /dev/tty", "It has no terminal"),
        "floods": ("yes MARKER", "printed more than"),
    }
    working = [environment.build_command_export(name) for name in (*failures, "missing", "unstartable")]
    environment.run(exports=working, grants=[build_grant("prod", "bot", "view")])
    exports = [environment.build_command_export(name, script) for name, (script, _expected_message) in failures.items()]
    exports[1]["timeout"] = 1
    exports += [working[-2] | {"command": ["no-such-program", "MARKER"]}, working[-1] | {"command": ["./playbook.yml"]}]
    file = environment.controller.directory / "config"
    environment.variables["targets"] = [{"person": "bot", "path": str(file)}]
    resend = json.dumps({"distribute_resend": [export["name"] for export in working]})
    result = environment.run(
        "-vvv", "-e", resend, exports=[*exports, environment.build_command_export("valid")], fails=True
    )
    messages = {
        export_result["path"].removeprefix("export "): export_result.get("msg") for export_result in result["exports"]
    }
    for name, (_script, expected_message) in (
        failures | {"missing": ("", "was not found"), "unstartable": ("", "cannot be started")}
    ).items():
        assert expected_message in messages[name]
        assert get_username(environment.list_deliveries(name)[0]) == environment.get_account_username()
    assert find_leaks(result["output"]) == []
    assert (
        get_username(file)
        == get_username(environment.list_deliveries("valid")[0])
        == environment.get_account_username()
    )
    # A command that received a token may have forwarded it, so it stays valid. One that never started received none.
    assert environment.list_token_holders() == sorted(
        [*failures, *failures, "missing", "unstartable", "valid", "localhost"]
    )

    environment.run(exports=working)
    assert [len(environment.list_deliveries(name)) for name in failures] == [3] * len(failures)
    assert {get_username(delivery) for delivery in environment.list_deliveries("fails")} == {
        environment.get_account_username()
    }
    assert not environment.run()["changed"]


def test_killed_run_retains_old_tokens_and_rerun_delivers(environment):
    environment.run(exports=[environment.build_command_export("laptop")])
    # Kill the run before the command starts, and after its delivery is recorded on only one cluster.
    for step in ("POST .*/token", "PATCH .*/secrets/.*"):
        with run_until_paused(
            environment.controller, [environment.build_play(vars={"distribute_resend": ["laptop"]})], step
        ):
            pass
        delivery_count = len(environment.list_deliveries("laptop"))
        environment.run()
        assert len(environment.list_deliveries("laptop")) == delivery_count + 1
        assert {get_username(delivery) for delivery in environment.list_deliveries("laptop")} == {
            environment.get_account_username()
        }
    assert not environment.run()["changed"]


def test_delivery_waits_for_unavailable_cluster_until_token_nears_expiry(environment):
    environment.run(
        exports=[
            environment.build_command_export("both"),
            environment.build_command_export("hub-only", contexts=["hub"]),
        ]
    )
    environment.write_source("prod", environment.prod, is_unavailable=True)
    environment.variables["sources"][1]["optional"] = True
    waiting = get_export_summaries(environment.run(hours_later=13))
    assert waiting == {
        "both": "not run, since it would lack prod",
        "hub-only": "delivered hub; renewed the token for hub",
    }
    (environment.controller.directory / "issuers" / "prod").unlink()
    assert get_export_summaries(environment.run(hours_later=13)) == waiting
    assert "without the unavailable contexts 'prod'" in environment.run(hours_later=19, fails=True)["msg"]
    assert list_context_names(environment.list_deliveries("both")[-1]) == ["hub"]
    environment.write_source("prod", environment.prod)
    environment.run()
    assert list(map(list_context_names, environment.list_deliveries("both"))) == [
        ["hub", "prod"],
        ["hub"],
        ["hub", "prod"],
    ]
    assert get_username(environment.list_deliveries("both")[0]) == environment.get_account_username()


def test_delivery_does_not_wait_without_valid_token_or_on_resend(environment):
    environment.write_source("prod", environment.prod, is_unavailable=True)
    assert (
        "without the unavailable contexts 'prod'"
        in environment.run(exports=[environment.build_command_export("ci")], fails=True)["msg"]
    )
    environment.run(fails=True)
    assert len(environment.list_deliveries("ci")) == 1
    environment.run("-e", "distribute_resend=ci", fails=True)
    assert [get_username(delivery, "hub") for delivery in environment.list_deliveries("ci")] == [
        environment.get_account_username()
    ] * 2


def test_removed_source_warns_about_unrevoked_tokens(environment):
    sources = environment.variables["sources"]
    environment.run(exports=[environment.build_command_export("ci")])
    sources[0]["name"] = "renamed"
    assert "until they expire" not in normalize_whitespace(environment.run()["output"])
    assert "export ci: The tokens for 'prod' were removed" in normalize_whitespace(
        environment.run(sources=sources[:1])["output"]
    )


def test_export_of_logins_suffixes_and_shared_secrets(environment):
    def build_shared_source(password):
        return {"content": build_kubeconfig("legacy", {"username": "u", "password": password}), "share": True}

    environment.write_source("prod", environment.prod, environment.prod.build_certificate_user("admin"))
    sources = environment.variables["sources"]
    sources[1]["login"] = {"oidc": {"issuer_url": "https://sso.example.invalid", "client_id": "kubernetes"}}
    grants = [build_grant("prod", "bot", "view"), build_grant("prod", "bot", "view", "web", suffix="oncall")]
    exports = [
        environment.build_command_export("all"),
        environment.build_command_export("glob", contexts=["prod*"]),
        environment.build_command_export("sso", login=True),
    ]
    exports.append(environment.build_command_export("named", contexts=["prod-oncall"]))
    exports.append({"login": True, "secret": environment.build_secret_export()["secret"]})
    grants.append({"people": ["bot"], "contexts": ["legacy"]})
    environment.run(sources=[*sources, build_shared_source("MARKER-1")], grants=grants, exports=exports)
    delivered_contexts = [
        list_context_names(environment.list_deliveries(name)[0]) for name in ("all", "glob", "named", "sso")
    ]
    assert delivered_contexts == [["legacy", "prod"], ["prod"], ["prod-oncall"], ["prod"]]
    for file in (
        environment.list_deliveries("sso")[0],
        environment.write_kubeconfig(environment.get_secrets()["prod-kubeconfig"]),
    ):
        assert list(get_kubectl_view(file)["users"]["prod"]) == ["exec"]
    assert [name for name, summary in get_export_summaries(environment.run()).items() if summary != "no change"] == [
        "sso"
    ]
    environment.run(sources=[*sources, build_shared_source("MARKER-2")])
    assert get_kubectl_view(environment.list_deliveries("all")[-1])["users"]["legacy"]["password"] == "MARKER-2"
    assert find_leaks(json.dumps(environment.list_token_secrets(environment.prod))) == []

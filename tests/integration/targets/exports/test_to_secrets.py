"""Exports to Secrets, against real API servers."""

from __future__ import annotations

import json

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import write_file
from ansible_collections.kubeconfig.kit.tests.support.example_runner import list_code_blocks
from ansible_collections.kubeconfig.kit.tests.support.exporters import get_export_summaries
from ansible_collections.kubeconfig.kit.tests.support.grants import filter_write_requests
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    build_grant,
    get_username,
    normalize_whitespace,
    read_token,
)
from ansible_collections.kubeconfig.kit.tests.support.interruptions import run_until_paused
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.leaks import expand_base64


def test_secret_export_lifecycle(environment):
    environment.variables["exports"] = [
        environment.build_secret_export(name="flux", secret={"labels": {"tier": "a", "old": "b"}})
    ]
    with environment.hub.record_requests() as requests:
        predicted = environment.run("--check", "--diff")
    assert filter_write_requests(requests) == []
    first = environment.run("--diff", "-vvv")
    assert (
        get_export_summaries(first)
        == get_export_summaries(predicted)
        == {"flux": "added hub, prod; new tokens for hub, prod"}
    )
    assert first["run_again_by"]
    assert first["targets"] == []
    assert not (environment.controller.home / ".kube").exists()
    old = environment.write_kubeconfig(environment.get_secrets()["prod-kubeconfig"])
    assert (get_username(old), get_kubectl_view(old)["current-context"], list(get_kubectl_view(old)["users"])) == (
        environment.get_account_username(),
        "prod",
        ["prod"],
    )
    assert f"Secret {environment.namespace}/prod-kubeconfig on hub" in first["output"]
    assert read_token(old) not in expand_base64(first["output"])
    with environment.hub.record_requests() as requests, environment.prod.record_requests() as prod_requests:
        assert not environment.run()["changed"]
    assert filter_write_requests(requests + prod_requests) == []

    environment.run_hub_kubectl(
        "patch", "secret/prod-kubeconfig", "-p", '{"metadata":{"labels":{"own":"c"}},"stringData":{"k":"v"}}'
    )
    renewed = environment.run(
        hours_later=13, exports=[environment.build_secret_export(name="flux", secret={"labels": {"tier": "z"}})]
    )
    assert get_export_summaries(renewed) == {"flux": "updated hub, prod; renewed the tokens for hub, prod"}
    secret = environment.get_secrets()["prod-kubeconfig"]
    labels = secret["metadata"]["labels"]
    assert (labels["own"], labels["tier"], "old" in labels, secret["data"]["k"]) == ("c", "z", False, "v")
    assert read_token(environment.write_kubeconfig(secret)) != read_token(old)
    assert get_username(environment.write_kubeconfig(secret)) == get_username(old) == environment.get_account_username()

    assert get_export_summaries(environment.run(grants=[build_grant("prod", "bot", "view")])) == {"flux": "removed hub"}
    assert list(environment.get_secrets()) == ["prod-kubeconfig"]

    del environment.variables["exports"]
    predicted = environment.run("--check", "-e", "distribute_plan=plan.md")
    assert "prod-kubeconfig" in (environment.controller.directory / "plan.md").read_text()
    assert get_export_summaries(environment.run()) == get_export_summaries(predicted) != {}
    assert (environment.get_secrets(), environment.list_token_holders()) == ({}, [])
    with environment.hub.record_requests() as requests:
        assert not environment.run()["changed"]
    assert not [event for event in requests if environment.namespace in event["requestURI"]]


def test_secret_is_retained_while_cluster_or_source_is_unavailable(environment):
    environment.run(exports=[environment.build_secret_export(name="flux")])
    before = environment.get_secrets()
    environment.write_source("prod", environment.prod, is_unavailable=True)
    assert get_export_summaries(environment.run(fails=True)) == {"flux": "no change"}
    (environment.controller.directory / "issuers" / "prod").unlink()
    assert get_export_summaries(environment.run(fails=True)) == {"flux": "no change"}
    assert environment.get_secrets() == before
    environment.run(fails=True, grants=[build_grant("hub", "bot", "view")])
    assert list(environment.get_secrets()) == ["hub-kubeconfig"]


def test_renamed_moved_corrupt_and_retyped_exports_converge(environment):
    def build_export(name, label=None, **secret):
        return environment.build_secret_export(name=name, contexts=["prod"], secret={"name": label or name, **secret})

    names = ("renamed", "moved", "unparsable", "other-kind", "other-secret", "other-person")
    environment.run(exports=list(map(build_export, names)), grants=[build_grant("prod", "bot ana", "view")])
    environment.run_hub_kubectl("label", "secret/renamed", "own=c")
    environment.run_hub_kubectl("patch", "secret/unparsable", "-p", '{"stringData":{"value":"[}"}}')
    token, other_namespace = (
        read_token(environment.write_kubeconfig(environment.get_secrets()["other-secret"])),
        environment.create_namespace(),
    )
    exports = [
        build_export("new-name", "renamed"),
        build_export("moved", namespace=other_namespace),
        build_export("unparsable"),
    ]
    exports += [
        environment.build_command_export("other-kind"),
        build_export("other-secret", "new-secret", key="config"),
    ]
    environment.run(exports=[*exports, build_export("other-person") | {"person": "ana"}])
    secrets = environment.get_secrets()
    assert sorted(secrets) == ["new-secret", "other-person", "renamed", "unparsable"]
    assert secrets["renamed"]["metadata"]["labels"]["own"] == "c"
    assert read_token(environment.write_kubeconfig(secrets["new-secret"], "config")) == token
    assert get_username(environment.write_kubeconfig(secrets["other-person"])) == environment.get_account_username(
        "ana"
    )
    for secret in (secrets["renamed"], secrets["unparsable"], environment.get_secrets(other_namespace)["moved"]):
        assert get_username(environment.write_kubeconfig(secret)) == environment.get_account_username()
    assert environment.list_token_holders() == sorted(["new-name", *names[1:]])
    assert not environment.run()["changed"]


def test_moved_export_retains_old_secret_until_new_one_exists(environment):
    environment.run(exports=[environment.build_secret_export(name="flux")])
    other_namespace = environment.create_namespace()
    run_kubectl(environment.hub.admin, "create", "secret", "generic", "prod-kubeconfig", "-n", other_namespace)
    environment.run(
        hours_later=1,
        exports=[environment.build_secret_export(name="flux", secret={"namespace": other_namespace})],
        fails=True,
    )
    assert list(environment.get_secrets()) == ["prod-kubeconfig"]
    assert (
        get_username(environment.write_kubeconfig(environment.get_secrets()["prod-kubeconfig"]))
        == environment.get_account_username()
    )
    assert environment.list_token_holders() == environment.list_token_holders(environment.hub) == ["flux"]


def test_typo_in_unnamed_export_location_retains_secrets_and_tokens(environment):
    environment.run(exports=[environment.build_secret_export()])
    secrets, holders = environment.get_secrets(), environment.list_token_holders()
    glob_grants = [build_grant("hub", "ana", "view", "apps-*", "default"), *environment.variables["grants"]]
    for typo in ({"namespace": "argcd"}, {"context": "hbu"}):
        environment.run(exports=[environment.build_secret_export(secret=typo)], grants=glob_grants, fails=True)
        assert (environment.get_secrets(), environment.list_token_holders()) == (secrets, holders)
    assert environment.run_hub_kubectl("get", "rolebindings", "-o=name").stdout == ""
    other_namespace = environment.create_namespace()
    predicted = environment.run(
        "--check", exports=[environment.build_secret_export(secret={"namespace": other_namespace})]
    )
    assert get_export_summaries(environment.run()) == get_export_summaries(predicted)
    assert (environment.get_secrets(), environment.list_token_holders()) == ({}, [f"bot@hub/{other_namespace}"])
    assert (
        get_username(environment.write_kubeconfig(environment.get_secrets(other_namespace)["prod-kubeconfig"]))
        == environment.get_account_username()
    )


def test_secret_error_fails_only_its_context(environment):
    environment.run_hub_kubectl("create", "secret", "generic", "prod-theirs", "--from-literal=value=theirs")
    environment.variables["sources"].append(environment.write_source("arn:aws:eks/Prod", environment.prod))
    both = {"contexts": ["hub", "prod"]}
    exports = [
        environment.build_secret_export(name="foreign", secret={"name": "{context}-theirs"}, **both),
        environment.build_secret_export(name="first"),
        environment.build_secret_export(name="second", contexts=["prod"]),
        environment.build_secret_export(name="one-name", secret={"name": "all"}, **both),
        environment.build_secret_export(name="one-server", secret={"name": "{context}", "format": "argocd"}),
        environment.build_secret_export(name="no-namespace", secret={"namespace": "nowhere"}),
        environment.build_secret_export(name="no-context", secret={"context": "hubb"}),
    ]
    message = environment.run(exports=exports, fails=True)["msg"]
    for expected_message in (
        f"foreign: The Secret {environment.namespace}/prod-theirs lacks this set's label",
        f"second: The Secret {environment.namespace}/prod-kubeconfig belongs to the export first",
        "would be for hub and prod. Put {context} in its name",
        "prod and arn:aws:eks/Prod have the same server",
        "hub has no namespace 'nowhere'",
        "No issuing source has the context 'hubb'",
    ):
        assert expected_message in message
    secrets = environment.get_secrets()
    [sanitized_name] = [name for name in secrets if name.startswith("arn-aws-eks-prod")]
    assert secrets.keys() - {sanitized_name} == {
        "all",
        "hub",
        "hub-kubeconfig",
        "hub-theirs",
        "prod",
        "prod-kubeconfig",
        "prod-theirs",
    }
    assert secrets["prod-theirs"]["data"] == {"value": "theirs"}
    assert environment.list_token_holders() == ["first", "one-server"]


def test_concurrently_modified_secret_is_not_overwritten(environment):
    environment.run(exports=[environment.build_secret_export(name="flux", contexts=["prod"])])
    environment.variables["exports"][0]["secret"]["labels"] = {"tier": "a"}
    with run_until_paused(
        environment.controller, [environment.build_play()], f"GET .*/{environment.namespace}/secrets.*"
    ) as run:
        environment.run_hub_kubectl("label", "secret/prod-kubeconfig", "kubeconfig.kit/set-")
        modified_secrets = environment.get_secrets()
        with pytest.raises(AssertionError) as failure:
            run.finish()
    assert "prod-kubeconfig: Another client modified it during this run" in normalize_whitespace(str(failure.value))
    assert environment.get_secrets() == modified_secrets
    assert (
        get_username(environment.write_kubeconfig(modified_secrets["prod-kubeconfig"]))
        == environment.get_account_username()
    )


def test_documented_permissions_are_sufficient(environment):
    issuer_manifest = list_code_blocks("docs/issuer.md")[0].replace("platform", environment.name)
    [export_manifest] = [block for block in list_code_blocks("docs/reference/exports.md") if "kind: Role" in block]
    for name, server in (("hub", environment.hub), ("prod", environment.prod)):
        run_kubectl(
            server.admin,
            "apply",
            "--validate=false",
            "-f",
            str(write_file(environment.controller.directory / "rbac.yaml", issuer_manifest)),
        )
        environment.write_source(name, server, server.authority.build_certificate_user("issuer", group="nobody"))
    exports = [
        environment.build_secret_export(name="argocd", secret={"format": "argocd"}),
        environment.build_command_export("laptop"),
    ]
    result = environment.run(exports=exports, grants=[build_grant("prod", "bot", "view", "web")], fails=True)
    assert f"lacks permission to list secrets in the namespace {environment.namespace!r}" in result["msg"]
    assert environment.list_token_holders() == ["laptop"]
    manifest_path = write_file(
        environment.controller.directory / "rbac.yaml", export_manifest.replace("argocd", environment.namespace)
    )
    run_kubectl(environment.hub.admin, "apply", "--validate=false", "-f", str(manifest_path))
    environment.run()
    old = environment.get_secrets()["prod-kubeconfig"]["data"]
    assert (old["name"], old["server"], old["namespaces"]) == ("prod", environment.prod.url, "web")
    environment.run(hours_later=13, grants=[build_grant("prod", "bot", "view")])
    new = environment.get_secrets()["prod-kubeconfig"]["data"]
    assert "namespaces" not in new
    assert json.loads(new["config"])["bearerToken"] != json.loads(old["config"])["bearerToken"]
    environment.run(exports=[])
    assert (environment.get_secrets(), environment.list_token_holders()) == ({}, [])

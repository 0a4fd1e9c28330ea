"""The example playbooks that run tasks against contexts."""

from __future__ import annotations

from ansible_collections.kubeconfig.kit.tests.support.documents import build_document, write_file

SPECIAL_CHARACTER_NAME = "edge $HOME 'b'"


def write_contexts(controller, api):
    users = {"edge-a": {"token": api.tokens["inline"]}, SPECIAL_CHARACTER_NAME: api.build_certificate_user("certified")}
    users["prod"] = {"token": api.tokens["other"]}
    contexts = {name: {"cluster": "c", "user": name} for name in users}
    write_file(controller.home / ".kube" / "config", build_document({"c": api.cluster}, users, contexts))


def has_no_secret(run, api):
    return not any(secret in run.output for secret in (*api.tokens.values(), "PRIVATE KEY", "LS0tLS1CRUdJTi"))


def test_context_loop_example_on_controller(controller, example_runner, api):
    write_contexts(controller, api)
    run = example_runner.run("each-context.yml", "-vvv", "-e", "contexts=edge*")
    assert list(run["Report"]["msg"]) == ["edge-a", SPECIAL_CHARACTER_NAME]
    assert all(run["Report"]["msg"].values())
    assert has_no_secret(run, api)


def test_context_loop_example_on_bastion(controller, example_runner, api):
    write_contexts(controller, api)
    example_runner.host_variables["bastion"] = controller.hosts["localhost"]
    run = example_runner.run("each-context-bastion.yml", "-vvv")
    assert run["Report"]["msg"] == {"edge-a": "inline", SPECIAL_CHARACTER_NAME: "certified", "prod": "other"}
    assert has_no_secret(run, api)


def test_helm_example_installs_chart(controller, example_runner, api):
    write_contexts(controller, api)
    chart = controller.directory / "chart"
    write_file(chart / "Chart.yaml", {"apiVersion": "v2", "name": "web", "version": "1.0.0"})
    write_file(
        chart / "templates" / "map.yaml", {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "greeting"}}
    )
    variables = f"context=prod release=helm-example chart={chart}"
    run = example_runner.run("helm.yml", "-vvv", "-e", variables, may_warn=True)  # kubernetes.core has deprecations
    assert run["Install the chart"]["changed"]
    assert "configmap/greeting" in run["List what it made"]["stdout_lines"]
    assert has_no_secret(run, api)

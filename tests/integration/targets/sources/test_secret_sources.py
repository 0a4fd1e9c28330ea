"""`secret` sources, against a real API server."""

from __future__ import annotations

import itertools
import json
import socket

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._http.client import Client
from ansible_collections.kubeconfig.kit.plugins.module_utils._rbac.names import SET_LABEL
from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, get_user_info, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role, build_task
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port
from ansible_collections.kubeconfig.kit.tests.support.secret_sources import (
    build_secret,
    create_namespace_with_objects,
    replace_object,
)

NAMESPACE_COUNTER = itertools.count()
CAPI = "cluster.x-k8s.io/cluster-name"
PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "/not/a/program"}


@pytest.fixture(name="namespace")
def namespace_fixture():
    return f"sources-{next(NAMESPACE_COUNTER)}"


def build_source(api, namespace, pattern="*-kubeconfig", **keys):
    secret_options = {"namespace": namespace, "name": pattern, **keys.pop("secret", {})}
    return {"path": str(api.admin), "secret": secret_options, "name": "{stem}", **keys}


def build_workload_secret(name, **keys):
    return build_secret(
        f"{name}-kubeconfig", {CAPI: name}, value=build_kubeconfig("default", {"token": f"HUSH-{name}"}, **keys)
    )


def test_supported_secret_layouts_yield_usable_contexts(api, plugin_runner, namespace):
    valid_config = build_kubeconfig("default", {"token": api.tokens["other"]}, api.cluster)
    tls = {"caData": api.cluster["certificate-authority-data"]}
    layouts = {
        "capi": {"value": valid_config},
        "flux": {"value.yaml": valid_config},
        "kamaji": {"admin.conf": valid_config, "admin.svc": "not this one"},
        "hypershift": {"kubeconfig": valid_config},
        "vcluster": {"config": valid_config, "client-key": "not this one"},
        "argocd": {"server": api.url, "config": {"bearerToken": api.tokens["other"], "tlsClientConfig": tls}},
    }
    create_namespace_with_objects(
        api, namespace, *(build_secret(f"k-{name}-x", **data) for name, data in layouts.items())
    )
    plugin_runner.assert_changes("config", sources=[build_source(api, namespace, "k-*-x")])
    assert sorted(plugin_runner.get_kubectl_view()["contexts"]) == sorted(layouts)  # excludes the management context
    assert [get_user_info(plugin_runner.path, f"--context={name}")["username"] for name in layouts] == ["other"] * len(
        layouts
    )


def test_signing_keys_and_exports_are_never_fetched(api, plugin_runner, namespace):
    keys = [build_secret(f"a-{suffix}", {CAPI: "a"}, **{"tls.key": "HUSH"}) for suffix in ("ca", "sa", "etcd", "proxy")]
    export = build_secret("b-kubeconfig", {CAPI: "b", SET_LABEL: "team"}, value=build_kubeconfig("b"))
    create_namespace_with_objects(
        api,
        namespace,
        build_workload_secret("a"),
        export,
        build_secret("other", value=build_kubeconfig("other")),
        *keys,
    )
    with api.record_requests() as requests:
        plugin_runner.assert_succeeds("config", sources=[build_source(api, namespace, "*", secret={"selector": CAPI})])
    assert list(plugin_runner.get_kubectl_view()["contexts"]) == ["a-kubeconfig"]
    assert [request["objectRef"]["name"] for request in requests if request["verb"] == "get"] == ["a-kubeconfig"]
    assert "is an export" in plugin_runner.assert_fails(
        "config", sources=[build_source(api, namespace, "b-kubeconfig")]
    )


def test_named_secret_requires_only_get_permission(api, plugin_runner, namespace):
    create_namespace_with_objects(api, namespace, build_secret("one", mine=build_kubeconfig("x"), value="not this one"))
    run_kubectl(api.admin, "create", "role", "r", "-n", namespace, "--verb=get", "--resource=secrets")
    run_kubectl(api.admin, "create", "rolebinding", "r", "-n", namespace, "--role=r", "--user=reader")
    management_kubeconfig = build_kubeconfig(
        "m", api.authority.build_certificate_user("reader", group="nobody"), api.cluster
    )
    secret_options = {"namespace": namespace, "name": "one", "key": "mine"}
    plugin_runner.assert_changes(
        "config",
        sources=[{"content": management_kubeconfig, "secret": secret_options, "prefix": "{stem}-", "namespace": "web"}],
    )
    assert plugin_runner.get_kubectl_view()["contexts"]["one-x"]["namespace"] == "web"
    message = plugin_runner.assert_fails(
        "config", sources=[{"content": management_kubeconfig, "secret": {**secret_options, "name": "*"}}]
    )
    assert f"lacks permission to list secrets in the namespace {namespace!r}" in message


def test_invalid_secret_error_has_name_and_hint(api, plugin_runner, namespace):
    def build_secret_data(server):
        return {"value": build_kubeconfig("x", cluster={"server": server})}

    aws = {"awsAuthConfig": {"clusterName": "shop"}}
    cases = {
        "keys": ({"password": "HUSH"}, "Set key in secret to one of: 'password'"),
        "empty": ({"value": ""}, "holds no clusters"),
        "text": ({"value": "HUSH: [}"}, "is not valid YAML"),
        "argo": ({"server": "https://a", "config": "HUSH"}, "no JSON object"),
        "plugin": ({"value": build_kubeconfig("x", {"exec": PLUGIN})}, "allow_exec"),
        "aws": ({"server": "https://a", "config": aws}, "allow_exec"),
        "file": ({"value": build_kubeconfig("x", {"tokenFile": "/etc/passwd"})}, "its tokenFile names a file"),
        "service": (build_secret_data("https://x.ns.svc:6443"), "Set server or server_host"),
        "rancher": (build_secret_data("https://10.43.0.9/k8s/clusters/c-m-1"), "Set server or server_host"),
    }
    vcluster = build_secret("vc-dev", {"app": "vcluster"}, config=build_secret_data("https://localhost:8443")["value"])
    create_namespace_with_objects(
        api, namespace, vcluster, *(build_secret(name, **data) for name, (data, _hint) in cases.items())
    )
    cases |= {"vc-dev": ({}, "Set server"), "typo": ({}, "There is no Secret"), "typo*": ({}, "No Secret in the")}
    for name, (_data, hint) in cases.items():
        message = plugin_runner.assert_fails("config", sources=[build_source(api, namespace, name)])
        assert hint in message
        assert f"Secret {namespace}/{name}" in message
        assert "HUSH" not in message
    assert "no key 'k'" in plugin_runner.assert_fails(
        "config", sources=[build_source(api, namespace, "empty", secret={"key": "k"})]
    )
    assert "no context 'c'" in plugin_runner.assert_fails(
        "config", sources=[build_source(api, namespace, secret={"context": "c"})]
    )

    external_source = build_source(api, namespace, "vc-*", server="https://{stem}.example.invalid")
    plugin_runner.assert_changes(
        "config", sources=[external_source, build_source(api, namespace, "aws", allow_exec=True)]
    )
    assert plugin_runner.get_kubectl_view()["clusters"]["dev"]["server"] == "https://dev.example.invalid"
    assert plugin_runner.get_kubectl_view()["users"]["aws"]["exec"]["args"] == [
        "eks",
        "get-token",
        "--cluster-name",
        "shop",
    ]


def test_management_allow_exec_does_not_apply_to_secret_content(api, plugin_runner, namespace):
    create_namespace_with_objects(
        api,
        namespace,
        build_workload_secret("a"),
        build_secret("plugin", value=build_kubeconfig("x", {"exec": PLUGIN})),
    )
    exec_credential = {
        "apiVersion": PLUGIN["apiVersion"],
        "kind": "ExecCredential",
        "status": {"token": api.tokens["other"]},
    }
    user = {"exec": {**PLUGIN, "command": "echo", "args": [json.dumps(exec_credential)]}}
    management_source = {
        "path": str(write_file(plugin_runner.directory / "in", build_kubeconfig("m", user, api.cluster)))
    }
    assert "Under secret, allow_exec" in plugin_runner.assert_fails(
        "config", sources=[build_source(api, namespace, **management_source)]
    )
    plugin_runner.assert_changes(
        "config", sources=[build_source(api, namespace, secret={"allow_exec": True}, **management_source)]
    )
    untrusted_source = build_source(api, namespace, "plugin", secret={"allow_exec": True}, **management_source)
    assert "would run on every target" in plugin_runner.assert_fails("config", sources=[untrusted_source])


def test_config_isolates_failure_of_one_matched_secret(api, plugin_runner, namespace, monkeypatch):
    create_namespace_with_objects(
        api, namespace, *map(build_workload_secret, ("a", "broken", "dropped", "vanishing", "mine"))
    )
    options = {"managed_by": "t", "prune": True, "sources": [build_source(api, namespace)]}
    plugin_runner.assert_changes("config", **options)
    replace_object(api, namespace, build_secret("broken-kubeconfig", value="["))
    run_kubectl(api.admin, "delete", "secret", "-n", namespace, "dropped-kubeconfig")
    original_list = Client.list_objects

    def list_then_delete_secret(*arguments, **keywords):
        secrets = original_list(*arguments, **keywords)
        run_kubectl(api.admin, "delete", "secret", "-n", namespace, "vanishing-kubeconfig")
        return secrets

    monkeypatch.setattr(Client, "list_objects", list_then_delete_secret)
    options["sources"].append({"content": build_kubeconfig("x"), "name": "mine"})
    result = plugin_runner.run("config", **options)
    assert result["failed"]
    assert [name for name in ("broken", "vanishing", "mine") if f"/{name}-kubeconfig" not in result["msg"]] == []
    tokens = {name: user["token"] for name, user in plugin_runner.get_kubectl_view()["users"].items()}
    assert tokens == {"a": "HUSH-a", "broken": "HUSH-broken", "vanishing": "HUSH-vanishing", "mine": "token-of-x"}


def test_contexts_option_does_not_hide_unreadable_secret(api, plugin_runner, namespace):
    secrets = build_secret("a-kubeconfig", value=build_kubeconfig("a")), build_secret("b-kubeconfig", value="{")
    create_namespace_with_objects(api, namespace, *secrets)
    source = {"path": str(api.admin), "secret": {"namespace": namespace, "name": "*"}, "contexts": ["a", "b"]}

    result = plugin_runner.run("config", sources=[source])

    assert "b-kubeconfig" in result["msg"]
    assert "no context 'b'" not in result["msg"]


def test_contexts_option_selects_across_secrets(api, plugin_runner, namespace):
    create_namespace_with_objects(
        api, namespace, *(build_secret(f"{name}-kubeconfig", value=build_kubeconfig(name)) for name in "ab")
    )
    secret_source = {"path": str(api.admin), "secret": {"namespace": namespace, "name": "*"}}
    assert plugin_runner.assert_changes("config", sources=[{**secret_source, "contexts": ["b"]}])["added"][
        "contexts"
    ] == ["b"]
    assert "no context 'typo'" in plugin_runner.assert_fails(
        "config", sources=[{**secret_source, "contexts": ["b", "typo"]}]
    )


def test_unresponsive_management_cluster_times_out(plugin_runner):
    with socket.create_server(("127.0.0.1", 0)) as unresponsive:
        management_kubeconfig = build_kubeconfig(
            "m", cluster={"server": f"https://127.0.0.1:{unresponsive.getsockname()[1]}"}
        )
        secret_source = {"content": management_kubeconfig, "secret": {"namespace": "n", "name": "*"}, "timeout": 0.2}
        assert "timed out" in plugin_runner.assert_fails("config", sources=[secret_source])


def test_role_reads_once_and_retains_entries_of_unreadable_secrets(api, controller, namespace):
    hosts = ["h1", "h2", "h3"]
    controller.hosts |= {name: dict(controller.hosts["localhost"]) for name in hosts}
    create_namespace_with_objects(api, namespace, *map(build_workload_secret, "abc"))
    management_kubeconfig = write_file(controller.directory / "in", api.admin.read_text())
    secret_source = build_source(api, namespace, host="localhost", path=str(management_kubeconfig), optional=True)
    role_entry = build_role(managed_by="t", sources=[secret_source], targets=[{"path": "~/{{ inventory_hostname }}"}])
    play = {"hosts": hosts, "gather_facts": False, "roles": [role_entry]}

    def get_context_names():
        return {tuple(sorted(get_kubectl_view(controller.home / host)["contexts"])) for host in hosts}

    module = build_task(
        "config", "config", sources=[build_source(api, namespace)], path="~/{{ inventory_hostname }}-module"
    )
    with api.record_requests() as requests:
        run = controller.run_plays([{**play, "tasks": [module]}], "-vvv", "--diff")
    assert sorted(request["verb"] for request in requests) == ["get"] * 6 + ["list"] * 2
    assert get_context_names() == {("a", "b", "c")}
    assert sorted(get_kubectl_view(controller.home / "h3-module")["contexts"]) == ["a", "b", "c"]
    assert "HUSH" not in run.output
    assert api.tokens["other"] not in run.output + (controller.home / "h1").read_text()

    replace_object(api, namespace, build_secret("b-kubeconfig", value="["))
    run_kubectl(api.admin, "delete", "secret", "-n", namespace, "c-kubeconfig")
    assert f"Secret {namespace}/b-kubeconfig is not valid YAML" in " ".join(controller.run_plays([play]).output.split())
    assert get_context_names() == {("a", "b")}

    write_file(management_kubeconfig, build_kubeconfig("m", cluster={"server": f"https://127.0.0.1:{reserve_port()}"}))
    assert controller.run_plays([play]).changed == []
    assert get_context_names() == {("a", "b")}


def test_cluster_api_example_issues_tokens(api, controller):
    admin = build_kubeconfig("x", api.build_certificate_user("kubernetes-admin"), api.cluster)
    create_namespace_with_objects(
        api, "fleet", *(build_secret(f"{name}-kubeconfig", {CAPI: name}, value=admin) for name in ("edge-a", "edge-b"))
    )
    write_file(controller.home / ".kube" / "management.yaml", api.admin.read_text())
    example, file = ROOT / "examples/sources/cluster-api.yml", controller.home / ".kube" / "ana.yaml"
    assert controller.run_playbook(example, "--check").changed
    assert not file.exists()
    controller.run_playbook(example)
    assert sorted(get_kubectl_view(file)["contexts"]) == ["edge-a", "edge-b"]
    assert get_user_info(file, "--context=edge-b")["username"] == "system:serviceaccount:kit-fleet:ana"
    assert "client-key" not in file.read_text()
    assert controller.run_playbook(example).changed == []

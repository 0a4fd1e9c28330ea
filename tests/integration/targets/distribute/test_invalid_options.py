"""Invalid role variables produce a specific error, and neither widen access nor delete entries."""

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SAMPLES,
    build_kubeconfig,
    get_fingerprint,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.hosts import run_host
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role

K3S = {"path": str(SAMPLES / "k3s.yaml")}
SOURCE_A, SOURCE_B = ({"content": build_kubeconfig(name)} for name in "ab")
WRITE = "Write the kubeconfigs"

INVALID_CASES = [
    ({"sources": [K3S, {"path": "gone.yaml"}]}, "gone.yaml is unavailable"),
    ({"sources": [K3S, {"path": "gone-*.yaml"}]}, "gone-*.yaml is unavailable"),
    ({"sources": [K3S, {"path": "/x", "host": "typo"}]}, "typo:/x is unavailable. The inventory has no host 'typo'"),
    ({"sources": [K3S, {"path": "vaulted"}]}, "vault password"),
    ({"sources": [{**K3S, "nmae": "n"}]}, "Did you mean name?"),
    ({"sources": [K3S, {"content": build_kubeconfig("default")}]}, "name or prefix"),
    ({"sources": [SOURCE_A], "targets": [{"contexts": ["typo"]}]}, "Name one of: 'a'"),
    ({"sources": [SOURCE_A], "targets": [{"contexts": []}, {"path": "~/.kube/../.kube/config"}]}, "same file"),
    ({"sources": [{"host": "localhost", "path": str(SAMPLES / "eks.yaml")}]}, "allow_exec: true"),
    ({"sources": [{"path": "{{ unset }}"}]}, "'unset' is undefined"),
    ({"sources": [SOURCE_A], "targets": "{{ unset }}"}, "'unset' is undefined"),
    ({}, "distribute_sources is not set"),
    ({"sources": []}, "distribute_sources is empty. List the sources. To remove all"),
    ({"sources": None}, "distribute_sources is empty"),
    ({"sources": [{**K3S, "host": None}]}, "host is null. Name an inventory host, or leave it out"),
    ({"sources": [{**K3S, "host": ""}]}, "host is empty"),
    ({"sources": [{**K3S, "remote_src": None}]}, "remote_src is null"),
    ({"sources": [{**K3S, "contexts": None}]}, "contexts is null"),
    ({"sources": [{**K3S, "contexts": ""}]}, "contexts is empty"),
    ({"sources": [{**K3S, "name": None}]}, "name is null"),
    ({"sources": [SOURCE_A], "targets": None}, "distribute_targets is null"),
    ({"sources": [SOURCE_A], "targets": [None]}, "must be a mapping"),
    ({"sources": [SOURCE_A], "targets": [{"contexts": None}]}, "contexts is null. Write [] for no contexts"),
    ({"sources": [SOURCE_A], "targets": [{"contexts": ""}]}, "contexts is empty"),
    ({"sources": [SOURCE_A], "targets": [{"owner": None}]}, "owner is null"),
    ({"sources": [SOURCE_A], "targets": [{"path": None}]}, "path is null"),
    ({"sources": [SOURCE_A], "targets": [{"state": None}]}, "state is null"),
    ({"sources": [SOURCE_A], "targets": [{"person": "ana"}]}, "require distribute_grants"),
    ({"sources": [SOURCE_A], "grants": None}, "distribute_grants is null"),
    ({"sources": [SOURCE_A], "grants": []}, "distribute_grants is empty"),
    ({"sources": [SOURCE_A], "prune": None}, "distribute_prune is null"),
    ({"sources": [SOURCE_A], "managed_by": ""}, "distribute_managed_by is required"),
]


def build_rescued_role_block(**variables):
    """Return a block that runs the role with `variables` and rescues its failure, so that the play continues."""
    role_entry = build_role(**{"managed_by": "test", **variables})
    include = {"include_role": {"name": role_entry.pop("role")}, "vars": role_entry}
    return {"block": [include], "rescue": [{"meta": "noop"}]}


def test_invalid_options_are_reported_and_file_is_unchanged(controller):
    write_file(controller.directory / "vaulted", "$ANSIBLE_VAULT;1.1;AES256\n3132\n")
    controller.run_tasks([build_rescued_role_block(sources=[SOURCE_A])])
    before = get_fingerprint(controller.home / ".kube" / "config")
    run = controller.run_tasks(
        [build_rescued_role_block(**variables) for variables, _expected_message in INVALID_CASES]
    )
    messages = [record["result"].get("msg", "") for record in run.records if record["task"] == WRITE]
    for (variables, expected_message), message in zip(INVALID_CASES, messages, strict=True):
        assert expected_message in message, variables
        assert "optional: true" not in message
    assert get_fingerprint(controller.home / ".kube" / "config") == before


def test_missing_context_fails_target_but_is_still_removed(controller, route):
    path = controller.home / ".kube" / "config"
    controller.run_tasks([build_rescued_role_block(sources=[SOURCE_A, SOURCE_B])], **route)
    rotated = {"content": build_kubeconfig("a", {"token": "rotated"})}
    tasks = [build_rescued_role_block(sources=[rotated], targets=[{"contexts": ["a", "b"], "current_context": "b"}])]
    predicted = controller.run_tasks(tasks, "--check", **route)[WRITE]
    actual = controller.run_tasks(tasks, **route)[WRITE]
    assert "'b'" in actual["msg"]
    assert (predicted["msg"], predicted["summary"]) == (actual["msg"], actual["summary"])
    assert {name: user["token"] for name, user in get_kubectl_view(path)["users"].items()} == {"a": "rotated"}


def test_unmatched_glob_and_unknown_set_are_reported(controller):
    run = controller.run_tasks(
        [build_rescued_role_block(sources=[SOURCE_A, SOURCE_B], targets=[{"contexts": ["a", "typo-*"]}])]
    )
    assert run.output.count("'typo-*'") == 1
    run = controller.run_tasks([build_rescued_role_block(managed_by="tset", targets=[{"state": "absent"}])])
    assert "left a (of the set test)" in run[WRITE]["summary"][0]
    assert "WARNING" in run.output


def test_prune_retains_only_unavailable_optional_source(controller):
    unavailable, dropped = (
        write_file(controller.directory / name, build_kubeconfig(name)) for name in ("down", "dropped")
    )
    optional = {"path": str(unavailable), "optional": True}
    controller.run_tasks([build_rescued_role_block(sources=[SOURCE_A, optional, {"path": str(dropped)}])])
    unavailable.unlink()
    controller.run_tasks([build_rescued_role_block(sources=[SOURCE_A, optional])])
    assert sorted(get_kubectl_view(controller.home / ".kube" / "config")["users"]) == ["a", "down"]


def test_default_target_ignores_source_file_in_kubeconfig_list(controller, route):
    download = write_file(controller.home / "Downloads" / "prod.yaml", build_kubeconfig("prod"))
    before, path = get_fingerprint(download), controller.home / ".kube" / "config"
    environ = {"KUBECONFIG": f"{path}:{download}"}
    controller.run_tasks(
        [build_rescued_role_block(sources=[SOURCE_A, {"path": str(download)}])], environ=environ, **route
    )
    assert sorted(get_kubectl_view(path)["contexts"]) == ["a", "prod"]
    controller.run_tasks([build_rescued_role_block(sources=[SOURCE_A])], environ=environ, **route)
    assert (list(get_kubectl_view(path)["contexts"]), get_fingerprint(download)) == (["a"], before)


@pytest.mark.parametrize(
    ("arguments", "expected_hosts"),
    [([], ["listed"]), (["-e", "distribute_hosts=listed,other"], ["listed", "other"])],
    ids=["every host", "named hosts"],
)
def test_playbook_skips_host_without_targets(controller, arguments, expected_hosts):
    variables = {"distribute_managed_by": "test", "distribute_sources": [SOURCE_A]}
    local = {**controller.hosts["localhost"], **variables}
    controller.hosts = {"listed": {**local, "distribute_targets": [{"path": "~/listed"}]}, "other": local}
    # As an inventory variable, distribute_hosts selects no hosts, so it must not count as an explicit host list.
    controller.hosts["third"] = {**local, "distribute_hosts": "listed"}
    run = controller.run_playbook("kubeconfig.kit.distribute", *arguments)
    assert sorted(host for host, _task in run.changed) == expected_hosts
    assert (controller.home / ".kube" / "config").exists() == ("other" in expected_hosts)


@pytest.mark.parametrize(
    ("keywords", "arguments"),
    [
        ({"connection": "local"}, []),
        ({"vars": {"ansible_connection": "local"}}, []),
        ({}, ["--connection=local"]),
        ({}, ["-e", "ansible_connection=local"]),
    ],
)
def test_host_source_fails_under_local_connection_override(controller, keywords, arguments):
    controller_file = write_file(
        controller.directory / "k3s.yaml", build_kubeconfig("a", cluster={"server": "https://127.0.0.1:6443"})
    )
    controller.hosts["edge"] = {"ansible_host": "127.0.0.2", "ansible_port": 1}
    roles = [build_role(managed_by="t", sources=[{"host": "edge", "path": str(controller_file)}])]
    run = controller.run_tasks([], *arguments, roles=roles, fails=True, **keywords)
    assert "would read the controller's file" in run.failures["localhost"]
    assert not (controller.home / ".kube").exists()


def test_loopback_server_for_remote_target_warns(controller):
    path = str(controller.directory / "config")
    tasks = [
        build_rescued_role_block(sources=[K3S], targets=[{"path": path}]),
        {"kubeconfig.kit.config": {"path": path, "sources": [{**K3S, "name": "second"}]}},
        build_rescued_role_block(
            sources=[{**K3S, "name": "third", "server_host": "edge.test"}], targets=[{"path": path}]
        ),
    ]
    assert "has a loopback server" not in controller.run_tasks(tasks).output
    with run_host(controller.directory / "host") as host:
        controller.hosts["remote"] = host.variables
        assert controller.run_tasks(tasks, hosts="remote").output.count("has a loopback server") == 2

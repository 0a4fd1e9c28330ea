"""The role over SSH, with the written credentials verified against a real API server."""

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, get_fingerprint, write_file
from ansible_collections.kubeconfig.kit.tests.support.fleet import TARGETS
from ansible_collections.kubeconfig.kit.tests.support.hosts import IS_ROOT
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, get_user_info, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role, read_module_payloads
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port

USERS = {"edge-a": "edge-a-admin", "edge-b": "file", "prod": "kubernetes-admin"}
WRITE = "Write the kubeconfigs"


def get_usernames(path):
    return {name: get_user_info(path, "--context", name)["username"] for name in get_kubectl_view(path)["contexts"]}


def make_host_unreachable(controller, host):
    controller.hosts[host]["ansible_port"] = reserve_port(controller.hosts[host]["ansible_host"])


@pytest.mark.parametrize(
    "variant", ["pipelining", "no pipelining", "limit", "serial", "free", "first host down", "first host skips"]
)
def test_distribute_rerun_rotate_revoke(controller, fleet, variant):
    keywords = {"serial": {"serial": 3}, "free": {"strategy": "free"}}.get(variant, {})
    arguments = ["--limit", "ws2,ws5"] if variant == "limit" else []
    expected_hosts = {"limit": ["ws2", "ws5"], "first host down": TARGETS[1:], "first host skips": TARGETS[1:]}.get(
        variant, TARGETS
    )
    controller.environment["ANSIBLE_PIPELINING"] = str(variant != "no pipelining")
    if variant == "first host down":
        make_host_unreachable(controller, "ws1")

    def run_play(*extra_arguments, **changes):
        play = fleet.build_play(**keywords, **changes)
        if variant == "first host skips":
            play[0]["roles"][0]["when"] = "inventory_hostname != 'ws1'"
        run = controller.run_plays(play, *arguments, *extra_arguments, fails=variant == "first host down")
        assert list(run.failures) == (["ws1"] if variant == "first host down" else [])
        # The source hosts are also on loopback, so the role's loopback warning is expected.
        assert [line for line in run.output.splitlines() if "WARNING" in line and "loopback" not in line] == []
        return run

    ana_paths, ben_paths = (
        [fleet.hosts[name].get_kubeconfig_path(person) for name in expected_hosts] for person in ("ana", "ben")
    )
    assert sorted(run_play().changed) == [(name, WRITE) for name in expected_hosts]
    assert [
        path for path in fleet.list_kubeconfig_paths("ana") + fleet.list_kubeconfig_paths("carl") if path.exists()
    ] == ana_paths
    for ana_path, ben_path in zip(ana_paths, ben_paths, strict=True):
        assert get_usernames(ana_path) == USERS
        assert get_usernames(ben_path) == {name: USERS[name] for name in ("edge-a", "edge-b")}
        assert get_kubectl_view(ana_path)["current-context"] == "prod"

    before = list(map(get_fingerprint, ana_paths + ben_paths))
    assert run_play().changed == []
    assert list(map(get_fingerprint, ana_paths + ben_paths)) == before

    old_key = get_kubectl_view(ana_paths[0])["users"]["edge-a"]["client-key-data"]
    fleet.set_source("edge-a1", fleet.api.build_k3s_kubeconfig(fleet.api.build_certificate_user("rotated")))
    run_play(ben=["edge-a"])
    for ana_path, ben_path in zip(ana_paths, ben_paths, strict=True):
        assert get_usernames(ana_path) == {**USERS, "edge-a": "rotated"}
        assert get_usernames(ben_path) == {"edge-a": "rotated"}
        assert old_key not in ana_path.read_text() + ben_path.read_text()
        assert fleet.api.tokens["file"] not in ben_path.read_text()


def test_check_and_diff_predict_changes_without_writing(controller, fleet):
    single_fork = "--forks=1"  # only the first host to finish prints a diff common to all hosts
    predicted = controller.run_plays(fleet.build_play(), "--check", "--diff", single_fork)
    assert not any(path.parent.exists() for path in fleet.list_kubeconfig_paths("ana"))
    assert f"+    server: {fleet.api.url}" in predicted.output
    assert predicted.get_results_by_host(WRITE) == controller.run_plays(
        fleet.build_play(), "--diff", single_fork
    ).get_results_by_host(WRITE)


def test_user_edits_are_preserved(controller, fleet):
    ben_path = write_file(fleet.hosts["ws5"].get_kubeconfig_path("ben"), build_kubeconfig("own"))
    fleet.hosts["ws5"].chown_home("ben")
    controller.run_plays(fleet.build_play(), "--limit=ws5")
    run_kubectl(ben_path, "config", "set-context", "edge-a", "--namespace=chosen")
    run_kubectl(ben_path, "config", "set-context", "mine", "--cluster=edge-b", "--user=edge-b")
    fleet.set_source("edge-a1", fleet.api.build_k3s_kubeconfig(fleet.api.build_certificate_user("rotated")))
    run = controller.run_plays(fleet.build_play(ben=["edge-a"]), "--limit=ws5")
    assert run[WRITE]["summary"][1].endswith("user edge-a; removed edge-b; left dangling mine")
    config = get_kubectl_view(ben_path)
    assert (sorted(config["users"]), config["current-context"]) == (["edge-a", "own"], "own")
    assert config["contexts"]["edge-a"]["namespace"] == "chosen"


def test_unavailable_source_is_never_pruned(controller, fleet):
    controller.run_plays(fleet.build_play())
    before = list(map(get_fingerprint, fleet.list_kubeconfig_paths("ana") + fleet.list_kubeconfig_paths("ben")))
    make_host_unreachable(controller, "edge-b1")
    fleet.set_source("edge-a1", fleet.api.build_k3s_kubeconfig(fleet.api.build_certificate_user("rotated")))
    run = controller.run_plays(fleet.build_play(), fails=True)
    assert f"edge-b1:{fleet.get_source_path('edge-b1')} is unavailable" in run.failures["ws1"]
    assert "Connection refused" in run.failures["ws1"]
    assert list(map(get_fingerprint, fleet.list_kubeconfig_paths("ana") + fleet.list_kubeconfig_paths("ben"))) == before

    assert "edge-b1:" in controller.run_plays(fleet.build_play(optional=True, ben=["edge-b"])).output
    for ana_path, ben_path in zip(fleet.list_kubeconfig_paths("ana"), fleet.list_kubeconfig_paths("ben"), strict=True):
        assert get_usernames(ana_path) == {**USERS, "edge-a": "rotated"}
        assert get_usernames(ben_path) == {"edge-b": "file"}
    controller.run_plays(fleet.build_play(optional=True, ben=[]), "--limit=ws1")
    assert get_kubectl_view(fleet.list_kubeconfig_paths("ben")[0])["users"] == {}


def test_sets_do_not_prune_entries_of_other_sets(controller, fleet):
    def build_plays(first_contexts):
        return fleet.build_play(ben=first_contexts) + fleet.build_play(ben=["edge-b", "prod"], managed_by="second")

    controller.run_plays(build_plays(["edge-*"]), "--limit=ws1")
    assert controller.run_plays(build_plays(["edge-*"]), "--limit=ws1").changed == []
    controller.run_plays(build_plays([])[:1], "--limit=ws1")
    assert sorted(get_kubectl_view(fleet.list_kubeconfig_paths("ben")[0])["contexts"]) == ["edge-b", "prod"]


def test_sources_are_read_once_and_hosts_receive_only_selected_contexts(controller, fleet):
    for host, name in (("edge-a1", "a"), ("prod-cp1", "p")):
        fleet.set_source(host, build_kubeconfig(name))
    edge_source, prod_source = (
        {"host": host, "path": fleet.get_source_path(host), "share": True} for host in ("edge-a1", "prod-cp1")
    )
    for host, sources, contexts in (
        ("ws1", [edge_source], ["*"]),
        ("ws2", [edge_source, prod_source], ["p"]),
        ("ws3", [edge_source, prod_source], ["a"]),
    ):
        controller.hosts[host] |= {
            "sources": sources,
            "targets": [fleet.hosts[host].build_target("ana", contexts=contexts)],
        }
    for name, variables in controller.hosts.items():
        variables["ansible_remote_tmp"] = str(controller.directory / "sent" / name)
    environ = {
        "ANSIBLE_KEEP_REMOTE_FILES": "1",
        "ANSIBLE_CACHE_PLUGIN": "jsonfile",
        "ANSIBLE_CACHE_PLUGIN_CONNECTION": "facts",
    }
    roles = [build_role(managed_by="test", sources="{{ sources }}", targets="{{ targets }}")]
    controller.run_tasks([], hosts="ws1,ws2,ws3", roles=roles, become=IS_ROOT, environ=environ)

    payloads_by_host = {
        directory.name: read_module_payloads(directory) for directory in (controller.directory / "sent").iterdir()
    }
    assert {name: len(payloads) for name, payloads in payloads_by_host.items()} == dict.fromkeys(
        ["edge-a1", "prod-cp1", *TARGETS[:3]], 1
    )
    for host, name in (("ws1", "a"), ("ws2", "p"), ("ws3", "a")):
        assert [context for context in "ap" if f"token-of-{context}" in payloads_by_host[host][0]] == [name]
        assert list(get_kubectl_view(fleet.hosts[host].get_kubeconfig_path("ana"))["contexts"]) == [name]
    assert not any("token-of" in path.read_text() for path in controller.directory.glob("facts/*"))

"""The role's `split` and `distribute_exclusive`, with real Unix users."""

from __future__ import annotations

import os
import shutil

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, get_fingerprint, write_file
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.hosts import ACCOUNTS, get_owner_and_mode
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, get_user_info, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role, build_task

pytestmark = needs_root

ANA, BEN = ACCOUNTS["ana"], ACCOUNTS["ben"]
SOURCES = [{"content": build_kubeconfig("a"), "share": True}, {"content": build_kubeconfig("b"), "share": True}]
SPLIT = {"owner": "ana", "path": "~/.kube/clusters/", "split": True}
SHOW = {"name": "show", "ansible.builtin.debug": {"var": "distribute_result"}}


@pytest.fixture(name="host")
def host_fixture(fleet):
    host = fleet.hosts["ws5"]

    def remove_kube_directories():
        for person in ACCOUNTS:
            shutil.rmtree(host.get_kubeconfig_path(person).parent, ignore_errors=True)

    remove_kube_directories()
    yield host
    remove_kube_directories()


@pytest.fixture(name="distribute")
def distribute_fixture(controller):
    def run_role(targets, *arguments, fails=False, **variables):
        """Return `distribute_result`, or the failure message if `fails` is true."""
        roles = [build_role(**{"managed_by": "team", "sources": SOURCES, "targets": targets, **variables})]
        run = controller.run_tasks([SHOW], *arguments, hosts="ws5", roles=roles, fails=fails)
        assert "token-of" not in run.output
        return run.failures["ws5"] if fails else run["show"]["distribute_result"]

    return run_role


def test_split_directory_tracks_sources(distribute, fleet, host):
    directory = host.get_kubeconfig_path("ana").with_name("clusters")
    prod = {"host": "prod-cp1", "path": fleet.get_source_path("prod-cp1"), "name": "prod", "share": True}
    distribute([SPLIT], sources=[prod, *SOURCES])
    assert get_owner_and_mode(directory) == (ANA, ANA, 0o700)
    assert {path.name: get_owner_and_mode(path) for path in directory.iterdir()} == dict.fromkeys(
        ["a.yaml", "b.yaml", "prod.yaml"], (ANA, ANA, 0o600)
    )
    assert get_user_info(directory / "prod.yaml", "--context", "prod")
    assert not distribute([SPLIT], sources=[prod, *SOURCES])["changed"]

    run_kubectl(directory / "prod.yaml", "config", "set-context", "prod", "--namespace", "web")
    unavailable_source = {"path": "nowhere.yaml", "optional": True}
    updated_sources = [{**prod, "name": "live", "rename_from": "prod"}, SOURCES[0], unavailable_source]
    assert distribute([SPLIT], "--check", "--diff", sources=updated_sources)["changed"]
    assert sorted(os.listdir(directory)) == ["a.yaml", "b.yaml", "prod.yaml"]
    distribute([SPLIT], sources=updated_sources)
    assert sorted(os.listdir(directory)) == ["a.yaml", "live.yaml"]
    config = get_kubectl_view(directory / "live.yaml")
    assert (config["current-context"], config["contexts"]["live"]["namespace"]) == ("live", "web")

    distribute([{**SPLIT, "state": "absent"}])
    assert os.listdir(directory) == []
    assert distribute([{**SPLIT, "state": "absent"}])["summary"]


def test_split_directory_is_listed_with_owner_privileges(distribute, host):
    private = write_file(host.resolve_path("/var/private-clusters/a.yaml"), build_kubeconfig("private"))
    private.parent.chmod(0o700)
    host.get_kubeconfig_path("ana").parent.mkdir()
    host.get_kubeconfig_path("ana").with_name("clusters").symlink_to("/var/private-clusters")
    host.chown_home("ana")
    assert "cannot be listed: Permission denied" in distribute([SPLIT, {"owner": "ben"}], fails=True)
    assert os.listdir(private.parent) == ["a.yaml"]
    assert sorted(get_kubectl_view(host.get_kubeconfig_path("ben"))["contexts"]) == ["a", "b"]


@pytest.mark.parametrize("squashed", [False, True])
def test_exclusive_removes_set_from_non_target_users(controller, distribute, host, squashed):
    write_file(host.get_kubeconfig_path("ben"), build_kubeconfig("own"))
    write_file(host.get_kubeconfig_path("deploy"), "{[ broken, and none of ours")
    for person in ("ben", "deploy"):
        host.chown_home(person)
    by_path = {"path": "/var/home/../home/carl/.kube/config"}
    distribute([{"owner": "ana"}, {"owner": "ben", "group": "ops", "mode": "0640"}, by_path])
    os.chown(host.get_kubeconfig_path("ben"), BEN, BEN)
    controller.run_tasks(
        [
            build_task(
                "other",
                "config",
                owner="runner",
                managed_by="other",
                sources=[{"content": build_kubeconfig(name)} for name in "ab"],
            )
        ],
        hosts="ws5",
    )
    untouched = [host.get_kubeconfig_path(person) for person in ("ana", "carl", "deploy", "runner")]
    before = list(map(get_fingerprint, untouched))
    if squashed:
        controller.hosts["ws5"] = host.configure_root_squash()

    targets = [{"owner": "ana"}, by_path]
    assert distribute(targets, "--check", exclusive=True)["changed"]
    assert "token-of-a" in host.get_kubeconfig_path("ben").read_text()
    pruned_targets = distribute(targets, exclusive=True)["targets"][2:]
    assert [(target["owner"], target["removed"]["users"]) for target in pruned_targets] == [("ben", ["a", "b"])]
    assert (
        list(get_kubectl_view(host.get_kubeconfig_path("ben"))["users"]),
        get_owner_and_mode(host.get_kubeconfig_path("ben")),
    ) == (["own"], (BEN, BEN, 0o640))
    assert list(map(get_fingerprint, untouched)) == before
    assert len(distribute(targets, exclusive=True)["targets"]) == 2


def test_exclusive_fails_on_invalid_managed_file_after_processing_other_files(distribute, host):
    distribute([{"owner": person} for person in ("ana", "ben", "carl")])
    write_file(host.get_kubeconfig_path("ben"), host.get_kubeconfig_path("ben").read_text() + "{[")
    assert "/var/home/ben/.kube/config" in distribute([{"owner": "ana"}], exclusive=True, fails=True)
    assert not get_kubectl_view(host.get_kubeconfig_path("carl"))["users"]


def test_exclusive_requires_root(controller, distribute, host):
    controller.hosts["ws5"] = host.unprivileged
    assert "only root can do" in distribute([{}], exclusive=True, fails=True)

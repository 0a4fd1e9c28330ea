"""When root acts for another Unix user, it has only that user's privileges."""

from __future__ import annotations

import os

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, get_fingerprint, write_file
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.hosts import ACCOUNTS, get_owner_and_mode
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_failing_task, build_task

pytestmark = needs_root

ANA = ACCOUNTS["ana"]


@pytest.fixture(name="host")
def host_fixture(fleet):
    return fleet.hosts["ws5"]


@pytest.mark.parametrize("link", ["file", "directory"])
def test_symlink_to_root_only_file_is_rejected(controller, host, link):
    private = write_file(host.resolve_path("/var/private/config"), build_kubeconfig("private"))
    before = get_fingerprint(private), get_owner_and_mode(private)
    directory = host.get_kubeconfig_path("ana").parent
    if link == "file":
        directory.mkdir()
    (directory / "config" if link == "file" else directory).symlink_to(
        "/var/private/config" if link == "file" else "/var/private"
    )
    host.chown_home("ana")
    path = "/var/home/ana/.kube/config"
    tasks = [
        build_failing_task("owner", "user", name="u", token="t", owner="ana", backup=True),
        build_failing_task("path", "user", name="u", token="t", path=path),
        build_failing_task("info", "info", owner="ana", reveal=True),
        build_failing_task("source", "config", sources=[{"path": path, "remote_src": True}], owner="ben"),
    ]
    run = controller.run_tasks(tasks, hosts="ws5")
    if link == "directory":
        directory.unlink()
    for failing_task in tasks:
        assert "root uses only that account's privileges" in run[failing_task["name"]]["msg"]
    assert (get_fingerprint(private), get_owner_and_mode(private)) == before
    assert os.listdir(private.parent) == ["config"]


def test_root_only_file_is_embedded_only_if_task_names_it(controller, host):
    write_file(host.resolve_path("/var/private/token"), "root-only")
    write_file(host.get_kubeconfig_path("ana"), build_kubeconfig("a", {"tokenFile": "/var/private/token"}))
    host.chown_home("ana")
    run = controller.run_tasks([build_failing_task("stored", "user", name="a", embed=True, owner="ana")], hosts="ws5")
    assert "Permission denied" in run["stored"]["msg"]
    controller.run_tasks(
        [build_task("given", "user", name="a", token_file="/var/private/token", embed=True, owner="ana")], hosts="ws5"
    )
    assert get_kubectl_view(host.get_kubeconfig_path("ana"))["users"]["a"] == {"token": "root-only"}


def test_exec_plugin_runs_as_owner(controller, host):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "sh", "args": ["-c", "id -u > ~/ran-as"]}
    write_file(
        host.get_kubeconfig_path("ana"),
        build_kubeconfig("a", {"exec": plugin}, {"server": f"https://127.0.0.1:{host.port}"}),
    )
    host.chown_home("ana")
    controller.run_tasks([build_task("verify", "info", owner="ana", verify=True, allow_exec=True)], hosts="ws5")
    assert host.resolve_path("/var/home/ana/ran-as").read_text() == f"{ANA}\n"


def test_link_from_other_user_to_owner_file_is_rejected(controller, host):
    private = write_file(host.get_kubeconfig_path("ana"), build_kubeconfig("private"))
    host.chown_home("ana")
    directory = host.get_kubeconfig_path("ben").parent
    directory.mkdir()
    (directory / "soft").symlink_to("/var/home/ana/.kube/config")
    host.chown_home("ben")
    os.link(private, directory / "hard")
    before = get_fingerprint(private), get_owner_and_mode(private)
    tasks = [
        build_failing_task(
            name, "user", name="u", token="t", owner="ana", mode="0644", path=f"/var/home/ben/.kube/{name}"
        )
        for name in ("soft", "hard")
    ]
    run = controller.run_tasks(tasks, hosts="ws5")
    for failing_task in tasks:
        assert "controlled by ben" in run[failing_task["name"]]["msg"]
    assert (get_fingerprint(private), get_owner_and_mode(private)) == before

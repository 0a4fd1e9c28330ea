"""Paths and ownership of kubeconfigs written for other Unix users."""

from __future__ import annotations

import os
import shutil

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import SERVER, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.hosts import ACCOUNTS, get_owner_and_mode
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_failing_task, build_role, build_task

pytestmark = needs_root

ANA = ACCOUNTS["ana"]
SOURCES = [{"content": build_kubeconfig("a"), "share": True}]


@pytest.fixture(name="host")
def host_fixture(fleet):
    return fleet.hosts["ws5"]


def test_files_and_directories_belong_to_owner(controller, host):
    targets = [{"owner": "ana"}, {"owner": "ben", "path": "/var/shared/ben/config", "group": "ops", "mode": "0640"}]
    by_path = build_task("by path", "cluster", name="c", server=SERVER, path="/var/home/carl/.kube/config")
    controller.run_tasks([by_path], hosts="ws5", roles=[build_role(managed_by="t", sources=SOURCES, targets=targets)])
    ben, carl = ACCOUNTS["ben"], ACCOUNTS["carl"]
    assert (
        get_owner_and_mode(host.get_kubeconfig_path("ana")),
        get_owner_and_mode(host.get_kubeconfig_path("ana").parent),
    ) == (
        (ANA, ANA, 0o600),
        (ANA, ANA, 0o700),
    )
    assert get_owner_and_mode(host.resolve_path("/var/shared/ben/config")) == (ben, 3000, 0o640)
    assert (
        get_owner_and_mode(host.resolve_path("/var/shared"))
        == get_owner_and_mode(host.resolve_path("/var/shared/ben"))
        == (ben, ben, 0o700)
    )
    assert get_owner_and_mode(host.get_kubeconfig_path("carl")) == (carl, carl, 0o600)


def test_user_symlink_is_preserved(controller, host):
    link_target = write_file(host.resolve_path("/var/home/ana/dotfiles/kube"), build_kubeconfig("own"))
    host.get_kubeconfig_path("ana").parent.mkdir()
    host.get_kubeconfig_path("ana").symlink_to("../dotfiles/kube")
    host.chown_home("ana")
    controller.run_tasks(
        [], hosts="ws5", roles=[build_role(managed_by="t", sources=SOURCES, targets=[{"owner": "ana"}], backup=True)]
    )
    assert host.get_kubeconfig_path("ana").is_symlink()
    assert (sorted(get_kubectl_view(link_target)["contexts"]), get_owner_and_mode(link_target)) == (
        ["a", "own"],
        (ANA, ANA, 0o600),
    )
    assert os.listdir(link_target.parent) == ["kube"]
    shutil.rmtree(link_target.parent)


def test_become_applies_to_source_and_target_defaults_to_remote_user(controller, fleet, host):
    controller.hosts["ws5"] = host.unprivileged
    source = {"host": "edge-b1", "path": fleet.get_source_path("edge-b1")}
    run = controller.run_tasks(
        [],
        hosts="ws5",
        become=True,
        roles=[build_role(managed_by="t", sources=[{**source, "become": False}])],
        fails=True,
    )
    assert "Permission denied" in run.failures["ws5"]
    run = controller.run_tasks(
        [build_failing_task("other", "info", owner="ana")],
        hosts="ws5",
        roles=[build_role(managed_by="t", sources=[{**source, "become": True}])],
    )
    assert "become: true" in run["other"]["msg"]
    assert (
        controller.run_tasks([], hosts="ws5", become=True, roles=[build_role(managed_by="t", sources=[source])]).changed
        == []
    )
    assert list(get_kubectl_view(host.get_kubeconfig_path("deploy"))["contexts"]) == ["default"]
    assert not host.get_kubeconfig_path("root").exists()


def test_path_variables_expand_for_owner(controller, host):
    paths = ["$HOME/.kube/config", "${HOME}/.kube/$USER", "/var/home/${LOGNAME}/.kube/by-name", "$BASE/.kube/set"]
    rejected_paths = [
        "~root/.kube/config",
        "/var/home/root/.kube/config",
        "~ben/.kube/config",
        "$CONF/x",
        "$KUBECONFIG",
    ]
    tasks = [build_task(path, "user", name="u", token="t", owner="ana", path=path) for path in paths]
    tasks += [build_failing_task(path, "user", name="u", token="t", owner="ana", path=path) for path in rejected_paths]
    environment = {"BASE": "/var/home/ana", "CONF": "/var/home/root/.config", "KUBECONFIG": "/var/admin.conf"}
    run = controller.run_tasks(tasks, hosts="ws5", environment=environment)
    directory = host.get_kubeconfig_path("ana").parent
    assert {path.name: get_owner_and_mode(path) for path in directory.iterdir()} == dict.fromkeys(
        ["config", "ana", "by-name", "set"], (ANA, ANA, 0o600)
    )
    assert all("would be given to ana" in run[path]["msg"] for path in rejected_paths[:3])
    assert all("applies to root, not to the owner ana" in run[path]["msg"] for path in rejected_paths[3:])
    assert not any(host.get_kubeconfig_path(person).parent.exists() for person in ("root", "ben"))


def deliver_refresh_and_revoke(controller, file, **options):
    """Return the (uid, gid, mode) of `file` after each step."""
    permissions = []
    for user in ({"token": "first"}, {"token": "second"}, None):
        sources = {"sources": [{"content": build_kubeconfig("a", user)}]} if user else {}
        deliver = build_task("deliver", "config", managed_by="t", prune=True, backup=True, **sources, **options)
        assert controller.run_tasks([deliver], hosts="ws5")["deliver"]["changed"]
        assert [body["token"] for body in get_kubectl_view(file)["users"].values()] == ([user["token"]] if user else [])
        permissions.append(get_owner_and_mode(file))
        os.setxattr(file, "user.note", b"must be copied by the next step")
    return permissions


def test_file_in_other_user_directory_is_refreshed_and_revoked(controller, host):
    directory = host.get_kubeconfig_path("ben").parent
    directory.mkdir()
    host.chown_home("ben")
    permissions = deliver_refresh_and_revoke(controller, directory / "ana", owner="ana", path="/var/home/ben/.kube/ana")
    assert {*permissions, *map(get_owner_and_mode, directory.iterdir())} == {(ANA, ANA, 0o600)}


@pytest.mark.parametrize("options", [{"owner": "ana", "group": "ops"}, {"path": "/var/home/ana/.kube/config"}])
def test_write_succeeds_under_root_squash(controller, host, options):
    controller.hosts["ws5"] = host.configure_root_squash()
    permissions = deliver_refresh_and_revoke(controller, host.get_kubeconfig_path("ana"), **options)
    assert permissions == [(ANA, 3000 if "group" in options else ANA, 0o600)] * 3
    assert get_owner_and_mode(host.get_kubeconfig_path("ana").parent) == (ANA, ANA, 0o700)


@pytest.mark.parametrize("squashed", [False, True])
def test_write_succeeds_if_group_without_permissions_cannot_be_preserved(controller, host, squashed):
    controller.hosts["ws5"] = host.configure_root_squash() if squashed else host.unprivileged
    file = write_file(host.resolve_path("/var/home/deploy/foreign-group"), build_kubeconfig("a"))
    os.chown(file, ACCOUNTS["deploy"], 3000)
    controller.run_tasks(
        [build_task("add", "user", name="u", token="t", path="/var/home/deploy/foreign-group")], hosts="ws5"
    )
    assert get_owner_and_mode(file) == (ACCOUNTS["deploy"], ACCOUNTS["deploy"], 0o600)


def test_tilde_in_task_kubeconfig_expands_to_home(controller, host):
    controller.hosts["ws5"] = host.unprivileged
    add = build_task("add", "user", name="u", token="t")
    run = controller.run_tasks([add], hosts="ws5", environment={"KUBECONFIG": "~/listed"})
    assert run["add"]["path"] == "/var/home/deploy/listed"
    assert not host.resolve_path("/var/home/deploy/~").exists()

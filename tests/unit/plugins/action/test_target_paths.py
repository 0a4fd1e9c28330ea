"""Target path resolution, and the protection of source files from writes."""

from __future__ import annotations

import os

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SERVER,
    build_kubeconfig,
    get_fingerprint,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view

CLUSTER = {"name": "c", "server": SERVER}
MANAGED = {"managed_by": "mine", "prune": True}


@pytest.mark.parametrize("kubeconfig_variable", ["~/.kube/config", "$HOME/.kube/config", "~/none:${HOME}/.kube/config"])
def test_kubeconfig_variable_is_expanded(plugin_runner, monkeypatch, kubeconfig_variable):
    monkeypatch.setenv("KUBECONFIG", kubeconfig_variable)
    assert plugin_runner.assert_changes("cluster", **CLUSTER)["path"] == str(plugin_runner.path)
    assert os.listdir(plugin_runner.directory) == ["home"]


@pytest.mark.parametrize(
    ("path", "expected_message"),
    [
        ("$KIT_UNSET/config", "$KIT_UNSET, which is empty or not set"),
        ("~/${KIT_EMPTY}/config", "$KIT_EMPTY, which is empty or not set"),
        ("~kit-nobody/config", "an account that does not exist"),
    ],
)
def test_unexpandable_path_is_rejected(plugin_runner, monkeypatch, path, expected_message):
    monkeypatch.setenv("KIT_EMPTY", "")
    assert expected_message in plugin_runner.assert_fails("cluster", path=path, **CLUSTER)
    monkeypatch.setenv("KUBECONFIG", path)
    assert expected_message in plugin_runner.assert_fails("cluster", **CLUSTER)


@pytest.mark.parametrize("path", ["~/.kube/config", "$HOME/.kube/config"])
def test_missing_owner_does_not_use_current_home(plugin_runner, path):
    write_file(plugin_runner.path, build_kubeconfig("a"))
    result = plugin_runner.assert_unchanged("context", name="a", state="absent", owner="kit-nobody", path=path)
    assert "does not exist on this host" in result["warnings"][0]


@pytest.mark.parametrize("option", ["owner", "group"])
@pytest.mark.parametrize(
    ("value", "expected_message"),
    [("99999999999", "too large"), ("4294967295", "too large"), ("-1", "does not exist"), ("a\0b", "does not exist")],
)
def test_invalid_owner_or_group_id_is_rejected(plugin_runner, option, value, expected_message):
    assert expected_message in plugin_runner.assert_fails("cluster", **CLUSTER, **{option: value})


@pytest.mark.parametrize("remote_src", [False, True])
@pytest.mark.parametrize("download_first", [False, True])
def test_source_in_kubeconfig_list_is_not_modified(plugin_runner, monkeypatch, remote_src, download_first):
    download = write_file(plugin_runner.directory / "prod.yaml", build_kubeconfig("prod"))
    before = get_fingerprint(download)
    monkeypatch.setenv(
        "KUBECONFIG", f"{download}:{plugin_runner.path}" if download_first else f"{plugin_runner.path}:{download}"
    )
    plugin_runner.assert_changes("config", sources=[{"path": str(download), "remote_src": remote_src}], **MANAGED)
    assert list(plugin_runner.get_kubectl_view()["contexts"]) == ["prod"]
    plugin_runner.assert_changes("config", **MANAGED)
    assert not plugin_runner.get_kubectl_view()["contexts"]
    assert get_fingerprint(download) == before


def test_source_is_written_only_with_explicit_path_and_never_marked(plugin_runner):
    write_file(plugin_runner.path, build_kubeconfig("own"))
    (plugin_runner.directory / "link").symlink_to(plugin_runner.path)
    sources = [{"path": str(plugin_runner.directory / "link")}, {"content": build_kubeconfig("new")}]
    plugin_runner.assert_unchanged("config", sources=sources[:1], **MANAGED)
    assert "written only if path names it" in plugin_runner.assert_fails("config", sources=sources, **MANAGED)
    result = plugin_runner.assert_changes("config", path=str(plugin_runner.path), sources=sources, **MANAGED)
    assert "nothing in it is marked or pruned" in result["warnings"][0]
    assert sorted(plugin_runner.get_kubectl_view()["contexts"]) == ["new", "own"]
    assert "kubeconfig.kit" not in plugin_runner.path.read_text()


def test_source_with_markers_is_not_pruned(plugin_runner):
    plugin_runner.assert_changes(
        "config", sources=[{"content": build_kubeconfig("a")}, {"content": build_kubeconfig("b")}], **MANAGED
    )
    plugin_runner.assert_unchanged(
        "config", path=str(plugin_runner.path), sources=[{"path": str(plugin_runner.path)}], select=["a"], **MANAGED
    )
    assert sorted(get_kubectl_view(plugin_runner.path)["contexts"]) == ["a", "b"]

"""The tidy module's rules. Those that need a server are in the audit integration target."""

from __future__ import annotations

import os
import time
from pathlib import Path

import pytest
import yaml
from ansible_collections.kubeconfig.kit.plugins.module_utils._tasks import tidy as tidy_task
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SERVER,
    build_document,
    build_kubeconfig,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, build_jwt, build_oidc_user

OFFLINE_REASONS = ["orphans", "dangling", "duplicates", "expired"]
AUTHORITY = Authority()
PLUGIN = {"exec": {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "aws"}}


def index_reasons(decisions):
    return {(decision["kind"], decision["name"]): decision["reason"] for decision in decisions}


def build_single_cluster_kubeconfig(users, current=""):
    contexts = {name: {"cluster": "c", "user": name} for name in users}
    return build_document({"c": {"server": SERVER}}, users, contexts, current)


def build_untidy_kubeconfig():
    """Return a kubeconfig with 40 contexts, and the names of the removable ones by reason."""
    clusters = {f"c{index}": {"server": f"https://c{index}.example.invalid"} for index in range(20)}
    users = {f"u{index}": {"token": f"token-{index}"} for index in range(20)}
    contexts = {f"good{index}": {"cluster": f"c{index}", "user": f"u{index}"} for index in range(20)}
    removable_contexts = {"duplicates": [], "dangling": [], "expired": [], "matching": []}

    def add_removable_context(reason, number, **context):
        contexts[f"{reason}{number}"] = context
        removable_contexts[reason].append(f"{reason}{number}")

    for index in range(5):
        clusters |= {f"copy{index}": clusters[f"c{index}"], f"own{index}": {"server": f"https://own{index}.invalid"}}
        users |= {
            f"old{index}": AUTHORITY.build_certificate_user(f"old{index}", -1),
            f"stray{index}": {"token": "stray"},
        }
        add_removable_context("duplicates", index, cluster=f"copy{index}", user=f"u{index}")
        add_removable_context("dangling", index, cluster="gone", user=f"u{index}")
        add_removable_context("expired", index, cluster=f"c{index}", user=f"old{index}")
        add_removable_context("matching", index, cluster=f"own{index}", user="u0")
    text = yaml.safe_dump(build_document(clusters, users, contexts, "good7"))
    return "# Mine.\n" + text.replace("name: good3\n", "name: good3 # the important one\n"), removable_contexts


@pytest.mark.parametrize("reason", [*OFFLINE_REASONS, "matching"])
def test_tidy_removes_only_requested_reason(plugin_runner, reason):
    text, removable_contexts = build_untidy_kubeconfig()
    write_file(plugin_runner.path, text)
    before = plugin_runner.get_kubectl_view()
    result = plugin_runner.assert_changes(
        "tidy", **({"matching": ["matching*"]} if reason == "matching" else {"remove": [reason]})
    )
    dependents = {
        "duplicates": "cluster copy",
        "expired": "user old",
        "matching": "cluster own",
        "orphans": "user stray",
    }
    expected = {("context", name): reason for name in removable_contexts.get(reason, ())}
    if reason in dependents:
        kind, prefix = dependents[reason].split()
        expected |= {(kind, f"{prefix}{index}"): reason if reason == "orphans" else "unused" for index in range(5)}
    assert index_reasons(result["removals"]) == expected
    for kind, name in expected:
        del before[f"{kind}s"][name]
    assert plugin_runner.get_kubectl_view() == before
    assert "# Mine.\n" in plugin_runner.path.read_text()
    assert "good3 # the important one\n" in plugin_runner.path.read_text()
    assert Path(result["backup_file"]).read_text() == text


def test_info_and_tidy_agree(plugin_runner):
    write_file(plugin_runner.path, build_untidy_kubeconfig()[0])
    problems = plugin_runner.assert_succeeds("info")["problems"]
    removals = plugin_runner.assert_changes("tidy", remove=OFFLINE_REASONS, backup=False)["removals"]
    for code, reason in (("orphan", "orphans"), ("duplicate-context", "duplicates"), ("dangling", "dangling")):
        reported_names = {problem["name"] for problem in problems if problem["code"] == code}
        assert reported_names == {removal["name"] for removal in removals if removal["reason"] == reason} != set()
    assert plugin_runner.assert_succeeds("info")["problems"] == []
    assert list(plugin_runner.path.parent.iterdir()) == [plugin_runner.path]


def test_expired_removes_only_unrenewable_credentials(plugin_runner):
    old, new = AUTHORITY.build_certificate_user("old", -1), AUTHORITY.build_certificate_user("new", 1)
    expired = {"certificate": old, "token": {"token": build_jwt(-60)}, "oidc": build_oidc_user(build_jwt(-60))}
    expired["both"] = {**old, "token": build_jwt(-60)}
    retained = {
        "refresh token": build_oidc_user(build_jwt(-60), "refresh"),
        "token file": {"tokenFile": str(write_file(plugin_runner.directory / "token", build_jwt(-60)))},
        "plugin behind a token": {**PLUGIN, "token": build_jwt(-60)},
        "static token behind a certificate": {**old, "token": "static"},
        "certificate before a token": {**new, "token": build_jwt(-60)},
    }
    valid = {"plugin": PLUGIN, "static": {"token": "t"}, "soon": new, "no file": {"tokenFile": "gone"}, "none": {}}
    write_file(plugin_runner.path, build_single_cluster_kubeconfig(expired | retained | valid))
    result = plugin_runner.assert_changes("tidy", remove=["expired"])
    assert result["removed"] == {"clusters": [], "users": list(expired), "contexts": list(expired)}
    assert [entry["name"] for entry in result["spared"]] == list(retained)


def test_host_clock_skew_expires_nothing(plugin_runner, monkeypatch):
    write_file(plugin_runner.path, build_single_cluster_kubeconfig({"a": {"token": build_jwt(3600)}}))
    next_year = time.time() + 365 * 86400
    monkeypatch.setattr(tidy_task, "time", type("Clock", (), {"time": lambda: next_year}))
    plugin_runner.assert_unchanged("tidy", remove=["expired"])


@pytest.mark.parametrize(
    ("current", "options", "expected_contexts"),
    [("", {}, ["a"]), ("b", {}, ["b"]), ("", {"matching": ["a"]}, ["b"]), ("b", {"keep": ["c"]}, ["b", "c"])],
)
def test_duplicate_retention_precedence(plugin_runner, current, options, expected_contexts):
    write_file(
        plugin_runner.path, build_single_cluster_kubeconfig({name: {"token": "same"} for name in "abc"}, current)
    )
    plugin_runner.assert_changes("tidy", remove=["duplicates"], **options)
    assert (
        list(plugin_runner.get_kubectl_view()["contexts"]),
        plugin_runner.get_kubectl_view()["current-context"],
    ) == (expected_contexts, current)


def test_contexts_with_different_fields_are_not_duplicates(plugin_runner):
    token = {"token": "same"}
    profile = {"exec": {**PLUGIN["exec"], "env": [{"name": "AWS_PROFILE", "value": "admin"}]}}
    config = build_single_cluster_kubeconfig(
        {"a": token, "as": {**token, "as": "ben"}, "plugin": PLUGIN, "profile": profile}
    )
    config["clusters"].append({"name": "proxied", "cluster": {"server": SERVER, "proxy-url": "http://proxy.invalid"}})
    config["contexts"].append({"name": "proxied", "context": {"cluster": "proxied", "user": "a"}})
    config["contexts"].append({"name": "web", "context": {"cluster": "c", "user": "a", "namespace": "web"}})
    write_file(plugin_runner.path, config)
    plugin_runner.assert_unchanged("tidy", remove=["duplicates"])


@pytest.mark.parametrize("user", [{"tokenFile": "token"}, {"exec": {**PLUGIN["exec"], "command": "./login"}}])
def test_same_relative_path_in_different_directories_is_not_duplicate(plugin_runner, monkeypatch, user):
    paths = [
        write_file(plugin_runner.directory / name / "config", build_single_cluster_kubeconfig({name: user}))
        for name in "ab"
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, paths)))
    plugin_runner.assert_unchanged("tidy", remove=["duplicates"])


def test_managed_entries_are_retained(plugin_runner):
    plugin_runner.assert_changes(
        "config", sources=[{"content": build_kubeconfig("given", {"token": build_jwt(-60)})}], managed_by="platform"
    )
    plugin_runner.assert_changes("context", name="mine", cluster="given", user="given", namespace="web")
    result = plugin_runner.assert_changes("tidy", remove=OFFLINE_REASONS, matching=["*"])
    assert index_reasons(result["removals"]) == {("context", "mine"): "matching"}
    assert ["'platform' manages it" in entry["message"] for entry in result["spared"]] == [True]


def test_keep_applies_to_all_entry_kinds(plugin_runner):
    write_file(
        plugin_runner.path,
        build_document({"spare": {"server": SERVER}}, {"spare": {"token": "t"}, "other": {"token": "t"}}),
    )
    assert index_reasons(plugin_runner.assert_changes("tidy", remove=["orphans"], keep=["sp*"])["removals"]) == {
        ("user", "other"): "orphans"
    }


def test_removal_of_current_context_warns(plugin_runner):
    write_file(plugin_runner.path, build_single_cluster_kubeconfig({"a": {"token": "a"}, "b": {"token": "b"}}, "a"))
    result = plugin_runner.assert_changes("tidy", matching=["a"])
    assert (result["current_context"], len(result["warnings"])) == ("", 1)


@pytest.mark.parametrize("target_name", [None, "entries", "contexts"])
def test_references_from_all_kubeconfig_files_are_counted(plugin_runner, monkeypatch, target_name):
    kubeconfig = build_kubeconfig("a")
    files = {"entries": {**kubeconfig, "contexts": []}, "contexts": {**kubeconfig, "clusters": [], "users": []}}
    paths = {name: str(write_file(plugin_runner.directory / name, content)) for name, content in files.items()}
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(paths.values()))
    plugin_runner.assert_unchanged(
        "tidy", remove=OFFLINE_REASONS, **({"path": paths[target_name]} if target_name else {})
    )


def test_expired_entry_shadowing_valid_entry_is_retained(plugin_runner, monkeypatch):
    first = write_file(plugin_runner.directory / "first", build_kubeconfig("default", {"token": build_jwt(-60)}))
    second = write_file(plugin_runner.directory / "second", build_kubeconfig("default"))
    monkeypatch.setenv("KUBECONFIG", f"{first}{os.pathsep}{second}")
    [retained] = plugin_runner.assert_unchanged("tidy", remove=OFFLINE_REASONS)["spared"]
    assert str(second) in retained["message"]


@pytest.mark.parametrize("invalid_yaml", ["context: cluster:a user:a", "context: {}\n- name: a"])
def test_file_with_unreadable_references_is_not_modified(plugin_runner, invalid_yaml):
    write_file(plugin_runner.path, f"users:\n- name: a\n  user: {{token: t}}\ncontexts:\n- name: a\n  {invalid_yaml}\n")
    assert "context 'a'" in plugin_runner.assert_fails("tidy", remove=["orphans"])


def test_invalid_and_empty_options(plugin_runner):
    assert plugin_runner.assert_unchanged("tidy", remove=[*OFFLINE_REASONS, "unreachable"])["removals"] == []
    assert not plugin_runner.path.parent.exists()
    write_file(plugin_runner.path, build_kubeconfig("a"))
    plugin_runner.assert_unchanged("tidy", remove=[], matching="")
    assert "matching or remove is required" in plugin_runner.assert_fails("tidy", remove=None)
    assert "orphans, dangling" in plugin_runner.assert_fails("tidy", remove=["orphan"])
    assert "keep is null" in plugin_runner.assert_fails("tidy", matching=["*"], keep=None)
    assert "timeout" in plugin_runner.assert_fails("tidy", remove=["unreachable"], timeout=0)

"""Null and empty option values, as from unset variables, never widen a selection or remove entries."""

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig

SOURCE = {"content": build_kubeconfig("a")}


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"sources": [SOURCE], "select": None}, "select is null. Write [] for no contexts, or leave it out for all"),
        ({"sources": [SOURCE], "select": ""}, "select is empty"),
        ({"sources": [SOURCE], "owner": None}, "owner is null"),
        ({"sources": [SOURCE], "path": None}, "path is null"),
        ({"sources": [SOURCE], "managed_by": None}, "managed_by is null"),
        ({"sources": [{**SOURCE, "contexts": ""}]}, "contexts is empty"),
        ({"sources": [{**SOURCE, "contexts": None}]}, "contexts is null"),
        ({"sources": [{**SOURCE, "prefix": None}]}, "prefix is null"),
        ({"sources": [{"path": "a", "remote_src": None}]}, "remote_src is null"),
        ({"sources": None}, "sources is null. List the sources. To remove all"),
        ({"sources": []}, "sources is empty"),
        ({"sources": ""}, "sources is empty"),
        ({"users": None}, "users is null"),
        ({"users": [{"name": "a", "state": None}]}, "state is null"),
    ],
)
def test_config_rejects_null_or_empty_option(plugin_runner, arguments, expected_message):
    plugin_runner.assert_changes("config", sources=[SOURCE], managed_by="set")
    assert expected_message in plugin_runner.assert_fails("config", **{"managed_by": "set", "prune": True, **arguments})


@pytest.mark.parametrize("module", ["cluster", "user", "context"])
@pytest.mark.parametrize("option", ["path", "owner", "state"])
def test_entry_modules_reject_null_option(plugin_runner, module, option):
    assert f"{option} is null" in plugin_runner.assert_fails(module, name="a", **{option: None})


@pytest.mark.parametrize(
    "arguments", [{}, {"sources": [SOURCE], "select": []}, {"sources": [{**SOURCE, "contexts": []}]}]
)
def test_explicit_empty_selection_prunes_all_entries(plugin_runner, arguments):
    plugin_runner.assert_changes("config", sources=[SOURCE], managed_by="set")
    assert plugin_runner.assert_changes("config", managed_by="set", prune=True, **arguments)["removed"]["users"] == [
        "a"
    ]

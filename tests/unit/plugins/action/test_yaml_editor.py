"""Edits preserve the rest of a file byte for byte."""

from __future__ import annotations

import json
import random

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import SERVER, build_kubeconfig, write_file

pytestmark = pytest.mark.usefixtures("yaml_parser")

HANDWRITTEN_YAML = """\
# my clusters 한글 😀
apiVersion: 'v1'
kind: Config

clusters:   # by hand
    # the lab - be careful
    -   name: "lab"
        cluster:
            server: 'https://lab:6443'   # through the VPN
            unknown: kept
            certificate-authority-data: |
                QUJD

    # home
    -
        cluster: {server: "https://home"}
        name: home
users:
- user:
    token: old  # rotate monthly
  name: lab
contexts:
- {name: lab, context: {cluster: lab, user: lab}}
current-context: lab # usual
---
# notes, in a second document
anything: [goes
"""


def test_edit_rewrites_only_changed_value(plugin_runner):
    write_file(plugin_runner.path, HANDWRITTEN_YAML)
    plugin_runner.assert_changes("user", name="lab", token="new")
    plugin_runner.assert_changes("cluster", name="lab", server="https://new", tls_server_name="lab")
    plugin_runner.assert_changes("context", name="renamed", rename_from="lab")
    expected = HANDWRITTEN_YAML.replace("token: old", "token: new").replace("'https://lab:6443'", "https://new")
    expected = expected.replace("QUJD\n", "QUJD\n            tls-server-name: lab\n").replace(
        "context: lab", "context: renamed"
    )
    expected = expected.replace(
        "- {name: lab, context: {cluster: lab, user: lab}}",
        "- name: renamed\n  context:\n    cluster: lab\n    user: lab",
    )
    assert plugin_runner.path.read_text() == expected


def test_removal_deletes_entry_comments_and_preserves_file_comments(plugin_runner):
    write_file(plugin_runner.path, HANDWRITTEN_YAML)
    plugin_runner.assert_changes(
        "config", clusters=[{"name": name, "state": "absent", "cascade": True} for name in ("lab", "home")]
    )
    assert "clusters: []   # by hand\n\nusers:" in plugin_runner.path.read_text()
    assert plugin_runner.get_kubectl_view()["clusters"] == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text", [HANDWRITTEN_YAML, HANDWRITTEN_YAML.partition("\ncontexts")[0]], ids=["complete", "no last newline"]
)
def test_add_then_remove_restores_the_bytes(plugin_runner, text, newline, encoding):
    original = text.replace("\n", newline).encode(encoding)
    write_file(plugin_runner.path, "").write_bytes(original)
    plugin_runner.assert_changes(
        "config", clusters=[{"name": "c", "server": SERVER}], users=[{"name": "u", "token": "t"}]
    )
    assert f"    - name: c{newline}      cluster:{newline}" in plugin_runner.path.read_bytes().decode(encoding)
    plugin_runner.assert_changes(
        "config", clusters=[{"name": "c", "state": "absent"}], users=[{"name": "u", "state": "absent"}]
    )
    assert plugin_runner.path.read_bytes() == original


def test_edit_does_not_propagate_through_anchor(plugin_runner):
    write_file(
        plugin_runner.path,
        "# head\nusers:\n- name: a\n  user: &shared\n    token: t\n- name: b\n  user: *shared\n---\ntail\n",
    )
    plugin_runner.assert_changes("user", name="a", token="new")
    assert plugin_runner.get_kubectl_view()["users"] == {"a": {"token": "new"}, "b": {"token": "t"}}
    assert plugin_runner.path.read_text().startswith("# head\n")
    assert plugin_runner.path.read_text().endswith("\n---\ntail\n")


@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_json_format_is_preserved(plugin_runner, indent):
    original = json.dumps(build_kubeconfig("a"), indent=indent) + "\n"
    write_file(plugin_runner.path, original)
    plugin_runner.assert_changes("user", name="😀", token="t")
    assert json.loads(plugin_runner.path.read_text())["users"][1]["name"] == "😀"
    plugin_runner.assert_changes("user", name="😀", state="absent")
    assert plugin_runner.path.read_text() == original


def test_true_differs_from_integer_one(plugin_runner):
    plugin_runner.assert_changes("config", extensions={"e": {"value": 1}})
    plugin_runner.assert_changes("config", extensions={"e": {"value": True}})
    assert plugin_runner.get_kubectl_view()["extensions"][0]["extension"]["value"] is True


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_match_a_model_and_keep_outer_comments(plugin_runner, seed):
    rng = random.Random(seed)
    write_file(plugin_runner.path, HANDWRITTEN_YAML)
    model = plugin_runner.get_kubectl_view()["users"]
    for _step in range(40):
        name = rng.choice(["y", "089", "1e3", "0o17", "<<", "한글", "😀"])
        if rng.random() < 0.3:
            arguments = {"state": "absent"}
            model.pop(name, None)
        else:
            arguments = {
                "as": "a",
                "token": rng.choice(["", "n", "t: #"]),
                "as_groups": rng.sample("abc", rng.randint(0, 3)),
            }
            model[name] = {key.replace("_", "-"): value for key, value in arguments.items() if value}
        plugin_runner.assert_succeeds("user", name=name, **arguments)
        plugin_runner.assert_unchanged("user", name=name, **arguments)
    assert plugin_runner.get_kubectl_view()["users"] == model
    plugin_runner.assert_succeeds(
        "config", users=[{"name": name, "state": "absent"} for name in model if name != "lab"]
    )
    assert plugin_runner.path.read_text() == HANDWRITTEN_YAML


def test_duplicate_key_preserves_comments(plugin_runner):
    write_file(plugin_runner.path, "kind: Config\nusers: null\n# kept\nkind: Config\nusers:\n- name: a\n")
    plugin_runner.assert_changes("user", name="b", token="t")
    assert "# kept" in plugin_runner.path.read_text()
    assert list(plugin_runner.get_kubectl_view()["users"]) == ["a", "b"]


def test_block_scalar_at_end_of_file_is_preserved(plugin_runner):
    write_file(plugin_runner.path, "users:\n- name: a\n  user:\n    as: |\n      text")
    plugin_runner.assert_changes("user", name="b", token="t")
    assert plugin_runner.get_kubectl_view()["users"]["a"] == {"as": "text"}


def test_value_that_cannot_round_trip_is_not_written(plugin_runner):
    write_file(plugin_runner.path, "users: []\n")
    extensions = [{"name": "e", "extension": {"too large for kubectl": 2**70 + 1}}]
    assert "was not changed" in plugin_runner.assert_fails("user", name="b", token="t", extensions=extensions)


def test_rename_with_update_preserves_subsequent_entries(plugin_runner):
    next_entry = "- name: b  # mine\n  context: {cluster: c, user: u}\n"
    entries = "- name: a\n  context:\n    cluster: c\n    user: u\n"
    write_file(plugin_runner.path, f"clusters: [{{name: c}}]\nusers: [{{name: u}}]\ncontexts:\n{entries}{next_entry}")
    plugin_runner.assert_changes("context", name="renamed", rename_from="a", namespace="web")
    assert plugin_runner.path.read_text().endswith(
        entries.replace("name: a", "name: renamed") + "    namespace: web\n" + next_entry
    )

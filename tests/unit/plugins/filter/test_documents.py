from __future__ import annotations

import json

import pytest
from ansible.errors import AnsibleError
from ansible.utils.display import Display
from ansible_collections.kubeconfig.kit.plugins.plugin_utils import _filters as filters
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SAMPLES,
    build_document,
    build_kubeconfig,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, run_kubectl


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.yaml")), ids=lambda path: path.name)
def test_parse_and_render_round_trip(tmp_path, sample):
    assert get_kubectl_view(
        write_file(tmp_path / "copy", filters.render(filters.parse(sample.read_text())))
    ) == get_kubectl_view(sample)


def test_select_and_rename():
    selected = filters.select((SAMPLES / "teleport.yaml").read_text(), "*heron")
    assert ([user["name"] for user in selected["users"]], selected["current-context"]) == (
        ["tp.example.invalid-heron"],
        "",
    )
    assert filters.rename(build_kubeconfig("a"), "b") == build_kubeconfig(
        "b", {"token": "token-of-a"}, {"server": "https://a.example.invalid"}
    )
    assert filters.rename(build_kubeconfig("a"), prefix="p-")["contexts"] == [
        {"name": "p-a", "context": {"cluster": "p-a", "user": "p-a"}}
    ]
    with pytest.raises(AnsibleError, match="Name one of: 'a'"):
        filters.select(build_kubeconfig("a"), ["typo"])


def test_merge_follows_the_conflict_rules():
    conflicting = build_kubeconfig("a", {"token": "rival"})
    merged = filters.merge([build_kubeconfig("a"), build_kubeconfig("b")], build_kubeconfig("a"))
    assert ([item["name"] for item in merged["contexts"]], merged["current-context"]) == (["a", "b"], "a")
    assert filters.merge(build_kubeconfig("a"), conflicting, on_conflict="keep") == build_kubeconfig("a")
    assert filters.merge(build_kubeconfig("a"), conflicting, on_conflict="replace") == conflicting
    with pytest.raises(AnsibleError, match="user 'a' differs from the one in input 2"):
        filters.merge(build_kubeconfig("a"), conflicting)


@pytest.mark.parametrize(
    "text",
    [
        "users: [{name: u, user: {token:SECRET}}]",
        "users: [{name: u, token: SECRET}]",
        "users: [{name: u, user: SECRET}]",
        "users: [{name: u, user: {as: {token: SECRET}}}]",
        "users: [{name: u, user: {exec: {env: {A: SECRET}, args: SECRET}}}]",
        "users: [{name: u, user: {exec: {env: [A=SECRET]}, auth-provider: SECRET}}]",
        "clusters: [{name: c, cluster: {server: 'https://u:SECRET@h', proxy-url: 'u:S/SECRET@x@p', token: SECRET}}]",
        "{kind: Config, token: SECRET, preferences: {extensions: [{name: e, extension: SECRET}]}}",
    ],
)
def test_redact_hides_misplaced_secrets_too(text):
    assert "SECRET" not in json.dumps(filters.redact(text))


def test_redact_keeps_names_and_servers():
    assert filters.redact(build_kubeconfig("admin", {"token": "admin"})) == build_kubeconfig(
        "admin", {"token": "(redacted)"}
    )


@pytest.mark.parametrize("contexts", ["", None])
def test_select_rejects_null_and_empty_string(contexts):
    with pytest.raises(AnsibleError, match="contexts is empty"):
        filters.select(build_kubeconfig("a"), contexts)
    assert filters.select(build_kubeconfig("a"), [])["users"] == []


def test_select_warns_on_unmatched_glob(monkeypatch):
    warnings = []
    monkeypatch.setattr(Display(), "warning", warnings.append)
    assert filters.select(build_kubeconfig("a"), ["a*", "b*"]) == build_kubeconfig("a")
    assert warnings == ["No context in the filter's input matches 'b*'. Check the pattern, or remove it."]


@pytest.mark.parametrize("section", ["clusters", "users"])
def test_select_rejects_dangling_context_like_minify(tmp_path, section):
    dangling = {**build_kubeconfig("a"), section: []}
    assert run_kubectl(write_file(tmp_path / "config", dangling), "config", "view", "--minify", check=False).returncode
    with pytest.raises(AnsibleError, match=f"names the {section[:-1]} 'a', which does not exist"):
        filters.select(dangling, ["a"])


@pytest.mark.parametrize(
    "second_input",
    [build_document(current="a"), build_kubeconfig("a"), {**build_kubeconfig("b"), "current-context": "a"}],
)
def test_merge_uses_first_current_context_like_kubectl(tmp_path, second_input):
    inputs = [{**build_kubeconfig("a"), "current-context": ""}, second_input, build_kubeconfig("c")]
    paths = [write_file(tmp_path / str(number), content) for number, content in enumerate(inputs)]
    assert filters.merge(inputs)["current-context"] == get_kubectl_view(paths)["current-context"] == "a"

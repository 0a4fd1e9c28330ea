"""kubectl's YAML dialect, compared with kubectl for both of PyYAML's parsers."""

from __future__ import annotations

import itertools
import json
import random

import pytest
import yaml
from ansible_collections.kubeconfig.kit.plugins.module_utils._yaml.document import ParsedKubeconfig
from ansible_collections.kubeconfig.kit.tests.support.documents import SAMPLES, SERVER, write_file
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl

pytestmark = pytest.mark.usefixtures("yaml_parser")

BASE = "apiVersion: v1\nkind: Config\nusers:\n- name: u\n  user:\n    token: t\n"
JSON = '{\n\t"kind": "Config",\n\t"users": [\n\t\t{"name": "u", "user": {"token": "t", "x": true\n\t\t}}\n\t]\n}\n'


def build_user_yaml(*lines):
    return "kind: Config\nusers:\n- name: u\n  user:\n" + "".join(f"    {line}\n" for line in lines)


ACCEPTED = {
    "BOM": BASE.encode("utf-8-sig"),
    "CRLF": BASE.replace("\n", "\r\n"),
    "CR": BASE.replace("\n", "\r"),
    "UTF-16 LE": ("\ufeff" + BASE).encode("utf-16-le"),
    "UTF-16 BE": ("\ufeff" + BASE).encode("utf-16-be"),
    "JSON with tabs": JSON,
    "JSON with a trailing comma": '{"users": [{"name": "u", "user": {"token": "t"},},],}',
    "indented throughout": "".join(f"  {line}" for line in BASE.splitlines(keepends=True)),
    "mixed line ends": BASE.replace("\n", "\r\n", 3),
    "folded text": build_user_yaml("as: folded by", "  kubectl"),
    "flow YAML": "--- {users: [{name: u, user: {token: t}}]}\n",
    "empty": "",
    "blank": "\n  \n",
    "comment only": "# nothing",
    "document marker": "---",
    "null": "null\n",
    "empty first document": "---\n---\n" + BASE,
    "broken second document": BASE + "---\n[broken\n",
    "YAML 1.1": "%YAML 1.1\n---\n" + BASE,
    "null sections": "clusters: null\nusers: ~\ncontexts:\n",
    "null item": BASE + "- null\n",
    "nameless item": BASE + "- user: {token: nameless}\n",
    "empty header": "kind: ''\napiVersion:\nusers: []\n",
    "key case": build_user_yaml("Token: wrong", "tokenfile: wrong"),
    "duplicate key in an entry": build_user_yaml("token: first", "token: last"),
    "anchors": "x: &a {token: t}\nkind: Config\nusers:\n- {name: a, user: *a}\n- {name: b, user: {<<: *a, as: b}}\n",
    "merge after an own key": build_user_yaml("token: own", "<<: {token: merged}"),
    "merge of a list": build_user_yaml("<<: [{token: first}, {token: second, as: a}]"),
    "anchor defined twice": build_user_yaml("as: &a one", "as-uid: &a two", "token: *a"),
    "unknown tag": build_user_yaml("token: !vault 123"),
    "binary tag": build_user_yaml("token: !!binary dG9rZW4="),
    "tabs": build_user_yaml("token:\ta\tb\t# comment", "as: x\t"),
    "null in text": build_user_yaml("token: null", "as: a"),
    "timestamps": build_user_yaml("token: 2024-01-02T03:04:05.123456789Z", "as: 2024-13-45", "as-uid: 12:30:45"),
    "signs": build_user_yaml("token: =", "as: <<", "as-uid: 0x_"),
    "block base64": build_user_yaml("client-key-data: |", "  QUJD", "  REVG"),
    "one-letter boolean": build_user_yaml("exec: {command: c, apiVersion: v, provideClusterInfo: y}"),
    "keys in an extension": build_user_yaml("extensions: [{name: e, extension: {y: 1, 1e3: n, 0x10: 1.5, 1.5: 089}}]"),
}

REJECTED = {
    "UTF-16 without a BOM": BASE.encode("utf-16-le"),
    "UTF-32": BASE.encode("utf-32"),
    "invalid UTF-8": b"users: [{name: SECRET\xff}]",
    "control character": build_user_yaml("token: SECRET\x01"),
    "list": "- SECRET\n",
    "scalar": "SECRET\n",
    "YAML 1.2": "%YAML 1.2\n---\n" + BASE,
    "section as a mapping": "clusters: {}\n",
    "section as text": "clusters: ''\n",
    "another kind": "Kind: Secret\n",
    "another version": "APIVERSION: v2\n",
    "recursive alias": "x: &a [*a]\n",
    "unknown alias": build_user_yaml("token: *SECRET"),
    "null key": "~: SECRET\n",
    "infinity": BASE + "x: .inf\n",
    "tab as indentation": "users:\n\t- name: SECRET\n",
    "unclosed quote": build_user_yaml('token: "SECRET'),
    "template": build_user_yaml("token: {{ SECRET }}"),
}


def write_kubeconfig(kit, content):
    write_file(kit.path, "").write_bytes(content if isinstance(content, bytes) else content.encode())


def remove_empty_values(value):
    if isinstance(value, dict):
        return {key: remove_empty_values(item) for key, item in value.items() if item not in (None, "")}
    return value


@pytest.mark.parametrize("content", ACCEPTED.values(), ids=ACCEPTED)
def test_valid_input_parses_like_kubectl_and_is_editable(plugin_runner, content):
    write_kubeconfig(plugin_runner, content)
    before = plugin_runner.get_kubectl_view()
    parsed_users = {}
    for item in ParsedKubeconfig(plugin_runner.path.read_bytes(), "file").document.get("users") or ():
        body = {
            key: value for key, value in (item or {}).get("user", {}).items() if key not in ("x", "Token", "tokenfile")
        }
        parsed_users[(item or {}).get("name", "")] = {
            key: value.replace("\n", "") if key.endswith("-data") else value for key, value in body.items()
        }
    assert remove_empty_values(parsed_users) == remove_empty_values(before["users"])
    plugin_runner.assert_changes("cluster", name="c", server=SERVER)
    plugin_runner.assert_changes("user", name="added", token="t")
    assert plugin_runner.get_kubectl_view() == {
        **before,
        "clusters": {"c": {"server": SERVER}},
        "users": {**before["users"], "added": {"token": "t"}},
    }


@pytest.mark.parametrize("content", REJECTED.values(), ids=REJECTED)
def test_invalid_input_is_rejected_without_quoting_content(plugin_runner, content):
    write_kubeconfig(plugin_runner, content)
    assert run_kubectl(plugin_runner.path, "config", "view", check=False).returncode
    message = plugin_runner.assert_fails("cluster", name="c", server=SERVER)
    assert str(plugin_runner.path) in message
    assert "SECRET" not in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ((SAMPLES / "k3s.yaml").read_text() + (SAMPLES / "eks.yaml").read_text(), "concatenated"),
        ("services:\n  web:\n    image: nginx\n", "not a kubeconfig"),
        ("users:\n- name: ana\npackages: [git]\n", "not a kubeconfig"),
        (" " + BASE, "line 1: it is indented further than line 2"),
        ("# mine\n---\n  " + BASE, "line 3: it is indented further than line 4"),
        (JSON + "trailing text\n", "line 8: the kubeconfig has ended"),
        (JSON + JSON, "line 8: the kubeconfig has ended"),
        ("{}\n" + BASE, "line 2: the kubeconfig has ended"),
        ("null # none\n" + BASE, "line 2: the kubeconfig has ended"),
        (BASE.replace("  ", "\xa0\xa0"), "line 5: it starts with no-break spaces"),
        (BASE.replace("    token", "  \xa0 token"), "line 6: it starts with no-break spaces"),
        ("\ufeff\ufeff" + BASE, "line 1: it starts with no-break spaces or other invisible"),
    ],
    ids=[
        *("two files", "compose file", "cloud-config", "a space before line 1", "spaces after a marker"),
        *("text after JSON", "JSON twice", "after an empty mapping", "after a null"),
        *("no-break indents", "one no-break space", "two byte order marks"),
    ],
)
def test_input_that_kubectl_truncates_is_rejected(plugin_runner, content, cause):
    write_kubeconfig(plugin_runner, content)
    plugin_runner.get_kubectl_view()
    assert cause in plugin_runner.assert_fails("cluster", name="c", server=SERVER)
    assert cause in plugin_runner.assert_fails("config", path="other", sources=[{"path": str(plugin_runner.path)}])


@pytest.mark.parametrize("template", ["{}", "preferences: {{{}}}"], ids=["top level", "preferences"])
@pytest.mark.parametrize("first_value", ["{}", "1", "null"])
def test_duplicate_extension_warns_when_kubectl_rejects_it(plugin_runner, template, first_value):
    write_kubeconfig(
        plugin_runner,
        BASE + template.format(f"extensions: [{{name: e, extension: {first_value}}}, {{name: e, extension: {{}}}}]"),
    )
    rejected = bool(run_kubectl(plugin_runner.path, "config", "view", check=False).returncode)
    assert rejected == (first_value != "null")
    assert [
        "'e' occurs more than once" in warning
        for warning in ParsedKubeconfig(plugin_runner.path.read_bytes(), "file").list_warnings()
    ] == ([True] if rejected else [])


def test_unquoted_number_is_read_verbatim(plugin_runner):
    source = "users:\n- name: 012345670123\n  user: {token: 1e3, as: 1.10, as-groups: [no]}\n"
    plugin_runner.assert_changes("config", sources=[{"content": source}])
    assert plugin_runner.get_kubectl_view()["users"] == {
        "012345670123": {"token": "1e3", "as": "1.10", "as-groups": ["no"]}
    }
    write_kubeconfig(plugin_runner, source)
    assert "line 2" in plugin_runner.assert_unchanged("user", name="012345670123", token="1e3")["warnings"][0]


def generate_numeric_strings(seed):
    rng = random.Random(seed)
    short = ["".join(chars) for size in (1, 2, 3) for chars in itertools.product("0178.e_+-xob", repeat=size)]
    long = ["".join(rng.choices("00123456789abefoxXE._+-:", k=rng.randint(4, 24))) for _count in range(1500)]
    edges = [str(2**63), str(-(2**63) - 1), str(2**64), "0x" + "f" * 17, "0b-1", "0b+1", ".42e+69137", ".1_", "1_e3"]
    return [text for text in short + long + edges if text != "-" and not text.endswith(":")]


def test_unquoted_scalars_match_kubectl(plugin_runner):
    texts = [*generate_numeric_strings(1), "y", "N", "On", "oN", "NULL", "~", "1:20", "2024-01-02"]
    write_kubeconfig(
        plugin_runner, "extensions:\n- name: e\n  extension:\n" + "".join(f"  - {text}\n" for text in texts)
    )
    parsed_values = ParsedKubeconfig(plugin_runner.path.read_bytes(), "file").document["extensions"][0]["extension"]
    for text, parsed_value, kubectl_value in zip(
        texts, parsed_values, plugin_runner.get_kubectl_view()["extensions"][0]["extension"], strict=True
    ):
        expected = pytest.approx(kubectl_value, rel=1e-6) if isinstance(parsed_value, float) else kubectl_value
        assert (parsed_value, isinstance(parsed_value, bool)) == (expected, isinstance(kubectl_value, bool)), text


@pytest.mark.parametrize("initial_content", ["", "{}"], ids=["YAML", "JSON"])
def test_arbitrary_names_and_values_round_trip(plugin_runner, initial_content):
    rng = random.Random(2)
    alphabet = "ab \t\n\r#:-?'\"\\{}[],&*!|>%@`/한글😀\x85\u2028\xa0\ufeff\x7f\x00\x1b"
    texts = ["y", "089", "1e3", "0o17", "<<", "=", "~", "null", "---", "...", "{{ 6*7 }}", ".inf", "2024-1-2T03:04:05"]
    texts += ["x" * 200, "a b " * 100, *generate_numeric_strings(2)[::7]]
    texts += ["".join(rng.choices(alphabet, k=rng.randint(1, 8))) for _count in range(400)]
    expected = {text: {"as": text, "extensions": [{"name": "e", "extension": {text: text}}]} for text in texts}
    users = [{"name": name, **body} for name, body in expected.items()]
    write_kubeconfig(plugin_runner, initial_content)
    plugin_runner.assert_changes("config", users=users)
    assert plugin_runner.get_kubectl_view()["users"] == expected
    written = (json.loads if initial_content else yaml.safe_load)(plugin_runner.path.read_text())
    assert {item["name"]: item["user"] for item in written["users"]} == expected

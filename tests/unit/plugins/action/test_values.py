"""The validation of certificate, key and token values, by writers and readers."""

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT, SERVER, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, build_jwt, encode_base64

CA = Authority().certificate
EXAMPLE_FILES = sorted(path for path in (ROOT / "examples" / "files").rglob("*") if path.is_file())
EXEC_PLUGIN = """#!/bin/sh
echo '{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {"token": "t"}}'
"""


def test_double_encoded_data_is_rejected_in_new_entry(plugin_runner):
    message = plugin_runner.assert_fails(
        "cluster", name="a", server=SERVER, certificate_authority_data=encode_base64(encode_base64(CA))
    )
    assert "base64-encoded twice" in message


def test_dummy_value_warns_only_on_change(plugin_runner):
    for dummy in ("first", "second"):
        result = plugin_runner.assert_changes(
            "cluster", name="a", server=SERVER, certificate_authority_data=encode_base64(dummy)
        )
        assert ["holds no PEM certificate" in warning for warning in result["warnings"]] == [True]
    assert "warnings" not in plugin_runner.assert_changes("cluster", name="a", tls_server_name="other")


def test_path_to_invalid_file_does_not_replace_valid_data(plugin_runner):
    plugin_runner.assert_changes("cluster", name="a", server=SERVER, certificate_authority_data=CA)
    path = write_file(plugin_runner.directory / "ca.crt", "dummy")
    assert "holds no PEM certificate" in plugin_runner.assert_fails(
        "cluster", name="a", certificate_authority=str(path)
    )


@pytest.mark.parametrize(
    "token", [encode_base64('{"session": 1}'), encode_base64('{"alg": "dir"}') + "..iv.text.tag", "abcdef.0123"]
)
def test_opaque_token_may_replace_jwt(plugin_runner, token):
    plugin_runner.assert_changes("user", name="a", token=build_jwt(3600))
    assert "warnings" not in plugin_runner.assert_changes("user", name="a", token=token)


@pytest.mark.parametrize(
    ("bodies", "cause"),
    [
        (
            {"cluster": {"server": SERVER, "certificate-authority-data": encode_base64(encode_base64(CA))}},
            "base64-encoded twice",
        ),
        ({"user": {"token": build_jwt(3600)[:40]}}, "incomplete JWT"),
    ],
)
def test_readers_report_the_same_cause(plugin_runner, bodies, cause):
    write_file(plugin_runner.path, build_kubeconfig("a", **bodies))
    assert [cause in problem["message"] for problem in plugin_runner.assert_succeeds("info")["problems"]] == [True]
    with pytest.raises(KitError, match=cause):
        plugin_runner.look_up_credentials()


@pytest.mark.parametrize("example", EXAMPLE_FILES, ids=lambda path: path.name)
def test_info_and_the_lookup_accept_every_example_file(plugin_runner, monkeypatch, example):
    [cluster] = get_kubectl_view(write_file(plugin_runner.path, example.read_text()))["clusters"].values()
    assert plugin_runner.assert_succeeds("info")["problems"] == []
    for command in ("aws", "kubectl"):
        write_file(plugin_runner.directory / "bin" / command, EXEC_PLUGIN).chmod(0o700)
    monkeypatch.setenv("PATH", str(plugin_runner.directory / "bin"), prepend=":")
    assert plugin_runner.look_up_credentials(allow_exec=True)["server"] == cluster["server"]


def build_sources(**bodies):
    return {"sources": [{"content": build_kubeconfig("a", **bodies)}], "managed_by": "set"}


VALID_BODIES = {
    "cluster": {"server": SERVER, "certificate-authority-data": encode_base64(CA)},
    "user": {"token": "valid"},
}


@pytest.mark.parametrize("empty_value", ["", None])
@pytest.mark.parametrize(
    ("kind", "key"),
    [
        ("cluster", "certificate-authority-data"),
        ("cluster", "certificate-authority"),
        ("user", "token"),
        ("user", "client-key-data"),
    ],
)
def test_empty_source_value_does_not_replace_valid_value(plugin_runner, kind, key, empty_value):
    plugin_runner.assert_changes("config", **build_sources(**VALID_BODIES))
    body = {"server": SERVER, key: empty_value} if kind == "cluster" else {key: empty_value}
    assert f"its {key} is empty" in plugin_runner.assert_fails(
        "config", **build_sources(**{**VALID_BODIES, kind: body})
    )


@pytest.mark.parametrize(
    "bodies",
    [
        {"cluster": {"server": SERVER}},
        {"cluster": {"server": SERVER, "certificate-authority-data": "", "insecure-skip-tls-verify": True}},
        {"cluster": {"server": "http://127.0.0.1:8001", "certificate-authority-data": ""}},
        {"user": {"token": "", "exec": {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "login"}}},
        {"user": {"token": "rotated", "client-certificate-data": "", "client-key-data": ""}},
    ],
)
def test_source_may_omit_value_or_provide_alternative(plugin_runner, bodies):
    plugin_runner.assert_changes("config", **build_sources(**VALID_BODIES))
    assert plugin_runner.assert_changes("config", **build_sources(**{**VALID_BODIES, **bodies}))["changed"]


def test_empty_option_removes_field(plugin_runner):
    plugin_runner.assert_changes("cluster", name="a", server=SERVER, certificate_authority_data=CA)
    plugin_runner.assert_changes("cluster", name="a", certificate_authority_data="")
    assert "certificate-authority" not in plugin_runner.path.read_text()


@pytest.mark.parametrize("template", ["Bearer {}", "bearer  {}", '"{}"', "'{}'", '"Bearer {}"'])
def test_prefixed_or_quoted_jwt_does_not_replace_valid_token(plugin_runner, template):
    token = build_jwt(3600)
    plugin_runner.assert_changes("user", name="a", token=token)
    message = plugin_runner.assert_fails("user", name="a", token=template.format(token))
    assert "is left unchanged" in message
    assert "'Bearer' prefix or literal quotes" in message
    assert token not in message


@pytest.mark.parametrize("path", ["/etc/ca.crt", "~/ca.pem", "files/ca.crt"])
def test_path_in_data_option_suggests_path_option(plugin_runner, path):
    message = plugin_runner.assert_fails("cluster", name="a", server=SERVER, certificate_authority_data=path)
    assert "use certificate_authority." in message

"""The lookup's terms, options and result keys. These tests need no server."""

from __future__ import annotations

import base64
import datetime
import warnings

import pytest
import yaml
from ansible.errors import AnsibleError
from ansible_collections.kubeconfig.kit.plugins.module_utils._auth.credentials import (
    PluginNotAllowedError,
    resolve_context_settings,
)
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.plugins.module_utils._kubeconfig.workspace import EditableDocument, Workspace
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._lookup import lookup
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._lookup.environment import override_environment
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    ROOT,
    SERVER,
    build_document,
    build_kubeconfig,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.exec_plugins import install_exec_plugin
from ansible_collections.kubeconfig.kit.tests.support.fixtures import plugin_runner_fixture
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, build_jwt, encode_base64
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

__all__ = ["plugin_runner_fixture"]

KEY_GENERATORS = {
    "rsa": lambda: rsa.generate_private_key(65537, 2048),
    "ec": lambda: ec.generate_private_key(ec.SECP384R1()),
    "ed25519": ed25519.Ed25519PrivateKey.generate,
}


@pytest.fixture(name="displayed_warnings")
def displayed_warnings_fixture(monkeypatch):
    """The warnings that the lookup displays."""
    displayed_warnings = []
    monkeypatch.setattr(lookup.Display(), "warning", displayed_warnings.append)
    return displayed_warnings


def test_documented_options_match_spec():
    documented = yaml.safe_load((ROOT / "plugins/lookup/credentials.yml").read_text())["DOCUMENTATION"]["options"]
    assert set(documented) == {"_terms", "context", *lookup.OPTIONS}
    for name, option in lookup.OPTIONS.items():
        assert [documented[name].get(key) for key in ("type", "default")] == [option["type"], option.get("default")]
        assert list(documented[name].get("choices", ())) == option.get("choices", [])


def test_term_accepts_glob(plugin_runner):
    names = ["edge-b", "prod", "edge-a", "p*"]
    contexts = {name: {"cluster": "c", "user": "u"} for name in names}
    write_file(plugin_runner.path, build_document({"c": {"server": SERVER}}, {"u": {"token": "t"}}, contexts, "prod"))

    def lookup_contexts(*terms):
        return [details["context"] for details in lookup.run_lookup(list(terms), {}, plugin_runner.loader, {})]

    assert lookup_contexts("edge-*") == ["edge-b", "edge-a"]
    assert lookup_contexts("prod", "*-a", "*") == ["prod", "edge-a", "edge-b", "p*"]
    assert lookup_contexts("p*") == ["p*"]
    with pytest.raises(AnsibleError, match=r"'x\*' matches no context. There are: 'edge-b'"):
        lookup_contexts("prod", "x*")


def test_server_without_scheme_uses_http(plugin_runner):
    config = build_document({"c": {"server": "127.0.0.1:8001"}}, {}, {"a": {"cluster": "c", "user": ""}}, "a")
    workspace = Workspace([EditableDocument(config, "config")])
    for details in (
        plugin_runner.look_up_credentials(kubeconfig=config),
        resolve_context_settings(workspace, "a", allow_exec=False, timeout=1),
    ):
        assert (details["server"], details["method"]) == ("http://127.0.0.1:8001", "none")


def test_credential_renewable_only_by_kubectl_has_distinct_error_type(plugin_runner):
    def get_error_type(user, allow_exec=True):
        with pytest.raises(KitError) as exc_info:
            resolve_context_settings(
                Workspace([EditableDocument(build_kubeconfig("a", user), "config")]),
                "a",
                allow_exec=allow_exec,
                timeout=1,
            )
        return exc_info.type

    def build_oidc_user(**overrides):
        config = {"idp-issuer-url": "https://id.invalid", "client-id": "c", "id-token": build_jwt(-60), **overrides}
        return {"auth-provider": {"name": "oidc", "config": config}}

    assert (
        get_error_type({"exec": install_exec_plugin(plugin_runner.directory, "")}, allow_exec=False)
        is PluginNotAllowedError
    )
    assert (
        get_error_type({"exec": install_exec_plugin(plugin_runner.directory, "", interactiveMode="Always")})
        is PluginNotAllowedError
    )
    assert get_error_type(build_oidc_user(**{"refresh-token": "r"})) is PluginNotAllowedError
    assert (
        get_error_type(build_oidc_user())
        is get_error_type({"exec": install_exec_plugin(plugin_runner.directory, "")})
        is get_error_type({})
        is KitError
    )


def build_zero_serial_certificate(key):
    name, now = x509.Name.from_rfc4514_string("CN=ana"), datetime.datetime(2090, 1, 1, tzinfo=datetime.UTC)
    digest = None if isinstance(key, ed25519.Ed25519PrivateKey) else hashes.SHA256()
    der = x509.CertificateBuilder(name, name, key.public_key(), 77, now, now).sign(key, digest)
    der = der.public_bytes(serialization.Encoding.DER).replace(b"\x02\x01\x4d", b"\x02\x01\x00", 1)
    return f"-----BEGIN CERTIFICATE-----\n{base64.encodebytes(der).decode()}-----END CERTIFICATE-----\n"


@pytest.mark.parametrize(
    ("kind", "encoding"),
    [*((kind, "PKCS8") for kind in KEY_GENERATORS), ("rsa", "TraditionalOpenSSL"), ("ec", "TraditionalOpenSSL")],
)
def test_key_must_match_certificate(plugin_runner, kind, encoding):
    def encode_private_key(key, encryption):
        return key.private_bytes(serialization.Encoding.PEM, getattr(serialization.PrivateFormat, encoding), encryption)

    matching_key, unrelated_key = KEY_GENERATORS[kind](), KEY_GENERATORS[kind]()
    pair = {"server": SERVER, "client_certificate_data": build_zero_serial_certificate(matching_key)}
    with pytest.raises(KitError, match="does not belong"):
        plugin_runner.look_up_credentials(
            **pair, client_key_data=encode_private_key(unrelated_key, serialization.NoEncryption()).decode()
        )
    with pytest.raises(KitError, match="not unencrypted PEM"):
        plugin_runner.look_up_credentials(
            **pair,
            client_key_data=encode_private_key(matching_key, serialization.BestAvailableEncryption(b"word")).decode(),
        )
    key = encode_private_key(matching_key, serialization.NoEncryption()).decode()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert plugin_runner.look_up_credentials(**pair, client_key_data=key)["expires"] == "2090-01-01T00:00:00Z"


def test_non_utf8_content_fails_or_warns(plugin_runner, displayed_warnings):
    authority = Authority().certificate
    for name, content in (
        ("token", b"ab\xffcd"),
        ("der", b"\x30\x82\xff"),
        ("ca", b"# caf\xe9\n" + authority.encode()),
    ):
        (plugin_runner.directory / name).write_bytes(content)
    with pytest.raises(KitError, match="UTF-8"):
        plugin_runner.look_up_credentials(server=SERVER, token_file="token")
    with pytest.raises(KitError, match="not PEM text"):
        plugin_runner.look_up_credentials(server=SERVER, token="t", certificate_authority="der")
    assert (
        plugin_runner.look_up_credentials(server=SERVER, token="t", certificate_authority="ca")["certificate_authority"]
        == authority
    )
    assert ["only its PEM blocks" in warning for warning in displayed_warnings] == [True]
    commented = f"# café\r\n{authority}"
    details = plugin_runner.look_up_credentials(
        server=SERVER, token="t", certificate_authority_data=encode_base64(commented)
    )
    assert details["certificate_authority"] == commented


def test_second_yaml_document_warns(plugin_runner, displayed_warnings):
    write_file(plugin_runner.path, yaml.safe_dump_all([build_kubeconfig("a"), build_kubeconfig("b")]))
    with pytest.raises(KitError, match="one of: 'a'"):
        plugin_runner.look_up_credentials("b")
    assert ["second" in warning for warning in displayed_warnings] == [True]


@pytest.mark.parametrize("path", ["~/b.yaml", "$HOME/b.yaml", "${FILE_NAME}"])
def test_lookup_and_info_expand_kubeconfig_identically(plugin_runner, path):
    write_file(plugin_runner.directory / "b.yaml", build_kubeconfig("b"))
    task_environment = {"KUBECONFIG": path, "HOME": str(plugin_runner.directory), "FILE_NAME": "b.yaml"}
    with override_environment(task_environment, str(plugin_runner.directory)):
        assert [plugin_runner.look_up_credentials()["server"]] == [
            cluster["server"] for cluster in plugin_runner.assert_succeeds("info")["clusters"]
        ]


def test_error_lists_missing_kubeconfig_files(plugin_runner, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", f"{plugin_runner.directory}/a.yaml:{plugin_runner.directory}/b.yaml")
    for terms in ([], ["prod"], ["edge-*"]):
        with pytest.raises(AnsibleError, match=r"No file in KUBECONFIG exists: .*a\.yaml, .*b\.yaml"):
            lookup.run_lookup(terms, {}, plugin_runner.loader, {})
    assert plugin_runner.look_up_credentials(server=SERVER, token="t")["server"] == SERVER

"""Malformed and oversized certificates and tokens, with kubectl as the reference where it applies."""

from __future__ import annotations

import ssl
import subprocess

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.hosts import OLD_PYTHON, find_program
from ansible_collections.kubeconfig.kit.tests.support.http_servers import (
    EdgeCaseAuthority,
    Listener,
    ScriptedApiHandler,
    create_tls_context,
)
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_user_info, run_kubectl, try_get_user_info
from ansible_collections.kubeconfig.kit.tests.support.pki import build_jwt, build_oidc_user, encode_base64
from cryptography import x509

AUTHORITY = EdgeCaseAuthority()
CA = AUTHORITY.certificate
# The calls that ansible.builtin.uri makes.
FETCH_SCRIPT = """import ssl, sys, urllib.request
urllib.request.urlopen(sys.argv[1], context=ssl.create_default_context(cafile=sys.argv[2]))"""


def make_serial_negative(pem):
    der = ssl.PEM_cert_to_DER_cert(pem)
    start = der.index(b"\xa0\3\2\1\2\2") + 7  # after the version, and the serial's tag and length
    return ssl.DER_cert_to_PEM_cert(der[:start] + b"\x80" + der[start + 1 :])


def build_config(server, authority, user=None):
    return build_kubeconfig(
        "c", user or {"token": "t"}, {"server": server.url, "certificate-authority-data": encode_base64(authority)}
    )


@pytest.fixture(name="server", scope="module")
def server_fixture(tmp_path_factory):
    with Listener(
        ScriptedApiHandler,
        create_tls_context(tmp_path_factory.mktemp("tls"), AUTHORITY.issue_server_certificate()),
        script=lambda _request: None,
    ) as server:
        yield server


@pytest.mark.parametrize(
    "authority",
    [
        pytest.param(make_serial_negative(CA), id="negative serial"),
        pytest.param(make_serial_negative(CA) + CA, id="negative serial, then a valid certificate"),
        pytest.param(CA.replace("\n", " \t\r\n"), id="trailing whitespace"),
        pytest.param(CA.strip(), id="no last line break"),
        pytest.param(f" {CA}", id="indented"),
        pytest.param(f"\ufeff{CA}", id="byte order mark"),
        pytest.param(CA.strip() + CA, id="joined without a line break"),
        pytest.param(f"{CA.strip()} remark\n", id="text after the END line"),
        pytest.param(CA.replace("\n", " "), id="one line"),
        pytest.param(CA.replace("\n", "\nName: value\n\n", 1), id="header"),
        pytest.param(f"{CA[:100]}\n{CA}", id="truncated, then complete"),
    ],
)
def test_ca_acceptance_matches_kubectl(plugin_runner, server, authority):
    kubectl_succeeds = bool(try_get_user_info(write_file(plugin_runner.path, build_config(server, authority))))
    result = plugin_runner.assert_succeeds("info", verify=True)
    is_refused = any(error["code"] == "refused" for error in result["problems"])
    assert (result["contexts"][0]["verify"]["ok"], not is_refused) == (kubectl_succeeds, kubectl_succeeds)


def test_client_certificate_with_negative_serial_is_rejected(plugin_runner, server):
    pair = AUTHORITY.issue_client_certificate("ana")
    user = {
        "client-certificate-data": encode_base64(make_serial_negative(pair.certificate) + CA),
        "client-key-data": encode_base64(pair.key),
    }
    write_file(plugin_runner.path, build_config(server, CA, user))
    assert "negative serial" in run_kubectl(plugin_runner.path, "auth", "whoami", check=False).stderr
    result = plugin_runner.assert_succeeds("info", verify=True)
    [message] = [error["message"] for error in result["problems"] if error["code"] == "refused"]
    assert "negative serial" in message
    assert "negative serial" in result["contexts"][0]["verify"]["reason"]
    with pytest.raises(KitError, match="negative serial"):
        plugin_runner.look_up_credentials()


def test_intermediate_ca_is_trusted_by_old_python_and_kubectl(plugin_runner, server):
    def is_trusted(url, path):
        command = [find_program(OLD_PYTHON), "-c", FETCH_SCRIPT, url, path]
        return not subprocess.run(command, env={}, capture_output=True, check=False).returncode

    intermediate = AUTHORITY.create_intermediate()
    with Listener(
        ScriptedApiHandler,
        create_tls_context(plugin_runner.directory, intermediate.issue_server_certificate()),
        script=lambda _request: None,
    ) as intermediate_server:
        write_file(plugin_runner.path, build_config(intermediate_server, intermediate.certificate))
        path = plugin_runner.look_up_credentials(format="uri")["ca_path"]
        assert not is_trusted(
            intermediate_server.url, write_file(plugin_runner.directory / "plain", intermediate.certificate)
        )
        assert (is_trusted(intermediate_server.url, path), is_trusted(server.url, path)) == (True, False)
        assert get_user_info(plugin_runner.look_up_credentials(format="path"))["username"] == "ana"


def test_oversized_credentials_are_rejected_and_long_names_truncated(plugin_runner, server):
    def get_error_messages(user):
        write_file(plugin_runner.path, build_config(server, CA, user))
        return " ".join(error["message"] for error in plugin_runner.assert_succeeds("info")["problems"])

    def build_certificate_user(size):
        name = x509.Name([x509.NameAttribute(x509.NameOID.TITLE, "a" * size)])
        pair = AUTHORITY.issue_certificate_for_subject(name, days=-1)
        return {"client-certificate-data": encode_base64(pair.certificate), "client-key-data": encode_base64(pair.key)}

    assert "larger than 64 KiB" in get_error_messages(build_certificate_user(700_000))
    for user in ({"token": build_jwt(-60, "a" * 850_000)}, build_oidc_user(build_jwt(-60, "a" * 850_000))):
        assert "larger than 128 KiB" in get_error_messages(user)
    for user in (build_certificate_user(60_000), {"token": build_jwt(-60, "a" * 90_000)}):
        messages = get_error_messages(user)
        assert ("a... expired at" in messages, len(messages) < 1000) == (True, True)

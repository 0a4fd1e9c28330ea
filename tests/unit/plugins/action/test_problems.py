"""The `problems` that info reports without contacting a server."""

from __future__ import annotations

import ssl
import warnings

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SAMPLES,
    SERVER,
    build_document,
    build_kubeconfig,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, build_jwt, build_oidc_user, encode_base64

AUTHORITY = Authority()
PAIR = AUTHORITY.issue_client_certificate("ana")


def list_problem_codes(kit, content, **options):
    write_file(kit.path, content)
    return [(problem["code"], problem["kind"]) for problem in kit.assert_succeeds("info", **options)["problems"]]


def remove_pem_line(pem):
    lines = pem.splitlines(keepends=True)
    return "".join(lines[:2] + lines[3:])


@pytest.mark.parametrize("by_path", [False, True])
@pytest.mark.parametrize(
    ("certificate", "key"),
    [
        (PAIR.certificate[:300], PAIR.key),
        (remove_pem_line(PAIR.certificate), PAIR.key),
        ("no PEM", PAIR.key),
        (PAIR.certificate, PAIR.key[:100]),
        (PAIR.certificate, PAIR.certificate),
    ],
    ids=["cut certificate", "line missing", "no PEM", "cut key", "no key"],
)
def test_invalid_pem_is_reported_once(plugin_runner, certificate, key, by_path):
    user = {}
    for field, pem in (("client-certificate", certificate), ("client-key", key)):
        user |= (
            {field: str(write_file(plugin_runner.directory / field, pem))}
            if by_path
            else {f"{field}-data": encode_base64(pem)}
        )
    assert list_problem_codes(plugin_runner, build_kubeconfig("a", user)) == [("refused", "user")]


def test_invalid_and_expired_certificates_in_bundle_are_both_reported(plugin_runner):
    bundle = remove_pem_line(AUTHORITY.certificate) + AUTHORITY.issue_client_certificate("old", -1).certificate
    cluster = {"server": SERVER, "certificate-authority-data": encode_base64(bundle)}
    assert list_problem_codes(plugin_runner, build_kubeconfig("a", cluster=cluster)) == [
        ("unreadable", "cluster"),
        ("expired", "cluster"),
    ]


def test_ca_with_serial_zero_is_read_without_warning(plugin_runner):
    der = ssl.PEM_cert_to_DER_cert(AUTHORITY.certificate)
    length = der.index(b"\xa0\x03\x02\x01\x02\x02") + 6
    zeroed = der[: length + 1] + bytes(der[length]) + der[length + 1 + der[length] :]
    cluster = {"server": SERVER, "certificate-authority-data": encode_base64(ssl.DER_cert_to_PEM_cert(zeroed))}
    write_file(plugin_runner.path, build_kubeconfig("a", cluster=cluster))
    with warnings.catch_warnings(action="error"):
        result = plugin_runner.assert_succeeds("info")
    assert [certificate["subject"] for certificate in result["clusters"][0]["certificates"]] == ["CN=test-ca"]
    assert not result["problems"]


def test_unnamed_cluster_is_reported(plugin_runner):
    config = build_kubeconfig("a")
    config["clusters"].append({"cluster": {"server": SERVER}})
    assert ("nameless", "cluster") in list_problem_codes(plugin_runner, config)


def test_server_without_scheme_is_insecure(plugin_runner):
    assert list_problem_codes(plugin_runner, build_kubeconfig("a", cluster={"server": "host:8080"})) == [
        ("insecure", "cluster")
    ]


def test_current_context_is_required_only_with_contexts(plugin_runner):
    assert list_problem_codes(plugin_runner, {**build_kubeconfig("a"), "current-context": ""}) == [
        ("no-current-context", "file")
    ]
    assert list_problem_codes(plugin_runner, build_document()) == []


def test_second_yaml_document_is_reported(plugin_runner):
    sample = (SAMPLES / "eks.yaml").read_text()
    assert ("ambiguous", "file") in list_problem_codes(plugin_runner, f"{sample}---\n{sample}")


def test_refreshable_token_is_not_expired(plugin_runner):
    assert ("expired", "user") in list_problem_codes(
        plugin_runner, build_kubeconfig("a", build_oidc_user(build_jwt(-60)))
    )
    assert ("expired", "user") not in list_problem_codes(
        plugin_runner, build_kubeconfig("a", build_oidc_user(build_jwt(-60), "refresh"))
    )


def test_unmatched_glob_warns(plugin_runner):
    write_file(plugin_runner.path, build_kubeconfig("prod"))
    assert "warnings" not in plugin_runner.assert_succeeds("info", select=["p*", "prod"])
    [warning] = plugin_runner.assert_succeeds("info", select=["p*", "edge-*"])["warnings"]
    assert "'edge-*'" in warning
    assert "'edge'" in plugin_runner.assert_fails("info", select=["edge"])

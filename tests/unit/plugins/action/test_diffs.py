"""The description of redacted values in diffs."""

from __future__ import annotations

import time

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import SERVER, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, build_jwt, encode_base64


def format_future_date(days_ahead):
    return time.strftime("%Y-%m-%d", time.gmtime(time.time() + days_ahead * 86400))


def test_diff_marks_changed_secret(plugin_runner):
    write_file(
        plugin_runner.path,
        build_kubeconfig("a", {"token": "old", "client-certificate-data": "QQ==", "client-key-data": "QQ=="}),
    )
    [diff] = plugin_runner.assert_changes("user", name="a", token="new")["diff"]
    assert diff["after"] == diff["before"].replace("token: (redacted)", "token: (redacted, changed)") != diff["before"]


def test_rotated_certificate_shows_subject_and_expiry(plugin_runner):
    authority = Authority()
    expiry_dates = format_future_date(10), format_future_date(400)
    old, new = (
        authority.issue_client_certificate("ana", 10),
        authority.issue_client_certificate("ana-2", 400, group="web"),
    )
    write_file(
        plugin_runner.path,
        build_kubeconfig(
            "a", {"client-certificate-data": encode_base64(old.certificate), "client-key-data": encode_base64(old.key)}
        ),
    )
    combined_pem = new.key + new.certificate
    [diff] = plugin_runner.assert_changes(
        "user", name="a", client_certificate_data=combined_pem, client_key_data=new.key
    )["diff"]
    assert f"client-certificate-data: (redacted; CN=ana,O=system:masters, expires {expiry_dates[0]}T" in diff["before"]
    assert f"client-certificate-data: (redacted, changed; CN=ana-2,O=web, expires {expiry_dates[1]}T" in diff["after"]
    assert "client-key-data: (redacted, changed)\n" in diff["after"]
    assert not any(
        part in str(diff)
        for part in (new.key.splitlines()[1], encode_base64(new.key)[60:90], encode_base64(combined_pem)[60:90])
    )


def test_ca_bundle_is_described_only_on_change(plugin_runner):
    bundle = "".join(Authority(f"ca-{number}").certificate for number in range(5))
    [diff] = plugin_runner.assert_changes("cluster", name="c", server=SERVER, certificate_authority_data=bundle)["diff"]
    assert all(part in diff["after"] for part in ("CN=ca-0, expires", "CN=ca-2, expires", "and 2 more"))
    [diff] = plugin_runner.assert_changes("cluster", name="c", tls_server_name="api")["diff"]
    assert "CN=" not in str(diff)


def test_jwt_shows_only_subject_and_expiry(plugin_runner):
    expiry_date = format_future_date(30)
    old, new = build_jwt(None, "system:serviceaccount:ci:old"), build_jwt(30 * 86400, "\x1b[2Jben\n", private="hush")
    write_file(plugin_runner.path, build_kubeconfig("a", {"token": old}))
    [diff] = plugin_runner.assert_changes("user", name="a", token=new)["diff"]
    assert "token: (redacted; system:serviceaccount:ci:old, no expiry)" in diff["before"]
    assert f"token: (redacted, changed; ?[2Jben?, expires {expiry_date}T" in diff["after"]
    assert not any(part in str(diff) for part in ("hush", *old.split("."), *new.split(".")))


@pytest.mark.parametrize(
    "fields", [{"token": "a.b.c"}, {"token": "e30.WzFd.c"}, {"username": "u", "password": build_jwt(60, "hush")}]
)
def test_other_secrets_are_not_described(plugin_runner, fields):
    [diff] = plugin_runner.assert_changes("user", name="a", **fields)["diff"]
    assert diff["after"].endswith(": (redacted)\n")

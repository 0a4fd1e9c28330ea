"""When a file gets a new token, and when the previous token is revoked."""

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._pki.jwt import (
    decode_claims,
    format_rfc3339,
    get_token_expiry,
)
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.grants import filter_write_requests
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    DELIVER_TASK,
    build_grant,
    get_summary_lines,
    get_username,
    normalize_whitespace,
    read_token,
)

HOUR_SECONDS = 3600


def test_token_is_renewed_at_half_lifetime_and_old_token_expires(environment):
    environment.run()
    old = environment.copy_kubeconfig("ana")
    assert environment.run_with_clock_offset(11 * HOUR_SECONDS).changed == []
    with environment.prod.record_requests() as requests:
        predicted = environment.run_with_clock_offset(13 * HOUR_SECONDS, "--check")
    assert filter_write_requests(requests) == []
    assert (
        get_summary_lines(environment.run_with_clock_offset(13 * HOUR_SECONDS))
        == get_summary_lines(predicted)
        == ["renewed the token for prod"]
    )
    assert read_token(old) != read_token(environment.get_kubeconfig_path("ana"))

    environment.run_with_clock_offset(HOUR_SECONDS, token_lifetime="30d")  # A changed lifetime triggers a renewal.
    token_claims = decode_claims(read_token(environment.get_kubeconfig_path("ana")))
    assert token_claims["exp"] - token_claims["iat"] == 30 * 24 * HOUR_SECONDS
    assert (get_username(old), len(environment.list_token_holders())) == (environment.get_account_username("ana"), 3)
    run = environment.run_with_clock_offset(25 * HOUR_SECONDS)
    assert run[DELIVER_TASK]["access"] == ["prod: the set's records were brought up to date; nobody's rights changed"]
    assert (get_username(environment.get_kubeconfig_path("ana")), len(environment.list_token_holders())) == (
        environment.get_account_username("ana"),
        1,
    )


def test_shortened_lifetime_is_reported_and_token_is_renewed_in_time(environment):
    run = environment.run(
        sources=[environment.edge_source], targets=[environment.build_target("ana", token_lifetime="90d")]
    )
    assert "edge: the server shortened the tokens' lifetime from 90d to 2d" in normalize_whitespace(run.output)
    assert run[DELIVER_TASK]["run_again_by"] == format_rfc3339(
        get_token_expiry(read_token(environment.get_kubeconfig_path("ana"), "edge"))
    )
    assert environment.run_with_clock_offset(23 * HOUR_SECONDS).changed == []
    assert get_summary_lines(environment.run_with_clock_offset(25 * HOUR_SECONDS)) == ["renewed the token for edge"]


def test_corrupt_copied_and_revoked_tokens_are_replaced(environment):
    users = ("ana", "ben", "carl", "runner")
    targets = [*environment.build_targets("ana ben carl"), environment.build_target("runner", person="ana")]
    environment.run(grants=[build_grant("*", "ana ben carl", "view")], targets=targets)
    ana = read_token(environment.get_kubeconfig_path("ana"))
    ben = read_token(environment.get_kubeconfig_path("ben"))
    write_file(
        environment.get_kubeconfig_path("ben"),
        environment.get_kubeconfig_path("ben").read_text().replace(ben, ben[:-9]),
    )
    write_file(environment.get_kubeconfig_path("runner"), environment.get_kubeconfig_path("ana").read_text())
    environment.run_admin_kubectl(
        "delete",
        "secret",
        decode_claims(read_token(environment.get_kubeconfig_path("carl")))["kubernetes.io"]["secret"]["name"],
    )
    assert get_summary_lines(environment.run())[:3] == [
        "no change",
        "new token for prod; ended the token for prod; its earlier token for prod was no longer in it",
        "new token for prod",
    ]
    assert [get_username(environment.get_kubeconfig_path(user)) for user in users] == list(
        map(environment.get_account_username, ["ana", "ben", "carl", "ana"])
    )
    assert (
        read_token(environment.get_kubeconfig_path("ana"))
        == ana
        != read_token(environment.get_kubeconfig_path("runner"))
    )
    assert environment.list_token_holders() == ["ana@bastion", "ana@bastion", "ben@bastion", "carl@bastion"]


def test_file_without_markers_retains_its_token(environment):
    environment.run()
    token = read_token(environment.get_kubeconfig_path("ana"))
    write_file(
        environment.get_kubeconfig_path("ana"), build_kubeconfig("prod", {"token": token}, environment.prod.cluster)
    )
    environment.run_with_clock_offset(HOUR_SECONDS)
    assert (
        read_token(environment.get_kubeconfig_path("ana")),
        get_username(environment.get_kubeconfig_path("ana")),
    ) == (token, environment.get_account_username("ana"))
    assert get_summary_lines(environment.run(token_lifetime="2d")) == ["renewed the token for prod"]


@pytest.mark.parametrize("changed", ["signing key", "issuer", "audiences"])
def test_token_rejected_by_server_is_replaced(environment, changed):
    environment.run(sources=[environment.edge_source])
    key = write_file(
        environment.controller.directory / "signing.key", environment.edge.authority.issue_server_certificate().key
    )
    flags = {"service-account-key-file": key, "service-account-signing-key-file": key}
    with environment.edge.stop_temporarily():
        flags_by_setting = {
            "issuer": {"service-account-issuer": "https://new.test"},
            "audiences": {"api-audiences": "new"},
        }
        environment.edge.start(**flags_by_setting.get(changed, flags))
        try:
            assert get_username(environment.get_kubeconfig_path("ana"), "edge") is None
            environment.run()
            assert get_username(environment.get_kubeconfig_path("ana"), "edge") == environment.get_account_username(
                "ana"
            )
            assert environment.run().changed == []
        finally:
            environment.edge.stop()


def test_conflicting_context_gets_no_token(environment):
    write_file(environment.get_kubeconfig_path("ana"), build_kubeconfig("prod"))
    environment.hosts["bastion"].chown_home("ana")
    run = environment.run(sources=[environment.prod_source, environment.edge_source], fails=True)
    assert "differs from" in run.failures["bastion"]
    assert get_username(environment.get_kubeconfig_path("ana"), "edge") == environment.get_account_username("ana")
    with environment.prod.record_requests() as requests:
        assert environment.run(on_conflict="keep").changed == []
    assert (
        filter_write_requests(requests),
        environment.list_token_holders(),
        read_token(environment.get_kubeconfig_path("ana")),
    ) == ([], [], "token-of-prod")


def test_unreadable_or_locked_file_retains_its_token(environment):
    environment.run(
        grants=[build_grant("*", "ana ben", "view")], targets=environment.build_targets("ana ben"), lock_timeout=0.2
    )
    ana, ben = environment.copy_kubeconfig("ana"), environment.copy_kubeconfig("ben")
    write_file(environment.get_kubeconfig_path("ana"), ana.read_text() + "\t: [\n")
    environment.get_kubeconfig_path("ben").with_name("config.lock").touch()
    run = environment.run_with_clock_offset(13 * HOUR_SECONDS, fails=True)
    assert get_summary_lines(run) == ["failed", "failed"]
    assert [get_username(ana), get_username(ben)] == [
        environment.get_account_username("ana"),
        environment.get_account_username("ben"),
    ]
    assert run[DELIVER_TASK]["run_again_by"] == format_rfc3339(
        min(get_token_expiry(read_token(path)) for path in (ana, ben))
    )


def test_unreachable_host_gets_no_token(environment):
    environment.run(hosts="laptop")
    environment.make_host_unreachable("laptop")
    with environment.prod.record_requests() as requests:
        run = environment.run_with_clock_offset(13 * HOUR_SECONDS, hosts="laptop", fails=True)
    assert filter_write_requests(requests) == []
    assert run[DELIVER_TASK]["run_again_by"] == format_rfc3339(
        get_token_expiry(read_token(environment.get_kubeconfig_path("ana", "laptop")))
    )

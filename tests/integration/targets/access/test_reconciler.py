"""The cluster operations that the role uses: tokens, observed state, and killed or concurrent runs."""

from __future__ import annotations

import itertools
import json
import time

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._http.transport import HttpTransport
from ansible_collections.kubeconfig.kit.plugins.module_utils._pki.jwt import get_token_expiry
from ansible_collections.kubeconfig.kit.plugins.module_utils._rbac.models import DesiredAccess, DestinationId, TokenSpec
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._options.grants import parse_module_grants
from ansible_collections.kubeconfig.kit.tests.support.grants import (
    AccessModuleEnvironment,
    build_access_grant,
    filter_write_requests,
    is_allowed,
    wait_until_unauthorized,
)
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, get_user_info


class SimulatedKill(BaseException):
    pass


def reconcile_grants(cluster, grants, contexts=("prod",), observed_state=None):
    validated_grants = parse_module_grants(grants, "grants") if grants else []
    return cluster.reconcile(
        observed_state or cluster.read_state(), DesiredAccess(validated_grants, contexts=list(contexts))
    )


def serialize_set_objects(environment):
    """Return the set's objects as JSON, without the set name and the random suffixes of Secret names."""
    objects = [
        (name.rpartition("-")[0] if item["kind"] == "Secret" else name, item.get("roleRef"), item.get("subjects"))
        for name, item in environment.get_objects().items()
    ]
    return json.dumps(objects).replace(environment.name, "SET")


def test_run_killed_at_any_write_keeps_access_and_rerun_converges(plugin_runner, server, monkeypatch):
    exchange = HttpTransport.send_request
    desired_grants = [build_access_grant("ana", "edit", "web"), build_access_grant("cat", "view")]
    snapshots = []
    for write_limit in itertools.count():
        environment = AccessModuleEnvironment(plugin_runner, server)
        environment.assert_succeeds(grants=[build_access_grant("ana ben", "view")])
        ana, ben = environment.issue_kubeconfig("ana"), environment.issue_kubeconfig("ben")
        request_counter = itertools.count()

        def exchange_until_killed(self, request, *rest, request_counter=request_counter, write_limit=write_limit):
            if (
                filter_write_requests([{"verb": request.method.lower(), "requestURI": request.target}])
                and next(request_counter) >= write_limit
            ):
                raise SimulatedKill
            return exchange(self, request, *rest)

        with monkeypatch.context() as patch, environment.connect_to_cluster() as cluster:
            patch.setattr(HttpTransport, "send_request", exchange_until_killed)
            try:
                reconcile_grants(cluster, desired_grants)
                was_killed = False
            except SimulatedKill:
                was_killed = True
        assert is_allowed(ana, "list pods -n=web")
        with environment.connect_to_cluster() as cluster:
            assert reconcile_grants(cluster, desired_grants).errors == []
            assert cluster.read_state().namespace.contexts == ["prod"]
        assert wait_until_unauthorized(ben)
        snapshots.append(serialize_set_objects(environment))
        if not was_killed:
            break
    assert len(snapshots) == 9
    assert set(snapshots) == {snapshots[-1]}


def test_regrant_after_interrupted_removal_does_not_restore_token(environment):
    environment.assert_succeeds(grants=[build_access_grant("ana", "view")])
    ana = environment.issue_kubeconfig("ana")
    environment.run_admin_kubectl("delete", "serviceaccount", "ana", f"-n=kit-{environment.name}")
    assert environment.assert_changes(grants=[build_access_grant("ana", "view")])["people"]["ana"]["tokens"] == []
    assert wait_until_unauthorized(ana)
    assert not [name for name in environment.get_objects() if name.startswith("Secret")]


def test_concurrent_runs_with_same_observed_state_succeed(environment):
    grants = [build_access_grant("ana ben", "view"), build_access_grant("ana", "edit", "web")]
    with environment.connect_to_cluster() as first, environment.connect_to_cluster() as second:
        observed_state = first.read_state()
        accounts = reconcile_grants(first, grants, observed_state=observed_state).accounts
        ana = environment.issue_kubeconfig("ana")
        second_result = reconcile_grants(second, grants, observed_state=observed_state)
        assert (second_result.errors, second_result.accounts) == ([], accounts)
        assert is_allowed(ana, "create pods -n=web")
        observed_state = first.read_state()
        assert [
            reconcile_grants(cluster, grants[1:], observed_state=observed_state).errors for cluster in (first, second)
        ] == [[], []]


def test_token_issued_during_state_read_is_retained(plugin_runner, server, monkeypatch):
    exchange, grants = HttpTransport.send_request, [build_access_grant("ana", "view")]
    for request_index in range(8):
        environment, files, request_counter = AccessModuleEnvironment(plugin_runner, server), [], itertools.count()

        def exchange_with_concurrent_run(*arguments, state=(environment, files, request_counter, request_index)):
            environment, files, request_counter, request_index = state
            if next(request_counter) == request_index:
                environment.assert_succeeds(grants=grants)
                files.append(environment.issue_kubeconfig("ana"))
            return exchange(*arguments)

        with monkeypatch.context() as patch, environment.connect_to_cluster() as cluster:
            patch.setattr(HttpTransport, "send_request", exchange_with_concurrent_run)
            assert reconcile_grants(cluster, grants).errors == []
        assert is_allowed(files[0], "list pods")


def build_token_spec(account):
    return TokenSpec(account, DestinationId("file", "h", "/config"), 600, replaces="earlier")


def test_rerun_with_100_accounts_makes_eight_reads(environment):
    grants = [{"people": [f"p{number}" for number in range(100)], "role": "view"}]
    with environment.connect_to_cluster() as cluster:
        issued = [
            secret
            for _token, secret in cluster.issue_tokens(
                list(map(build_token_spec, reconcile_grants(cluster, grants).accounts)), time.time
            )[0].values()
        ]
        with environment.server.record_requests() as requests:
            rerun = reconcile_grants(cluster, grants)
        assert (rerun.changed, len(requests), filter_write_requests(requests)) == (False, 8, [])
        assert (set(rerun.tokens), len(issued)) == (set(issued), 100)
        assert [cluster.revoke_tokens(issued)[1], cluster.revoke_tokens(issued[:2])[1]] == [[], []]
        assert reconcile_grants(cluster, []).accounts == []
    assert environment.get_objects() == {}


@pytest.mark.parametrize(("requested_seconds", "granted_seconds"), [(600, 600), (90 * 86400, 48 * 3600)])
def test_token_record_stores_actual_expiry(environment, requested_seconds, granted_seconds):
    environment.assert_succeeds(grants=[build_access_grant("ana", "view")])
    path, record = environment.issue_token("ana", lifetime=requested_seconds)
    assert record.expires == get_token_expiry(get_kubectl_view(path)["users"]["prod"]["token"])
    assert (record.lifetime, round((record.expires - record.created) / granted_seconds, 1)) == (requested_seconds, 1)
    with environment.connect_to_cluster() as cluster:
        assert cluster.read_state().tokens == [record]


def test_expired_tokens_are_deleted_by_server_clock(environment, monkeypatch):
    grants = [build_access_grant("ana", "view")]
    environment.assert_succeeds(grants=grants)
    (valid_kubeconfig, valid_record), (_old, expired_record) = (
        environment.issue_token("ana"),
        environment.issue_token("ana"),
    )
    environment.run_admin_kubectl(
        *("annotate", "secret", expired_record.name, f"-n=kit-{environment.name}", "--overwrite"),
        "kubeconfig.kit/expires=2020-01-01T00:00:00Z",
    )
    monkeypatch.setattr("time.time", lambda: 4e9)
    environment.assert_changes(grants=grants)
    assert [item["metadata"]["uid"] for item in environment.get_objects().values() if item["kind"] == "Secret"] == [
        valid_record.uid
    ]
    assert get_user_info(valid_kubeconfig)


def test_replaced_account_gets_no_token(environment):
    with environment.connect_to_cluster() as cluster:
        [stale] = reconcile_grants(cluster, [build_access_grant("ana", "view")]).accounts
        reconcile_grants(cluster, [])
        reconcile_grants(cluster, [build_access_grant("ana", "view")])
        issued, [error] = cluster.issue_tokens([build_token_spec(stale)], time.time)
        assert (issued, "serviceaccounts/token" in error) == ({}, True)
        assert cluster.read_state().tokens == []


def test_empty_grants_write_nothing(environment):
    with environment.connect_to_cluster() as cluster, environment.server.record_requests() as requests:
        assert not reconcile_grants(cluster, []).changed
    assert filter_write_requests(requests) == []


def test_cluster_uid_is_address_independent_and_module_preserves_contexts(plugin_runner, server, api, environment):
    by_name = AccessModuleEnvironment(plugin_runner, server, environment.name)
    by_name.issuer["clusters"][0]["cluster"] = server.cluster | {
        "server": f"https://localhost:{server.port}",
        "tls-server-name": "api.test",
    }
    with (
        environment.connect_to_cluster() as cluster,
        by_name.connect_to_cluster() as same_cluster,
        AccessModuleEnvironment(plugin_runner, api).connect_to_cluster() as other_cluster,
    ):
        reconcile_grants(cluster, [build_access_grant("ana", "view")], ["prod", "also prod"])
        environment.assert_changes(grants=[build_access_grant("ben", "view")], prune=True)
        assert (
            cluster.read_state().cluster_uid
            == same_cluster.read_state().cluster_uid
            != other_cluster.read_state().cluster_uid
        )
        assert same_cluster.read_state().namespace.contexts == ["also prod", "prod"]


def test_unavailable_server_reports_one_error_and_unrevoked_accounts(environment):
    environment.assert_succeeds(grants=[build_access_grant("ana ben cat", "view")])
    with environment.connect_to_cluster() as cluster:
        observed_state = cluster.read_state()
        with environment.server.stop_temporarily():
            result = reconcile_grants(
                cluster, [build_access_grant("ana", "edit", "web")], observed_state=observed_state
            )
        assert not result.changed
        assert [error.partition(" (")[0] for error in result.errors] == [
            "The server did not answer",
            "Not revoked: ben still holds the account and its tokens.",
            "Not revoked: cat still holds the account and its tokens.",
        ]
        assert reconcile_grants(cluster, [build_access_grant("ana", "edit", "web")]).errors == []


@pytest.mark.parametrize("is_new", [True, False])
def test_stale_run_without_prune_preserves_concurrent_deadline(plugin_runner, server, is_new):
    environment = AccessModuleEnvironment(plugin_runner, server)
    if not is_new:
        environment.assert_succeeds(grants=[build_access_grant("cat", "view")])
    stale_grants = [build_access_grant("ben", "view", until="2098-01-01")]
    with environment.connect_to_cluster() as cluster:
        stale = cluster.read_state()
        environment.assert_succeeds(grants=[build_access_grant("ana", "view", until="2099-01-01")])
        errors = cluster.reconcile(
            stale, DesiredAccess(parse_module_grants(stale_grants, "grants"), prune=False)
        ).errors
        assert "changed during this run" in errors[0]
        environment.assert_succeeds(grants=stale_grants)
        assert sorted(assignment.subject.name for assignment in cluster.read_state().namespace.assignment_metadata) == [
            "ana",
            "ben",
        ]

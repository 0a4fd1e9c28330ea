"""Clusters behind a reverse proxy that rejects tokens, replaces identities or rewrites responses."""

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.tests.support.grants import is_allowed
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    DELIVER_TASK,
    build_grant,
    get_summary_lines,
    get_username,
    list_context_names,
    normalize_whitespace,
    read_token,
)
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port
from ansible_collections.kubeconfig.kit.tests.support.reverse_proxy import run_reverse_proxy


@pytest.mark.parametrize("cause", ["Rancher", "Tailscale"])
def test_token_that_fails_verification_is_not_delivered(environment, tmp_path, cause):
    issuer = f"Bearer {environment.prod.tokens['inline']}"
    authorize = {"Rancher": lambda header: header if header == issuer else "", "Tailscale": lambda _header: issuer}[
        cause
    ]
    with run_reverse_proxy(tmp_path, environment.prod, authorize) as cluster:
        source, grants = environment.write_source("prod", cluster=cluster), environment.variables.pop("grants")
        environment.run(sources=[source | {"share": True}], targets=[environment.hosts["bastion"].build_target("ana")])
        run = environment.run(
            sources=[source, environment.edge_source],
            grants=grants,
            targets=environment.build_targets("ana"),
            fails=True,
        )
        assert cause in run.failures["bastion"]
        assert "Set server on the source" in run.failures["bastion"]
        assert (get_username(environment.get_kubeconfig_path("ana")), environment.list_token_holders()) == (
            "inline",
            [],
        )
        assert get_username(environment.get_kubeconfig_path("ana"), "edge") == environment.get_account_username("ana")
        assert cause in environment.run(fails=True).failures["bastion"]


def test_wrong_date_header_revokes_no_token(environment, tmp_path):
    with run_reverse_proxy(tmp_path, environment.prod, date="Fri, 01 Jan 2100 00:00:00 GMT") as cluster:
        environment.run(sources=[environment.write_source("prod", cluster=cluster)])
        assert environment.run().changed == []
        assert is_allowed(environment.get_kubeconfig_path("ana"), "list pods")


def test_duplicate_cluster_uid_receives_no_grants(environment, tmp_path):
    def get_cluster_uid(server):
        return run_kubectl(
            server.admin, "get", "namespace", "kube-system", "-o=jsonpath={.metadata.uid}"
        ).stdout.encode()

    environment.run(grants=[build_grant("prod", "ana ben", "view")])
    real, claimed = get_cluster_uid(environment.edge), get_cluster_uid(environment.prod)
    with run_reverse_proxy(tmp_path, environment.edge, rewrite=lambda body: body.replace(real, claimed)) as cluster:
        staging = environment.write_source("staging", {"token": environment.edge.tokens["inline"]}, cluster)
        grants = [build_grant("prod", "ana", "view"), build_grant("staging", "ana", "cluster-admin")]
        run = environment.run(sources=[staging, environment.prod_source], grants=grants, fails=True)
        assert run.failures["bastion"].startswith("staging: It reports the same cluster uid as 'prod'")
        assert "prod: ben loses the account and its tokens" in run[DELIVER_TASK]["access"]
        assert list_context_names(environment.get_kubeconfig_path("ana")) == ["prod"]
        environment.run(
            sources=[staging | {"cluster_id": "clone"}, environment.prod_source | {"cluster_id": "original"}]
        )
        allowed = [
            is_allowed(environment.get_kubeconfig_path("ana"), f"delete nodes --context={name}")
            for name in ("staging", "prod")
        ]
        assert allowed == [True, False]


def test_invalid_server_response_fails_only_its_source(environment, tmp_path):
    environment.run(grants=[build_grant("*", "ana ben", "view")])
    with run_reverse_proxy(tmp_path, environment.edge, rewrite=lambda _body: b'{"status":"ok"}') as cluster:
        invalid_source = environment.write_source(
            "odd", {"token": environment.edge.tokens["inline"]}, cluster, optional=True
        )
        run = environment.run(
            sources=[invalid_source, environment.prod_source], grants=[build_grant("*", "ana", "view")]
        )
    assert "[WARNING]: odd: " in run.output
    assert "prod: ben loses the account and its tokens" in run[DELIVER_TASK]["access"]


def test_client_server_and_proxy_may_differ_from_issuer(environment):
    client_cluster = environment.prod.cluster | {"server": f"https://127.0.0.1:{reserve_port()}"}
    proxy = f"http://127.0.0.1:{reserve_port()}"
    run = environment.run(
        sources=[
            environment.write_source(
                "prod", cluster=client_cluster, issuer_server=environment.prod.url, proxy_url=proxy
            )
        ]
    )
    assert "verified only at the issuer's server" in normalize_whitespace(run.output)
    assert all(url in environment.get_kubeconfig_path("ana").read_text() for url in (client_cluster["server"], proxy))
    unverified_token = read_token(environment.get_kubeconfig_path("ana"))
    assert get_summary_lines(environment.run(sources=[environment.write_source("prod")])) == [
        "updated cluster prod; renewed the token for prod"
    ]
    assert read_token(environment.get_kubeconfig_path("ana")) != unverified_token


def test_unavailable_cluster_blocks_no_serial_batch(environment):
    unavailable_source = environment.write_source(
        "down", cluster=environment.prod.cluster | {"server": f"https://127.0.0.1:{reserve_port()}"}
    )
    environment.variables["sources"] = [environment.prod_source, unavailable_source]
    run = environment.controller.run_plays([environment.build_play("bastion,laptop", serial=1)], fails=True)
    assert run.failures["laptop"].startswith("down: ")
    assert environment.list_token_holders() == ["ana@bastion", "ana@laptop"]

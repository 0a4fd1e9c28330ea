"""Several contexts with different credentials for one cluster."""

from __future__ import annotations

import uuid

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    build_grant,
    get_username,
    normalize_whitespace,
)
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.pki import encode_base64
from ansible_collections.kubeconfig.kit.tests.support.secret_sources import build_secret, create_namespace_with_objects


def create_secret_source(environment, user):
    """Create the Secret shop-kubeconfig on prod, with prod's own server address, and return its source."""
    namespace = f"clusters-{uuid.uuid4().hex[:8]}"
    create_namespace_with_objects(
        environment.prod,
        namespace,
        build_secret("shop-kubeconfig", value=build_kubeconfig("default", user, environment.prod.cluster)),
    )
    return {
        "path": str(environment.prod.admin),
        "secret": {"namespace": namespace, "name": "*-kubeconfig"},
        "name": "{stem}",
    }


def create_read_only_user(environment):
    name = f"{environment.name}-reader"
    resources = "namespaces,secrets,serviceaccounts,rolebindings,clusterrolebindings,roles,clusterroles"
    run_kubectl(environment.prod.admin, "create", "clusterrole", name, "--verb=get,list", f"--resource={resources}")
    run_kubectl(environment.prod.admin, "create", "clusterrolebinding", name, f"--clusterrole={name}", f"--user={name}")
    pair = environment.prod.authority.issue_client_certificate(name, group="nobody")
    return {"client-certificate-data": encode_base64(pair.certificate), "client-key-data": encode_base64(pair.key)}


def list_bindings(environment):
    bindings = environment.get_objects("clusterrolebindings,rolebindings")
    return sorted((subject["name"], item["roleRef"]["name"]) for item in bindings for subject in item["subjects"])


@pytest.mark.parametrize("step", [1, -1], ids=["secret source last", "secret source first"])
def test_grant_needs_credential_of_named_context(environment, step):
    environment.run(grants=[build_grant("prod", "ana carl", "view"), build_grant("prod", "runner", "cluster-admin")])
    sources = [environment.prod_source, create_secret_source(environment, create_read_only_user(environment))][::step]
    grants = [
        build_grant("prod", "ana", "view"),
        build_grant("prod", "ana", "edit", "web"),
        build_grant("shop", "ben runner", "cluster-admin"),
    ]

    check_run = environment.run("--check", sources=sources, grants=grants, fails=True)
    run = environment.run(fails=True)

    for failures in (check_run.failures, run.failures):
        assert "cluster-admin" in failures["bastion"]
        assert "through the context 'shop'" in normalize_whitespace(failures["bastion"])
        assert "Not revoked" not in failures["bastion"]
    assert list_bindings(environment) == [("ana", "edit"), ("ana", "view")]
    assert {"ben", "carl"}.isdisjoint(item["metadata"]["name"] for item in environment.get_objects("serviceaccounts"))


def test_tokens_are_issued_and_revoked_with_any_allowed_credential(environment):
    sources = [create_secret_source(environment, create_read_only_user(environment)), environment.prod_source]
    environment.run(sources=sources)
    assert get_username(environment.get_kubeconfig_path("ana")) == environment.get_account_username("ana")
    assert not environment.run().changed

    environment.run(targets=[environment.build_target("ana", state="absent")])
    assert environment.list_token_holders() == []


def test_management_cluster_may_list_itself(environment):
    sources = [environment.prod_source, create_secret_source(environment, {"token": environment.prod.tokens["inline"]})]
    environment.run(
        sources=sources, grants=[build_grant("shop", "ana", "view"), build_grant("prod", "ana", "edit", "web")]
    )

    assert list_bindings(environment) == [("ana", "edit"), ("ana", "view")]
    assert (
        get_username(environment.get_kubeconfig_path("ana"), "shop")
        == get_username(environment.get_kubeconfig_path("ana"), "prod")
        == environment.get_account_username("ana")
    )
    assert not environment.run().changed

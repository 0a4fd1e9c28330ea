"""Bindings edited by their subjects, grants that allow escalation, and revocations that fail."""

from __future__ import annotations

import contextlib
import json
import socket

import pytest
import yaml
from ansible_collections.kubeconfig.kit.plugins.module_utils._rbac.models import DesiredAccess
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._options.grants import parse_module_grants
from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.grants import (
    AccessModuleEnvironment,
    build_access_grant,
    create_minimal_issuer,
    filter_write_requests,
    is_allowed,
    wait_until_unauthorized,
)
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_user_info, run_kubectl


@pytest.mark.parametrize("edit", ["kubeconfig.kit/format=9", "kubeconfig.kit/set-", "kubeconfig.kit/set=other"])
def test_binding_with_edited_labels_is_still_revoked(environment, edit):
    environment.assert_succeeds(grants=[build_access_grant("ana", "admin", "web"), build_access_grant("ben", "view")])
    ana = environment.issue_kubeconfig("ana")
    run_kubectl(
        ana, "label", "rolebinding", "-n=web", f"kit-{environment.name}:ana:clusterrole:admin", edit, "--overwrite"
    )
    assert (
        "ana loses admin in the namespace web"
        in environment.assert_changes(grants=[build_access_grant("ana", "view")], prune=True)["changes"]
    )
    assert (is_allowed(ana, "create pods -n=web"), list(environment.assert_succeeds()["people"])) == (False, ["ana"])


def test_role_is_revoked_when_quota_blocks_its_replacement(environment):
    environment.run_admin_kubectl("create", "namespace", environment.name)
    environment.assert_succeeds(grants=[build_access_grant("ana", "admin", environment.name)])
    environment.run_admin_kubectl(
        "create", "quota", "full", f"-n={environment.name}", "--hard=count/rolebindings.rbac.authorization.k8s.io=1"
    )
    used = {"count/rolebindings.rbac.authorization.k8s.io": "1"}
    status = json.dumps({"status": {"hard": used, "used": used}})
    environment.run_admin_kubectl(
        "patch", "quota", "full", f"-n={environment.name}", "--subresource=status", "--type=merge", "-p", status
    )
    result = environment.run(grants=[build_access_grant("ana", "view", environment.name)], prune=True)
    assert "exceeded quota" in result["msg"]
    assert result["changes"] == [f"ana loses admin in the namespace {environment.name}"]
    environment.run_admin_kubectl("delete", "namespace", environment.name, "--wait=false")


def test_foreign_binding_of_managed_account_is_reported(environment):
    grants = [build_access_grant("ana", "admin", "web")]
    environment.assert_succeeds(grants=grants)
    binding_arguments = ("rolebinding", "-n=web", f"{environment.name} mine")
    run_kubectl(
        environment.issue_kubeconfig("ana"),
        "create",
        *binding_arguments,
        "--clusterrole=admin",
        f"--serviceaccount=kit-{environment.name}:ana",
    )
    for result in (
        environment.assert_succeeds(),
        environment.assert_succeeds(grants=grants),
        environment.assert_succeeds(grants=[build_access_grant("ben", "view")], prune=True),
    ):
        assert f"kubectl delete -n web rolebinding '{environment.name} mine'" in result["warnings"][0]


def test_misspelled_set_name_warns_with_existing_sets(plugin_runner, server, environment):
    environment.assert_succeeds(grants=[build_access_grant("ana", "view")])
    [warning] = AccessModuleEnvironment(plugin_runner, server, f"{environment.name}x").assert_succeeds(state="absent")[
        "warnings"
    ]
    assert f"'{environment.name}'" in warning.partition("Existing sets:")[2]


def test_single_grant_without_subjects_revokes_all_accounts(environment):
    environment.assert_succeeds(grants=[build_access_grant("ana", "cluster-admin")])
    assert environment.assert_changes(grants=[build_access_grant("", "cluster-admin")], prune=True)["people"] == {}


@pytest.mark.parametrize("similar_name", ["Ben", "ana ben"])
def test_similar_person_name_fails_without_revoking_that_person(environment, similar_name):
    environment.assert_succeeds(grants=[build_access_grant("ana ben cat", "view")])
    message = environment.assert_fails(
        grants=[{"people": [similar_name], "role": "view"}, build_access_grant("ana", "view", "web")], prune=True
    )
    assert f"{similar_name!r} would be a new person" in message
    assert list(environment.assert_succeeds()["people"]) == ["ana", "ben"]


def test_escalating_role_requires_allow_escalation(plugin_runner, server, environment):
    other = AccessModuleEnvironment(plugin_runner, server)
    other.assert_succeeds(grants=[build_access_grant("zoe", "view")])
    for scope in ((), ("kube-system",), (f"kit-{other.name}",)):
        assert 'namespaces: ["*"]' in environment.assert_fails(grants=[build_access_grant("ana", "edit", *scope)])
    assert "allow_escalation" in environment.assert_fails(
        grants=[build_access_grant("ana", "cluster-admin", "kube-system")]
    )
    assert environment.get_objects() == {}
    environment.assert_changes(grants=[build_access_grant("ana", "edit", allow_escalation=True)])
    message = environment.assert_fails(grants=[build_access_grant("ana ben", "edit")], prune=True)
    assert "ana keeps edit in the whole cluster" in message
    assert list(environment.assert_succeeds()["people"]) == ["ana"]


def test_namespace_glob_creates_one_binding_per_matching_namespace(environment):
    test_namespaces = [f"{environment.name}-{letter}" for letter in "abc"]
    for namespace in (*test_namespaces[:2], f"openshift-{environment.name}"):
        environment.run_admin_kubectl("create", "namespace", namespace)
    options = {
        "grants": [build_access_grant("ana ben", "edit", "*", except_namespaces=["d*", test_namespaces[1]])],
        "prune": True,
    }
    environment.assert_changes(**options)
    ben = environment.issue_kubeconfig("ben")
    namespaces = [
        "web",
        test_namespaces[0],
        test_namespaces[1],
        "db",
        "kube-system",
        f"kit-{environment.name}",
        f"openshift-{environment.name}",
    ]
    assert [is_allowed(ben, f"create pods -n={namespace}") for namespace in namespaces] == [True, True, *[False] * 5]
    assert [name.rpartition("/")[2] for name in environment.get_objects() if "/web/" in name] == [
        f"kit-{environment.name}:_shared:clusterrole:edit"
    ]
    environment.run_admin_kubectl("create", "namespace", test_namespaces[2])
    environment.run_admin_kubectl(
        "create",
        "clusterrolebinding",
        environment.name,
        "--clusterrole=admin",
        f"--serviceaccount={test_namespaces[2]}:robot",
    )
    result = environment.assert_changes(**options)
    assert result["changes"] == [
        f"{person} gains edit in the namespace {test_namespaces[2]}" for person in ("ana", "ben")
    ]
    assert f"{test_namespaces[2]}/robot" in result["warnings"][0]
    environment.run_admin_kubectl("delete", "clusterrolebinding", environment.name)
    typo_result = environment.assert_succeeds(
        check=True, grants=[build_access_grant("ana", "edit", "*", except_namespaces=["dbb"])]
    )
    assert "except_namespaces has dbb" in typo_result["warnings"][0]
    ana = environment.issue_kubeconfig("ana")
    environment.assert_changes(
        grants=[build_access_grant("ana", "edit", f"{environment.name}-*"), build_access_grant("ben", "view", "db")],
        prune=True,
    )
    assert [is_allowed(kubeconfig, f"create pods -n={test_namespaces[0]}") for kubeconfig in (ana, ben)] == [
        True,
        False,
    ]


def test_failed_namespace_list_retains_glob_bindings(plugin_runner, server):
    environment = create_minimal_issuer(plugin_runner, server, ("namespaces", "list"))
    AccessModuleEnvironment(plugin_runner, server, environment.name).assert_succeeds(
        grants=[build_access_grant("ana ben", "edit", "w*")]
    )
    message = environment.assert_fails(grants=[build_access_grant("ana", "edit", "w*")], prune=True)
    assert "lacks permission to list namespaces" in message
    assert "ana keeps edit in the namespace web" in message
    assert list(environment.assert_succeeds()["people"]) == ["ana"]


def test_accounts_are_revoked_when_bindings_cannot_be_listed(plugin_runner, server):
    environment = create_minimal_issuer(plugin_runner, server, ("rolebindings", "list"))
    admin_environment = AccessModuleEnvironment(plugin_runner, server, environment.name)
    admin_environment.assert_succeeds(grants=[build_access_grant("ana ben", "view")])
    assert "Only ServiceAccounts and tokens were revoked" in environment.assert_fails(
        grants=[build_access_grant("ana cat", "view")], prune=True
    )
    assert "lacks permission to list" in environment.assert_fails()
    assert [(name, len(person["roles"])) for name, person in admin_environment.assert_succeeds()["people"].items()] == [
        ("ana", 1)
    ]


def test_check_mode_predicts_failed_revocation(plugin_runner, server):
    environment = create_minimal_issuer(plugin_runner, server, ("serviceaccounts", "delete"))
    AccessModuleEnvironment(plugin_runner, server, environment.name).assert_succeeds(
        grants=[build_access_grant("ana ben", "view")]
    )
    options = {"grants": [build_access_grant("ana", "view")], "prune": True}
    predicted, result = environment.run(check=True, **options), environment.run(**options)
    assert predicted == result
    assert "Not revoked: ben still holds the account and its tokens." in result["msg"]
    assert result["changes"] == ["ben loses view in the whole cluster"]


def test_check_mode_predicts_failed_removal_from_shared_binding(plugin_runner, server):
    environment = create_minimal_issuer(plugin_runner, server, ("clusterroles", "bind"))
    AccessModuleEnvironment(plugin_runner, server, environment.name).assert_succeeds(
        grants=[{"groups": ["web", "db"], "role": "view"}]
    )
    options = {"grants": [{"groups": ["web"], "role": "view"}], "prune": True}
    for result in (environment.run(check=True, **options), environment.run(**options)):
        assert "Not revoked: the group 'db' still holds view in the whole cluster." in result["msg"]


@contextlib.contextmanager
def run_unresponsive_webhook(environment):
    """Make each DELETE of one of the set's RoleBindings block until the webhook times out, and then fail."""
    rule = {"apiGroups": ["rbac.authorization.k8s.io"], "apiVersions": ["v1"], "resources": ["rolebindings"]}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        hook = {
            "name": "slow.example.com",
            "clientConfig": {"url": f"https://127.0.0.1:{listener.getsockname()[1]}"},
            "rules": [rule | {"operations": ["DELETE"]}],
            "objectSelector": {"matchLabels": {"kubeconfig.kit/set": environment.name}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
            "timeoutSeconds": 3,
        }
        kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
        environment.apply_manifest(kind | {"metadata": {"name": environment.name}, "webhooks": [hook]})
        probe = ("delete", "rolebinding", "-n=web", f"-l=kubeconfig.kit/set={environment.name}", "--dry-run=server")
        assert any(environment.run_admin_kubectl(*probe, check=False).returncode for _attempt in range(20))
        try:
            yield
        finally:
            environment.run_admin_kubectl("delete", "validatingwebhookconfiguration", environment.name)


def test_webhook_blocking_deletes_does_not_block_other_writes(environment):
    environment.assert_succeeds(
        grants=[build_access_grant("ana", "edit", "web"), build_access_grant("ben", "edit", "db")]
    )
    ben = environment.issue_kubeconfig("ben")
    with run_unresponsive_webhook(environment):
        message = environment.assert_fails(grants=[build_access_grant("ana cat", "view")], prune=True, timeout=2)
    assert get_user_info(ben) is None
    assert "Not revoked: ana still holds edit in the namespace web." in message
    assert "ben still holds" not in message
    assert is_allowed(environment.issue_kubeconfig("cat"), "list pods")


def test_concurrent_modification_fails_run_and_rerun_converges(environment):
    environment.assert_succeeds(grants=[build_access_grant("ana", "view"), build_access_grant("ana", "edit", "web")])
    stale = [build_access_grant("ana", "view")]
    with environment.connect_to_cluster() as cluster:
        observed_state = cluster.read_state()
        environment.assert_succeeds(grants=[build_access_grant("ana", "edit", "web")], prune=True)
        [error] = cluster.reconcile(observed_state, DesiredAccess(parse_module_grants(stale, "grants"))).errors
    assert "changed during this run" in error
    assert [
        assignment["role"]
        for assignment in environment.assert_changes(grants=stale, prune=True)["people"]["ana"]["roles"]
    ] == ["view"]


def test_openshift_reserved_account_name_is_not_reused(environment):
    environment.run_admin_kubectl(
        "create", "rolebinding", "system:deployers", "-n=db", "--clusterrole=view", "--serviceaccount=db:deployer"
    )
    try:
        accounts = environment.assert_changes(grants=[build_access_grant("ana deployer", "view")])["people"]
    finally:
        environment.run_admin_kubectl("delete", "rolebinding", "system:deployers", "-n=db")
    assert accounts["deployer"]["username"].startswith(f"system:serviceaccount:kit-{environment.name}:deployer--")
    environment.run_admin_kubectl("create", "serviceaccount", "deployer", f"-n=kit-{environment.name}")
    assert not environment.assert_succeeds(grants=[build_access_grant("ana deployer", "view")], prune=True)["changed"]
    assert is_allowed(environment.issue_kubeconfig("deployer"), "list pods")


def test_absent_retains_object_outside_preferred_api_version(environment):
    environment.assert_succeeds(grants=[build_access_grant("ana", "view")])
    schema = {"openAPIV3Schema": {"type": "object"}}
    for kind, version in (("Widget", "v1"), ("Gadget", "v1alpha1")):
        plural = f"{kind.lower()}s"
        versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
        spec = {"group": "example.com", "scope": "Namespaced", "names": {"kind": kind, "plural": plural}}
        header = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
        environment.apply_manifest(
            header | {"metadata": {"name": f"{plural}.example.com"}, "spec": spec | {"versions": versions}}
        )
    environment.run_admin_kubectl("wait", "--for=condition=Established", "crd", "--all")
    metadata = {"name": "theirs", "namespace": f"kit-{environment.name}"}
    environment.apply_manifest({"apiVersion": "example.com/v1alpha1", "kind": "Gadget", "metadata": metadata})
    assert "gadgets/theirs" in environment.assert_succeeds(state="absent")["warnings"][0]


def test_format_1_upgrade_patches_only_namespace(plugin_runner, server):
    environment = AccessModuleEnvironment(plugin_runner, server, "earlier")
    *objects, secret = yaml.safe_load((ROOT / "tests" / "samples" / "format-1" / "cluster-objects.yaml").read_text())[
        "items"
    ]
    environment.apply_manifest({"apiVersion": "v1", "kind": "List", "items": objects})
    uid = environment.get_objects()["ServiceAccount/kit-earlier/ana"]["metadata"]["uid"]
    secret["metadata"]["annotations"] |= {"kubeconfig.kit/account-uid": uid}
    environment.apply_manifest(secret)
    bound = ("--bound-object-kind=Secret", f"--bound-object-name={secret['metadata']['name']}")
    token = environment.run_admin_kubectl("create", "token", "ana", "-n=kit-earlier", *bound).stdout.strip()
    ana, before = (
        write_file(plugin_runner.directory / "ana", build_kubeconfig("prod", {"token": token}, server.cluster)),
        environment.get_objects(),
    )
    with server.record_requests() as requests:
        result = environment.assert_changes(
            grants=[build_access_grant("ana", "view"), build_access_grant("ben@example.com", "edit", "web")], prune=True
        )
    assert (result["changes"], filter_write_requests(requests)) == ([], ["patch /api/v1/namespaces/kit-earlier"])
    assert [token_record["host"] for token_record in result["people"]["ana"]["tokens"]] == ["bastion"]
    assert (environment.get_objects(), is_allowed(ana, "list pods")) == (before, True)
    metadata = json.loads(environment.run_admin_kubectl("get", "namespace", "kit-earlier", "-o=json").stdout)[
        "metadata"
    ]
    assert (metadata["labels"]["kubeconfig.kit/format"], metadata["annotations"]["kubeconfig.kit/contexts"]) == (
        "2",
        '["prod"]',
    )
    assert environment.assert_changes(state="absent")["changes"][-1] == "the namespace kit-earlier is deleted"
    assert wait_until_unauthorized(ana)

"""The access module against a real API server, verified with kubectl."""

from __future__ import annotations

import json
import re

import pytest
import yaml
from ansible_collections.kubeconfig.kit.plugins.module_utils._rbac.models import DesiredAccess
from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.exec_plugins import build_exec_credential, install_exec_plugin
from ansible_collections.kubeconfig.kit.tests.support.grants import (
    AccessModuleEnvironment,
    build_access_grant,
    create_minimal_issuer,
    filter_write_requests,
    is_allowed,
    wait_until_unauthorized,
)
from ansible_collections.kubeconfig.kit.tests.support.hosts import find_old_python
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_user_info
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_task
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port

ISSUER_DOCS = (ROOT / "docs" / "issuer.md").read_text()


def test_accounts_get_only_granted_roles(environment):
    environment.run_admin_kubectl("create", "role", "maps", "-n=db", "--verb=get", "--resource=configmaps")
    grants = [
        build_access_grant("ana", "view"),
        build_access_grant("ben ana", "edit", "web"),
        build_access_grant("ben", "maps", "db", kind="Role"),
    ]
    result = environment.assert_changes(grants=grants)
    assert [line for line in result["changes"] if line.startswith("ben")] == [
        "ben gets an account",
        "ben gains edit in the namespace web",
        "ben gains the Role maps in the namespace db",
    ]
    ana, ben = environment.issue_kubeconfig("ana"), environment.issue_kubeconfig("ben")
    assert (
        get_user_info(ben)["username"]
        == result["people"]["ben"]["username"]
        == f"system:serviceaccount:kit-{environment.name}:ben"
    )
    actions = ("list pods -A", "create pods -n=web", "create pods -n=db", "get configmaps -n=db")
    assert [is_allowed(ana, action) for action in actions] == [True, True, False, True]
    assert [is_allowed(ben, action) for action in actions] == [False, True, False, True]


def test_revocation_requires_prune(environment):
    environment.assert_succeeds(
        grants=[build_access_grant("ana ben", "view"), build_access_grant("ana", "edit", "web")]
    )
    ana, ben = environment.issue_kubeconfig("ana"), environment.issue_kubeconfig("ben")
    assert not environment.assert_succeeds(grants=[build_access_grant("ana", "view")])["changed"]
    result = environment.assert_changes(grants=[build_access_grant("ana", "view")], prune=True)
    assert result["changes"] == [
        "ana loses edit in the namespace web",
        "ben loses view in the whole cluster",
        "ben loses the account and its tokens",
    ]
    [diff] = result["diff"]
    assert ("ben: the token for /config on laptop" in diff["before"], "ben" in diff["after"]) == (True, False)
    assert (is_allowed(ana, "list pods"), is_allowed(ana, "create pods -n=web")) == (True, False)
    assert not [name for name in environment.get_objects() if "ben" in name]
    environment.assert_changes(grants=[build_access_grant("ana ben", "view")])
    assert wait_until_unauthorized(ben)


def test_token_in_use_is_revoked(environment):
    environment.assert_succeeds(grants=[build_access_grant("ana", "view")])
    laptop, desktop = environment.issue_kubeconfig("ana"), environment.issue_kubeconfig("ana", "desktop")
    assert get_user_info(laptop)
    result = environment.assert_changes(revoke=[{"person": "ana", "host": "laptop"}])
    assert [token["host"] for token in result["people"]["ana"]["tokens"]] == ["desktop"]
    assert wait_until_unauthorized(laptop)
    assert is_allowed(desktop, "list pods")


def test_revoke_by_host(environment):
    environment.assert_succeeds(grants=[build_access_grant("ana ben", "view")])
    files = [
        environment.issue_kubeconfig("ana"),
        environment.issue_kubeconfig("ana", "shared"),
        environment.issue_kubeconfig("ben", "shared"),
    ]
    assert "warnings" not in environment.assert_changes(revoke=[{"host": "shared"}])
    assert [bool(get_user_info(path)) for path in files] == [True, False, False]
    assert "No token is left" in environment.assert_succeeds(revoke=[{"host": "shared"}])["warnings"][0]


def test_revoke_by_person_invalidates_externally_issued_tokens(environment):
    environment.assert_succeeds(grants=[build_access_grant("ana ben", "view")])
    ana, ben = environment.issue_kubeconfig("ana"), environment.issue_kubeconfig("ben")
    token = environment.run_admin_kubectl("create", "token", "ana", f"-n=kit-{environment.name}").stdout.strip()
    minted = write_file(
        environment.plugin_runner.directory / "minted",
        build_kubeconfig("prod", {"token": token}, environment.server.cluster),
    )
    predicted = environment.assert_succeeds(check=True, revoke=[{"person": "ana"}])
    assert (
        predicted["changes"]
        == environment.assert_succeeds(revoke=[{"person": "ana"}])["changes"]
        == [
            "ana gets a new account, which ends every token of the old one",
            "ana loses the token for /config on laptop",
        ]
    )
    assert wait_until_unauthorized(minted)
    assert wait_until_unauthorized(ana)
    assert is_allowed(ben, "list pods")
    assert is_allowed(environment.issue_kubeconfig("ana"), "list pods")
    assert "No token is left" in environment.assert_succeeds(revoke=[{"person": "zoe"}])["warnings"][0]
    assert "Did you mean" in str(environment.assert_fails(revoke=[{"person": "anna"}]))


def test_report_writes_nothing_and_contains_no_secret(environment):
    assert environment.assert_succeeds()["people"] == {}
    environment.assert_succeeds(grants=[build_access_grant("ana", "edit", "web")])
    environment.issue_token("ana")
    with environment.server.record_requests() as requests:
        result = environment.assert_succeeds()
    assert (result["changed"], filter_write_requests(requests)) == (False, [])
    assert result["people"]["ana"]["roles"] == [{"role": "edit", "kind": "ClusterRole", "namespace": "web"}]
    assert [sorted(token) for token in result["people"]["ana"]["tokens"]] == [["expires", "host", "path"]]
    assert "eyJ" not in json.dumps([result, environment.get_objects()])


@pytest.mark.parametrize(
    ("invalid_grant", "expected_message", "retained_roles"),
    [
        (build_access_grant("ana", "veiw"), "no ClusterRole 'veiw'", ["view"]),
        (build_access_grant("ana", "veiw", "db"), "no ClusterRole 'veiw'", ["edit"]),
        (build_access_grant("ana", "view", "wbe"), "namespace wbe. There is no such namespace", []),
        (build_access_grant("ana", "view", "web", kind="Role"), "no Role 'view'", []),
        (build_access_grant("ana", "view", "OWN"), "it stores the ServiceAccounts of the set", []),
        (build_access_grant("ana", "edit"), "allow_escalation", []),
        (build_access_grant("ana", "admin", "kube-system"), "allow_escalation", []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_grant_affects_only_its_subjects(environment, invalid_grant, expected_message, retained_roles):
    invalid_grant = json.loads(json.dumps(invalid_grant).replace("OWN", f"kit-{environment.name}"))
    environment.assert_succeeds(
        grants=[build_access_grant("ana ben cat", "view"), build_access_grant("ana", "edit", "db")]
    )
    ben, cat = map(environment.issue_kubeconfig, ("ben", "cat"))
    options = {"grants": [invalid_grant, build_access_grant("ben dan", "edit", "web")], "prune": True}
    predicted, result = environment.run(check=True, **options), environment.run(**options)
    assert predicted == result
    assert expected_message in result["msg"]
    assert [f"ana keeps {role} in" in result["msg"] for role in ("view", "edit")] == [
        "view" in retained_roles,
        "edit" in retained_roles,
    ]
    accounts = environment.assert_succeeds()["people"]
    assert {name: [assignment["role"] for assignment in person["roles"]] for name, person in accounts.items()} == {
        "ana": retained_roles,
        "ben": ["edit"],
        "dan": ["edit"],
    }
    assert (is_allowed(ben, "list pods -n=db"), is_allowed(ben, "create pods -n=web"), get_user_info(cat)) == (
        False,
        True,
        None,
    )


def test_edited_binding_is_restored(environment):
    options = {"grants": [build_access_grant("ana", "view")]}
    environment.assert_succeeds(**options)
    ana, name = environment.issue_kubeconfig("ana"), f"kit-{environment.name}:ana:clusterrole:view"
    environment.run_admin_kubectl(
        "patch", "clusterrolebinding", name, "-p", json.dumps({"subjects": [{"kind": "User", "name": "eve"}]})
    )
    assert is_allowed(environment.server.admin, "list pods --as=eve")
    result = environment.assert_changes(**options)
    assert "is put back" in result["changes"][0]
    assert "(edited)" in result["diff"][0]["before"]
    assert (is_allowed(ana, "list pods"), is_allowed(environment.server.admin, "list pods --as=eve")) == (True, False)

    swapped = environment.get_objects()[f"ClusterRoleBinding//{name}"]
    swapped["roleRef"]["name"] = "cluster-admin"
    swapped["metadata"] = {key: swapped["metadata"][key] for key in ("name", "labels")}
    environment.run_admin_kubectl("delete", "clusterrolebinding", name)
    environment.apply_manifest(swapped)
    assert is_allowed(ana, "delete nodes")
    environment.assert_changes(**options)
    assert (is_allowed(ana, "list pods"), is_allowed(ana, "delete nodes")) == (True, False)


def test_finalizer_does_not_block_revocation(environment):
    environment.assert_succeeds(grants=[build_access_grant("ana", "view"), build_access_grant("ana", "edit", "web")])
    patch = json.dumps({"metadata": {"finalizers": ["example.com/slow"]}})
    environment.run_admin_kubectl(
        "patch", "rolebinding", "-n=web", f"kit-{environment.name}:ana:clusterrole:edit", "-p", patch
    )
    environment.assert_changes(grants=[build_access_grant("ana", "view")], prune=True)
    assert not is_allowed(environment.issue_kubeconfig("ana"), "create pods -n=web")
    environment.assert_changes(grants=[build_access_grant("ana", "edit", "web")])
    assert is_allowed(environment.issue_kubeconfig("ana"), "create pods -n=web")
    environment.run_admin_kubectl(
        "patch",
        "rolebinding",
        "-n=web",
        f"kit-{environment.name}:ana:clusterrole:edit",
        "-p",
        patch.replace('"example.com/slow"', ""),
    )


def test_invalid_kubernetes_names_map_to_distinct_accounts(plugin_runner, server):
    documented = dict(re.findall(r"^\| `(.*)` \| `(.*)` \|$", ISSUER_DOCS, re.M))
    person_names = [
        *documented,
        *documented.values(),
        "ana-b",
        "default",
        "José",
        "李",
        "a/b%",
        "a=c",
        "x" * 300,
        "x" * 301,
    ]
    environment = AccessModuleEnvironment(plugin_runner, server, "Platform Team/é" * 9)
    long_role = "r:,=" + "r" * 240
    environment.run_admin_kubectl("create", "clusterrole", long_role, "--verb=get", "--resource=nodes")
    accounts = environment.assert_changes(
        grants=[{"people": person_names, "role": role} for role in ("view", long_role)], prune=True
    )["people"]
    assert len({person["username"] for person in accounts.values()}) == len(set(person_names))
    assert {name: accounts[name]["username"].rpartition(":")[2] for name in documented} == documented
    assert len(documented) == 3
    path = environment.issue_kubeconfig("李")
    assert (get_user_info(path)["username"], is_allowed(path, "get nodes")) == (accounts["李"]["username"], True)
    assert environment.assert_succeeds()["people"].keys() == set(person_names)


def test_other_sets_and_foreign_objects_are_unchanged(plugin_runner, server, environment):
    other = AccessModuleEnvironment(plugin_runner, server, f"{environment.name}-b")
    other.assert_succeeds(grants=[build_access_grant("ana", "view"), build_access_grant("ana", "edit", "web")])
    ana = other.issue_kubeconfig("ana")
    before = other.get_objects()
    environment.assert_changes(
        grants=[build_access_grant("ana ben", "view"), build_access_grant("ana", "edit", "web")], prune=True
    )
    environment.run_admin_kubectl("create", "serviceaccount", "cat", f"-n=kit-{environment.name}")
    environment.run_admin_kubectl("create", "configmap", "notes", f"-n=kit-{environment.name}")
    environment.run_admin_kubectl(
        "create", "clusterrolebinding", f"kit-{environment.name}:by-hand", "--clusterrole=edit", "--user=x"
    )
    cat = environment.assert_changes(grants=[build_access_grant("cat", "view")])["people"]["cat"]["username"]
    assert (
        get_user_info(environment.issue_kubeconfig("cat"))["username"]
        == cat
        != f"system:serviceaccount:kit-{environment.name}:cat"
    )
    assert not is_allowed(server.admin, f"list pods --as=system:serviceaccount:kit-{environment.name}:cat")
    [warning] = environment.assert_changes(state="absent")["warnings"]
    assert "'configmaps/notes', 'serviceaccounts/cat'" in warning
    assert environment.get_objects() == {}
    assert is_allowed(server.admin, "create pods --as=x")
    assert other.get_objects() == before
    assert is_allowed(ana, "create pods -n=web")


def test_foreign_namespace_is_not_adopted(environment):
    environment.run_admin_kubectl("create", "namespace", f"kit-{environment.name}")
    with environment.server.record_requests() as requests:
        assert "is not owned by this set" in environment.assert_fails(grants=[build_access_grant("ana", "view")])
        assert not environment.assert_succeeds(state="absent")["changed"]
    assert filter_write_requests(requests) == []


def test_newer_format_is_rejected(environment):
    environment.assert_succeeds(grants=[build_access_grant("ana", "view")])
    environment.run_admin_kubectl(
        "label", "namespace", f"kit-{environment.name}", "kubeconfig.kit/format=3", "--overwrite"
    )
    assert "Upgrade" in environment.assert_fails(state="absent")


def test_absent_removes_all_objects_and_set_can_be_recreated(environment):
    options = {"grants": [build_access_grant("ana", "view"), build_access_grant("ana", "edit", "web")]}
    environment.assert_succeeds(**options)
    ana = environment.issue_kubeconfig("ana")
    result = environment.assert_changes(state="absent")
    assert (result["people"], result["changes"][-1]) == ({}, f"the namespace kit-{environment.name} is deleted")
    assert environment.get_objects() == {}
    environment.assert_changes(**options, timeout=120)
    assert wait_until_unauthorized(ana)
    assert is_allowed(environment.issue_kubeconfig("ana"), "list pods")


def test_minimal_issuer_permissions_are_sufficient(plugin_runner, server):
    environment = create_minimal_issuer(plugin_runner, server)
    assert not is_allowed(environment.options["path"], "list secrets -n=web")
    environment.assert_changes(grants=[build_access_grant("ana ben", "view"), build_access_grant("ana", "edit", "web")])
    ana, _record = environment.issue_token("ana", lifetime=90 * 86400)
    assert is_allowed(ana, "create pods -n=web")
    environment.run_admin_kubectl(
        "patch", "clusterrolebinding", f"kit-{environment.name}:ana:clusterrole:view", "-p", '{"subjects": null}'
    )
    with environment.connect_to_cluster() as cluster:
        state = cluster.reconcile(cluster.read_state(), DesiredAccess([], prune=False, contexts=["prod"]))
        assert (state.errors, cluster.read_state().namespace.contexts) == ([], ["prod"])
        assert all(cluster.discover_token_settings(state))
    environment.assert_changes(
        grants=[build_access_grant("ben", "edit", "w*", reason="a glob"), {"groups": ["web"], "role": "view"}]
    )
    environment.assert_changes(grants=[build_access_grant("ana", "view")], prune=True)
    assert "lacks permission to get clusterroles named 'admin'" in environment.assert_fails(
        grants=[build_access_grant("ana", "admin", "web")]
    )
    environment.assert_changes(revoke=[{"host": "laptop"}])
    assert "warnings" not in environment.assert_changes(state="absent")
    assert environment.get_objects() == {}
    environment.assert_changes(grants=[build_access_grant("ana", "view")])


@pytest.mark.parametrize(
    "missing_permission",
    [
        ("clusterroles", "bind"),
        ("clusterrolebindings", "create"),
        ("clusterrolebindings", "delete"),
        ("serviceaccounts", "create"),
        ("serviceaccounts", "delete"),
        ("serviceaccounts/token", "create"),
        ("secrets", "list"),
        ("secrets", "patch"),
        ("namespaces", "get"),
    ],
    ids=" ".join,
)
def test_missing_permission_is_reported_before_any_grant(plugin_runner, server, missing_permission):
    environment = create_minimal_issuer(plugin_runner, server, missing_permission)
    message = environment.assert_fails(grants=[build_access_grant("ana", "view")])
    assert f"lacks permission to {missing_permission[1]} {missing_permission[0]}" in message
    assert "'prod'" in message
    assert environment.get_objects() == {}


def test_issuer_with_exec_plugin(plugin_runner, server):
    environment = AccessModuleEnvironment(
        plugin_runner,
        server,
        issuer={
            "exec": install_exec_plugin(plugin_runner.directory, build_exec_credential(token=server.tokens["plugin"]))
        },
    )
    assert "allow_exec" in environment.assert_fails(grants=[build_access_grant("ana", "view")])
    with server.record_requests() as requests:
        environment.assert_succeeds(grants=[build_access_grant("ana", "view")], allow_exec=True)
    assert {event["user"]["username"] for event in requests} == {"plugin"}
    assert is_allowed(environment.issue_kubeconfig("ana"), "list pods")


def test_unusable_issuer_is_reported(plugin_runner, server, environment):
    message = AccessModuleEnvironment(plugin_runner, server, issuer={"token": "a-wrong-token"}).assert_fails()
    assert ("does not accept the credential" in message, "a-wrong-token" in message) == (True, False)
    unavailable_kubeconfig = write_file(
        plugin_runner.directory / "down",
        build_kubeconfig("edge", cluster={"server": f"https://127.0.0.1:{reserve_port()}"}),
    )
    assert "'edge': The server did not answer" in plugin_runner.assert_fails(
        "access", path=str(unavailable_kubeconfig), managed_by="x"
    )
    assert "'prod'" in environment.assert_fails(context="prd")
    assert "no current context" in plugin_runner.assert_fails("access", managed_by="x")


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"grants": []}, "grants is empty"),
        ({"grants": None}, "grants is empty"),
        ({"prune": True}, "Give grants too"),
        ({"grants": [{**build_access_grant("ana", "view"), "namespaces": None}]}, "namespaces is empty"),
        ({"grants": [{**build_access_grant("ana", "view"), "namespaces": []}]}, "namespaces is empty"),
        ({"grants": [{**build_access_grant("ana", "view"), "namespaces": ""}]}, "namespaces is empty"),
        ({"grants": [build_access_grant("ana", "view", "")]}, "cannot be a namespace"),
        ({"grants": [build_access_grant("ana", "view", namespace="web")]}, "Did you mean namespaces?"),
        ({"grants": [build_access_grant("ana", "view", contexts=["prod"])]}, "no option 'contexts'"),
        ({"grants": [build_access_grant("ana", "view", kind="Role")]}, "only in a namespace"),
        ({"grants": [build_access_grant("ana", "clusterrole/view")]}, "cannot be the name of a role"),
        ({"grants": [build_access_grant("ana", None)]}, "role is required"),
        ({"grants": [{"people": [""], "role": "view"}]}, "only empty strings"),
        ({"grants": [{"people": ["a\x1bna"], "role": "view"}]}, "control or invisible character"),
        ({"revoke": [{}]}, "needs a person"),
        ({"revoke": [{"person": "ana", "host": None}]}, "neither may be empty"),
        ({"revoke": [{"person": "", "host": "laptop"}]}, "neither may be empty"),
        ({"state": "absent", "revoke": [{"person": "ana"}]}, "all access in the set"),
        ({"state": "absent", "grants": [build_access_grant("ana", "view")]}, "all access in the set"),
        ({"state": "absent", "grants": None}, "all access in the set"),
        ({"state": "absent", "revoke": None}, "all access in the set"),
        ({"state": "absent", "context": None}, "context is empty"),
    ],
    ids=str,
)
def test_invalid_options_are_rejected(plugin_runner, options, expected_message):
    assert expected_message in plugin_runner.assert_fails("access", managed_by="platform", **options)


def test_documented_examples_run(controller, server):
    page = controller.run_command("ansible-doc", "--json", "kubeconfig.kit.access").stdout
    tasks = yaml.safe_load(json.loads(page)["kubeconfig.kit.access"]["examples"])
    write_file(
        controller.home / ".kube" / "config",
        build_kubeconfig("prod", server.build_certificate_user("admin"), server.cluster),
    )
    run = controller.run_tasks(tasks, "--diff")
    assert [name for _host, name in run.changed] == [tasks[0]["name"], tasks[-1]["name"]]
    assert "+ben: edit in the namespace web" in run.output
    assert "system:serviceaccount:kit-platform:ben" in json.dumps(run[tasks[2]["name"]])


def test_module_runs_on_oldest_python(controller, plugin_runner, server):
    user = server.build_certificate_user("admin")
    environment = AccessModuleEnvironment(plugin_runner, server, issuer=user)
    controller.hosts["localhost"]["ansible_python_interpreter"] = str(find_old_python())
    tasks = [build_task("grant", "access", **environment.options, grants=[build_access_grant("ana", "view")])]
    run = controller.run_tasks(tasks, "-vvv", environment={"ROUTE": "module"})
    assert run["grant"]["changes"] == ["ana gets an account", "ana gains view in the whole cluster"]
    assert user["client-key-data"][40:80] not in run.output
    assert is_allowed(environment.issue_kubeconfig("ana"), "list pods")

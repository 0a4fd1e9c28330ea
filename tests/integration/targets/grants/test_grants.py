"""The identities and permissions that grants produce, and how the result reports them."""

from __future__ import annotations

import shutil

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._pki.jwt import format_rfc3339, get_token_expiry
from ansible_collections.kubeconfig.kit.tests.support.documents import get_fingerprint, write_file
from ansible_collections.kubeconfig.kit.tests.support.grants import filter_write_requests, is_allowed
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    DELIVER_TASK,
    build_grant,
    get_summary_lines,
    get_username,
    list_context_names,
    normalize_whitespace,
    read_token,
)
from ansible_collections.kubeconfig.kit.tests.support.hosts import IS_ROOT
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.playbooks import read_module_payloads
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port


def test_grants_on_two_clusters(environment):
    environment.variables |= {
        "sources": [environment.prod_source, environment.edge_source],
        "grants": [
            build_grant("*", "ana", "cluster-admin"),
            build_grant("prod", "ben cat", "view"),
            build_grant("edge*", "ben ci", "edit", "web", "db"),
        ],
        "targets": [
            environment.build_target("ana"),
            environment.build_target("ben", current_context="edge"),
            environment.build_target("runner", person="ci"),
        ],
    }
    with environment.prod.record_requests() as prod_requests, environment.edge.record_requests() as edge_requests:
        predicted = environment.run("--check", "--diff")
    assert filter_write_requests(prod_requests + edge_requests) == []
    assert not any(event["requestURI"].partition("?")[0].endswith("/token") for event in prod_requests + edge_requests)
    assert not environment.get_kubeconfig_path("ana").exists()
    assert "+ben: edit in the namespace web" in predicted.output

    run = environment.run()
    assert (
        run[DELIVER_TASK]["access"]
        == predicted[DELIVER_TASK]["access"]
        == [
            "prod, edge: ana gains cluster-admin in the whole cluster",
            "edge: ben gains edit in the namespace db",
            "edge: ben gains edit in the namespace web",
            "prod: ben gains view in the whole cluster",
            "prod: cat gains view in the whole cluster",
            "edge: ci gains edit in the namespace db",
            "edge: ci gains edit in the namespace web",
        ]
    )
    two_cluster_summary = "added prod, edge; new tokens for prod, edge"
    assert (
        get_summary_lines(run)
        == get_summary_lines(predicted)
        == [two_cluster_summary, two_cluster_summary, "added edge; new token for edge"]
    )
    assert " (ci): added edge" in run.output
    ana, ben, runner = map(environment.get_kubeconfig_path, ("ana", "ben", "runner"))
    assert [get_username(ana), get_username(ana, "edge"), get_username(runner, "edge")] == list(
        map(environment.get_account_username, ["ana", "ana", "ci"])
    )
    assert is_allowed(ana, "delete nodes --context=edge")
    assert is_allowed(ben, "list pods -A --context=prod")
    assert not is_allowed(ben, "create pods --context=prod")
    assert is_allowed(ben, "create pods")  # Uses the current context, whose namespace is the first one granted.
    assert not is_allowed(ben, "create pods -n=default")
    assert [get_kubectl_view(ben)["contexts"][name].get("namespace") for name in ("prod", "edge")] == [None, "web"]
    tokens = [read_token(path, name) for path in (ana, ben, runner) for name in list_context_names(path)]
    assert run[DELIVER_TASK]["run_again_by"] == format_rfc3339(min(map(get_token_expiry, tokens)))

    before = list(map(get_fingerprint, (ana, ben, runner)))
    remote_tmp = environment.controller.directory / "sent"
    environment.controller.hosts["bastion"]["ansible_remote_tmp"] = str(remote_tmp)
    with environment.prod.record_requests() as prod_requests, environment.edge.record_requests() as edge_requests:
        rerun = environment.run(environ={"ANSIBLE_KEEP_REMOTE_FILES": "1"})
    assert (
        rerun.changed,
        filter_write_requests(prod_requests + edge_requests),
        len(prod_requests),
        len(edge_requests),
    ) == (
        [],
        [],
        12,
        12,
    )
    assert len(read_module_payloads(remote_tmp)) == 1
    assert list(map(get_fingerprint, (ana, ben, runner))) == before
    assert rerun[DELIVER_TASK]["run_again_by"] == run[DELIVER_TASK]["run_again_by"]


def test_target_requires_explicit_person(environment):
    host = environment.hosts["laptop"]
    user = "deploy" if IS_ROOT else host.variables["ansible_user"]
    environment.controller.hosts["laptop"] |= host.unprivileged if IS_ROOT else {}
    del environment.variables["targets"]
    assert get_summary_lines(
        environment.run(hosts="laptop", grants=[build_grant("prod", f"{user} ci", "view")]), "laptop"
    ) == ["no targets"]
    targets = [{"person": "ci"}, {"path": str(host.get_kubeconfig_path("ben"))}]
    run = environment.run(hosts="laptop", targets=targets, fails=True, environ={"ANSIBLE_PIPELINING": "0"})
    assert "item 2 has neither owner nor person" in run.failures["laptop"]
    assert get_username(
        host.get_kubeconfig_path(user) if IS_ROOT else host.resolve_path("~/.kube/config")
    ) == environment.get_account_username("ci")
    assert environment.list_token_holders() == ["ci@laptop"]


def test_shared_source_is_delivered_unchanged_to_its_subjects(environment):
    shared = environment.write_source(
        "cloud", {"token": environment.edge.tokens["plugin"]}, environment.edge.cluster, share=True
    )
    own = environment.write_source(
        "mine", {"token": environment.edge.tokens["file"]}, environment.edge.cluster, share=True
    )
    grants = [build_grant("prod", "ana ben", "view"), {"people": ["ana"], "contexts": ["cloud"]}]
    with environment.edge.record_requests() as requests:
        environment.run(
            sources=[environment.prod_source, shared],
            grants=grants,
            targets=[environment.build_target("ana"), environment.build_target("ben", sources=[own])],
        )
    assert requests == []
    assert (
        list_context_names(environment.get_kubeconfig_path("ana")),
        list_context_names(environment.get_kubeconfig_path("ben")),
    ) == (["cloud", "prod"], ["mine", "prod"])
    assert (
        get_username(environment.get_kubeconfig_path("ana"), "cloud"),
        get_username(environment.get_kubeconfig_path("ben"), "mine"),
    ) == ("plugin", "file")

    # While both sources are unavailable, only contexts that are no longer granted are removed.
    missing_sources = [source | {"optional": True} for source in (shared, own)]
    for source in missing_sources:
        shutil.move(source["path"], f"{source['path']}.away")
    targets = [
        environment.build_target("ana", contexts=["*"]),
        environment.build_target("ben", sources=missing_sources[1:]),
    ]
    run = environment.run(sources=[environment.prod_source, missing_sources[0]], grants=grants[:1], targets=targets)
    assert (
        list_context_names(environment.get_kubeconfig_path("ana")),
        list_context_names(environment.get_kubeconfig_path("ben")),
    ) == (["prod"], ["mine", "prod"])
    assert "The shared credential of 'cloud' was removed from the files" in normalize_whitespace(run.output)


def test_set_migrates_from_shared_credentials_to_grants(environment):
    grants = environment.variables.pop("grants")
    targets = [environment.hosts["bastion"].build_target(person) for person in ("ana", "ben")]
    environment.run(sources=[environment.prod_source | {"share": True}], targets=targets)
    assert get_username(environment.get_kubeconfig_path("ben")) == "inline"
    run = environment.run(
        sources=[environment.prod_source], grants=grants, targets=environment.build_targets("ana ben")
    )
    assert get_username(environment.get_kubeconfig_path("ana")) == environment.get_account_username("ana")
    assert not any(
        environment.prod.tokens["inline"] in environment.get_kubeconfig_path(person).read_text()
        for person in ("ana", "ben")
    )
    assert "stays valid until you rotate it" in normalize_whitespace(run.output)
    assert get_summary_lines(run) == ["new token for prod", "removed prod; ben has no grants"]


def test_contexts_of_one_cluster_share_accounts(environment):
    by_name = environment.prod.cluster | {
        "server": f"https://localhost:{environment.prod.port}",
        "tls-server-name": "api.test",
    }
    environment.variables["grants"] = [
        build_grant("prod", "ana", "view", "web"),
        build_grant("vpn", "ana ben", "edit", "db"),
    ]
    sources = [environment.prod_source, environment.write_source("vpn", cluster=by_name)]
    assert (
        "same cluster_id"
        in environment.run(sources=sources, targets=environment.build_targets("ana ben"), fails=True).failures[
            "bastion"
        ]
    )
    environment.run(sources=[source | {"cluster_id": "main"} for source in sources])
    assert environment.run(sources=sources).changed == []  # The set's Namespace now records both contexts.
    run = environment.run(sources=[source | {"cluster_id": source["path"][-8:-5]} for source in sources], fails=True)
    assert ("lead to one cluster" in run.failures["bastion"], run.changed) == (True, [])
    environment.variables["sources"] = sources
    ana, ben = environment.get_kubeconfig_path("ana"), environment.get_kubeconfig_path("ben")
    assert is_allowed(ana, "create pods -n=db --context=prod")
    assert {name: body["namespace"] for name, body in get_kubectl_view(ana)["contexts"].items()} == {
        "prod": "web",
        "vpn": "db",
    }
    assert (list_context_names(ben), environment.list_token_holders()) == (["vpn"], ["ana@bastion", "ben@bastion"])

    environment.write_source("vpn", cluster=by_name | {"server": f"https://localhost:{reserve_port()}"})
    run = environment.run(fails=True)
    assert run.failures["bastion"].startswith("vpn: ")
    assert run.changed == []
    assert is_allowed(ben, "create pods")


def test_renamed_glob_source_retains_token(environment):
    environment.run(
        sources=[{"path": environment.prod_source["path"].replace("prod.yaml", "*.yaml"), "name": "k-{stem}"}]
    )
    token = read_token(environment.get_kubeconfig_path("ana"), "k-prod")
    renamed = environment.prod_source | {"name": "live", "rename_from": "k-prod"}
    environment.write_source(
        "prod", cluster=environment.prod.cluster | {"server": f"https://127.0.0.1:{reserve_port()}"}
    )
    environment.run(sources=[renamed], fails=True)
    assert list_context_names(environment.get_kubeconfig_path("ana")) == [
        "k-prod"
    ]  # Not renamed while the cluster is unavailable.
    missing = renamed | {"path": "missing.yaml", "optional": True}
    environment.run(sources=[missing], grants=[build_grant("live", "ana", "view")])
    assert list_context_names(environment.get_kubeconfig_path("ana")) == [
        "k-prod"
    ]  # Not renamed while the source is unavailable.
    environment.write_source("prod")
    environment.variables["sources"] = [renamed]
    run = environment.run()
    assert (
        list_context_names(environment.get_kubeconfig_path("ana")),
        get_kubectl_view(environment.get_kubeconfig_path("ana"))["current-context"],
    ) == (["live"], "live")
    assert read_token(environment.get_kubeconfig_path("ana"), "live") == token
    assert get_username(environment.get_kubeconfig_path("ana"), "live") == environment.get_account_username("ana")
    assert "the files" not in normalize_whitespace(run.output)


def test_issuer_with_exec_plugin(environment):
    credential = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
    plugin_output = write_file(
        environment.controller.directory / "answer",
        credential | {"status": {"token": environment.prod.tokens["plugin"]}},
    )
    plugin = {
        "apiVersion": credential["apiVersion"],
        "command": "cat",
        "args": [str(plugin_output)],
        "interactiveMode": "Never",
    }
    source = environment.write_source("prod", {"exec": plugin})
    assert "allow_exec" in environment.run(sources=[source], fails=True).failures["bastion"]
    environment.run(sources=[source | {"allow_exec": True}])
    assert get_username(environment.get_kubeconfig_path("ana")) == environment.get_account_username("ana")
    assert "exec" not in get_kubectl_view(environment.get_kubeconfig_path("ana"))["users"]["prod"]


def test_edited_binding_is_restored_and_deleted_role_is_reported(environment):
    for namespace in ("web", "db"):
        environment.run_admin_kubectl(
            "create", "role", environment.name, "--verb=list", "--resource=pods", f"-n={namespace}"
        )
    environment.run(
        grants=[
            build_grant("prod", "ana", "view"),
            build_grant("prod", "ben", environment.name, "web", "db", kind="Role"),
        ]
    )
    [binding] = environment.get_objects("clusterrolebindings")
    environment.run_admin_kubectl("patch", "clusterrolebinding", binding["metadata"]["name"], '-p={"subjects": null}')
    environment.run_admin_kubectl("delete", "role", environment.name, "-n=db")
    assert not is_allowed(environment.get_kubeconfig_path("ana"), "list pods")
    run = environment.run(
        "--diff", grants=[*environment.variables["grants"], build_grant("prod", "carl", "view")], fails=True
    )
    assert is_allowed(environment.get_kubeconfig_path("ana"), "list pods")
    assert run.failures["bastion"].count("grants nothing") == 1
    assert f"prod: There is no Role '{environment.name}' in the namespace 'db'" in run.failures["bastion"]
    assert run[DELIVER_TASK]["access"] == [
        "prod: ana keeps view in the whole cluster: its binding was edited, and is put back",
        "prod: carl gains view in the whole cluster",
    ]


def test_sets_in_one_file_are_independent(environment):
    first = environment.build_play()
    environment.variables |= {
        "managed_by": f"{environment.name}-b",
        "sources": [environment.prod_source | {"name": "other"}],
    }
    environment.controller.run_plays([first, environment.build_play()])
    ana = environment.get_kubeconfig_path("ana")
    assert get_username(ana, "other") == f"system:serviceaccount:kit-{environment.name}-b:ana"
    before = environment.get_objects("serviceaccounts,secrets,clusterrolebindings")
    environment.run(grants=[build_grant("*", "ben", "view")])
    assert (list_context_names(ana), get_username(ana)) == (["prod"], environment.get_account_username("ana"))
    assert environment.get_objects("serviceaccounts,secrets,clusterrolebindings") == before


@pytest.mark.parametrize("keywords", [{"strategy": "free"}, {"serial": 1}], ids=["free", "serial"])
def test_cluster_state_is_read_once_for_all_hosts(environment, keywords):
    play = environment.build_play("bastion,laptop", **keywords)
    with environment.prod.record_requests() as requests:
        run = environment.controller.run_plays([play], environ={"ANSIBLE_PIPELINING": "0"})
    assert sum(event["requestURI"].endswith("/kube-system") for event in requests) == 1
    assert run.output.count("prod: ana gains view") == 1
    assert environment.list_token_holders() == ["ana@bastion", "ana@laptop"]
    assert all(is_allowed(environment.get_kubeconfig_path("ana", host), "list pods") for host in ("bastion", "laptop"))

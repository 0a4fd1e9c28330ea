"""Invalid role variables change nothing, and never cause the issuer's credential to be delivered."""

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.grants import filter_write_requests, is_allowed
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    DELIVER_TASK,
    build_grant,
    get_username,
    list_context_names,
    normalize_whitespace,
    read_token,
)
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role, read_module_payloads

ANA, BEN = [build_grant("*", "ana", "view")], [build_grant("*", "ben", "view")]


def assert_untouched(environment, requests):
    assert filter_write_requests(requests) == []
    assert not any(environment.get_kubeconfig_path("ana", host).exists() for host in ("bastion", "laptop"))


def test_invalid_access_spec_changes_nothing(environment):
    cases = [
        ({"grants": None}, "distribute_grants"),
        ({"grants": []}, "distribute_grants is empty"),
        ({"grants": ""}, "distribute_grants"),
        ({"grants": [ANA[0] | {"namespaces": None}]}, "namespaces is empty"),
        ({"grants": [ANA[0] | {"people": None}]}, "people"),
        ({"grants": [ANA[0] | {"contexts": []}]}, "contexts"),
        ({"grants": [ANA[0] | {"role": None}]}, "role"),
        ({"grants": [build_grant("prd", "ana", "view")]}, "no context 'prd'"),
        ({"sources": []}, "distribute_sources is empty"),
        ({"sources": [environment.prod_source | {"remote_src": True}]}, "share: true"),
        ({"sources": [environment.write_source("weak", {"token": "not-known-there"})]}, "weak: "),
    ]
    plays = [
        environment.build_play(roles=[build_role(**environment.variables | change)], ignore_errors=True)
        for change, _expected_message in cases
    ]
    with environment.prod.record_requests() as requests:
        run = environment.controller.run_plays(plays)
    messages = [record["result"].get("msg", "") for record in run.records if record["task"] == DELIVER_TASK]
    for (change, expected_message), message in zip(cases, messages, strict=True):
        assert expected_message in message, change
    assert_untouched(environment, requests)


def test_invalid_grant_target_or_source_does_not_delay_revocation(environment):
    two_contexts = build_kubeconfig("a") | {
        "contexts": build_kubeconfig("a")["contexts"] + [{**build_kubeconfig("a")["contexts"][0], "name": "b"}]
    }
    cases = [
        ({"token_lifetime": None}, "token_lifetime"),
        ({"token_lifetme": "1h"}, "distribute_token_lifetime"),
        ({"targets": [environment.build_target("ana", person="")]}, "person"),
        ({"targets": [{"state": "absent"}]}, "whose tokens"),
        ({"targets": [environment.build_target("ana", sources=[environment.prod_source])]}, "share: true"),
        ({"grants": [*ANA, build_grant("*", "cat", "veiw")]}, "There is no ClusterRole 'veiw'"),
        ({"grants": [*ANA, build_grant("*", "cat", "view", "wbe")]}, "no such namespace"),
        ({"grants": [*ANA, build_grant("prdo", "cat", "view")]}, "no context 'prdo'"),
        ({"grants": [*ANA, {"people": ["cat"], "contexts": ["prod"]}]}, "role is required"),
        ({"sources": [{"content": two_contexts, "name": "x"}, environment.prod_source]}, "exactly one context"),
    ]
    del environment.variables["token_lifetime"]  # A misspelled variable is reported only if the correct one is unset.
    grant_play = environment.build_play(roles=[build_role(**environment.variables | {"grants": ANA + BEN})])
    plays = [
        play
        for change, _expected_message in cases
        for play in (
            grant_play,
            environment.build_play(roles=[build_role(**environment.variables | change)], ignore_errors=True),
        )
    ]
    results = [
        record["result"] for record in environment.controller.run_plays(plays).records if record["task"] == DELIVER_TASK
    ]
    for (change, expected_message), result in zip(cases, results[1::2], strict=True):
        assert expected_message in result.get("msg", ""), change
        assert result["access"] == [
            "prod: ben loses view in the whole cluster",
            "prod: ben loses the account and its tokens",
        ], change
    assert is_allowed(environment.get_kubeconfig_path("ana"), "list pods")


def test_task_failure_on_one_host_does_not_block_sources(environment):
    environment.variables["sources"] = [environment.prod_source, environment.edge_source]
    facts = write_file(environment.controller.directory / "facts" / "s1_bastion", {"__payload__": '{"omit": "x"}'})
    cache = {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(facts.parent)}
    environment.controller.hosts["laptop"]["probe"] = "set"
    for keywords, environ in (({}, cache), ({"environment": {"PROBE": "{{ probe }}"}}, {})):
        environment.variables["grants"] = ANA + BEN
        environment.run()
        environment.variables["grants"] = ANA
        play = environment.build_play("bastion,laptop", ignore_errors=True, **keywords)
        run = environment.controller.run_plays([play], "--forks=1", environ=environ)
        assert "prod, edge: ben loses the account and its tokens" in run.output


def test_misspelled_context_keeps_access_while_source_is_unavailable(environment):
    environment.run(
        grants=[*ANA, build_grant("prod", "ana", "edit", "web"), *BEN], targets=environment.build_targets("ana ben")
    )
    token, grants = read_token(environment.get_kubeconfig_path("ana")), [build_grant("prdo", "ana", "view"), *BEN]
    named, unnamed = ({"path": "gone.yaml", "optional": True, **keys} for keys in ({"name": "edge"}, {}))
    for unavailable_source, expected_message in (
        (named, "There is no context 'prdo'"),
        (unnamed, "cannot be checked while a source is unavailable"),
    ):
        run = environment.run(sources=[environment.prod_source, unavailable_source], grants=grants, fails=True)
        assert expected_message in run.failures["bastion"]
        assert "ana keeps view in the whole cluster" in run.failures["bastion"]
        assert read_token(environment.get_kubeconfig_path("ana")) == token
        assert (
            is_allowed(environment.get_kubeconfig_path("ana"), "list pods"),
            is_allowed(environment.get_kubeconfig_path("ana"), "create pods -n=web"),
        ) == (True, False)


@pytest.mark.parametrize(
    ("hosts", "limit"), [("bastion,laptop", "all"), ("bastion,laptop", "bastion"), ("bastion", "all")]
)
def test_differing_access_specs_are_rejected(environment, hosts, limit):
    del environment.variables["grants"]
    for host, grants in (("bastion", ANA), ("laptop", BEN)):
        environment.controller.hosts[host] |= {"distribute_grants": grants, "distribute_managed_by": environment.name}
    with environment.prod.record_requests() as requests:
        run = environment.run(f"--limit={limit}", hosts=hosts, fails=True)
    assert "different distribute_grants" in run.failures["bastion"]
    assert_untouched(environment, requests)


@pytest.mark.parametrize(
    ("grants", "hosts"),
    [
        (ANA, "bastion,laptop"),
        (ANA, "laptop"),
        ([{"people": ["ana"]}], "bastion,laptop"),
        ("{{ misspelt }}", "bastion,laptop"),
    ],
    ids=["same play", "other play", "invalid", "undefined"],
)
def test_host_without_grants_never_gets_issuer_credential(environment, grants, hosts):
    del environment.variables["grants"]
    environment.controller.hosts["bastion"] |= {"distribute_grants": grants, "distribute_managed_by": environment.name}
    run = environment.run(
        "--limit=laptop", hosts=hosts, targets=[environment.hosts["laptop"].build_target("ana")], fails=True
    )
    assert "would get the issuers' own credentials" in run.failures["laptop"]
    assert not environment.get_kubeconfig_path("ana", "laptop").exists()


def test_separate_plays_and_sets_may_have_different_grants(environment):
    del environment.variables["grants"]
    environment.controller.hosts["bastion"]["distribute_grants"] = ANA
    environment.controller.hosts["laptop"]["distribute_grants"] = ANA + BEN
    first = environment.build_play("bastion")
    environment.variables["managed_by"] = f"{environment.name}-b"
    environment.controller.run_plays([first, environment.build_play("laptop")])
    assert (
        get_username(environment.get_kubeconfig_path("ana", "laptop"))
        == f"system:serviceaccount:kit-{environment.name}-b:ana"
    )


def test_issuer_context_without_cluster_fails_and_retains_token(environment):
    environment.run()
    write_file(environment.controller.directory / "issuers" / "prod.yaml", build_kubeconfig("prod") | {"clusters": []})
    run = environment.run(fails=True)
    assert "prod" in run.failures["bastion"]
    assert get_username(environment.get_kubeconfig_path("ana")) == environment.get_account_username("ana")


@needs_root
def test_missing_grants_do_not_deliver_issuer_credential(environment):
    environment.run()
    grants = environment.variables.pop("grants")
    run = environment.run(grant=grants, targets=environment.build_targets("ana ben"), fails=True)
    assert "distribute_grants" in run.failures["bastion"]
    del environment.variables["grant"]
    remote_tmp = environment.controller.directory / "sent"
    environment.controller.hosts["bastion"]["ansible_remote_tmp"] = str(remote_tmp)
    run = environment.run(fails=True, environ={"ANSIBLE_KEEP_REMOTE_FILES": "1"})
    assert run.failures["bastion"].count("set distribute_grants") == 2
    assert (get_username(environment.get_kubeconfig_path("ana")), environment.get_kubeconfig_path("ben").exists()) == (
        environment.get_account_username("ana"),
        False,
    )
    assert [environment.prod.tokens["inline"] in payload for payload in read_module_payloads(remote_tmp)] == [False]
    run = environment.run(sources=[environment.prod_source | {"share": True}])
    assert get_username(environment.get_kubeconfig_path("ana")) == "inline"
    assert "The tokens for 'prod' were removed from the files" in normalize_whitespace(run.output)


def test_role_does_not_restrict_shared_secret(environment):
    admin = environment.write_source(
        "cloud", {"token": environment.edge.tokens["plugin"]}, environment.edge.cluster, share=True
    )
    plugin = {"exec": {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "aws"}}
    sources = [
        environment.prod_source,
        admin,
        environment.write_source("eks", plugin, environment.edge.cluster, share=True),
    ]
    grants = [build_grant("*", "ana", "view", "web"), {"people": ["ben"], "contexts": ["cloud"]}]
    grants.append({"people": ["carl"], "contexts": ["cloud"], "namespaces": ["web"]})
    run = environment.run(sources=sources, grants=grants, targets=environment.build_targets("ana ben carl"), fails=True)
    assert not environment.get_kubeconfig_path("carl").exists()
    assert "'cloud' is shared with its secret" in run.failures["bastion"]
    assert (
        list_context_names(environment.get_kubeconfig_path("ana")),
        list_context_names(environment.get_kubeconfig_path("ben")),
    ) == (["eks", "prod"], ["cloud"])
    assert "eks: shared as it is, so the role view does not apply there" in run[DELIVER_TASK]["summary"]


def test_issuer_without_permissions_writes_nothing(environment):
    environment.run()
    viewer = environment.write_source("prod", {"token": read_token(environment.get_kubeconfig_path("ana"))})
    with environment.prod.record_requests() as requests:
        run = environment.run(sources=[viewer], grants=ANA + BEN, fails=True)
    assert run.failures["bastion"].startswith("prod: ")
    assert f"list secrets in the namespace 'kit-{environment.name}'" in run.failures["bastion"]
    assert (filter_write_requests(requests), get_username(environment.get_kubeconfig_path("ana"))) == (
        [],
        environment.get_account_username("ana"),
    )

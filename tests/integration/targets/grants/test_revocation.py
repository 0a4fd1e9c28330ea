"""Access is revoked at the API server, even when hosts or other clusters are unavailable."""

from __future__ import annotations

from ansible_collections.kubeconfig.kit.plugins.module_utils._pki.jwt import format_rfc3339, get_token_expiry
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.grants import is_allowed, is_denied, wait_until_unauthorized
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
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port


def test_removed_person_is_revoked_while_host_and_other_cluster_are_unavailable(environment):
    hosts = environment.controller.hosts
    hosts["bastion"]["targets"], hosts["laptop"]["targets"] = (
        environment.build_targets("ana"),
        [environment.build_target("ben", current_context="prod")],
    )
    initial_grants = [build_grant("*", "ana ben", "view")]
    environment.run(
        hosts="bastion,laptop",
        sources=[environment.edge_source, environment.prod_source],
        grants=initial_grants,
        targets="{{ targets }}",
    )
    ana, ben = environment.get_kubeconfig_path("ana"), environment.copy_kubeconfig("ben", "laptop")
    assert is_allowed(ben, "list pods")  # Puts the token in the server's authentication cache.

    environment.make_host_unreachable("laptop")
    environment.make_host_unreachable("edge-1")
    run = environment.run(
        "--limit=bastion", hosts="bastion,laptop", grants=[build_grant("*", "ana", "view")], fails=True
    )
    assert is_denied(ben, "list pods")
    assert wait_until_unauthorized(ben, timeout=15)
    assert "edge-1" in run.failures["bastion"]
    assert run[DELIVER_TASK]["access"] == [
        "prod: ben loses view in the whole cluster",
        "prod: ben loses the account and its tokens",
    ]
    assert [get_username(ana), get_username(ana, "edge")] == [environment.get_account_username("ana")] * 2

    # The only host within --limit is unreachable, and so is prod.
    environment.make_host_reachable("edge-1")
    environment.write_source(
        "prod", cluster=environment.prod.cluster | {"server": f"https://127.0.0.1:{reserve_port()}"}
    )
    run = environment.run("--limit=laptop", hosts="bastion,laptop", fails=True)
    assert "prod: " in run.failures["laptop"]
    assert is_denied(ben, "list pods --context=edge")
    assert environment.list_token_holders(environment.edge) == ["ana@bastion"]

    environment.write_source("prod")
    environment.make_host_reachable("laptop")
    run = environment.run(hosts="laptop")
    assert get_summary_lines(run, "laptop") == ["removed edge, prod; ben has no grants"]
    assert "were removed from the files" not in normalize_whitespace(run.output)
    environment.run(hosts="laptop", grants=initial_grants)
    assert is_allowed(environment.get_kubeconfig_path("ben", "laptop"), "list pods")
    assert wait_until_unauthorized(ben, context="prod")


def test_ignore_unreachable_ignores_only_host_errors(environment):
    environment.make_host_unreachable("laptop")
    environment.controller.run_plays([environment.build_play("laptop", ignore_unreachable=True)])
    environment.write_source(
        "prod", cluster=environment.prod.cluster | {"server": f"https://127.0.0.1:{reserve_port()}"}
    )
    run = environment.controller.run_plays([environment.build_play("laptop", ignore_unreachable=True)], fails=True)
    assert "prod: The server did not answer" in run.failures["laptop"]


def test_unavailable_cluster_retains_its_entries(environment):
    environment.run(
        sources=[environment.prod_source, environment.edge_source],
        grants=[build_grant("*", "ana ben", "view")],
        targets=environment.build_targets("ana ben"),
    )
    ben = environment.copy_kubeconfig("ben")
    environment.variables["grants"] = [build_grant("*", "ana carl", "view")]
    with environment.edge.stop_temporarily():
        run = environment.run(targets=environment.build_targets("ana ben carl"), fails=True)
        assert "edge: The server did not answer" in run.failures["bastion"]
        assert "Not revoked: ben may still hold a token for edge" in run.failures["bastion"]
        assert get_summary_lines(run) == [
            "no change",
            "removed prod, edge; ben has no grants",
            "added prod; new token for prod",
        ]
        assert wait_until_unauthorized(ben, context="prod")
        optional = environment.run(
            sources=[environment.prod_source, environment.edge_source | {"optional": True}], token_lifetime="2d"
        )
        assert "[WARNING]: edge: " in optional.output
        assert optional[DELIVER_TASK]["run_again_by"] == format_rfc3339(
            get_token_expiry(read_token(environment.get_kubeconfig_path("ana"), "edge"))
        )
    environment.run()
    assert (
        wait_until_unauthorized(ben, context="edge"),
        get_username(environment.get_kubeconfig_path("carl"), "edge"),
    ) == (True, environment.get_account_username("carl"))


def test_absent_target_revokes_its_tokens_on_unreachable_host(environment):
    second = environment.build_target("ana") | {"path": "~/.kube/second" if IS_ROOT else "~/ana/.kube/second"}
    environment.run(
        hosts="bastion,laptop",
        targets=[environment.build_target("ana"), second, environment.build_target("runner", person="ana")],
    )
    environment.make_host_unreachable("laptop")
    runner = environment.hosts["laptop"].build_target("runner", state="absent") | ({} if IS_ROOT else {"person": "ana"})
    run = environment.run(hosts="laptop", targets=[second | {"state": "absent"}, runner], fails=True)
    assert get_summary_lines(run, "laptop")[1:] == ["ended the token for prod"] * 2
    assert wait_until_unauthorized(environment.get_kubeconfig_path("runner", "laptop"), context="prod")
    assert wait_until_unauthorized(environment.get_kubeconfig_path("ana", "laptop").with_name("second"), context="prod")
    assert environment.list_token_holders() == ["ana@bastion"] * 3 + ["ana@laptop"]
    assert (
        get_username(environment.get_kubeconfig_path("ana", "laptop"))
        == get_username(environment.get_kubeconfig_path("runner"))
        == environment.get_account_username("ana")
    )

    old_kubeconfig = environment.copy_kubeconfig("ana")
    predicted = environment.run("--check", targets=[environment.build_target("ana", state="absent")])
    assert (
        get_summary_lines(environment.run())
        == get_summary_lines(predicted)
        == ["removed prod; ended the token for prod"]
    )
    assert wait_until_unauthorized(old_kubeconfig, context="prod")


def test_narrowed_contexts_revoke_token_but_removed_source_does_not(environment):
    environment.run(
        sources=[environment.prod_source, environment.edge_source],
        grants=[build_grant("*", "ana ben", "view")],
        targets=environment.build_targets("ana ben"),
    )
    ana, ben = environment.copy_kubeconfig("ana"), environment.copy_kubeconfig("ben")
    environment.variables["targets"] = [
        environment.build_target("ana"),
        environment.build_target("ben", contexts=["prod"]),
    ]
    assert environment.run(prune=False).changed == []
    assert get_summary_lines(environment.run(prune=True)) == ["no change", "removed edge; ended the token for edge"]
    assert wait_until_unauthorized(ben, context="edge")

    run = environment.run(sources=[environment.prod_source])
    assert list_context_names(environment.get_kubeconfig_path("ana")) == ["prod"]
    assert "The tokens for 'edge' were removed from the files" in normalize_whitespace(run.output)
    assert "state: absent" in normalize_whitespace(run.output)
    assert get_username(ana, "edge") == environment.get_account_username("ana")


def test_access_is_revoked_without_pruning_file(environment):
    environment.run(prune=False)
    run = environment.run(grants=[build_grant("*", "ben", "view")])
    assert (
        list_context_names(environment.get_kubeconfig_path("ana")),
        wait_until_unauthorized(environment.get_kubeconfig_path("ana")),
    ) == (["prod"], True)
    assert run[DELIVER_TASK]["run_again_by"] == ""


def test_changing_target_person_revokes_previous_token(environment):
    environment.run(
        grants=[build_grant("*", "ci CD@example.com", "view")],
        targets=[environment.build_target("runner", person="ci")],
    )
    old_kubeconfig = environment.copy_kubeconfig("runner")
    environment.run(targets=[environment.build_target("runner", person="CD@example.com")])
    assert wait_until_unauthorized(old_kubeconfig, context="prod")
    assert get_username(environment.get_kubeconfig_path("runner")).startswith(
        environment.get_account_username("cd-example-com--")
    )
    assert environment.run().changed == []


def test_split_directory_target(environment):
    directory = environment.get_kubeconfig_path("ana").parent / "clusters"
    target = environment.build_target("ana", split=True) | {
        "path": "~/.kube/clusters" if IS_ROOT else "~/ana/.kube/clusters"
    }
    environment.run(sources=[environment.prod_source, environment.edge_source], targets=[target])
    assert [get_username(directory / f"{name}.yaml", name) for name in ("prod", "edge")] == [
        environment.get_account_username("ana")
    ] * 2
    assert environment.run().changed == []

    (directory / "edge.yaml").unlink()
    renamed = environment.prod_source | {"name": "live", "rename_from": "prod"}
    environment.run(sources=[renamed, environment.edge_source], targets=[target | {"contexts": ["live"]}])
    assert [path.name for path in directory.iterdir()] == ["live.yaml"]
    assert get_username(directory / "live.yaml", "live") == environment.get_account_username("ana")
    assert (environment.list_token_holders(), environment.list_token_holders(environment.edge)) == (["ana@bastion"], [])


@needs_root
def test_exclusive_revokes_tokens_of_unlisted_users(environment):
    environment.run(
        grants=[build_grant("*", "ana ben", "view")], targets=environment.build_targets("ana ben"), exclusive=True
    )
    ben = environment.copy_kubeconfig("ben")
    run = environment.run(targets=environment.build_targets("ana"))
    assert get_summary_lines(run) == ["no change", "removed prod; ended the token for prod"]
    assert wait_until_unauthorized(ben, context="prod")
    assert get_username(environment.get_kubeconfig_path("ana")) == environment.get_account_username("ana")

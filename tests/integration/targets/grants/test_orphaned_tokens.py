"""Tokens that stay valid after a change to the play are reported, and one user's file cannot affect another's."""

from __future__ import annotations

import json
import re

from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.grants import is_allowed, wait_until_unauthorized
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    DELIVER_TASK,
    build_grant,
    get_summary_lines,
    get_username,
    normalize_whitespace,
    read_token,
)


def test_removed_target_and_host_are_reported_with_revoke_hint(environment):
    environment.run(
        hosts="bastion,laptop",
        grants=[build_grant("*", "ana ben", "view")],
        targets=environment.build_targets("ana ben"),
    )
    del environment.controller.hosts["laptop"]
    warnings = normalize_whitespace(environment.run(targets=environment.build_targets("ana")).output)
    assert "/ben/.kube/config is no longer a target, and its tokens for ben are still valid" in warnings
    hint = re.search(r"The host laptop is not in the inventory, and its tokens for ana, ben .*? -e '(.*?)'", warnings)
    assert json.loads(hint[1]) == {"distribute_revoke": [{"host": "laptop"}]}
    environment.run(
        "-e", hint[1], targets=[environment.build_target("ana"), environment.build_target("ben", state="absent")]
    )
    assert environment.list_token_holders() == ["ana@bastion"]
    assert "still valid" not in normalize_whitespace(environment.run().output)


def test_absent_target_revokes_its_tokens_after_host_rename(environment):
    environment.run(grants=[build_grant("*", "ana ben", "view")], targets=environment.build_targets("ana ben"))
    ben = environment.copy_kubeconfig("ben")
    environment.controller.hosts["gateway"] = environment.controller.hosts.pop("bastion")
    environment.run(
        hosts="gateway", targets=[environment.build_target("ana", state="absent"), environment.build_target("ben")]
    )
    assert environment.list_token_holders() == ["ben@bastion", "ben@gateway"]
    assert is_allowed(ben, "list pods")  # A running process may still use the old token.
    environment.run(hosts="gateway", targets=[environment.build_target("ben", state="absent")])
    assert environment.list_token_holders() == []


def test_source_moved_to_other_cluster_warns_about_old_tokens(environment):
    environment.run()
    old = environment.copy_kubeconfig("ana")
    run = environment.run(
        sources=[
            environment.write_source("prod", {"token": environment.edge.tokens["inline"]}, environment.edge.cluster)
        ]
    )
    assert "the cluster that issued them is no longer among the sources" in normalize_whitespace(run.output)
    assert is_allowed(old, "list pods")


def test_renamed_set_is_reported_on_every_run(environment):
    environment.run()
    renamed = {"managed_by": f"{environment.name}-new", "on_conflict": "replace"}
    for _run in range(2):
        assert f"also have access through the set '{environment.name}'" in normalize_whitespace(
            environment.run(**renamed).output
        )


def test_deleted_file_tokens_are_revoked_and_reported(environment):
    environment.run()
    old = environment.copy_kubeconfig("ana")
    environment.get_kubeconfig_path("ana").unlink()
    for run in (environment.run("--check"), environment.run()):
        assert run[DELIVER_TASK]["targets"][0]["tokens_ended"] == ["prod"]
        assert get_summary_lines(run)[0].endswith("its earlier token for prod was no longer in it")
    assert (wait_until_unauthorized(old), environment.list_token_holders()) == (True, ["ana@bastion"])


@needs_root
def test_symlink_to_other_target_fails_only_its_owner(environment):
    environment.run(grants=[build_grant("*", "ana ben", "view")], targets=environment.build_targets("ben ana"))
    old = read_token(environment.get_kubeconfig_path("ana"))
    environment.get_kubeconfig_path("ben").unlink()
    environment.get_kubeconfig_path("ben").symlink_to("/var/home/ana/.kube/config")
    environment.hosts["bastion"].chown_home("ben")
    run = environment.run(token_lifetime="2d", fails=True)
    assert get_summary_lines(run) == ["failed", "renewed the token for prod"]
    assert "another target's file" in run.failures["bastion"]
    assert (
        read_token(environment.get_kubeconfig_path("ana")) != old,
        get_username(environment.get_kubeconfig_path("ana")),
    ) == (True, environment.get_account_username("ana"))

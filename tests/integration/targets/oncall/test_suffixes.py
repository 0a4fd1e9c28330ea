"""The account and context that are derived from a grant's `suffix`."""

from __future__ import annotations

from pathlib import Path

from ansible_collections.kubeconfig.kit.tests.support.deadlines import (
    HOUR_SECONDS,
    MINUTE_SECONDS,
    build_on_call_grant,
    format_future_timestamp,
)
from ansible_collections.kubeconfig.kit.tests.support.documents import get_fingerprint
from ansible_collections.kubeconfig.kit.tests.support.grants import is_allowed
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    DELIVER_TASK,
    build_grant,
    get_username,
    list_context_names,
)
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port


def test_inapplicable_suffix_or_deadline_is_rejected(environment):
    until = format_future_timestamp(HOUR_SECONDS)
    shared = environment.write_source("lab", {"token": "shared"}, share=True)
    grants = [
        build_on_call_grant("ana", until),
        build_grant("prod-oncall", "ben", "view"),
        build_grant("prod", "ben", "cluster-admin", suffix="admin"),
        build_grant("prod", "ben-admin", "view"),
        {"people": ["carl"], "contexts": ["lab"], "until": until},
    ]
    sources = [environment.prod_source, environment.write_source("prod-oncall"), shared]
    targets = [*environment.build_targets("ana ben carl"), environment.build_target("runner", person="ben-admin")]
    message = environment.run(sources=sources, grants=grants, targets=targets, fails=True)[DELIVER_TASK]["msg"]
    assert "item 1: suffix 'oncall' would create the context 'prod-oncall', and that name is taken" in message
    assert "item 5: 'lab' has share: true, so until and suffix cannot apply" in message
    assert (
        list_context_names(environment.get_kubeconfig_path("ana"))
        == list_context_names(environment.get_kubeconfig_path("carl"))
        == []
    )
    assert len(environment.get_objects("serviceaccounts")) == 3
    assert get_username(environment.get_kubeconfig_path("ben"), "prod-oncall") == environment.get_account_username(
        "ben"
    )
    assert is_allowed(environment.get_kubeconfig_path("ben"), "delete nodes --context=prod-admin")
    assert get_username(environment.get_kubeconfig_path("runner")) == environment.get_account_username("ben-admin")
    assert not is_allowed(environment.get_kubeconfig_path("runner"), "delete nodes --context=prod")


def test_suffixed_context_expires_while_cluster_or_source_is_unavailable(environment):
    """The context is unchanged until the deadline, and is then removed without contacting the cluster."""
    person_names = "ana ben carl runner"
    grants = [
        build_grant("*", "ana", "view"),
        build_grant("prod", "ben carl runner", "view"),
        build_on_call_grant(person_names, format_future_timestamp(HOUR_SECONDS)),
    ]
    targets = [
        environment.build_target("ana"),
        environment.build_target(
            "ben", path=environment.build_target("ben").get("path", "~/.kube/config") + ".d", split=True
        ),
        environment.build_target("carl", contexts=["prod", "prod-oncall"], current_context="prod-oncall"),
        environment.build_target("runner"),
    ]
    prod, lab = environment.prod_source | {"name": "prod", "optional": True}, environment.edge_source
    renewal = environment.run(sources=[prod, lab], grants=grants, targets=targets)[DELIVER_TASK]["run_again_by"]
    directory = environment.get_kubeconfig_path("ben").with_name("config.d")
    assert sorted(path.name for path in directory.iterdir()) == ["prod-oncall.yaml", "prod.yaml"]
    assert is_allowed(directory / "prod-oncall.yaml", "delete nodes")
    assert not is_allowed(directory / "prod.yaml", "delete nodes")
    files = [*directory.iterdir(), *map(environment.get_kubeconfig_path, ("ana", "carl", "runner"))]
    before = list(map(get_fingerprint, files))

    unavailable_cluster_run = environment.run(
        sources=[prod | {"issuer_server": f"https://127.0.0.1:{reserve_port()}"}, lab]
    )
    Path(prod["path"]).unlink()
    unavailable_source_run = environment.run(sources=[prod, lab])
    assert list(map(get_fingerprint, files)) == before
    assert (
        unavailable_cluster_run[DELIVER_TASK]["run_again_by"]
        == unavailable_source_run[DELIVER_TASK]["run_again_by"]
        == renewal
    )

    environment.run_with_clock_offset(HOUR_SECONDS + MINUTE_SECONDS)
    assert [path.name for path in directory.iterdir()] == ["prod.yaml"]
    assert (
        list_context_names(environment.get_kubeconfig_path("carl"))
        == list_context_names(environment.get_kubeconfig_path("runner"))
        == ["prod"]
    )
    assert list_context_names(environment.get_kubeconfig_path("ana")) == ["edge", "prod"]

"""Grants with `until` in the role. The target `deadline` shows that the server refuses an expired token in time."""

from __future__ import annotations

from ansible_collections.kubeconfig.kit.tests.support.deadlines import (
    DAY_SECONDS,
    HOUR_SECONDS,
    MINUTE_SECONDS,
    build_on_call_grant,
    expires_at_deadline,
    format_future_timestamp,
    format_timestamp,
    get_token_expiry,
    parse_timestamp,
)
from ansible_collections.kubeconfig.kit.tests.support.grants import is_allowed, wait_until_unauthorized
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    DELIVER_TASK,
    build_grant,
    get_summary_lines,
    get_username,
    list_context_names,
    normalize_whitespace,
    read_token,
)
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view


def test_on_call_grant_lifecycle(environment, expect_revoked):
    until = format_future_timestamp(8 * HOUR_SECONDS)
    environment.variables["token_lifetime"] = "30d"
    grants = [
        build_grant("prod", "ana ben carl", "view"),
        build_on_call_grant("ana ben carl runner", until, reason="INC-42"),
    ]
    targets = [
        environment.build_target("ana"),
        environment.build_target("ben", contexts=["prod", "prod-oncall"]),
        environment.build_target("carl", current_context="prod-oncall"),
        environment.build_target("runner", contexts=["prod-oncall"], current_context="prod-oncall"),
    ]
    ana, ben, carl, runner = map(environment.get_kubeconfig_path, ("ana", "ben", "carl", "runner"))
    plan = environment.run("--check", grants=grants, targets=targets)[DELIVER_TASK]["access"]
    assert f"prod: ana (oncall) gains cluster-admin in the whole cluster until {until} (INC-42)" in plan
    result = environment.run()[DELIVER_TASK]
    assert result["access"] == plan
    assert is_allowed(ana, "delete nodes --context=prod-oncall")
    assert not is_allowed(ana, "delete nodes --context=prod")
    assert get_kubectl_view(ana)["current-context"] == "prod"
    assert all(expires_at_deadline(until, path) for path in (ana, ben, carl, runner))
    assert result["run_again_by"] == format_timestamp(min(get_token_expiry(path, "prod") for path in (ana, ben, carl)))

    late = environment.run_with_clock_offset(8 * HOUR_SECONDS - 5 * MINUTE_SECONDS)
    assert (late.changed, late[DELIVER_TASK]["warnings"][1:]) == ([], [])

    copy, permanent_token = environment.copy_kubeconfig("ana"), read_token(ana)
    after = environment.run_with_clock_offset(8 * HOUR_SECONDS + MINUTE_SECONDS)
    assert (
        f"grant of cluster-admin to ana, ben, carl, runner expired at {until}, and can be deleted"
        in normalize_whitespace(after.output)
    )
    assert list(map(list_context_names, (ana, ben, carl))) == [["prod"]] * 3
    assert list_context_names(runner) == []
    assert get_kubectl_view(carl)["current-context"] != "prod-oncall"
    assert read_token(ana) == permanent_token
    assert len(environment.get_objects("serviceaccounts")) == len(environment.get_objects("clusterrolebindings")) == 3
    expect_revoked(copy, "prod-oncall")


def test_changed_deadline_replaces_tokens(environment, expect_revoked):
    """`until` is advanced for ana, postponed for ben, added for carl and removed for runner."""
    first, advanced, postponed = (format_future_timestamp(hours * HOUR_SECONDS) for hours in (8, 2, 12))
    person_names = ("ana", "ben", "carl", "runner")

    def build_grants(*untils):
        return [
            build_grant("prod", person, "view", **({"until": until} if until else {}))
            for person, until in zip(person_names, untils, strict=True)
        ]

    environment.run(
        grants=build_grants(first, first, None, first), targets=environment.build_targets(" ".join(person_names))
    )
    copies = {person: environment.copy_kubeconfig(person) for person in person_names}
    result = environment.run(grants=build_grants(advanced, postponed, first, None))[DELIVER_TASK]
    assert {
        f"prod: ana now has view in the whole cluster until {advanced}, instead of until {first}",
        f"prod: carl now has view in the whole cluster until {first}, instead of permanently",
        f"prod: runner now has view in the whole cluster permanently, instead of until {first}",
    } <= set(result["access"])
    for person, until in (("ana", advanced), ("ben", postponed), ("carl", first)):
        assert expires_at_deadline(until, environment.get_kubeconfig_path(person), "prod")
    assert (
        result["run_again_by"]
        == format_timestamp(get_token_expiry(environment.get_kubeconfig_path("runner"), "prod"))
        > postponed
    )
    expect_revoked(copies["ana"])
    expect_revoked(copies["carl"])
    assert get_username(copies["ben"]) == environment.get_account_username("ben")


def test_shortened_token_is_renewed_until_deadline(environment):
    """edge limits tokens to two days. ben's first token expires too close to `until` to issue another."""
    until, ben_until = (
        format_future_timestamp(3 * DAY_SECONDS),
        format_future_timestamp(2 * DAY_SECONDS + 7 * MINUTE_SECONDS),
    )
    grants = [build_on_call_grant("ana", until, "edge"), build_on_call_grant("ben", ben_until, "edge")]
    first = environment.run(
        sources=[environment.edge_source],
        grants=grants,
        targets=environment.build_targets("ana ben"),
        token_lifetime="90d",
    )
    assert "the server shortened" in normalize_whitespace(first.output)
    assert parse_timestamp(first[DELIVER_TASK]["run_again_by"]) == parse_timestamp(ben_until) - 12 * MINUTE_SECONDS

    # Only the role's clock is advanced, so the requested lifetime shows when the tokens would expire.
    second = environment.run_with_clock_offset(DAY_SECONDS + 12 * HOUR_SECONDS)
    assert get_summary_lines(second) == ["renewed the token for edge-oncall"] * 2
    for person, deadline in (("ana", until), ("ben", ben_until)):
        assert expires_at_deadline(
            format_timestamp(parse_timestamp(deadline) - DAY_SECONDS - 12 * HOUR_SECONDS),
            environment.get_kubeconfig_path(person),
            "edge-oncall",
        )


def test_imminent_deadline_gets_no_token(environment):
    until = format_future_timestamp(9 * MINUTE_SECONDS)
    grants = [build_grant("prod", "ana", "view"), build_on_call_grant("ana ben", until)]
    targets = [
        environment.build_target("ana"),
        environment.build_target("ben", contexts=["prod-oncall"], current_context="prod-oncall"),
    ]
    for arguments in (["--check"], []):
        run = environment.run(*arguments, grants=grants, targets=targets)
        assert f"ana gets no new token for prod-oncall: until is {until}, and a token requires" in normalize_whitespace(
            run.output
        )
        assert all("no token for prod-oncall, whose deadline is too near" in line for line in get_summary_lines(run))
    assert list_context_names(environment.get_kubeconfig_path("ana")) == ["prod"]
    assert environment.list_token_holders() == ["ana@bastion"]


def test_mixed_deadlines_are_rejected(environment, expect_revoked):
    until, permanent_grant = format_future_timestamp(8 * HOUR_SECONDS), build_grant("prod", "ana ben", "view")
    environment.run(grants=[permanent_grant], targets=environment.build_targets("ana ben carl"))
    copy, ben_token = environment.copy_kubeconfig("ana"), read_token(environment.get_kubeconfig_path("ben"))
    environment.variables["grants"] = [permanent_grant, build_grant("prod", "ana carl", "edit", "web", until=until)]
    message = environment.run(fails=True)[DELIVER_TASK]["msg"]
    assert "The grants of ana do not all have the same until" in message
    assert "suffix: oncall" in message
    assert expires_at_deadline(until, environment.get_kubeconfig_path("ana"), "prod")
    assert is_allowed(environment.get_kubeconfig_path("ana"), "list pods -A")
    assert not is_allowed(environment.get_kubeconfig_path("ana"), "create pods -n=web")
    assert is_allowed(environment.get_kubeconfig_path("carl"), "create pods -n=web")
    assert read_token(environment.get_kubeconfig_path("ben")) == ben_token
    expect_revoked(copy)


def test_invalid_grant_does_not_delay_deadline(environment):
    """ana's role and ben's context are misspelled. carl's grant is removed, but an invalid grant may refer to it."""
    first, advanced = format_future_timestamp(3 * HOUR_SECONDS), format_future_timestamp(HOUR_SECONDS)
    environment.run(
        grants=[build_on_call_grant("ana ben carl", first)], targets=environment.build_targets("ana ben carl")
    )
    copies = [environment.copy_kubeconfig("ana"), environment.copy_kubeconfig("ben")]
    environment.variables["grants"] = [
        build_on_call_grant("ana", advanced) | {"role": "cluster-admn"},
        build_on_call_grant("ben", advanced, "prd"),
        build_grant("prd", "carl", "cluster-admin", suffix="oncall"),
    ]
    environment.run(fails=True)
    assert expires_at_deadline(advanced, environment.get_kubeconfig_path("ana"))
    assert expires_at_deadline(first, environment.get_kubeconfig_path("carl"))
    assert all(wait_until_unauthorized(copy, context="prod-oncall") for copy in copies)
    environment.run_with_clock_offset(3 * HOUR_SECONDS + MINUTE_SECONDS, fails=True)
    assert environment.get_objects("serviceaccounts,clusterrolebindings") == []
    assert [list_context_names(environment.get_kubeconfig_path(person)) for person in ("ana", "ben", "carl")] == [
        []
    ] * 3

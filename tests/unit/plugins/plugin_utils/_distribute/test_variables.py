"""The scope of errors in the role's variables, and the access specs that are rejected before any change."""

from __future__ import annotations

import pytest

KUBECONFIG = "{clusters: [{name: c, cluster: {server: 'https://SERVER'}}], users: [{name: u, user: {token: TOKEN}}]}"
RANDOM = "{{ 1000000000 | random }}"


def build_grant_variables(*people, **keys):
    return {"distribute_grants": [{"people": list(people), "contexts": ["*"], "role": "view", **keys}]}


def build_target_variables(*items):
    return {"distribute_targets": list(items)}


def list_target_persons(options):
    return [target.person for target in options.targets]


@pytest.mark.parametrize(
    "variable_name",
    ["distribute_grant", "distibute_grants", "distribute_grnats", "Distribute_Grants", "distributed_grants"],
)
def test_grants_variable_typo_fails_instead_of_sharing_credentials(build_play, variable_name):
    assert (
        f"distribute_grants is not set, but {variable_name} is"
        in build_play({"distribute_grants": None, variable_name: []}).read_options()
    )


def test_other_variable_typo_does_not_block_revocation(build_play):
    options = build_play({"distribute_token_lifetme": "1h"}).read_options()
    assert "distribute_token_lifetime is not" in options.errors[0]
    assert (options.targets, len(options.grants)) == ([], 1)


def test_unrelated_variable_names_are_not_typos(build_play):
    names = ["result", "read", "hosts", "grant", "remote", "groups", "resources", "targets_extra", "token"]
    play = build_play({f"distribute_{name}": 1 for name in names}, facts={"a": {"distribute_prunes": 1}})
    assert play.read_options().errors == []


@pytest.mark.parametrize(
    ("invalid_target", "expected_message"),
    [
        ({}, "neither owner nor person"),
        ({"path": "/home/ben/.kube/config"}, "neither owner nor person"),
        ({"owner": "{{ nobody_set_this }}"}, "item 1: owner cannot be templated"),
        ({"owner": "cat", "token_lifetime": 5}, "token_lifetime must be"),
        ({"owner": 668}, "Put the name in quotes"),
        ({"owners": None}, "owners is null"),
        ({"owners": ["cat"], "person": "ana"}, "Remove owner and person"),
        ({"owners": ["cat", "dan"], "path": "/one"}, "the same file"),
        ({"login": True, "person": "ana"}, "gets no secret"),
        ("ana", "must be a mapping"),
    ],
)
def test_invalid_target_is_skipped(build_play, invalid_target, expected_message):
    options = build_play(
        {**build_target_variables(invalid_target, {"owner": "ben"}), "distribute_exclusive": True}
    ).read_options()
    [error] = options.errors
    assert expected_message in error
    assert (list_target_persons(options), options.exclusive) == (["ben"], False)


def test_invalid_lifetime_affects_only_dependent_targets(build_play):
    variables = build_target_variables(
        {"owner": "ana"}, {"owner": "ben", "token_lifetime": "1w"}, {"owner": "cat", "state": "absent"}
    )
    assert list_target_persons(build_play({**variables, "distribute_token_lifetime": "90"}).read_options()) == [
        "ben",
        "cat",
    ]


def test_owners_and_login(build_play):
    variables = build_target_variables(
        {"owners": [["ana"], "ben", "ana"]}, {"owners": []}, {"path": "public/config", "login": True}
    )
    parsed_targets = [
        (target.file, target.person, target.login) for target in build_play(variables).read_options().targets
    ]
    assert parsed_targets == [
        ({"owner": "ana"}, "ana", False),
        ({"owner": "ben"}, "ben", False),
        ({"path": "public/config"}, "", True),
    ]


def test_grants_disable_default_target(build_play):
    assert build_play({"distribute_targets": None}).read_options().targets == []


def test_revoke_is_accepted_only_from_the_command_line(build_play):
    revoke = {"distribute_revoke": [{"person": "ben", "host": "a"}]}
    options = build_play(revoke).read_options()
    assert (options.revocations, options.targets) == ([], [])
    assert "Pass it with -e" in options.errors[0]
    play = build_play()
    play.manager._extra_vars = revoke
    assert play.read_options().revocations == revoke["distribute_revoke"]
    play.manager._extra_vars = {"distribute_revoke": '[{"person": "ben"}]'}
    assert "key=value always makes text" in play.read_options().errors[0]


@pytest.mark.parametrize(
    ("granted_names", "owner", "expected_message"),
    [
        (["ana", "Ben"], "ben", "'Ben', and the play also has 'ben'"),
        (["ana", "Jose\u0301"], "Jos\u00e9", "how a letter is encoded"),
        (["ana ben"], "ben", "Put commas between them: [ana, ben]"),
        (["ana", "ida"], "CORP\\ida", "give that target person: 'ida'"),
        (["ana", "ida@example.com"], "ida", "give that target person: 'ida@example.com'"),
    ],
)
def test_similar_person_name_fails_all_hosts(build_play, granted_names, owner, expected_message):
    play = build_play(
        build_grant_variables(*granted_names),
        hosts={"a": build_target_variables({"owner": "ana"}), "b": build_target_variables({"owner": owner})},
    )
    assert expected_message in play.read_options("a")
    assert expected_message in play.read_options("b")


@pytest.mark.parametrize(
    ("granted_names", "raw_targets"),
    [
        (["Ana Lopez"], [{"owner": "ana"}]),
        (["ana ben"], [{"owner": "ana"}, {"owner": "ben"}, {"owner": "x", "person": "ana ben"}]),
        (["ben", "Ben"], [{"owners": ["ben", "Ben"]}]),
        (["ben"], [{"owners": ["ben", "Ben"]}]),
        (["Ben"], [{"owner": "ben", "state": "absent"}]),
        (["ida"], [{"owner": "CORP\\ida", "person": "ida"}]),
        (["ida@one.example"], [{"owner": "ida@two.example"}]),
    ],
)
def test_distinct_person_names_are_accepted(build_play, granted_names, raw_targets):
    assert (
        build_play(build_grant_variables(*granted_names) | build_target_variables(*raw_targets)).read_options().errors
        == []
    )


def test_issuer_credential_may_change_between_evaluations(build_play):
    content = KUBECONFIG.replace("TOKEN", f"t{RANDOM}").replace("SERVER", "{{ server }}")
    variables = {"distribute_sources": [{"content": content}], "server": "prod"}
    assert build_play(variables).read_options().errors == []
    assert "a and b have different" in build_play(variables, hosts={"b": {"server": "edge"}}).read_options()


def test_nondeterministic_grants_error_names_host_once(build_play):
    message = build_play(build_grant_variables("ben", reason=RANDOM)).read_options()
    assert "of a differ each time" in message

"""The parsing of grants, names, lifetimes and deadlines from user input."""

from __future__ import annotations

import datetime

import pytest
from ansible.parsing.dataloader import DataLoader
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._ansible.values import convert_to_native
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._options.grants import (
    parse_lifetime,
    parse_module_grants,
    parse_revocations,
    parse_role_grants,
)

DAY = 86400


def parse_grant(text):
    """Parse one grant of the access module from YAML `text`, with Ansible's loader."""
    [grant] = parse_module_grants([{"role": "view", **convert_to_native(DataLoader().load(text))}], "grants")
    return grant


@pytest.mark.parametrize(
    ("raw_value", "seconds"),
    [
        ("90d", 90 * DAY),
        ("10m", 600),
        ("1h30m", 5400),
        ("1w", 7 * DAY),
        ("24H", DAY),
        ("90 days", 90 * DAY),
        ("1 Day 2 hours\n", 93600),
    ],
)
def test_lifetimes(raw_value, seconds):
    assert parse_lifetime(raw_value, "token_lifetime") == seconds


@pytest.mark.parametrize(
    "raw_value", [None, "", 900, "900", "1.5h", "-1d", "1y", "30M", "3 months", "9m", "0d", "49711d"]
)
def test_invalid_lifetimes_are_rejected(raw_value):
    with pytest.raises(KitError, match=r"^token_lifetime "):
        parse_lifetime(raw_value, "token_lifetime")


@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize(
    ("until", "in_utc"),
    [
        ("2027-03-31", "2027-04-01 00:00"),
        ("2027-3-1", "2027-03-02 00:00"),
        ("2027-01-05T08:00Z", "2027-01-05 08:00"),
        ("2027-01-05t08:00:00.9Z", "2027-01-05 08:00"),
        ("2027-01-05 8:00 UTC", "2027-01-05 08:00"),
        ("2027-01-05T08:00:00+05:30", "2027-01-05 02:30"),
        ("2027-01-05 08:00:00 -5", "2027-01-05 13:00"),
        ("2027-01-05T00:00+0100", "2027-01-04 23:00"),
        ("1969-12-31", "1970-01-01 00:00:01"),
    ],
)
def test_deadlines(until, in_utc, quote):
    expected = datetime.datetime.fromisoformat(f"{in_utc}Z").timestamp()
    assert parse_grant(f"people: [ana]\nuntil: {quote}{until}{quote}")["until"] == expected


@pytest.mark.parametrize(
    ("until", "expected_message"),
    [
        ("2027-01-05 08:00:00", "no zone"),
        ("2027-01-05T00:00:00", "no zone"),
        ("'2027-01-05T08:00'", "no zone"),
        ("2027-01-05 08:00 CST", "several offsets"),
        ("01/02/2027", "which is the day and which is the month"),
        ("1.2.27", "which is the day and which is the month"),
        ("'2027-02-30'", "no such day"),
        ("8h", "restart at each run"),
        ("18:00", "is a number"),
        ("no", "not a date"),
        ("[]", "not a date"),
        ("", "until is null"),
        ("''", "until is empty"),
    ],
)
def test_invalid_deadlines_are_rejected(until, expected_message):
    with pytest.raises(KitError, match=expected_message):
        parse_grant(f"people: [ana]\nuntil: {until}")


@pytest.mark.parametrize(
    ("people", "names"),
    [
        ("[[ana, [ben]], [], cat, ana]", ["ana", "ben", "cat"]),
        (r'"\uFEFFana \r\n\r\n\tben\r\n"', ["ana", "ben"]),
        (r'["\uFEFFana\r", "", "ben\u00A0"]', ["ana", "ben"]),
        ("Ana Lopez", ["Ana Lopez"]),
        ("['001234', \"O'Neil\"]", ["001234", "O'Neil"]),
        ("[]", []),
    ],
)
def test_people_are_normalized(people, names):
    assert parse_grant(f"people: {people}")["people"] == names


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("people: ['ana,ben']", r"Write a list: \[ana, ben\]"),
        ("people: ana;ben", r"Write a list: \[ana, ben\]"),
        ("people: \"['ana', 'ben']\"", r"Write a list: \[ana, ben\]"),
        ("people: '[ana]'", "no quotes, brackets, comment"),
        ("people: 'ana # left'", "no quotes, brackets, comment"),
        ("people:\n- ana\n  - ben", "indented too far"),
        ("people: [001234]", "the number 668"),
        ("people: [no]", "Put it in quotes"),
        ("people: [ana, null]", "a null"),
        ("people: ['']", "only empty strings"),
        ("people: ''", "people is empty"),
        ("people: [ben, Ben]", "differ in case"),
        ("people: [ana, ben, ana ben]", "Put commas"),
        (r'people: ["a\u200Bna"]', "invisible"),
        ("kind: ClusterRole", "needs people, users or groups"),
        ("groups: ['system:masters']", "reserves the system: prefix"),
        ("users: [ida]\nuntil: 2027-03-31", "identity provider"),
        ("groups: [web]\nsuffix: oncall", "have none"),
        ("people: [ana]\nsuffix: On-Call", "lower-case"),
        ("people: [ana]\nexcept_namespaces: [db]", "except_namespaces requires namespaces"),
        ("people: [ana]\nnamespaces: ['Web/*']", "cannot be a namespace"),
    ],
)
def test_invalid_grants_are_rejected(text, expected_message):
    with pytest.raises(KitError, match=expected_message):
        parse_grant(text)


def test_user_and_group_names_are_preserved():
    grant = parse_grant("groups: ['CN=web,OU=teams']\nusers: oidc:Ida\nkind: clusterrole\nnamespaces: [web-*]")
    assert (grant["people"], grant["users"], grant["groups"]) == ([], ["oidc:Ida"], ["CN=web,OU=teams"])
    assert (grant["kind"], grant["namespaces"]) == ("ClusterRole", ["web-*"])


@pytest.mark.parametrize("parse_list", [parse_role_grants, parse_revocations])
def test_list_passed_as_string_is_rejected(parse_list):
    with pytest.raises(KitError, match="key=value always makes text"):
        parse_list('[{"person": "ana"}]', "list")


def test_grant_of_shared_contexts_needs_no_role():
    [grant] = parse_role_grants([{"people": ["ana", "7", "ana"], "contexts": "eks-*"}], "grants")
    assert (grant["people"], grant["contexts"], grant["role"]) == (["ana", "7"], ["eks-*"], "")


@pytest.mark.parametrize(
    ("keys", "expected_message"),
    [
        ({"contexts": None}, "contexts is required"),
        ({"contexts": [""]}, "empty item"),
        ({"people": None}, "people is null"),
        ({"namespaces": None}, "namespaces is empty"),
    ],
)
def test_empty_value_never_widens_grant(keys, expected_message):
    with pytest.raises(KitError, match=expected_message):
        parse_role_grants([{"people": ["ana"], "contexts": ["prod"], "role": "view", **keys}], "grants")

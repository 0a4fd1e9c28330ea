from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.models import ExportOptions, TargetOptions
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.selection import (
    build_catalog_without_grants,
    build_payloads,
    select_contexts,
    select_contexts_without_grants,
)
from ansible_collections.kubeconfig.kit.tests.support.stages import (
    DAY_SECONDS,
    NOW,
    build_account,
    build_grant,
    build_granted_catalog,
    build_loaded_source,
    build_token_index,
)

SOURCES = [build_loaded_source("prod", login={"exec": {"command": "login"}}), build_loaded_source("edge")]
ACCOUNTS = (build_account("prod"), build_account("edge"), build_account("prod", "oncall"))
ONCALL_GRANT = build_grant("prod", suffix="oncall")


def build_target(**fields):
    return TargetOptions(**{"file": {"path": "/config"}, "person": "ana", "token_lifetime": DAY_SECONDS} | fields)


def build_export(**fields):
    return ExportOptions(name="ci", person="ana", token_lifetime=DAY_SECONDS, **fields)


def build_selection(recipient, grants, accounts=ACCOUNTS, revocations=()):
    catalog = build_granted_catalog(SOURCES, grants, revocations)
    return select_contexts(recipient, [], catalog, build_token_index(accounts))


# The recipient and the grants; the contexts that get a token, and those that are retained.
CASES = {
    "all granted": (build_target(), [build_grant("*")], ["prod", "edge"], []),
    "other person's grant": (build_target(), [build_grant("*", "ben")], [], []),
    "filtered": (build_target(contexts=["edge"]), [build_grant("*")], ["edge"], []),
    "named and not granted": (build_target(contexts=["prod", "edge"]), [build_grant("prod")], ["prod"], []),
    "unknown name": (build_target(contexts=["prod", "egde"]), [build_grant("*")], ["prod"], ["edge"]),
    "rejected grant": (build_target(), [build_grant("prod", role="")], [], ["prod"]),
    "expired grant": (build_target(), [build_grant("prod", until=NOW - 1)], [], []),
    "suffix in a target": (build_target(), [ONCALL_GRANT], ["prod-oncall"], []),
    "suffix in an export": (build_export(contexts=["*"]), [ONCALL_GRANT], [], []),
    "suffix named by an export": (build_export(contexts=["prod-oncall"]), [ONCALL_GRANT], ["prod-oncall"], []),
}


@pytest.mark.parametrize("case", CASES)
def test_select_contexts(case):
    recipient, grants, expected_contexts, expected_retained = CASES[case]
    selection = build_selection(recipient, grants)
    assert [name for account in selection.access.accounts.values() for name in account["contexts"]] == expected_contexts
    assert selection.retained_contexts == expected_retained
    assert bool(selection.error) == (case == "unknown name")


def test_context_of_unavailable_cluster_is_retained():
    assert build_selection(build_target(), [build_grant("*")], ACCOUNTS[:1]).retained_contexts == ["edge"]


@pytest.mark.parametrize(("current", "expected"), [("prod", "prod"), ("edge", None), ("typo", "typo")])
def test_current_context_is_dropped_with_its_grant(current, expected):
    assert build_selection(build_target(current_context=current), [build_grant("prod")]).current_context == expected


@pytest.mark.parametrize(("host", "may_issue"), [("laptop", False), ("bastion", True)])
def test_revoked_host_gets_no_token(host, may_issue):
    selection = build_selection(build_target(), [build_grant("prod")], revocations=[{"host": host}])
    assert [account["may_issue"] for account in selection.access.accounts.values()] == [may_issue]
    assert bool(selection.diagnostics.errors) != may_issue


def test_login_target_gets_only_sources_with_login():
    selection = build_selection(build_target(person="", login=True), [build_grant("*")])
    assert list(selection.access.derived_bundle["context"]) == ["prod"]
    assert (selection.catalog_contexts, selection.access.accounts) == ([], {})


def test_payloads_omit_issuer_credentials():
    catalog = build_granted_catalog(SOURCES, [build_grant("*"), ONCALL_GRANT])
    selection = select_contexts(build_target(), [], catalog, build_token_index(ACCOUNTS))
    payloads = repr([build_payloads(catalog.sources, selection.catalog_contexts), selection.payloads])
    assert "https://prod.example.com" in payloads
    assert "secret-of-" not in payloads


@pytest.mark.parametrize(
    ("file", "share", "is_delivered"),
    [({}, False, True), ({"owner": "ana"}, False, False), ({"owner": "ana"}, True, True)],
)
def test_secret_is_delivered_to_other_owner_only_when_shared(file, share, is_delivered):
    catalog = build_catalog_without_grants([build_loaded_source("prod", share=share)])
    selection = select_contexts_without_grants(TargetOptions(file=file), [], catalog)
    payloads = [build_payloads(catalog.sources, selection.catalog_contexts), selection.payloads]
    assert ("secret-of-prod" in repr(payloads)) == is_delivered
    assert selection.unavailable_source_ids == ([] if is_delivered else ["prod"])

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.models import (
    Selection,
    TargetOptions,
    TokenUsage,
    WrittenKubeconfig,
)
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.selection import select_contexts
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.token_policy import (
    ClusterTokenUsage,
    compute_renewal_window,
    filter_obsolete_secrets,
    find_absent_target_tokens,
    find_deleted_file_tokens,
    plan_token_requests,
)
from ansible_collections.kubeconfig.kit.tests.support.stages import (
    DAY_SECONDS,
    NOW,
    build_account,
    build_grant,
    build_granted_catalog,
    build_loaded_source,
    build_token,
    build_token_index,
)

FIRST, SECOND = build_token("a"), build_token("b", replaces="a")

# The file's tokens; the fields of ClusterTokenUsage; the uids of the obsolete tokens. Each uid is one letter.
OBSOLETE_CASES = {
    "installed, with predecessors": (
        [build_token("a", age=900), SECOND, build_token("c", replaces="b")],
        {"installed_uids": {"c"}},
        "",
    ),
    "removed from the file": ([FIRST, SECOND], {}, "ab"),
    "write outcome unknown": ([FIRST], {"is_final": False, "issued_uids": {"a"}}, ""),
    "lost the race": ([FIRST, build_token("b")], {"installed_uids": {"a"}, "issued_uids": {"b"}}, "b"),
    "in flight in another run": ([FIRST, SECOND], {"installed_uids": {"a"}}, ""),
    "in flight for too long": ([FIRST, build_token("b", replaces="a", age=601)], {"installed_uids": {"a"}}, "b"),
    "superseded in flight": ([FIRST, SECOND, build_token("c", replaces="a")], {"installed_uids": {"c"}}, "b"),
    "first token in flight": ([FIRST], {"requested_account_uids": ["uid of ana"]}, ""),
    "unavailable context": ([FIRST], {"has_unavailable_context": True}, ""),
    "other person": (
        [build_token("a", person="ben"), build_token("b")],
        {"installed_uids": {"b"}, "has_unavailable_context": True},
        "a",
    ),
    "concurrently modified": (
        [build_token("a", age=900), build_token("b", person="ben")],
        {"installed_uids": {"z"}, "is_concurrently_modified": True},
        "b",
    ),
    "deleted file": (
        [FIRST, build_token("b")],
        {"installed_uids": {"b"}, "issued_uids": {"b"}, "requested_account_uids": ["uid of ana"]},
        "a",
    ),
}


def build_target(path="/config", **fields):
    return TargetOptions(
        file={"path": path, **fields.pop("file", {})}, person="ana", token_lifetime=DAY_SECONDS, **fields
    )


@pytest.mark.parametrize("case", OBSOLETE_CASES)
def test_filter_obsolete_secrets(case):
    tokens, fields, expected_uids = OBSOLETE_CASES[case]
    usage = ClusterTokenUsage("ana", NOW, **{"installed_uids": set()} | fields)
    secrets = filter_obsolete_secrets([token.secret for token in tokens], usage)
    assert "".join(secret.uid for secret in secrets) == expected_uids


@pytest.mark.parametrize(
    ("targets", "expected_tokens"),
    [
        ([build_target(is_absent=True)], [FIRST]),
        ([build_target(is_absent=True), build_target()], []),
        ([build_target("/other", is_absent=True)], []),
        ([], []),
    ],
)
def test_find_absent_target_tokens(targets, expected_tokens):
    assert find_absent_target_tokens(targets, build_token_index(tokens=[FIRST])) == expected_tokens


@pytest.mark.parametrize(("is_final", "expected_uids"), [(True, ["deleted"]), (False, [])])
def test_find_deleted_file_tokens(is_final, expected_uids):
    selection = Selection(recipient=build_target("/clusters", file={"split": True}))
    kubeconfig = WrittenKubeconfig(selection, {}, TokenUsage(path="/clusters/reported", is_final=is_final))
    tokens = [build_token(name, f"/clusters/{name}", "ana:/clusters") for name in ("reported", "deleted")]
    deleted_tokens = find_deleted_file_tokens([kubeconfig], build_token_index(tokens=[FIRST, *tokens]))
    assert [token.secret.uid for token in deleted_tokens] == expected_uids


@pytest.mark.parametrize(("until", "pending_count"), [(0, 1), (NOW + 3600, 1), (NOW + 60, 0)])
def test_token_is_not_requested_near_deadline(until, pending_count):
    account = build_account("prod", until=until)
    catalog = build_granted_catalog([build_loaded_source("prod")], [build_grant("prod", until=until)])
    index = build_token_index([account])
    missing_token = {"account": account.key, "contexts": ["prod"], "installed_uids": [], "replaces": ""}
    selection = select_contexts(build_target(), [], catalog, index)

    requests = plan_token_requests(selection, "/config", [missing_token], catalog, index)

    assert [pending.spec.until for pending in requests.pending_tokens] == [until] * pending_count
    assert requests.expiring_contexts == ([] if pending_count else ["prod"])


@pytest.mark.parametrize(
    ("until", "expected"), [(0, (NOW + DAY_SECONDS / 2, NOW + DAY_SECONDS)), (NOW + DAY_SECONDS, None)]
)
def test_renewal_window_of_unread_file_uses_latest_token(until, expected):
    tokens = [build_token("old", age=900, until=until), build_token("new", until=until)]
    index = build_token_index([build_account("prod", until=until)], tokens)
    assert compute_renewal_window([Selection(recipient=build_target())], [], [], index, prune=True) == expected

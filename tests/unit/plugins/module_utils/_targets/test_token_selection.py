from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._targets.tokens import choose_tokens

ACCOUNT = {"fresh_token_paths": {"old": "/config"}, "key_ids": ["key"], "issuer": "https://api", "audiences": ["api"]}
REUSED, MISSING = ({"prod": "token old"}, [], ""), ({}, ["prod"], "old")


def build_installed_token(uid, **overrides):
    claims = {"secret_uid": uid, "key_id": "key", "issuer": "https://api", "audiences": ["api"], "context": "prod"}
    return {**claims, "servers": ["a"], **overrides}, f"token {uid}"


def build_issued_token(*contexts):
    return {"token": "token new", "contexts": contexts, "installed_uids": ["old"]}


CASES = {
    "fresh_token_paths": ({}, [build_installed_token("old")], None, REUSED),
    "none": ({}, [], None, ({}, ["prod"], "")),
    "due for renewal": ({"fresh_token_paths": {}}, [build_installed_token("old")], None, MISSING),
    "copied from another file": (
        {"fresh_token_paths": {"old": "/other"}},
        [build_installed_token("old")],
        None,
        MISSING,
    ),
    "another signing key": ({}, [build_installed_token("old", key_id="gone")], None, MISSING),
    "another issuer": ({}, [build_installed_token("old", issuer="https://gone")], None, MISSING),
    "another audience": ({}, [build_installed_token("old", audiences=["gone"])], None, MISSING),
    "unknown server metadata": (
        {"key_ids": [], "issuer": "", "audiences": []},
        [build_installed_token("old", key_id="")],
        None,
        REUSED,
    ),
    "another address": ({}, [build_installed_token("old", servers=["b"])], None, MISSING),
    "renewed": (
        {"fresh_token_paths": {}},
        [build_installed_token("old")],
        build_issued_token("prod"),
        ({"prod": "token new"}, [], ""),
    ),
    "rejected by server": ({"fresh_token_paths": {}}, [build_installed_token("old")], build_issued_token(), MISSING),
    "concurrent write": (
        {"fresh_token_paths": {}},
        [build_installed_token("rival")],
        build_issued_token("prod"),
        ({"prod": "token rival"}, [], ""),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_token_selection(case):
    account, tokens, issued, expected = CASES[case]
    assert choose_tokens({**ACCOUNT, **account}, {"prod": "a"}, tokens, "/config", issued) == expected


def test_additional_address_requests_token_without_replacement():
    assert choose_tokens(ACCOUNT, {"prod": "a", "vpn": "b"}, [build_installed_token("old")], "/config") == (
        {"prod": "token old"},
        ["vpn"],
        "",
    )

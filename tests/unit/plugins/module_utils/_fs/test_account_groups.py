from __future__ import annotations

import os

from ansible_collections.kubeconfig.kit.plugins.module_utils._fs.accounts import Account


def test_account_groups_are_limited_to_ngroups_max(monkeypatch):
    monkeypatch.setattr(os, "getgrouplist", lambda _name, gid: [*range(100, 130), gid])
    assert len(Account("ana", 501, 20, "/Users/ana").groups) == 31
    monkeypatch.setattr(os, "sysconf", lambda _name: 16)  # as on macOS
    assert Account("ana", 501, 20, "/Users/ana").groups == [20, *range(100, 115)]

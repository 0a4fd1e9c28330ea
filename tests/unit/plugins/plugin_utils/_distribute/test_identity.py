from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.cluster_identity import (
    ClusterIdentity,
    group_contexts,
)


def build_identity(context, recorded="", **keys):
    defaults = {
        "previous_name": "",
        "cluster_id": "",
        "address": (context,),
        "certificate_authority": "ca",
        "uid": "uid",
    }
    return ClusterIdentity(context=context, recorded_contexts=tuple(recorded), **defaults | keys)


CASES = {
    "two uids": ([build_identity("a"), build_identity("b", uid="other")], ["a", "b"]),
    "one address": ([build_identity("a"), build_identity("b", address=("a",))], ["ab"]),
    "one label": ([build_identity("a", cluster_id="x"), build_identity("b", cluster_id="x")], ["ab"]),
    "one label, two uids": (
        [build_identity("a", cluster_id="x"), build_identity("b", cluster_id="x", uid="other")],
        ["a", "b"],
    ),
    "clones with labels": (
        [build_identity("a", "ab", cluster_id="x"), build_identity("b", "ab", cluster_id="y")],
        ["a", "b"],
    ),
    "one address, two labels": (
        [build_identity("a", "b", cluster_id="x"), build_identity("b", "b", cluster_id="y", address=("a",))],
        ["b"],
    ),
    "no cluster_id or record": ([build_identity("a"), build_identity("b")], []),
    "clone of recorded cluster": ([build_identity("b", "a"), build_identity("a", "a")], ["a"]),
    "clone of renamed recorded cluster": (
        [build_identity("b", "z"), build_identity("a", "z", previous_name="z")],
        ["a"],
    ),
    "recorded as one": ([build_identity("a", "ab"), build_identity("b", "ab")], ["ab"]),
    "recorded as one, with two CAs": (
        [build_identity("a", "ab"), build_identity("b", "ab", certificate_authority="other")],
        ["a"],
    ),
    "forged record of both contexts": ([build_identity("b", "ab"), build_identity("a", "a")], ["a"]),
    "forged record of own context": ([build_identity("b", "b"), build_identity("a", "a")], ["b", "a"]),
}


@pytest.mark.parametrize("case", CASES)
def test_contexts_are_grouped_by_cluster(case):
    identities, expected = CASES[case]
    groups, rejected = group_contexts(identities)
    assert list(map("".join, groups)) == expected
    assert set(rejected) == {"a", "b"} - set("".join(expected))
    assert all("cluster_id" in error for error in rejected.values())

"""Review findings that would need elapsed time or a long history on a real server."""

from __future__ import annotations

import json

from ansible_collections.kubeconfig.kit.plugins.module_utils._pki.jwt import format_rfc3339
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._review.analysis import (
    DeclaredSet,
    compare_reviews,
    find_expiring_access,
    find_orphaned_tokens,
    format_cluster_names,
    read_previous_review,
    unset_ungranted_roles,
)

NOW = 1_800_000_000  # 2027-01-15


def format_day_offset(number):
    return format_rfc3339(NOW + number * 86400)


def build_role(name, until="", *, is_admin=False, binding="b"):
    metadata = {"set": "platform", "until": until, "reason": "", "is_admin": is_admin}
    return {"role": name, "kind": "ClusterRole", "namespace": "", "binding": binding, **metadata}


def build_token(host, destination="file", set_name="platform", issued=0, expires=90):
    times = {"issued": format_day_offset(issued), "expires": format_day_offset(expires)}
    return {"set": set_name, "destination": destination, "host": host, "path": "/config", **times}


def build_prod_clusters(roles=(), tokens=()):
    causes = [f"{role['role']} can do anything" for role in roles if role["is_admin"]]
    ana = {"kind": "ServiceAccount", "name": "ana", "namespace": "kit-platform", "person": "ana"}
    access = {"roles": list(roles), "tokens": list(tokens), "is_admin": bool(causes), "admin_causes": causes}
    return [{"name": "prod", "subjects": [ana | access]}]


def list_texts(findings):
    return [finding["text"] for finding in findings]


def test_host_and_export_with_same_name_are_distinct():
    tokens = [
        build_token("laptop"),
        build_token("laptop", "command"),
        build_token("flux"),
        build_token("flux", "secret"),
        build_token("x", set_name="b"),
    ]
    assert list_texts(
        find_orphaned_tokens(build_prod_clusters(tokens=tokens), {"platform": DeclaredSet([], ["flux"])}, {"laptop"})
    ) == [
        "token for the export laptop, valid until 2027-04-15",
        "token for /config on flux, valid until 2027-04-15",
    ]


def test_review_lists_expiring_access():
    roles = [
        build_role("later", format_day_offset(31)),
        build_role("soon", format_day_offset(29)),
        build_role("past", format_day_offset(-1)),
        build_role("never"),
    ]
    assert list_texts(find_expiring_access(build_prod_clusters(roles), NOW, 30)) == [
        "past in the whole cluster ended 2027-01-14 08:00 UTC",
        "soon in the whole cluster ends 2027-02-13 08:00 UTC",
    ]
    tokens = [
        build_token("brief", expires=7),
        build_token("off", issued=-80, expires=10),
        build_token("due", issued=-50, expires=40),
    ]
    assert list_texts(find_expiring_access(build_prod_clusters(tokens=tokens), NOW, 30)) == [
        "token for /config on off is due for renewal, and expires 2027-01-25"
    ]


def test_widened_role_is_drift(tmp_path):
    def compare_with_baseline(before, now):
        path = tmp_path / "earlier.json"
        path.write_text(json.dumps({"format": 1, "time": format_day_offset(-90), "not_read": [], "clusters": before}))
        return tuple(map(list_texts, compare_reviews(now, read_previous_review(str(path)), [])))

    original, widened = (
        build_prod_clusters([build_role("view")]),
        build_prod_clusters([build_role("view", is_admin=True)]),
    )
    assert compare_with_baseline(original, widened) == (["becomes an administrator: view can do anything"],) * 2
    assert compare_with_baseline(widened, original) == (["is no longer an administrator"], [])
    assert compare_with_baseline(build_prod_clusters([build_role("view", format_day_offset(5))]), original) == (
        ["now has view in the whole cluster with no deadline"],
        [],
    )
    assert compare_with_baseline(build_prod_clusters([build_role("view", binding="renamed")]), original) == ([], [])


def test_long_cluster_list_is_abbreviated():
    all_names = list("abcdefghij")
    assert [format_cluster_names(names, all_names) for names in (all_names, all_names[1:], all_names[:3])] == [
        "all 10 that were read",
        "all that were read but a",
        "a, b, c",
    ]


def test_role_outliving_grant_is_drift():
    def list_drift(stored_until, *days):
        [cluster] = build_prod_clusters([build_role("view", stored_until)])
        cluster["sets"], cluster["subjects"][0]["suffix"] = [{"name": "platform", "contexts": []}], ""
        grant = {"people": ["ana"], "users": [], "groups": [], "contexts": ["prod"], "namespaces": [], "suffix": ""}
        grants = [
            grant | {"role": "view", "kind": "ClusterRole", "until": day_offset and NOW + day_offset * 86400}
            for day_offset in days
        ]
        unset_ungranted_roles(cluster, {"platform": DeclaredSet(grants, [])}, NOW)
        return list_texts(compare_reviews([cluster], None, [])[1])

    prefix = "has view in the whole cluster,"
    assert (
        list_drift(format_day_offset(-1), -1)
        == list_drift("", -1)
        == [f"{prefix} though its grant ended 2027-01-14 08:00 UTC (binding b)"]
    )
    outlives_message = f"{prefix} for longer than its grant, which ends 2027-01-16 08:00 UTC (binding b)"
    assert list_drift(format_day_offset(2), 1) == list_drift("", 1) == [outlives_message]
    assert (
        list_drift(format_day_offset(1), 1)
        == list_drift(format_day_offset(1), 2)
        == list_drift(format_day_offset(1), 0)
        == list_drift("", -1, 0)
        == []
    )

"""The plan renders names from hosts and access specs as literal text, never as Markdown or at the start of a line."""

from __future__ import annotations

import random
import re
from dataclasses import replace

from ansible_collections.kubeconfig.kit.plugins.module_utils._rbac.models import AccessChange
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.models import (
    DeliveryResult,
    Diagnostics,
    HostPlan,
    HostResult,
    KubeconfigResult,
    PlanDocument,
    RunResult,
    SharedGrant,
)
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.plan_markdown import render_plan
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.report import build_report

MARKDOWN_FRAGMENTS = [
    "`",
    "``",
    "\n",
    "\r",
    "\u2028",
    "\u202e",
    " ",
    "\\",
    "@all",
    "/merge",
    "<b>",
    "- x",
    "# y",
    "{0}",
    "$",
    "[a](b)",
]
CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)")  # as CommonMark finds them


def report_host(run, host="h"):
    empty_plan = HostPlan(host=host, managed_by=host, check_mode=True)
    return build_report(run, empty_plan, host=host, with_diff=False, defer_shared_errors=False)


def render_plan_with_name(name):
    names = {"contexts": [name], "users": [f"{name}!"], "clusters": []}
    result = {"path": name, "owner": "ana", "changed": True, "added": names, "removed": names}
    delivery = DeliveryResult(kubeconfigs=[KubeconfigResult(result)], revoked_contexts={name: [name]})
    run = RunResult(
        host=HostResult(delivery=delivery, is_unreachable=True), diagnostics=Diagnostics([name], [f"{name}!"])
    )
    host_plan = replace(
        report_host(run, name).plan,
        clusters=[name],
        access_changes={name: [AccessChange(name, "gains", name), AccessChange(name, "loses", name)]},
        shared_grants=[SharedGrant(name, name, True)],
        has_targets=False,
    )
    return render_plan(PlanDocument([host_plan], [name], name, 0))


def test_name_cannot_escape_code_span():
    rng = random.Random(1)
    expected = CODE_SPAN.sub("NAME", render_plan_with_name("prod"))
    assert "prod" not in expected
    for _case in range(300):
        name = "".join(rng.choices(MARKDOWN_FRAGMENTS, k=rng.randint(1, 5)))
        text = render_plan_with_name(name)
        assert CODE_SPAN.sub("NAME", text) == expected, name
        assert text.replace("\n", "").isprintable()


def test_failed_host_is_not_reported_as_having_no_targets():
    run = RunResult(host=HostResult(), diagnostics=Diagnostics(["distribute_revoke is malformed."]))
    assert report_host(run).result["summary"] == ["no target was served"]


def test_long_name_is_truncated():
    assert len(render_plan_with_name("x" * 1_000_000)) < 100_000


def test_headline_covers_only_observed_state():
    def render_headline(**fields):
        host_plan = HostPlan(host="h", managed_by="s", check_mode=True, **fields)
        return render_plan(PlanDocument([host_plan], [], "", 0)).splitlines()[2]

    shared = {"clusters": ["prod"], "shared_grants": (SharedGrant("root", "eve", True),), "read_file_count": 1}
    assert render_headline().startswith("**Nothing was judged.**")
    assert render_headline(clusters=["prod"]) == "**Nothing changes on `prod`.** Nothing else was read."
    assert render_headline(**shared).startswith("**Check who gets")  # only an export was read
    assert render_headline(**shared, has_targets=True).startswith("**Nothing changes on `prod` and in 1 kubeconfig.**")

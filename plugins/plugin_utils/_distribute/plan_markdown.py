"""Renders a PlanDocument as Markdown. No I/O.

Every name and message is in a code span, on a line that starts with our own text. So GitHub and GitLab interpret no
markup, HTML, link, mention or quick action in it.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable
from typing import TypeVar

from ...module_utils._pki.jwt import format_rfc3339
from ...module_utils._rbac.messages import CHANGE_TEMPLATES, REMOVAL_ACTIONS, get_change_sort_key
from ...module_utils._text import replace_unprintable
from .models import FileChange, HostPlan, PlanDocument

_Key = TypeVar("_Key", bound=Hashable)

TITLE = "# Kubernetes access plan\n"
UNFINISHED_PLAN = (
    f"{TITLE}\n**Incomplete.** The run has not finished, or was killed. Nothing is known of its changes.\n"
)
_MAX_TEXT_LENGTH = 2000


def render_plan(plan: PlanDocument) -> str:
    error_lines = _format_errors(plan)
    loss_lines, other_lines = (
        _format_access_changes(plan.hosts, is_loss=is_loss) + _format_file_changes(plan.hosts, is_loss=is_loss)
        for is_loss in (True, False)
    )
    errors = {text for host_plan in plan.hosts for text in host_plan.errors}
    warnings = _format_messages(
        (text, host_plan.host) for host_plan in plan.hosts for text in host_plan.warnings if text not in errors
    )
    shared = _format_shared_grants(plan.hosts)
    sections = {
        "Failed or not read": error_lines,
        "Shared contexts, not judged": shared,
        "Losses": loss_lines,
        "Other changes": other_lines,
        "Warnings": warnings,
    }
    headline = _format_headline(
        plan, len(loss_lines), len(other_lines), is_complete=not error_lines, has_shared=bool(shared)
    )
    blocks = [TITLE, f"{headline}\n"]
    blocks += [f"## {title}\n\n{_format_bullets(lines)}" for title, lines in sections.items() if lines]
    return "\n".join([*blocks, f"## Scope\n\n{_format_bullets(_format_scope(plan))}"])


def format_code_span(text: str) -> str:
    content = replace_unprintable(text[:_MAX_TEXT_LENGTH] + "..." * (len(text) > _MAX_TEXT_LENGTH)).strip() or "?"
    fence = "`" * (max(map(len, re.findall("`+", content)), default=0) + 1)
    # GitLab reads $`...`$ as mathematics, but no dollar sign is ever adjacent to a span.
    return f"{fence} {content} {fence}" if "`" in content else f"`{content}`"


def _format_headline(
    plan: PlanDocument, loss_count: int, other_count: int, *, is_complete: bool, has_shared: bool
) -> str:
    counts = " and ".join(
        [_format_count(loss_count, "loss", "losses"), _format_count(other_count, "other change", "other changes")]
    )
    if not is_complete:
        headline = f"The rest has {counts}" if loss_count or other_count else "The rest has no change"
        return (
            f"**Incomplete.** Something failed or was not read, so there may be more than is listed here. {headline}."
        )
    scope = _format_read_scope(plan.hosts)
    if not scope:
        return "**Nothing was judged.** No cluster and no kubeconfig was read."
    if not loss_count and not other_count:
        headline = (
            f"{_SHARED_CONTEXTS_NOTICE} No change was found {scope}." if has_shared else f"**Nothing changes {scope}.**"
        )
        return f"{headline} Nothing else was read."
    modes = {host_plan.check_mode for host_plan in plan.hosts}
    mode_notice = (
        "Nothing was applied." if modes == {True} else "They were applied." if modes == {False} else _MIXED_MODE_NOTICE
    )
    return f"**{counts} {scope}.** {mode_notice}" + f" {_SHARED_CONTEXTS_NOTICE}" * has_shared


def _format_read_scope(hosts: list[HostPlan]) -> str:
    """Names the clusters, since one whose source was removed keeps its ServiceAccounts and is not read."""
    clusters = _format_names(name for host_plan in hosts for name in host_plan.clusters)
    files = sum(host_plan.read_file_count for host_plan in hosts)
    parts = [f"on {clusters}"] if clusters else []
    return " and ".join([*parts, f"in {_format_count(files, 'kubeconfig', 'kubeconfigs')}"] if files else parts)


def _format_shared_grants(hosts: list[HostPlan]) -> list[str]:
    sets_with_targets = {host_plan.managed_by for host_plan in hosts if host_plan.has_targets}
    people = _group_by_key(
        ((grant.context, _SECRET_DESCRIPTIONS[grant.has_secret]), grant.person)
        for host_plan in hosts
        if host_plan.managed_by not in sets_with_targets
        for grant in host_plan.shared_grants
    )
    return [
        f"{format_code_span(context)}, which {description}, is granted as it is to: {_format_names(names)}"
        for (context, description), names in sorted(people.items())
    ]


_SHARED_CONTEXTS_NOTICE = "**Check who gets the shared contexts:** no host's file was read, so any of that may be new."
_SECRET_DESCRIPTIONS = {
    True: "**holds a secret**",
    False: "holds no secret",
    None: "only the hosts read and **may hold a secret**",
}
_MIXED_MODE_NOTICE = "Only a part of the run was in check mode, and the rest was applied."


def _format_errors(plan: PlanDocument) -> list[str]:
    lines = []
    if unreachable := [host_plan.host for host_plan in plan.hosts if host_plan.is_unreachable]:
        lines.append(f"Unreachable: {_format_names(unreachable)}")
    if plan.missing_hosts:
        lines.append(f"Failed earlier, skipped or never reached: {_format_names(plan.missing_hosts)}")
    return lines + _format_messages((text, host_plan.host) for host_plan in plan.hosts for text in host_plan.errors)


def _format_messages(messages: Iterable[tuple[str, str]]) -> list[str]:
    grouped = _group_by_key((" ".join(text.split()), host) for text, host in messages)
    return [f"{format_code_span(text)} (for {_format_names(hosts)})" for text, hosts in sorted(grouped.items())]


def _format_access_changes(hosts: list[HostPlan], *, is_loss: bool) -> list[str]:
    has_several_sets = len({host_plan.managed_by for host_plan in hosts if host_plan.clusters}) > 1
    written = [(host_plan.managed_by, *item) for host_plan in hosts for item in host_plan.access_changes.items()]
    clusters = _group_by_key(
        ((change, managed_by), cluster)
        for managed_by, cluster, changes in written
        for change in changes
        if change.action != "account created" and (change.action in REMOVAL_ACTIONS) == is_loss
    )
    lines = []
    for change, managed_by in sorted(clusters, key=lambda key: (get_change_sort_key(key[0]), key[1])):
        description = CHANGE_TEMPLATES[change.action].format(
            subject=format_code_span(change.subject_name), detail=format_code_span(change.detail)
        )
        in_set = f", in the set {format_code_span(managed_by)}" if has_several_sets else ""
        lines.append(f"On {_format_names(clusters[change, managed_by])}{in_set}: {description}")
    record_only_clusters = [
        cluster
        for _managed_by, cluster, changes in written
        if all(change.action == "account created" for change in changes)
    ]
    if record_only_clusters and not is_loss:
        lines.append(
            f"On {_format_names(record_only_clusters)}: the set's records are brought up to date, and nobody's "
            "rights change"
        )
    return lines


def _format_file_changes(hosts: list[HostPlan], *, is_loss: bool) -> list[str]:
    locations: dict[FileChange, list[str]] = _group_by_key(
        (change, location)
        for host_plan in hosts
        for change, location in host_plan.file_changes
        if change.is_loss == is_loss
    )
    return [
        f"{change.template.format(_format_names(change.names))}: {_format_names(locations[change])}"
        for change in sorted(locations)
    ]


def _format_scope(plan: PlanDocument) -> list[str]:
    sets = [host_plan.managed_by for host_plan in plan.hosts if host_plan.managed_by]
    clusters = [name for host_plan in plan.hosts for name in host_plan.clusters]
    files = sum(host_plan.read_file_count for host_plan in plan.hosts)
    return [
        *([f"Sets: {_format_names(sets)}"] if sets else []),
        f"Clusters read: {_format_names(clusters) or 'none'}",
        f"Kubeconfigs read: {files or 'none, so this plan says nothing of any file'}",
        *([f"Only the hosts within the limit {format_code_span(plan.limit)}"] if plan.limit else []),
        f"Written at {format_rfc3339(plan.created_at)}",
    ]


def _group_by_key(pairs: Iterable[tuple[_Key, str]]) -> dict[_Key, list[str]]:
    groups: dict[_Key, list[str]] = {}
    for key, name in pairs:
        groups.setdefault(key, []).append(name)
    return groups


def _format_names(names: Iterable[str]) -> str:
    return ", ".join(map(format_code_span, sorted(set(names))))


def _format_bullets(lines: list[str]) -> str:
    return "".join(f"- {line}\n" for line in lines)


def _format_count(number: int, singular: str, plural: str) -> str:
    return f"{number} {singular if number == 1 else plural}"

"""Turns the results of all stages into distribute_result and the host's part of distribute_plan. No I/O."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NotRequired, TypedDict, cast

from ...module_utils._pki.jwt import format_rfc3339
from ...module_utils._targets.models import FileResult
from .credentials import index_issuing_contexts
from .grants import list_shared_grants
from .models import DeliveryResult, ExportResults, FileChange, HostPlan, RunResult, format_export_title
from .summary import (
    build_access_diffs,
    format_access_lines,
    format_file_line,
    format_renewal_line,
    list_file_changes,
    list_revocation_changes,
)
from .token_policy import get_earliest_window


class RoleResult(TypedDict):
    changed: bool
    summary: list[str]
    targets: list[FileResult]
    warnings: list[str]
    exports: NotRequired[list[FileResult]]
    access: NotRequired[list[str]]
    run_again_by: NotRequired[str]
    diff: NotRequired[list[dict[str, str]]]
    failed: NotRequired[bool]
    unreachable: NotRequired[bool]
    msg: NotRequired[str]
    ansible_facts: NotRequired[dict[str, str]]


@dataclass
class _Section:
    """The report of the host's files, or of the exports."""

    changed: bool = False
    results: list[FileResult] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    diff: list[dict[str, str]] = field(default_factory=list)
    changes: list[tuple[FileChange, str]] = field(default_factory=list)  # each with its file or export
    skipped_lines: list[str] = field(default_factory=list)  # of exports that were not read or not run


@dataclass(frozen=True)
class Report:
    result: RoleResult  # without `msg` and `failed`
    errors: list[str]
    plan: HostPlan | None


def build_report(
    run: RunResult, empty_plan: HostPlan | None, *, host: str, with_diff: bool, defer_shared_errors: bool
) -> Report:
    """With `defer_shared_errors`, RunResult.shared_errors are warnings, so that later `serial` batches run."""
    controller = run.controller
    files = _build_section([run.host.delivery], f"{host}:")
    exports = _build_export_section(controller.exports if controller and controller.exports else ExportResults())
    warnings = run.diagnostics.warnings + run.skipped_sources + exports.warnings + files.warnings
    lines = exports.lines + files.lines
    if run.host.is_unreachable:
        lines.insert(0, "unreachable; its files follow when it is next reached")
    elif run.host.error:
        lines.append("failed" if files.results else "failed; no file was written")
    result: RoleResult = {
        "changed": files.changed or exports.changed,
        "summary": [],
        "targets": files.results,
        "warnings": [],
    }
    diff = exports.diff + files.diff
    if controller:
        warnings += controller.state.diagnostics.warnings
        changes = controller.access_changes
        result["access"] = format_access_lines(changes.by_cluster) if changes else []
        if changes:
            result["changed"] |= bool(changes.by_cluster)
            lines += changes.notices
            warnings += changes.warnings
            diff[:0] = build_access_diffs(changes.by_cluster) if with_diff else []
        renewal = get_earliest_window([controller.export_renewal, run.host.delivery.renewal])
        lines += [format_renewal_line(renewal)] if renewal else []
        result["run_again_by"] = format_rfc3339(renewal.end) if renewal else ""
    errors = run.diagnostics.errors + run.host.delivery.errors
    if run.host.error:
        errors.insert(0 if run.host.is_unreachable else len(errors), run.host.error)
    (warnings if defer_shared_errors else errors).extend(run.shared_errors)
    result["summary"] = lines or ["no target was served" if errors else "no targets"]
    result["warnings"] = list(dict.fromkeys(warnings))
    optional_fields = {
        "exports": exports.results,
        "diff": diff,
        "ansible_facts": run.host.facts,
        "unreachable": run.host.is_unreachable,
    }
    result = cast(RoleResult, result | {key: value for key, value in optional_fields.items() if value})
    plan = empty_plan and _build_host_plan(empty_plan, run, files, exports, errors + run.shared_errors, warnings)
    return Report(result, errors, plan)


def add_errors(result: RoleResult, errors: list[str]) -> RoleResult:
    if not errors:
        return result
    distinct_errors = list(dict.fromkeys(errors))
    # ignore_unreachable may ignore the connection error, and no other.
    is_failed = len(distinct_errors) > result.get("unreachable", False)
    return {**result, "msg": " ".join(distinct_errors), "failed": is_failed}


def _build_section(deliveries: list[DeliveryResult], location_prefix: str) -> _Section:
    section = _Section()
    for delivery in deliveries:
        section.changed |= delivery.has_changed_tokens
        section.warnings += delivery.diagnostics.warnings
        for kubeconfig in delivery.kubeconfigs:
            result = kubeconfig.result.copy()
            section.changed |= result["changed"]
            section.warnings += result.pop("warnings", ())
            section.diff += result.pop("diff", ())
            section.results.append(result)
            section.lines.append(format_file_line(result, kubeconfig.notes))
            section.skipped_lines += section.lines[-1:] if result.keys() & {"is_unread", "waits_for"} else []
            location = f"{location_prefix}{result['path'] or result['owner']}"
            section.changes += [(change, location) for change in list_file_changes(result)]
        for path, contexts in delivery.revoked_contexts.items():
            section.lines.append(f"{path}: ended the token for {', '.join(contexts)}")
            section.changes += [(change, location_prefix + path) for change in list_revocation_changes(contexts)]
    return section


def _build_export_section(exports: ExportResults) -> _Section:
    section = _build_section(exports.deliveries, "")
    section.changed |= exports.has_changed_records or bool(exports.deleted_secrets)
    for secret in exports.deleted_secrets:
        title = format_export_title(secret.export_name)
        section.lines.append(f"{title}: deleted the {secret.description}")
        section.changes.append((FileChange("{} is removed from", (secret.description,), is_loss=True), title))
        section.diff += secret.diff
    return section


def _build_host_plan(
    empty_plan: HostPlan, run: RunResult, files: _Section, exports: _Section, errors: list[str], warnings: list[str]
) -> HostPlan:
    read_results = [
        item for item in files.results + exports.results if not (item.get("failed") or item.get("is_unread"))
    ]
    plan = replace(
        empty_plan,
        is_unreachable=run.host.is_unreachable,
        read_file_count=len(read_results),
        file_changes=exports.changes + files.changes,
        errors=list(map(str, dict.fromkeys([*errors, *run.skipped_sources, *exports.skipped_lines]))),
        warnings=list(map(str, warnings)),
        has_targets=bool(files.results),
    )
    if not (run.controller and run.catalog):
        return plan
    state, changes, sources = run.controller.state, run.controller.access_changes, run.catalog.sources
    read_contexts = {name for cluster in state.clusters.values() for name in cluster.contexts}
    unread_contexts = [name for name in index_issuing_contexts(sources) if name not in read_contexts]
    return replace(
        plan,
        clusters=list(state.clusters),
        access_changes=changes.by_cluster if changes else {},
        errors=plan.errors + [f"The cluster of {name} was not read." for name in unread_contexts],
        shared_grants=list_shared_grants(state.active_grants, sources) if changes else [],
    )

"""The host-side entry point of the distribute role."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Callable, NamedTuple, cast

from .._errors import call_and_capture_errors
from .._sources.bundle import create_empty_bundle, filter_bundle, merge_bundles
from .._sources.remote import MergedSources, merge_sources
from .._targets.job import apply_job, resolve_job_path
from .._targets.models import build_unread_response
from .._targets.tokens import FileTokenTracker

if TYPE_CHECKING:
    from .._sources.models import Bundle
    from .._targets.models import DeliverRequest, DeliverResult, FileResponse, FileResult, MergeJob, TargetRequest


class _FileJob(NamedTuple):
    path: str
    job: MergeJob
    source_bundle: Bundle
    target_request: TargetRequest
    target_index: int | None


def run_deliver(request: DeliverRequest) -> DeliverResult:
    """Processes every target, so that an error in one file does not delay a revocation in another."""
    common_sources = merge_sources(request["sources"])
    response: DeliverResult = {"files": [], "source_warnings": list(common_sources.warnings)}
    files: list[_FileJob] = []

    def add_file_jobs(
        target_index: int | None, base_result: FileResult, build_jobs: Callable[[], list[_FileJob]]
    ) -> None:
        expansion = call_and_capture_errors(lambda function: {"files": function()}, build_jobs)
        files.extend(expansion.get("files", ()))
        if expansion.get("failed"):
            response["files"].append(
                build_unread_response(target_index, cast("FileResult", {**base_result, **expansion}))
            )

    for target_index, target_request in enumerate(request["targets"]):
        build_jobs = functools.partial(
            _build_file_jobs, target_request, target_index, common_sources, response["source_warnings"]
        )
        add_file_jobs(target_index, _build_base_result(target_request["job"]), build_jobs)
    if request["exclusive"]:
        jobs = [target_request["job"] for target_request in request["targets"]]
        add_file_jobs(
            None,
            {"owner": "", "path": "other accounts"},
            lambda: _build_exclusive_file_jobs(request["exclusive"], jobs),
        )
    jobs_by_path: dict[str, list[MergeJob]] = {}
    for file in files:
        jobs_by_path.setdefault(file.path, []).append(file.job)
    for file in files:
        if file.path in file.target_request.get("new_tokens", [file.path]):
            response["files"].append(_deliver_file(file, request, jobs_by_path[file.path] if file.path else []))
    return response


def _build_base_result(job: MergeJob) -> FileResult:
    return {"owner": job["target"].get("owner", ""), "path": job["target"].get("path", "")}


def _build_file_jobs(
    target_request: TargetRequest, target_index: int, common_sources: MergedSources, warnings: list[str]
) -> list[_FileJob]:
    target_sources, job = merge_sources(target_request["sources"]), target_request["job"]
    warnings += target_sources.warnings
    source_bundle = filter_bundle(common_sources.bundle, target_request.get("allowed_patterns"))
    if target_request["sources"]:
        source_bundle = merge_bundles([source_bundle, target_sources.bundle])
    if not job["plan"].get("absent"):
        job["plan"].setdefault("unavailable_source_ids", []).extend(
            common_sources.unavailable_source_ids + target_sources.unavailable_source_ids
        )
    job["target"].setdefault("source_files", []).extend(common_sources.source_files + target_sources.source_files)
    jobs = [job]
    if job["target"].get("split"):
        from .._targets.expansion import expand_split_job  # few targets need it, and a host compiles every import

        jobs = expand_split_job(job, source_bundle)
    return [
        _FileJob(resolve_job_path(file_job), file_job, source_bundle, target_request, target_index) for file_job in jobs
    ]


def _build_exclusive_file_jobs(managed_by: str, jobs: list[MergeJob]) -> list[_FileJob]:
    from .._targets.expansion import build_exclusive_jobs

    return [
        _FileJob(resolve_job_path(job), job, create_empty_bundle(), {"job": job, "sources": []}, None)
        for job in build_exclusive_jobs(managed_by, jobs)
    ]


def _deliver_file(file: _FileJob, request: DeliverRequest, duplicate_jobs: list[MergeJob]) -> FileResponse:
    """`duplicate_jobs` are all the jobs that resolve to `file.path`, including its own."""
    if len(duplicate_jobs) > 1:
        from .._targets.expansion import check_duplicate_target

        if error := check_duplicate_target(file.job, duplicate_jobs, file.path):
            return build_unread_response(
                file.target_index, {**_build_base_result(file.job), "changed": False, "failed": True, "msg": error}
            )
    tracker = FileTokenTracker(file.path, file.target_request, check_mode=request["check_mode"])
    outcome = call_and_capture_errors(
        lambda job: {"result": apply_job(job, file.source_bundle, request, tracker.merge_entries)}, file.job
    )
    status = tracker.get_status(has_result="result" in outcome)
    result = cast("FileResult", {**_build_base_result(file.job), **outcome.get("result", outcome)})
    return {
        "target_index": file.target_index,
        "file": file.path,
        "status": status,
        "result": result,
        "tokens": tracker.build_report(status),
    }

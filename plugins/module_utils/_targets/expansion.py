"""Expand targets into jobs (`split`, `distribute_exclusive`), and detect targets that resolve to the same file."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from typing import TYPE_CHECKING

from .._errors import KitError
from .._fs.accounts import find_account, find_controlling_account, get_impersonated_account
from .._fs.atomic_file import AtomicFile
from .._fs.files import wrap_file_operation
from .._fs.search import find_account_kubeconfigs
from .._kubeconfig.markers import FILE_MARKER_NAME, MARKER_NAME, get_split_context, list_marker_sets, was_file_created
from .._kubeconfig.paths import make_absolute
from .._kubeconfig.schema import KINDS, JsonObject
from .._kubeconfig.workspace import EditableDocument
from .._sources.bundle import filter_names
from .._yaml.document import ParsedKubeconfig
from .job import resolve_job_path
from .target import Target

if TYPE_CHECKING:
    from .._merge.edit import MergeOptions
    from .._sources.models import Bundle
    from .models import MergeJob


class ScannedFile:
    """A file that no target names, read without its lock to determine whether it needs a job."""

    def __init__(self, file: AtomicFile, marker_name: str) -> None:
        self.document: JsonObject = {}  # empty unless the file contains `marker_name`
        self.is_unreadable = False  # unreadable, and may have the marker; its job reports the error
        try:
            file.read()
        except KitError:
            # An unreadable file with another owner gives the account no credential.
            status, account = file.read_status(), file.owner or file.account
            if status and account:
                self.is_unreadable = stat.S_ISREG(status.st_mode) and status.st_uid == account.uid
            return
        if marker_name.encode() in file.data.replace(b"\0", b""):  # also in UTF-16
            try:
                self.document = ParsedKubeconfig(file.data, file.path).require_unambiguous()
            except KitError:
                self.is_unreadable = True

    def may_contain_set(self, managed_by: str) -> bool:
        """Whether the file has entries of `managed_by`, or is unreadable."""
        if self.is_unreadable:
            return True
        draft = EditableDocument(self.document, "")
        return any(managed_by in list_marker_sets(body) for kind in KINDS for _name, body in draft.iter_entries(kind))


def check_duplicate_target(job: MergeJob, duplicate_jobs: list[MergeJob], real_path: str) -> str:
    """Return an error if `job` must not write `real_path`, or "". A user's symlink must not block another's file."""
    controlling_account = find_controlling_account(real_path)
    owning_jobs = [candidate for candidate in duplicate_jobs if _is_direct_path(candidate, real_path)]
    if len(owning_jobs) != 1 and controlling_account:
        owning_jobs = [
            candidate
            for candidate in duplicate_jobs
            if (owner := Target(candidate["target"]).owner) and owner.uid == controlling_account.uid
        ]
    if len(owning_jobs) != 1:
        return f"Two of distribute_targets name the same file, {real_path}, and would overwrite each other. Merge them."
    if owning_jobs[0] is job:
        return ""
    return f"{_get_unresolved_path(job)} links to {real_path}, which is another target's file. Remove the link."


def _is_direct_path(job: MergeJob, real_path: str) -> bool:
    return os.path.normpath(_get_unresolved_path(job)) == real_path


def _get_unresolved_path(job: MergeJob) -> str:
    options = job["target"].copy()
    options.pop("split_context", None)  # the job itself rejects a symlink
    return Target(options).resolve_files()[0].path


def build_exclusive_jobs(managed_by: str, jobs: list[MergeJob]) -> list[MergeJob]:
    """Return jobs that remove the set from Unix users that none of `jobs`, split or not, targets."""
    if os.geteuid() != 0:
        raise KitError(
            "distribute_exclusive reads the kubeconfig of every account, which only root can do. Set become: true."
        )
    owners, files = set(), set()
    for job in jobs:
        with contextlib.suppress(KitError):  # the job itself reports the error
            owner = find_account(job["target"]["owner"]) if "owner" in job["target"] else None
            if owner:
                owners.add(owner.uid)
            files.add(resolve_job_path(job))
    sources = list({identity for job in jobs for identity in job["target"].get("source_files", ())})

    removal_jobs: list[MergeJob] = []
    for account, path in find_account_kubeconfigs():
        if account.uid in owners:
            continue
        file = AtomicFile(path, account, get_impersonated_account(account))
        if file.real_path in files or file.matches_identity(sources):
            continue
        if ScannedFile(file, MARKER_NAME).may_contain_set(managed_by):
            removal_jobs.append(_build_removal_job(account.name, managed_by))
    return removal_jobs


def _build_removal_job(owner: str, managed_by: str) -> MergeJob:
    return {
        "target": {"owner": owner, "default_file": True, "preserve_owner": True},
        "plan": {"managed_by": managed_by, "prune": True, "on_conflict": "fail", "select": [], "absent": True},
    }


_MAX_STEM_LENGTH = 100  # allows for the suffix of a lock, a temporary file or a backup
_SEGMENT_PATTERN = r"[a-z0-9_@]+"
_SPLIT_FILE_PATTERN = r"[a-z0-9_@][a-z0-9_@.-]*(\+[0-9a-f]{12})?\.yaml"


def build_split_file_name(context: str) -> str:
    """The result depends only on `context`, and is unique even on a case-insensitive file system."""
    if len(context) <= _MAX_STEM_LENGTH and re.fullmatch(rf"{_SEGMENT_PATTERN}((\.|-+){_SEGMENT_PATTERN})*", context):
        return f"{context}.yaml"
    import hashlib

    stem = "-".join(re.findall(_SEGMENT_PATTERN, context.lower()))[:_MAX_STEM_LENGTH] or "context"
    return f"{stem}+{hashlib.sha256(context.encode(errors='surrogatepass')).hexdigest()[:12]}.yaml"


def expand_split_job(job: MergeJob, source_bundle: Bundle) -> list[MergeJob]:
    """Return one job for each file of a `split` target, possibly none. Without `split`, return `[job]`."""
    if not job["target"].get("split"):
        return [job]
    merge_options, target = job["plan"], Target(job["target"])
    if not target.is_named:
        raise KitError("A target with split needs a path: the directory for its files, one for each context.")
    if "current_context" in merge_options:
        raise KitError(
            f"{job['target']['path']}: with split, each context is current in its own file. Remove current_context."
        )
    context_by_file = {
        build_split_file_name(context): context
        for context in _select_context_names(merge_options, list(source_bundle["context"]))
    }
    existing_files = _scan_split_directory(target, set(context_by_file))

    jobs = []
    for name, context in context_by_file.items():
        jobs.append(_build_file_job(job, name, context, [context]))
        entry = source_bundle["context"].get(context)
        previous_file = build_split_file_name(entry["previous_name"]) if entry and "previous_name" in entry else ""
        if previous_file in existing_files.movable and name not in existing_files.names:
            jobs[-1]["target"]["previous_path"] = os.path.join(job["target"]["path"], previous_file)
            existing_files.movable.remove(previous_file)
            del existing_files.marked[previous_file]
    if merge_options["prune"]:
        owned_files = {
            name: scanned
            for name, scanned in existing_files.marked.items()
            if scanned.may_contain_set(merge_options["managed_by"])
        }
        if merge_options.get("absent") and not owned_files:
            owned_files = existing_files.marked  # no-op jobs that list their sets, to reveal a typo
        for name, scanned_file in owned_files.items():
            context = get_split_context(scanned_file.document)
            jobs.append(_build_file_job(job, name, context, _select_unavailable_context(job, context)))
    if target.account_errors and not jobs:
        return [_build_file_job(job, "", "", [])]  # has no file, and only warns about the missing owner
    return jobs


def _select_context_names(merge_options: MergeOptions, available_names: list[str]) -> list[str]:
    """A name or glob that matches nothing gets its own job, so that its error does not block the other files."""
    if merge_options.get("select") is None:
        return available_names
    contexts = filter_names(available_names, merge_options["select"])
    if merge_options.get("unavailable_source_ids"):
        return contexts
    known_names = [*available_names, *merge_options.get("retained_contexts", ())]
    return contexts + [pattern for pattern in merge_options["select"] if not filter_names(known_names, [pattern])]


def _build_file_job(job: MergeJob, name: str, context: str, select: list[str]) -> MergeJob:
    target, merge_options = job["target"].copy(), job["plan"].copy()
    del target["split"]
    target.update({"path": os.path.join(target["path"], name), "split_context": context})
    merge_options["select"] = select
    if "retained_contexts" in merge_options:
        merge_options["retained_contexts"] = [
            retained for retained in merge_options["retained_contexts"] if retained == context
        ]
    return {**job, "target": target, "plan": merge_options}


def _select_unavailable_context(job: MergeJob, context: str) -> list[str]:
    """Keep `context` selected if it may be only temporarily unavailable. Its marker then decides about pruning."""
    merge_options = job["plan"]
    may_be_unavailable = merge_options.get("unavailable_source_ids") or context in merge_options.get(
        "retained_contexts", ()
    )
    if not may_be_unavailable or (
        merge_options.get("select") is not None and not filter_names([context], merge_options["select"])
    ):
        return []
    return [re.sub(r"[*?[]", r"[\g<0>]", context)]


class _DirectoryScan:
    def __init__(self) -> None:
        self.names: set[str] = set()  # all files in the directory
        self.marked: dict[str, ScannedFile] = {}  # the split files of contexts that are no longer selected
        self.movable: set[str] = set()  # those of `marked` that this collection created


def _scan_split_directory(target: Target, selected_files: set[str]) -> _DirectoryScan:
    scan = _DirectoryScan()
    if not target.expand_target_path():
        return scan
    directory = make_absolute(target.expand_target_path())
    account = find_controlling_account(directory, target.owner)
    with wrap_file_operation("listed", directory, account), contextlib.suppress(FileNotFoundError):
        scan.names.update(os.listdir(directory))
    for name in sorted(scan.names - selected_files):
        if not re.fullmatch(_SPLIT_FILE_PATTERN, name):
            continue
        file = AtomicFile(os.path.join(directory, name), target.owner)
        scanned_file = ScannedFile(file, FILE_MARKER_NAME)
        # A copy under another file name has the marker too, but is unmanaged.
        if scanned_file.is_unreadable or build_split_file_name(get_split_context(scanned_file.document)) == name:
            scan.marked[name] = scanned_file
            if was_file_created(scanned_file.document) and not file.is_link:
                scan.movable.add(name)
    return scan

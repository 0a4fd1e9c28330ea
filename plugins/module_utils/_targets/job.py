"""Apply one merge job in one transaction.

A file in a split directory has a marker while it contains managed entries, and is deleted when it is empty.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Callable

from .._fs.files import read_file
from .._kubeconfig.markers import list_marker_sets, set_file_marker, was_file_created
from .._kubeconfig.schema import HEADER, KINDS
from .._kubeconfig.workspace import EditableDocument, Workspace
from .._merge.edit import expand_edit_paths
from .._merge.merge import merge_into_workspace
from .target import Target
from .transaction import run_transaction

if TYPE_CHECKING:
    from .._merge.edit import MergeOptions
    from .._sources.models import Bundle
    from .models import ChangeResult, MergeJob, WriteOptions

# Modifies the workspace while the file is locked. It may be called twice.
MergeFunction = Callable[[Workspace, "MergeOptions", "Bundle"], None]


def merge_into_file(workspace: Workspace, merge_options: MergeOptions, source_bundle: Bundle) -> None:
    merge_into_workspace(workspace, merge_options, source_bundle, read_file)


def apply_job(
    job: MergeJob, source_bundle: Bundle, write_options: WriteOptions, merge_entries: MergeFunction = merge_into_file
) -> ChangeResult:
    target = Target(job["target"])
    expand_edit_paths(job["plan"].get("edits", []), target.expand_home)

    def change_workspace(workspace: Workspace) -> None:
        merge_options = job["plan"]
        if target.is_source and merge_options["managed_by"]:
            # Markers would let a later run prune the whole file when it is no longer listed as a source.
            workspace.warnings.append(
                f"{workspace.default.path} is one of this task's sources, so nothing in it is marked or pruned. "
                "To have entries refreshed and revoked, write them to another file."
            )
            merge_options = {**merge_options, "managed_by": "", "prune": False}
        merge_entries(workspace, merge_options, source_bundle)

    if "split_context" not in job["target"]:
        return run_transaction(target, change_workspace, write_options)

    def change_split_file(workspace: Workspace) -> None:
        change_workspace(workspace)
        if not target.is_source:
            update_split_file_marker(workspace, job["target"]["split_context"], is_new=not target.exists)

    return run_transaction(target, change_split_file, write_options, is_empty_split_file)


def resolve_job_path(job: MergeJob) -> str:
    """Return the real path that `job` writes: a directory with `split`, and "" if the owner does not exist."""
    options = job["target"].copy()
    options.pop("split_context", None)  # the job itself rejects a symlink
    if options.get("split") and "path" in options:
        options["path"] = options["path"].rstrip(os.sep) or os.sep
    files = Target(options).resolve_files()
    return files[0].real_path if files else ""


def update_split_file_marker(workspace: Workspace, context: str, *, is_new: bool) -> None:
    """Update the file marker and the current context to match the managed entries."""
    draft = workspace.default
    managed = {kind: [name for name, body in draft.iter_entries(kind) if list_marker_sets(body)] for kind in KINDS}
    if not any(managed.values()):
        draft.settings = set_file_marker(draft.settings, "")
        return
    draft.settings = set_file_marker(draft.settings, context, created=is_new or was_file_created(draft.original))
    if managed["context"] and not workspace.current_context:
        # `context` may have been renamed locally.
        workspace.set_current_context(context if context in managed["context"] else managed["context"][0])


def is_empty_split_file(draft: EditableDocument, data: bytes) -> bool:
    """Whether this collection created the file, and it has no entries, settings or comments."""
    if not was_file_created(draft.original) or b"#" in data:
        return False
    # With several files in KUBECONFIG, kubectl stores the current context in the first, whichever file has it.
    return not any(value for key, value in draft.build_document().items() if key not in (*HEADER, "current-context"))

"""The host-side entry point of the cluster, user and context modules."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._fs.files import read_file
from .._merge.edit import apply_edits, expand_edit_paths
from .._targets.target import Target
from .._targets.transaction import run_transaction

if TYPE_CHECKING:
    from .._targets.models import ChangeResult, EditRequest


def run_edit(request: EditRequest) -> ChangeResult:
    target = Target(request["target"])
    edits = expand_edit_paths(request["edits"], target.expand_home)
    return run_transaction(target, lambda workspace: apply_edits(workspace, edits, read_file), request)

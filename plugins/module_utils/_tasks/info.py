"""The host-side entry point of the info module."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._errors import KitError
from .._fs.files import read_file
from .._inspect.checks import ExpiryWindow, KubeconfigChecker, find_current_context_problems, find_file_problems
from .._inspect.describe import describe_entry, describe_file
from .._kubeconfig.schema import KINDS
from .._targets.target import Target

if TYPE_CHECKING:
    from .._inspect.models import InfoRequest, InfoResult


def run_info(request: InfoRequest) -> InfoResult:
    """Imports the code of each option lazily, because a host compiles every imported module."""
    target = Target(request["target"])
    files = target.resolve_files()
    if target.account_errors:
        raise KitError(target.account_errors[0])
    parsed, workspace = target.load_workspace(files)
    names = {kind: workspace.list_names(kind) for kind in KINDS}
    if request["select"] is not None:
        from .._inspect.extract import select_entry_names

        names = select_entry_names(workspace, request["select"])

    checker = KubeconfigChecker(workspace, read_file, ExpiryWindow(request["now"], request["expiry_days"]))
    entry_checks = {kind: [checker.check_entry(kind, name) for name in names[kind]] for kind in KINDS}
    problems = [
        problem
        for loaded_file in zip(files, parsed, workspace.documents)
        for problem in find_file_problems(*loaded_file)
    ]
    problems += find_current_context_problems(workspace)
    problems += [problem for kind in KINDS for entry in entry_checks[kind] for problem in entry.problems]
    result: InfoResult = {
        "changed": False,
        "current_context": workspace.current_context,
        "files": list(map(describe_file, files)),
        "clusters": list(map(describe_entry, entry_checks["cluster"])),
        "users": list(map(describe_entry, entry_checks["user"])),
        "contexts": list(map(describe_entry, entry_checks["context"])),
        "problems": problems,
        "warnings": workspace.warnings,
    }
    if request["verify"]:
        from .._inspect.verification import verify_contexts

        contexts = [(checker, name) for name in names["context"]]
        verifications = verify_contexts(contexts, allow_exec=request["allow_exec"], timeout=request["timeout"])
        for context, verification in zip(result["contexts"], verifications):
            context["verify"] = verification
    if request["reveal"]:
        from .._inspect.extract import extract_kubeconfig

        result["config"] = extract_kubeconfig(workspace, names, read_file)
    return result

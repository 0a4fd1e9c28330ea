"""The host-side entry point of the tidy module."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING

from .._fs.files import read_file
from .._kubeconfig.paths import make_absolute, parse_kubeconfig_variable
from .._kubeconfig.workspace import EditableDocument, Workspace
from .._merge.tidy import EntryRemover, RemovalReason
from .._targets.target import Target
from .._targets.transaction import run_transaction
from .._yaml.document import ParsedKubeconfig

if TYPE_CHECKING:
    from .._fs.atomic_file import AtomicFile
    from .._inspect.models import TidyRequest, TidyResult


def run_tidy(request: TidyRequest) -> TidyResult:
    target = Target(request["target"])
    rules = request["rules"]
    files = target.resolve_files()
    if "unreachable" in rules["remove"]:
        from .._inspect.stale_contexts import find_unreachable_contexts, probe_servers

        # Before the lock is taken, so that kubectl can write in the meantime.
        probes = probe_servers(target.load_workspace(files)[1], request["timeout"])
    attempts: list[EntryRemover] = []

    def change_workspace(workspace: Workspace) -> None:
        stale: dict[str, RemovalReason] = {}
        if "unreachable" in rules["remove"]:
            stale = find_unreachable_contexts(workspace, probes)
        if "expired" in rules["remove"]:
            from .._inspect.stale_contexts import find_expired_contexts

            # Expired by both the host's and the controller's clock, because either may be wrong.
            for name, removal in find_expired_contexts(workspace, read_file, min(time.time(), request["now"])).items():
                if name not in stale or not removal.retention_reason:
                    stale[name] = removal
        attempts.append(EntryRemover(workspace, _load_other_kubeconfigs(files), rules))
        attempts[-1].remove_entries(stale)

    result = run_transaction(target, change_workspace, request)
    return {**result, "removals": attempts[-1].removals, "spared": attempts[-1].retained}


def _load_other_kubeconfigs(files: list[AtomicFile]) -> list[EditableDocument]:
    """If `files` are in KUBECONFIG, return its other files, because references may cross files in both directions."""
    target_paths = {file.real_path for file in files}
    kubeconfig_paths = [make_absolute(path) for path in parse_kubeconfig_variable(os.environ.get("KUBECONFIG", ""))]
    other_paths = [path for path in kubeconfig_paths if os.path.realpath(path) not in target_paths]
    if len(other_paths) == len(kubeconfig_paths):
        return []
    return [
        EditableDocument(ParsedKubeconfig(read_file(path), path).document, path)
        for path in other_paths
        if os.path.isfile(path)
    ]

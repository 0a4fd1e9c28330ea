"""Benchmarks the collection against its alternatives, through ansible-playbook. Arguments are keys of CASES."""

from __future__ import annotations

import contextlib
import os
import platform
import sys
import tempfile
import time
from pathlib import Path

from ansible.release import __version__ as core_version
from ansible_collections.kubeconfig.kit.tests.support.playbooks import Controller

from . import access, audit, edits, exports, failures, fleet, groups, maintenance, reads, review, sources

CASES = {
    "faults": failures.benchmark_failures,
    "edit": edits.benchmark_edit,
    "play": edits.benchmark_play,
    "batch": edits.benchmark_batch,
    "scale": edits.benchmark_scale,
    "lookup": reads.benchmark_lookup,
    "read": reads.benchmark_info_and_filters,
    "globs": maintenance.benchmark_globs,
    "chores": maintenance.benchmark_maintenance,
    "secrets": sources.benchmark_secrets,
    "bare": fleet.benchmark_without_pyyaml,
    "fleet": fleet.benchmark_fleet,
    "targets": fleet.benchmark_additional_targets,
    "growth": fleet.benchmark_fleet_growth,
    "access": access.benchmark_access,
    "access-growth": access.benchmark_access_growth,
    "argocd": exports.benchmark_argocd,
    "groups": groups.benchmark_groups,
    "audit": audit.benchmark_audit,
    "review": review.benchmark_review,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(CASES):
        sys.exit(f"Unknown case {min(unknown)}. Choose from: {' '.join(CASES)}")
    print(
        f"ansible-core {core_version}, Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}"
    )
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as directory, contextlib.closing(Controller(Path(directory))) as controller:
            print(f"\n{name}: {CASES[name].__doc__}\n", flush=True)
            start = time.monotonic()
            CASES[name](controller)
            print(f"\nThe case {name} took {time.monotonic() - start:.0f} s.")

"""Edits to a file on the controller."""

from __future__ import annotations

import functools
import statistics
import sys
from collections.abc import Callable
from typing import Any

from ansible_collections.kubeconfig.kit.tests.support.documents import write_file

from .measure import (
    AS_MODULE,
    Task,
    build_core_edit_task,
    format_ratio,
    generate_kubeconfig,
    measure_medians,
    print_heading,
    print_row,
    require_changes,
)

# Wraps the host's Python interpreter, and records its peak memory.
_MEMORY_WRAPPER = """#!{python}
import pathlib, resource, subprocess, sys
status = subprocess.call([sys.executable, *sys.argv[1:]])
pathlib.Path({peak!r}).write_text(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(status)
"""


def _build_edit_task(path: str, round_index: int) -> Task:
    return {"kubeconfig.kit.context": {"path": path, "name": "c1", "namespace": f"n{round_index}"}}


def benchmark_edit(controller: Any) -> None:
    """Seconds to set one context's namespace."""
    print_heading(
        *("contexts", "ping", "kubernetes.core", "kubectl", "module", "in process", "check mode, module"),
        *("module / ping", "kubernetes.core / module", "kubectl / module", "best peer / in process"),
    )
    for context_count, round_count in ((3, 15), (100, 5), (1000, 3)):
        durations = _measure_edit(controller, context_count, round_count)
        ping, core, kubectl, module, in_process, _check = durations.values()
        print_row(
            context_count,
            *durations.values(),
            format_ratio(module, ping),
            format_ratio(core, module),
            format_ratio(kubectl, module),
            format_ratio(min(core, kubectl), in_process),
        )


def _measure_edit(controller: Any, context_count: int, round_count: int) -> dict[str, float]:
    core, kubectl, module, in_process = (
        generate_kubeconfig(controller.directory / name, context_count) for name in "abcd"
    )
    variants = {
        "ping": lambda _round_index: {"ping": {}},
        "core": lambda round_index: build_core_edit_task(core, round_index),
        "kubectl": lambda round_index: {
            "command": f"kubectl --kubeconfig {kubectl} config set-context c1 --namespace n{round_index}"
        },
        "module": lambda round_index: _build_edit_task(module, round_index) | AS_MODULE,
        "direct": lambda round_index: _build_edit_task(in_process, round_index),
        "check": lambda _round_index: _build_edit_task(module, -1) | AS_MODULE | {"check_mode": True},
    }
    return measure_medians(controller, variants, round_count, tuple(variants)[1:])


def benchmark_play(controller: Any) -> None:
    """Seconds for a play of 20 small edits on the controller, including first imports but not Ansible's start-up."""
    paths = [generate_kubeconfig(controller.directory / name, 3) for name in "ab"]

    def time_play(build_edit: Callable[[str, int], Task], path: str) -> float:
        run = controller.run_tasks([{"debug": {}}, *(build_edit(path, round_index) for round_index in range(20))])
        require_changes(len(run.changed) == 20)
        return float(run.records[-1]["time"] - run.records[0]["time"])

    rounds = [(time_play(build_core_edit_task, paths[0]), time_play(_build_edit_task, paths[1])) for _round in range(3)]
    core_seconds, kit_seconds = map(statistics.median, zip(*rounds, strict=True))
    print_heading("kubernetes.core", "in process", "ratio")
    print_row(core_seconds, kit_seconds, format_ratio(core_seconds, kit_seconds))


def benchmark_batch(controller: Any) -> None:
    """Seconds to add users to a new file in one config task."""

    def build_add_task(count: int, name: str) -> Task:
        users = [{"name": f"u{number}", "token": f"{name}-{number:032}"} for number in range(count)]
        return {"kubeconfig.kit.config": {"path": str(controller.directory / f"{name}-{count}"), "users": users}}

    print_heading("route", "1 entry", "500 entries", "ratio")
    for route, keywords in (("module", AS_MODULE), ("in process", {})):
        variants: dict[str, Any] = {
            str(count): lambda round_index, count=count, route=route: build_add_task(count, f"{route}{round_index}")
            for count in (1, 500)
        }
        single_seconds, batch_seconds = measure_medians(controller, variants, 9, tuple(variants), **keywords).values()
        print_row(route, single_seconds, batch_seconds, format_ratio(batch_seconds, single_seconds))


def benchmark_scale(controller: Any) -> None:
    """One edit as a module, as the file grows."""
    path, peak_file = controller.directory / "config", controller.directory / "peak"
    wrapper = write_file(
        controller.directory / "python", _MEMORY_WRAPPER.format(python=sys.executable, peak=str(peak_file))
    )
    wrapper.chmod(0o700)
    print_heading("contexts", "file, MB", "seconds", "peak memory, MB")
    for context_count in (1000, 5000, 10_000):
        build_edit = functools.partial(_build_edit_task, generate_kubeconfig(path, context_count))
        durations = measure_medians(controller, {"edit": build_edit}, 3, ("edit",), **AS_MODULE)
        controller.run_tasks([build_edit(-1)], vars={"ansible_python_interpreter": str(wrapper)}, **AS_MODULE)
        print_row(
            context_count,
            f"{path.stat().st_size / 1e6:.1f}",
            durations["edit"],
            round(int(peak_file.read_text()) * 1024 / 1e6),
        )

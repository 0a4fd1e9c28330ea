"""Inputs, timing and tables."""

from __future__ import annotations

import base64
import itertools
import random
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from ansible_collections.kubeconfig.kit.tests.support.documents import build_document, write_file

Task = dict[str, Any]
AS_MODULE = {"environment": {"ROUTE": "module"}}


def generate_kubeconfig(path: Path, context_count: int) -> str:
    """Write a kubeconfig in kubectl's layout, with 5.5 kB of certificate data per context. Return its path."""
    rng = random.Random(context_count)
    names = [f"c{number}" for number in range(context_count)]

    def generate_data(size: int) -> str:
        return base64.b64encode(rng.randbytes(size)).decode()

    content = build_document(
        {
            name: {"server": f"https://{name}.example.invalid:6443", "certificate-authority-data": generate_data(1100)}
            for name in names
        },
        {
            name: {"client-certificate-data": generate_data(1200), "client-key-data": generate_data(1700)}
            for name in names
        },
        {name: {"cluster": name, "user": name} for name in names},
        names[0],
    )
    return str(write_file(path, yaml.dump(content, Dumper=yaml.CSafeDumper)))


def measure_medians(
    controller: Any,
    variants: dict[str, Callable[[int], Task]],
    round_count: int,
    must_change: tuple[str, ...] = (),
    **play: Any,
) -> dict[str, float]:
    """Return the median seconds per task. `variants` are interleaved in one play, after one warm-up round."""
    tasks = [
        {**build_task(round_index), "name": name}
        for round_index in range(round_count + 1)
        for name, build_task in variants.items()
    ]
    # The role counts as one task, which is timed at its last task.
    records = [
        record for record in controller.run_tasks(tasks, **play).records if record["task"] != "Gather the sources"
    ]
    named_records = list(zip((task["name"] for task in tasks), records, strict=True))
    require_changes(all(record["result"]["changed"] for name, record in named_records if name in must_change))
    times: dict[str, list[float]] = {name: [] for name in variants}
    for (_name, previous_record), (name, record) in itertools.pairwise(named_records[len(variants) - 1 :]):
        times[name].append(record["time"] - previous_record["time"])
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def require_changes(all_changed: bool) -> None:
    if not all_changed:
        raise RuntimeError("A benchmarked task changed nothing, so the measurement is invalid")


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def print_heading(*cells: str) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))


def format_ratio(numerator: float, denominator: float) -> str:
    return f"{numerator / denominator:.2f}x"


def build_core_edit_task(path: str, round_index: int) -> Task:
    context = {"name": "c1", "context": {"cluster": "c1", "user": "c1", "namespace": f"n{round_index}"}}
    return {"kubernetes.core.kubeconfig": {"path": path, "contexts": [context]}}

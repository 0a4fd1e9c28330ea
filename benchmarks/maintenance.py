"""Benchmarks of select, tidy, split and import on the controller."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role, build_task

from .measure import AS_MODULE, Task, format_ratio, generate_kubeconfig, measure_medians, print_heading, print_row


def benchmark_globs(controller: Any) -> None:
    """Seconds for a config task that selects a tenth of its source's contexts, with one glob for each."""
    durations = {}
    for context_count in (1000, 10_000):
        source = generate_kubeconfig(controller.directory / "source", context_count)
        globs = [f"c{number}[5]" for number in range(1, context_count // 10)]

        def build_select_task(round_index: int, source: str = source, globs: list[str] = globs) -> Task:
            path = f"{source}-{len(globs)}-{round_index}"
            return dict(build_task("", "config", path=path, sources=[{"path": source}], select=globs))

        durations[context_count] = measure_medians(controller, {"select": build_select_task}, 3, ("select",))["select"]
    print_heading("1,000 contexts", "10,000 contexts", "ratio")
    print_row(*durations.values(), format_ratio(durations[10_000], durations[1000]))


def benchmark_maintenance(controller: Any) -> None:
    """Seconds as a module, compared with kubectl doing the same job in one shell task."""
    print_heading("contexts", "job", "kubectl", "ours", "ratio")
    for context_count in (10, 100):
        durations = _measure_maintenance(controller, controller.directory / str(context_count), context_count)
        for job in ("tidy", "split", "import"):
            print_row(
                context_count,
                job,
                durations[f"{job} by kubectl"],
                durations[job],
                format_ratio(durations[f"{job} by kubectl"], durations[job]),
            )


def _measure_maintenance(controller: Any, directory: Path, context_count: int) -> dict[str, float]:
    """The tidy task removes a tenth of the contexts, each with its cluster and user."""
    round_count = 3
    source = generate_kubeconfig(directory / "source", context_count)
    for round_index in range(round_count + 1):
        for tool in ("kit", "kubectl"):
            generate_kubeconfig(directory / f"{tool}-{round_index}", context_count)
    for number in range(context_count):
        write_file(directory / "downloads" / f"d{number}.yaml", yaml.safe_dump(build_kubeconfig(f"d{number}")))
    obsolete_contexts = [f"c{number}" for number in range(5, context_count, 10)]

    def build_shell_task(script: str) -> Task:
        return {"shell": f"set -e; cd {directory}; {script}"}

    def build_split_task(round_index: int) -> Task:
        role_entry = build_role(
            managed_by="b", sources=[{"path": source}], targets=[{"path": f"{directory}/s{round_index}", "split": True}]
        )
        return {"import_role": {"name": role_entry.pop("role")}, "vars": role_entry}

    variants = {
        "tidy": lambda round_index: build_task(
            "", "tidy", path=f"{directory}/kit-{round_index}", matching=obsolete_contexts
        ),
        "tidy by kubectl": lambda round_index: build_shell_task(
            f"for name in {' '.join(obsolete_contexts)}; do for kind in context cluster user; do "
            f"kubectl --kubeconfig kubectl-{round_index} config delete-$kind $name; done; done"
        ),
        "split": build_split_task,
        "split by kubectl": lambda round_index: build_shell_task(
            f"mkdir k{round_index}; for name in $(kubectl --kubeconfig source config get-contexts -o name); do "
            f"kubectl --kubeconfig source config view --minify --flatten --context $name > k{round_index}/$name; done"
        ),
        "import": lambda round_index: build_task(
            "", "config", path=f"{directory}/i{round_index}", sources=[{"path": f"{directory}/downloads/*.yaml"}]
        ),
        "import by kubectl": lambda round_index: build_shell_task(
            f"KUBECONFIG=$(ls downloads/*.yaml | paste -sd:) kubectl config view --flatten > m{round_index}"
        ),
    }
    return measure_medians(controller, variants, round_count, ("tidy", "split", "import"), **AS_MODULE)

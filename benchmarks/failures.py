"""How each tool handles concurrent writes, failed writes and unexpected content, for the README's comparison."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl

from .measure import AS_MODULE, Task, generate_kubeconfig, print_heading, print_row

_ADD_USER: dict[str, Callable[[Path, str], Task]] = {
    "kubeconfig.kit": lambda path, name: {"kubeconfig.kit.user": {"path": str(path), "name": name, "token": "t"}},
    "kubernetes.core": lambda path, name: {
        "kubernetes.core.kubeconfig": {"path": str(path), "users": [{"name": name, "user": {"token": "t"}}]}
    },
    "kubectl": lambda path, name: {"command": f"kubectl --kubeconfig {path} config set-credentials {name} --token=t"},
}


def benchmark_failures(controller: Any) -> None:
    """The outcome of adding a user."""
    print_heading("tool", "of 40 parallel additions", "after a failed write", "a comment", "a compose file as the path")
    for tool in _ADD_USER:
        print_row(tool, *_measure_outcomes(controller, tool))


def _measure_outcomes(controller: Any, tool: str) -> list[str]:
    path = controller.directory / "config"
    local_variables = controller.hosts["localhost"]

    def add_user(name: str = "new", **keywords: Any) -> str:
        controller.run_tasks([_ADD_USER[tool](path, name) | AS_MODULE], "--forks=40", ignore_errors=True, **keywords)
        return str(path.read_text())

    controller.hosts |= {f"added{number}": local_variables for number in range(40)}
    retained_counts = []
    for _round in range(7):
        write_file(path, build_kubeconfig("old"))
        add_user("{{ inventory_hostname }}", hosts="added*")
        retained_counts.append(run_kubectl(path, "config", "get-users", check=False).stdout.count("added"))

    size_limited_python = write_file(
        controller.directory / "python", f'#!/bin/sh\nulimit -f 1000\nexec {sys.executable} "$@"\n'
    )
    size_limited_python.chmod(0o700)
    before = Path(generate_kubeconfig(path, 200)).read_text()
    failed_write_outcome = (
        "intact" if add_user(vars={"ansible_python_interpreter": str(size_limited_python)}) == before else "truncated"
    )
    path.with_suffix(".lock").unlink(missing_ok=True)

    write_file(path, "# comment\nkind: Config\napiVersion: v1\n")
    comment_outcome = "kept" if "# comment" in add_user() else "lost"
    write_file(path, "services:\n  web:\n    image: nginx\n")
    concurrency_outcome = (
        f"{statistics.median(retained_counts)} survive ({min(retained_counts)} to {max(retained_counts)})"
    )
    return [
        concurrency_outcome,
        failed_write_outcome,
        comment_outcome,
        "left alone" if "nginx" in add_user() else "overwritten",
    ]

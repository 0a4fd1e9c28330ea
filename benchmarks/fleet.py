"""The role over loopback ssh. Every inventory host has an ssh connection and files of its own."""

from __future__ import annotations

import operator
import os
import re
import shutil
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from ansible_collections.kubeconfig.kit.tests.support.documents import write_file
from ansible_collections.kubeconfig.kit.tests.support.hosts import run_host
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role

from .measure import (
    Task,
    build_core_edit_task,
    format_ratio,
    generate_kubeconfig,
    print_heading,
    print_row,
    require_changes,
)

_HOST_COUNT = int(os.environ.get("BENCH_HOSTS", "50"))
_SOURCE_COUNT = _HOST_COUNT * 2 // 5
_ROUND_COUNT = int(os.environ.get("BENCH_ROUNDS", "1"))
_TUNED_ENVIRONMENT = {"ANSIBLE_PIPELINING": "1", "ANSIBLE_FORKS": "10"}
_PERSISTENT_SSH_ARGS = "-C -o ControlMaster=auto -o ControlPersist=30m"
# A single task, although published recipes use several per source.
_RENAME_AND_MERGE = r"""
set -e
cd fetched
for name in *; do
  sed -i -E "s/: default$/: $name/; s|server: https://127.0.0.1(.*)|server: https://127.0.0.2\1\n    tls-server-name: 127.0.0.1|" $name
done
KUBECONFIG=$(ls | paste -sd:) kubectl config view --flatten > ../merged
"""  # noqa: E501


def _time_plays(controller: Any, plays: list[Task]) -> float:
    start = time.monotonic()
    controller.run_plays(plays)
    return time.monotonic() - start


def _set_up_inventory(controller: Any, host: Any, source_count: int, target_count: int) -> None:
    controller.groups = {
        "sources": [f"s{index:02}" for index in range(source_count)],
        "targets": [f"t{index:02}" for index in range(target_count)],
    }
    controller.hosts = {"localhost": controller.hosts["localhost"]}
    for name in controller.groups["sources"] + controller.groups["targets"]:
        controller.hosts[name] = {**host.variables, "ansible_control_path": f"%(directory)s/{name}"}
    for name in controller.groups["sources"]:
        path = Path(generate_kubeconfig(controller.directory / "sources" / name, 1))
        write_file(
            path, re.sub(r"\bc0$", "default", path.read_text().replace("c0.example.invalid", "127.0.0.1"), flags=re.M)
        )
    controller.run_tasks([{"raw": "true"}], hosts="sources,targets")  # open the SSH connections before any measurement


def _build_role_plays(controller: Any) -> list[Task]:
    sources = [
        {"host": name, "path": f"{controller.directory}/sources/{name}", "name": name}
        for name in controller.groups["sources"]
    ]
    targets = [{"path": f"{controller.directory}/out/role/{{{{ inventory_hostname }}}}/config"}]
    return [
        {
            "hosts": "targets",
            "gather_facts": False,
            "roles": [build_role(managed_by="bench", sources=sources, targets=targets)],
        }
    ]


def _build_recipe_plays(controller: Any) -> list[Task]:
    directory = f"{controller.directory}/out/recipe/{{{{ inventory_hostname }}}}"
    fetch = {
        "src": f"{controller.directory}/sources/{{{{ inventory_hostname }}}}",
        "dest": "fetched/{{ inventory_hostname }}",
        "flat": True,
    }
    plays = {
        "sources": [{"fetch": fetch}],
        "localhost": [{"shell": _RENAME_AND_MERGE}],
        "targets": [{"copy": {"src": "merged", "dest": f"{directory}/", "mode": "0600", "directory_mode": "0700"}}],
    }
    return [{"hosts": hosts, "gather_facts": False, "tasks": tasks} for hosts, tasks in plays.items()]


def _read_entries(path: Path) -> Any:
    config = get_kubectl_view(path)
    return {
        section: {
            name: {key: value for key, value in body.items() if key != "extensions"}
            for name, body in config[section].items()
        }
        for section in ("clusters", "users", "contexts")
    }


def benchmark_fleet(controller: Any) -> None:
    """Total playbook seconds, compared with fetch, kubectl config view --flatten and copy."""
    other_python = os.environ["OTHER_PYTHON"]
    settings = {  # the environment, the hosts' Python, and whether the files already exist
        "Ansible's defaults, another Python": ({}, other_python, False),
        "The same, rerun": ({}, other_python, True),
        "Ansible's defaults, another Python without PyYAML": ({}, os.path.realpath(other_python), False),
        "Pipelining and 10 forks, another Python": (_TUNED_ENVIRONMENT, other_python, False),
        "Pipelining and 10 forks, the controller's Python": (_TUNED_ENVIRONMENT, sys.executable, False),
    }
    del controller.environment["ANSIBLE_PIPELINING"]
    controller.environment = defaults = controller.environment | {"ANSIBLE_SSH_ARGS": _PERSISTENT_SSH_ARGS}
    print_heading(f"{_SOURCE_COUNT} sources to {_HOST_COUNT} hosts", "recipe", "role", "ratio")
    with run_host(controller.directory / "host", "127.0.0.2") as host:
        _set_up_inventory(controller, host, _SOURCE_COUNT, _HOST_COUNT)
        controller.run_plays(_build_role_plays(controller), "--limit=t00")  # compile the collection's bytecode
        for name, (environment, python, is_rerun) in settings.items():
            controller.environment = defaults | environment
            for hostname in controller.groups["sources"] + controller.groups["targets"]:
                controller.hosts[hostname]["ansible_python_interpreter"] = python
            rounds = [_time_recipe_and_role(controller, is_rerun=is_rerun) for _round in range(_ROUND_COUNT)]
            recipe_seconds, role_seconds = map(statistics.median, zip(*rounds, strict=True))
            print_row(name, f"{recipe_seconds:.1f}", f"{role_seconds:.1f}", format_ratio(recipe_seconds, role_seconds))


def _time_recipe_and_role(controller: Any, *, is_rerun: bool) -> list[float]:
    output_directory, last_host = controller.directory / "out", controller.groups["targets"][-1]
    if not is_rerun:
        shutil.rmtree(output_directory, ignore_errors=True)
    times = [
        _time_plays(controller, build_plays(controller)) for build_plays in (_build_recipe_plays, _build_role_plays)
    ]
    if _read_entries(output_directory / "role" / last_host / "config") != _read_entries(
        output_directory / "recipe" / last_host / "merged"
    ):
        raise RuntimeError("The role and the recipe wrote different kubeconfig entries")
    return times


def benchmark_fleet_growth(controller: Any) -> None:
    """Seconds for the role's first run as the fleet grows, once each."""
    controller.environment |= {"ANSIBLE_SSH_ARGS": _PERSISTENT_SSH_ARGS, **_TUNED_ENVIRONMENT}
    print_heading("sources", "hosts", "role")
    with run_host(controller.directory / "host", "127.0.0.2") as host:
        for source_count, target_count in ((20, 50), (20, 200), (100, 50), (100, 200)):
            shutil.rmtree(controller.directory / "out", ignore_errors=True)
            _set_up_inventory(controller, host, source_count, target_count)
            print_row(source_count, target_count, f"{_time_plays(controller, _build_role_plays(controller)):.1f}")


def benchmark_without_pyyaml(controller: Any) -> None:
    """Seconds over ssh to change one of 100 contexts: the role without PyYAML, and kubernetes.core with it."""
    source, core_path = (Path(generate_kubeconfig(controller.directory / name, 100)) for name in ("source", "theirs"))
    original = source.read_text()
    distribute_role = build_role(
        managed_by="bench", sources=[{"path": str(source)}], targets=[{"path": f"{controller.directory}/ours"}]
    )
    times = []
    with run_host(controller.directory / "host") as host:
        controller.hosts = {"bare": host.without_pyyaml, "full": host.variables}
        marker_task = {"name": "mark", "debug": {}}
        for round_index in range(8):
            write_file(source, original.replace("c1.example", f"c1.turn{round_index}"))
            plays = [
                {
                    "hosts": "bare",
                    "gather_facts": False,
                    "pre_tasks": [marker_task],
                    "roles": [distribute_role],
                    "tasks": [marker_task],
                },
                {
                    "hosts": "full",
                    "gather_facts": False,
                    "tasks": [marker_task, build_core_edit_task(str(core_path), round_index), marker_task],
                },
            ]
            run = controller.run_plays(plays)
            require_changes(len(run.changed) == len(plays))
            marker_times = [record["time"] for record in run.records if record["task"] == "mark"]
            times.append((marker_times[3] - marker_times[2], marker_times[1] - marker_times[0]))
    core, role_time = (statistics.median(column) for column in zip(*times[1:], strict=True))
    print_heading("kubernetes.core", "role", "ratio")
    print_row(core, role_time, format_ratio(core, role_time))


def benchmark_additional_targets(controller: Any) -> None:
    """Marginal seconds per target for the role on one host over ssh, with 100 contexts, compared with a ping."""
    source, output_directory = generate_kubeconfig(controller.directory / "source", 100), controller.directory / "out"
    marker_task = {"name": "mark", "debug": {}}

    def build_play(count: int) -> Task:
        targets = [{"path": f"{output_directory}/{count}/{number}/config"} for number in range(count)]
        roles = [build_role(managed_by="bench", sources=[{"path": source}], targets=targets)]
        return {
            "hosts": "host",
            "gather_facts": False,
            "pre_tasks": [marker_task],
            "roles": roles,
            "tasks": [marker_task],
        }

    ping = {"hosts": "host", "gather_facts": False, "tasks": [{"ping": {}}, marker_task, {"ping": {}}, marker_task]}
    rounds = []
    with run_host(controller.directory / "host") as host:
        controller.hosts = {"host": host.variables}
        for _round in range(5):
            shutil.rmtree(output_directory, ignore_errors=True)
            run = controller.run_plays(
                [ping, build_play(2), build_play(1), build_play(41), build_play(1), build_play(41)]
            )
            require_changes(len(run.changed) == 3)
            marker_times = [record["time"] for record in run.records if record["task"] == "mark"]
            ping_seconds, _warm_up, single, multiple, single_rerun, multiple_rerun = map(
                operator.sub, marker_times[1::2], marker_times[::2]
            )
            rounds.append((ping_seconds, (multiple - single) / 40, (multiple_rerun - single_rerun) / 40))
    ping_seconds, first_run, rerun = (statistics.median(column) for column in zip(*rounds, strict=True))
    print_heading("run", "each further target", "ping", "share of a ping")
    print_row("first run", first_run, ping_seconds, format_ratio(first_run, ping_seconds))
    print_row("rerun", rerun, ping_seconds, format_ratio(rerun, ping_seconds))

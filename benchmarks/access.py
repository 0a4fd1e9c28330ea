"""The role with grants, over loopback ssh and against real API servers. Each person gets one role and one file."""

from __future__ import annotations

import contextlib
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ansible_collections.kubeconfig.kit.tests.support.apiserver import run_api_server
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.grants import filter_write_requests, is_allowed
from ansible_collections.kubeconfig.kit.tests.support.hosts import run_host
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_user_info, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role

from .measure import Task, format_ratio, print_heading, print_row, require_changes

_RUNS = ("first run", "rerun")
_ROLE = "cluster-admin"  # in one namespace. Unlike edit, it has its rules without a controller manager.
_OBJECTS = """
{% for person in PEOPLE %}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ person }}, namespace: {{ team }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ team }}-{{ person }}, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ granted }}}
subjects: [{kind: ServiceAccount, name: {{ person }}, namespace: {{ team }}}]
{% endfor %}
"""


class _Measurement(NamedTuple):
    seconds: float
    requests: int  # sent by the role, to all servers
    writes: int
    host_executions: int  # Python invocations on the host


class _AccessEnvironment:
    """One host and several clusters. Each measurement uses a new set, so its first run has no existing state."""

    def __init__(self, controller: Any, host: Any, servers: list[Any]) -> None:
        self._controller = controller
        self._servers = {f"c{number}": server for number, server in enumerate(servers)}
        self._execution_log: Path = write_file(controller.directory / "visits", "")
        python = write_file(
            controller.directory / "python", f'#!/bin/sh\necho >> {self._execution_log}\nexec {sys.executable} "$@"\n'
        )
        python.chmod(0o700)
        controller.environment["ANSIBLE_SSH_ARGS"] = "-C -o ControlMaster=auto -o ControlPersist=30m"
        controller.hosts["bastion"] = {**host.variables, "ansible_python_interpreter": str(python)}
        controller.run_tasks([{"ping": {}}], hosts="bastion")  # open the SSH connection before any measurement

    def measure_role(self, set_name: str, person_count: int) -> list[_Measurement]:
        person_names = _build_person_names(person_count)
        distribute_role = build_role(
            managed_by=set_name,
            sources=[{"path": str(server.admin), "name": name} for name, server in self._servers.items()],
            grants=[{"people": person_names, "contexts": ["*"], "role": _ROLE, "namespaces": ["default"]}],
            targets=[
                {"person": person, "path": str(self._get_kubeconfig_path(set_name, person))} for person in person_names
            ],
        )
        return self._measure_play({"roles": [distribute_role]}, set_name, f"kit-{set_name}", person_names)

    def measure_recipe(self, set_name: str, person_count: int, *, is_looped: bool) -> list[_Measurement]:
        """The recipe does not track its tokens, so each run issues new ones."""
        server, person_names = self._servers["c0"], _build_person_names(person_count)
        run_kubectl(server.admin, "create", "namespace", set_name)
        definition = _OBJECTS.replace("PEOPLE", "[item]" if is_looped else "people")
        apply_task: Task = {"kubernetes.core.k8s": {"kubeconfig": str(server.admin), "definition": definition}}
        if is_looped:
            apply_task["loop"] = person_names
        token_command = (
            f"kubectl --kubeconfig={server.admin} create token {{{{ item }}}} -n {set_name} --duration=2160h"
        )
        content = build_kubeconfig("c0", {"token": "{{ item.stdout }}"}, server.cluster)
        copy_arguments = {
            "content": content,
            "dest": str(self._get_kubeconfig_path(set_name, "{{ item.item }}")),
            "mode": "0600",
        }
        tasks = [
            {**apply_task, "delegate_to": "localhost"},
            {
                "command": token_command,
                "loop": person_names,
                "register": "tokens",
                "no_log": True,
                "delegate_to": "localhost",
            },
            {"copy": copy_arguments, "loop": "{{ tokens.results }}", "no_log": True},
        ]
        play = {"vars": {"team": set_name, "people": person_names, "granted": _ROLE}, "tasks": tasks}
        return self._measure_play(play, set_name, set_name, person_names)

    def _measure_play(self, play: Task, set_name: str, namespace: str, person_names: list[str]) -> list[_Measurement]:
        self._get_kubeconfig_path(set_name, person_names[0]).parent.mkdir(parents=True)
        measurements = []
        for run in _RUNS:
            write_file(self._execution_log, "")
            with contextlib.ExitStack() as recordings:
                requests_by_server = [
                    recordings.enter_context(server.record_requests()) for server in self._servers.values()
                ]
                start = time.monotonic()
                changed = self._controller.run_plays([{"hosts": "bastion", "gather_facts": False, **play}]).changed
                seconds = time.monotonic() - start
            require_changes(bool(changed) or run == "rerun")
            requests = [request for server_requests in requests_by_server for request in server_requests]
            measurements.append(
                _Measurement(
                    seconds, len(requests), len(filter_write_requests(requests)), len(self._execution_log.read_text())
                )
            )
        for person in (person_names[0], person_names[-1]):
            self._require_access(
                self._get_kubeconfig_path(set_name, person), f"system:serviceaccount:{namespace}:{person}"
            )
        return measurements

    def _require_access(self, path: Path, username: str) -> None:
        for context in (f"--context={name}" for name in self._servers):
            decisions = [
                is_allowed(path, f"create pods -n={namespace} {context}") for namespace in ("default", "kube-system")
            ]
            if (get_user_info(path, context) or {}).get("username") != username or decisions != [True, False]:
                raise RuntimeError(
                    f"With {context}, {path} does not give the identity and the permissions of {username}"
                )

    def _get_kubeconfig_path(self, set_name: str, person: str) -> Path:
        return Path(self._controller.directory, "out", set_name, person)


def _build_person_names(person_count: int) -> list[str]:
    return [f"p{number:04}" for number in range(person_count)]


@contextlib.contextmanager
def _run_environment(controller: Any, cluster_count: int) -> Iterator[_AccessEnvironment]:
    directory = controller.directory / f"site-{cluster_count}"
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(run_api_server(directory / f"c{number}")) for number in range(cluster_count)]
        yield _AccessEnvironment(controller, stack.enter_context(run_host(directory / "host")), servers)


def benchmark_access(controller: Any, person_count: int = 100, sample_size: int = 15) -> None:
    """100 people on one host, compared with kubernetes.core.k8s, kubectl create token and copy.

    The role's time per person is the total playbook time divided by the number of people. The recipe's is the
    marginal time per person over a playbook for one person, which excludes its start-up.
    """
    with _run_environment(controller, 1) as environment:
        environment.measure_recipe("warm-up", 1, is_looped=False)  # the client caches the server's API listing
        rounds = [environment.measure_role(f"role-{round_index}", person_count) for round_index in range(3)]
        baseline = environment.measure_recipe("alone", 1, is_looped=False)
        recipes = {
            "recipe, k8s in a loop": environment.measure_recipe("looped", sample_size, is_looped=True),
            "recipe, one k8s task": environment.measure_recipe("batched", sample_size, is_looped=False),
        }
    print_heading("run", "contender", "people", "seconds", "seconds a person", "ratio", "visits", "requests", "writes")
    for index, run in enumerate(_RUNS):
        role_measurement = statistics.median_low(measurements[index] for measurements in rounds)
        role_seconds_per_person = role_measurement.seconds / person_count
        print_row(
            run,
            "role",
            person_count,
            f"{role_measurement.seconds:.1f}",
            role_seconds_per_person,
            "",
            role_measurement.host_executions,
            role_measurement.requests,
            role_measurement.writes,
        )
        for name, measurements in recipes.items():
            recipe_measurement = measurements[index]
            seconds_per_person = (recipe_measurement.seconds - baseline[index].seconds) / (sample_size - 1)
            print_row(
                run,
                name,
                sample_size,
                f"{recipe_measurement.seconds:.1f}",
                seconds_per_person,
                format_ratio(seconds_per_person, role_seconds_per_person),
                recipe_measurement.host_executions,
                "",
                "",
            )


def benchmark_access_growth(controller: Any) -> None:
    """The role with many people, and with many API servers, once each. Requests and writes are for all servers."""
    print_heading("people", "clusters", "run", "seconds", "visits", "requests", "writes")
    for cluster_count, person_counts in ((1, [1000]), (20, [50, 1000])):
        with _run_environment(controller, cluster_count) as environment:
            for person_count in person_counts:
                for run, measurement in zip(
                    _RUNS, environment.measure_role(f"bench-{cluster_count}-{person_count}", person_count), strict=True
                ):
                    print_row(
                        person_count,
                        cluster_count,
                        run,
                        f"{measurement.seconds:.1f}",
                        measurement.host_executions,
                        measurement.requests,
                        measurement.writes,
                    )

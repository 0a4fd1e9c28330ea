"""The processes and the KUBECONFIG file of a command source do not outlive the run."""

from __future__ import annotations

import json
from pathlib import Path

import pytest
from ansible_collections.kubeconfig.kit.tests.support.child_processes import (
    INTERRUPTS,
    REPORT_PIDS_AND_BLOCK,
    interrupt_play,
    is_running,
    wait_until,
)
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_task

PRINT_KUBECONFIG = f"echo '{json.dumps(build_kubeconfig('a'))}'"


@pytest.mark.parametrize("interrupt", INTERRUPTS)
def test_interrupt_kills_command_and_removes_its_kubeconfig(controller, interrupt):
    script = f'{PRINT_KUBECONFIG} > "$KUBECONFIG" && echo "$KUBECONFIG" > path; {REPORT_PIDS_AND_BLOCK}'
    tasks = [build_task("read", "config", sources=[{"command": ["sh", "-c", script]}])]
    pids = interrupt_play(controller, {"hosts": "localhost", "gather_facts": False, "tasks": tasks}, interrupt)
    private_directory = Path((controller.directory / "path").read_text().strip()).parent
    wait_until(lambda: not private_directory.exists())
    wait_until(lambda: not any(map(is_running, pids)))
    assert not (controller.home / ".kube" / "config").exists()


def test_command_succeeds_while_child_keeps_stdout_open(controller):
    script = f"{PRINT_KUBECONFIG}; sleep 100 & echo $! > pid"
    controller.run_tasks([build_task("read", "config", sources=[{"command": ["sh", "-c", script], "timeout": 10}])])
    assert list(get_kubectl_view(controller.home / ".kube" / "config")["contexts"]) == ["a"]
    assert not is_running(int((controller.directory / "pid").read_text()))

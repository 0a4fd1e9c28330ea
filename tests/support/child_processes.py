"""Sends signals to a real ansible-playbook while a command runs, and observes the command's processes."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

from ansible_collections.kubeconfig.kit.tests.support.documents import write_file

INTERRUPTS = {
    "sigint-group": lambda playbook_pid, worker_pid: os.killpg(playbook_pid, signal.SIGINT),
    "sigterm-playbook": lambda playbook_pid, worker_pid: os.kill(playbook_pid, signal.SIGTERM),
    "sigterm-worker": lambda playbook_pid, worker_pid: os.kill(worker_pid, signal.SIGTERM),
    "sigkill-worker": lambda playbook_pid, worker_pid: os.kill(worker_pid, signal.SIGKILL),
}

# Shell code that starts a child, writes the PIDs of the worker, the command and the child, and blocks.
REPORT_PIDS_AND_BLOCK = 'sleep 100 & echo $PPID $$ $! > "$PID_FILE.new"; mv "$PID_FILE.new" "$PID_FILE"; wait'


def wait_until(condition, timeout=20):
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"The condition was still false after {timeout} s")
        time.sleep(0.02)


def is_running(pid):
    """False for a zombie, which the init process of a container may never reap."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def interrupt_play(controller, play, interrupt):
    """Applies INTERRUPTS[interrupt] once the play reaches REPORT_PIDS_AND_BLOCK. Returns the command's PIDs."""
    pid_file, log_file = controller.directory / "pids", controller.directory / "interrupted.log"
    inventory = write_file(controller.directory / "inventory.json", {"all": {"hosts": controller.hosts}})
    with log_file.open("wb") as log:
        process = subprocess.Popen(
            ["ansible-playbook", "-i", inventory, write_file(controller.directory / "playbook.yml", [play])],
            cwd=controller.directory,
            env={**controller.environment, "PID_FILE": str(pid_file)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        wait_until(lambda: pid_file.exists() or process.poll() is not None, timeout=120)
        if not pid_file.exists():
            raise AssertionError(f"The command did not run:\n{log_file.read_text()}")
        worker_pid, *command_pids = map(int, pid_file.read_text().split())
        INTERRUPTS[interrupt](process.pid, worker_pid)
        process.wait(60)
    finally:
        process.kill()
        process.wait()
    return command_pids

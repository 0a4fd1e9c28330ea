"""Runs a real ansible-playbook that pauses after a step, so that a test can kill or resume it."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
import uuid
from pathlib import Path

from .documents import write_file


def get_interruption_environment(controller):
    """Return the environment variables that load interruptions_callback."""
    directories = [
        controller.environment["ANSIBLE_CALLBACK_PLUGINS"],
        str(Path(__file__).with_name("interruption_plugins")),
    ]
    return {"ANSIBLE_CALLBACK_PLUGINS": os.pathsep.join(directories)}


class PausedRun:
    def __init__(self, process, directory):
        self._process = process
        self._pause_file = directory / "paused"
        self._log = directory / "log"

    def wait_until_paused(self):
        """Return True once the run pauses, or False if it exits or times out first."""
        deadline = time.monotonic() + 300
        while not self._pause_file.exists() and self._process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.05)
        return self._pause_file.exists()

    def read_output(self):
        return self._log.read_text()

    def resume_and_wait(self):
        """Resume the run, wait for it to exit, and return whether it succeeded."""
        self._pause_file.with_suffix(".go").touch()
        return not self._process.wait(300)

    def finish(self):
        """Resume the run, assert that it succeeds, and return its output."""
        if not self.resume_and_wait():
            raise AssertionError(self.read_output())
        return self.read_output()

    def kill(self):
        if self._process.poll() is not None:
            return
        os.killpg(self._process.pid, signal.SIGKILL)
        if self._pause_file.exists():  # each Ansible worker has its own process group
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(self._pause_file.read_text()), signal.SIGKILL)
        self._process.wait()


@contextlib.contextmanager
def run_until_paused(controller, plays, pause_after):
    with run_in_background(controller, plays, pause_after) as run:
        if not run.wait_until_paused():
            raise AssertionError(f"The run did not pause after {pause_after!r}:\n{run.read_output()}")
        yield run


@contextlib.contextmanager
def run_in_background(controller, plays, pause_after, *arguments):
    """`pause_after` is a regex for `METHOD path`, `first request` or `second request`. The run is killed on exit."""
    directory = controller.directory / uuid.uuid4().hex
    inventory = write_file(directory / "inventory.json", {"all": {"hosts": controller.hosts}})
    environment = (
        controller.environment | get_interruption_environment(controller) | {"TEST_RESULTS": str(directory / "results")}
    )
    if pause_after:
        environment |= {"TEST_PAUSE_AFTER": pause_after, "TEST_PAUSED": str(directory / "paused")}
    with (directory / "log").open("wb") as log:
        process = subprocess.Popen(
            ["ansible-playbook", "-i", inventory, write_file(directory / "playbook.yml", plays), *arguments],
            cwd=directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    run = PausedRun(process, directory)
    try:
        yield run
    finally:
        run.kill()

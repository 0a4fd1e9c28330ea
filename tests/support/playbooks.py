"""Runs the real ansible-playbook in a temporary directory."""

from __future__ import annotations

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .documents import ROOT, write_file

# Setting any `environment` makes a local task run as a module instead of in process.
ROUTES = {"in-process": {}, "module": {"environment": {"ROUTE": "module"}}}


class PlaybookRun:
    def __init__(self, process, records):
        self.code = process.returncode
        self.output = process.stdout
        self.records = records

    def get_results_by_host(self, task):
        return {record["host"]: record["result"] for record in self.records if record["task"] == task}

    def __getitem__(self, task):
        [result] = self.get_results_by_host(task).values()
        return result

    @property
    def changed(self):
        return [(record["host"], record["task"]) for record in self.records if record["result"].get("changed")]

    @property
    def failures(self):
        return {record["host"]: record["result"].get("msg") for record in self.records if record["status"] != "ok"}


class Controller:
    def __init__(self, directory):
        self.directory = directory
        self.home = directory / "home"
        self.home.mkdir(parents=True, exist_ok=True)
        self.hosts = {"localhost": {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}}
        self.hosts["localhost"]["ansible_remote_tmp"] = str(directory / "tmp")  # the default is in the real home
        self.groups = {}
        self.temporary_directory = Path(tempfile.mkdtemp())  # socket paths have a length limit
        self._socket_directory = self.temporary_directory / "ssh"
        self._socket_directory.mkdir()
        self.environment = {
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
            "HOME": str(self.home),
            "TMPDIR": str(self.temporary_directory),
            "LANG": "C.UTF-8",
            "PYTHONWARNINGS": "ignore:DSA is deprecated",
            "ANSIBLE_COLLECTIONS_PATH": os.environ.get("ANSIBLE_COLLECTIONS_PATH", str(ROOT.parents[2])),
            "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).parent / "callbacks"),
            "ANSIBLE_SSH_CONTROL_PATH_DIR": str(self._socket_directory),
            "ANSIBLE_PIPELINING": "1",
            "TEST_RESULTS": str(directory / "results.jsonl"),
        }

    def run_tasks(self, tasks, *arguments, fails=False, environ=None, **keywords):
        """Run `tasks` as one play, on localhost unless `keywords` sets `hosts`."""
        play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks, **keywords}
        return self.run_plays([play], *arguments, fails=fails, environ=environ)

    def run_plays(self, plays, *arguments, **options):
        return self.run_playbook(write_file(self.directory / "playbook.yml", plays), *arguments, **options)

    def run_playbook(self, playbook, *arguments, fails=False, environ=None, inventory=None):
        groups = {name: {"hosts": dict.fromkeys(members)} for name, members in self.groups.items()}
        inventory = inventory or write_file(
            self.directory / "inventory.json", {"all": {"hosts": self.hosts, "children": groups}}
        )
        results = write_file(Path(self.environment["TEST_RESULTS"]), "")
        process = self.run_command(
            "ansible-playbook", "-i", inventory, playbook, *arguments, fails=fails, environ=environ
        )
        return PlaybookRun(process, [json.loads(line) for line in results.read_text().splitlines()])

    def run_command(self, *command, fails=False, environ=None):
        process = subprocess.run(
            list(map(str, command)),
            cwd=self.directory,
            env={**self.environment, **(environ or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=900,
            check=False,
        )
        if bool(process.returncode) != fails:
            raise AssertionError(f"{command[0]} exited with status {process.returncode}:\n{process.stdout[-6000:]}")
        return process

    def close(self):
        for socket in self._socket_directory.iterdir():
            subprocess.run(
                ["ssh", "-F", "/dev/null", "-S", socket, "-O", "exit", "host"], capture_output=True, check=False
            )
        shutil.rmtree(self.temporary_directory)


def read_module_payloads(directory):
    """Return the modules that ANSIBLE_KEEP_REMOTE_FILES left in `directory`, each with its request decoded."""
    return [
        re.sub(r'(?<="request": ")[^"]+', lambda match: base64.b64decode(match.group()).decode(), path.read_text())
        for path in directory.glob("*/AnsiballZ_*")
    ]


def build_task(title, module, **arguments):
    return {"name": title, f"kubeconfig.kit.{module}": arguments}


def build_failing_task(title, module, **arguments):
    return {**build_task(title, module, **arguments), "ignore_errors": True}


def build_role(**variables):
    return {"role": "kubeconfig.kit.distribute", **{f"distribute_{name}": value for name, value in variables.items()}}

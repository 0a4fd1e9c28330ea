"""Builds `exec` entries that run the test credential plugin."""

from __future__ import annotations

import sys
from pathlib import Path

from .documents import write_file

V1 = "client.authentication.k8s.io/v1"


def build_exec_credential(**status):
    return {"kind": "ExecCredential", "apiVersion": V1, "status": status}


def install_exec_plugin(directory, output, environment=None, **fields):
    """Install a plugin that prints `output` as `directory`/bin/plugin, and return the `exec` value that runs it."""
    script = f'#!/bin/sh\nexec {sys.executable} {Path(__file__).with_name("plugin.py")} "$@"\n'
    program = write_file(directory / "bin" / "plugin", script)
    program.chmod(0o700)
    environment = {"REPLY": str(write_file(directory / "reply", output)), **(environment or {})}
    entry = {"apiVersion": V1, "interactiveMode": "Never", "command": str(program)}
    entry["env"] = [{"name": name, "value": value} for name, value in environment.items()]
    return {key: value for key, value in {**entry, **fields}.items() if value is not None}

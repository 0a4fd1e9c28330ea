"""A sitecustomize module that logs each interpreter's syslog messages, subprocesses and temporary files to SPY_LOG."""

from __future__ import annotations

import os
import sys


def log_event(kind, value):
    with open(os.environ["SPY_LOG"], "a", encoding="utf-8") as log:
        log.write(f"{kind}: {value!r}\n")


def handle_audit_event(event, arguments):
    if event == "syslog.syslog":
        log_event("syslog", arguments[1])
    elif event in ("subprocess.Popen", "os.exec", "os.posix_spawn"):
        log_event("process", arguments[1])
    elif event == "os.remove" and "ansible-local-" in str(arguments[0]) and os.path.isfile(arguments[0]):
        with open(arguments[0], "rb") as removed:
            log_event("controller's temporary file", removed.read())


if "SPY_LOG" in os.environ:
    sys.addaudithook(handle_audit_event)
    log_event("process", sys.orig_argv if hasattr(sys, "orig_argv") else sys.argv)

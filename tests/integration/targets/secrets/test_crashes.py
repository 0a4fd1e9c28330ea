"""A crash on a host or on the controller never prints the request, which contains secrets."""

from __future__ import annotations

import shutil
import sys

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.hosts import find_program
from ansible_collections.kubeconfig.kit.tests.support.leaks import find_leaks
from ansible_collections.kubeconfig.kit.tests.support.playbooks import ROUTES, build_failing_task, build_role

# A sitecustomize template. It makes one function raise an exception that contains the call's arguments.
CRASH_TEMPLATE = """
import {module}, sys
original = {module}.{function}
def broken(*arguments, **keywords):
    caller = sys._getframe(1).f_globals
    if "kubeconfig" not in caller["__name__"] and "launch" not in caller:
        return original(*arguments, **keywords)
    raise {exception}("MARKER-exception", *arguments)
{module}.{function} = broken
"""
CRASH_CASES = {
    "in the operation": ({"module": "os", "function": "fsync", "exception": "ValueError"}, "Unexpected ValueError"),
    "in the launcher": ({"module": "json", "function": "loads", "exception": "MemoryError"}, "(MemoryError)"),
    "an interrupt": ({"module": "os", "function": "fsync", "exception": "KeyboardInterrupt"}, "(KeyboardInterrupt)"),
}


def collect_failure_messages(controller, environ=None, **keywords):
    """Run a module and the role, which must both fail, and return their messages."""
    variables = {"token": "MARKER-token", "source": build_kubeconfig("a", {"token": "MARKER-source"})}
    run = controller.run_tasks(
        [],
        "-e",
        f"@{write_file(controller.directory / 'variables.json', variables)}",
        pre_tasks=[build_failing_task("module", "user", name="u", token="{{ token }}")],
        roles=[build_role(managed_by="t", sources=[{"content": "{{ source }}"}])],
        environ={"ANSIBLE_DISPLAY_TRACEBACK": "always", "ANSIBLE_VERBOSITY": "3", **(environ or {})},
        fails=True,
        **keywords,
    )
    assert find_leaks(run.output + str(run.records)) == []
    return [run["module"]["msg"], run["Write the kubeconfigs"]["msg"]]


@pytest.mark.parametrize("pipelining", ["0", "1"])
@pytest.mark.parametrize(("crash", "expected_message"), CRASH_CASES.values(), ids=CRASH_CASES)
def test_host_crash_leaks_no_secret(controller, crash, expected_message, pipelining):
    site_directory = write_file(
        controller.directory / "site" / "sitecustomize.py", CRASH_TEMPLATE.format(**crash)
    ).parent
    messages = collect_failure_messages(
        controller, {"ANSIBLE_PIPELINING": pipelining}, environment={"PYTHONPATH": str(site_directory)}
    )
    assert [expected_message in message for message in messages] == [True, True], messages


def test_controller_crash_leaks_no_secret(controller):
    crash, expected_message = CRASH_CASES["in the operation"]
    site_directory = write_file(
        controller.directory / "site" / "sitecustomize.py", CRASH_TEMPLATE.format(**crash)
    ).parent
    assert [
        expected_message in message
        for message in collect_failure_messages(controller, {"PYTHONPATH": str(site_directory)})
    ] == [True, True]


def test_lookup_or_filter_crash_leaks_no_secret(controller):
    crash = {"module": "gc", "function": "isenabled", "exception": "KeyError"}
    site_directory = write_file(
        controller.directory / "site" / "sitecustomize.py", CRASH_TEMPLATE.format(**crash)
    ).parent
    write_file(controller.home / ".kube" / "config", build_kubeconfig("a"))
    expressions = ["lookup('kubeconfig.kit.credentials')", "'kind: Config' | kubeconfig.kit.parse"]
    tasks = [{"debug": {"msg": "{{ " + expression + " }}"}, "ignore_errors": True} for expression in expressions]
    run = controller.run_tasks(
        tasks, environ={"PYTHONPATH": str(site_directory), "ANSIBLE_DISPLAY_TRACEBACK": "always"}
    )
    assert ["Unexpected KeyError" in record["result"]["msg"] for record in run.records] == [True, True]
    assert find_leaks(run.output) == []


@pytest.mark.parametrize("python", [sys.executable, "python3.8"])
def test_truncated_payload_leaks_no_secret(controller, python):
    script = f"#!/bin/sh\n{shutil.which('head')} -c -40 | exec {find_program(python)}\n"
    truncating_wrapper = write_file(controller.directory / "python", script)
    truncating_wrapper.chmod(0o700)
    messages = collect_failure_messages(
        controller, vars={"ansible_python_interpreter": str(truncating_wrapper)}, **ROUTES["module"]
    )
    assert ["SyntaxError" in message for message in messages] == [True, True]


@pytest.mark.parametrize("pipelining", ["0", "1"])
def test_unsupported_python_reports_required_version(controller, pipelining):
    variables = {"ansible_python_interpreter": str(find_program("python3.6"))}
    messages = collect_failure_messages(
        controller, {"ANSIBLE_PIPELINING": pipelining}, vars=variables, **ROUTES["module"]
    )
    expected_message = (
        "This host's Python is 3.6 and kubeconfig.kit needs 3.8 or later, "
        "so install one and set ansible_python_interpreter to it."
    )
    assert messages == [expected_message, expected_message]

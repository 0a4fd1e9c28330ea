"""The collection's tasks enable pipelining, unless it is configured explicitly or sudo requires a TTY."""

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.tests.support.documents import write_file
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.hosts import run_host
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_task

# Logs whether the interpreter received its program as a file or on stdin.
PYTHON_WRAPPER = '#!/bin/sh\n[ $# = 0 ] && echo piped >> {log} || echo file >> {log}\nexec {python} "$@"\n'
# Fails as sudo does under `Defaults requiretty`. The last three arguments are the shell and its command.
SUDO_STUB = """#!/bin/sh
if {needs_terminal} && ! (: < /dev/tty) 2> /dev/null; then
    echo refused >> {log}
    echo "sudo: sorry, you must have a tty to run sudo" >&2
    exit 1
fi
shift $(($# - 3))
exec "$@"
"""


@pytest.fixture(name="log")
def log_fixture(controller):
    del controller.environment["ANSIBLE_PIPELINING"]
    log = controller.directory / "log"
    with run_host(controller.directory / "host") as host:
        script = PYTHON_WRAPPER.format(log=log, python=host.variables["ansible_python_interpreter"])
        python = write_file(controller.directory / "python", script)
        python.chmod(0o700)
        controller.hosts = {"host": {**host.variables, "ansible_python_interpreter": str(python)}}
        yield log


def build_user_task(controller, name, **keywords):
    return {**build_task(name, "user", path=str(controller.directory / "config"), name=name, token="t"), **keywords}


def test_pipelining_applies_only_to_collection_tasks_unless_disabled_by_variable(controller, log):
    tasks = [
        build_user_task(controller, "a"),
        {"ping": {}},
        build_user_task(controller, "b", vars={"ansible_pipelining": False}),
        build_user_task(controller, "c", vars={"ansible_ssh_pipelining": False}),
        build_user_task(controller, "{{ item }}", loop=["d", "e"]),
    ]
    controller.run_tasks(tasks, hosts="host")
    assert log.read_text().split() == ["piped", "file", "file", "file", "piped", "piped"]


def test_environment_and_configuration_disable_pipelining(controller, log):
    controller.run_tasks([build_user_task(controller, "a")], hosts="host", environ={"ANSIBLE_PIPELINING": "0"})
    write_file(controller.directory / "ansible.cfg", "[ssh_connection]\npipelining = false\n")
    controller.run_tasks([build_user_task(controller, "b")], hosts="host")
    assert log.read_text().split() == ["file", "file"]


@needs_root
def test_sudo_requiretty_is_detected_once_per_run(controller, log):
    tasks = []
    for name, needs_terminal in (("a", "false"), ("b", "true"), ("c", "true")):
        sudo = write_file(
            controller.directory / f"sudo-{name}", SUDO_STUB.format(needs_terminal=needs_terminal, log=log)
        )
        sudo.chmod(0o700)
        tasks.append(build_user_task(controller, name, become=True, become_exe=str(sudo)))
    controller.run_tasks(
        [*tasks, build_user_task(controller, "d")], hosts="host", environ={"ANSIBLE_BECOME_ALLOW_SAME_USER": "1"}
    )
    assert log.read_text().split() == ["piped", "refused", "file", "file", "piped"]
    assert sorted(get_kubectl_view(controller.directory / "config")["users"]) == ["a", "b", "c", "d"]

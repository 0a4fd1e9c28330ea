"""The processes of an export's command do not outlive the run, and never read a truncated stdin."""

from __future__ import annotations

import base64

import pytest
from ansible_collections.kubeconfig.kit.tests.support.child_processes import (
    INTERRUPTS,
    REPORT_PIDS_AND_BLOCK,
    interrupt_play,
    is_running,
    wait_until,
)
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import get_username
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view

PIPE_CAPACITY_BYTES = 65536


@pytest.mark.parametrize("interrupt", INTERRUPTS)
def test_interrupt_kills_command_before_it_overwrites_stored_kubeconfig(environment, interrupt):
    stored_file = write_file(environment.controller.directory / "stored", "previous")
    command = ["sh", "-c", f"{REPORT_PIDS_AND_BLOCK}; cat > stored"]
    environment.variables["exports"] = [environment.build_command_export("laptop", command=command)]
    pids = interrupt_play(environment.controller, environment.build_play(), interrupt)
    wait_until(lambda: not any(map(is_running, pids)))
    assert stored_file.read_text() == "previous"


def test_daemon_reads_complete_stdin_after_worker_is_killed(environment):
    """The daemon has its own session, so it is not killed. It reads only after the worker has died."""
    directory = environment.controller.directory
    certificate = base64.b64decode(environment.prod.cluster["certificate-authority-data"])
    large_bundle = certificate * (2 * PIPE_CAPACITY_BYTES // len(certificate))
    cluster = environment.prod.cluster | {"certificate-authority-data": base64.b64encode(large_bundle).decode()}
    write_file(
        directory / "issuers" / "prod", build_kubeconfig("prod", {"token": environment.prod.tokens["inline"]}, cluster)
    )
    daemon = "touch detached; timeout 60 sh -c 'until [ -e resume ]; do sleep 0.1; done'; cat > new; mv new stored"
    script = f'setsid -f sh -c "$0"; until [ -e detached ]; do sleep 0.1; done; {REPORT_PIDS_AND_BLOCK}'
    environment.variables["exports"] = [
        environment.build_command_export("laptop", command=["sh", "-c", script, daemon])
    ]
    interrupt_play(environment.controller, environment.build_play(), "sigkill-worker")
    (directory / "resume").touch()
    stored_file = directory / "stored"
    wait_until(stored_file.exists)
    assert stored_file.stat().st_size > 2 * PIPE_CAPACITY_BYTES
    assert sorted(get_kubectl_view(stored_file)["contexts"]) == ["hub", "prod"]
    assert get_username(stored_file) == environment.get_account_username()


def test_delivery_is_recorded_while_child_keeps_stdout_open(environment):
    environment.run(exports=[environment.build_command_export("laptop", "sleep 100 & echo $! > pid", timeout=10)])
    assert not is_running(int((environment.controller.directory / "pid").read_text()))
    assert not environment.run()["changed"]
    assert (environment.list_token_holders(), len(environment.list_deliveries("laptop"))) == (["laptop"], 1)

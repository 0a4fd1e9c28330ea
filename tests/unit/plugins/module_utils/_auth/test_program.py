"""run_program: stdin, stdout, errors, timeouts and child processes."""

from __future__ import annotations

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._auth import process as program_module
from ansible_collections.kubeconfig.kit.plugins.module_utils._auth.process import NotStartedError, run_program
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.tests.support.child_processes import is_running, wait_until


def run_command(*command, timeout=30, **options):
    return run_program(command, name="the command 'x'", timeout=timeout, **options)


def test_input_and_output_may_exceed_pipe_buffer():
    data = os.urandom(1_000_000)
    assert run_command("cat", stdin=data) == data
    assert run_command("true", stdin=data) == run_command("cat") == b""


def test_arguments_directory_environment_and_session(tmp_path):
    program = tmp_path / "tell"
    program.write_text('#!/bin/sh\necho "$1" "$VALUE" "$(pwd -P)"; read -r pid _ _ _ _ session _ </proc/$$/stat\n')
    program.write_text(program.read_text() + 'test "$pid" = "$session"\n')
    program.chmod(0o700)
    expected = f"$(id) * v {tmp_path}\n".encode()
    assert run_command("./tell", "$(id) *", directory=str(tmp_path), environment={"VALUE": "v"}) == expected
    assert run_command("tell", "a", environment={"PATH": str(tmp_path)}).startswith(b"a ")


@pytest.mark.parametrize(
    ("command", "expected_message", "has_started"),
    [
        (["no-such-program"], "was not found", False),
        ([os.devnull], "cannot be started: Permission denied", False),
        (["true", "hidden\0"], "cannot be started", False),
        (["sh", "-c", "echo hidden; echo hidden >&2; exit 3"], "exited with status 3", True),
        (["cat", "/dev/zero"], "printed more than 64 MiB", True),
    ],
)
def test_error_names_program_and_omits_arguments_and_output(command, expected_message, has_started, capfd):
    with pytest.raises(KitError, match=f"^the command 'x' {expected_message}") as exc_info:
        run_command(*command)
    assert isinstance(exc_info.value, NotStartedError) != has_started
    assert "hidden" not in f"{exc_info.value}{capfd.readouterr()}"


@pytest.mark.parametrize("script", ["sleep 600", "exec >&-; sleep 600"])
def test_program_is_killed_on_timeout(script):
    with pytest.raises(KitError, match=r"timed out after 0\.2 s"):
        run_command("sh", "-c", script, timeout=0.2, stdin=bytes(1_000_000))


def test_stdin_is_a_complete_unlinked_file_in_memory():
    output = run_command("sh", "-c", "stat -L -c '%s %h' /dev/stdin; stat -f -c %T /dev/stdin", stdin=bytes(1_000_000))
    assert output.split() == [b"1000000", b"0", b"tmpfs"]


def test_stdin_without_shared_memory_is_complete_or_the_program_does_not_start(tmp_path, monkeypatch):
    monkeypatch.setattr(program_module, "_SHARED_MEMORY", str(tmp_path))  # not a mount point
    data = os.urandom(300_000)
    assert run_command("sh", "-c", "test -S /dev/stdin && cat", stdin=data) == data
    with pytest.raises(NotStartedError, match="stdin of 100000000 bytes cannot be buffered"):
        run_command("touch", str(tmp_path / "started"), stdin=bytes(100_000_000))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("child", ["sleep 60", "sleep 60 >/dev/null", "timeout 60 sleep 60"])
def test_children_are_killed_when_the_program_exits(child):
    pid = int(run_command("sh", "-c", f"{child} & echo $!; sleep 0.1", timeout=1.5))
    wait_until(lambda: not is_running(pid))


def test_child_with_open_stdout_can_finish_within_grace_period():
    assert run_command("sh", "-c", "echo first; (sleep 0.3; echo second) &") == b"first\nsecond\n"


def test_call_does_not_block_on_other_thread():
    with ThreadPoolExecutor(9) as pool:
        slow_call = pool.submit(run_command, "sleep", "4")
        time.sleep(0.1)
        inputs = [b"%d" % index for index in range(16)]
        assert list(pool.map(lambda data: run_command("cat", stdin=data), inputs)) == inputs
        assert not slow_call.done()
        assert slow_call.result() == b""

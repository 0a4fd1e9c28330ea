"""Run a program that the user names: an exec plugin, or the command of a source or an export.

A program starts with its complete stdin, and a watchdog kills its session when the call ends or the caller dies.
"""

from __future__ import annotations

import contextlib
import os
import selectors
import shutil
import socket
import subprocess
import tempfile
import time
from typing import IO, TYPE_CHECKING, Iterator, Mapping, NamedTuple, Sequence, cast

from .._errors import KitError
from .._kubeconfig.document import resolve_relative_path
from .._limits import MAX_BYTES, MAX_MIB

if TYPE_CHECKING:
    from .._fs.accounts import Account

_UNLIMITED_TIMEOUT_SECONDS = 86400.0
_CHUNK_BYTES = 65536
_POLL_INTERVAL_SECONDS = 0.05
_GRACE_PERIOD_SECONDS = 2.0  # after the program exits, for a child that holds its stdout, such as tee, to finish
_SHARED_MEMORY = "/dev/shm"

# SIGSTOP comes first, so that no process of a pipeline reads EOF when its writer is killed.
# pkill, if it supports -s, also signals descendants in other process groups, such as those that timeout(1) creates.
_KILL_SESSION = """
read -r session_id || exit
read -r _
for signal in STOP KILL; do kill -s "$signal" -- "-$session_id"; pkill "-$signal" -s "$session_id"; done
"""
_REMOVE_DIRECTORY = 'read -r _; rm -rf -- "$1"'


class PrivateDirectory(NamedTuple):
    path: str
    watchdog_fd: int  # the directory is removed when every copy of this descriptor is closed


class NotStartedError(KitError):
    """The program never ran, so it has done nothing and has seen none of its input."""


def find_program(command: str, directory: str, environment: Mapping[str, str]) -> str:
    """Return the absolute path, or "". A `command` with a slash is relative to `directory`; others use PATH."""
    has_separator = os.sep in command
    path = (
        resolve_relative_path(command, directory)
        if has_separator
        else shutil.which(command, path=environment.get("PATH")) or ""
    )
    # Like Go, reject a program that was found through a relative part of PATH.
    return path if os.path.isabs(path) and os.path.exists(path) else ""


def run_program(
    command: Sequence[str],
    *,
    name: str,
    timeout: float,
    environment: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    directory: str = "",
    account: Account | None = None,
    private_directory: PrivateDirectory | None = None,
    hint: str = "Run it manually to see its messages, which may contain secrets.",
) -> bytes:
    """Return the program's stdout. Raises NotStartedError, or a plain KitError once it has started.

    Errors begin with `name`, such as "the command 'age'", and quote no argument and no output.
    `environment` overrides os.environ. A `timeout` of 0 means no limit.
    If this process dies, `private_directory` is removed only after the program is killed, so it cannot be recreated.
    """
    variables = {**os.environ, **(environment or {})}
    path = find_program(command[0], os.path.abspath(directory), variables)
    if not path:
        raise NotStartedError(f"{name} was not found. Install it, or correct command.")

    with contextlib.ExitStack() as stack:

        def prepare_child() -> None:
            # Sent before exec, so the program never runs without the watchdog knowing its session.
            os.write(watchdog_fd, b"%d\n" % os.getpid())
            if account:
                os.setgroups(account.groups)
                os.setgid(account.gid)
                os.setuid(account.uid)

        # Entered first, so that the watchdog kills the program before Popen.__exit__ waits for it.
        process_stack = stack.enter_context(contextlib.ExitStack())
        stdin_fd = stack.enter_context(_buffer_stdin(stdin, name)) if stdin else subprocess.DEVNULL
        try:
            stdout_fd = private_directory.watchdog_fd if private_directory else subprocess.DEVNULL
            watchdog_fd = stack.enter_context(_start_watchdog(_KILL_SESSION, stdout_fd=stdout_fd))
            # There is no AnsibleModule to run it, and Python 3.8 has no user argument.
            process = subprocess.Popen(  # pylint: disable=ansible-bad-function,subprocess-popen-preexec-fn
                [path, *command[1:]],
                bufsize=0,
                env=variables,
                cwd=directory or None,
                stdin=stdin_fd,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # which also leaves it without a terminal
                preexec_fn=prepare_child,
            )
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            cause = getattr(error, "strerror", "its arguments, its environment or its Unix user are invalid")
            raise NotStartedError(f"{name} cannot be started: {cause}. Check the program and its arguments.") from None
        process_stack.enter_context(process)
        try:
            output = _read_stdout(process, time.monotonic() + (timeout or _UNLIMITED_TIMEOUT_SECONDS), name)
        except subprocess.TimeoutExpired:
            raise KitError(f"{name} timed out after {timeout:g} s. Log in first, or raise the timeout.") from None
    if process.returncode:
        raise KitError(f"{name} exited with status {process.returncode}. {hint}")
    return output


@contextlib.contextmanager
def create_private_directory(parent_directory: str) -> Iterator[PrivateDirectory]:
    """A 0700 directory that is removed when the block exits or this process dies."""
    with tempfile.TemporaryDirectory(dir=parent_directory) as path, _start_watchdog(_REMOVE_DIRECTORY, path) as fd:
        yield PrivateDirectory(path, fd)


@contextlib.contextmanager
def _start_watchdog(script: str, *arguments: str, stdout_fd: int = subprocess.DEVNULL) -> Iterator[int]:
    """Yields the write end of the stdin of `script`, which reads EOF when the block exits or this process dies.

    A signal handler cannot replace it: SIGKILL has none, and only the main thread can install one.
    """
    with subprocess.Popen(  # pylint: disable=ansible-bad-function
        ["/bin/sh", "-c", f"trap '' HUP INT TERM; {script}", "kubeconfig.kit-watchdog", *arguments],
        env={"PATH": os.pathsep.join([os.defpath, *filter(os.path.isabs, os.get_exec_path())])},
        stdin=subprocess.PIPE,
        stdout=stdout_fd,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ansible signals the worker's whole process group
    ) as watchdog:
        yield cast(IO[bytes], watchdog.stdin).fileno()


@contextlib.contextmanager
def _buffer_stdin(data: bytes, name: str) -> Iterator[int]:
    """Yields a descriptor that already holds all of `data`, in memory. A pipe would read EOF early if its writer died.

    It does not use os.memfd_create, which macOS and conda's builds of Python lack.
    """
    with contextlib.ExitStack() as stack:
        try:
            if os.path.ismount(os.path.realpath(_SHARED_MEMORY)) and os.access(_SHARED_MEMORY, os.W_OK):
                stream = stack.enter_context(tempfile.TemporaryFile(dir=_SHARED_MEMORY, buffering=0))
                with open(stream.fileno(), "wb", closefd=False) as buffered_stream:  # retries a short write
                    buffered_stream.write(data)
                stream.seek(0)
                fd = stream.fileno()
            else:
                reader, writer = socket.socketpair()
                fd = stack.enter_context(reader).fileno()
                with writer:
                    reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, len(data) + _CHUNK_BYTES)
                    writer.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, len(data) + _CHUNK_BYTES)
                    writer.setblocking(False)
                    writer.sendall(data)
        except OSError as error:
            raise NotStartedError(
                f"{name} cannot be started: its stdin of {len(data)} bytes cannot be buffered ({error.strerror}). "
                f"On Linux, provide a writable {_SHARED_MEMORY} with free space. On macOS, raise kern.ipc.maxsockbuf."
            ) from None
        yield fd


def _read_stdout(process: subprocess.Popen[bytes], deadline: float, name: str) -> bytes:
    """Reads until `process` exits. Popen.communicate has no size limit, and waits for every child that holds stdout."""
    output, fd = bytearray(), cast(IO[bytes], process.stdout).fileno()
    with selectors.DefaultSelector() as selector:
        selector.register(fd, selectors.EVENT_READ)
        while time.monotonic() < deadline:
            if process.returncode is None and process.poll() is not None:
                deadline = time.monotonic() + _GRACE_PERIOD_SECONDS
            if selector.select(_POLL_INTERVAL_SECONDS):
                chunk = os.read(fd, _CHUNK_BYTES)
                if not chunk:
                    break
                output += chunk
            if len(output) > MAX_BYTES:
                raise KitError(f"{name} printed more than {MAX_MIB} MiB. Check the program and its arguments.")
        else:
            if process.returncode is None:
                raise subprocess.TimeoutExpired(name, 0)
    process.wait(max(deadline - time.monotonic(), 0))
    return bytes(output)

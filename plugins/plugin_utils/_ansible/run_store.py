"""State that the workers of one run share: private files, locks, derived keys and an encrypted key-value store.

The files are in the controller's temporary directory, which Ansible removes when the run ends.
"""

from __future__ import annotations

import contextlib
import fcntl
import hmac
import multiprocessing
import os
import pickle
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from ansible import constants

from .values import convert_to_native


def get_run_path(name: str) -> Path:
    path = Path(constants.DEFAULT_LOCAL_TMP, "kubeconfig.kit", name)
    path.parent.mkdir(0o700, exist_ok=True)
    return path


def write_atomically(path: Path, data: bytes) -> None:
    """Write `data` with mode 0600. Other workers never see a partial file."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as stream:
        stream.write(data)
    os.replace(stream.name, path)


@contextlib.contextmanager
def acquire_run_lock(name: str) -> Iterator[None]:
    """Hold an exclusive lock among the run's workers."""
    with get_run_path(f"{name}.turn").open("ab") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        yield


def write_once(path: Path, build_content: Callable[[], bytes]) -> None:
    """Create `path` in one worker while the others wait. If that worker dies, the next one creates it."""
    if path.exists():
        return
    with acquire_run_lock(path.name):
        if not path.exists():
            write_atomically(path, build_content())


def ensure_run_file(name: str, build_content: Callable[[], str]) -> Path:
    path = get_run_path(name)
    write_once(path, lambda: build_content().encode())
    return path


def derive_run_key(purpose: str) -> bytes:
    """Derive a key from the main process's random authkey, which every worker inherits and which is never stored."""
    return hmac.digest(multiprocessing.current_process().authkey, f"kubeconfig.kit {purpose}".encode(), "sha256")


_Value = TypeVar("_Value")
_NONCE_BYTES = 12

# Lock descriptors, open until put() or process exit, so that the kernel releases the claim of a worker that dies.
_claims: dict[Path, int] = {}


class EncryptedRunStore:
    """A key-value store per `scope`, encrypted since values may be secrets. Only authenticated data is unpickled."""

    def __init__(self, scope: str) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # ansible-test imports plugins without it

        self.scope = scope
        self._directory = get_run_path("memory").parent
        self._cipher = AESGCM(derive_run_key("key"))

    def get(self, name: str) -> Any:
        """Return the value, or None if `name` is not stored."""
        try:
            encrypted = self._get_path(name).read_bytes()
        except FileNotFoundError:
            return None
        return pickle.loads(self._cipher.decrypt(encrypted[:_NONCE_BYTES], encrypted[_NONCE_BYTES:], None))

    def put(self, name: str, value: Any) -> None:
        path = self._get_path(name)
        write_atomically(path, self._encrypt_value(value))
        if path in _claims:
            os.close(_claims.pop(path))

    def has(self, name: str) -> bool:
        return self._get_path(name).exists()

    def is_claimed(self, name: str) -> bool:
        """Return whether any worker has claimed `name`, even if the claim has since been released."""
        return os.path.exists(f"{self._directory}/{self._get_file_name(name)}.lock")  # hot path; pathlib is slow

    def claim(self, name: str) -> bool:
        """Try to become the worker that puts `name`. Return False if another worker claimed it first."""
        path = self._get_path(name)
        temporary_path = path.with_suffix(f".{os.getpid()}")
        descriptor = os.open(temporary_path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            os.link(temporary_path, path.with_suffix(".lock"))  # locked before it is visible to readers
        except FileExistsError:
            os.close(descriptor)
            return False
        finally:
            temporary_path.unlink()
        _claims[path] = descriptor
        return True

    def wait_for(self, name: str) -> Any:
        """Block until the claiming worker puts `name`. Return None if it is unclaimed or that worker died."""
        value = self.get(name)
        if value is not None:
            return value
        with contextlib.suppress(FileNotFoundError), self._get_path(name).with_suffix(".lock").open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
        return self.get(name)

    def get_or_compute(self, name: str, compute: Callable[[], _Value]) -> _Value:
        """Return the stored value. If there is none, one worker computes it while the others wait."""
        write_once(self._get_path(name), lambda: self._encrypt_value(compute()))
        value: _Value = self.get(name)
        return value

    def _encrypt_value(self, value: Any) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, pickle.dumps(value), None)

    def _get_path(self, name: str) -> Path:
        return self._directory / self._get_file_name(name)

    def _get_file_name(self, name: str) -> str:
        return derive_run_key(f"{self.scope}\0{name}").hex()


_Result = TypeVar("_Result")


def get_worker_task_and_host() -> tuple[Any, Any]:
    """Read the task and host from the worker process, since lookups get neither. Both are None in the main process."""
    worker = vars(multiprocessing.current_process())
    return worker.get("_task"), worker.get("_host")


def get_task_environment(task: Any) -> dict[str, str]:
    """Merge the play's, the blocks' and the task's `environment`, in that order."""
    levels = [convert_to_native(level) for level in task.environment or () if isinstance(level, dict)]
    return {name: str(value) for level in levels for name, value in level.items()}


def list_parent_includes(task: Any) -> list[Any]:
    """Return the parent imports and includes of `task`, innermost first."""
    include = task.get_first_parent_include()
    return [include, *list_parent_includes(include)] if include else []


def compute_once_per_task(task: Any, host: str, name: str, compute: Callable[[], _Result]) -> _Result:
    """Share one result among the task's hosts. Each retry, as under `until`, computes and shares a new one."""
    # Under `free`, each host has its own copy of an included task, so the task is identified by its source location.
    locations = [ancestor.get_path() for ancestor in (task, *list_parent_includes(task))]
    store = EncryptedRunStore(" ".join([(task.get_play() if locations[0] else task)._uuid, *locations, name]))
    attempt = (store.get(f"count of {host}") or 0) + 1
    store.put(f"count of {host}", attempt)
    return store.get_or_compute(str(attempt), compute)

"""kubectl's lock, an exclusively created `<path>.lock`, with recovery from stale locks of this collection.

The collection's lock files have a distinctive mode and are also locked with flock. The kernel releases
the flock when the process exits, so the collection's next writer reuses the file. Any other lock file
is waited for and never removed.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import stat
import time
from typing import Iterator

from .._errors import KitError
from .atomic_file import AtomicFile
from .files import wrap_file_operation

_LOCK_FILE_MODE = 0o300  # kubectl's is 0
_POLL_INTERVAL_SECONDS = 0.01


def acquire_lock(path: str, deadline: float) -> int:
    """Return the descriptor to pass to `release_lock`."""
    while True:
        descriptor = _open_lock_file(path)
        if descriptor is not None:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # The previous owner may have removed the file between open and flock.
                if os.path.samestat(os.fstat(descriptor), os.lstat(path)):
                    return descriptor
            except (BlockingIOError, FileNotFoundError):
                pass
            os.close(descriptor)
        if time.monotonic() >= deadline:
            raise KitError(
                f"{path} is held by another program. If no kubectl or playbook is writing that kubeconfig, "
                "delete the lock file; otherwise raise lock_timeout."
            )
        time.sleep(_POLL_INTERVAL_SECONDS)


def release_lock(path: str, descriptor: int) -> None:
    try:
        with contextlib.suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), os.lstat(path)):
                os.unlink(path)
    finally:
        os.close(descriptor)


def _open_lock_file(path: str) -> int | None:
    with contextlib.suppress(FileExistsError):
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, _LOCK_FILE_MODE)
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    if os.fstat(descriptor).st_mode == stat.S_IFREG | _LOCK_FILE_MODE:
        return descriptor
    os.close(descriptor)
    return None


_UNLOCKABLE_ERRNOS = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT)


@contextlib.contextmanager
def lock_files(files: list[AtomicFile], timeout: float) -> Iterator[None]:
    """Acquire all locks, in sorted order as kubectl does. A file that cannot be locked can still be read."""
    deadline = time.monotonic() + timeout
    with contextlib.ExitStack() as stack:
        for path, file in sorted({name: candidate for candidate in files for name in candidate.lock_paths}.items()):
            with wrap_file_operation("locked", file.path, file.account):
                try:
                    stack.callback(_release_file_lock, file, path, acquire_lock(path, deadline))
                except OSError as error:
                    if error.errno not in _UNLOCKABLE_ERRNOS:
                        raise
                    if path == f"{file.real_path}.lock":
                        file.lock_error = error
        for file in files:
            file.discard_staged_files()
            stack.callback(file.discard_staged_files)
        yield


def _release_file_lock(file: AtomicFile, path: str, descriptor: int) -> None:
    with wrap_file_operation("removed", path, file.account):
        release_lock(path, descriptor)

"""Read files within the size limit and with the controlling account's privileges, and convert OSError to KitError."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from typing import BinaryIO, Iterator

from .._errors import KitError
from .._kubeconfig.paths import is_likely_content
from .._limits import MAX_BYTES, MAX_MIB
from .accounts import Account, find_controlling_account, get_account_by_uid, switch_account

_HINTS_BY_ERRNO = {
    errno.ENOENT: "Check the path",
    errno.EACCES: "Check the owner and mode of the file and its directory, or use become",
    errno.EPERM: "Check the file's owner and attributes; changing its owner or group needs become",
    errno.EROFS: "Choose a path on a writable file system",
    errno.ENOSPC: "Free some space and run again",
    errno.EDQUOT: "Free some space and run again",
    errno.EFBIG: "Raise the file size limit (ulimit -f)",
    errno.EBUSY: "A bind-mounted file cannot be replaced safely; mount its directory instead",
}


@contextlib.contextmanager
def wrap_file_operation(action: str, path: str, account: Account | None) -> Iterator[None]:
    """Switch to `account`, and convert an OSError to a KitError that names `action` and `path`."""
    try:
        with switch_account(account):
            yield
    except OSError as error:
        raise explain_os_error(error, action, path, account) from None


def explain_os_error(error: OSError, action: str, path: str, account: Account | None) -> KitError:
    hint = _HINTS_BY_ERRNO.get(error.errno or 0, "Check the path")
    if account and error.errno in (errno.EACCES, errno.EPERM):
        hint = (
            f"This path is controlled by {account.name}, so root uses only that account's privileges. "
            f"Make {account.name} the owner of the file and its directory, or remove a symlink that points elsewhere"
        )
    return KitError(f"{path} cannot be {action}: {error.strerror}. {hint}.")


def read_regular_file(path: str) -> tuple[bytes, os.stat_result]:
    with open_regular_file(path) as (stream, status):
        return stream.read(status.st_size), status


@contextlib.contextmanager
def open_regular_file(path: str, directory_fd: int | None = None) -> Iterator[tuple[BinaryIO, os.stat_result]]:
    """Never blocks on a FIFO or opens a device. With `directory_fd`, it does not follow a symlink either."""
    name, flags = path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY
    if directory_fd is not None:
        name, flags = os.path.basename(path), flags | os.O_NOFOLLOW
    _require_regular_file(path, os.stat(name, dir_fd=directory_fd, follow_symlinks=directory_fd is None))
    with open(os.open(name, flags, dir_fd=directory_fd), "rb") as stream:
        status = os.fstat(stream.fileno())
        _require_regular_file(path, status)
        yield stream, status


def _require_regular_file(path: str, status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        file_type = "a directory" if stat.S_ISDIR(status.st_mode) else "a device, a FIFO or a socket"
        raise KitError(f"{path} is {file_type}. Give the path of a regular file.")
    if status.st_size > MAX_BYTES:
        raise KitError(f"{path} is larger than {MAX_MIB} MiB. Check the path, or split the file.")


def find_author_account(kubeconfig: str) -> Account | None:
    """If the process is root, return the non-root account that controls the content of `kubeconfig`."""
    account = find_controlling_account(kubeconfig)
    if account is None and os.geteuid() == 0:
        with contextlib.suppress(OSError):
            uid = os.stat(kubeconfig).st_uid
            return get_account_by_uid(uid) if uid else None
    return account


def read_file(path: str, named_in: str = "") -> bytes:
    """A file that the kubeconfig `named_in` references is read with the privileges of that kubeconfig's author."""
    if is_likely_content(path):
        raise KitError("a field that takes a path holds what looks like a file's content. Move it to the data field.")
    with wrap_file_operation(
        "read", path, (find_author_account(named_in) if named_in else None) or find_controlling_account(path)
    ):
        return read_regular_file(path)[0]


def read_file_identity(path: str) -> str:
    """Equal for two paths only if they resolve to the same inode on the same host."""
    with wrap_file_operation("read", path, find_controlling_account(path)):
        return format_file_identity(os.stat(path))


def format_file_identity(status: os.stat_result) -> str:
    return f"{os.uname().nodename}:{status.st_dev}:{status.st_ino}"

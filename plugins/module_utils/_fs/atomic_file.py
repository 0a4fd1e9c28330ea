"""Read a file and replace it atomically, preserving its owner, mode, ACL and SELinux context."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
import time
from typing import Dict, NamedTuple

from .._errors import KitError
from .accounts import Account, find_controlling_account, switch_account
from .files import explain_os_error, format_file_identity, open_regular_file, wrap_file_operation

Attributes = Dict[str, bytes]

_ACL = "system.posix_acl_access"
_SELINUX = "security.selinux"
# Linux stores an ACL as a header, then entries that start with a tag and the permission bits, two bytes each.
_ACL_HEADER_BYTES, _ACL_ENTRY_BYTES = 4, 8
_MODE_SHIFT_BY_TAG = {0x01: 6, 0x10: 3, 0x20: 0}  # ACL_USER_OBJ, ACL_MASK and ACL_OTHER


class Permissions(NamedTuple):
    uid: int  # -1 keeps the id that the system assigns
    gid: int
    mode: int


def read_attributes(descriptor: int) -> Attributes:
    """Return the extended attributes that replacing the file would drop."""
    if not hasattr(os, "listxattr"):
        return {}
    try:
        names = [name for name in os.listxattr(descriptor) if name in (_SELINUX, _ACL) or name.startswith("user.")]
        return {name: os.getxattr(descriptor, name) for name in names}
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            return {}
        raise


def select_selinux_label(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if name == _SELINUX}


def apply_permissions(
    descriptor: int, permissions: Permissions, attributes: Attributes | None, creator: Account | None
) -> None:
    """For a file just created as `creator`. If `attributes` is None, it keeps those inherited from its directory."""
    if creator:
        with contextlib.suppress(PermissionError), switch_account(creator):  # required under root squash
            _set_permissions(descriptor, permissions, attributes)
            return
    # This process created the file, so root may safely apply what the account could not.
    _set_permissions(descriptor, permissions, attributes)


def _set_permissions(descriptor: int, permissions: Permissions, attributes: Attributes | None) -> None:
    os.fchown(descriptor, permissions.uid, permissions.gid)
    if attributes is not None:
        inherited = read_attributes(descriptor)
        if _ACL in inherited:
            os.removexattr(descriptor, _ACL)
        for name, value in attributes.items():
            if name != _ACL and inherited.get(name) != value:
                os.setxattr(descriptor, name, value)
        if _ACL in attributes:
            os.setxattr(descriptor, _ACL, _set_acl_mode(attributes[_ACL], permissions.mode))
    os.fchmod(descriptor, permissions.mode)


def _set_acl_mode(acl: bytes, mode: int) -> bytes:
    """Setting an ACL also sets the mode, and the old mode must not expose the new content even briefly."""
    result = bytearray(acl)
    for start in range(_ACL_HEADER_BYTES, len(acl), _ACL_ENTRY_BYTES):
        if acl[start] in _MODE_SHIFT_BY_TAG:
            result[start + 2] = mode >> _MODE_SHIFT_BY_TAG[acl[start]] & 0o7
    return bytes(result)


class AtomicFile:
    """A symlink is preserved: its target is read and replaced."""

    def __init__(self, path: str, owner: Account | None, account: Account | None = None) -> None:
        self.path = path
        self.owner = owner
        self.account = account or find_controlling_account(path, owner)
        with switch_account(self.account):
            self.real_path = os.path.realpath(path)
            # kubectl locks the unresolved path; the target's lock excludes writers that use a different path.
            link_path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        self.is_link = link_path != self.real_path
        self.lock_paths = {f"{link_path}.lock", f"{self.real_path}.lock"}
        self.previous_path = ""  # a sibling file that is read, then renamed, if `real_path` does not exist
        self.origin_path = self.real_path  # the file that was read
        self.lock_error: OSError | None = None
        self.data = b""
        self.status: os.stat_result | None = None
        self._attributes: Attributes = {}

    def set_previous_name(self, previous_name: str) -> None:
        self.previous_path = os.path.join(os.path.dirname(self.real_path), previous_name)
        self.lock_paths.add(f"{self.previous_path}.lock")

    def read_status(self) -> os.stat_result | None:
        """Stat the file without opening it."""
        with switch_account(self.account), contextlib.suppress(OSError):
            return os.stat(self.path)
        return None

    def matches_identity(self, identities: list[str]) -> bool:
        status = (self.status or self.read_status()) if identities else None
        return status is not None and format_file_identity(status) in identities

    def read(self) -> None:
        try:
            with switch_account(self.account):
                is_renamed = (
                    self.previous_path and os.path.lexists(self.previous_path) and not os.path.lexists(self.real_path)
                )
                self.origin_path = self.previous_path if is_renamed else self.real_path
                self._load_content(self.previous_path if is_renamed else self.path)
        except FileNotFoundError:
            self.data, self.status = b"", None
        except OSError as error:
            if not (isinstance(error, PermissionError) and self._read_from_foreign_directory()):
                raise explain_os_error(error, "read", self.path, self.account) from None

    def _load_content(self, path: str, directory_fd: int | None = None) -> os.stat_result:
        with open_regular_file(path, directory_fd) as (stream, status):
            self.data, self.status = stream.read(status.st_size), status
            self._attributes = read_attributes(stream.fileno())
        return status

    def _read_from_foreign_directory(self) -> bool:
        """Read the owner's file in another account's directory, where that account can replace it but not read it.

        The file must belong to the owner and have one hard link, in that directory, so no link can redirect the read.
        """
        if not (self.owner and self.account) or self.owner.uid == self.account.uid:
            return False
        with contextlib.suppress(OSError), contextlib.ExitStack() as cleanup:
            with switch_account(self.account):
                directory_fd = os.open(os.path.dirname(self.origin_path), os.O_RDONLY | os.O_DIRECTORY)
                cleanup.callback(os.close, directory_fd)
                file_status = os.lstat(os.path.basename(self.origin_path), dir_fd=directory_fd)
            has_expected_owners = (os.fstat(directory_fd).st_uid, file_status.st_uid) == (
                self.account.uid,
                self.owner.uid,
            )
            if (
                has_expected_owners
                and file_status.st_nlink == 1
                and os.path.samestat(file_status, self._load_content(self.origin_path, directory_fd))
            ):
                return True
        self.data, self.status = b"", None
        return False

    @property
    def permissions(self) -> Permissions | None:
        if self.status is None:
            return None
        return Permissions(self.status.st_uid, self.status.st_gid, stat.S_IMODE(self.status.st_mode))

    def create_directories(self) -> None:
        missing: list[str] = []
        with wrap_file_operation("created", self.path, self.account):
            directory = os.path.dirname(self.real_path)
            while not os.path.lexists(directory):
                missing.insert(0, directory)
                directory = os.path.dirname(directory)
        for directory in missing:
            with wrap_file_operation("created", directory, self.account):
                try:
                    os.mkdir(directory, 0o700)
                except FileExistsError:
                    continue
                descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if self.owner and os.fstat(descriptor).st_uid != self.owner.uid:
                    with wrap_file_operation("given to its owner", directory, self.account):
                        os.fchown(descriptor, self.owner.uid, self.owner.gid)
            finally:
                os.close(descriptor)
            self.account = self.account or find_controlling_account(directory, self.owner)

    def stage_content(self, data: bytes, permissions: Permissions) -> None:
        """Write `data` to the staging file that `commit` renames."""
        self._write_file(_get_staging_path(self.real_path), data, permissions, self._attributes)

    def require_lock(self) -> None:
        if self.lock_error:
            raise explain_os_error(self.lock_error, "written", self.path, self.account)

    def commit(self) -> None:
        with wrap_file_operation("replaced", self.path, self.account):
            self._require_unchanged()
            if self.origin_path != self.real_path:
                os.rename(self.origin_path, self.real_path)
            _rename_and_sync(_get_staging_path(self.real_path), self.real_path)

    def delete(self) -> None:
        with wrap_file_operation("removed", self.path, self.account):
            self._require_unchanged()
            os.unlink(self.origin_path)
            _sync_parent_directory(self.origin_path)

    def _require_unchanged(self) -> None:
        current_status = os.lstat(self.origin_path) if os.path.lexists(self.origin_path) else None
        if _get_version(self.status) != _get_version(current_status) or (
            self.origin_path != self.real_path and os.path.lexists(self.real_path)
        ):
            raise KitError(f"{self.path} was changed by a program that ignores its lock. Run the task again.")

    def create_backup(self, permissions: Permissions) -> str:
        """Write next to the unresolved path, and so outside a dotfiles repository that a symlink may point into."""
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)
        name = f"{self.path}.{time.strftime('%Y%m%dT%H%M%S', time.gmtime(seconds))}.{nanoseconds // 1000:06}Z~"
        self._write_file(
            _get_staging_path(self.path, "backup"),
            self.data,
            permissions._replace(mode=0o600),
            select_selinux_label(self._attributes),
        )
        with wrap_file_operation("backed up", self.path, self.account):
            _rename_and_sync(_get_staging_path(self.path, "backup"), name)
        return name

    def discard_staged_files(self) -> None:
        """Remove staging files, including those of a killed writer. Requires the lock."""
        if self.lock_error:
            return
        with switch_account(self.account):
            for path in (_get_staging_path(self.real_path), _get_staging_path(self.path, "backup")):
                with contextlib.suppress(OSError):
                    os.unlink(path)

    def _write_file(self, path: str, data: bytes, permissions: Permissions, attributes: Attributes) -> None:
        with wrap_file_operation("written", self.path, self.account):
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            with wrap_file_operation("written", self.path, self.account), open(
                descriptor, "wb", closefd=False
            ) as stream:
                stream.write(data)
            with wrap_file_operation("written", self.path, None):
                self._apply_permissions(descriptor, permissions, attributes)
            with wrap_file_operation("written", self.path, self.account):
                os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def _apply_permissions(self, descriptor: int, permissions: Permissions, attributes: Attributes) -> None:
        try:
            apply_permissions(descriptor, permissions, attributes if self.status else None, self.account)
        except PermissionError:
            if self.status is None or permissions.gid != self.status.st_gid or permissions.mode & 0o070:
                raise
            # The file's group may be impossible to preserve, and it had no permissions anyway.
            apply_permissions(descriptor, permissions._replace(gid=-1), attributes, self.account)


def _get_staging_path(path: str, purpose: str = "new") -> str:
    return os.path.join(os.path.dirname(path), f".{os.path.basename(path)}.kit-{purpose}")


def _get_version(status: os.stat_result | None) -> tuple[int, int, int] | None:
    return (status.st_ino, status.st_size, status.st_mtime_ns) if status else None


def _rename_and_sync(source: str, target: str) -> None:
    os.replace(source, target)
    _sync_parent_directory(target)


def _sync_parent_directory(path: str) -> None:
    # The change is already applied, so a file system that cannot fsync a directory must not cause a failure.
    with contextlib.suppress(OSError):
        descriptor = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

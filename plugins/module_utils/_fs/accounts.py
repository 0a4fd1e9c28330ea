"""Unix accounts: lookup, dropping root's privileges inside an account's directories, and path expansion.

kubectl expands neither `~` nor variables in a path. Here they are expanded for the file's owner, not for root.
"""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
import re
import stat
from typing import Iterator

from .._errors import KitError

_MAX_SYMLINKS = 40
_MAX_ID = 2**32 - 2  # chown treats 2**32 - 1 as "no change"


class Account:
    def __init__(self, name: str, uid: int, gid: int, home: str) -> None:
        self.name = name
        self.uid = uid
        self.gid = gid
        self.home = home
        self.groups = _limit_groups([gid, *os.getgrouplist(name, gid)])


def _limit_groups(groups: list[int]) -> list[int]:
    """macOS lists any number of groups, but setgroups accepts only 16."""
    return list(dict.fromkeys(groups))[: os.sysconf("SC_NGROUPS_MAX")]


def get_account_by_uid(uid: int) -> Account:
    try:
        entry = pwd.getpwuid(uid)
    except KeyError:
        return Account(str(uid), uid, uid, "")
    return Account(entry.pw_name, uid, entry.pw_gid, entry.pw_dir)


def find_account(name: str) -> Account | None:
    try:
        entry = pwd.getpwnam(name)
    except (KeyError, ValueError):
        uid = _parse_numeric_id("owner", name)
        return None if uid is None else get_account_by_uid(uid)
    return Account(name, entry.pw_uid, entry.pw_gid, entry.pw_dir)


def find_group(name: str) -> int | None:
    try:
        return grp.getgrnam(name).gr_gid
    except (KeyError, ValueError):
        return _parse_numeric_id("group", name)


def _parse_numeric_id(option: str, name: str) -> int | None:
    if not (name.isascii() and name.isdecimal()):
        return None
    if len(name) > len(str(_MAX_ID)) or int(name) > _MAX_ID:
        raise KitError(f"The {option} {name} is too large for an id. Give a name, or a number up to {_MAX_ID}.")
    return int(name)


def get_impersonated_account(account: Account | None) -> Account | None:
    """Return `account` if the process is root and must switch to it, otherwise None."""
    return account if account and account.uid != 0 and os.geteuid() == 0 else None


def find_controlling_account(path: str, owner: Account | None = None) -> Account | None:
    """Return the account that root must switch to for `path`, because it owns a directory or symlink in that path."""
    if os.geteuid() != 0:
        return None
    components: list[os.stat_result] = []
    is_denied = False
    try:
        for status in _stat_components(path, iter(range(_MAX_SYMLINKS))):
            if status.st_uid != 0 and not stat.S_ISREG(status.st_mode):
                components.append(status)
    except PermissionError:  # root squash
        is_denied = True
    if owner and ((is_denied and not components) or any(component.st_uid == owner.uid for component in components)):
        # The owner's directory may be inside another account's, but a foreign symlink must not get its privileges.
        components = [
            component for component in components if stat.S_ISLNK(component.st_mode) and component.st_uid != owner.uid
        ]
        if not components:
            return get_impersonated_account(owner)
    return get_account_by_uid(components[0].st_uid) if components else None


def _stat_components(path: str, hops: Iterator[int]) -> Iterator[os.stat_result]:
    """Yield the lstat of each existing component of `path` and of its symlink targets. `hops` limits the symlinks."""
    current_path = os.sep
    for part in filter(None, path.split(os.sep)):
        directory, current_path = current_path, os.path.join(current_path, part)
        try:
            status = os.lstat(current_path)
            target = os.readlink(current_path) if stat.S_ISLNK(status.st_mode) else None
        except PermissionError:
            raise
        except OSError:
            return
        yield status
        if target and next(hops, None) is not None:
            yield from _stat_components(os.path.join(directory, target), hops)


@contextlib.contextmanager
def switch_account(account: Account | None) -> Iterator[None]:
    """For file operations only: an import may fail in this context if only root can read Python's files."""
    if account is None:
        yield
        return
    groups, gid = _limit_groups(os.getgroups()), os.getegid()
    try:
        try:
            os.setgroups(account.groups)
            os.setegid(account.gid)
            os.seteuid(account.uid)
        except OSError as error:
            raise KitError(
                f"Root cannot switch to the account {account.name} ({error.strerror}). Run the task as that account."
            ) from None
        yield
    finally:
        os.seteuid(0)
        with contextlib.suppress(PermissionError):  # in that case the groups were never changed
            os.setegid(gid)
            os.setgroups(groups)


_VARIABLE_PATTERN = r"(?a)\$(?:(\w+)|\{(\w+)\})"
_OWNER_VARIABLES = ("HOME", "USER", "LOGNAME")
_SESSION_VARIABLES = ("KUBECONFIG", "MAIL", "OLDPWD", "PWD")


def depends_on_account(path: str) -> bool:
    return path.startswith("~") or any(
        "".join(names) in _OWNER_VARIABLES for names in re.findall(_VARIABLE_PATTERN, path)
    )


def expand_home(path: str, owner: Account | None) -> str:
    if owner and path.partition("/")[0] == "~":
        return _get_home(owner, path) + path[1:]
    return os.path.expanduser(path)


def expand_path(path: str, owner: Account | None) -> str:
    result = path
    if "$" in path:
        result = re.sub(_VARIABLE_PATTERN, lambda match: _get_variable(match[1] or match[2], owner, path), path)
    result = expand_home(result, owner)
    if result.startswith("~"):
        raise KitError(f"{path} starts with the home of an account that does not exist. Check the name.")
    return result


def _get_home(owner: Account, path: str) -> str:
    if not owner.home:
        raise KitError(f"{path} is in the home of {owner.name}, which has none on this host. Use an absolute path.")
    return owner.home


def _get_variable(name: str, owner: Account | None, path: str) -> str:
    if owner and name in _OWNER_VARIABLES:
        return _get_home(owner, path) if name == "HOME" else owner.name
    value = os.environ.get(name)
    if not value:
        raise KitError(f"{path} uses ${name}, which is empty or not set on this host. Set it, or use an absolute path.")
    if owner and owner.uid != os.geteuid():
        process_account = get_account_by_uid(os.geteuid())
        is_in_home = process_account.home.rstrip("/") and f"{value}/".startswith(f"{process_account.home.rstrip('/')}/")
        if is_in_home or name in _SESSION_VARIABLES or name.startswith("XDG_"):
            raise KitError(
                f"{path} uses ${name}, whose value applies to {process_account.name}, not to the owner {owner.name}. "
                "Start the path with ~/, or use an absolute path."
            )
    return value

"""Find files on this host: the accounts' kubeconfigs, and the files that match a source's path."""

from __future__ import annotations

import contextlib
import fnmatch
import os
import pwd
import stat
from typing import Callable

from .._errors import KitError
from .._kubeconfig.paths import is_glob, make_absolute
from .accounts import Account, find_controlling_account, switch_account
from .files import read_file, read_file_identity, wrap_file_operation

_HOME_PARENT_DIRECTORIES = ("/home", "/Users")


def find_account_kubeconfigs(
    is_selected: Callable[[str], bool] | None = None, relative_path: str = ".kube/config"
) -> list[tuple[Account, str]]:
    """Return each account whose home contains `relative_path`, with the path, by name. `is_selected` filters names.

    A home that several accounts share is listed once, for its owner. Without root, a home that cannot be
    entered appears empty.
    """
    by_home: dict[str, list[pwd.struct_passwd]] = {}
    for name, entry in sorted(_list_accounts().items(), key=lambda item: item[1].pw_uid):
        if os.path.isabs(entry.pw_dir) and (is_selected is None or is_selected(name)):
            by_home.setdefault(os.path.realpath(entry.pw_dir), []).append(entry)
    kubeconfigs = []
    for home, entries in by_home.items():
        entry = _find_home_owner(home, entries)
        path = os.path.join(entry.pw_dir, relative_path)
        if _is_path_present(path, entry):
            kubeconfigs.append((_build_account(entry), path))
    return sorted(kubeconfigs, key=lambda pair: pair[0].name)


def _list_accounts() -> dict[str, pwd.struct_passwd]:
    """A directory service rarely enumerates its accounts, but it does resolve the uid that owns a home."""
    entries = pwd.getpwall()
    for directory in filter(os.path.isdir, _HOME_PARENT_DIRECTORIES):
        with contextlib.suppress(OSError), os.scandir(directory) as homes:
            for home in homes:
                with contextlib.suppress(OSError, KeyError):
                    entries.append(pwd.getpwuid(home.stat().st_uid))
    return {entry.pw_name: entry for entry in reversed(entries)}


def _find_home_owner(home: str, entries: list[pwd.struct_passwd]) -> pwd.struct_passwd:
    try:
        uid = os.stat(home).st_uid
    except OSError:
        return entries[0]
    return next((entry for entry in entries if entry.pw_uid == uid), entries[0])


def _is_path_present(path: str, entry: pwd.struct_passwd) -> bool:
    try:
        os.lstat(path)
    except PermissionError:
        # Under root squash, only the account itself has access.
        if os.geteuid() == 0:
            with contextlib.suppress(KitError), switch_account(_build_account(entry)):
                return os.path.lexists(path)
        return False
    except OSError:
        return False
    return True


def _build_account(entry: pwd.struct_passwd) -> Account:
    return Account(entry.pw_name, entry.pw_uid, entry.pw_gid, entry.pw_dir)


class HostFiles:
    def find_paths(self, pattern: str) -> list[str]:
        path = make_absolute(os.path.expanduser(pattern))
        paths = find_matching_files(path)
        if not paths:
            reason = "matches no file" if is_glob(pattern) else "cannot be read: No such file or directory"
            raise KitError(f"{path} {reason}. Check the path.")
        return paths

    def exists(self, path: str) -> bool:
        return may_exist(path)

    def read(self, path: str, named_in: str = "") -> bytes:
        return read_file(path, named_in)

    def get_identity(self, path: str) -> str:
        return read_file_identity(path)


def find_matching_files(pattern: str) -> list[str]:
    """Return the files that match the absolute path or glob `pattern`, sorted.

    The standard `glob` treats an unreadable directory as empty, which would prune the entries from its files.
    """
    if os.path.basename(pattern) == "**":  # a trailing ** matches only directories
        pattern = os.path.join(pattern, "*")
    paths = [os.sep]
    for part in filter(None, pattern.split(os.sep)):
        paths = [path for directory in paths for path in _expand_component(directory, part)]
    if paths == [pattern]:
        return paths
    return sorted({path for path in paths if not _is_directory(path)})


def may_exist(path: str) -> bool:
    try:
        return bool(_read_mode(path))
    except KitError:  # a parent directory is not accessible
        return True


def _expand_component(directory: str, part: str) -> list[str]:
    if not _read_mode(directory):  # it was listed, so it is a dangling symlink
        raise KitError(f"{directory} is a dangling symlink. Restore its target, or delete the symlink.")
    path = os.path.join(directory, part)
    if _read_mode(path, follow_links=False):  # an existing name is literal, even with glob characters
        return [path]
    if not (is_glob(part) and _is_directory(directory)):
        return []
    with wrap_file_operation("listed", directory, find_controlling_account(directory)):
        names = os.listdir(directory)
    visible_names = [name for name in names if part.startswith(".") or not name.startswith(".")]
    paths = [os.path.join(directory, name) for name in fnmatch.filter(visible_names, part)]
    if part != "**":
        return paths
    subdirectories = [path for path in paths if stat.S_ISDIR(_read_mode(path, follow_links=False))]
    return [directory, *(path for subdirectory in subdirectories for path in _expand_component(subdirectory, part))]


def _is_directory(path: str) -> bool:
    return stat.S_ISDIR(_read_mode(path))


def _read_mode(path: str, *, follow_links: bool = True) -> int:
    """Return 0 if `path` does not exist."""
    with wrap_file_operation("read", path, find_controlling_account(path)):
        try:
            return os.stat(path, follow_symlinks=follow_links).st_mode
        except (FileNotFoundError, NotADirectoryError):
            return 0

"""Resolve a task's file options to the files on this host, and to their ownership and mode."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from .._errors import KitError
from .._fs.accounts import (
    Account,
    depends_on_account,
    expand_home,
    expand_path,
    find_account,
    find_group,
    get_account_by_uid,
    get_impersonated_account,
    switch_account,
)
from .._fs.atomic_file import AtomicFile, Permissions
from .._kubeconfig.paths import get_default_kubeconfig_path, make_absolute, parse_kubeconfig_variable
from .._kubeconfig.workspace import EditableDocument, Workspace
from .._yaml.document import ParsedKubeconfig

if TYPE_CHECKING:
    from .models import FileOptions


class Target:
    def __init__(self, options: FileOptions) -> None:
        self.options = options
        self.owner: Account | None = find_account(options["owner"]) if "owner" in options else None
        self.gid = find_group(options["group"]) if "group" in options else None
        # Reported later: removal needs no account, and in check mode a previous task may be about to create it.
        self.account_errors = [
            f"The {option} {options.get(option)!r} does not exist on this host. Check the name, or create it first."
            for option, resolved in (("owner", self.owner), ("group", self.gid))
            if option in options and resolved is None
        ]
        # Set by `load_workspace`.
        self.exists = False
        self.is_source = False
        if self.owner and os.geteuid() not in (0, self.owner.uid):
            raise KitError(f"Only root can work on the kubeconfig of {self.owner.name}. Set become: true.")
        if self.gid is not None and os.geteuid() != 0 and self.gid not in (os.getegid(), *os.getgroups()):
            raise KitError(
                f"Only root and its members can give a file to the group {options['group']}. Set become: true."
            )

    @property
    def is_named(self) -> bool:
        return "path" in self.options and not self.options.get("default_file")

    @property
    def _owner_is_unknown(self) -> bool:
        return "owner" in self.options and self.owner is None

    def expand_home(self, path: str) -> str:
        """For a path field of an entry, in which only `~` is expanded."""
        return path if self._owner_is_unknown else expand_home(path, self.owner)

    def expand_target_path(self) -> str:
        """Return the expanded `path` option, or "" if it depends on an owner that does not exist."""
        if self._owner_is_unknown and depends_on_account(self.options["path"]):
            return ""
        return expand_path(self.options["path"], self.owner)

    def resolve_files(self) -> list[AtomicFile]:
        """Returns no files if the owner or their home directory is missing. `account_errors` then has the reason."""
        if self.is_named or ("path" in self.options and "owner" not in self.options):
            return self._resolve_explicit_file()
        if "owner" in self.options:
            return self._resolve_owner_default_file()
        return self._resolve_kubeconfig_variable(
            "" if self.options.get("default_file") else os.environ.get("KUBECONFIG", "")
        )

    def _resolve_explicit_file(self) -> list[AtomicFile]:
        path = self.expand_target_path()
        if not path or (path.endswith(os.sep) and self.account_errors):
            return []
        if path.endswith(os.sep):
            raise KitError(f"{path} names a directory. Set path to a file.")
        file = AtomicFile(make_absolute(path), self.owner)
        if "split_context" in self.options and file.is_link:
            raise KitError(f"{path} is a symlink, and split writes only inside its directory. Replace it with a file.")
        if "previous_path" in self.options:
            file.set_previous_name(os.path.basename(self.options["previous_path"]))
        return [file]

    def _resolve_owner_default_file(self) -> list[AtomicFile]:
        if self.owner is None:
            return []
        with switch_account(get_impersonated_account(self.owner)):
            has_home = os.path.isdir(self.owner.home)
        if not (has_home or os.path.isdir(self.owner.home)):
            self.account_errors.append(
                f"{self.owner.name} has no home directory on this host. Create it first, or set path."
            )
            return []
        return [
            AtomicFile(get_default_kubeconfig_path(self.owner.home), self.owner, get_impersonated_account(self.owner))
        ]

    def _resolve_kubeconfig_variable(self, variable: str) -> list[AtomicFile]:
        files: dict[str, AtomicFile] = {}
        for path in parse_kubeconfig_variable(variable):
            # A value from a task's `environment` has not been expanded by a shell.
            file = AtomicFile(make_absolute(expand_path(path, None) if variable else path), None)
            files.setdefault(file.real_path, file).lock_paths.update(file.lock_paths)
        if not files:
            raise KitError("KUBECONFIG lists no file. Correct or unset it, or give path.")
        return [file for file in files.values() if not self._is_source(file)] or list(files.values())

    def _is_source(self, file: AtomicFile) -> bool:
        return file.matches_identity(self.options.get("source_files", []))

    def load_workspace(
        self, files: list[AtomicFile], *, check_mode: bool = False
    ) -> tuple[list[ParsedKubeconfig], Workspace]:
        """As in kubectl, new entries go to the first file that exists, or else to the last."""
        for file in files:
            file.read()
        self.exists = any(file.status for file in files)
        self.is_source = any(map(self._is_source, files))
        parsed = [ParsedKubeconfig(file.data, file.path) for file in files]
        drafts = [EditableDocument(kubeconfig.document, kubeconfig.label) for kubeconfig in parsed]
        drafts = drafts or [
            EditableDocument({}, self.options.get("path") or get_default_kubeconfig_path(f"~{self.options['owner']}"))
        ]
        default = next((draft for draft, file in zip(drafts, files) if file.status), drafts[-1])
        return parsed, Workspace(drafts, default, check_mode=check_mode)

    def compute_permissions(self, file: AtomicFile, *, adds_secret: bool) -> Permissions:
        uid, gid, mode = file.permissions or (-1, -1, 0o600)
        owner = self.owner or (None if file.status else file.account)
        if owner and owner.uid != uid and not self.options.get("preserve_owner"):
            uid, gid = owner.uid, owner.gid
        if adds_secret and mode & 0o007:
            mode &= 0o600  # the group bits came from a umask, not from an intent to share
        return Permissions(uid, gid if self.gid is None else self.gid, self.options.get("mode", mode))

    def require_writable(self, file: AtomicFile) -> None:
        """Reject a write that is probably unintended: to a source, or to another Unix user's default kubeconfig."""
        if self.is_source and (not self.is_named or "split_context" in self.options):
            raise KitError(
                f"{file.path} is one of this task's sources, so it is written only if path names it. "
                "Set path to where the entries are to go."
            )
        if self.owner is None or not self.is_named or (file.status and file.status.st_uid == self.owner.uid):
            return
        current_account = file.account or get_account_by_uid(os.geteuid())
        if current_account.uid == self.owner.uid or current_account.home == self.owner.home:
            return
        with switch_account(file.account):
            is_default_kubeconfig = file.real_path == os.path.realpath(
                get_default_kubeconfig_path(current_account.home)
            )
        if is_default_kubeconfig:
            raise KitError(
                f"{file.path} is the kubeconfig of {current_account.name}, and would be given to {self.owner.name}. "
                f"Leave out path to write the one of {self.owner.name}, or choose another file."
            )

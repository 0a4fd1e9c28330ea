"""File access on the controller: search like `copy` does for `src`, decrypt vaults in memory, and write reports."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError, AnsibleFileNotFound
from ansible.utils.path import unfrackpath

from ...module_utils._errors import KitError
from ...module_utils._fs.files import read_file, read_file_identity, wrap_file_operation
from ...module_utils._fs.search import find_matching_files, may_exist
from ...module_utils._kubeconfig.paths import is_glob

_SEARCH_LOCATIONS = "on the controller, nor in a files directory there"
_VAULT_HEADER = b"$ANSIBLE_VAULT"
_COLLECTION_PLAYBOOKS = Path(__file__).parents[3] / "playbooks"


class ControllerFiles:
    def __init__(self, loader: Any, search_path: list[str]) -> None:
        self._loader = loader
        self._search_path = search_path

    @property
    def base_directory(self) -> str:
        """The playbook directory, or the working directory for the collection's playbooks, which have no user files."""
        return os.getcwd() if self._is_collection_playbook() else str(self._loader.get_basedir())

    def _is_collection_playbook(self) -> bool:
        return Path(self._loader.get_basedir()) == _COLLECTION_PLAYBOOKS

    def find_file(self, path: str) -> str:
        """Return the absolute path of one file. `path` is not treated as a glob."""
        resolved_path, _candidates = self._search_file(path)
        if not resolved_path:
            raise KitError(f"{path} was not found {_SEARCH_LOCATIONS}. Check the path.")
        return resolved_path

    def find_paths(self, pattern: str) -> list[str]:
        """Return the matches from the first search location that has any."""
        if not is_glob(pattern):
            return [self.find_file(pattern)]
        resolved_path, candidates = self._search_file(pattern)
        if resolved_path:
            return [resolved_path]
        for candidate in candidates:
            paths = find_matching_files(os.path.abspath(candidate))
            if paths:
                return paths
        raise KitError(f"{pattern} matches no file {_SEARCH_LOCATIONS}. Check the path.")

    def _search_file(self, path: str) -> tuple[str, list[str]]:
        """Return (absolute path, []), or ("", the paths searched) if the file is not found."""
        directories = [self.base_directory] if self._is_collection_playbook() else self._search_path
        try:
            return os.path.abspath(str(self._loader.path_dwim_relative_stack(directories, "files", path))), []
        except AnsibleFileNotFound as error:
            return "", error.paths or [unfrackpath(path, follow=False)]

    def exists(self, path: str) -> bool:
        return may_exist(path)

    def get_identity(self, path: str) -> str:
        return read_file_identity(path)

    def read(self, path: str, named_in: str = "") -> bytes:
        if os.path.isfile(path) and not os.access(path, os.R_OK):
            raise KitError(
                f"{path} is not readable by you, and become does not apply to files on the controller. "
                "Make a copy that you can read, or give it as a source with remote_src: true under become."
            )
        return self.decrypt_content(read_file(path, named_in), path)

    def read_vault_file(self, path: str) -> bytes | None:
        """Return the plaintext of `path`, without searching. None if it is unreadable or not vault-encrypted."""
        try:
            data = read_file(path)
        except KitError:
            return None
        return self.decrypt_content(data, path) if data.startswith(_VAULT_HEADER) else None

    def decrypt_content(self, data: bytes, path: str) -> bytes:
        if not data.startswith(_VAULT_HEADER):
            return data
        try:
            # Latin-1 round-trips every byte, which leaves encoding detection to the parser.
            return bytes(self._loader.get_text_file_contents(path, encoding="latin-1").encode("latin-1"))
        except AnsibleError:
            raise KitError(f"{path} is vault-encrypted and cannot be decrypted. Give its vault password.") from None


def resolve_output_path(path: str) -> str:
    """A relative `path` resolves against the command's working directory, not the playbook directory."""
    return os.path.abspath(os.path.expanduser(path))


def write_private_file(path: str, content: str) -> None:
    """Atomically replace `path` with a file that is created with mode 0600."""
    with wrap_file_operation("written", path, None):
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=os.path.dirname(path)) as staging_directory:
            staged = Path(staging_directory, "report")
            staged.touch(0o600)
            staged.write_bytes(content.encode())
            staged.replace(path)

"""The transaction that every kubeconfig change uses: lock, read, modify, diff, write. Results contain no secrets."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Callable

from .._fs.lock import lock_files
from .._kubeconfig.schema import FIELDS, SECTIONS, SETTINGS, JsonObject
from .._kubeconfig.workspace import EditableDocument, Workspace, list_missing_references

if TYPE_CHECKING:
    from .._fs.atomic_file import AtomicFile, Permissions
    from .models import ChangeResult, WriteOptions
    from .target import Target


class DocumentChanges:
    """The differences between a document and its file, computed once because the comparison is expensive."""

    def __init__(self, draft: EditableDocument) -> None:
        self.draft = draft
        self.entries = draft.list_changes()
        keys = draft.list_changed_settings()
        self.old_settings = {key: draft.original[key] for key in keys if key in draft.original}
        self.new_settings = {key: draft.settings[key] for key in keys if key in draft.settings}

    def __bool__(self) -> bool:
        return bool(self.entries or self.old_settings or self.new_settings)

    def writes_entries(self) -> bool:
        return any(after is not None for _kind, _name, _before, after in self.entries)

    def adds_secret(self) -> bool:
        from .._kubeconfig.redaction import adds_secret

        return adds_secret(self.old_settings, self.new_settings, SETTINGS) or any(
            adds_secret(before or {}, after or {}, FIELDS[kind]) for kind, _name, before, after in self.entries
        )


def summarize_changes(workspace: Workspace, changes: list[DocumentChanges]) -> ChangeResult:
    added, updated, removed, retained = (_create_section_lists() for _verb in range(4))
    for document_changes in changes:
        for kind, name, before, after in document_changes.entries:
            names = added if before is None else removed if after is None else updated
            names[SECTIONS[kind]].append(name)
    for kind, name in workspace.conflicting_entries:
        retained[SECTIONS[kind]].append(name)
    result: ChangeResult = {
        "added": added,
        "updated": updated,
        "removed": {section: list(dict.fromkeys(names)) for section, names in removed.items()},
        "kept": retained,
        "dangling": [
            name for name, body in workspace.get_entries("context").items() if list_missing_references(workspace, body)
        ],
        "current_context": workspace.current_context,
    }
    for kind, name in workspace.unusable:
        result.setdefault("unusable", _create_section_lists())[SECTIONS[kind]].append(name)
    if workspace.left is not None:
        result["left"] = workspace.left
    return result


def _create_section_lists() -> dict[str, list[str]]:
    return {section: [] for section in SECTIONS.values()}


def build_diff(
    changes: DocumentChanges, old_permissions: Permissions | None, new_permissions: Permissions | None
) -> dict[str, str]:
    """Includes only changed entries and settings, so that the diff is short even for a large file."""
    from .._kubeconfig.redaction import redact_change
    from .._yaml.dumper import to_yaml

    before: JsonObject = {}
    after: JsonObject = {}
    for kind, name, old, new in changes.entries:
        redacted_old, redacted_new = redact_change(old or {}, new or {}, FIELDS[kind])
        if old is not None:
            before.setdefault(SECTIONS[kind], []).append({"name": name, kind: redacted_old})
        if new is not None:
            after.setdefault(SECTIONS[kind], []).append({"name": name, kind: redacted_new})
    old_settings, new_settings = redact_change(changes.old_settings, changes.new_settings, SETTINGS)
    before.update(old_settings)
    after.update(new_settings)
    result = {"before_header": changes.draft.path, "after_header": changes.draft.path}
    for side, content, permissions in (("before", before, old_permissions), ("after", after, new_permissions)):
        result[side] = to_yaml(content) if content else ""
        if permissions and old_permissions not in (None, new_permissions):
            result[side] = (
                f"# uid {permissions.uid}, gid {permissions.gid}, mode {permissions.mode:04o}\n{result[side]}"
            )
    return result


def run_transaction(
    target: Target,
    change: Callable[[Workspace], None],
    request: WriteOptions,
    should_delete: Callable[[EditableDocument, bytes], bool] | None = None,
) -> ChangeResult:
    """`change` is called again if a file appears while its directory is being created.

    `should_delete` receives each changed document and its new bytes. If it returns true, the file is deleted.
    """
    files = target.resolve_files()
    with contextlib.nullcontext() if request["check_mode"] else lock_files(files, request["lock_timeout"]):
        transaction = _Transaction(target, files, change, request, should_delete)
        # A lock requires its directory, which is created only if there is something to write.
        files_without_directory = [
            write.file for write in transaction.writes if isinstance(write.file.lock_error, FileNotFoundError)
        ]
        if not files_without_directory:
            return transaction.finish()
    for file in files_without_directory:
        file.create_directories()
    locked_files = target.resolve_files()
    with lock_files(locked_files, request["lock_timeout"]):
        for file in locked_files:
            file.read()
        if [(file.real_path, file.data, file.permissions) for file in locked_files] != [
            (file.real_path, file.data, file.permissions) for file in files
        ]:
            return _Transaction(target, locked_files, change, request, should_delete).finish()
        for write in transaction.writes:
            write.file = locked_files[files.index(write.file)]
        return transaction.finish()


class _PendingWrite:
    def __init__(
        self, file: AtomicFile, changes: DocumentChanges, data: bytes | None, permissions: Permissions
    ) -> None:
        self.file = file
        self.changes = changes
        self.data = data  # None deletes the file
        self.permissions = permissions

    def build_file_diff(self) -> dict[str, str]:
        file_diff = build_diff(self.changes, self.file.permissions, self.permissions)
        if self.data is None:
            file_diff.update(after="", after_header="/dev/null")
        if self.file.origin_path != self.file.real_path:
            file_diff["before_header"] = self.file.origin_path
        return file_diff


class _Transaction:
    """A change that is fully computed, and not yet written."""

    def __init__(
        self,
        target: Target,
        files: list[AtomicFile],
        change: Callable[[Workspace], None],
        request: WriteOptions,
        should_delete: Callable[[EditableDocument, bytes], bool] | None,
    ) -> None:
        self.request = request
        parsed, self.workspace = target.load_workspace(files, check_mode=request["check_mode"])
        for parsed_file in parsed:
            parsed_file.require_unambiguous()
        change(self.workspace)
        self.changes = [DocumentChanges(draft) for draft in self.workspace.documents]
        for message in target.account_errors:
            if any(changes.writes_entries() for changes in self.changes):
                self.workspace.report_missing_entry(message)
            else:  # the account may be deleted, or its name may be a typo that leaves credentials installed
                self.workspace.warnings.append(message)

        self.writes: list[_PendingWrite] = []
        if self.workspace.is_write_deferred:
            return
        for file, changes, kubeconfig in zip(files, self.changes, parsed):
            draft = changes.draft
            is_world_accessible = bool(file.status and file.status.st_mode & 0o007)
            permissions = target.compute_permissions(file, adds_secret=is_world_accessible and changes.adds_secret())
            if changes:
                target.require_writable(file)
                data, kubeconfig = kubeconfig.apply_document(draft.build_document())
                self.writes.append(
                    _PendingWrite(
                        file, changes, None if should_delete and should_delete(draft, data) else data, permissions
                    )
                )
            elif draft is self.workspace.default and file.permissions not in (None, permissions):
                target.require_writable(file)
                self.writes.append(_PendingWrite(file, changes, file.data, permissions))
            self.workspace.warnings += kubeconfig.list_warnings()
            self.workspace.warnings += [draft.format_duplicate_error(*key) for key in draft.list_duplicates()]

    def finish(self) -> ChangeResult:
        if self.workspace.is_write_deferred:
            return {"changed": False}
        result = summarize_changes(self.workspace, self.changes)
        result["changed"] = bool(self.writes) or any(self.changes)
        result["path"] = self.writes[0].file.path if self.writes else self.workspace.default.path
        for write in self.writes:
            if write.data is None:
                result["deleted"] = True
            if write.file.origin_path != write.file.real_path:
                result["moved_from"] = write.file.origin_path
        if self.request["diff"]:
            result["diff"] = [write.build_file_diff() for write in self.writes]
        if not self.request["check_mode"]:
            backups = self._write_files()
            if backups:
                result.update({"backup_file": backups[0], "backup_files": backups})
        if self.workspace.failures:
            result.update({"failed": True, "msg": " ".join(self.workspace.failures)})
        result["warnings"] = list(dict.fromkeys(self.workspace.warnings))
        return result

    def _write_files(self) -> list[str]:
        """Return the paths of the backups."""
        # Steps that can run out of disk space come first, so that either all files change or none.
        backups = []
        for write in self.writes:
            write.file.require_lock()
            if write.data is not None:
                write.file.stage_content(write.data, write.permissions)
        if self.request["backup"]:
            backups = [write.file.create_backup(write.permissions) for write in self.writes if write.file.status]
        for write in self.writes:
            if write.data is None:
                write.file.delete()
            else:
                write.file.commit()
            if write.file.status and write.file.status.st_nlink > 1:
                self.workspace.warnings.append(
                    f"{write.file.path} had hard links, which keep the old content. Use symlinks instead."
                )
        return backups

"""Remove obsolete entries for the tidy module, and record the reason for each removal."""

from __future__ import annotations

from typing import Mapping, NamedTuple, TypedDict

from .._errors import KitError
from .._kubeconfig.document import get_string
from .._kubeconfig.schema import REFERENCES
from .._kubeconfig.validation import NOT_A_MAPPING_MESSAGE
from .._kubeconfig.workspace import (
    EditableDocument,
    Workspace,
    canonicalize_entry,
    find_duplicate_contexts,
    find_orphaned_entries,
    list_managing_sets,
    list_missing_references,
)
from .._sources.bundle import filter_names


class TidyRules(TypedDict):
    remove: list[str]
    matching: list[str]
    keep: list[str]


class RemovalReason(NamedTuple):
    """Why an entry should be removed. If `retention_reason` is set, it is retained."""

    reason: str
    detail: str
    retention_reason: str = ""


class RemovalDecision(TypedDict):
    kind: str
    name: str
    file: str
    reason: str
    message: str


class EntryRemover:
    """`read_only_drafts` are the other files that kubectl merges with those of `workspace`."""

    def __init__(self, workspace: Workspace, read_only_drafts: list[EditableDocument], rules: TidyRules) -> None:
        self.removals: list[RemovalDecision] = []
        self.retained: list[RemovalDecision] = []
        self._workspace = workspace
        self._rules = rules
        self._merged_workspace = Workspace([*workspace.documents, *read_only_drafts])

    def remove_entries(self, stale_contexts: Mapping[str, RemovalReason]) -> None:
        """`stale_contexts` are expired or unreachable, which cannot be determined from the file alone."""
        workspace = self._workspace
        self._require_readable_references()
        current = workspace.current_context
        initial_orphans = set(find_orphaned_entries(self._merged_workspace))
        matched_names = set(filter_names(workspace.list_names("context"), self._rules["matching"]))
        for name in workspace.list_names("context"):
            removal = (
                RemovalReason("matching", "its name matches") if name in matched_names else self._check_dangling(name)
            )
            self._process_context(name, removal or stale_contexts.get(name))
        # Runs last, so that the retained duplicate is not one that was removed for another reason.
        if "duplicates" in self._rules["remove"]:
            for name, original in find_duplicate_contexts(workspace, self._merged_workspace.current_context).items():
                self._process_context(name, RemovalReason("duplicates", f"it means the same as {original!r}"))
        for kind, name in find_orphaned_entries(self._merged_workspace):
            if not workspace.find_document(kind, name):
                continue
            if (kind, name) not in initial_orphans:
                self._remove_or_retain(kind, name, RemovalReason("unused", "only removed contexts named it"))
            elif "orphans" in self._rules["remove"]:
                self._remove_or_retain(kind, name, RemovalReason("orphans", "no context names it"))
        if current and not workspace.current_context:
            workspace.warnings.append(
                f"The current context {current!r} is removed from {workspace.default.path}, so no context is "
                "current. Choose one with `kubectl config use-context`."
            )

    def _require_readable_references(self) -> None:
        """With duplicate names or malformed entries, a referenced entry can look like an orphan."""
        for draft in self._merged_workspace.documents:
            draft.require_unique_names()
            if draft.list_malformed_entries():
                kind, name = draft.list_malformed_entries()[0]
                raise KitError(f"{draft.path}: {kind} {name!r}: {NOT_A_MAPPING_MESSAGE}. Nothing was removed.")

    def _check_dangling(self, name: str) -> RemovalReason | None:
        if "dangling" not in self._rules["remove"]:
            return None
        context = self._workspace.get_entry("context", name) or {}
        missing = list_missing_references(self._merged_workspace, context)
        if missing:
            return RemovalReason("dangling", f"its {missing[0]} {context[missing[0]]!r} does not exist")
        return None if get_string(context, "cluster") else RemovalReason("dangling", "it names no cluster")

    def _process_context(self, name: str, removal: RemovalReason | None) -> None:
        if removal is None:
            return
        if removal.reason != "matching" and not removal.retention_reason:
            removal = removal._replace(retention_reason=self._check_shadowed_entries(name))
        self._remove_or_retain("context", name, removal)

    def _check_shadowed_entries(self, context: str) -> str:
        """A removal applies to every file, but only the first entry of each name was evaluated."""
        body = self._workspace.get_entry("context", context)
        for kind, name in [("context", context), *((kind, get_string(body, kind)) for kind in REFERENCES)]:
            drafts = [draft for draft in self._workspace.documents if draft.has_entry(kind, name)]
            for draft in drafts[1:]:
                if canonicalize_entry(draft, kind, name) != canonicalize_entry(drafts[0], kind, name):
                    return f"{draft.path} has a different {kind} {name!r}, which would go too"
        return ""

    def _remove_or_retain(self, kind: str, name: str, removal: RemovalReason) -> None:
        workspace = self._workspace
        retention_reason = self._get_protection_reason(kind, name) or removal.retention_reason
        decision: RemovalDecision = {
            "kind": kind,
            "name": name,
            "file": workspace.get_destination(kind, name).path,
            "reason": removal.reason,
            "message": f"{kind} {name!r}: {removal.detail}{f', but {retention_reason}' if retention_reason else ''}.",
        }
        if retention_reason:
            self.retained.append(decision)
        else:
            self.removals.append(decision)
            workspace.remove_entry(kind, name)

    def _get_protection_reason(self, kind: str, name: str) -> str:
        if filter_names([name], self._rules["keep"]):
            return "keep names it"
        for draft in self._workspace.documents:
            for body in draft.list_bodies(kind, name):
                if sets := list_managing_sets(self._workspace, kind, name, body):
                    return f"the set {sets[0]!r} manages it"
        return ""

"""The steps that both kinds of export share: render a kubeconfig, issue its tokens, and revoke obsolete ones."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from ...module_utils._errors import KitError
from ...module_utils._kubeconfig.document import create_empty_document, get_mapping, get_string
from ...module_utils._kubeconfig.markers import remove_marker
from ...module_utils._kubeconfig.paths import is_glob
from ...module_utils._kubeconfig.schema import KINDS, REFERENCES, SECTIONS, JsonObject
from ...module_utils._kubeconfig.workspace import EditableDocument, Workspace
from ...module_utils._sources.bundle import filter_bundle, filter_names, merge_bundles
from ...module_utils._sources.models import Bundle, get_declared_contexts, matches_source_id
from ...module_utils._targets.models import FileResult, InstalledToken, MissingToken
from ...module_utils._targets.tokens import TOKEN_PLACEHOLDER, TokenMerger
from ...module_utils._targets.transaction import DocumentChanges, build_diff
from .models import (
    AccessState,
    Catalog,
    DeliveryResult,
    Diagnostics,
    ExportOptions,
    GrantedAccess,
    Mode,
    Selection,
    TokenIndex,
    TokenRequests,
    TokenUsage,
    WrittenKubeconfig,
)
from .selection import build_merge_options
from .token_issuer import TokenIssuer
from .token_policy import index_new_tokens, list_issued_tokens, plan_token_requests
from .token_results import build_delivery_result


@dataclass(frozen=True)
class RenderedKubeconfig:
    """A context whose token is yet to be issued has TOKEN_PLACEHOLDER for it."""

    workspace: Workspace
    missing_tokens: list[MissingToken]

    @property
    def contexts(self) -> list[str]:
        return self.workspace.list_names("context")

    def build_document(self, contexts: list[str], current_context: str) -> JsonObject:
        """Without ownership markers, since the consumer may install it under a set of its own."""
        names = {
            kind: [get_string(self.workspace.get_entry("context", name), kind) for name in contexts]
            for kind in REFERENCES
        }
        document = create_empty_document() | {"current-context": current_context}
        for kind, kind_names in (names | {"context": contexts}).items():
            bodies = {name: self.workspace.get_entry(kind, name) for name in sorted(kind_names)}
            document[SECTIONS[kind]] = [
                {"name": name, kind: remove_marker(body)} for name, body in bodies.items() if body
            ]
        return document


@dataclass(frozen=True, kw_only=True)
class ExportJob:
    export: ExportOptions
    selection: Selection
    catalog: Catalog
    state: AccessState
    index: TokenIndex  # before this run issues any token
    issuer: TokenIssuer
    with_diff: bool

    @property
    def access(self) -> GrantedAccess:
        if self.selection.access is None:
            raise TypeError("Selection.access is None, which it is only for a target.")
        return self.selection.access

    @property
    def is_check_mode(self) -> bool:
        return self.state.connection_options.mode != Mode.APPLY

    @cached_property
    def bundle(self) -> Bundle:
        """The selected entries. It has none from remote_src sources, which only hosts read."""
        return merge_bundles(
            [filter_bundle(self.catalog.bundle, self.selection.catalog_contexts), self.access.derived_bundle]
        )

    def render_kubeconfig(
        self,
        installed_tokens: Collection[tuple[InstalledToken, str]] = (),
        requests: TokenRequests | None = None,
        excluded_contexts: Collection[str] = (),
    ) -> RenderedKubeconfig:
        """Use the fresh ones of `installed_tokens`, and the tokens that were issued for `requests`."""
        workspace = Workspace([EditableDocument({}, self.export.title)])
        options = build_merge_options(
            self.selection, self.state.connection_options.managed_by, prune=True, on_conflict="replace"
        )
        options["retained_contexts"] += excluded_contexts
        bundle = filter_bundle(self.bundle, [name for name in self.bundle["context"] if name not in excluded_contexts])
        merger = TokenMerger(self.export.name, self.access.accounts, index_new_tokens(requests or TokenRequests()))
        missing_tokens = merger.merge(workspace, options, bundle, list(installed_tokens), TOKEN_PLACEHOLDER)
        if requests is not None and any(map(merger.is_pending, missing_tokens)):
            raise KitError("Its tokens changed during this run, so it did not get its new tokens. Run again.")
        return RenderedKubeconfig(workspace, missing_tokens)

    def issue_tokens(self, missing_tokens: list[MissingToken]) -> TokenRequests:
        requests = plan_token_requests(self.selection, self.export.name, missing_tokens, self.catalog, self.index)
        [requests], diagnostics = self.issuer.issue_tokens([requests])
        return replace(requests, diagnostics=requests.diagnostics + diagnostics)

    def revoke_and_report(self, result: FileResult, errors: list[str], usage: TokenUsage) -> DeliveryResult:
        kubeconfigs = [WrittenKubeconfig(self.selection, build_export_result(self.export, result, errors), usage)]
        index = self.index.add_tokens(list_issued_tokens([usage.requests]))
        revoked_tokens, diagnostics = self.issuer.revoke_obsolete_tokens(kubeconfigs, index)
        return build_delivery_result([self.selection], kubeconfigs, revoked_tokens, self.catalog, index, diagnostics)

    def report_unread(self, result: FileResult, errors: list[str]) -> DeliveryResult:
        """For an export whose current content is unknown, so that none of its tokens is revoked."""
        usage = TokenUsage(path=self.export.name, is_read=False, is_final=False)
        kubeconfigs = [WrittenKubeconfig(self.selection, build_export_result(self.export, result, errors), usage)]
        return build_delivery_result([self.selection], kubeconfigs, [], self.catalog, self.index, Diagnostics())

    def list_missing_contexts(self, present_contexts: list[str]) -> list[str]:
        """Return the contexts that the export may be due and lacks. A glob stands for names that are unknown."""
        selection, access, sources = self.selection, self.access, self.catalog.sources
        expected = [*filter_bundle(self.bundle, selection.patterns)["context"], *selection.retained_contexts]
        patterns = ["*"] if selection.patterns is None else selection.patterns
        read_contexts = self.catalog.bundle["context"]
        for source in (loaded.source for loaded in sources if loaded.error and not loaded.source["remote_src"]):
            granted = ["*"] if matches_source_id(source["id"], access.exempt_source_ids) else access.granted_patterns
            names = get_declared_contexts(source)
            if names is None:
                names = [pattern for pattern in granted + patterns if not is_glob(pattern)]
                expected += filter(is_glob, patterns) if any(map(is_glob, granted)) else ()
            else:  # add those with a suffix
                prefixes = tuple(f"{name}-" for name in names)
                names += [pattern for pattern in patterns if not is_glob(pattern) and pattern.startswith(prefixes)]
            expected += filter_names(
                filter_names([name for name in names if name not in read_contexts], granted), patterns
            )
        return [name for name in dict.fromkeys(expected) if name not in [*present_contexts, *access.expired_contexts]]


def build_export_result(export: ExportOptions, fields: FileResult, errors: list[str]) -> FileResult:
    result: FileResult = {"changed": False, "owner": "", "path": export.title}
    result.update(fields)
    if errors:
        result.update({"failed": True, "msg": export.error or f"{export.title}: {' '.join(errors)}"})
    return result


def build_redacted_diff(header: str, before: JsonObject, after: JsonObject) -> dict[str, str]:
    document = EditableDocument(before, header)
    for kind in KINDS:
        bodies = {item["name"]: get_mapping(item, kind) for item in after.get(SECTIONS[kind]) or ()}
        for name in document.list_names(kind):
            if name not in bodies or len(document.list_bodies(kind, name)) > 1:
                document.remove_entry(kind, name)
        for name, body in bodies.items():
            document.put_entry(kind, name, body)
    document.settings["current-context"] = get_string(after, "current-context")
    return build_diff(DocumentChanges(document), None, None)

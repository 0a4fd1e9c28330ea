"""Select the issued token for each context of a kubeconfig, and report missing and removed tokens.

A token value is never sent back to the controller. It is identified by the uid of its bound Secret.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from .._kubeconfig.document import get_string, replace_string
from .._kubeconfig.markers import get_marker
from .._sources.bundle import filter_bundle, filter_names
from .._sources.models import matches_source_id
from .credentials import InstalledCredentials, collect_credentials
from .job import merge_into_file

if TYPE_CHECKING:
    from .._kubeconfig.workspace import Workspace
    from .._merge.edit import MergeOptions
    from .._sources.models import Bundle
    from .models import (
        DeliveryStatus,
        GrantedAccount,
        InstalledToken,
        MissingToken,
        NewToken,
        TargetRequest,
        TokenReport,
    )


class TokenSelection(NamedTuple):
    tokens: dict[str, str]  # by context
    missing_contexts: list[str]  # those without a token
    replaces: str  # the Secret uid of the token that a new one would replace, or ""


def choose_tokens(
    account: GrantedAccount,
    servers: dict[str, str],
    installed_tokens: list[tuple[InstalledToken, str]],
    path: str,
    new_token: NewToken | None = None,
) -> TokenSelection:
    """`servers` has the URL of each selected context. `installed_tokens` are the account's, in the file at `path`.

    A token is reused only for the server that it was delivered for, because a proxy at another URL may reject it.
    """
    tokens = {}
    for context, server in servers.items():
        server_tokens = [
            (token_info, token) for token_info, token in installed_tokens if server in token_info["servers"]
        ]
        candidates = [token for token_info, token in server_tokens if _is_fresh(token_info, account, path)]
        if new_token:
            # Of two concurrent runs, the first to write wins, and the other revokes the token that it issued.
            candidates += [
                token
                for token_info, token in server_tokens
                if token_info["secret_uid"] not in new_token["installed_uids"]
            ]
            candidates += [new_token["token"]] if context in new_token["contexts"] else []
        if candidates:
            tokens[context] = candidates[0]
    missing_contexts = [context for context in servers if context not in tokens]
    unused_tokens = [token_info for token_info, token in installed_tokens if token not in tokens.values()]
    unused_tokens.sort(key=lambda token_info: token_info["context"] not in missing_contexts)
    return TokenSelection(
        tokens, missing_contexts, unused_tokens[0]["secret_uid"] if unused_tokens and missing_contexts else ""
    )


def _is_fresh(token_info: InstalledToken, account: GrantedAccount, path: str) -> bool:
    return (
        account["fresh_token_paths"].get(token_info["secret_uid"]) == path
        and token_info["key_id"] in (account["key_ids"] or [token_info["key_id"]])
        and account["issuer"] in ("", token_info["issuer"])
        and not (account["audiences"] and set(account["audiences"]).isdisjoint(token_info["audiences"]))
    )


TOKEN_PLACEHOLDER = "(to be issued)"  # used instead of a new token in check mode


class TokenMerger:
    """Merges entries into the kubeconfig of a file or an export, with a token for each issued user."""

    def __init__(self, path: str, accounts: dict[str, GrantedAccount], new_tokens: dict[str, NewToken]) -> None:
        self._path = path
        self._accounts = accounts
        self._new_tokens = new_tokens

    def merge(
        self,
        workspace: Workspace,
        options: MergeOptions,
        source_bundle: Bundle,
        installed_tokens: list[tuple[InstalledToken, str]],
        placeholder: str,
    ) -> list[MissingToken]:
        """Return the missing tokens. A context gets `placeholder` if its token is pending, or else is retained."""
        tokens, missing_tokens = self._select_tokens(
            filter_bundle(source_bundle, options.get("select")), installed_tokens
        )
        pending_tokens = list(filter(self.is_pending, missing_tokens))
        tokens.update({name: placeholder for missing in pending_tokens for name in missing["contexts"]})
        retained_contexts = [
            name for missing in missing_tokens if missing not in pending_tokens for name in missing["contexts"]
        ]
        merge_into_file(
            workspace,
            _add_retained_contexts(options, source_bundle, retained_contexts),
            self._insert_tokens(source_bundle, tokens),
        )
        # A context that is blocked by a conflict needs no token.
        blocked_keys = {*workspace.conflicting_entries, *workspace.unusable}
        for missing in pending_tokens:
            missing["contexts"] = [name for name in missing["contexts"] if ("context", name) not in blocked_keys]
        new_token_contexts = [name for new_token in self._new_tokens.values() for name in new_token["contexts"]]
        new_token_contexts += (
            [name for missing in pending_tokens for name in missing["contexts"]] if placeholder else []
        )
        if new_token_contexts:
            from .admin_certificates import check_admin_certificates  # not imported unless a token is new

            workspace.warnings += check_admin_certificates(workspace, new_token_contexts)
        return [missing for missing in missing_tokens if missing["contexts"]]

    def is_pending(self, missing: MissingToken) -> bool:
        """Whether the token may be issued, and has not been requested yet."""
        return self._accounts[missing["account"]]["may_issue"] and missing["account"] not in self._new_tokens

    def _select_tokens(
        self, bundle: Bundle, installed_tokens: list[tuple[InstalledToken, str]]
    ) -> tuple[dict[str, str], list[MissingToken]]:
        tokens: dict[str, str] = {}
        missing_tokens: list[MissingToken] = []
        for key, account in self._accounts.items():
            servers = {
                name: _get_context_server(bundle, name) for name in account["contexts"] if name in bundle["context"]
            }
            account_tokens = [
                installed for installed in installed_tokens if installed[0]["account_uid"] == account["uid"]
            ]
            selection = choose_tokens(account, servers, account_tokens, self._path, self._new_tokens.get(key))
            tokens.update(selection.tokens)
            if selection.missing_contexts:
                uids = [token_info["secret_uid"] for token_info, _token in account_tokens]
                missing_tokens.append(
                    {
                        "account": key,
                        "contexts": selection.missing_contexts,
                        "installed_uids": uids,
                        "replaces": selection.replaces,
                    }
                )
        return tokens, missing_tokens

    def _insert_tokens(self, source_bundle: Bundle, tokens: dict[str, str]) -> Bundle:
        """Return `source_bundle` with `tokens` inserted, and without the issued contexts that have no token."""
        bundle = {kind: dict(entries) for kind, entries in source_bundle.items()}
        namespaces = {
            name: namespace for account in self._accounts.values() for name, namespace in account["contexts"].items()
        }
        for name, token in tokens.items():
            context = bundle["context"][name]
            bundle["user"][name] = {**bundle["user"][name], "body": replace_string({}, "token", token)}
            if namespaces[name] and not context.get("has_explicit_namespace"):
                bundle["context"][name] = {
                    **context,
                    "body": replace_string(context["body"], "namespace", namespaces[name]),
                }
        tokenless = {name for name, entry in bundle["user"].items() if entry.get("issued") and name not in tokens}
        return (
            filter_bundle(bundle, [name for name in bundle["context"] if name not in tokenless])
            if tokenless
            else bundle
        )


class FileTokenTracker:
    def __init__(self, path: str, request: TargetRequest, *, check_mode: bool) -> None:
        self._path = path
        self._request = request
        self._new_tokens = request.get("new_tokens", {}).get(path, {})
        self._check_mode = check_mode
        self._workspace: Workspace | None = None
        self._managed_by = ""
        self._initial_credentials = InstalledCredentials([], {})
        self._missing_tokens: list[MissingToken] = []

    def merge_entries(self, workspace: Workspace, options: MergeOptions, source_bundle: Bundle) -> None:
        """Give each issued user its installed or new token. If any token is pending, the write is deferred."""
        self._workspace, self._managed_by = workspace, options["managed_by"]
        self._initial_credentials = collect_credentials(workspace, self._managed_by, self._request.get("accounts"))
        if "accounts" not in self._request:
            merge_into_file(workspace, options, source_bundle)
            return
        if self._request.get("is_reader"):
            source_bundle = _preserve_source_ids(source_bundle, workspace, self._managed_by)
        if options.get("unavailable_source_ids"):
            options = {**options, "select": _select_granted_contexts(workspace, options, source_bundle, self._request)}
        merger = TokenMerger(self._path, self._request["accounts"], self._new_tokens)
        # Check mode shows the change with a placeholder, so it does not defer the write.
        self._missing_tokens = merger.merge(
            workspace, options, source_bundle, self._initial_credentials.issued, TOKEN_PLACEHOLDER * self._check_mode
        )
        workspace.is_write_deferred = not self._check_mode and any(map(merger.is_pending, self._missing_tokens))

    def get_status(self, *, has_result: bool) -> DeliveryStatus:
        if self._workspace is None:
            return "unread"
        if not has_result:
            return "unfinished"
        return "needs tokens" if self._workspace.is_write_deferred else "finished"

    def build_report(self, status: DeliveryStatus) -> TokenReport:
        before = after = self._initial_credentials
        if status == "finished" and self._workspace is not None:
            after = collect_credentials(self._workspace, self._managed_by, self._request.get("accounts"))
        return {
            "missing_tokens": self._missing_tokens,
            "before": [token_info for token_info, _token in before.issued],
            "after": [token_info for token_info, _token in after.issued],
            "removed_shared_users": [
                name
                for name, secret in before.shared.items()
                if name not in after.shared and secret not in after.shared.values()  # neither rotated nor renamed
            ],
        }


def _get_context_server(bundle: Bundle, context: str) -> str:
    cluster = bundle["cluster"][get_string(bundle["context"][context]["body"], "cluster")]
    return get_string(cluster["body"], "server")


def _preserve_source_ids(source_bundle: Bundle, workspace: Workspace, managed_by: str) -> Bundle:
    """With distribute_reader, source paths differ from the issuers', which must not show as a marker change."""
    bundle = {kind: dict(entries) for kind, entries in source_bundle.items()}
    for kind, entries in bundle.items():
        for name, body in workspace.get_entries(kind).items():
            marker = get_marker(body)
            delivered = marker.delivered_as or name
            if delivered in entries and managed_by in marker.sets:
                entries[delivered] = {**entries[delivered], "source": marker.sets[managed_by]}
    return bundle


def _add_retained_contexts(options: MergeOptions, source_bundle: Bundle, contexts: list[str]) -> MergeOptions:
    """Also retains each context under its name from before a rename."""
    contexts = [*options.get("retained_contexts", ()), *contexts]
    entries = [source_bundle["context"][name] for name in contexts if name in source_bundle["context"]]
    return {
        **options,
        "retained_contexts": list(
            dict.fromkeys([*contexts, *(entry["previous_name"] for entry in entries if "previous_name" in entry)])
        ),
    }


def _select_granted_contexts(
    workspace: Workspace, options: MergeOptions, source_bundle: Bundle, request: TargetRequest
) -> list[str]:
    """Return `select` for a run with an unavailable source, whose contexts are retained only if still granted."""
    import glob  # most runs have no unavailable source

    markers = {name: get_marker(body) for name, body in workspace.get_entries("context").items()}
    managed_by = options["managed_by"]
    sources = {
        marker.delivered_as or name: marker.sets[managed_by]
        for name, marker in markers.items()
        if managed_by in marker.sets
    }
    revoked = {name for name, source in sources.items() if not matches_source_id(source, request["exempt_source_ids"])}
    granted = set(filter_names(sources, request["granted_patterns"])).difference(request.get("expired_contexts", ()))
    revoked.difference_update(granted, source_bundle["context"])
    known_names = dict.fromkeys([*source_bundle["context"], *sources, options.get("current_context", "")])
    names = [name for name in known_names if name and name not in revoked]
    return [glob.escape(name) for name in filter_names(names, options.get("select", names))]

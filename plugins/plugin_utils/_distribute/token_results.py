"""Builds a DeliveryResult: the issued, renewed and revoked tokens, and those that could not be revoked. No I/O."""

from __future__ import annotations

import time
from collections.abc import Iterable

from ...module_utils._errors import format_names
from ...module_utils._kubeconfig.document import get_string
from ...module_utils._sources.models import list_source_ids, matches_source_id
from ...module_utils._targets.models import FileResult, InstalledToken
from .grants import add_suffix
from .models import (
    Catalog,
    ClusterToken,
    DeliveryResult,
    Diagnostics,
    KubeconfigResult,
    LoadedSource,
    Selection,
    TargetOptions,
    TokenIndex,
    TokenUsage,
    WrittenKubeconfig,
    merge_diagnostics,
)
from .token_policy import compute_renewal_window


def build_delivery_result(
    selections: list[Selection],
    kubeconfigs: list[WrittenKubeconfig],
    revoked_tokens: list[ClusterToken],
    catalog: Catalog,
    index: TokenIndex,
    diagnostics: Diagnostics,
    *,
    prune: bool = True,
) -> DeliveryResult:
    """`index` includes the tokens that this run issued and those that it revoked."""
    revoked_by_path: dict[str, list[ClusterToken]] = {}
    for token in revoked_tokens:
        revoked_by_path.setdefault(token.secret.destination.path, []).append(token)
    results = [
        _build_kubeconfig_result(
            item, revoked_by_path.pop(item.usage.path, []) if item.usage.is_read else [], catalog, index
        )
        for item in kubeconfigs
    ]
    valid_index = index.remove_tokens(revoked_tokens)
    return DeliveryResult(
        kubeconfigs=results,
        revoked_contexts={path: list_token_contexts(tokens, index) for path, tokens in revoked_by_path.items()},
        has_changed_tokens=bool(revoked_tokens) or any(item.usage.requests.issued_tokens for item in kubeconfigs),
        renewal=compute_renewal_window(selections, kubeconfigs, catalog.grants, valid_index, prune=prune),
        diagnostics=merge_diagnostics(
            [
                *(selection.diagnostics for selection in selections),
                *(item.usage.requests.diagnostics for item in kubeconfigs),
                diagnostics,
                *(_check_unrevoked_credentials(item, catalog.sources, index) for item in kubeconfigs),
            ]
        ),
    )


def add_selection_error(kubeconfig: WrittenKubeconfig) -> FileResult:
    """Return a copy of the result, which has failed if its selection has an error."""
    result = kubeconfig.result.copy()
    if kubeconfig.selection and kubeconfig.selection.error and not result.get("failed"):
        result.update({"failed": True, "msg": f"{result['path']}: {kubeconfig.selection.error}"})
    return result


def list_token_contexts(tokens: list[ClusterToken], index: TokenIndex) -> list[str]:
    def get_context(token: ClusterToken) -> str:
        accounts = [state.account for state in index.accounts[token.secret.person]]
        suffixes = {account.suffix for account in accounts if account.uid == token.secret.account_uid}
        return add_suffix(token.cluster, "".join(suffixes))

    return list(dict.fromkeys(map(get_context, tokens)))


def list_removed_tokens(usage: TokenUsage) -> list[InstalledToken]:
    remaining_uids = {token["secret_uid"] for token in usage.tokens_after_write}
    return [token for token in usage.tokens_before_write if token["secret_uid"] not in remaining_uids]


def format_unreachable_issuer_warning(contexts: Iterable[str]) -> str:
    return (
        f"The tokens for {format_names(dict.fromkeys(contexts))} were removed from the "
        "files, but the cluster that issued "
        "them is no longer among the sources, so they are valid until they expire. To revoke them now, run "
        "kubeconfig.kit.access there with state: absent."
    )


def format_unlisted_target_warnings(
    targets: list[TargetOptions], kubeconfigs: list[WrittenKubeconfig], index: TokenIndex
) -> list[str]:
    """The tokens of a target that is no longer listed are not revoked, since another play of the set may list it."""
    annotations = {target.target_annotation for target in targets}
    paths = {kubeconfig.usage.path for kubeconfig in kubeconfigs}
    unlisted_files = {
        (secret.person, secret.destination.path)
        for _label, secret in index.tokens
        if secret.destination.target not in annotations and secret.destination.path not in paths
    }
    return [
        f"{index.name}: {path} is no longer a target, and its tokens for {person} are still valid. To keep them "
        "renewed, list that target with its owner. To revoke them, list it with state: absent."
        for person, path in sorted(unlisted_files)
    ]


def _build_kubeconfig_result(
    kubeconfig: WrittenKubeconfig, revoked_tokens: list[ClusterToken], catalog: Catalog, index: TokenIndex
) -> KubeconfigResult:
    result, usage = add_selection_error(kubeconfig), kubeconfig.usage
    valid_uids = {token.secret.uid for token in index.list_path_tokens(usage.path)}  # before any was revoked
    for issued in usage.requests.issued_tokens:
        if issued.secret.uid in usage.installed_uids:
            if issued.pending_token.spec.replaces in valid_uids:
                result["tokens_renewed"] = [*result.get("tokens_renewed", ()), *issued.contexts]
            else:
                result["tokens_issued"] = [*result.get("tokens_issued", ()), *issued.contexts]
    unused_tokens = _filter_unused_tokens(revoked_tokens, usage)
    used_tokens = [token for token in revoked_tokens if token not in unused_tokens]
    if used_tokens:
        result["tokens_ended"] = list_token_contexts(used_tokens, index)
    notes = []
    if unused_tokens:
        notes.append(f"cleared an unused token for {', '.join(list_token_contexts(unused_tokens, index))}")
    present_account_uids = {
        token["account_uid"]
        for token in usage.initial_tokens
        if token["secret_uid"] in valid_uids or token["expires"] < time.time()
    }
    lost_tokens = [token for token in used_tokens if token.secret.account_uid not in present_account_uids]
    if lost_tokens and usage.requests.issued_tokens:
        notes.append(f"its earlier token for {', '.join(list_token_contexts(lost_tokens, index))} was no longer in it")
    if usage.requests.expiring_contexts:
        notes.append(f"no token for {', '.join(usage.requests.expiring_contexts)}, whose deadline is too near")
    if kubeconfig.person and kubeconfig.selection and kubeconfig.selection.access:
        result["person"] = kubeconfig.person
        notes += [] if kubeconfig.person in catalog.active_grants else [f"{kubeconfig.person} has no grants"]
    return KubeconfigResult(result, notes)


def _filter_unused_tokens(tokens: list[ClusterToken], usage: TokenUsage) -> list[ClusterToken]:
    """Return those that were never in the kubeconfig, because the run that issued them failed or lost a race."""
    initial_uids = {token["secret_uid"] for token in usage.initial_tokens}
    issued_uids = {issued.secret.uid for issued in usage.requests.issued_tokens}
    return [
        token
        for token in tokens
        if token.secret.uid in issued_uids
        or (
            token.secret.replaces in initial_uids
            and (token.secret.replaces in usage.installed_uids or token.secret.uid not in initial_uids)
        )
    ]


def _check_unrevoked_credentials(
    kubeconfig: WrittenKubeconfig, sources: list[LoadedSource], index: TokenIndex
) -> Diagnostics:
    """Report the credentials that were removed from the kubeconfig, and that this run cannot revoke."""
    usage, clusters = kubeconfig.usage, index.clusters.values()
    now = min((cluster.get_server_time() for cluster in clusters), default=time.time())
    # A cluster that does not publish its signing keys is recognised by its server URL.
    keyless_contexts = {
        name for cluster in clusters if not cluster.token_settings["key_ids"] for name in cluster.contexts
    }
    foreign_tokens = [
        token
        for token in list_removed_tokens(usage)
        if token["secret_uid"] not in index.known_uids
        and token["key_id"] not in index.signing_key_ids
        and token["expires"] > now
        and keyless_contexts.isdisjoint(_find_contexts_by_server(token, sources))
    ]
    available_contexts = {name for cluster in clusters for name in cluster.contexts}
    deferred_tokens = [
        token
        for token in foreign_tokens
        if _is_from_unavailable_source(token, sources) or _find_contexts_by_server(token, sources) - available_contexts
    ]
    errors = [
        f"Not revoked: {kubeconfig.person or usage.path} may still hold a token for {token['context']}, whose cluster "
        "is unreachable. It was removed from the file, and the next run that reaches the cluster revokes it."
        for token in deferred_tokens
    ]
    warnings = []
    if orphaned_contexts := [token["context"] for token in foreign_tokens if token not in deferred_tokens]:
        warnings.append(format_unreachable_issuer_warning(orphaned_contexts))
    if usage.removed_shared_users:
        warnings.append(
            f"The shared credential of {format_names(usage.removed_shared_users)} was "
            "removed from the files, but any copy "
            "of it stays valid until you rotate it at the cluster."
        )
    return Diagnostics(errors, warnings)


def _is_from_unavailable_source(token: InstalledToken, sources: list[LoadedSource]) -> bool:
    return any(
        loaded.error and matches_source_id(token["source"], list_source_ids(loaded.source)) for loaded in sources
    )


def _find_contexts_by_server(token: InstalledToken, sources: list[LoadedSource]) -> set[str]:
    """Return the issuing contexts with the token's server URL. A context's name does not identify its cluster."""
    return {
        name
        for loaded in sources
        if loaded.bundle and not loaded.source["share"]
        for name, context in loaded.bundle["context"].items()
        if (cluster := loaded.bundle["cluster"].get(get_string(context["body"], "cluster")))
        and get_string(cluster["body"], "server") in token["servers"]
    }

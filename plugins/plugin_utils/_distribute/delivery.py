"""Delivery to one host: send, issue the missing tokens, send again, revoke.

A token is issued only after the host has responded, so an unreachable host gets none, and a rerun takes one request.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ...module_utils._targets.models import DeliverRequest, FileResponse, MissingToken, TargetRequest, WriteOptions
from .._ansible.run_store import EncryptedRunStore
from .models import (
    AccessState,
    Catalog,
    ClusterToken,
    DeliveryResult,
    DestinationKind,
    Diagnostics,
    HostOptions,
    HostResult,
    KubeconfigResult,
    LoadedSource,
    Selection,
    TargetOptions,
    TokenIndex,
    TokenRequests,
    TokenUsage,
    WrittenKubeconfig,
    merge_diagnostics,
)
from .selection import build_merge_options, build_payloads, select_contexts, select_contexts_without_grants
from .token_index import InstalledTokens, adopt_orphaned_tokens, load_token_index
from .token_issuer import TokenIssuer
from .token_policy import (
    find_absent_target_tokens,
    find_deleted_file_tokens,
    index_new_tokens,
    list_issued_tokens,
    plan_token_requests,
)
from .token_results import (
    add_selection_error,
    build_delivery_result,
    format_unlisted_target_warnings,
    format_unreachable_issuer_warning,
    list_removed_tokens,
)


@dataclass(frozen=True, kw_only=True)
class HostResponse:
    """The host supplies all of this, so it is untrusted."""

    files: list[FileResponse] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    error: str = ""
    is_unreachable: bool = False


@dataclass(frozen=True, kw_only=True)
class HostJob:
    host: str
    options: HostOptions
    target_sources: list[list[LoadedSource]]  # for each target, its own `sources`
    catalog: Catalog
    write_options: WriteOptions
    send_request: Callable[[DeliverRequest], HostResponse]


def deliver_without_grants(job: HostJob) -> HostResult:
    """Without grants: one request, and no tokens."""
    selections = [
        select_contexts_without_grants(target, sources, job.catalog)
        for target, sources in zip(job.options.targets, job.target_sources, strict=True)
    ]
    response = job.send_request(_build_request(job, selections))
    kubeconfigs = [_parse_file_response(file, selections) for file in response.files]
    warnings = [
        format_unreachable_issuer_warning(token["context"] for token in tokens)
        for kubeconfig in kubeconfigs
        if (tokens := list_removed_tokens(kubeconfig.usage))
    ]
    delivery = DeliveryResult(
        kubeconfigs=[KubeconfigResult(add_selection_error(kubeconfig)) for kubeconfig in kubeconfigs],
        diagnostics=merge_diagnostics(
            [*(selection.diagnostics for selection in selections), Diagnostics([], warnings)]
        ),
    )
    return _build_host_result(delivery, [response])


def deliver_to_host(job: HostJob, state: AccessState, store: EncryptedRunStore) -> HostResult:
    targets, issuer = job.options.targets, TokenIssuer(state, store)
    index = load_token_index(store, state, DestinationKind.FILE, job.host, [target.person for target in targets])
    absent_files = [
        InstalledTokens(secret.destination.path, secret.person, set())
        for _label, secret in find_absent_target_tokens(targets, index)
    ]
    index = adopt_orphaned_tokens(store, state, index, absent_files)
    absent_tokens, diagnostics = issuer.revoke_tokens(find_absent_target_tokens(targets, index))

    remaining_index = index.remove_tokens(absent_tokens)
    selections = [
        select_contexts(target, sources, job.catalog, remaining_index)
        for target, sources in zip(targets, job.target_sources, strict=True)
    ]
    request = _build_request(job, selections)
    responses = [job.send_request(request)]
    files = responses[0].files
    kubeconfigs = [_parse_file_response(file, selections) for file in files]
    installed_tokens = [
        InstalledTokens(item.usage.path, item.person, {token["secret_uid"] for token in item.usage.initial_tokens})
        for item in kubeconfigs
    ]
    index = adopt_orphaned_tokens(store, state, index, installed_tokens)

    try:
        if error := _validate_token_requests(files, selections):
            responses[0] = replace(responses[0], error=error)
        else:
            kubeconfigs, issue_diagnostics = _issue_missing_tokens(files, kubeconfigs, job.catalog, index, issuer)
            diagnostics += issue_diagnostics
            index = index.add_tokens(list_issued_tokens([item.usage.requests for item in kubeconfigs]))
            if any(file["status"] == "needs tokens" for file in files):
                responses.append(job.send_request(_add_new_tokens(request, files, kubeconfigs)))
                kubeconfigs = _merge_second_response(files, kubeconfigs, responses[1].files, selections)
    finally:  # revoke even after an exception
        obsolete_tokens, revoke_diagnostics = _revoke_obsolete_tokens(
            kubeconfigs, index.remove_tokens(absent_tokens), issuer, prune=job.options.prune
        )

    revoked_tokens, diagnostics = absent_tokens + obsolete_tokens, diagnostics + revoke_diagnostics
    if not job.options.errors:  # with errors, `targets` may be incomplete
        warnings = format_unlisted_target_warnings(targets, kubeconfigs, index.remove_tokens(revoked_tokens))
        diagnostics += Diagnostics(warnings=warnings)
    delivery = build_delivery_result(
        selections, kubeconfigs, revoked_tokens, job.catalog, index, diagnostics, prune=job.options.prune
    )
    return _build_host_result(delivery, responses)


def _build_request(job: HostJob, selections: list[Selection]) -> DeliverRequest:
    options = job.options
    needs_all_entries = any(selection.catalog_contexts is None for selection in selections)
    contexts = {name for selection in selections for name in selection.catalog_contexts or ()}
    return {
        **job.write_options,
        "sources": build_payloads(job.catalog.sources, None if needs_all_entries else list(contexts)),
        "targets": [
            _build_target_request(target, selection, options)
            for target, selection in zip(options.targets, selections, strict=True)
        ],
        "exclusive": options.managed_by if options.exclusive else "",
    }


def _build_target_request(target: TargetOptions, selection: Selection, options: HostOptions) -> TargetRequest:
    file = target.file.copy()
    file["source_files"] = list(selection.source_files)
    if "path" not in file:
        file["default_file"] = True
    merge_options = build_merge_options(
        selection, options.managed_by, prune=options.prune, on_conflict=options.on_conflict
    )
    request: TargetRequest = {"job": {"target": file, "plan": merge_options}, "sources": selection.payloads}
    if selection.allowed_patterns is not None:
        request["allowed_patterns"] = selection.allowed_patterns
    if access := selection.access:
        request["accounts"] = access.accounts
        request["granted_patterns"] = access.granted_patterns
        request["expired_contexts"] = access.expired_contexts
        request["exempt_source_ids"] = access.exempt_source_ids
        request["is_reader"] = options.reader
    return request


def _parse_file_response(file: FileResponse, selections: list[Selection]) -> WrittenKubeconfig:
    tokens = file["tokens"]
    usage = TokenUsage(
        path=file["file"],
        is_read=file["status"] != "unread",
        is_final=file["status"] == "finished",
        initial_tokens=tokens["before"],
        tokens_before_write=tokens["before"],
        tokens_after_write=tokens["after"],
        removed_shared_users=tokens["removed_shared_users"],
    )
    return WrittenKubeconfig(
        None if file["target_index"] is None else selections[file["target_index"]], file["result"], usage
    )


def _list_missing_tokens(file: FileResponse) -> list[MissingToken]:
    return file["tokens"]["missing_tokens"] if file["status"] in ("finished", "needs tokens") else []


def _validate_token_requests(files: list[FileResponse], selections: list[Selection]) -> str:
    """A host may request each granted context's token once for each target. Return the error if it requests more."""
    allowed_requests = [
        {(key, name) for key, account in selection.access.accounts.items() for name in account["contexts"]}
        if selection.access
        else set()
        for selection in selections
    ]
    for file in files:
        for missing in _list_missing_tokens(file):
            requested = {(missing["account"], name) for name in missing["contexts"]}
            if file["target_index"] is None or not requested or not requested <= allowed_requests[file["target_index"]]:
                return (
                    f"The host requested a token for account {missing['account']!r} and contexts "
                    f"{missing['contexts']}, which are not granted to {file['file']}. No tokens were issued to "
                    "this host."
                )
            allowed_requests[file["target_index"]] -= requested
    return ""


def _issue_missing_tokens(
    files: list[FileResponse],
    kubeconfigs: list[WrittenKubeconfig],
    catalog: Catalog,
    index: TokenIndex,
    issuer: TokenIssuer,
) -> tuple[list[WrittenKubeconfig], Diagnostics]:
    planned_requests = [
        plan_token_requests(item.selection, item.usage.path, _list_missing_tokens(file), catalog, index)
        if item.selection
        else TokenRequests()
        for file, item in zip(files, kubeconfigs, strict=True)
    ]
    all_requests, diagnostics = issuer.issue_tokens(planned_requests)
    return [
        replace(item, usage=replace(item.usage, requests=requests))
        for item, requests in zip(kubeconfigs, all_requests, strict=True)
    ], diagnostics


def _add_new_tokens(
    request: DeliverRequest, files: list[FileResponse], kubeconfigs: list[WrittenKubeconfig]
) -> DeliverRequest:
    """Return the second request. The host writes only the files that it has new tokens for."""
    targets: list[TargetRequest] = [{**delivery, "new_tokens": {}} for delivery in request["targets"]]
    for file, kubeconfig in zip(files, kubeconfigs, strict=True):
        if file["status"] == "needs tokens":
            targets[file["target_index"] or 0]["new_tokens"][file["file"]] = index_new_tokens(kubeconfig.usage.requests)
    return {**request, "targets": targets, "exclusive": ""}


def _merge_second_response(
    first_files: list[FileResponse],
    kubeconfigs: list[WrittenKubeconfig],
    second_files: list[FileResponse],
    selections: list[Selection],
) -> list[WrittenKubeconfig]:
    # A file that needs tokens again has changed between the two requests.
    written_files = {
        (file["target_index"], file["file"]): file for file in second_files if file["status"] != "needs tokens"
    }

    def merge_file(first_file: FileResponse, first: WrittenKubeconfig) -> WrittenKubeconfig:
        if first_file["status"] != "needs tokens":
            return first
        if second_file := written_files.get((first_file["target_index"], first_file["file"])):
            second = _parse_file_response(second_file, selections)
            usage = replace(second.usage, initial_tokens=first.usage.initial_tokens, requests=first.usage.requests)
            return replace(second, usage=usage)
        message = f"{first.usage.path} did not get its new tokens. Run again."
        return replace(first, result={**first.result, "failed": True, "msg": message})

    return list(map(merge_file, first_files, kubeconfigs))


def _revoke_obsolete_tokens(
    kubeconfigs: list[WrittenKubeconfig], index: TokenIndex, issuer: TokenIssuer, *, prune: bool
) -> tuple[list[ClusterToken], Diagnostics]:
    # Without `prune`, the host does not report the split files of contexts that are no longer selected.
    deleted_file_tokens = find_deleted_file_tokens(kubeconfigs, index) if prune else []
    return issuer.revoke_obsolete_tokens(kubeconfigs, index, deleted_file_tokens)


def _build_host_result(delivery: DeliveryResult, responses: list[HostResponse]) -> HostResult:
    warnings = [warning for response in responses for warning in response.warnings]
    return HostResult(
        delivery=replace(delivery, diagnostics=Diagnostics(warnings=warnings) + delivery.diagnostics),
        error=responses[-1].error,
        is_unreachable=responses[-1].is_unreachable,
        facts={name: value for response in responses for name, value in response.facts.items()},
    )

"""Runs all exports, and cleans up after those that were removed or moved. An error or a crash fails only its export."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import replace

from ...module_utils._errors import format_names
from .._ansible.run_store import EncryptedRunStore
from .._source_readers.loader import call_or_get_error
from .command_export import CommandExporter
from .connections import ConnectionPool
from .export_job import ExportJob, build_export_result
from .export_options import is_export_listed
from .models import (
    ROLE_NAME,
    AccessSpec,
    AccessState,
    Catalog,
    DeliveryResult,
    DestinationKind,
    Diagnostics,
    ExportOptions,
    ExportResults,
    KubeconfigResult,
    RecordedExport,
    format_export_title,
)
from .secret_export import SecretExporter
from .selection import select_contexts
from .token_index import load_token_index
from .token_issuer import TokenIssuer
from .token_results import list_token_contexts


def has_export_work(spec: AccessSpec, state: AccessState) -> bool:
    return bool(spec.exports or spec.resend or any(cluster.export_namespaces for cluster in state.clusters.values()))


def run_exports(
    spec: AccessSpec,
    state: AccessState,
    catalog: Catalog,
    store: EncryptedRunStore,
    working_directory: str,
    *,
    with_diff: bool,
) -> ExportResults:
    issuer, exports, deliveries = TokenIssuer(state, store), list(spec.exports), []
    with contextlib.closing(ConnectionPool(state.connection_options)) as pool:
        secret_exporter = SecretExporter(state, pool)

        def run_export(export: ExportOptions) -> DeliveryResult:
            export = replace(export, token_lifetime=export.token_lifetime or spec.export_token_lifetime)
            if error := _validate_export(export, spec):
                return _build_failure(export, error)
            index = load_token_index(store, state, export.kind, export.name, [export.person])
            selection = select_contexts(export, [], catalog, index)
            job = ExportJob(
                export=export,
                selection=selection,
                catalog=catalog,
                state=state,
                index=index,
                issuer=issuer,
                with_diff=with_diff,
            )
            output = call_or_get_error(lambda: run_job(job))
            return job.report_unread({}, [output]) if isinstance(output, str) else output

        def run_job(job: ExportJob) -> DeliveryResult:
            if job.export.kind == DestinationKind.SECRET:
                return secret_exporter.run_export(job, exports)
            return CommandExporter(job, pool, working_directory, is_resend=job.export.name in spec.resend).run_export()

        successor_names = {name for names in state.moved_exports.values() for name in names}
        for position, export in enumerate(spec.exports):
            delivery = call_or_get_error(functools.partial(run_export, export))
            if isinstance(delivery, str):
                delivery = _build_failure(export, delivery)
            deliveries.append(delivery)
            result = delivery.kubeconfigs[0].result
            if result.get("failed") and export.name in successor_names:  # so it retains what it was to replace
                exports[position] = replace(export, error=result["msg"])
        deliveries += [
            _revoke_export(recorded, state, store, issuer)
            for recorded in state.moved_exports
            if not is_export_listed(exports, recorded)
        ]
        cleanup = secret_exporter.delete_obsolete_secrets(exports, with_diff=with_diff)
    return replace(cleanup, deliveries=deliveries, errors=_validate_resend(spec) + cleanup.errors)


def _validate_resend(spec: AccessSpec) -> list[str]:
    names = [export.name for export in spec.exports]
    if unknown_names := [name for name in spec.resend if name not in names]:
        return [
            f"{ROLE_NAME}: distribute_resend has {format_names(unknown_names)}, which is not an export. Name one of: "
            f"{format_names(filter(None, names))}."
        ]
    return []


def _validate_export(export: ExportOptions, spec: AccessSpec) -> str:
    if export.error:
        return export.error
    if export.name in spec.inventory_hosts:
        return (
            f"The inventory has a host named {export.name!r} too, so distribute_revoke would be ambiguous. Set "
            "another name."
        )
    if not (export.token_lifetime or export.login):
        return (
            "It has no token_lifetime, and distribute_token_lifetime is invalid. Set one of them to a duration "
            "such as 90d."
        )
    return ""


def _build_failure(export: ExportOptions, error: str) -> DeliveryResult:
    return DeliveryResult(kubeconfigs=[KubeconfigResult(build_export_result(export, {}, [error]))])


def _revoke_export(
    recorded: RecordedExport, state: AccessState, store: EncryptedRunStore, issuer: TokenIssuer
) -> DeliveryResult:
    index = load_token_index(store, state, recorded.kind, recorded.name, [])
    tokens, diagnostics = issuer.revoke_tokens(index.tokens)
    return DeliveryResult(
        revoked_contexts={format_export_title(recorded.name): list_token_contexts(tokens, index)} if tokens else {},
        has_changed_tokens=bool(tokens),
        diagnostics=Diagnostics(diagnostics.errors + diagnostics.warnings),
    )

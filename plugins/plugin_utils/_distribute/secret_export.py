"""Exports to Secrets: one for each context, in a namespace of one of the set's clusters."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...module_utils._errors import KitError, format_names, prefix_errors
from ...module_utils._http.client import Json
from ...module_utils._kubeconfig.document import get_string
from ...module_utils._kubeconfig.markers import get_marker
from ...module_utils._kubeconfig.schema import SECTIONS
from ...module_utils._rbac.names import SET_LABEL, get_annotation, is_terminating
from ...module_utils._sources.bundle import filter_bundle, filter_names
from ...module_utils._sources.models import Bundle, matches_source_id
from ...module_utils._targets.models import FileResult
from .._source_readers.loader import call_or_get_error
from .connections import ConnectionPool
from .credentials import index_issuing_contexts
from .export_job import ExportJob, RenderedKubeconfig
from .export_options import CONTEXT_PLACEHOLDER, is_export_listed
from .exported_secrets import (
    SecretClient,
    SecretOperation,
    build_patch,
    build_secret,
    build_secret_diff,
    get_secret_name,
    index_secrets_by_context,
    list_installed_tokens,
)
from .models import (
    AccessState,
    DeletedSecret,
    DeliveryResult,
    DestinationKind,
    ExportOptions,
    ExportResults,
    Mode,
    RecordedExport,
    TokenRequests,
    TokenUsage,
)

_RENAME_HINT = ", or set another name in secret."


class _ExportLocation(NamedTuple):
    label: str
    namespace: str
    missing_contexts: list[str]  # names and globs of those that have no Secret there


@dataclass(frozen=True, kw_only=True)
class _SecretPlan:
    set_secrets: dict[str, Json]  # all of the set's Secrets in the namespace, by name
    export_secrets: dict[str, Json]  # those of this export
    conflicts: dict[str, str]  # an error for each context that cannot have its Secret, and so gets no token
    kubeconfig: RenderedKubeconfig


class SecretExporter:
    """One instance runs all Secret exports of a set, since they compete for names and replace one another."""

    def __init__(self, state: AccessState, pool: ConnectionPool) -> None:
        self._clusters = state.clusters
        self._pool = pool
        self._owners: dict[tuple[str, str, str], str] = {}  # export names, by cluster label, namespace and Secret name
        self._locations: dict[str, _ExportLocation] = {}  # by export name
        self._recorded_namespaces = {
            label: list(cluster.export_namespaces) for label, cluster in state.clusters.items()
        }

    def run_export(self, job: ExportJob, exports: list[ExportOptions]) -> DeliveryResult:
        """Read, plan, issue, write, revoke. Raises KitError if the Secrets cannot be read."""
        client = self._connect(self._find_cluster(job), job.export.settings["secret"]["namespace"])
        if self._pool.options.mode == Mode.READ:  # permission to list these Secrets would expose their tokens
            return job.report_unread({"is_unread": True}, [])
        plan = self._read_and_plan(job, exports, client, None)
        initial_tokens = [claims for claims, _token in list_installed_tokens(list(plan.export_secrets.values()))]
        requests = job.issue_tokens(plan.kubeconfig.missing_tokens)
        usage = TokenUsage(path=job.export.name, initial_tokens=initial_tokens, requests=requests)

        def write_secrets() -> tuple[FileResult, list[str], TokenUsage]:
            # Read again, since a concurrent run may have written its own tokens in the meantime.
            has_new_tokens = requests.pending_tokens and not job.is_check_mode
            final_plan = self._read_and_plan(job, exports, client, requests) if has_new_tokens else plan
            return self._write_secrets(job, final_plan, client, usage)

        output = call_or_get_error(write_secrets)
        if isinstance(output, str):
            # Any token may be in use, also in a Secret at the export's previous location.
            retained_uids = [token.secret.uid for token in job.index.tokens]
            usage = replace(
                usage,
                is_final=False,
                tokens_before_write=initial_tokens,
                tokens_after_write=initial_tokens,
                retained_uids=retained_uids,
            )
            return job.revoke_and_report({}, [output], usage)
        return job.revoke_and_report(*output)

    def delete_obsolete_secrets(self, exports: list[ExportOptions], *, with_diff: bool) -> ExportResults:
        """Delete the Secrets of exports that were removed, or moved to another namespace. Call after every export."""
        deleted_secrets, errors, has_changed_records = [], [], False
        for label, namespaces in self._recorded_namespaces.items():
            for namespace in [] if self._pool.options.mode == Mode.READ else list(namespaces):
                output = call_or_get_error(
                    functools.partial(self._clean_namespace, label, namespace, exports, with_diff=with_diff)
                )
                results = ExportResults(errors=[output]) if isinstance(output, str) else output
                deleted_secrets += results.deleted_secrets
                has_changed_records |= results.has_changed_records
                prefix = f"{label}: The exported Secrets in {namespace!r} were not cleaned up."
                errors += [f"{prefix} {error}" for error in results.errors]
        return ExportResults(deleted_secrets=deleted_secrets, has_changed_records=has_changed_records, errors=errors)

    def _clean_namespace(
        self, label: str, namespace: str, exports: list[ExportOptions], *, with_diff: bool
    ) -> ExportResults:
        client = self._connect(label, namespace)
        secrets = client.list_owned_secrets() if client.has_namespace() else {}
        deleted_secrets = []
        for operation in client.apply_operations(self._plan_cleanup(secrets, exports, client)):
            header = client.describe_secret(operation.name)
            diff = [build_secret_diff(header, operation.existing, None)] if with_diff else []
            deleted_secrets.append(DeletedSecret(get_annotation(secrets[operation.name], "export"), header, diff))
        is_unused = len(deleted_secrets) == len(secrets) and all(key[:2] != (label, namespace) for key in self._owners)
        has_changed_records = is_unused and self._record_namespace(client, is_used=False)
        return ExportResults(
            deleted_secrets=deleted_secrets, has_changed_records=has_changed_records, errors=client.errors
        )

    def _find_cluster(self, job: ExportJob) -> str:
        context, sources = job.export.settings["secret"]["context"], job.catalog.sources
        for label, cluster in self._clusters.items():
            if context in cluster.contexts:
                return label
        issuing_contexts = index_issuing_contexts(sources)
        if context in issuing_contexts or any(loaded.error for loaded in sources):
            raise KitError(f"The cluster of {context!r} is unavailable, so its Secrets are unchanged.")
        raise KitError(
            f"No issuing source has the context {context!r}. Set context in secret to one of: "
            f"{format_names(issuing_contexts)}."
        )

    def _connect(self, label: str, namespace: str) -> SecretClient:
        return SecretClient(
            self._pool.connect(self._clusters[label].issuers), self._pool.options.mode, label, namespace
        )

    def _read_and_plan(
        self, job: ExportJob, exports: list[ExportOptions], client: SecretClient, requests: TokenRequests | None
    ) -> _SecretPlan:
        if not client.has_namespace():
            context = job.export.settings["secret"]["context"]
            raise KitError(f"{context} has no namespace {client.namespace!r}. Create it, or correct the name.")
        set_secrets = client.list_owned_secrets()
        export_secrets = {
            name: item for name, item in set_secrets.items() if get_annotation(item, "export") == job.export.name
        }
        bundle = filter_bundle(job.bundle, job.selection.patterns)
        conflicts = self._claim_secret_names(job.export, bundle, set_secrets, exports, client)
        kubeconfig = job.render_kubeconfig(list_installed_tokens(list(export_secrets.values())), requests, conflicts)
        return _SecretPlan(
            set_secrets=set_secrets, export_secrets=export_secrets, conflicts=conflicts, kubeconfig=kubeconfig
        )

    def _claim_secret_names(
        self,
        export: ExportOptions,
        bundle: Bundle,
        set_secrets: dict[str, Json],
        exports: list[ExportOptions],
        client: SecretClient,
    ) -> dict[str, str]:
        """Reserve each context's Secret for `export`. Return an error for each context that cannot have it."""
        names = {context: get_secret_name(export, context) for context in bundle["context"]}
        has_new_names = bool(set(names.values()) - set_secrets.keys())
        foreign_names = client.list_secret_names() - set_secrets.keys() if has_new_names else set()
        context_by_name: dict[str, str] = {}
        context_by_server: dict[str, str] = {}

        def claim_name(context: str, name: str) -> str:
            subject = f"The Secret {client.namespace}/{name}"
            if name in foreign_names:
                return f"{subject} lacks this set's label {SET_LABEL}, so it is not modified. Remove it{_RENAME_HINT}"
            # A removed export's Secret is taken over, so that it keeps the labels that others have added.
            recorded = _get_recorded_export(set_secrets[name]) if name in set_secrets else None
            owner = recorded.name if recorded and is_export_listed(exports, recorded) else ""
            owner = self._owners.setdefault((client.label, client.namespace, name), owner or export.name)
            if owner != export.name:
                return f"{subject} belongs to the export {owner}. Exclude {context} from one of them{_RENAME_HINT}"
            if context_by_name.setdefault(name, context) != context:
                first = context_by_name[name]
                return f"{subject} would be for {first} and {context}. Put {CONTEXT_PLACEHOLDER} in its name."
            first = context_by_server.setdefault(_get_server(bundle, context), context)
            if first != context and export.settings["secret"]["format"] == "argocd":
                return (
                    f"{first} and {context} have the same server, by which Argo CD identifies a cluster. Exclude "
                    "one with contexts."
                )
            return ""

        def is_new(context: str) -> bool:
            return (
                names[context] not in set_secrets or get_annotation(set_secrets[names[context]], "context") != context
            )

        # Contexts that have their Secret come first, so that a new context cannot displace one.
        return {
            context: error for context in sorted(names, key=is_new) if (error := claim_name(context, names[context]))
        }

    def _write_secrets(
        self, job: ExportJob, plan: _SecretPlan, client: SecretClient, usage: TokenUsage
    ) -> tuple[FileResult, list[str], TokenUsage]:
        writes, errors = _plan_writes(job, plan, client)
        is_recorded = bool(writes or plan.export_secrets) and self._record_namespace(client, is_used=True)
        applied = client.apply_operations(writes) if is_recorded else []
        unwritten_contexts = {operation.context for operation in writes if operation not in applied}
        applied += client.apply_operations(_plan_deletions(job, plan, unwritten_contexts))
        secrets_by_name = plan.export_secrets | {operation.name: operation.desired for operation in applied}
        secrets = [secret for secret in secrets_by_name.values() if secret]
        # A context without a Secret here may have one at the export's previous location. Its token is retained.
        missing_contexts = job.list_missing_contexts(list(index_secrets_by_context(secrets)))
        self._locations[job.export.name] = _ExportLocation(client.label, client.namespace, missing_contexts)
        accounts = job.access.accounts.values()
        retained_accounts = {account["uid"] for account in accounts if account["contexts"].keys() & missing_contexts}
        usage = replace(
            usage,
            is_final=not client.has_unknown_outcome,
            tokens_before_write=[
                claims for claims, _token in list_installed_tokens(list(plan.export_secrets.values()))
            ],
            tokens_after_write=[claims for claims, _token in list_installed_tokens(secrets)],
            retained_uids=[
                secret.uid for _label, secret in job.index.tokens if secret.account_uid in retained_accounts
            ],
        )
        result = _build_result(applied, client, with_diff=job.with_diff)
        result["warnings"] = plan.kubeconfig.workspace.warnings
        return result, [*plan.conflicts.values(), *plan.kubeconfig.workspace.failures, *errors, *client.errors], usage

    def _record_namespace(self, client: SecretClient, *, is_used: bool) -> bool:
        """Return whether the set's Namespace now has this record."""
        recorded, cluster = self._recorded_namespaces[client.label], self._clusters[client.label]
        if (client.namespace in recorded) != is_used:
            if not client.record_namespace(sorted(cluster.contexts + cluster.unavailable_contexts), is_used=is_used):
                return False
            (recorded.append if is_used else recorded.remove)(client.namespace)
        return True

    def _plan_cleanup(
        self, secrets: dict[str, Json], exports: list[ExportOptions], client: SecretClient
    ) -> list[SecretOperation]:
        deletions = []
        for name, secret in secrets.items():
            recorded, context = _get_recorded_export(secret), get_annotation(secret, "context")
            location = self._locations.get(recorded.name)
            is_moved = (
                location is not None
                and (location.label, location.namespace) != (client.label, client.namespace)
                and not filter_names([context], location.missing_contexts)
            )
            is_obsolete = is_moved or not is_export_listed(exports, recorded)
            is_taken_over = self._owners.get((client.label, client.namespace, name), recorded.name) != recorded.name
            if recorded.name and is_obsolete and not (is_taken_over or is_terminating(secret)):
                deletions.append(SecretOperation(name, context, secret))
        return deletions


def _plan_writes(job: ExportJob, plan: _SecretPlan, client: SecretClient) -> tuple[list[SecretOperation], list[str]]:
    namespaces_by_account = {state.key: state.namespaces for state in job.index.accounts[job.export.person]}
    bound_namespaces = {
        context: [] if "" in namespaces_by_account[key] else sorted(set(namespaces_by_account[key]))
        for key, account in job.access.accounts.items()
        for context in account["contexts"]
    }
    workspace, operations, errors = plan.kubeconfig.workspace, [], []
    for context, body in workspace.get_entries("context").items():
        document, name = plan.kubeconfig.build_document([context], context), get_secret_name(job.export, context)
        marker = get_marker(body)._replace(
            issued_token=get_marker(workspace.get_entry("user", get_string(body, "user"))).issued_token
        )
        try:
            with prefix_errors(f"{context}:"):
                desired = build_secret(job.export, client.names, document, marker, bound_namespaces.get(context, []))
        except KitError as error:
            errors.append(str(error))
            continue
        existing = plan.set_secrets.get(name)
        patch = build_patch(existing, desired) if existing else {}
        if patch or not existing:
            operations.append(SecretOperation(name, context, existing, desired, patch))
    return operations, errors


def _plan_deletions(job: ExportJob, plan: _SecretPlan, unwritten_contexts: set[str]) -> list[SecretOperation]:
    """The Secret of a context that could not be written is retained, also under its previous name."""
    entries, written_contexts = job.bundle["context"], set(plan.kubeconfig.contexts) - unwritten_contexts
    retained_contexts = {
        *filter_bundle(job.bundle, job.selection.patterns)["context"],
        *job.selection.retained_contexts,
        *_list_unavailable_contexts(job, plan.export_secrets.values()),
    }
    retained_contexts -= written_contexts
    retained_contexts |= {
        entries[name]["previous_name"] for name in retained_contexts if "previous_name" in entries.get(name, ())
    }
    desired_names = {get_secret_name(job.export, context) for context in plan.kubeconfig.contexts}
    return [
        SecretOperation(name, context, secret)
        for name, secret in plan.export_secrets.items()
        if name not in desired_names
        and (context := get_annotation(secret, "context")) not in retained_contexts
        and not is_terminating(secret)
    ]


def _list_unavailable_contexts(job: ExportJob, secrets: Iterable[Json]) -> list[str]:
    """Return the contexts of `secrets` whose source is unavailable, and that the grants and `contexts` still select."""
    selection, access = job.selection, job.access
    unavailable_ids = ["", *selection.unavailable_source_ids] if selection.unavailable_source_ids else []
    source_ids = {get_annotation(secret, "context"): get_annotation(secret, "source") for secret in secrets}
    granted_contexts = set(filter_names(source_ids, access.granted_patterns)).difference(access.expired_contexts)
    contexts = [
        context
        for context, source_id in source_ids.items()
        if context
        and matches_source_id(source_id, unavailable_ids)
        and (context in granted_contexts or matches_source_id(source_id, access.exempt_source_ids))
    ]
    return contexts if selection.patterns is None else filter_names(contexts, selection.patterns)


def _build_result(operations: list[SecretOperation], client: SecretClient, *, with_diff: bool) -> FileResult:
    def list_contexts(verb: str) -> dict[str, list[str]]:
        contexts = [operation.context for operation in operations if operation.verb == verb]
        return {section: contexts if kind == "context" else [] for kind, section in SECTIONS.items()}

    result: FileResult = {
        "changed": bool(operations),
        "added": list_contexts("create"),
        "updated": list_contexts("patch"),
        "removed": list_contexts("delete"),
    }
    if with_diff:
        result["diff"] = [
            build_secret_diff(client.describe_secret(operation.name), operation.existing, operation.desired)
            for operation in operations
        ]
    return result


def _get_recorded_export(secret: Json) -> RecordedExport:
    return RecordedExport(DestinationKind.SECRET, get_annotation(secret, "export"), get_annotation(secret, "person"))


def _get_server(bundle: Bundle, context: str) -> str:
    cluster = bundle["cluster"].get(get_string(bundle["context"][context]["body"], "cluster"))
    return get_string(cluster["body"], "server").rstrip("/") if cluster else context

"""Task 2: calls the stages in order for one host, and reports their results."""

from __future__ import annotations

from dataclasses import replace
from typing import cast

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._errors import KitError
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._targets.models import ChangeResult, DeliverRequest, FileResponse, FileResult
from ...module_utils._tasks import deliver as deliver_task
from .._ansible.action import KitAction
from .._ansible.role_context import RoleContext
from .._ansible.run_store import EncryptedRunStore
from .._ansible.values import convert_to_native
from .._source_readers.loader import check_loopback_addresses
from .access_spec import get_access_spec, get_options_key, validate_host_access
from .controller_phase import run_controller_phase
from .delivery import HostJob, HostResponse, deliver_to_host, deliver_without_grants
from .diffs import deduplicate_diffs
from .gather_action import SOURCE_ERROR_KEY
from .models import (
    ROLE_NAME,
    Catalog,
    Diagnostics,
    HostOptions,
    HostPlan,
    HostResult,
    LoadedSource,
    Mode,
    OptionsResult,
    RunResult,
)
from .plan_file import add_host_plan
from .report import RoleResult, add_errors, build_report
from .selection import build_catalog, build_catalog_without_grants
from .sources import SourceLoader, format_skipped_sources, list_required_source_errors
from .summary import format_access_lines

# Only the controller sets these keys of a FileResult, so they are removed from a host's response.
_CONTROLLER_RESULT_KEYS = FileResult.__optional_keys__ - ChangeResult.__optional_keys__ - {"owner"}


class DeliverAction(KitAction):
    _supports_async = False

    def execute_action(self, arguments: JsonObject) -> RoleResult:
        run = RoleContext(self.variables)
        store = run.open_store()
        parsed: OptionsResult = store.get(get_options_key(run.host)) or OptionsResult(
            error="Run the role from its first task."
        )
        options = parsed.options
        run_result = (
            self._run_stages(options, run, store) if options else RunResult(host=HostResult(error=parsed.error))
        )
        empty_plan = HostPlan(
            host=run.host, managed_by=options.managed_by if options else "", check_mode=self.check_mode
        )
        report = build_report(
            run_result,
            empty_plan if parsed.plan_path else None,
            host=run.host,
            with_diff=self.diff_mode,
            defer_shared_errors=bool(run_result.shared_errors) and run.may_fail_later(),
        )
        result, errors = report.result, report.errors
        if report.plan:
            try:
                add_host_plan(parsed.plan_path, report.plan, run, store)
            except KitError as error:
                errors = [*errors, str(error)]
        if result["changed"] and "diff" in result and not errors:  # Ansible shows only such a result's diff
            result = {**result, "diff": deduplicate_diffs(result["diff"], run.host, store)}
        self.display_lines([f"{run.host}: {line}" for line in result["summary"]])
        return add_errors(result, errors)

    def _run_stages(self, options: HostOptions, run: RoleContext, store: EncryptedRunStore) -> RunResult:
        result = RunResult(host=HostResult(), diagnostics=Diagnostics(options.errors))
        try:
            if options.reader and not self.check_mode:
                raise KitError(
                    f"{ROLE_NAME}: distribute_reader is true, which requires check mode. Run with --check, or unset it."
                )
            if options.grants or options.sources:
                validate_host_access(options, run, store)
            loader = SourceLoader(store, self.files, options.controller, has_grants=bool(options.grants))
            sources = loader.load_sources(options.sources)
            target_sources = [loader.load_sources(target.sources) for target in options.targets]
            all_sources = sources + [loaded for items in target_sources for loaded in items]
            result = replace(
                result,
                diagnostics=Diagnostics(
                    options.errors, [warning for loaded in all_sources for warning in loaded.warnings]
                ),
                skipped_sources=format_skipped_sources(all_sources),
            )
            if options.grants:
                return self._run_with_grants(result, options, sources, target_sources, run, store)
            _require_sources(all_sources, store)
            job = self._build_host_job(run.host, options, target_sources, build_catalog_without_grants(sources))
            diagnostics = Diagnostics(list_required_source_errors(all_sources), self._check_loopback(job))
            return replace(result, host=deliver_without_grants(job), diagnostics=result.diagnostics + diagnostics)
        except KitError as error:
            return replace(result, host=HostResult(error=str(error)))

    def _run_with_grants(
        self,
        result: RunResult,
        options: HostOptions,
        sources: list[LoadedSource],
        target_sources: list[list[LoadedSource]],
        run: RoleContext,
        store: EncryptedRunStore,
    ) -> RunResult:
        """An unavailable source fails the play only at the end, so that it delays no revocation on other clusters."""
        controller = run_controller_phase(
            get_access_spec(options, run, store),
            Mode.READ if options.reader else Mode.CHECK if self.check_mode else Mode.APPLY,
            store,
            self.files,
            with_diff=self.diff_mode,
            show_changes=lambda changes: self.display_lines(format_access_lines(changes.by_cluster)),
        )
        state = controller.state
        catalog = build_catalog(sources, options.grants, state.active_grants, options.revocations)
        job = self._build_host_job(run.host, options, target_sources, catalog)
        target_source_errors = [error for items in target_sources for error in list_required_source_errors(items)]
        try:
            host_result = deliver_to_host(job, state, store)
        except KitError as error:  # the controller phase's changes are still reported
            host_result = HostResult(error=str(error))
        return replace(
            result,
            host=host_result,
            diagnostics=result.diagnostics + Diagnostics(target_source_errors, self._check_loopback(job)),
            shared_errors=list_required_source_errors(sources) + controller.export_errors + state.diagnostics.errors,
            controller=controller,
            catalog=catalog,
        )

    def _build_host_job(
        self, host: str, options: HostOptions, target_sources: list[list[LoadedSource]], catalog: Catalog
    ) -> HostJob:
        return HostJob(
            host=host,
            options=options,
            target_sources=target_sources,
            catalog=catalog,
            write_options=self.build_write_options(vars(options)),
            send_request=self._send_request,
        )

    def _check_loopback(self, job: HostJob) -> list[str]:
        if self.is_local or not job.options.targets:
            return []
        sources = job.catalog.sources + [loaded for items in job.target_sources for loaded in items]
        return [
            warning
            for loaded in sources
            if loaded.bundle
            for warning in check_loopback_addresses(loaded.source, loaded.bundle)
        ]

    def _send_request(self, request: DeliverRequest) -> HostResponse:
        if not (request["targets"] or request["exclusive"]):
            return HostResponse()
        targets = [delivery["job"]["target"] for delivery in request["targets"]]
        try:
            # A play uses `become` to read its sources, so the default target is still the connecting user's file.
            default_targets = [target for target in targets if not target.keys() & {"owner", "path"}]
            if default_targets and self.becomes_root:
                user = self.get_remote_user()
                for target in default_targets:
                    target["owner"] = user
            result = self.run_function(deliver_task.run_deliver, request, targets)
        except AnsibleConnectionFailure as error:
            return HostResponse(error=error.message, is_unreachable=True)
        except KitError as error:
            return HostResponse(error=str(error))
        facts = result.get("ansible_facts", {})
        if "files" not in result:
            return HostResponse(error=str(result["msg"]) or "The host failed without a message.", facts=facts)
        files = convert_to_native(result["files"])
        for file in files:
            file["result"] = {key: value for key, value in file["result"].items() if key not in _CONTROLLER_RESULT_KEYS}
        return HostResponse(
            files=cast(list[FileResponse], files), warnings=list(map(str, result["source_warnings"])), facts=facts
        )


def _require_sources(sources: list[LoadedSource], store: EncryptedRunStore) -> None:
    """Raise if a required source failed. Exempts a Secret matched by a glob: its namespace's users can corrupt it."""
    errors = list_required_source_errors([loaded for loaded in sources if not loaded.source.get("is_glob_match")])
    if sources and (error := " ".join(dict.fromkeys(errors)) or store.get(SOURCE_ERROR_KEY)):
        raise KitError(f"{error} Nothing was written.")

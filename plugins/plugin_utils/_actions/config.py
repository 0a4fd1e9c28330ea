"""The action plugin of the config module."""

from __future__ import annotations

import functools

from ...module_utils._errors import KitError
from ...module_utils._kubeconfig.schema import SECTIONS, SETTINGS, JsonObject
from ...module_utils._merge.edit import MergeOptions
from ...module_utils._sources.bundle import filter_bundle, merge_bundles
from ...module_utils._sources.models import Bundle, Source, SourceDocument, SourcePayload
from ...module_utils._sources.reader import collect_source_warnings
from ...module_utils._specs.argument_specs import NO_SOURCES_HINT, build_module_options
from ...module_utils._targets.models import ConfigRequest, FileOptions
from ...module_utils._tasks import config as config_task
from .._ansible.action import KitAction
from .._ansible.run_store import compute_once_per_task, get_task_environment
from .._ansible.values import mask_users
from .._options.entries import build_edit, build_patch, build_target
from .._options.validation import validate_options
from .._source_readers.loader import (
    build_cache_name,
    build_reader_context,
    build_validated_bundle,
    call_or_get_error,
    check_loopback_addresses,
    find_source_conflicts,
    format_unavailable_error,
    parse_sources,
    read_source_or_get_error,
    split_source_by_secret,
)
from .._source_readers.readers import get_reader

_MODULE_NAME = "kubeconfig.kit.config"
_SOURCE_TIMEOUT_SECONDS = 30.0  # per command or API request


class ConfigAction(KitAction):
    def execute_action(self, arguments: JsonObject) -> JsonObject:
        options = validate_options(arguments, build_module_options("config"), _MODULE_NAME)
        merge_options, target = _build_merge_options(options), build_target(options, _MODULE_NAME)
        mask_users([(edit["name"], edit["fields"]) for edit in merge_options["edits"]])
        self._warnings: list[str] = []
        self._errors: dict[str, str] = {}  # by source id, for individual Secrets that a glob matched
        sources = parse_sources(options.get("sources", []), f"{_MODULE_NAME}: sources")
        payloads = self._build_source_payloads(sources, merge_options.get("select"), target)
        if self._errors:
            merge_options["unavailable_source_ids"] = list(self._errors)
        request: ConfigRequest = {
            **self.build_write_options(options),
            "job": {"target": target, "plan": merge_options},
            "sources": payloads,
        }
        result = self.run_function(config_task.run_config, request, [target])
        if self._errors:
            outcome = result["msg"] if result.get("failed") else "The other sources were installed."
            result |= {"failed": True, "msg": " ".join([*dict.fromkeys(self._errors.values()), outcome])}
        return {**result, "warnings": [*self._warnings, *result.get("warnings", ())]}

    def _build_source_payloads(
        self, sources: list[Source], select: list[str] | None, target: FileOptions
    ) -> list[SourcePayload]:
        """Apply `select` on the controller, so that unselected credentials are not sent to the host."""
        loaded = [loaded_source for source in sources for loaded_source in self._load_source(source, target)]
        if any(source.get("is_glob_match") for source, _bundle in loaded):
            for index, error in find_source_conflicts(loaded).items():
                self._fail_source(loaded[index][0], error)
                loaded[index] = (loaded[index][0], None)
        payloads: list[SourcePayload] = []
        for source, bundle in loaded:
            if source["remote_src"]:
                payloads.append({"source": source})
            elif bundle:
                selected_bundle = filter_bundle(bundle, select)
                payloads.append({"bundle": selected_bundle})
                if not self.is_local:
                    self._warnings += check_loopback_addresses(source, selected_bundle)
        available = merge_bundles(bundle for _source, bundle in loaded if bundle)
        if all(bundle for _source, bundle in loaded):
            filter_bundle(
                available, select, strict_in="the sources"
            )  # the host's error could list only the selected names
        return payloads

    def _load_source(self, source: Source, target: FileOptions) -> list[tuple[Source, Bundle | None]]:
        if source["remote_src"]:
            return [(source, None)]
        loaded: list[tuple[Source, Bundle | None]] = []
        for part, kubeconfigs in split_source_by_secret(source, self._read_source(source)):
            target.setdefault("source_files", []).extend(
                kubeconfig["identity"] for kubeconfig in kubeconfigs if kubeconfig["identity"]
            )
            bundle = call_or_get_error(functools.partial(build_validated_bundle, part, kubeconfigs))
            if isinstance(bundle, str):
                self._fail_source(part, bundle)
            loaded.append((part, None if isinstance(bundle, str) else bundle))
            if not isinstance(bundle, str):
                self._warnings += collect_source_warnings(part, kubeconfigs)
        return loaded

    def _read_source(self, source: Source) -> list[SourceDocument]:
        reader_context = build_reader_context(self.files, get_task_environment(self.task), _SOURCE_TIMEOUT_SECONDS)
        name = build_cache_name(source, reader_context.environment)
        if not name or source["kind"] == "path":  # re-reading a file is faster than the shared store
            return get_reader(source).read(source, reader_context)
        host = str(self.variables.get("inventory_hostname"))
        result = compute_once_per_task(self.task, host, name, lambda: read_source_or_get_error(source, reader_context))
        if isinstance(result, str):
            raise KitError(format_unavailable_error(source, result))
        return result

    def _fail_source(self, source: Source, error: str) -> None:
        """Defer the error of a Secret that a glob matched, or any writer in its namespace could block all sources."""
        if not source.get("is_glob_match"):
            raise KitError(error)
        self._errors[source["id"]] = error


def _build_merge_options(options: JsonObject) -> MergeOptions:
    if options["prune"] and "managed_by" not in options:
        raise KitError(f"{_MODULE_NAME}: prune removes only entries that have an ownership marker. Set managed_by too.")
    if options["prune"] and options.get("sources") == []:
        raise KitError(f"{_MODULE_NAME}: sources is empty, so all of them would be pruned. {NO_SOURCES_HINT}.")
    merge_options: MergeOptions = {
        "managed_by": options.get("managed_by", ""),
        "prune": options["prune"],
        "on_conflict": options["on_conflict"],
        "edits": [build_edit(kind, entry) for kind, section in SECTIONS.items() for entry in options.get(section, ())],
        "settings": build_patch(options, SETTINGS, _MODULE_NAME),
    }
    if "select" in options:
        merge_options["select"] = options["select"]
    if "current-context" in merge_options["settings"]:
        merge_options["current_context"] = merge_options["settings"].pop("current-context")
    return merge_options

"""Loading the sources that the gather task stored."""

from __future__ import annotations

import functools
import json
from dataclasses import dataclass, replace

from ...module_utils._sources.models import Source, SourceDocument
from ...module_utils._sources.reader import collect_source_warnings
from .._ansible.controller_files import ControllerFiles
from .._ansible.run_store import EncryptedRunStore
from .._source_readers.loader import (
    build_cache_name,
    build_reader_context,
    build_validated_bundle,
    call_or_get_error,
    find_source_conflicts,
    format_unavailable_error,
    read_source_or_get_error,
    rename_conflicting_issuer_users,
    split_source_by_secret,
)
from .credentials import strip_issuer_credentials
from .models import ControllerOptions, LoadedSource


@dataclass(frozen=True)
class SourceLoader:
    store: EncryptedRunStore
    files: ControllerFiles
    controller: ControllerOptions
    has_grants: bool

    def load_sources(self, sources: list[Source]) -> list[LoadedSource]:
        """Return one item for each source, or for each Secret of a glob. Hosts with equal `sources` share the work.

        A source that is invalid or conflicts with another has an `error` and no bundle. So the bundles can always be
        merged, with or without their credentials.
        """
        if not sources:
            return []
        key = json.dumps([sources, self.controller.environment, self.has_grants])
        return self.store.get_or_compute(
            key, lambda: self._reject_conflicts([loaded for source in sources for loaded in self._load_source(source)])
        )

    def _load_source(self, source: Source) -> list[LoadedSource]:
        if source["remote_src"]:
            return [LoadedSource(source)]
        environment = self.controller.environment
        if key := build_cache_name(source, environment):
            documents = self.store.wait_for(key) or "The worker that read it was interrupted. Run again."
        else:
            documents = read_source_or_get_error(
                source, build_reader_context(self.files, environment, self.controller.timeout)
            )
        parts = (
            documents
            if isinstance(documents, str)
            else call_or_get_error(functools.partial(split_source_by_secret, source, documents))
        )
        if isinstance(parts, str):
            return [LoadedSource(source, error=format_unavailable_error(source, parts))]
        return [self._build_loaded_source(part, part_documents) for part, part_documents in parts]

    def _build_loaded_source(self, source: Source, documents: list[SourceDocument]) -> LoadedSource:
        source_files = [document["identity"] for document in documents if document["identity"]]
        bundle = call_or_get_error(lambda: build_validated_bundle(source, documents, is_issuer=self._is_issuer(source)))
        if isinstance(bundle, str):
            return LoadedSource(source, source_files=source_files, error=bundle)
        return LoadedSource(source, bundle, source_files, warnings=collect_source_warnings(source, documents))

    def _is_issuer(self, source: Source) -> bool:
        return self.has_grants and not source["share"]

    def _reject_conflicts(self, sources: list[LoadedSource]) -> list[LoadedSource]:
        issuer_flags = [self._is_issuer(loaded.source) for loaded in sources]
        bundles = rename_conflicting_issuer_users([loaded.bundle for loaded in sources], issuer_flags)
        sources = [replace(loaded, bundle=bundle) for loaded, bundle in zip(sources, bundles, strict=True)]
        errors = find_source_conflicts([(loaded.source, loaded.bundle) for loaded in sources])
        if any(issuer_flags):
            errors |= find_source_conflicts(
                [(loaded.source, loaded.bundle) for loaded in map(strip_issuer_credentials, sources)]
            )
        return [
            replace(loaded, bundle=None, error=errors[index]) if index in errors else loaded
            for index, loaded in enumerate(sources)
        ]


def list_required_source_errors(sources: list[LoadedSource]) -> list[str]:
    return [loaded.error for loaded in sources if loaded.error and not loaded.source["optional"]]


def format_skipped_sources(sources: list[LoadedSource]) -> list[str]:
    return [
        f"{loaded.error} It is optional, so its entries are retained."
        for loaded in sources
        if loaded.error and loaded.source["optional"]
    ]

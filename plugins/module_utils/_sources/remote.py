"""Merge the source payloads that a host received into one bundle, reading `remote_src` sources on the host."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from .._errors import KitError
from .bundle import merge_bundles
from .models import list_source_ids

if TYPE_CHECKING:
    from .models import Bundle, SourcePayload


class MergedSources(NamedTuple):
    bundle: Bundle
    source_files: list[str]  # the identities of the files that were read here
    unavailable_source_ids: list[str]  # optional sources that could not be read
    warnings: list[str]


def merge_sources(payloads: list[SourcePayload]) -> MergedSources:
    bundles = []
    source_files = []
    unavailable_ids: list[str] = []
    warnings = []
    for payload in payloads:
        if "bundle" in payload:
            bundles.append(payload["bundle"])
            continue
        # Imported lazily: few tasks use remote_src, and a host compiles every imported module.
        from .._fs.search import HostFiles
        from .reader import build_source_bundle, collect_source_warnings, read_files

        source = payload["source"]
        try:
            kubeconfigs = read_files(source, HostFiles())
        except KitError as error:
            message = f"{source['label']} is unavailable. {error}"
            if not source.get("optional"):
                raise KitError(message) from None
            unavailable_ids += list_source_ids(source)
            warnings.append(f"{message} It is optional, so its entries stay.")
            continue
        source_files += [document["identity"] for document in kubeconfigs]
        bundles.append(build_source_bundle(source, kubeconfigs))
        warnings += collect_source_warnings(source, kubeconfigs)
    return MergedSources(merge_bundles(bundles), source_files, unavailable_ids, warnings)

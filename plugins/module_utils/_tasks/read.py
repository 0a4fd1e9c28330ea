"""The host-side entry point that reads a source with `host`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._fs.search import HostFiles
from .._sources.reader import read_files

if TYPE_CHECKING:
    from .._sources.models import Source, SourceDocument

REQUEST_KEYS = ("path", "host", "label", "embed")  # the only source options that are sent to the host


def run_read(source: Source) -> dict[str, list[SourceDocument]]:
    return {"kubeconfigs": read_files(source, HostFiles())}

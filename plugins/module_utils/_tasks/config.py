"""The host-side entry point of the config module."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._sources.remote import merge_sources
from .._targets.job import apply_job

if TYPE_CHECKING:
    from .._targets.models import ChangeResult, ConfigRequest


def run_config(request: ConfigRequest) -> ChangeResult:
    sources = merge_sources(request["sources"])
    request["job"]["target"].setdefault("source_files", []).extend(sources.source_files)
    result = apply_job(request["job"], sources.bundle, request)
    result["warnings"] = sources.warnings + result.get("warnings", [])
    return result

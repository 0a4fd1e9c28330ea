"""The connection settings of one context of a bundle, for use on the controller."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NoReturn

from ...module_utils._auth.credentials import resolve_context_settings
from ...module_utils._errors import KitError
from ...module_utils._kubeconfig.schema import SECTIONS
from ...module_utils._kubeconfig.workspace import EditableDocument, Workspace
from ...module_utils._sources.bundle import filter_bundle
from ...module_utils._sources.reader import require_valid_entries

if TYPE_CHECKING:
    from ...module_utils._http.settings import ConnectionSettings
    from ...module_utils._sources.models import Bundle


def build_bundle_settings(
    bundle: Bundle, context: str, *, allow_exec: bool, timeout: float, environment: Mapping[str, str] | None = None
) -> ConnectionSettings:
    """Reads no file, because a source's content must not select which controller files are sent to a server."""
    context_bundle = filter_bundle(bundle, [context])
    require_valid_entries(context_bundle)
    document = {
        section: [{"name": name, kind: entry["body"]} for name, entry in context_bundle[kind].items()]
        for kind, section in SECTIONS.items()
    }
    workspace = Workspace([EditableDocument(document, context_bundle["context"][context]["origin"])])
    settings = resolve_context_settings(
        workspace, context, allow_exec=allow_exec, timeout=timeout, read=_reject_file_read, environment=environment
    )
    if settings["method"] == "none":
        raise KitError("its server is plain HTTP, to which kubectl would send no token. Give an https server.")
    return settings


def _reject_file_read(path: str, named_in: str = "") -> NoReturn:
    raise KitError("`content` never causes a file to be read. Put the data inline, or give the source as a path.")

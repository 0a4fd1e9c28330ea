"""Create an API client for the context that a task's `path` and `context` options select."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from .._auth.credentials import resolve_context_settings
from .._errors import KitError, format_names, prefix_errors
from .._http.client import Client
from .._kubeconfig.workspace import EditableDocument, Workspace
from .._targets.target import Target

if TYPE_CHECKING:
    from .._http.settings import ConnectionSettings
    from .._kubeconfig.schema import JsonObject
    from .._targets.models import FileOptions


class ContextRequest(TypedDict):
    target: FileOptions
    decrypted: JsonObject | None  # the document at `path`, if it is vault-encrypted on the controller
    context: str  # empty for the current one
    allow_exec: bool
    timeout: float


def create_context_client(request: ContextRequest) -> tuple[str, Client]:
    target = Target(request["target"])
    files = target.resolve_files()
    if target.account_errors:
        raise KitError(target.account_errors[0])
    if request["decrypted"] is None:
        workspace = target.load_workspace(files)[1]
    else:
        workspace = Workspace([EditableDocument(request["decrypted"], files[0].path)])
    context, timeout = request["context"] or workspace.current_context, request["timeout"]
    if not context:
        raise KitError(
            f"There is no current context in {', '.join(file.path for file in files)}. "
            f"Give path, or set context to one of: {format_names(workspace.list_names('context'))}."
        )

    def resolve_settings() -> ConnectionSettings:
        return resolve_context_settings(workspace, context, allow_exec=request["allow_exec"], timeout=timeout)

    initial_settings = resolve_settings()
    with prefix_errors(f"The cluster of the context {context!r}:"):
        return context, Client(initial_settings, timeout, refresh=resolve_settings)

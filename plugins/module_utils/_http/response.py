"""Parse and classify API server responses."""

from __future__ import annotations

import http.client
import json
from typing import Any, NamedTuple

from .._kubeconfig.document import get_mapping, get_string
from .errors import ApiError


class Response(NamedTuple):
    code: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def is_temporary(self) -> bool:
        return self.code == http.client.TOO_MANY_REQUESTS or self.code >= 500


def parse_json_body(response: Response) -> dict[str, Any]:
    """Return {} if the body is not a JSON object."""
    try:
        parsed = json.loads(response.body)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def build_response_error(response: Response) -> ApiError:
    """Return the error for an unexpected `response`. Never quotes its body."""
    code = response.code
    status_text = f"{code} {http.client.responses.get(code, '')}".strip()
    if code == http.client.UNAUTHORIZED:
        return ApiError("unauthorized", "The server does not accept the credential. Get a new one.", code)
    if code == http.client.FORBIDDEN:
        message = "The server sees an anonymous caller, or refuses the impersonation. Check the user entry."
        return ApiError("forbidden", message, code)
    if response.is_temporary:
        return ApiError("unavailable", f"The server is busy or failing ({status_text}). Try again later.", code)
    if 300 <= code < 400:
        message = f"The server redirects in a way that cannot be followed ({status_text}). Check its address."
        return ApiError("redirected", message, code)
    message = f"The server returned {status_text}, which is not a Kubernetes API response. Check its address."
    return ApiError("unsupported", message, code)


def is_kubernetes_object(result: dict[str, Any], verb: str, name: str) -> bool:
    """Whether `result` is a Kubernetes object, called `name` if that is set. Only a delete may return a Status."""
    if result.get("kind") == "Status":
        return verb == "delete" and result.get("status") != "Failure"
    is_typed = bool(get_string(result, "kind") and get_string(result, "apiVersion")) and isinstance(
        result.get("metadata"), dict
    )
    return is_typed and (not name or result["metadata"].get("name") == name)


def is_list_page(result: dict[str, Any]) -> bool:
    """Whether this is a page of a list of named objects. An API server sends null for some empty lists."""
    items = result.get("items", False)
    return (
        get_string(result, "kind").endswith("List")
        and isinstance(get_mapping(result, "metadata").get("continue") or "", str)
        and (items is None or isinstance(items, list))
        and all(isinstance(item, dict) and get_string(get_mapping(item, "metadata"), "name") for item in items or ())
    )

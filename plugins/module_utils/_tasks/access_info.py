"""The host-side entry point of the access_info module."""

from __future__ import annotations

from typing import Any

from .._access_review.reader import read_cluster
from .._errors import prefix_errors
from .._inspect.context_client import ContextRequest, create_context_client


def run_access_info(request: ContextRequest) -> dict[str, Any]:
    context, client = create_context_client(request)
    label = f"The cluster of the context {context!r}:"
    with prefix_errors(label):
        cluster = read_cluster(client)
    result = {"changed": False, "context": context, "subjects": cluster["subjects"], "sets": cluster["sets"]}
    result["roles"] = cluster["roles"]
    if cluster["problems"]:
        result.update({"failed": True, "msg": f"{label} {' '.join(cluster['problems'])}"})
    return result

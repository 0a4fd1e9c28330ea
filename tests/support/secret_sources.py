"""Stores kubeconfigs in Secrets, in the formats of cluster management tools."""

from __future__ import annotations

import json

from .documents import write_file
from .kubectl import run_kubectl
from .pki import encode_base64


def build_secret(name, labels=None, **data):
    encoded = {
        key: encode_base64(value if isinstance(value, str) else json.dumps(value)) for key, value in data.items()
    }
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "labels": labels or {}}, "data": encoded}


def create_namespace_with_objects(api, namespace, *objects):
    namespace_object = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
    manifest = write_file(
        api.directory / "objects.json", {"apiVersion": "v1", "kind": "List", "items": [namespace_object, *objects]}
    )
    run_kubectl(api.admin, "create", "--validate=false", "-n", namespace, "-f", str(manifest))


def replace_object(api, namespace, resource):
    manifest = write_file(api.directory / "objects.json", resource)
    run_kubectl(api.admin, "replace", "--validate=false", "-n", namespace, "-f", str(manifest))

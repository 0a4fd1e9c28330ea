"""API requests for a set's Namespace, which is the only record of the set's storage format."""

from __future__ import annotations

import json
import os
import time

from .._errors import KitError
from .._http.client import Client, Json, Resource
from . import api
from .expiry import parse_assignment_metadata, serialize_assignment_metadata
from .messages import CONCURRENT_MODIFICATION_MESSAGE
from .models import AssignmentMetadata, RoleAssignment, SetNamespace
from .names import PREFIX, SetNames, get_annotation, get_label, is_namespace_name, is_terminating

NAMESPACES = Resource("v1", "namespaces")

_FORMAT_LABEL = f"{PREFIX}format"
_FORMAT = "2"
_MAX_PATCH_ATTEMPTS = 3  # many hosts may run one task at once
# Objects that Kubernetes creates in every namespace.
_BUILT_IN_OBJECTS = {("serviceaccounts", "default"), ("configmaps", "kube-root-ca.crt")}


def get_cluster_uid(client: Client) -> str:
    """Kubernetes has no other identifier for a cluster, and this namespace cannot be deleted."""
    return str(client.call("get", NAMESPACES, "kube-system")["metadata"]["uid"])


def list_namespaces(client: Client) -> list[str]:
    """Omits terminating namespaces, which accept no new binding."""
    items = client.list_objects(NAMESPACES, metadata_only=True)
    return [item["metadata"]["name"] for item in items if not is_terminating(item)]


def read_namespace(client: Client, names: SetNames) -> SetNamespace | None:
    item = api.find_object(client, NAMESPACES, names.namespace)
    return parse_namespace(item, names) if item else None


def write_namespace(
    client: Client,
    names: SetNames,
    existing: SetNamespace | None,
    contexts: list[str],
    assignment_metadata: dict[RoleAssignment, AssignmentMetadata],
    *,
    prune: bool,
) -> None:
    """Upgrades the format and sets `made` in one write, because format 1 encoded `made` as having a format label.

    Without `prune`, a concurrent run's assignments are retained, so the write must not drop their deadlines.
    """
    annotations = {
        "set-name": names.managed_by,
        "made": "true" if existing is None or existing.was_created else "",
        "contexts": json.dumps(contexts),
        "terms": serialize_assignment_metadata(assignment_metadata),
    }
    metadata = names.build_metadata(names.namespace, annotations)
    metadata["labels"][_FORMAT_LABEL] = _FORMAT
    if existing is None:
        if api.create_if_absent(client, NAMESPACES, {"metadata": metadata}):
            return
        existing = read_namespace(client, names)  # a concurrent run has just created it
        if not (existing and existing.is_owned):
            raise KitError(f"Another client has just created the namespace {names.namespace!r}. Run again.")
        write_namespace(
            client, names, existing._replace(assignment_metadata={}), contexts, assignment_metadata, prune=prune
        )
        return
    metadata["annotations"].setdefault(f"{PREFIX}terms", None)
    for _attempt in range(_MAX_PATCH_ATTEMPTS):
        if not prune:
            latest = client.call("get", NAMESPACES, names.namespace)
            if parse_namespace(latest, names).assignment_metadata not in (
                existing.assignment_metadata,
                assignment_metadata,
            ):
                break
            metadata["resourceVersion"] = latest["metadata"]["resourceVersion"]
        with api.ignore_status_codes(api.CONFLICT):
            client.call("patch", NAMESPACES, names.namespace, {"metadata": metadata})
            return
    raise KitError(CONCURRENT_MODIFICATION_MESSAGE)


def record_export_namespace(
    client: Client, names: SetNames, contexts: list[str], namespace: str, *, is_used: bool
) -> None:
    """On a cluster that only receives exports, this creates the set's Namespace, with `contexts`."""
    existing = read_namespace(client, names)
    if existing is None:
        write_namespace(client, names, None, contexts, {}, prune=False)
    elif not existing.is_owned:
        raise KitError(f"The namespace {names.namespace!r} is not owned by this set. Choose another name for the set.")
    other_namespaces = set(existing.export_namespaces if existing else ()) - {namespace}
    recorded = ",".join(sorted(other_namespaces | {namespace} if is_used else other_namespaces))
    annotations = {f"{PREFIX}export-namespaces": recorded or None}
    client.call("patch", NAMESPACES, names.namespace, {"metadata": {"annotations": annotations}})


def is_same_cluster(client: Client, other_client: Client, names: SetNames) -> bool:
    """Whether a write through `client` is visible through `other_client`. Reads cannot distinguish a fresh clone."""

    def set_probe_annotation(value: str | None) -> None:
        client.call("patch", NAMESPACES, names.namespace, {"metadata": {"annotations": {f"{PREFIX}probe": value}}})

    probe = os.urandom(8).hex()
    set_probe_annotation(probe)
    try:
        return get_annotation(other_client.call("get", NAMESPACES, names.namespace), "probe") == probe
    finally:
        set_probe_annotation(None)


def wait_until_deleted(client: Client, names: SetNames, namespace: SetNamespace, timeout_seconds: float) -> bool:
    """Return False on timeout. Kubernetes takes five seconds or more to delete a namespace."""
    deadline = time.monotonic() + timeout_seconds
    while time.monotonic() < deadline:
        existing = read_namespace(client, names)
        if not existing or existing.uid != namespace.uid:
            return True
        time.sleep(0.5)
    return False


def delete_namespace(client: Client, names: SetNames, namespace: SetNamespace) -> None:
    api.delete_object(client, NAMESPACES, names.namespace, namespace.uid)


def list_foreign_objects(client: Client, names: SetNames) -> list[str]:
    """Return the foreign objects that would be deleted with the namespace, as `plural/name`."""
    groups = client.request("GET", "/apis", "get /apis")["groups"]
    # A kind may exist in any one version of its group.
    versions = ["v1", *(version["groupVersion"] for group in groups for version in group["versions"])]
    resources = [
        Resource(version, plural, names.namespace)
        for version in versions
        for plural in _list_deletable_resources(client, version)
    ]
    return [
        f"{resource.plural}/{item['metadata']['name']}"
        for resource in {(candidate.group, candidate.plural): candidate for candidate in resources}.values()
        for item in client.list_objects(resource, metadata_only=True)
        if not names.owns_object(item) and (resource.plural, item["metadata"]["name"]) not in _BUILT_IN_OBJECTS
    ]


def _list_deletable_resources(client: Client, version: str) -> list[str]:
    path = Resource(version, "").build_path()
    kinds = []
    with api.ignore_status_codes(503):  # an extension API server that is unavailable, as metrics-server often is
        kinds = client.request("GET", path, f"get {path}")["resources"]
    return [
        kind["name"]
        for kind in kinds
        if kind["namespaced"] and {"list", "delete"} <= set(kind["verbs"]) and kind["name"] != "events"
    ]


def parse_namespace(item: Json, names: SetNames) -> SetNamespace:
    stored_format = get_label(item, _FORMAT_LABEL)
    if names.owns_object(item) and stored_format not in ("", "1", _FORMAT):
        raise KitError(
            f"The set {names.managed_by!r} was written by a later release of kubeconfig.kit. Upgrade the collection."
        )
    return SetNamespace(
        uid=item["metadata"]["uid"],
        is_owned=names.owns_object(item),
        was_created=stored_format == "1" or get_annotation(item, "made") == "true",
        is_terminating=is_terminating(item),
        has_current_format=stored_format == _FORMAT,
        contexts=parse_recorded_contexts(item),
        assignment_metadata=parse_assignment_metadata(get_annotation(item, "terms"), names.namespace),
        export_namespaces=tuple(filter(is_namespace_name, get_annotation(item, "export-namespaces").split(","))),
    )


def parse_recorded_contexts(item: Json) -> list[str]:
    try:
        contexts = json.loads(get_annotation(item, "contexts"))
    except ValueError:
        return []
    return list(map(str, contexts)) if isinstance(contexts, list) else []

"""The content of exported Secrets, and the requests for them. docs/reference/exports.md has the stored format."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, field

from ...module_utils._errors import KitError, prefix_errors
from ...module_utils._http.client import Json, Resource
from ...module_utils._http.errors import ApiError
from ...module_utils._kubeconfig.document import get_mapping, get_string
from ...module_utils._kubeconfig.markers import OwnershipMarker, compute_token_digest
from ...module_utils._kubeconfig.schema import SECTIONS, JsonObject
from ...module_utils._rbac import api, namespaces
from ...module_utils._rbac.names import PREFIX, SetNames, get_annotation, is_terminating, to_dns_name
from ...module_utils._rbac.reconciler import ClusterAccess
from ...module_utils._rbac.writer import RequestBatch
from ...module_utils._targets.credentials import parse_installed_token
from ...module_utils._targets.models import InstalledToken
from ...module_utils._yaml.dumper import to_yaml
from .._source_readers.secret_formats import build_argocd_secret_data, get_secret_labels, parse_secret_kubeconfig
from .export_job import build_redacted_diff
from .export_options import CONTEXT_PLACEHOLDER
from .models import ExportOptions, Mode

_ARGOCD_LABEL = {"argocd.argoproj.io/secret-type": "cluster"}
_PUBLIC_DATA_KEYS = ("namespaces", "project")


@dataclass(frozen=True)
class SecretOperation:
    name: str
    context: str
    existing: Json | None
    desired: Json | None = None
    patch: Json = field(default_factory=dict)

    @property
    def verb(self) -> str:
        return "create" if self.existing is None else "patch" if self.desired else "delete"


class SecretClient:
    """For the exported Secrets in one namespace. Each write has the Secret as it was read for a precondition."""

    def __init__(self, connection: ClusterAccess, mode: Mode, label: str, namespace: str) -> None:
        self.names = connection.names
        self.label = label
        self.namespace = namespace
        self.has_unknown_outcome = False  # a write may or may not have happened, or another writer came first
        self._client = connection.client
        self._resource = Resource("v1", "secrets", namespace)
        self._batch = RequestBatch(self._client, mode)

    @property
    def errors(self) -> list[str]:
        return self._batch.errors

    def list_owned_secrets(self) -> dict[str, Json]:
        items = self._client.list_objects(self._resource, labelSelector=self.names.selector)
        return {item["metadata"]["name"]: item for item in items if self.names.owns_object(item)}

    def list_secret_names(self) -> set[str]:
        return {item["metadata"]["name"] for item in self._client.list_objects(self._resource, metadata_only=True)}

    def has_namespace(self) -> bool:
        with api.ignore_status_codes(api.FORBIDDEN):
            return api.find_object(self._client, namespaces.NAMESPACES, self.namespace) is not None
        return True

    def apply_operations(self, operations: list[SecretOperation]) -> list[SecretOperation]:
        """Return those that succeeded, or in check mode would."""
        return self._batch.write_items(
            self._apply_operation, operations, lambda operation: (operation.verb, self._resource)
        )

    def record_namespace(self, contexts: list[str], *, is_used: bool) -> bool:
        """Note on the set's Namespace whether this one has exported Secrets, so that a later run can delete them."""
        permission = ("patch", namespaces.NAMESPACES._replace(namespace=self.names.namespace))
        return bool(
            self._batch.write_items(
                lambda name: namespaces.record_export_namespace(
                    self._client, self.names, contexts, name, is_used=is_used
                ),
                [self.namespace],
                lambda _name: permission,
            )
        )

    def describe_secret(self, name: str) -> str:
        return f"Secret {self.namespace}/{name} on {self.label}"

    def _apply_operation(self, operation: SecretOperation) -> None:
        with prefix_errors(f"Secret {self.namespace}/{operation.name}:"):
            try:
                self._send_request(operation)
            except ApiError as error:
                is_conflict = error.code == api.CONFLICT or (error.code == api.NOT_FOUND and bool(operation.existing))
                self.has_unknown_outcome |= is_conflict or not 400 <= error.code < 500
                if is_conflict:
                    raise KitError(
                        "Another client modified it during this run, so it was not written. Run again."
                    ) from None
                raise

    def _send_request(self, operation: SecretOperation) -> None:
        if operation.existing is None:
            self._client.call("create", self._resource, body=operation.desired)
        elif operation.desired:
            self._client.call("patch", self._resource, operation.name, operation.patch)
        elif not is_terminating(operation.existing):
            preconditions = {key: operation.existing["metadata"][key] for key in ("uid", "resourceVersion")}
            with api.ignore_status_codes(api.NOT_FOUND):
                self._client.call("delete", self._resource, operation.name, {"preconditions": preconditions})


def get_secret_name(export: ExportOptions, context: str) -> str:
    return str(export.settings["secret"]["name"].replace(CONTEXT_PLACEHOLDER, to_dns_name(context)))


def build_secret(
    export: ExportOptions, names: SetNames, kubeconfig: JsonObject, marker: OwnershipMarker, bound_namespaces: list[str]
) -> Json:
    """`kubeconfig` has one context. `marker` has that context's source id and the digest of its issued token."""
    options, context = export.settings["secret"], kubeconfig["current-context"]
    labels = options["labels"]
    if options["format"] == "argocd":
        labels = labels | _ARGOCD_LABEL
        data = build_argocd_secret_data(context, *(_get_first_entry(kubeconfig, kind) for kind in ("cluster", "user")))
        data |= {"namespaces": ",".join(bound_namespaces), "project": options.get("project", "")}
    else:
        data = {options.get("key", "value"): to_yaml(kubeconfig)}
    encoded_data = {key: base64.b64encode(value.encode()).decode() for key, value in data.items() if value}
    annotations = {
        "export": export.name,
        "person": export.person,
        "context": context,
        "source": marker.sets.get(names.managed_by, ""),
        "issued-token": marker.issued_token,
        "keys": ",".join(encoded_data),
        "labels": ",".join(sorted(labels)),
    }
    metadata = names.build_metadata(get_secret_name(export, context), annotations)
    metadata["labels"] |= labels
    return {"metadata": metadata, "data": encoded_data}


def build_patch(existing: Json, desired: Json) -> Json:
    """Return a merge patch, or {} for no change. It removes only keys that a previous run wrote."""

    def diff_keys(old: JsonObject, new: JsonObject, owned_keys: list[str]) -> JsonObject:
        return {key: new.get(key) for key in [*owned_keys, *new] if old.get(key) != new.get(key)}

    old_annotations = get_mapping(existing["metadata"], "annotations")
    owned_annotations = [key for key in old_annotations if key.startswith(PREFIX)]
    annotations = diff_keys(old_annotations, desired["metadata"]["annotations"], owned_annotations)
    labels = diff_keys(get_secret_labels(existing), get_secret_labels(desired), _split_annotation(existing, "labels"))
    data = diff_keys(get_mapping(existing, "data"), desired["data"], _split_annotation(existing, "keys"))
    if not (annotations or labels or data):
        return {}
    metadata = {
        "annotations": annotations,
        "labels": labels,
        "resourceVersion": existing["metadata"]["resourceVersion"],
    }
    return {"metadata": metadata, "data": data}


def index_secrets_by_context(secrets: list[Json]) -> dict[str, Json]:
    by_context: dict[str, Json] = {}
    for secret in secrets:
        if context := get_annotation(secret, "context"):
            by_context.setdefault(context, secret)
    return by_context


def list_installed_tokens(secrets: list[Json]) -> list[tuple[InstalledToken, str]]:
    """Return the claims and the text of each token that the role issued, and that nobody has replaced since."""
    installed_tokens = []
    for context, secret in index_secrets_by_context(secrets).items():
        kubeconfig = _parse_kubeconfig(secret)
        token = get_string(_get_first_entry(kubeconfig, "user"), "token")
        claims = parse_installed_token(token, context, get_annotation(secret, "source"))
        if claims["secret_uid"] and compute_token_digest(token) == get_annotation(secret, "issued-token"):
            claims["servers"] = [get_string(_get_first_entry(kubeconfig, "cluster"), "server")]
            installed_tokens.append((claims, token))
    return installed_tokens


def build_secret_diff(header: str, before: Json | None, after: Json | None) -> dict[str, str]:
    diff = build_redacted_diff(header, _parse_kubeconfig(before), _parse_kubeconfig(after))
    for side, secret in (("before", before), ("after", after)):
        if secret:
            data, keys = get_mapping(secret, "data"), _split_annotation(secret, "keys")
            public_data = {
                key: base64.b64decode(data[key]).decode(errors="replace")
                for key in _PUBLIC_DATA_KEYS
                if key in data and key in keys
            }
            labels = {key: get_secret_labels(secret).get(key) for key in _split_annotation(secret, "labels")}
            diff[side] = f"# {json.dumps({**public_data, 'keys': keys, 'labels': labels})}\n{diff[side]}"
    return diff


def _parse_kubeconfig(secret: Json | None) -> JsonObject:
    """Return {} for a Secret whose data is not a valid kubeconfig."""
    keys = _split_annotation(secret, "keys") if secret else []
    try:
        return parse_secret_kubeconfig(secret or {}, keys[0] if len(keys) == 1 else "config", "").document
    except KitError:
        return {}


def _split_annotation(secret: Json, key: str) -> list[str]:
    return list(filter(None, get_annotation(secret, key).split(",")))


def _get_first_entry(kubeconfig: JsonObject, kind: str) -> JsonObject:
    return get_mapping(next(iter(kubeconfig.get(SECTIONS[kind]) or ()), None), kind)

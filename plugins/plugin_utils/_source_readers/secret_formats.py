"""The formats in which cluster management tools store a kubeconfig in a Secret."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

from ...module_utils._errors import KitError, format_names
from ...module_utils._kubeconfig.document import get_mapping, get_string
from ...module_utils._kubeconfig.schema import EXEC_V1BETA1, FIELDS, HEADER, REFERENCES, SECTIONS, JsonObject
from ...module_utils._kubeconfig.urls import get_url_host, is_loopback
from ...module_utils._pki.pem import decode_base64
from ...module_utils._yaml.document import ParsedKubeconfig

if TYPE_CHECKING:
    from ...module_utils._http.client import Json
    from ...module_utils._sources.models import SourceDocument

# Of Cluster API, k0smotron and Rancher; Flux; Kamaji; HyperShift and Crossplane; and vcluster.
_DEFAULT_DATA_KEYS = ("value", "value.yaml", "admin.conf", "kubeconfig", "config")
_CLUSTER_API_LABEL = "cluster.x-k8s.io/cluster-name"
_SIGNING_KEY_SUFFIXES = ("ca", "sa", "etcd", "proxy", "apiserver-etcd-client")  # after the cluster's name
_SERVICE_HOST_PATTERN = r".*\.svc(\.cluster\.local)?\.?|kubernetes(\.default)?"
# A kubeconfig's fields, with their names in Argo CD's `config` and in its `tlsClientConfig`.
_ARGOCD_CONFIG = {
    "proxy-url": "proxyUrl",
    "disable-compression": "disableCompression",
    "token": "bearerToken",
    "username": "username",
    "password": "password",
}
_ARGOCD_TLS = {
    "certificate-authority-data": "caData",
    "tls-server-name": "serverName",
    "insecure-skip-tls-verify": "insecure",
    "client-certificate-data": "certData",
    "client-key-data": "keyData",
}
_RANCHER_SERVICE_PATTERN = r"https://(10|172\.(1[6-9]|2\d|3[01])|192\.168)(\.\d+){2,3}(:443)?/k8s/clusters/.*"


def get_secret_labels(secret: Json) -> JsonObject:
    return get_mapping(get_mapping(secret, "metadata"), "labels")


def is_signing_key_secret(secret: Json) -> bool:
    """Uses only metadata. Cluster API gives these Secrets the same label and type as the kubeconfig Secret."""
    cluster = get_string(get_secret_labels(secret), _CLUSTER_API_LABEL)
    return bool(cluster) and get_string(get_mapping(secret, "metadata"), "name") in [
        f"{cluster}-{suffix}" for suffix in _SIGNING_KEY_SUFFIXES
    ]


def parse_secret_kubeconfig(secret: Json, key: str, label: str) -> ParsedKubeconfig:
    data = get_mapping(secret, "data")
    default_key = next((candidate for candidate in _DEFAULT_DATA_KEYS if candidate in data), "")
    if (key or default_key) not in data:
        missing = f"no key {key!r}" if key else "none of the keys that usually hold a kubeconfig"
        raise KitError(f"{label} has {missing}. Set key in secret to one of: {format_names(data)}.")
    if (key or default_key) == "config" and "server" in data:
        return ParsedKubeconfig(json.dumps(_convert_from_argocd(secret, label)).encode(), label)
    return ParsedKubeconfig(_decode_data_value(secret, key or default_key), label)


def _decode_data_value(secret: Json, key: str) -> bytes:
    return decode_base64(get_string(get_mapping(secret, "data"), key)) or b""


def _convert_from_argocd(secret: Json, label: str) -> JsonObject:
    try:
        config = json.loads(_decode_data_value(secret, "config"))
        name, server = (_decode_data_value(secret, key).decode().strip() for key in ("name", "server"))
    except (ValueError, RecursionError):
        config = None
    if not isinstance(config, dict):
        raise KitError(f"{label} has Argo CD's keys, but its config is no JSON object. Correct the Secret.")
    name = name or get_string(get_mapping(secret, "metadata"), "name")
    tls = get_mapping(config, "tlsClientConfig")
    fields = {"server": server, "exec": _build_exec_from_argocd(config)}
    for key_mapping, section in ((_ARGOCD_TLS, tls), (_ARGOCD_CONFIG, config)):
        fields.update(
            {field: section[argocd_key] for field, argocd_key in key_mapping.items() if argocd_key in section}
        )
    bodies: dict[str, JsonObject] = {
        **{kind: {key: fields[key] for key in fields if key in FIELDS[kind]} for kind in REFERENCES},
        "context": {"cluster": name, "user": name},
    }
    sections = {SECTIONS[kind]: [{"name": name, kind: _drop_empty_values(body)}] for kind, body in bodies.items()}
    return {**HEADER, **sections, "current-context": name}


def build_argocd_secret_data(name: str, cluster: JsonObject, user: JsonObject) -> dict[str, str]:
    """Convert a context to the data of an Argo CD cluster Secret."""
    unsupported = sorted(
        _drop_empty_values({**cluster, **user}).keys() - {"server", "exec", "extensions", *_ARGOCD_TLS, *_ARGOCD_CONFIG}
    )
    if unsupported:
        raise KitError(
            f"Argo CD does not support its {format_names(unsupported)}. Leave it out of the export's contexts."
        )
    fields, plugin = {**cluster, **user}, get_mapping(user, "exec")
    config = _drop_empty_values({argocd_key: fields.get(field) for field, argocd_key in _ARGOCD_CONFIG.items()})
    config["tlsClientConfig"] = _drop_empty_values(
        {argocd_key: fields.get(field) for field, argocd_key in _ARGOCD_TLS.items()}
    )
    if plugin:
        exec_fields = {key: plugin.get(key) for key in ("command", "args", "apiVersion", "installHint")}
        variables = {
            get_string(variable, "name"): get_string(variable, "value") for variable in plugin.get("env") or ()
        }
        config["execProviderConfig"] = _drop_empty_values({**exec_fields, "env": variables})
    return {
        "name": name,
        "server": get_string(cluster, "server").rstrip("/"),
        "config": json.dumps(config, sort_keys=True),
    }


def _build_exec_from_argocd(config: JsonObject) -> JsonObject:
    plugin, aws = get_mapping(config, "execProviderConfig"), get_mapping(config, "awsAuthConfig")
    if aws:  # built into Argo CD; other clients need the AWS CLI
        flags = {"--cluster-name": aws.get("clusterName"), "--role-arn": aws.get("roleARN")}
        pairs = _drop_empty_values({**flags, "--profile": aws.get("profile")}).items()
        plugin = {"command": "aws", "args": ["eks", "get-token", *(argument for pair in pairs for argument in pair)]}
    if not plugin:
        return {}
    body = {key: plugin.get(key) for key in ("command", "args", "installHint")}
    body["env"] = [{"name": name, "value": value} for name, value in get_mapping(plugin, "env").items()]
    return {
        "apiVersion": plugin.get("apiVersion") or EXEC_V1BETA1,
        **_drop_empty_values(body),
        "interactiveMode": "IfAvailable",
    }


def _drop_empty_values(fields: dict[str, Any]) -> JsonObject:
    return {key: value for key, value in fields.items() if value}


def require_external_address(secret: Json, document: SourceDocument, *, is_management_local: bool) -> None:
    """Allows a loopback server if the management cluster is local too, as with kind, except for a vcluster."""
    may_be_local = is_management_local and get_secret_labels(secret).get("app") != "vcluster"
    for name, entry in document["bundle"]["cluster"].items():
        server = get_string(entry["body"], "server")
        host = get_url_host(server)
        is_service = re.fullmatch(_SERVICE_HOST_PATTERN, host) or re.fullmatch(_RANCHER_SERVICE_PATTERN, server)
        if is_service or (is_loopback(host) and not may_be_local):
            raise KitError(
                f"{document['label']}: cluster {name!r} is at {host}, which works only inside the management cluster. "
                "Set server or server_host on the source to its address from outside. Either may hold {stem}."
            )

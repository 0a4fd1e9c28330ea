"""Run an exec credential plugin: the ExecCredential protocol, v1 and v1beta1."""

from __future__ import annotations

import base64
import contextlib
import json
import re
from typing import Mapping

from .._errors import KitError
from .._fs.accounts import Account
from .._http.settings import Identity, build_empty_identity
from .._kubeconfig.document import get_mapping, get_string
from .._kubeconfig.markers import get_extensions
from .._kubeconfig.schema import JsonObject
from .._pki.jwt import parse_timestamp
from .._text import replace_unprintable
from .._yaml.loader import YamlReader
from .process import find_program, run_program

_CLUSTER_KEYS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")
_FAILURE_HINT = "Run `kubectl auth whoami` with this context to see its messages, which may contain secrets."


def run_plugin(
    plugin: JsonObject,
    directory: str,
    cluster: JsonObject,
    ca_pem: str,
    *,
    timeout: float,
    account: Account | None,
    environment: Mapping[str, str],
) -> Identity:
    name = f"the exec plugin {plugin['command']!r}"
    spec: JsonObject = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _build_cluster_info(cluster, ca_pem)
    variables = {
        **environment,
        **({"HOME": account.home, "USER": account.name, "LOGNAME": account.name} if account else {}),
        **{variable["name"]: get_string(variable, "value") for variable in plugin.get("env") or ()},
        "KUBERNETES_EXEC_INFO": json.dumps(
            {"kind": "ExecCredential", "apiVersion": plugin["apiVersion"], "spec": spec}
        ),
    }
    command = [
        _find_plugin(plugin, directory, environment, name),
        *(argument or "" for argument in plugin.get("args") or ()),
    ]
    output = run_program(
        command, name=name, timeout=timeout, environment=variables, account=account, hint=_FAILURE_HINT
    )
    return _parse_exec_credential(output, plugin["apiVersion"], name)


def _build_cluster_info(cluster: JsonObject, ca_pem: str) -> JsonObject:
    info = {key: cluster[key] for key in _CLUSTER_KEYS if cluster.get(key)}
    if ca_pem:
        info["certificate-authority-data"] = base64.b64encode(ca_pem.encode()).decode()
    extensions = {get_string(item, "name"): item.get("extension") for item in get_extensions(cluster) if item}
    return {**info, "config": extensions.get("client.authentication.k8s.io/exec")}


def _find_plugin(plugin: JsonObject, directory: str, environment: Mapping[str, str], name: str) -> str:
    """As in kubectl, a PATH in the entry's `env` is not searched for the plugin."""
    path = find_program(plugin["command"], directory, environment)
    if not path:
        lines = get_string(plugin, "installHint").replace("\r\n", "\n").strip().expandtabs().split("\n")
        hint = "\n".join(replace_unprintable(line, escaped=True) for line in lines)
        raise KitError(f"{name} was not found. {hint or 'Install it, or correct command.'}")
    return path


def _parse_exec_credential(output: bytes, api_version: str, name: str) -> Identity:
    reply = None
    with contextlib.suppress(ValueError, KitError, RecursionError):
        reply = json.loads(output) if output.lstrip().startswith(b"{") else YamlReader(output, name).value
    if not isinstance(reply, dict) or (reply.get("kind") or "ExecCredential") != "ExecCredential":
        raise KitError(f"{name} did not print an ExecCredential and nothing else. Send its other output to stderr.")
    if reply.get("apiVersion") != api_version:
        raise KitError(f"{name} did not return {api_version}. Set the entry's apiVersion to the one that it supports.")
    status = get_mapping(reply, "status")
    token, certificate, key = (
        get_string(status, field) for field in ("token", "clientCertificateData", "clientKeyData")
    )
    if re.search("[\ud800-\udfff]", token + certificate + key):
        raise KitError(f"{name} returned a credential that is not valid Unicode. Correct the plugin.")
    if not (token or certificate) or bool(certificate) != bool(key):
        raise KitError(f"{name} returned neither a token nor a certificate with its key. Correct the plugin.")
    expires = status.get("expirationTimestamp")
    if expires is not None and parse_timestamp(str(expires)) is None:
        raise KitError(f"{name} returned an expirationTimestamp that is not RFC 3339. Correct the plugin.")
    return {
        **build_empty_identity(),
        "method": "exec",
        "token": token,
        "client_certificate": certificate,
        "client_key": key,
        "expires": expires or "",
    }

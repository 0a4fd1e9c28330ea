"""Resolve the lookup's credentials from four layers, and record the origin of each value.

The layers are the arguments, the environment, the kubeconfig and the pod's service account.
docs/reference/lookup.md specifies their precedence.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypedDict

from ...module_utils._auth.credentials import Entry, load_entry, resolve_credentials
from ...module_utils._errors import KitError, format_names
from ...module_utils._fs.accounts import expand_path
from ...module_utils._fs.files import read_file
from ...module_utils._http.settings import ConnectionSettings
from ...module_utils._kubeconfig.document import get_string, list_auth_methods
from ...module_utils._kubeconfig.paths import make_absolute, parse_kubeconfig_variable
from ...module_utils._kubeconfig.schema import FIELDS, IMPERSONATION_KEYS, KINDS, TRUST_KEYS, JsonObject
from ...module_utils._kubeconfig.workspace import EditableDocument, Workspace
from ...module_utils._yaml.document import ParsedKubeconfig
from .._ansible.controller_files import ControllerFiles
from .._options.validation import parse_path
from .._source_readers.readers import parse_content


class _LoadedKubeconfig(NamedTuple):
    draft: EditableDocument
    warnings: list[str]  # about content that kubectl also ignores, which may contain a missing context


_parse_cache: dict[str, tuple[bytes, _LoadedKubeconfig]] = {}


def load_workspace(argument: Any, files: ControllerFiles, base_directory: str) -> Workspace:
    """Load the `kubeconfig` argument. A single path must exist. As in kubectl, missing files in a list are skipped."""
    if argument in ("", [], {}):  # most often an unset variable, and the default would be another cluster
        raise KitError("kubeconfig is empty. Give it a value, or leave it out.")
    if isinstance(argument, dict) or (isinstance(argument, str) and "\n" in argument):
        return _build_workspace(
            [_build_loaded_kubeconfig(parse_content(argument, "the kubeconfig argument"), base_directory)]
        )
    if argument is None:
        k8s_auth_kubeconfig = os.environ.get("K8S_AUTH_KUBECONFIG", "")
        path_list = k8s_auth_kubeconfig or os.environ.get("KUBECONFIG", "")
        paths = [
            make_absolute(expand_path(path, None) if path_list else path)
            for path in parse_kubeconfig_variable(path_list)
        ]
        if k8s_auth_kubeconfig and not any(map(os.path.exists, paths)):
            raise KitError(f"K8S_AUTH_KUBECONFIG names {', '.join(paths)}, which does not exist. Correct or unset it.")
    elif isinstance(argument, list):
        paths = [_find_optional_file(parse_path(path, "kubeconfig"), files) for path in argument]
    else:
        paths = [files.find_file(parse_path(argument, "kubeconfig"))]
    return _build_workspace([_load_file(path, files) for path in paths])


def require_listed_file(workspace: Workspace, request: LookupRequest) -> None:
    """For a call that needs a context: raise KitError if it reads KUBECONFIG and none of those files exists."""
    if request["names_kubeconfig"] or not os.environ.get("KUBECONFIG", "").strip(os.pathsep):
        return
    paths = [draft.path for draft in workspace.documents]
    if not any(map(os.path.exists, paths)):
        raise KitError(f"No file in KUBECONFIG exists: {', '.join(paths)}. Correct or unset it, or give kubeconfig.")


def _build_workspace(files: list[_LoadedKubeconfig]) -> Workspace:
    workspace = Workspace([file.draft for file in files] or [EditableDocument({}, "KUBECONFIG")])
    workspace.warnings += [warning for file in files for warning in file.warnings]
    return workspace


def _build_loaded_kubeconfig(parsed: ParsedKubeconfig, base_directory: str | None = None) -> _LoadedKubeconfig:
    draft = EditableDocument(parsed.document, parsed.label, base_directory).require_unique_names()
    return _LoadedKubeconfig(
        draft, [warning for warning in (parsed.check_ambiguity(), parsed.check_second_document()) if warning]
    )


def _find_optional_file(path: str, files: ControllerFiles) -> str:
    try:
        return files.find_file(path) if path else path
    except KitError:
        return path


def _load_file(path: str, files: ControllerFiles) -> _LoadedKubeconfig:
    """Parse `path`, or reuse the cached result if the file's bytes are unchanged."""
    data = read_file(path) if os.path.isabs(path) and os.path.exists(path) else b""
    if path not in _parse_cache or _parse_cache[path][0] != data:
        _parse_cache[path] = data, _build_loaded_kubeconfig(ParsedKubeconfig(files.decrypt_content(data, path), path))
    return _parse_cache[path][1]


SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"

# By kind and key, the K8S_AUTH_ names that kubernetes.core reads, in its order.
_VARIABLES: dict[str, dict[str, tuple[str, ...]]] = {
    "cluster": {
        "server": ("HOST",),
        "certificate-authority": ("CA_CERT", "SSL_CA_CERT"),
        "insecure-skip-tls-verify": ("VALIDATE_CERTS", "VERIFY_SSL"),
        "proxy-url": ("PROXY",),
    },
    "user": {
        "token": ("API_KEY",),
        "username": ("USERNAME",),
        "password": ("PASSWORD",),
        "client-certificate": ("CLIENT_CERT", "CERT_FILE"),
        "client-key": ("CLIENT_KEY", "KEY_FILE"),
        "as": ("IMPERSONATE_USER",),
        "as-groups": ("IMPERSONATE_GROUPS",),
    },
    "context": {"context": ("CONTEXT",)},
}


class Layer:
    """The fields from one source, keyed as in a kubeconfig. Paths are relative to `base_directory`."""

    def __init__(
        self, label: str, fields: JsonObject, base_directory: str = "", names: dict[str, str] | None = None
    ) -> None:
        self.label = label
        self.fields = fields
        self.base_directory = base_directory
        self._names = names or {}

    def is_disabled(self, key: str) -> bool:
        """Return whether `key` is False or an empty proxy-url, which overrides the values of lower layers."""
        return self.fields.get(key) is False or (key == "proxy-url" and self.fields.get(key) == "")

    def format_origin(self, key: str) -> str:
        return f"{self.label}: {self._names.get(key, key)}"


def find_set_variables(kind: str, environ: Mapping[str, str]) -> dict[str, str]:
    """Map each kubeconfig key to the K8S_AUTH_ variable that sets it."""
    return {
        key: f"K8S_AUTH_{suffix}"
        for key, suffixes in _VARIABLES[kind].items()
        for suffix in reversed(suffixes)
        if environ.get(f"K8S_AUTH_{suffix}")
    }


def build_environment_layer(kind: str, environ: Mapping[str, str], base_directory: str) -> Layer:
    names = find_set_variables(kind, environ)
    fields: JsonObject = {key: environ[name].strip() for key, name in names.items()}
    if "insecure-skip-tls-verify" in fields:
        fields["insecure-skip-tls-verify"] = fields["insecure-skip-tls-verify"].lower() in ("0", "false", "no")
        if fields["insecure-skip-tls-verify"]:
            fields.pop("certificate-authority", None)
    if "as-groups" in fields:
        fields["as-groups"] = list(filter(None, fields["as-groups"].split(",")))
    return Layer("environment", fields, base_directory, names)


def build_service_account_layers(environ: Mapping[str, str], read: Callable[[str], bytes]) -> dict[str, Layer]:
    """Return the layers by kind, or {} outside a pod, detected as in client-go's inClusterClientConfig.Possible."""

    def read_mounted_file(name: str) -> str | None:
        try:
            return read(f"{SERVICE_ACCOUNT}/{name}").decode(errors="replace").strip()
        except KitError:
            return None

    host, port = environ.get("KUBERNETES_SERVICE_HOST"), environ.get("KUBERNETES_SERVICE_PORT")
    if not (host and port) or read_mounted_file("token") is None:
        return {}
    cluster = {"server": f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"}
    if read_mounted_file("ca.crt"):
        cluster["certificate-authority"] = "ca.crt"
    namespace = environ.get("POD_NAMESPACE") or read_mounted_file("namespace")
    fields: JsonObject = {"cluster": cluster, "user": {"tokenFile": "token"}, "context": {"namespace": namespace}}
    return {kind: Layer("service account", kind_fields, SERVICE_ACCOUNT) for kind, kind_fields in fields.items()}


class LookupRequest(TypedDict):
    fields: dict[str, JsonObject]  # the arguments by kind, keyed as in a kubeconfig
    base_directory: str  # to which paths in the arguments are relative
    names_kubeconfig: bool
    strict: bool
    allow_exec: bool
    timeout: float


class ContextNames(TypedDict):
    context: str
    cluster: str
    user: str
    namespace: str


Origin = TypedDict("Origin", {"from": str, "overrode": list[str]})


class ResolvedSettings(ConnectionSettings, ContextNames):
    sources: dict[str, Origin]  # by setting name


_CREDENTIAL_KEYS = [key for key, field in FIELDS["user"].items() if field.method]


class Resolver:
    """Resolves the settings of one context. `context` is empty if the lookup has no term."""

    def __init__(
        self,
        context: str,
        request: LookupRequest,
        workspace: Workspace,
        environ: Mapping[str, str],
        read: Callable[[str], bytes],
    ) -> None:
        self.warnings: list[str] = []
        self._request = request
        self._workspace = workspace
        self._read = read
        self._explicit_keys = {key for key, value in request["fields"]["context"].items() if value}
        self._sources: dict[str, Origin] = {}
        self._is_unnamed_context = False  # whether the context's name is the empty string
        self._pod_layers = build_service_account_layers(environ, read)
        self._layers = {
            kind: [Layer("arguments", request["fields"][kind], request["base_directory"], _get_option_names(kind))]
            for kind in KINDS
        }
        if context:
            self._layers["context"].insert(0, Layer("arguments", {"context": context}))
        if not context and _should_use_environment(request, environ):
            for kind in KINDS:
                self._layers[kind].append(build_environment_layer(kind, environ, request["base_directory"]))

    def resolve(self) -> ResolvedSettings:
        context = self._resolve_context()
        has_server = any(layer.fields.get("server") for layer in self._layers["cluster"])
        has_identity = any(list_auth_methods(layer.fields) for layer in self._layers["user"])
        referenced_by = (
            self._workspace.format_location("context", context["context"])
            if context["context"] or self._is_unnamed_context
            else ""
        )
        self._add_kubeconfig_layer("cluster", context["cluster"], referenced_by, needed=not has_server)
        self._add_kubeconfig_layer("user", context["user"], referenced_by, needed=not has_identity)
        has_nameless_cluster = bool(referenced_by and self._workspace.get_entry("cluster", ""))
        if not (has_server or context["cluster"] or has_nameless_cluster):
            self._fall_back_to_pod(referenced_by)
        identity = next(
            (layer for layer in self._layers["user"] if list_auth_methods(layer.fields)), self._layers["user"][-1]
        )
        cluster, user = (
            self._resolve_cluster(),
            self._resolve_user(identity, "" if context["user"] else referenced_by or "The call"),
        )
        for entry in (cluster, user):
            entry.validate(strict=self._request["strict"])
        settings = resolve_credentials(
            cluster, user, allow_exec=self._request["allow_exec"], timeout=self._request["timeout"]
        )
        self.warnings += cluster.warnings + user.warnings
        self._record_credential_origins(identity, settings, user)
        return {**context, **settings, "namespace": context["namespace"] or "default", "sources": self._sources}

    def _choose_layer(self, name: str, layers: list[Layer], keys: tuple[str, ...]) -> Layer | None:
        """Return the first layer that sets one of `keys`, and record it and the overridden layers under `name`."""
        matches = [(layer, key) for layer in layers for key in keys if layer.fields.get(key)]
        if not matches:
            return None
        origin, *overridden = (layer.format_origin(key) for layer, key in matches)
        self._sources[name] = {"from": origin, "overrode": overridden}
        return matches[0][0]

    def _resolve_context(self) -> ContextNames:
        layers = self._layers["context"]
        current = [
            Layer(
                draft.path,
                {"context": get_string(draft.settings, "current-context")},
                names={"context": "current-context"},
            )
            for draft in self._workspace.documents
        ]
        context_layer = self._choose_layer("context", layers + current, ("context",))
        name = context_layer.fields["context"] if context_layer else ""
        if context_layer:
            self._add_kubeconfig_layer("context", name, context_layer.format_origin("context"), needed=True)
        elif self._workspace.get_entry("context", ""):  # kubectl matches an empty current-context to an unnamed context
            self._is_unnamed_context = True
            self._add_kubeconfig_layer("context", "", "current-context", needed=True)
        if self._pod_layers:
            layers.append(self._pod_layers["context"])

        def choose_value(key: str) -> str:
            layer = self._choose_layer(key, layers, (key,))
            return get_string(layer.fields, key) if layer else ""

        return {
            "context": name,
            "cluster": choose_value("cluster"),
            "user": choose_value("user"),
            "namespace": choose_value("namespace"),
        }

    def _add_kubeconfig_layer(self, kind: str, name: str, referenced_by: str, *, needed: bool) -> None:
        is_explicit = kind in self._explicit_keys
        # A context without a user resolves to the unnamed user, if there is one.
        if (name and (needed or is_explicit)) or (
            (name or referenced_by) and self._workspace.find_document(kind, name)
        ):
            entry = load_entry(
                self._workspace,
                kind,
                name,
                lambda path, _in: self._read(path),
                "The call" if is_explicit else referenced_by,
            )
            if kind == "context":  # the other kinds are checked after the layers are merged
                entry.validate(strict=False)
            layers = self._layers[kind]
            layers.insert(1 if is_explicit else len(layers), Layer(entry.location, entry.body, entry.directory))

    def _fall_back_to_pod(self, referenced_by: str) -> None:
        if referenced_by:
            raise KitError(
                f"{referenced_by} names no cluster. Give it one of: "
                f"{format_names(self._workspace.list_names('cluster'))}."
            )
        if not self._pod_layers:
            require_listed_file(self._workspace, self._request)
            files = ", ".join(draft.path for draft in self._workspace.documents)
            raise KitError(
                f"There is no current context in {files}. "
                f"Give server, or name a context; there are: {format_names(self._workspace.list_names('context'))}."
            )
        for kind in ("cluster", "user"):
            self._layers[kind].append(self._pod_layers[kind])

    def _resolve_cluster(self) -> Entry:
        layers = self._layers["cluster"]
        server = self._choose_layer("server", layers, ("server",))
        body: JsonObject = {}
        for key, field in FIELDS["cluster"].items():
            # As with kubectl --server, overriding the server discards the tls-server-name of lower layers.
            candidates = layers[: layers.index(server) + 1] if server and key == "tls-server-name" else layers
            layer = (
                None
                if key in TRUST_KEYS
                else self._choose_layer(field.option, _take_until_disabled(candidates, key), (key,))
            )
            if layer:
                body[key] = layer.fields[key]
        verified = _take_until_disabled(layers, "insecure-skip-tls-verify")
        data_first = ("certificate-authority-data", "certificate-authority", "insecure-skip-tls-verify")
        trust = self._choose_layer("certificate_authority", layers, data_first)
        if trust:
            body.update({key: trust.fields[key] for key in TRUST_KEYS if key in trust.fields})
            if trust not in verified:
                body.pop("insecure-skip-tls-verify", None)
        label = " and ".join(layer.label for layer in layers if layer.fields) or layers[-1].label
        return Entry("cluster", body, label, trust.base_directory if trust else "", self._read)

    def _resolve_user(self, identity: Layer, fallback_label: str) -> Entry:
        """Take all credentials from the `identity` layer. Higher layers can override only impersonation."""
        layers = self._layers["user"]
        impersonator = self._choose_layer("as", layers[: layers.index(identity) + 1], IMPERSONATION_KEYS)
        body = {key: value for key, value in identity.fields.items() if key not in IMPERSONATION_KEYS}
        if impersonator:
            body.update({key: value for key, value in impersonator.fields.items() if key in IMPERSONATION_KEYS})
        label = fallback_label if fallback_label and not list_auth_methods(body) else identity.label
        return Entry("user", body, label, identity.base_directory, self._read)

    def _record_credential_origins(self, identity: Layer, settings: ConnectionSettings, user: Entry) -> None:
        """Record the source field of each credential in use, and all overridden credentials."""
        available = [
            (layer, key) for layer in self._layers["user"] for key in _CREDENTIAL_KEYS if layer.fields.get(key)
        ]
        token_key = "tokenFile" if settings["token"] != user.body.get("token") else "token"
        source_keys = {
            "client_certificate": ("client-certificate-data", "client-certificate", "exec"),
            "client_key": ("client-key-data", "client-key", "exec"),
            "username": ("username",),
            "token": (token_key, "auth-provider", "exec"),
        }
        used = {name: next(filter(user.body.get, keys)) for name, keys in source_keys.items() if settings.get(name)}
        overridden = [
            layer.format_origin(key) for layer, key in available if layer is not identity or key not in used.values()
        ]
        for name, key in used.items():
            self._sources[name] = {"from": identity.format_origin(key), "overrode": overridden}


def _get_option_names(kind: str) -> dict[str, str]:
    return {key: field.option for key, field in FIELDS[kind].items()}


def _take_until_disabled(layers: list[Layer], key: str) -> list[Layer]:
    """Return the layers above the first that disables `key`."""
    stop = next((index for index, layer in enumerate(layers) if layer.is_disabled(key)), len(layers))
    return layers[:stop]


def _should_use_environment(request: LookupRequest, environ: Mapping[str, str]) -> bool:
    """Prevent a token in the environment from being sent to a cluster other than the environment's."""
    server = get_string(request["fields"]["cluster"], "server").rstrip("/")
    is_other_server = server and environ.get("K8S_AUTH_HOST", server).rstrip("/") not in (server, "")
    return not (request["names_kubeconfig"] or request["fields"]["context"].get("cluster") or is_other_server)

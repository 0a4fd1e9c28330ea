"""Convert resolved credentials to arguments for kubernetes.core, helm and uri that reproduce kubectl's behaviour.

No secret is put where those modules log it. kubernetes.core shows even no_log arguments at -vvv, so it gets none.
"""

from __future__ import annotations

import hashlib
import multiprocessing
from collections.abc import Mapping, MutableMapping
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from ...module_utils._errors import KitError
from ...module_utils._http.headers import build_request_headers
from ...module_utils._http.proxy import select_proxy
from ...module_utils._kubeconfig.schema import FIELDS, HEADER, REFERENCES, SECTIONS, JsonObject
from ...module_utils._kubeconfig.urls import get_url_host, split_userinfo
from ...module_utils._pki.keys import normalize_key_pem
from ...module_utils._pki.pem import to_pem
from ...module_utils._pki.x509 import list_usable_certificates
from ...module_utils._yaml.dumper import to_yaml
from .._ansible.run_store import ensure_run_file
from .resolver import find_set_variables

if TYPE_CHECKING:
    from .resolver import ResolvedSettings

# Maps each variable that the helm modules fall back on to the argument that overrides it.
_HELM_FALLBACKS = {"K8S_AUTH_HOST": "host", "K8S_AUTH_API_KEY": "api_key", "K8S_AUTH_SSL_CA_CERT": "ca_cert"}
_SERVER_AUTH_TRUST = bytes.fromhex("300c300a06082b06010505070301")  # what `openssl x509 -addtrust serverAuth` adds


class PemFiles(NamedTuple):
    """File paths, each empty if the value is not set."""

    certificate_authority: str
    client_certificate: str
    client_key: str


def _write_private_file(content: str) -> str:
    return content and str(ensure_run_file(hashlib.sha256(content.encode()).hexdigest(), lambda: content))


def write_pem_files(settings: ResolvedSettings) -> PemFiles:
    """Normalize for OpenSSL, which unlike Go rejects a bundle with an invalid certificate, and a mislabelled key."""
    authority = settings["certificate_authority"]
    return PemFiles(
        _write_private_file(_convert_authority_for_openssl(authority) or authority),
        _write_private_file(settings["client_certificate"]),
        _write_private_file(normalize_key_pem(settings["client_key"])),
    )


def _convert_authority_for_openssl(bundle: str) -> str:
    """Before Python 3.13, a chain must end at a root or at a certificate that is marked as trusted for servers.

    So each intermediate is written twice: as a TRUSTED CERTIFICATE block, which Go ignores, and unchanged.
    """
    return "".join(
        ("" if facts.is_root else to_pem("TRUSTED CERTIFICATE", (block.der or b"") + _SERVER_AUTH_TRUST)) + block.text
        for block, facts in list_usable_certificates(bundle)
    )


def get_context_name(settings: ResolvedSettings) -> str:
    return settings["context"] or "default"


def write_kubeconfig_file(settings: ResolvedSettings, cluster_overrides: JsonObject | None = None) -> str:
    """Write a private kubeconfig with only this context, set as current, and return its path."""
    name = get_context_name(settings)
    kubeconfig: JsonObject = {**HEADER, "current-context": name}
    values = {**settings, **write_pem_files(settings)._asdict(), "cluster": name, "user": name}
    for kind, fields in FIELDS.items():
        body = {key: values[field.option] for key, field in fields.items() if values.get(field.option)}
        kubeconfig[SECTIONS[kind]] = [{"name": name, kind: body}]
    kubeconfig["clusters"][0]["cluster"].update(cluster_overrides or {})
    return _write_private_file(to_yaml(kubeconfig))


def encode_header_value(value: str) -> str:
    """Python sends a header as Latin-1, and the API server reads it as UTF-8."""
    return value.encode().decode("latin-1")


def is_proxy_exempt(server: str, environ: Mapping[str, str]) -> bool:
    """Return whether kubectl would connect to `server` directly, regardless of the proxy variables."""
    return not select_proxy(server, "", {**environ, "HTTPS_PROXY": "any", "HTTP_PROXY": "any"})


def build_helm_arguments(settings: ResolvedSettings, environ: Mapping[str, str]) -> JsonObject:
    """helm reads a kubeconfig as kubectl does, so all settings are passed in the file."""
    overriding = sorted(name for name, value in environ.items() if name.startswith("HELM_KUBE") and value)
    if overriding:
        raise KitError(f"helm would let {' and '.join(overriding)} override this context. Unset that.")
    arguments: JsonObject = {"kubeconfig": write_kubeconfig_file(settings)}
    arguments.update({option: "" for name, option in _HELM_FALLBACKS.items() if name in environ})
    if "K8S_AUTH_VERIFY_SSL" in environ:
        arguments["validate_certs"] = not settings["insecure_skip_tls_verify"]
    if "K8S_AUTH_CONTEXT" in environ:  # only if needed: some modules reject it together with the two TLS options
        arguments["context"] = get_context_name(settings)
    return arguments


def build_uri_arguments(settings: ResolvedSettings, api_path: str, environ: Mapping[str, str]) -> JsonObject:
    headers = build_request_headers(settings)
    if len(dict(headers)) < len(headers):
        raise KitError("ansible.builtin.uri cannot repeat a header, so it can impersonate only one group. Give one.")
    if settings["proxy_url"]:
        raise KitError(
            "ansible.builtin.uri takes no proxy as an argument. Set https_proxy in the task's environment, "
            "and give the lookup proxy_url=''. For a loopback server, also give the task use_proxy: true."
        )
    files = write_pem_files(settings)
    paths = {
        "ca_path": files.certificate_authority,
        "client_cert": files.client_certificate,
        "client_key": files.client_key,
    }
    arguments: JsonObject = {
        "url": split_userinfo(settings["server"])[1] + (f"/{api_path.lstrip('/')}" if api_path else ""),
        "headers": {name: encode_header_value(value) for name, value in headers},
        "validate_certs": not settings["insecure_skip_tls_verify"],
        "use_netrc": False,  # it would replace the header
        **{option: path for option, path in paths.items() if path},
    }
    if is_proxy_exempt(settings["server"], environ):
        arguments["use_proxy"] = False
    if "Authorization" in arguments["headers"]:
        arguments["unredirected_headers"] = ["Authorization"]
        # Never sent without url_username. It is a no_log option, so it masks the header in logs and results.
        arguments["url_password"] = arguments["headers"]["Authorization"].partition(" ")[2]
    return arguments


_PROXY_AUTH_VARIABLE = "K8S_AUTH_PROXY_HEADERS_PROXY_BASIC_AUTH"
_task_proxies: set[str] = set()  # Ansible runs each task in a process of its own


def build_k8s_arguments(
    settings: ResolvedSettings, environ: MutableMapping[str, str], *, allow_bypass: bool
) -> JsonObject:
    if settings["as_uid"] or settings["as_user_extra"]:
        raise KitError("kubernetes.core cannot send as-uid or as-user-extra. Drop them, or use format='path'.")
    if settings["as"] and not allow_bypass:
        raise KitError(
            f"The context {get_context_name(settings)!r} impersonates {settings['as']!r}, "
            "but kubernetes.core's k8s_exec and k8s_cp drop that and act with the real user's permissions. "
            "If no such task gets these arguments, or you accept that, "
            "give the lookup allow_impersonation_bypass=true. "
            "For helm's modules, use format='helm'."
        )
    proxy = _build_proxy_arguments(settings, environ)
    _export_proxy_credentials(settings, environ)
    # An empty proxy-url also disables the task environment's proxy, without an argument that helm modules reject.
    is_direct = not proxy and is_proxy_exempt(settings["server"], {})
    kubeconfig = write_kubeconfig_file(settings, {"proxy-url": ""} if is_direct else None)
    return {
        "kubeconfig": kubeconfig,
        "context": get_context_name(settings),
        **_build_environment_overrides(settings, environ),
        **proxy,
    }


def _build_environment_overrides(settings: ResolvedSettings, environ: Mapping[str, str]) -> JsonObject:
    """Set options that would otherwise default to their K8S_AUTH_ variables, even those that the lookup ignored."""
    files = write_pem_files(settings)
    overrides = {
        "server": ("host", split_userinfo(settings["server"])[1]),
        "certificate-authority": ("ca_cert", files.certificate_authority),
        "insecure-skip-tls-verify": ("validate_certs", not settings["insecure_skip_tls_verify"]),
        "proxy-url": ("proxy", ""),
        "client-certificate": ("client_cert", files.client_certificate),
        "client-key": ("client_key", files.client_key),
        "token": ("api_key", ""),
        "username": ("username", ""),
        "password": ("password", ""),
        "as": ("impersonate_user", encode_header_value(settings["as"])),
        "as-groups": ("impersonate_groups", [encode_header_value(group) for group in settings["as_groups"]]),
    }
    overridden_keys = {key for kind in REFERENCES for key in find_set_variables(kind, environ)}
    if settings["as"]:
        overridden_keys |= {"as", "as-groups"}  # the Python client ignores them in a kubeconfig
    if files.client_certificate and overridden_keys >= {"server", "client-certificate", "client-key"}:
        # Given these three, kubernetes.core does not open the kubeconfig.
        if settings["tls_server_name"] not in ("", get_url_host(settings["server"])):
            raise KitError(
                "With K8S_AUTH_HOST and the variables for a certificate and its key, kubernetes.core would ignore "
                "this context's tls-server-name. Unset K8S_AUTH_HOST."
            )
        overridden_keys.add("certificate-authority" if files.certificate_authority else "insecure-skip-tls-verify")
    return dict(override for key, override in overrides.items() if key in overridden_keys)


def _build_proxy_arguments(settings: ResolvedSettings, environ: Mapping[str, str]) -> JsonObject:
    userinfo, address = split_userinfo(settings["proxy_url"])
    if address.startswith("socks5:"):
        if userinfo:
            raise KitError("kubernetes.core would show a SOCKS proxy's password. Run kubectl with format='path'.")
        address = address.replace("socks5", "socks5h", 1)  # as in Go, the proxy resolves the server's name
    if address:  # clients before 37 ignore the kubeconfig's proxy-url, and all let NO_PROXY override it
        return {"proxy": address, "no_proxy": ""}
    host = get_url_host(settings["server"])
    proxied = any(environ.get(name) or environ.get(name.lower()) for name in ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"))
    exempt = host in (environ.get("no_proxy") or environ.get("NO_PROXY", "")).split(",")
    return {"no_proxy": host} if proxied and not exempt and is_proxy_exempt(settings["server"], {}) else {}


def _export_proxy_credentials(settings: ResolvedSettings, environ: MutableMapping[str, str]) -> None:
    """Set a variable that the module inherits, since the Python client ignores userinfo in the proxy URL."""
    proxy = select_proxy(settings["server"], settings["proxy_url"], environ)
    if not proxy or multiprocessing.parent_process() is None:  # in the main process, every task would inherit it
        return
    userinfo = split_userinfo(settings["proxy_url"])[0]
    _task_proxies.add(proxy if userinfo else split_userinfo(proxy)[1])
    if len(_task_proxies) > 1 and any(split_userinfo(proxy_url)[0] for proxy_url in _task_proxies):
        raise KitError(
            "kubernetes.core would send one proxy's login to every proxy that this task uses. "
            f"Give the context {get_context_name(settings)!r} a task of its own, or loop with include_tasks."
        )
    if userinfo:
        environ[_PROXY_AUTH_VARIABLE] = encode_header_value(unquote(userinfo if ":" in userinfo else f"{userinfo}:"))

"""The credentials lookup: validate the arguments, resolve each context and format the results."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from ansible.utils.display import Display

from ...module_utils._errors import KitError, format_names
from ...module_utils._kubeconfig.paths import is_glob, match_patterns
from ...module_utils._kubeconfig.redaction import redact_url
from ...module_utils._kubeconfig.schema import FIELDS, JsonObject
from ...module_utils._kubeconfig.urls import split_userinfo
from ...module_utils._pki.jwt import format_rfc3339, get_token_expiry, parse_timestamp
from ...module_utils._pki.pem import parse_pem_blocks
from ...module_utils._specs.argument_specs import FALSE_BY_DEFAULT, TEXT_OPTION, build_field_options
from .._ansible.controller_files import ControllerFiles
from .._ansible.lookup_environment import get_local_task_environment
from .._ansible.values import as_ansible_error, convert_to_native, mask_secrets
from .._options.entries import build_patch
from .._options.validation import parse_string, validate_options
from . import resolver
from .environment import override_environment
from .resolver import Resolver

if TYPE_CHECKING:
    from ...module_utils._kubeconfig.workspace import Workspace
    from .resolver import LookupRequest, ResolvedSettings

_LOOKUP_NAME = "kubeconfig.kit.credentials"
_FIELDS = {
    kind: {key: field for key, field in fields.items() if key != "extensions"} for kind, fields in FIELDS.items()
}
OPTIONS: JsonObject = {
    "kubeconfig": {"type": "raw"},
    "format": {"type": "str", "choices": ["details", "k8s", "helm", "uri", "path"], "default": "details"},
    "api_path": TEXT_OPTION,
    "strict": FALSE_BY_DEFAULT,
    "allow_exec": FALSE_BY_DEFAULT,
    "allow_impersonation_bypass": FALSE_BY_DEFAULT,
    "timeout": {"type": "float", "default": 30},
    **{name: option for fields in _FIELDS.values() for name, option in build_field_options(fields).items()},
}


def run_lookup(terms: list[Any], arguments: JsonObject, loader: Any, variables: JsonObject) -> list[Any]:
    with as_ansible_error():
        task_environment = get_local_task_environment(loader, variables)
        patterns = [parse_string(term, f"{_LOOKUP_NAME}: the context's name") for term in convert_to_native(terms)]
        options = convert_to_native(arguments)
        if options.get("context") is not None:  # kubernetes.core's option name
            patterns.append(parse_string(options["context"], f"{_LOOKUP_NAME}: context"))
        options.pop("context", None)
        files = ControllerFiles(loader, list(variables.get("ansible_search_path", [])))
        with override_environment(task_environment, loader.get_basedir()):
            return _build_results(patterns, options, files, loader.get_basedir())


def lookup_context(context: str | None, arguments: JsonObject, files: ControllerFiles, base_directory: str) -> Any:
    """Return the result for `context`, or for the current context if it is None."""
    [result] = _build_results([] if context is None else [context], arguments, files, base_directory)
    return result


def _build_results(
    patterns: list[str], arguments: JsonObject, files: ControllerFiles, base_directory: str
) -> list[Any]:
    """Paths in `arguments` are relative to `base_directory`."""
    if "" in patterns:  # most often an unset variable, and the current context would be another cluster
        raise KitError(f"{_LOOKUP_NAME}: the context's name is empty. Give one, or no term for the current context.")
    options = validate_options(arguments, OPTIONS, _LOOKUP_NAME)
    call: LookupRequest = {
        "fields": {
            kind: _expand_home_paths(build_patch(options, fields, _LOOKUP_NAME), kind)
            for kind, fields in _FIELDS.items()
        },
        "base_directory": base_directory,
        "names_kubeconfig": "kubeconfig" in options,
        "strict": options["strict"],
        "allow_exec": options["allow_exec"],
        "timeout": options["timeout"],
    }
    workspace = resolver.load_workspace(options.get("kubeconfig"), files, base_directory)
    for warning in workspace.warnings:
        Display().warning(warning)
    if patterns:
        resolver.require_listed_file(workspace, call)
    contexts = _match_contexts(patterns, workspace) or [""]
    return [
        _format_result(_resolve_settings(Resolver(name, call, workspace, os.environ, files.read)), options)
        for name in contexts
    ]


def _expand_home_paths(patch: JsonObject, kind: str) -> JsonObject:
    return {key: os.path.expanduser(value) if FIELDS[kind][key].inline else value for key, value in patch.items()}


def _match_contexts(patterns: list[str], workspace: Workspace) -> list[str]:
    """Return context names in the order of `patterns`. A glob adds its new matches in file order."""
    if not any(map(is_glob, patterns)):
        return patterns
    names = [name for name in workspace.list_names("context") if name]
    matched = match_patterns(names, patterns)
    contexts: list[str] = []
    for pattern in patterns:
        if not is_glob(pattern):
            contexts.append(pattern)
        elif matched[pattern]:
            seen = set(contexts)
            contexts += [name for name in matched[pattern] if name not in seen]
        else:  # in module_defaults, an empty result would make the task use the current context
            raise KitError(f"{_LOOKUP_NAME}: {pattern!r} matches no context. There are: {format_names(names)}.")
    return contexts


def _resolve_settings(resolver: Resolver) -> ResolvedSettings:
    settings = resolver.resolve()
    for warning in resolver.warnings:
        Display().warning(warning)
    mask_secrets(
        [settings["token"], settings["password"], settings["client_key"], split_userinfo(settings["proxy_url"])[0]],
        [
            settings["context"],
            settings["cluster"],
            settings["user"],
            settings["namespace"],
            redact_url(settings["server"]),
        ],
    )
    authority = settings["certificate_authority"]
    has_certificate = any(block.label == "CERTIFICATE" and block.body for block in parse_pem_blocks(authority))
    if authority and settings["method"] != "none" and not has_certificate:
        raise KitError(f"{settings['sources']['certificate_authority']['from']} holds no PEM certificate. Replace it.")
    settings["expires"] = _compute_expiry(settings)
    return settings


def _compute_expiry(settings: ResolvedSettings) -> str:
    """Return the earliest expiry of the credentials. Raise KitError if the certificate and key do not match."""
    expiry_times = [get_token_expiry(settings["token"]), parse_timestamp(settings["expires"])]
    if settings["client_certificate"]:
        from ...module_utils._pki.keys import require_key_pair

        origin = settings["sources"]["client_certificate"]["from"]
        expiry_times.append(require_key_pair(settings["client_certificate"], settings["client_key"], origin).not_after)
    known_times = [expiry_time for expiry_time in expiry_times if expiry_time is not None]
    return format_rfc3339(min(known_times)) if known_times else ""


def _format_result(settings: ResolvedSettings, options: JsonObject) -> ResolvedSettings | JsonObject | str:
    output_format = options["format"]
    if output_format == "details":
        return settings
    if output_format == "k8s":
        from .formats import build_k8s_arguments

        return build_k8s_arguments(settings, os.environ, allow_bypass=options["allow_impersonation_bypass"])
    from . import formats

    if output_format == "uri":
        return formats.build_uri_arguments(settings, options.get("api_path", ""), os.environ)
    return (
        formats.build_helm_arguments(settings, os.environ)
        if output_format == "helm"
        else formats.write_kubeconfig_file(settings)
    )

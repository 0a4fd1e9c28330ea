"""Fetch only the Secrets that a source selects, because their namespace may also contain cluster signing keys."""

from __future__ import annotations

import contextlib
import re
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from ...module_utils._auth.credentials import PluginNotAllowedError
from ...module_utils._errors import KitError, format_names
from ...module_utils._http.client import Client, Resource
from ...module_utils._http.errors import ApiError
from ...module_utils._kubeconfig.document import get_mapping, get_string
from ...module_utils._kubeconfig.paths import is_glob
from ...module_utils._kubeconfig.urls import get_url_host, is_loopback
from ...module_utils._sources.bundle import check_missing_names, create_empty_bundle
from ...module_utils._sources.reader import apply_source_options, build_source_document
from ...module_utils._threads import map_in_threads
from .connection import build_bundle_settings
from .secret_formats import get_secret_labels, is_signing_key_secret, parse_secret_kubeconfig, require_external_address
from .untrusted import mark_file_references_invalid

if TYPE_CHECKING:
    from ...module_utils._http.settings import ConnectionSettings
    from ...module_utils._sources.models import ReaderContext, SecretOptions, Source, SourceDocument

SET_LABEL = "kubeconfig.kit/set"  # on the Secrets that this collection writes, which must not be read as sources
_MAX_THREADS = 16


def fetch_kubeconfigs(
    source: Source,
    management_documents: list[SourceDocument],
    reader_context: ReaderContext,
    *,
    has_server_override: bool,
) -> list[SourceDocument]:
    """For a glob, each result has its Secret's name as `part`, and an invalid one has `read_error`."""
    secret_options, timeout = source["secret"], source.get("timeout", reader_context.timeout)
    settings = _build_management_settings(source, management_documents, reader_context, timeout)
    resource = Resource("v1", "secrets", secret_options["namespace"])
    is_local = is_loopback(get_url_host(settings["server"]))
    connection_errors: list[ApiError] = []

    def format_label(name: str) -> str:
        return f"Secret {secret_options['namespace']}/{name}"

    def fetch_kubeconfig(name: str) -> SourceDocument:
        if connection_errors:  # otherwise every remaining request would wait for the timeout
            raise connection_errors[0]
        try:
            secret = client.call("get", resource, name)
        except ApiError as error:
            if not error.code:
                connection_errors.append(error)
            if error.code == 404 and error.reason == "NotFound":
                raise KitError(f"There is no {format_label(name)}. Check its name and namespace.") from None
            raise
        if SET_LABEL in get_secret_labels(secret):
            raise KitError(f"{format_label(name)} has the label {SET_LABEL}, so it is an export. Name another Secret.")
        document = build_source_document(
            parse_secret_kubeconfig(secret, secret_options.get("key", ""), format_label(name)),
            _extract_stem(name, secret_options["name"]),
        )
        mark_file_references_invalid(document["bundle"])
        if not has_server_override:
            require_external_address(secret, document, is_management_local=is_local)
        return document

    with contextlib.closing(Client(settings, timeout, environment=reader_context.environment)) as client:
        names = _list_secret_names(client, resource, secret_options)
        if not is_glob(secret_options["name"]):
            return [fetch_kubeconfig(names[0])]
        results = map_in_threads(fetch_kubeconfig, names, _MAX_THREADS)
    if connection_errors:
        raise connection_errors[0]
    kubeconfigs = []
    for name, result in zip(names, results, strict=True):
        document = _build_failed_document(format_label(name), result) if isinstance(result, KitError) else result
        document["part"], document["stem"] = name, _extract_stem(name, secret_options["name"])
        kubeconfigs.append(document)
    return kubeconfigs


def _build_failed_document(label: str, error: KitError) -> SourceDocument:
    return {"label": label, "stem": "", "identity": "", "bundle": create_empty_bundle(), "read_error": str(error)}


def _build_management_settings(
    source: Source, management_documents: list[SourceDocument], reader_context: ReaderContext, timeout: float
) -> ConnectionSettings:
    if len(management_documents) != 1:
        raise KitError(
            f"Its path matches {len(management_documents)} files, but the management "
            "kubeconfig must be one file. Name that file."
        )
    label = management_documents[0]["label"]
    bundle = apply_source_options(
        management_documents[0]["bundle"], {}, label, management_documents[0].get("host_address", "")
    )
    contexts = bundle["context"]
    default_contexts = [name for name, entry in contexts.items() if entry.get("current") or len(contexts) == 1]
    context = source["secret"].get("context") or next(iter(default_contexts), "")
    if not context:
        raise KitError(f"{label} has no current context. Set context in secret to one of: {format_names(contexts)}.")
    if context not in contexts:
        raise KitError(
            check_missing_names(contexts, [context], label) or "context in secret takes a name, and no glob."
        )
    allow_exec = source["allow_exec"] or source["secret"]["allow_exec"]
    try:
        return build_bundle_settings(
            bundle, context, allow_exec=allow_exec, timeout=timeout, environment=reader_context.environment
        )
    except PluginNotAllowedError as error:
        hint = "" if allow_exec else " Under secret, allow_exec applies only to the management kubeconfig."
        raise KitError(f"{error}{hint}") from None


def _list_secret_names(client: Client, resource: Resource, secret_options: SecretOptions) -> list[str]:
    """A literal name without a selector needs no `list` permission."""
    pattern, selector = secret_options["name"], secret_options.get("selector", "")
    if not (is_glob(pattern) or selector):
        return [pattern]
    secrets = client.list_objects(resource, metadata_only=True, **({"labelSelector": selector} if selector else {}))
    by_name = {get_string(get_mapping(secret, "metadata"), "name"): secret for secret in secrets}
    names = [
        name
        for name, secret in sorted(by_name.items())
        if re.fullmatch(r"[a-z0-9][a-z0-9.-]*", name) and fnmatchcase(name, pattern)
        if SET_LABEL not in get_secret_labels(secret) and not is_signing_key_secret(secret)
    ]
    if not names:  # a nonexistent namespace gives an empty list, which must not cause pruning
        qualifier = " with that selector" if selector else ""
        raise KitError(
            f"No Secret{qualifier} in the namespace {resource.namespace!r} matches {pattern!r}. Check both names."
        )
    return names


def _extract_stem(name: str, pattern: str) -> str:
    """Return the shortest match of the first `*` in `pattern`, or else `name`."""
    before, star, after = pattern.partition("*")
    start = len(re.sub(r"\[.+?\]", "?", before))
    end_offsets = (end for end in range(start + 1, len(name) + 1) if star and fnmatchcase(name[end:], after))
    return name[start : next(end_offsets, start)] or name

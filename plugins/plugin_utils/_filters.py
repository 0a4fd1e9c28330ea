"""The filter implementations. Each accepts a kubeconfig as a string or a dict."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, cast

from ansible.utils.display import Display

from ..module_utils._errors import KitError
from ..module_utils._kubeconfig.document import create_empty_document, get_string
from ..module_utils._kubeconfig.redaction import redact_document
from ..module_utils._kubeconfig.schema import REFERENCES, SECTIONS, JsonObject
from ..module_utils._kubeconfig.workspace import EditableDocument, Workspace
from ..module_utils._merge.edit import MergeOptions
from ..module_utils._merge.merge import merge_into_workspace
from ..module_utils._sources.bundle import check_unmatched_globs, filter_bundle
from ..module_utils._sources.models import Bundle, Source
from ..module_utils._sources.reader import apply_source_options, extract_source_entries
from ..module_utils._specs.argument_specs import ON_CONFLICT, SOURCE
from ..module_utils._yaml.dumper import to_yaml
from ._ansible.values import as_ansible_error, convert_to_native
from ._options.validation import parse_string_list, validate_options
from ._source_readers.loader import check_server_options
from ._source_readers.readers import parse_content

_INPUT_LABEL = "the filter's input"
_UNSET = object()
_RENAME_SPEC = {key: SOURCE[key] for key in ("name", "prefix", "server", "server_host", "tls_server_name", "namespace")}


def _wrap_filter(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call_filter(*arguments: Any, **options: Any) -> Any:
        with as_ansible_error():
            return function(*convert_to_native(arguments), **convert_to_native(options))

    return call_filter


def _parse_document(config: Any, label: str = _INPUT_LABEL) -> JsonObject:
    document = parse_content(config, label).require_unambiguous()
    return {
        **(document or create_empty_document()),
        **{section: document.get(section) or [] for section in SECTIONS.values()},
    }


def _extract_bundle(document: JsonObject) -> Bundle:
    EditableDocument(document, _INPUT_LABEL).require_unique_names()
    return extract_source_entries(document, _INPUT_LABEL)


def _replace_entries(document: JsonObject, bundle: Bundle) -> JsonObject:
    result = dict(document)
    for kind, section in SECTIONS.items():
        result[section] = [{"name": name, kind: source_entry["body"]} for name, source_entry in bundle[kind].items()]
    result["current-context"] = next(
        (name for name, source_entry in bundle["context"].items() if source_entry.get("current")), ""
    )
    return result


@_wrap_filter
def parse(config: Any) -> JsonObject:
    return _parse_document(config)


@_wrap_filter
def render(config: Any) -> str:
    return to_yaml(_parse_document(config))


@_wrap_filter
def redact(config: Any) -> JsonObject:
    return redact_document(_parse_document(config))


@_wrap_filter
def select(config: Any, contexts: Any) -> JsonObject:
    if contexts in ("", None):  # most often an unset variable
        raise KitError("kubeconfig.kit.select: contexts is empty. Give names or globs, or [] to keep no context.")
    document, patterns = _parse_document(config), parse_string_list(contexts, "kubeconfig.kit.select: contexts")
    available = _extract_bundle(document)
    bundle = filter_bundle(available, patterns, strict_in=_INPUT_LABEL)
    for name, source_entry in bundle["context"].items():
        for kind in REFERENCES:
            target = get_string(source_entry["body"], kind)
            if target and target not in bundle[kind]:
                raise KitError(
                    f"{_INPUT_LABEL}: context {name!r} names the {kind} {target!r}, which does not exist. "
                    "Add it, or leave the context out."
                )
    for warning in check_unmatched_globs(available["context"], patterns, _INPUT_LABEL):
        Display().warning(warning)
    return _replace_entries(document, bundle)


@_wrap_filter
def rename(config: Any, name: Any = _UNSET, **arguments: Any) -> JsonObject:
    if name is not _UNSET:
        arguments["name"] = name
    options = validate_options(arguments, _RENAME_SPEC, "kubeconfig.kit.rename")
    error = check_server_options(options) if any(options.values()) else "give name or prefix"
    if error:
        raise KitError(f"kubeconfig.kit.rename: {error}.")
    document = _parse_document(config)
    return _replace_entries(
        document, apply_source_options(_extract_bundle(document), cast(Source, options), _INPUT_LABEL)
    )


@_wrap_filter
def merge(configs: Any, *extra_configs: Any, **arguments: Any) -> JsonObject:
    options = validate_options(arguments, {"on_conflict": ON_CONFLICT}, "kubeconfig.kit.merge")
    inputs = [
        config
        for argument in (configs, *extra_configs)
        for config in (argument if isinstance(argument, list) else [argument])
    ]
    documents = [_parse_document(config, f"input {number}") for number, config in enumerate(inputs or [{}], 1)]
    workspace = Workspace([EditableDocument(documents[0], "the merge of the earlier inputs", "")])
    merge_options: MergeOptions = {"managed_by": "", "prune": False, "on_conflict": options["on_conflict"]}
    for number, document in enumerate(documents[1:], 2):
        merge_into_workspace(
            workspace, merge_options, extract_source_entries(document, f"input {number}"), _reject_file_read
        )
    # As in kubectl, the first input that sets a current context decides, wherever that context is defined.
    workspace.set_current_context(
        next(filter(None, (get_string(document, "current-context") for document in documents)), "")
    )
    return workspace.default.build_document()


def _reject_file_read(path: str, _named_in: str) -> bytes:
    raise KitError(f"{path} cannot be read by a filter.")

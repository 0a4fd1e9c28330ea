"""Read a source's kubeconfigs into bundles on the machine that has them, and apply the source's options on any."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING

from .._errors import KitError, format_names
from .._kubeconfig.document import get_entry_name, get_mapping, get_string, replace_string, resolve_relative_path
from .._kubeconfig.patch import FileReader, embed_files
from .._kubeconfig.paths import is_glob, is_likely_content
from .._kubeconfig.schema import FIELDS, KINDS, PATH, REFERENCES, SECTIONS, JsonObject
from .._kubeconfig.urls import get_url_host, is_loopback, is_plain_http, replace_url_host
from .._kubeconfig.validation import NOT_A_MAPPING_MESSAGE, list_entry_errors, list_pem_errors, require_no_errors
from .._kubeconfig.workspace import EditableDocument
from .._yaml.document import ParsedKubeconfig
from .bundle import check_unmatched_globs, create_empty_bundle, filter_bundle, filter_names, merge_bundles
from .models import STEM_PLACEHOLDER
from .truncation import TruncationDetector

if TYPE_CHECKING:
    from .models import Bundle, Source, SourceDocument, SourceEntry, SourceFiles

NO_PROXY = "none"


def extract_source_entries(document: JsonObject, label: str) -> Bundle:
    document = _assign_missing_names(document)
    draft = EditableDocument(document, label)
    bundle: Bundle = {
        kind: {name: {"body": body, "origin": label} for name, body in draft.iter_entries(kind) if name}
        for kind in KINDS
    }
    for name, entry in bundle["context"].items():
        if name == document.get("current-context"):
            entry["current"] = True
    mark_missing_references(bundle)
    duplicate_error = "the name occurs more than once in that source; delete or rename one"
    for entries, error in (
        (draft.list_malformed_entries(), NOT_A_MAPPING_MESSAGE),
        (draft.list_duplicates(), duplicate_error),
    ):
        for kind, name in entries:
            if name:
                bundle[kind][name]["validation_error"] = error
    return bundle


def mark_missing_references(bundle: Bundle) -> None:
    """A reference resolved outside the source could pair one source's credential with another's server."""
    for entry in bundle["context"].values():
        for kind in REFERENCES:
            target = get_string(entry["body"], kind)
            if target not in bundle[kind] and (target or kind == "cluster"):
                error = f"its {kind} {target!r} is not in that source; add it there, or leave the context out"
                entry.setdefault("validation_error", error)


def _assign_missing_names(document: JsonObject) -> JsonObject:
    """kubectl accepts an empty name, but an entry in a merged file needs a non-empty one."""
    items = {kind: document.get(section) or [] for kind, section in SECTIONS.items()}
    unnamed = {
        kind: [item for item in items[kind] if get_mapping(item, kind) and not get_entry_name(item)] for kind in KINDS
    }
    if not any(unnamed.values()):
        return document
    cluster = get_string(get_mapping(unnamed["context"][0], "context"), "cluster") if unnamed["context"] else ""
    names = {kind: _generate_unique_name(cluster or "default", items[kind]) for kind in KINDS if unnamed[kind]}
    result = dict(document)
    for kind, name in names.items():
        result[SECTIONS[kind]] = [{**item, "name": name} if item in unnamed[kind] else item for item in items[kind]]
    if "context" in names and not document.get("current-context"):
        result["current-context"] = names["context"]
    result["contexts"] = [_fill_empty_references(item, names) for item in result.get("contexts") or ()]
    return result


def _generate_unique_name(name: str, items: list[JsonObject]) -> str:
    used_names = set(map(get_entry_name, items))
    while name in used_names:
        name += "-unnamed"
    return name


def _fill_empty_references(item: JsonObject, names: dict[str, str]) -> JsonObject:
    body = get_mapping(item, "context")
    references = {kind: names[kind] for kind in REFERENCES if kind in names and not body.get(kind)}
    return {**item, "context": {**body, **references}} if body else item


def make_body_portable(kind: str, body: JsonObject, directory: str, read: FileReader | None) -> JsonObject:
    """Return `body` independent of `directory`: with files embedded if `read` is set, or else with absolute paths."""
    body = embed_files(kind, body, directory, read) if read else dict(body)
    for key, field in FIELDS[kind].items():
        if field.type == PATH and get_string(body, key):
            body[key] = resolve_relative_path(body[key], directory)
    command = get_string(get_mapping(body, "exec"), "command")
    if os.sep in command:
        body["exec"] = {**body["exec"], "command": resolve_relative_path(command, directory)}
    return body


def require_valid_entries(bundle: Bundle) -> None:
    for kind in KINDS:
        for name, entry in bundle[kind].items():
            errors = (
                [entry["validation_error"]] if "validation_error" in entry else list_entry_errors(kind, entry["body"])
            )
            require_no_errors(f"{entry['origin']}: {kind} {name!r}", errors)


def apply_source_options(bundle: Bundle, source: Source, label: str, host_address: str = "") -> Bundle:
    """Apply a source's contexts, names, server and namespace. `host_address` replaces a loopback address."""
    bundle = filter_bundle(bundle, source.get("contexts"), strict_in=label)
    name, prefix, previous_name = source.get("name"), source.get("prefix") or "", source.get("rename_from")
    if name or previous_name:
        if len(bundle["context"]) != 1:
            raise KitError(
                f"{label}: {'name' if name else 'rename_from'} needs exactly one context, and the source has "
                f"{format_names(bundle['context'])}. Choose one with contexts, or use prefix."
            )
        bundle = filter_bundle(bundle, list(bundle["context"]))
    _require_one_server(bundle, source, label)
    result = create_empty_bundle()
    for kind in KINDS:
        for old_name, original in bundle[kind].items():
            entry = result[kind][prefix + (name or old_name)] = original.copy()
            if previous_name and previous_name != (name or old_name):
                entry["previous_name"] = prefix + previous_name
            if kind == "cluster":
                entry["body"] = _override_server(entry["body"], source, host_address)
            elif kind == "context":
                body = entry["body"] = dict(entry["body"])
                body.update({key: prefix + (name or body[key]) for key in REFERENCES if get_string(body, key)})
                if "namespace" in source:
                    entry["has_explicit_namespace"] = True
                    entry["body"] = replace_string(body, "namespace", source["namespace"])
    return result


def _require_one_server(bundle: Bundle, source: Source, label: str) -> None:
    replaces_url = source.get("server") or source.get("issuer_server")
    if not (replaces_url or source.get("server_host")):
        return
    servers = {get_string(entry["body"], "server") for entry in bundle["cluster"].values()}
    replaced = servers if replaces_url else set(map(get_url_host, servers))
    if len(replaced) > 1:
        raise KitError(
            f"{label}: the clusters {format_names(bundle['cluster'])} are on different servers, so one server, "
            "server_host or issuer_server cannot apply to all of them. Narrow the source with contexts."
        )


def _override_server(cluster: JsonObject, source: Source, host_address: str) -> JsonObject:
    server = get_string(cluster, "server")
    original_host = get_url_host(server)
    host = source.get("server_host", "").strip("[]") or (host_address if is_loopback(original_host) else "")
    if source.get("server"):
        cluster = {**cluster, "server": source["server"]}
    elif host and original_host and host != original_host:
        cluster = {**cluster, "server": replace_url_host(server, host)}
        if not cluster.get("tls-server-name") and not is_plain_http(server):
            cluster["tls-server-name"] = original_host  # known to be in the server's certificate
    if "tls_server_name" in source:
        cluster = replace_string(cluster, "tls-server-name", source["tls_server_name"])
    return apply_client_proxy(cluster, source)


def apply_client_proxy(cluster: JsonObject, source: Source) -> JsonObject:
    if "proxy_url" not in source:
        return cluster
    return replace_string(cluster, "proxy-url", "" if source["proxy_url"] == NO_PROXY else source["proxy_url"])


def read_files(source: Source, files: SourceFiles) -> list[SourceDocument]:
    """For a source with a `path`."""
    kubeconfigs: list[SourceDocument] = []
    for path in files.find_paths(source["path"]):
        label = source["label"]
        if is_glob(source["path"]):
            label = f"{source['host']}:{path}" if source.get("host") else path
        parsed = ParsedKubeconfig(files.read(path), label)
        bundle = build_portable_bundle(parsed, os.path.dirname(path), path, files, embed=source["embed"])
        stem = os.path.splitext(os.path.basename(path))[0]
        kubeconfigs.append({"label": label, "stem": stem, "identity": files.get_identity(path), "bundle": bundle})
    return kubeconfigs


def build_portable_bundle(
    parsed: ParsedKubeconfig, directory: str, path: str, files: SourceFiles, *, embed: bool
) -> Bundle:
    """Embed referenced files, or make their paths absolute. `path` is that of the kubeconfig, or "" for none."""
    bundle = _extract_complete_bundle(parsed)
    read = functools.partial(files.read, named_in=path) if embed else None
    for kind in REFERENCES:
        for name, entry in bundle[kind].items():
            _resolve_entry_paths(kind, name, entry, directory, files, read)
    _mark_invalid_pem(bundle)
    return bundle


def build_source_document(parsed: ParsedKubeconfig, stem: str = "") -> SourceDocument:
    """For a kubeconfig that is not a file. The files that it references are never read."""
    bundle = _extract_complete_bundle(parsed)
    _mark_invalid_pem(bundle)
    return {"label": parsed.label, "stem": stem, "identity": "", "bundle": bundle}


def _extract_complete_bundle(parsed: ParsedKubeconfig) -> Bundle:
    """Rejects an incomplete source, because its missing entries would be pruned."""
    label = parsed.label
    bundle = extract_source_entries(parsed.require_unambiguous(), label)
    extra_document_error = parsed.check_second_document()
    if extra_document_error:
        raise KitError(extra_document_error)
    if not any(bundle.values()):
        raise KitError(f"{label} holds no clusters, users or contexts. Check the path, or drop this source.")
    detector = TruncationDetector(parsed)
    reason = detector.detect_truncation()
    if reason:
        raise KitError(f"{label} appears truncated, so fetch it again: {reason}.")
    if detector.ends_mid_line and detector.kind and detector.name in bundle[detector.kind]:
        bundle[detector.kind][detector.name]["ends_mid_line"] = True
    return bundle


def _resolve_entry_paths(
    kind: str, name: str, entry: SourceEntry, directory: str, files: SourceFiles, read: FileReader | None
) -> None:
    try:
        entry["body"] = make_body_portable(kind, entry["body"], directory, read)
    except KitError as error:
        entry["validation_error"] = str(error).rstrip(".")
        return
    missing = [
        f"its {key} {entry['body'][key]}"
        for key, field in FIELDS[kind].items()
        if field.type == PATH and _is_missing_file(get_string(entry["body"], key), files)
    ]
    if missing:
        entry["warning"] = (
            f"{entry['origin']}: {kind} {name!r}: there is no file at {' or '.join(missing)}. "
            "kubectl needs it at that path on the machine where the entry is used."
        )


def _mark_invalid_pem(bundle: Bundle) -> None:
    for kind in REFERENCES:
        for entry in bundle[kind].values():
            errors = list_pem_errors(kind, entry["body"])
            if errors:
                entry.setdefault("validation_error", "; ".join(errors))


def _is_missing_file(path: str, files: SourceFiles) -> bool:
    return bool(path) and not is_likely_content(path) and not files.exists(path)


def build_source_bundle(source: Source, kubeconfigs: list[SourceDocument]) -> Bundle:
    if "read_error" in kubeconfigs[0]:
        raise KitError(kubeconfigs[0]["read_error"])
    bundles = [
        apply_source_options(document["bundle"], options, document["label"], document.get("host_address", ""))
        for document, options in _build_options_by_file(source, kubeconfigs)
    ]
    try:
        bundle = merge_bundles(bundles)
    except KitError as error:
        raise KitError(
            f"{error} For the files of one glob, put {STEM_PLACEHOLDER} in it, as in prefix: '{STEM_PLACEHOLDER}-'."
        ) from None
    for by_name in bundle.values():
        for entry in by_name.values():
            entry["source"] = source["id"]
    return bundle


def collect_source_warnings(source: Source, kubeconfigs: list[SourceDocument]) -> list[str]:
    """Return the warnings about the entire source. Those about one entry are in its `warning` key."""
    return check_unmatched_globs(list_context_names(kubeconfigs), source.get("contexts"), source["label"])


def list_context_names(kubeconfigs: list[SourceDocument]) -> list[str]:
    return list(dict.fromkeys(name for document in kubeconfigs for name in document["bundle"]["context"]))


def _build_options_by_file(source: Source, kubeconfigs: list[SourceDocument]) -> list[tuple[SourceDocument, Source]]:
    """With several files, `contexts` is narrowed to those in each file, and a file with none of them is skipped."""
    if len(kubeconfigs) == 1 or source.get("contexts") is None:
        return [(document, substitute_stem(source, document)) for document in kubeconfigs]
    selected_names = set(filter_names(list_context_names(kubeconfigs), source["contexts"], strict_in=source["label"]))
    result = []
    for document in kubeconfigs:
        options = substitute_stem(source, document)
        options["contexts"] = [name for name in document["bundle"]["context"] if name in selected_names]
        if options["contexts"]:
            result.append((document, options))
    return result


def substitute_stem(source: Source, document: SourceDocument) -> Source:
    options = source.copy()
    for key in ("name", "prefix", "rename_from", "server", "server_host", "tls_server_name", "issuer_server"):
        if key in source and STEM_PLACEHOLDER in source[key]:
            if not document["stem"]:
                raise KitError(
                    f"{document['label']} has no file name for {STEM_PLACEHOLDER} in its {key}. Use a literal value."
                )
            options[key] = source[key].replace(STEM_PLACEHOLDER, document["stem"])
    return options

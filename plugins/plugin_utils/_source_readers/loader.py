"""Validate, label and read a task's `sources` on the controller, and resolve name conflicts between them.

A name that the play declares has precedence over one from a source's content. A source that matches several Secrets
is split into one source per Secret, so that each can fail independently.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar, cast

from ansible.errors import AnsibleError

from ...module_utils._errors import KitError, call_and_capture_errors
from ...module_utils._kubeconfig.document import get_string
from ...module_utils._kubeconfig.markers import is_equivalent_entry
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._kubeconfig.urls import get_url_host, is_loopback, is_url, replace_url_host, split_userinfo
from ...module_utils._kubeconfig.validation import check_server_url
from ...module_utils._sources.bundle import Key, filter_names
from ...module_utils._sources.models import (
    Bundle,
    ReaderContext,
    Source,
    SourceDocument,
    build_part_id,
    get_declared_contexts,
)
from ...module_utils._sources.reader import (
    NO_PROXY,
    build_source_bundle,
    list_context_names,
    read_files,
    require_valid_entries,
    substitute_stem,
)
from ...module_utils._specs.argument_specs import FALSE_BY_DEFAULT, SOURCE, TEXT_OPTION, NonEmptyOption
from ...module_utils._text import replace_unprintable
from .._ansible.controller_files import ControllerFiles
from .._ansible.run_store import get_run_path
from .._options.entries import LOGIN, build_login_user
from .readers import READERS, get_reader


class _Definition(NamedTuple):
    rank: tuple[bool, bool]  # whether the play declares the name, and whether the source is trusted
    source_index: int
    origin: str
    body: JsonObject | None  # None if its source is unavailable


def find_source_conflicts(sources: list[tuple[Source, Bundle | None]]) -> dict[int, str]:
    """Return the error of each failing source, by index. An unavailable source reserves its declared names."""
    definitions: dict[Key, list[_Definition]] = {}
    for index, (source, bundle) in enumerate(sources):
        for key, definition in _iter_definitions(index, source, bundle):
            definitions.setdefault(key, []).append(definition)
    errors: dict[int, str] = {}
    for (kind, name), candidates in definitions.items():
        for candidate in candidates:
            other = next((other for other in candidates if _has_precedence(kind, other, candidate)), None)
            if other:
                first, second = sorted([candidate, other], key=lambda item: item.source_index)
                errors.setdefault(
                    candidate.source_index,
                    f"{first.origin} and {second.origin} both define the {kind} {name!r}, differently. "
                    "Give each source its own name or prefix.",
                )
    return errors


def _iter_definitions(index: int, source: Source, bundle: Bundle | None) -> Iterator[tuple[Key, _Definition]]:
    declared_names = [] if source.get("is_glob_match") else get_declared_contexts(source) or []
    is_trusted = get_reader(source).is_trusted(source)
    kinds = ("context", "cluster", "user") if "name" in source else ("context",)
    if bundle is None:
        for key in ((kind, name) for kind in kinds for name in declared_names):
            yield key, _Definition((True, is_trusted), index, source["label"], None)
        return
    for kind, entries in bundle.items():
        for name, entry in entries.items():
            rank = (kind in kinds and name in declared_names, is_trusted)
            yield (kind, name), _Definition(rank, index, entry["origin"], entry["body"])


def _has_precedence(kind: str, other: _Definition, definition: _Definition) -> bool:
    if other is definition or definition.body is None:
        return False
    if other.body is None:  # a source of equal rank may be the fallback for the same cluster
        return other.rank > definition.rank
    return other.rank >= definition.rank and not is_equivalent_entry(kind, other.body, definition.body)


def rename_conflicting_issuer_users(bundles: list[Bundle | None], is_issuer: list[bool]) -> list[Bundle | None]:
    """An issuer's user is never delivered, so it is renamed on a conflict. kubeadm uses one name for all clusters."""
    counts = Counter(name for bundle in bundles if bundle for name in bundle["user"])
    result = list(bundles)
    for index, bundle in enumerate(bundles):
        if not (bundle and is_issuer[index]):
            continue
        new_names = {name: f"{name} of {user['origin']}" for name, user in bundle["user"].items() if counts[name] > 1}
        contexts = {name: entry.copy() for name, entry in bundle["context"].items()}
        for entry in contexts.values():
            if get_string(entry["body"], "user") in new_names:
                entry["body"] = {**entry["body"], "user": new_names[entry["body"]["user"]]}
        users = {new_names.get(name, name): entry for name, entry in bundle["user"].items()}
        result[index] = {**bundle, "context": contexts, "user": users}
    return result


def split_source_by_secret(
    source: Source, kubeconfigs: list[SourceDocument]
) -> list[tuple[Source, list[SourceDocument]]]:
    """Any source but a Secret glob is returned unsplit. With `contexts`, a Secret that has none of them is skipped."""
    if "part" not in kubeconfigs[0]:
        return [(source, kubeconfigs)]
    selected_names = None
    if "contexts" in source:
        are_all_read = not any("read_error" in document for document in kubeconfigs)
        strict_in = source["label"] if are_all_read else ""
        selected_names = set(filter_names(list_context_names(kubeconfigs), source["contexts"], strict_in=strict_in))
    parts = []
    for document in kubeconfigs:
        part = substitute_stem(source, document)
        part.update({"label": document["label"], "id": build_part_id(source, document["part"]), "is_glob_match": True})
        if selected_names is not None and "read_error" not in document:
            part["contexts"] = [name for name in document["bundle"]["context"] if name in selected_names]
            if not part["contexts"]:
                continue
        parts.append((part, [document]))
    return parts or [(source, kubeconfigs)]


_Value = TypeVar("_Value")

ROLE_SOURCE: JsonObject = {
    **SOURCE,
    "host": NonEmptyOption(TEXT_OPTION, "Name an inventory host, or leave it out for a file on the controller"),
    "become": {"type": "bool"},
    "optional": FALSE_BY_DEFAULT,
    "share": FALSE_BY_DEFAULT,
    "cluster_id": NonEmptyOption(TEXT_OPTION, "Give a label of your choice, or leave it out"),
    "proxy_url": NonEmptyOption(
        TEXT_OPTION, f"Give a URL, write {NO_PROXY}, or leave it out for the source's own proxy"
    ),
    "issuer_server": NonEmptyOption(TEXT_OPTION),
    "login": LOGIN,
}


def parse_sources(sources: list[JsonObject], option_path: str) -> list[Source]:
    """Validate each source's combination of options, and add its `kind`, `label` and `id`."""
    result = []
    for number, raw_source in enumerate(sources, 1):
        source = cast(Source, {**raw_source, "kind": next((kind for kind in READERS if kind in raw_source), "")})
        error = _check_source_options(source) or check_server_options(raw_source) or _check_role_options(source)
        if error:
            raise KitError(f"{option_path}, item {number}: {error}.")
        source["label"], source["id"] = get_reader(source).build_label_and_id(source, number)
        if "login" in source:
            source["login"] = build_login_user(raw_source["login"], f"{option_path}, item {number}: login")
        result.append(source)
    return result


def _check_source_options(source: Source) -> str:
    if not source["kind"]:
        return "give path, content or command"
    if source.get("rename_from") and not source.get("name"):
        return "rename_from is the previous name, so set name to the new one"
    return get_reader(source).check_options(source)


def _check_role_options(source: Source) -> str:
    proxy = source.get("proxy_url", NO_PROXY)
    if proxy != NO_PROXY and not is_url(proxy, ("http", "https", "socks5")):
        return f"proxy_url is not an http://, https:// or socks5:// URL; write it as http://host:3128, or {NO_PROXY}"
    if "issuer_server" in source and not is_url(source["issuer_server"], ("https",)):
        return "issuer_server is not an https URL; write it as https://host:6443"
    if source.get("share") and source.keys() & {"issuer_server", "cluster_id"}:
        return "a shared source issues nothing, so drop issuer_server and cluster_id"
    if "login" in source and source["remote_src"]:
        return "login needs a source that the controller reads, so drop remote_src"
    if "login" in source and split_userinfo(proxy)[0]:
        return "a file with login may be published, so take the name and password out of proxy_url"
    return ""


def check_server_options(source: JsonObject) -> str:
    if source.get("server") and source.get("server_host"):
        return "give either server or server_host"
    if source.get("server"):
        return check_server_url(source["server"])
    host = source.get("server_host", "").strip("[]")
    if host and ("/" in host or not is_url(replace_url_host("https://host", host), ("https",))):
        return "server_host takes only a name or an address; for a scheme or a port, use server"
    return ""


def build_reader_context(files: ControllerFiles, environment: dict[str, str], timeout: float) -> ReaderContext:
    private_directory = str(get_run_path("commands").parent)
    return ReaderContext(
        lambda source: read_files(source, files), files, files.base_directory, private_directory, environment, timeout
    )


def read_source_or_get_error(source: Source, reader_context: ReaderContext) -> list[SourceDocument] | str:
    return call_or_get_error(lambda: get_reader(source).read(source, reader_context))


def call_or_get_error(function: Callable[[], _Value]) -> _Value | str:
    """Return the result of `function`, or an error message.

    Unexpected exceptions become messages too, because malformed input can cause them. AnsibleError propagates.
    """
    result = call_and_capture_errors(lambda callback: {"value": callback()}, function, reraised_types=(AnsibleError,))
    return cast("_Value | str", result.get("value", result.get("msg")))


def format_unavailable_error(source: Source, reason: str) -> str:
    return f"{source['label']} is unavailable. {replace_unprintable(' '.join(reason.split())).rstrip('.')}."


def build_cache_name(source: Source, environment: dict[str, str]) -> str:
    """Equal for all sources that can share one read. Empty for sources that are not cached."""
    key = get_reader(source).build_cache_key(source, environment)
    return json.dumps([source["kind"], *key], sort_keys=True) if key else ""


def build_validated_bundle(source: Source, kubeconfigs: list[SourceDocument], *, is_issuer: bool = False) -> Bundle:
    """An issuer keeps its own proxy, and may have an exec plugin, because its user is never delivered."""
    options = source.copy()
    if is_issuer:
        options.pop("proxy_url", None)
    bundle = build_source_bundle(options, kubeconfigs)
    if not is_issuer:
        require_no_commands(source, bundle)
    if source.get("is_glob_match"):  # otherwise an error in one Secret would fail every target that selects it
        require_valid_entries(bundle)
    return bundle


def require_no_commands(source: Source, bundle: Bundle) -> None:
    if source["allow_exec"] or get_reader(source).is_trusted(source):
        return
    for name, entry in bundle["user"].items():
        if entry["body"].get("exec") or entry["body"].get("auth-provider"):
            raise KitError(
                f"{source['label']}: user {name!r} has an exec plugin or an auth provider, which would run on "
                "every target. If you trust whoever can change that source, set allow_exec: true on it."
            )


def check_loopback_addresses(source: Source, bundle: Bundle) -> list[str]:
    """For a bundle that is delivered to another host. A loopback address that the play sets is intentional."""
    warnings = []
    for name, entry in bundle["cluster"].items():
        server, proxy = (get_url_host(get_string(entry["body"], key)) for key in ("server", "proxy-url"))
        prefix = f"{entry['origin']}: cluster {name!r} has a loopback"
        cause = "which on another host means that host itself"
        if is_loopback(proxy) and "proxy_url" not in source:
            warnings.append(
                f"{prefix} proxy-url, {cause}. In the role, set proxy_url on the source to people's proxy, or to none."
            )
        is_explicit = source["kind"] == "content" or source.get("server") or source.get("server_host")
        if is_loopback(server) and not is_explicit:
            warnings.append(
                f"{prefix} server, {cause}. Set server_host on the source to the address at which people reach it."
            )
    return warnings

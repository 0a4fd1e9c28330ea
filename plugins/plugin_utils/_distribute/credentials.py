"""Which entries of a source contain secrets, and a source's entries without its credentials. No I/O."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._kubeconfig.document import get_mapping, get_string
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._kubeconfig.urls import split_userinfo
from ...module_utils._sources.bundle import create_empty_bundle
from ...module_utils._sources.models import Bundle, Source, SourceEntry
from ...module_utils._sources.reader import apply_client_proxy
from .models import LoadedSource

# Any other cluster field, such as an extension that configures the issuer's exec plugin, may be a secret.
_PUBLIC_CLUSTER_KEYS = (
    "certificate-authority-data",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "disable-compression",
)
_URL_KEYS = ("server", "proxy-url")


def index_issuing_contexts(sources: list[LoadedSource]) -> dict[str, LoadedSource]:
    """Map each context of the sources that were read, and are not shared, to its source."""
    issuing_sources = [loaded for loaded in sources if not loaded.source["share"]]
    return {name: loaded for loaded in issuing_sources if loaded.bundle for name in loaded.bundle["context"]}


def strip_issuer_credentials(loaded: LoadedSource) -> LoadedSource:
    if loaded.bundle is None or loaded.source["share"]:
        return loaded
    return replace(loaded, bundle=build_public_bundle(loaded.bundle, loaded.source))


def build_public_bundle(bundle: Bundle, source: Source) -> Bundle:
    """Return each context with its cluster, and an empty user of the context's name for the recipient's token."""
    public_bundle = create_empty_bundle()
    for name, entry in bundle["context"].items():
        cluster_name = get_string(entry["body"], "cluster")
        context = {"cluster": cluster_name, "user": name}
        if get_string(entry["body"], "namespace"):
            context["namespace"] = entry["body"]["namespace"]
        public_bundle["context"][name] = _replace_body(entry, context)
        if cluster := bundle["cluster"].get(cluster_name):  # without it, the context gets no token and is retained
            cluster_body = apply_client_proxy(_filter_public_fields(cluster["body"]), source)
            public_bundle["cluster"][cluster_name] = _replace_body(cluster, cluster_body)
        public_bundle["user"][name] = {"body": {}, "origin": entry["origin"], "source": entry["source"], "issued": True}
        if "previous_name" in entry:
            public_bundle["user"][name]["previous_name"] = entry["previous_name"]
    return public_bundle


def build_login_bundle(bundle: Bundle, source: Source) -> Bundle:
    """Return the public bundle with the source's `login` as every user. Empty if it has no `login`."""
    if "login" not in source:
        return create_empty_bundle()
    login_bundle = build_public_bundle(bundle, source)
    for user in login_bundle["user"].values():
        user["body"] = source["login"]
        del user["issued"]
    return login_bundle


def format_proxy_login_warnings(bundle: Bundle) -> list[str]:
    return [
        f"{entry['origin']}: cluster {name!r}: its proxy-url is delivered without the login, which is the issuer's."
        for name, entry in bundle["cluster"].items()
        if split_userinfo(get_string(entry["body"], "proxy-url"))[0]
    ]


def list_contexts_with_secrets(bundle: Bundle) -> list[str]:
    secret_entries = find_entries_with_secrets(bundle)
    return [
        name
        for name, entry in bundle["context"].items()
        if any((kind, get_string(entry["body"], kind)) in secret_entries for kind in ("cluster", "user"))
    ]


def find_entries_with_secrets(bundle: Bundle) -> set[tuple[str, str]]:
    users = {
        ("user", name)
        for name, entry in bundle["user"].items()
        if any(map(entry["body"].get, ("token", "password", "client-key-data")))
        or get_mapping(entry["body"], "auth-provider").get("config")
    }
    return users | {
        ("cluster", name)
        for name, entry in bundle["cluster"].items()
        if any("@" in get_string(entry["body"], key) for key in _URL_KEYS)  # a password in the URL
    }


def _replace_body(entry: SourceEntry, body: JsonObject) -> SourceEntry:
    new_entry = entry.copy()
    new_entry["body"] = body
    new_entry.pop("validated_body", None)  # these two cache the previous body
    new_entry.pop("marked_body", None)
    return new_entry


def _filter_public_fields(cluster: JsonObject) -> JsonObject:
    urls = {key: split_userinfo(cluster[key])[1] for key in _URL_KEYS if get_string(cluster, key)}
    return urls | {key: cluster[key] for key in _PUBLIC_CLUSTER_KEYS if cluster.get(key)}

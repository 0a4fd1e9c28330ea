"""The records of sources and their entries, and the source ids that ownership markers store."""

from __future__ import annotations

from typing import Any, Callable, Collection, Dict, NamedTuple, Protocol, TypedDict

from .._kubeconfig.paths import is_glob
from .._kubeconfig.schema import JsonObject

STEM_PLACEHOLDER = "{stem}"
_PART_SEPARATOR = " > "  # between the id of a source and the name of one of its Secrets


def list_source_ids(source: Source) -> list[str]:
    """Return the ids that its entries' markers may have. Before a rename, the id was `rename_from`."""
    return [source["id"], *filter(None, [source.get("rename_from")])]


def get_declared_contexts(source: Source) -> list[str] | None:
    """Return the context names if the options of `source` determine them, or else None."""
    names = [source["name"]] if "name" in source else source.get("contexts")
    if names is None or ("name" not in source and any(map(is_glob, names))):
        return None
    names = [source.get("prefix", "") + name for name in names]
    return None if any(STEM_PLACEHOLDER in name for name in names) else names


def build_part_id(source: Source, part: str) -> str:
    return f"{source['id']}{_PART_SEPARATOR}{part}"


def matches_source_id(source_id: str, ids: Collection[str]) -> bool:
    """Use this instead of `in`: a source's id also matches the ids of all its Secrets."""
    return source_id in ids or (_PART_SEPARATOR in source_id and source_id.rpartition(_PART_SEPARATOR)[0] in ids)


class _RequiredEntryKeys(TypedDict):
    body: JsonObject
    origin: str  # for messages


class SourceEntry(_RequiredEntryKeys, total=False):
    source: str  # the id of its source
    validation_error: str  # reported only if the entry is selected
    warning: str  # likewise
    previous_name: str  # derived from the source's `rename_from`
    current: bool  # a context that is its source's current one
    has_explicit_namespace: bool  # a context whose namespace the task sets
    ends_mid_line: bool  # its source's text ends in this entry, with no line break
    validated_body: JsonObject  # cache: the body that was validated for a previous target
    marked_body: tuple[JsonObject, object, JsonObject]  # cache: a body, a marker, and the body with the marker
    issued: bool  # a user whose token was issued for this file


Bundle = Dict[str, Dict[str, SourceEntry]]  # by kind, then by name


class SecretOptions(TypedDict, total=False):
    namespace: str
    name: str  # may be a glob
    selector: str
    key: str
    context: str  # in the management kubeconfig
    allow_exec: bool  # likewise


class Source(TypedDict, total=False):
    """A source's options, with its derived `kind`, `label` and `id`."""

    kind: str  # a key of readers.READERS
    label: str  # for messages
    id: str  # for the ownership marker: the same in every run, and free of secrets
    path: str
    content: object
    secret: SecretOptions
    command: list[str]
    timeout: float
    host: str
    become: bool
    remote_src: bool
    optional: bool
    allow_exec: bool
    share: bool
    embed: bool
    contexts: list[str]
    name: str
    prefix: str
    rename_from: str
    server: str
    server_host: str
    tls_server_name: str
    namespace: str
    cluster_id: str  # the user's label for its cluster
    proxy_url: str  # for delivered kubeconfigs, or "none"
    issuer_server: str
    login: dict[str, Any]  # the body of the user entry with which people sign in
    is_glob_match: bool  # one Secret of a glob, so the Secret's author chose its entry names


class _RequiredDocumentKeys(TypedDict):
    label: str
    stem: str
    identity: str  # detects a target that is the same file; empty if it is not a file
    bundle: Bundle


class SourceDocument(_RequiredDocumentKeys, total=False):
    """One kubeconfig of a source as it was read, before any renaming."""

    host_address: str  # of the source's inventory host; replaces a loopback server address
    part: str  # the name of its Secret, if that is one of a glob
    read_error: str  # why that Secret could not be read


class ReaderContext(NamedTuple):
    """The controller resources that a source reader uses."""

    read_path: Callable[[Source], list[SourceDocument]]  # on the source's `host`, if it has one
    files: SourceFiles
    working_directory: str  # of commands
    private_directory: str  # removed when the run ends
    environment: dict[str, str]  # the play's
    timeout: float


class SourcePayload(TypedDict, total=False):
    """One source as sent to a host: its entries, or the options of a `remote_src` source for the host to read."""

    bundle: Bundle
    source: Source


class SourceFiles(Protocol):
    """File access on the machine that has the source."""

    def find_paths(self, pattern: str) -> list[str]:
        """Return the sorted absolute paths that match `pattern`, a path or a glob. Raises if there are none."""

    def exists(self, path: str) -> bool:
        """False only if the file is known not to exist."""

    def read(self, path: str, named_in: str = "") -> bytes:
        """`named_in` is the kubeconfig that references this file."""

    def get_identity(self, path: str) -> str:
        """Equal for two paths only if they resolve to the same file on the same machine."""

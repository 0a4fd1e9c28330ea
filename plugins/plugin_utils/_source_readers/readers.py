"""The reader of each source kind. Only the controller imports this module."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Protocol

from ...module_utils._auth.process import create_private_directory, run_program
from ...module_utils._errors import KitError
from ...module_utils._fs.files import read_file
from ...module_utils._kubeconfig.paths import is_glob
from ...module_utils._sources.models import STEM_PLACEHOLDER
from ...module_utils._sources.reader import build_portable_bundle, build_source_document
from ...module_utils._yaml.document import ParsedKubeconfig
from ...module_utils._yaml.dumper import to_json
from .secret import fetch_kubeconfigs

if TYPE_CHECKING:
    from ...module_utils._sources.models import ReaderContext, Source, SourceDocument

_LOGIN_HINT = "It has no terminal, so log in first. Run it by hand to see its messages: they may hold secrets."


def check_command(command: list[str]) -> str:
    """Return an error or "". The error omits `command`, because an argument may be a secret."""
    if not (command and command[0]):
        return "command is empty; list the program and its arguments"
    if " " in command[0] and not os.path.exists(command[0]):
        return "command runs with no shell, so give the program and each argument as an item of its own"
    return ""


class CommandReader:
    """The source kind `command`: a program on the controller that writes a kubeconfig, or prints one."""

    def check_options(self, source: Source) -> str:
        if error := check_command(source["command"]):
            return error
        if source.keys() & {"path", "content", "host", "secret"} or source["remote_src"]:
            return (
                "command runs on the controller and is the whole source, so drop "
                "path, content, secret, host and remote_src"
            )
        return ""

    def build_label_and_id(self, source: Source, number: int) -> tuple[str, str]:
        program, name = os.path.basename(source["command"][0]), source.get("name", "")
        label = f"{name if name and STEM_PLACEHOLDER not in name else f'source {number}'} (command {program})"
        return label, name or f"command {program} {source.get('prefix', '')}".rstrip()

    def is_trusted(self, source: Source) -> bool:
        return True

    def build_cache_key(self, source: Source, environment: dict[str, str]) -> list[object]:
        return [source["command"], source["embed"], environment]

    def read(self, source: Source, reader_context: ReaderContext) -> list[SourceDocument]:
        """Cloud CLIs merge into KUBECONFIG and may print its content, so each command gets a new, empty one."""
        label, name = source["label"], f"The command {source['command'][0]!r}"
        with create_private_directory(reader_context.private_directory) as private_directory:
            path = os.path.join(private_directory.path, "config")
            output = run_program(
                source["command"],
                name=name,
                timeout=source.get("timeout", reader_context.timeout),
                environment={**reader_context.environment, "KUBECONFIG": path},
                directory=reader_context.working_directory,
                private_directory=private_directory,
                hint=_LOGIN_HINT,
            )
            file_content = read_file(path) if os.path.exists(path) else b""
            if not (file_content.strip() or output.strip()):
                raise KitError(
                    f"{name} printed nothing, and wrote nothing to the file in KUBECONFIG. Check its arguments."
                )
            text, directory = (
                (file_content, private_directory.path)
                if file_content.strip()
                else (output, reader_context.working_directory)
            )
            bundle = build_portable_bundle(
                ParsedKubeconfig(text, label), directory, "", reader_context.files, embed=source["embed"]
            )
        return [{"label": label, "stem": "", "identity": "", "bundle": bundle}]


class ContentReader:
    """The source kind `content`: a kubeconfig that is inline in the task."""

    def check_options(self, source: Source) -> str:
        if source.get("path"):
            return "give either path or content"
        if source["remote_src"] or "host" in source:
            return "content is not read from anywhere, so drop remote_src and host"
        return ""

    def build_label_and_id(self, source: Source, number: int) -> tuple[str, str]:
        return f"source {number} (content)", source.get("name", "content")

    def is_trusted(self, source: Source) -> bool:
        return True

    def build_cache_key(self, source: Source, environment: dict[str, str]) -> list[object]:
        return []

    def read(self, source: Source, reader_context: ReaderContext) -> list[SourceDocument]:
        return [build_source_document(parse_content(source["content"], source["label"]))]


def parse_content(content: object, label: str) -> ParsedKubeconfig:
    """From text or a dict."""
    if not isinstance(content, (str, dict)):
        raise KitError(f"{label} is neither text nor a mapping. Give a kubeconfig.")
    text = content if isinstance(content, str) else to_json(content, None)
    return ParsedKubeconfig(text.encode(errors="surrogatepass"), label)


class PathReader:
    """The source kind `path`: a file or a glob, on the controller, on an inventory host or on the target."""

    def check_options(self, source: Source) -> str:
        if not source["path"]:
            return "give path, content or command"
        return "give either host or remote_src" if source["remote_src"] and "host" in source else ""

    def build_label_and_id(self, source: Source, number: int) -> tuple[str, str]:
        label = f"{source['host']}:{source['path']}" if "host" in source else source["path"]
        return label, source.get("name", label)

    def is_trusted(self, source: Source) -> bool:
        return "host" not in source

    def build_cache_key(self, source: Source, environment: dict[str, str]) -> list[object]:
        return (
            [] if source["remote_src"] else [source.get("host"), source["path"], source.get("become"), source["embed"]]
        )

    def read(self, source: Source, reader_context: ReaderContext) -> list[SourceDocument]:
        return reader_context.read_path(source)


class SecretReader:
    """The source kind `secret`: kubeconfigs in Secrets. Its `path` or `content` is the management kubeconfig."""

    def check_options(self, source: Source) -> str:
        secret = source["secret"]
        if not (secret.get("namespace") and secret.get("name")):
            return "secret needs a namespace and a name"
        if not re.fullmatch(r"[a-z0-9-]+", secret["namespace"]):
            return "secret takes the name of one namespace, with no glob; give each namespace as a source of its own"
        if "/" in secret["name"] or secret["name"].startswith("."):
            return "name in secret is not a valid Secret name; give the namespace as namespace"
        if not (source.get("path") or "content" in source):
            return "secret needs a management kubeconfig, so give that cluster's kubeconfig as path or content"
        if source["remote_src"]:
            return "Secrets are read from the controller, so drop remote_src"
        if is_glob(secret["name"]) and "cluster_id" in source:
            return "each Secret of a glob is another cluster, so drop cluster_id, or name one Secret"
        return _get_management_reader(source).check_options(source)

    def build_label_and_id(self, source: Source, number: int) -> tuple[str, str]:
        secret = source["secret"]
        label, management_id = _get_management_reader(source).build_label_and_id(_get_management_source(source), number)
        location = f"Secret {secret['namespace']}/{secret['name']}"
        explicit_name = "" if is_glob(secret["name"]) else source.get("name")
        return f"{location} through {label}", explicit_name or f"{location} through {management_id}"

    def is_trusted(self, source: Source) -> bool:
        return False

    def build_cache_key(self, source: Source, environment: dict[str, str]) -> list[object]:
        management_options = [source.get(key) for key in ("path", "content", "host", "become", "allow_exec")]
        return [*management_options, source["secret"], _has_server_override(source), environment]

    def read(self, source: Source, reader_context: ReaderContext) -> list[SourceDocument]:
        reader, management_source = _get_management_reader(source), _get_management_source(source)
        management_source["label"] = (
            reader.build_label_and_id(management_source, 0)[0] if isinstance(reader, PathReader) else "its content"
        )
        documents = reader.read(management_source, reader_context)
        return fetch_kubeconfigs(source, documents, reader_context, has_server_override=_has_server_override(source))


def _has_server_override(source: Source) -> bool:
    return bool(source.get("server") or source.get("server_host"))


def _get_management_reader(source: Source) -> ContentReader | PathReader:
    return ContentReader() if "content" in source else PathReader()


def _get_management_source(source: Source) -> Source:
    management_source = source.copy()
    management_source.pop("name", None)
    management_source["embed"] = True
    return management_source


class SourceReader(Protocol):
    def check_options(self, source: Source) -> str:
        """Return an error with a hint if the options of `source` are inconsistent, or ""."""

    def build_label_and_id(self, source: Source, number: int) -> tuple[str, str]:
        """Return the label for messages and the id, which is stable across runs. Neither may contain a secret."""

    def is_trusted(self, source: Source) -> bool:
        """Whether only those who run the play can change the source's content."""

    def build_cache_key(self, source: Source, environment: dict[str, str]) -> list[object]:
        """Sources with equal keys are read once per run. An empty key disables caching."""

    def read(self, source: Source, reader_context: ReaderContext) -> list[SourceDocument]:
        """Raises KitError if the entire source is unreadable."""


# A source's kind is the first of these keys that it has.
READERS: dict[str, SourceReader] = {
    "command": CommandReader(),
    "secret": SecretReader(),
    "content": ContentReader(),
    "path": PathReader(),
}


def get_reader(source: Source) -> SourceReader:
    return READERS[source["kind"]]

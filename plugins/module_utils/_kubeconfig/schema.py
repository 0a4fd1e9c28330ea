"""The one table of kubeconfig v1 fields. Options, parsing, comparison and redaction all derive from it."""

from __future__ import annotations

from typing import Any, Dict

JsonObject = Dict[str, Any]

TEXT = "text"
FLAG = "flag"
URL = "url"  # a string that may contain a password
PATH = "path"  # relative to the kubeconfig's directory
BASE64 = "base64"
TEXT_LIST = "text list"
TEXT_MAP = "text map"
TEXT_LIST_MAP = "text list map"
RECORD = "record"  # has nested fields
ENV = "env"  # a list of name and value
EXTENSIONS = "extensions"  # a list of name and extension

REDACTED = "(redacted)"  # the placeholder for a secret

EXEC_V1 = "client.authentication.k8s.io/v1"
EXEC_V1BETA1 = "client.authentication.k8s.io/v1beta1"


class Field:
    """One key of the file, and the option that sets it."""

    def __init__(
        self,
        key: str,
        kind: str = TEXT,
        *,
        secret: bool = False,
        inline: str = "",
        method: str = "",
        choices: tuple[str, ...] = (),
        fields: dict[str, Field] | None = None,
    ) -> None:
        self.key = key
        self.option = "".join(f"_{char.lower()}" if char.isupper() else char for char in key).replace("-", "_")
        self.type = kind
        self.secret = secret
        self.inline = inline  # for a path field: the key of the corresponding inline field
        self.method = method  # the authentication method that it belongs to
        self.choices = choices
        self.fields = fields or {}


def _index_fields(*fields: Field) -> dict[str, Field]:
    return {field.key: field for field in fields}


_EXTENSIONS = Field("extensions", EXTENSIONS, secret=True)

_EXEC = _index_fields(
    Field("apiVersion"),
    Field("command"),
    Field("args", TEXT_LIST, secret=True),
    Field("env", ENV, secret=True),
    Field("installHint"),
    Field("provideClusterInfo", FLAG),
    Field("interactiveMode", choices=("Never", "IfAvailable", "Always")),
)

FIELDS = {
    "cluster": _index_fields(
        Field("server", URL),
        Field("certificate-authority", PATH, inline="certificate-authority-data"),
        Field("certificate-authority-data", BASE64),
        Field("tls-server-name"),
        Field("insecure-skip-tls-verify", FLAG),
        Field("proxy-url", URL),
        Field("disable-compression", FLAG),
        _EXTENSIONS,
    ),
    "user": _index_fields(
        Field("client-certificate", PATH, inline="client-certificate-data", method="certificate"),
        # Secret, because one PEM file often holds the certificate and its key.
        Field("client-certificate-data", BASE64, secret=True, method="certificate"),
        Field("client-key", PATH, inline="client-key-data", method="certificate"),
        Field("client-key-data", BASE64, secret=True, method="certificate"),
        Field("token", secret=True, method="token"),
        Field("tokenFile", PATH, inline="token", method="token"),
        Field("username", method="basic"),
        Field("password", secret=True, method="basic"),
        Field(
            "auth-provider",
            RECORD,
            method="auth-provider",
            fields=_index_fields(Field("name"), Field("config", TEXT_MAP, secret=True)),
        ),
        Field("exec", RECORD, method="exec", fields=_EXEC),
        Field("as"),
        Field("as-uid"),
        Field("as-groups", TEXT_LIST),
        Field("as-user-extra", TEXT_LIST_MAP),
        _EXTENSIONS,
    ),
    "context": _index_fields(Field("cluster"), Field("user"), Field("namespace"), _EXTENSIONS),
}

# The top-level fields other than the entry lists.
SETTINGS = _index_fields(
    Field("current-context"),
    Field("preferences", RECORD, fields=_index_fields(Field("colors", FLAG), _EXTENSIONS)),
    _EXTENSIONS,
)

KINDS = tuple(FIELDS)
SECTIONS = {kind: f"{kind}s" for kind in KINDS}
REFERENCES = ("cluster", "user")  # the kinds that a context references, each under its own key
TRUST_KEYS = ("certificate-authority", "certificate-authority-data", "insecure-skip-tls-verify")
IMPERSONATION_KEYS = ("as", "as-uid", "as-groups", "as-user-extra")
HEADER = {"apiVersion": "v1", "kind": "Config"}

# A shape is str, bool, [shape] or {key: shape}, where the key "*" matches every key. None matches any value.
_SHAPES: JsonObject = {
    FLAG: bool,
    TEXT_LIST: [str],
    TEXT_MAP: {"*": str},
    TEXT_LIST_MAP: {"*": [str]},
    ENV: [{"name": str, "value": str}],
    EXTENSIONS: [{"name": str}],
}


def _build_shape(fields: dict[str, Field]) -> JsonObject:
    return {
        key: _build_shape(field.fields) if field.fields else _SHAPES.get(field.type, str)
        for key, field in fields.items()
    }


BODY_SHAPES = {kind: _build_shape(fields) for kind, fields in FIELDS.items()}
DOCUMENT_SHAPE: JsonObject = {
    **dict.fromkeys(HEADER, str),
    **_build_shape(SETTINGS),
    **{SECTIONS[kind]: [{"name": str, kind: shape}] for kind, shape in BODY_SHAPES.items()},
}

"""Files and entries as the info module returns them, without secrets."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from .._kubeconfig.document import list_auth_methods
from .._kubeconfig.redaction import redact_body
from .._kubeconfig.schema import FIELDS, Field, JsonObject
from .._pki.jwt import format_rfc3339

if TYPE_CHECKING:
    from .._fs.atomic_file import AtomicFile
    from .checks import EntryCheck


class FileFacts(TypedDict, total=False):
    path: str
    exists: bool
    uid: int
    gid: int
    mode: str


class CertificateFacts(TypedDict):
    subject: str
    not_after: str


class EntryFacts(TypedDict, total=False):
    file: str
    managed_by: list[str]
    certificates: list[CertificateFacts]  # not for a context
    methods: list[str]  # these two only for a user
    token_expires: str | None


def describe_file(file: AtomicFile) -> FileFacts:
    if not file.permissions:
        return {"path": file.path, "exists": False}
    uid, gid, mode = file.permissions
    return {"path": file.path, "exists": True, "uid": uid, "gid": gid, "mode": f"{mode:04o}"}


def describe_entry(entry_check: EntryCheck) -> JsonObject:
    """Return the entry's redacted fields, keyed by module option name, and its EntryFacts."""
    kind = entry_check.entry.kind
    facts: EntryFacts = {"file": entry_check.file, "managed_by": entry_check.managed_by}
    if kind != "context":
        facts["certificates"] = [
            {"subject": certificate.subject, "not_after": format_rfc3339(certificate.not_after)}
            for certificate in entry_check.certificates
        ]
    if kind == "user":
        facts["methods"] = list_auth_methods(entry_check.body)
        tokens = [credential for credential in entry_check.credentials if credential.method != "certificate"]
        expiries = [token.not_after for token in tokens if token.not_after is not None]
        facts["token_expires"] = format_rfc3339(expiries[0]) if expiries else None
    return {
        "name": entry_check.name,
        **_convert_to_options(redact_body(entry_check.body, FIELDS[kind]), FIELDS[kind]),
        **facts,
    }


def _convert_to_options(body: JsonObject, fields: dict[str, Field]) -> JsonObject:
    options = {}
    for key, field in fields.items():
        value = body.get(key)
        if field.fields and value and isinstance(value, dict):
            options[field.option] = _convert_to_options(value, field.fields)
        elif value:
            options[field.option] = value
    return options

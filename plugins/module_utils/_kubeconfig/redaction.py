"""Redact secrets, and unknown fields because they may be secrets.

For a redacted certificate or JWT, only the subject and the expiry may be shown.
"""

from __future__ import annotations

import binascii
import re
from typing import Any, Callable, Tuple, Union

from .._pki import jwt
from .._text import replace_unprintable
from .markers import FILE_MARKER_FIELDS, MARKER_FIELDS, is_file_marker, is_ownership_marker
from .paths import is_likely_content
from .schema import (
    BASE64,
    ENV,
    EXTENSIONS,
    FIELDS,
    HEADER,
    PATH,
    REDACTED,
    SECTIONS,
    SETTINGS,
    TEXT_LIST,
    TEXT_LIST_MAP,
    TEXT_MAP,
    URL,
    Field,
    JsonObject,
)

_CERTIFICATE_KEYS = ("certificate-authority-data", "client-certificate-data", "idp-certificate-authority-data")
_TOKEN_KEYS = ("token", "id-token", "access-token")
_MAX_DESCRIBED_CERTIFICATES = 3
_MAX_SUBJECT_LENGTH = 200


def describe_credential(key: object, value: object) -> str:
    """Return the subject and expiry of a certificate or JWT, or "" for any other `key` or `value`."""
    if not isinstance(value, str):
        return ""
    if key in _TOKEN_KEYS:
        subject, expiry = jwt.get_token_subject(value), jwt.get_token_expiry(value)
        return _format_subject_and_expiry(subject, expiry) if subject or expiry is not None else ""
    return _describe_certificates(value) if key in _CERTIFICATE_KEYS else ""


def _describe_certificates(data: str) -> str:
    from .._pki.x509 import parse_certificates

    try:
        pem = binascii.a2b_base64(data).decode("latin-1")
    except ValueError:
        return ""
    descriptions = [
        _format_subject_and_expiry(certificate.subject, certificate.not_after)
        for certificate in parse_certificates(pem)
        if certificate
    ]
    if len(descriptions) > _MAX_DESCRIBED_CERTIFICATES:
        descriptions[_MAX_DESCRIBED_CERTIFICATES:] = [f"and {len(descriptions) - _MAX_DESCRIBED_CERTIFICATES} more"]
    return "; ".join(descriptions)


def _format_subject_and_expiry(subject: str, expiry: float | None) -> str:
    # A diff is printed to a terminal, and a subject can contain escape sequences.
    expiry_text = "no expiry" if expiry is None else f"expires {jwt.format_rfc3339(expiry)}"
    return f"{replace_unprintable(subject[:_MAX_SUBJECT_LENGTH]) or 'no subject'}, {expiry_text}"


_USER_INFO_PATTERN = r"(?s)^((?:[A-Za-z][A-Za-z0-9+.-]*://)?)(.*)@"
_NAME_FIELDS = {"name": Field("name")}
_MARKER_EXTENSION_FIELDS = {**_NAME_FIELDS, "extension": Field("extension", fields=MARKER_FIELDS)}
_FILE_MARKER_EXTENSION_FIELDS = {**_NAME_FIELDS, "extension": Field("extension", fields=FILE_MARKER_FIELDS)}

_KeyPath = Tuple[Union[str, int], ...]
# Takes a value's key path, the value and whether it is a secret. Returns the replacement text.
_Redactor = Callable[[_KeyPath, Any, bool], str]


def redact_body(body: JsonObject, fields: dict[str, Field]) -> JsonObject:
    return _redact_mapping(body, fields, (), lambda _key_path, _value, _is_secret: REDACTED)


def redact_secrets(body: JsonObject, fields: dict[str, Field]) -> JsonObject:
    """Unlike `redact_body`, this retains CA certificates."""
    return _redact_mapping(body, fields, (), lambda _key_path, value, is_secret: REDACTED if is_secret else value)


def redact_url(url: str) -> str:
    return str(redact_body({"server": url}, FIELDS["cluster"])["server"])


def redact_change(before: JsonObject, after: JsonObject, fields: dict[str, Field]) -> tuple[JsonObject, JsonObject]:
    """Redact both bodies, and label the redacted values that differ. A digest would expose a weak secret."""
    return _redact_against(before, after, fields, "redacted"), _redact_against(
        after, before, fields, "redacted, changed"
    )


def _redact_against(body: JsonObject, other: JsonObject, fields: dict[str, Field], changed_label: str) -> JsonObject:

    other_values = _collect_redacted_values(other, fields)

    def format_placeholder(key_path: _KeyPath, value: Any, is_secret: bool) -> str:
        if other_values.get(key_path) == (value, is_secret):
            return REDACTED
        label = changed_label if key_path in other_values else "redacted"
        description = describe_credential(key_path[-1], value)
        return f"({label}; {description})" if description else f"({label})"

    return _redact_mapping(body, fields, (), format_placeholder)


def adds_secret(before: JsonObject, after: JsonObject, fields: dict[str, Field]) -> bool:
    old_values = _collect_redacted_values(before, fields)
    return any(
        redacted[1] and old_values.get(key_path) != redacted
        for key_path, redacted in _collect_redacted_values(after, fields).items()
    )


def redact_document(document: JsonObject) -> JsonObject:
    result = redact_body(document, {**SETTINGS, **{key: Field(key) for key in HEADER}})
    for kind, section in SECTIONS.items():
        if document.get(section):
            entry = {**_NAME_FIELDS, kind: Field(kind, fields=FIELDS[kind])}
            result[section] = [item and redact_body(item, entry) for item in document[section]]
    return result


def _collect_redacted_values(body: JsonObject, fields: dict[str, Field]) -> dict[_KeyPath, tuple[Any, bool]]:
    values = {}

    def record_value(key_path: _KeyPath, value: Any, is_secret: bool) -> str:
        values[key_path] = (value, is_secret)
        return REDACTED

    _redact_mapping(body, fields, (), record_value)
    return values


def _redact_mapping(body: JsonObject, fields: dict[str, Field], key_path: _KeyPath, redactor: _Redactor) -> JsonObject:
    result: JsonObject = {}
    for key, value in body.items():
        if value is None and ":" in key:  # in `{token:abc}`, without a space, the secret is part of the key
            result[f"{key.partition(':')[0]}:{REDACTED}"] = None
        else:
            result[key] = value and _redact_value(value, fields.get(key), (*key_path, key), redactor)
    return result


def _redact_value(value: Any, field: Field | None, key_path: _KeyPath, redactor: _Redactor) -> Any:
    if field is None:
        return redactor(key_path, value, True)
    if field.fields:
        return (
            _redact_mapping(value, field.fields, key_path, redactor)
            if isinstance(value, dict)
            else redactor(key_path, value, True)
        )
    if field.type in (ENV, EXTENSIONS) and isinstance(value, list):
        return [_redact_named_item(item, key_path, redactor) for item in value]
    if field.type == TEXT_MAP and isinstance(value, dict):
        return _redact_mapping(value, {}, key_path, redactor)
    if field.secret and isinstance(value, list):
        return [redactor((*key_path, index), item, True) for index, item in enumerate(value)]
    if field.secret or field.type == BASE64:
        return redactor(key_path, value, field.secret)
    if field.type == PATH and isinstance(value, str) and is_likely_content(value):
        return redactor(key_path, value, True)
    if field.type == URL and isinstance(value, str) and "@" in value:
        return re.sub(_USER_INFO_PATTERN, lambda match: f"{match[1]}{redactor(key_path, match[2], True)}@", value)
    if isinstance(value, (dict, list)) and field.type not in (TEXT_LIST, TEXT_LIST_MAP):
        return redactor(key_path, value, True)  # wrong indentation can nest any field here
    return value


def _redact_named_item(item: Any, key_path: _KeyPath, redactor: _Redactor) -> Any:
    if not isinstance(item, dict):
        return redactor(key_path, item, True)
    fields = (
        _MARKER_EXTENSION_FIELDS
        if is_ownership_marker(item)
        else _FILE_MARKER_EXTENSION_FIELDS
        if is_file_marker(item)
        else _NAME_FIELDS
    )
    return _redact_mapping(item, fields, (*key_path, str(item.get("name"))), redactor)

"""The one validator of certificate, key and token values, for writers and readers. Messages never quote a value.

The parsers are imported where they are needed, since most writes change none of these values.
"""

from __future__ import annotations

import functools
import re
from typing import Mapping

from .._errors import KitError
from .._pki.pem import BEGIN, decode_base64, is_base64_of_pem
from .document import get_mapping, get_string, has_pem, list_auth_methods
from .schema import BASE64, FIELDS, JsonObject
from .urls import is_plain_http

_AUTHORITY, _CERTIFICATE, _KEY = "certificate-authority", "client-certificate", "client-key"
_TOKEN_KEYS = ("token", "id-token")
_PREFIXED_JWT = r"""(?:(?i:bearer)\s|["'])(?:(?i:bearer)\s|["'\s])*eyJ"""


def find_value_errors(values: Mapping[str, str]) -> dict[str, str]:
    """Return an error message with a hint for each value that kubectl cannot use.

    `values` has decoded text under certificate-authority, client-certificate, client-key, token or id-token.
    """
    errors = {key: error for key, value in values.items() if value and (error := _find_value_error(key, value))}
    if values.get(_CERTIFICATE) and values.get(_KEY) and not errors.keys() & {_CERTIFICATE, _KEY}:
        from .._pki.keys import is_key_mismatch

        if is_key_mismatch(values[_CERTIFICATE], values[_KEY]):
            errors[_KEY] = f"its {_KEY} does not belong to its {_CERTIFICATE}. Give the matching pair."
    return errors


def require_valid_values(location: str, values: Mapping[str, str]) -> None:
    for error in find_value_errors(values).values():
        raise KitError(f"{location}: {error}")


def validate_write(
    location: str, kind: str, before: JsonObject, after: JsonObject, file_values: Mapping[str, str]
) -> list[str]:
    """Raise KitError if an invalid value would replace a valid one, or is encoded twice. Returns the warnings.

    `before` is empty for a new entry. `file_values` has the content of the files that `after` newly names.
    """
    old_values, new_values = _decode_values(kind, before), {**_decode_values(kind, after), **file_values}
    empty_key = _find_emptied_key(kind, before, after)
    if empty_key and not find_value_errors(old_values):
        raise _build_unchanged_error(location, f"its {empty_key} is empty. Give it a value in the source.")
    changed_keys = {key for key, value in new_values.items() if value != old_values.get(key)}
    if changed_keys & {_CERTIFICATE, _KEY}:
        changed_keys |= {_CERTIFICATE, _KEY}
    errors = find_value_errors({key: value for key, value in new_values.items() if key in changed_keys})
    if not errors:
        return []
    old_errors = find_value_errors(old_values)
    # A valid entry is also protected from an invalid value in another field, which displaces or overrides its own.
    was_valid = bool(before.get("server") or list_auth_methods(before)) and not old_errors
    for key, error in errors.items():
        if is_base64_of_pem(new_values[key]):
            raise KitError(f"{location}: {error}")
        if was_valid or (key in old_values and key not in old_errors):
            raise _build_unchanged_error(location, error)
    return [f"{location} is written, but kubectl cannot use it: {error}" for error in errors.values()]


def _build_unchanged_error(location: str, error: str) -> KitError:
    return KitError(f"{location} is left unchanged, since kubectl could not use the new entry: {error}")


def _find_emptied_key(kind: str, before: JsonObject, after: JsonObject) -> str:
    """A newly empty key that leaves `after` without the CA or credential that `before` has.

    Only a source can supply one, since an empty option removes its key.
    """
    if kind == "cluster":
        needs_authority = not (after.get("insecure-skip-tls-verify") or is_plain_http(get_string(after, "server")))
        is_lost = needs_authority and has_pem(before, _AUTHORITY) and not has_pem(after, _AUTHORITY)
    else:
        is_lost = _has_credential(before) and not _has_credential(after)
    if is_lost:
        for path_key, field in FIELDS[kind].items():
            for key in (field.inline, path_key) if field.inline else ():
                if key in after and not after[key] and (key not in before or before[key]):
                    return key
    return ""


def _has_credential(user: JsonObject) -> bool:
    has_pair = has_pem(user, _CERTIFICATE) and has_pem(user, _KEY)
    return has_pair or any(method != "certificate" for method in list_auth_methods(user))


def _decode_values(kind: str, body: JsonObject) -> dict[str, str]:
    provider_config = get_mapping(get_mapping(body, "auth-provider"), "config")
    values = {"token": get_string(body, "token"), "id-token": get_string(provider_config, "id-token")}
    for key, field in FIELDS[kind].items():
        if field.type == BASE64 and (encoded := get_string(body, key)):
            values[key[: -len("-data")]] = (decode_base64(encoded) or b"invalid base64").decode("latin-1")
    return {key: value for key, value in values.items() if value}


@functools.lru_cache(maxsize=4096)  # a host's targets get the same values
def _find_value_error(key: str, value: str) -> str:
    if key in _TOKEN_KEYS:
        return _find_token_error(key, value)
    if is_base64_of_pem(value):
        return f"its {key} was base64-encoded twice. Give {key}-data the PEM encoded once, or {key} a plain PEM file."
    if key != _KEY:
        return _find_certificate_error(key, value) if BEGIN in value else _describe_missing_certificate(key)
    if BEGIN in value:
        from .._pki.keys import normalize_key_pem

        if normalize_key_pem(value):
            return ""
    return f"its {key} is truncated, or is not unencrypted PEM. Give a complete, unencrypted PEM key."


def _find_certificate_error(key: str, pem: str) -> str:
    from .._pki.x509 import parse_certificates_or_errors

    parsed = parse_certificates_or_errors(pem)
    if not parsed:
        return _describe_missing_certificate(key)
    # Go skips a malformed certificate in a bundle, but not the client's own, which is the first.
    candidates = parsed[:1] if key == _CERTIFICATE else parsed
    if all(isinstance(candidate, str) for candidate in candidates):
        return f"certificate 1 of its {key} {parsed[0]}. Give a valid PEM certificate."
    return ""


def _describe_missing_certificate(key: str) -> str:
    return f"its {key} holds no PEM certificate. Give a complete PEM certificate."


def _find_token_error(key: str, token: str) -> str:
    if re.match(_PREFIXED_JWT, token):
        return f"its {key} is a JWT with a 'Bearer' prefix or literal quotes. Give only the JWT."
    if token.startswith("ZXlK") and b"." in (decode_base64(token) or b""):  # "eyJ" in base64
        return f"its {key} is a base64-encoded JWT. Decode it."
    if token.startswith("eyJ"):  # '{"' in base64
        from .._pki.jwt import is_incomplete

        if is_incomplete(token):
            return f"its {key} is an incomplete JWT. Give the whole token."
    return ""

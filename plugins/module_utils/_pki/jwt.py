"""Decode a JWT's subject and expiry. The signature is not verified; the API server does that."""

from __future__ import annotations

import base64
import re
import time
from typing import Any

from .._limits import MAX_JWT_KIB

_MAX_TIMESTAMP_SECONDS = 253_402_300_799
_RFC_3339 = r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:[.,]\d+)?(Z|[-+](?:[01]\d|2[0-3]):[0-5]\d)"
_HEADER_PREFIXES = ("eyJhbGci", "eyJ0eXAi", "eyJraWQi")  # {"alg", {"typ" and {"kid" in base64
# In bytes, by algorithm (RFC 7518, section 3).
_SIGNATURE_SIZES = {"ES256": 64, "ES384": 96, "ES512": 132, "HS256": 32, "HS384": 48, "HS512": 64}


def is_too_large(token: str) -> bool:
    return len(token) > MAX_JWT_KIB * 1024


def is_incomplete(token: str) -> bool:
    """For a token that starts with JSON in base64. An opaque token of that form is not incomplete, nor is a JWE."""
    parts = token.split(".")
    if len(parts) > 3 or is_too_large(token):
        return False
    first_part = _decode_part(parts[0])
    if len(parts) == 1:
        return "alg" in first_part or (
            not first_part and any(start.startswith(token[:8]) for start in _HEADER_PREFIXES)
        )
    if len(parts) == 2:
        return "alg" in first_part or "iss" in first_part  # the signature or the header is missing
    algorithm, size = str(first_part.get("alg", "none")), len(parts[2].rstrip("=")) * 3 // 4
    if algorithm.startswith(("RS", "PS")):  # the size of the key, a multiple of 512 bits
        return size < 128 or size % 64 != 0
    return algorithm != "none" and size < _SIGNATURE_SIZES.get(algorithm, 1)


def decode_header(token: str) -> dict[str, Any]:
    return _decode_token_part(token, 0)


def decode_claims(token: str) -> dict[str, Any]:
    return _decode_token_part(token, 1)


def _decode_token_part(token: str, index: int) -> dict[str, Any]:
    """Return {} if `token` is not a JWT or is too large."""
    parts = token.split(".")
    return {} if len(parts) != 3 or is_too_large(token) else _decode_part(parts[index])


def _decode_part(part: str) -> dict[str, Any]:
    import json  # most tasks decode no JWT

    try:
        decoded = json.loads(base64.urlsafe_b64decode(part + "=="))
    except (ValueError, RecursionError):
        return {}
    return decoded if isinstance(decoded, dict) else {}


def get_token_subject(token: str) -> str:
    """Return "" if `token` is not a JWT or has no `sub` claim."""
    subject_claim = decode_claims(token).get("sub")
    return subject_claim if isinstance(subject_claim, str) else ""


def get_token_expiry(token: str) -> float | None:
    try:
        seconds = float(decode_claims(token)["exp"])
    except (ValueError, TypeError, KeyError, OverflowError):
        return None
    return seconds if 0 <= seconds <= _MAX_TIMESTAMP_SECONDS else None


def format_rfc3339(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def parse_timestamp(value: str) -> float | None:
    """Return Unix time in whole seconds, or None if `value` is not an RFC 3339 timestamp."""
    parts = re.fullmatch(_RFC_3339, value)
    if not parts:
        return None
    import datetime  # slow to import, and few tasks read a time

    try:
        return datetime.datetime.fromisoformat(parts[1] + parts[2].replace("Z", "+00:00")).timestamp()
    except ValueError:
        return None

"""Sanitize untrusted text from a file, a host or a server for display."""

from __future__ import annotations

_MAX_NAME_LENGTH = 256


def truncate_name(name: str) -> str:
    """Limit a name from a certificate or a token, whose issuer can choose any length."""
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: _MAX_NAME_LENGTH - 3]}..."


def replace_unprintable(text: str, *, escaped: bool = False) -> str:
    """Replace each unprintable character with "?", or with its Python escape sequence if `escaped`."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] if escaped else "?" for char in text)

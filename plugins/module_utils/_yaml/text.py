"""Text encodings, the parse result, and scalar resolution in kubectl's YAML dialect, which is neither 1.1 nor 1.2."""

from __future__ import annotations

import codecs
import re
from typing import Any

from .._errors import KitError

# kubectl detects an encoding only by its byte order mark.
_CODECS_BY_BOM = {codecs.BOM_UTF8: "", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class EncodedText:
    """Converts a file's bytes to UTF-8 with LF and back. For most files, `text` is `data` itself, not a copy."""

    def __init__(self, data: bytes, label: str) -> None:
        self._bom = next(filter(data.startswith, _CODECS_BY_BOM), b"")
        self._codec = _CODECS_BY_BOM.get(self._bom)
        text = data[len(self._bom) :]
        if self._codec:
            try:
                text = text.decode(self._codec).encode()
            except UnicodeError:
                raise KitError(
                    f"{label} has a UTF-16 byte order mark but is invalid UTF-16. Save it as UTF-8."
                ) from None
        self._newline = _detect_newline(text)
        self.text = text if self._newline == b"\n" else text.replace(self._newline, b"\n")

    def restore_encoding(self, text: bytes) -> bytes:
        if self._newline != b"\n":
            text = text.replace(b"\n", self._newline)
        return self._bom + (text.decode().encode(self._codec) if self._codec else text)


def get_line_number(text: bytes, offset: int) -> int:
    return text.count(b"\n", 0, offset) + 1


def _detect_newline(text: bytes) -> bytes:
    """Return LF for mixed line endings, so that none is converted."""
    if b"\r" not in text:
        return b"\n"
    if b"\n" not in text:
        return b"\r"
    return b"\r\n" if text.count(b"\r\n") == text.count(b"\n") == text.count(b"\r") else b"\n"


class ParseResult:
    """The first node of a text, which is all that kubectl reads."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self.value: Any = None
        self.start = self.end = len(text)
        self.unquoted_lines: list[int] = []  # numbers and booleans in string fields
        self.repeated_lines: list[int] = []  # top-level keys that override a previous value
        self.false_indent_lines: list[int] = []  # keys indented with non-ASCII whitespace


NOT_FINITE = object()  # represents .inf and .nan, for which kubectl rejects the file

_KEYWORD_VALUES = {
    variant: value
    for value, keywords in (
        (None, ("", "~", "null")),
        (True, ("y", "yes", "true", "on")),
        (False, ("n", "no", "false", "off")),
    )
    for word in keywords
    for variant in (word, word.title(), word.upper())
}
_INF_AND_NAN = {sign + word for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")} | {".nan", ".NaN", ".NAN"}
_INDICATORS = " ?:,[]{}#&*!|>'\"%@`"
_NUMBER_START = "+-.0123456789"

# Not precompiled: `re` compiles each on first use, and most files need none.
_FRACTION = r"\.[0-9]+(_[0-9]+)*([eE][-+]?[0-9]+(_[0-9]+)*)?"
_INTEGER = r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})|0b(?P<bits>[-+][01]+)"
_FLOAT = r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
_NUMBER_OR_TIME = r"[-+._:0-9a-fA-FoOxXtTZ \t]+"


def resolve_scalar(text: str) -> Any:
    """The value of an unquoted scalar."""
    if text in _KEYWORD_VALUES:
        return _KEYWORD_VALUES[text]
    if not _may_be_number(text):
        return text
    if text in _INF_AND_NAN:
        return NOT_FINITE
    digits = text.replace("_", "")
    if text[0] == ".":
        return _parse_finite_float(digits, text) if re.fullmatch(_FRACTION, text) else text
    match = re.fullmatch(_INTEGER, digits)
    if match:
        number = int(match["bits"], 2) if match["bits"] else int(digits, 8 if match["octal"] else 0)
        signed = match["bits"] or digits[0] in "+-"
        if -(2**63) <= number < (2**63 if signed else 2**64):
            return number
    return _parse_finite_float(digits, text) if re.fullmatch(_FLOAT, digits) else text


def _may_be_number(text: str) -> bool:
    return text[0] in _NUMBER_START and not text.startswith("--")


def _parse_finite_float(digits: str, text: str) -> float | str:
    number = float(digits)
    return text if abs(number) == float("inf") else number


def needs_quotes(text: str) -> bool:
    """Whether kubectl, or PyYAML and so the Python client, could parse unquoted `text` as a different value."""
    if text in _KEYWORD_VALUES or text in _INF_AND_NAN or text in ("=", "<<") or not text.isprintable():
        return True
    if text[0] in _INDICATORS or text[-1] in ": " or text == "-" or text.startswith(("- ", "---", "...")):
        return True
    if ": " in text or " #" in text:
        return True
    return _may_be_number(text) and re.fullmatch(_NUMBER_OR_TIME, text) is not None

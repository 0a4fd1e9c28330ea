"""Detect text that kubectl silently ignores. Each message is "line N: ", the error and a hint."""

from __future__ import annotations

import codecs
import re

from .text import ParseResult, get_line_number

TRAILING_PERCENT = "the file ends with %, which zsh shows after output that has no last line break. Remove it"

_COMMENTS_AND_MARKERS = rb"(?m)(?:\s+|#.*|^%.*|^(?:---|\.\.\.)(?!\S))*"
_COMMENTS_AND_LATER_DOCUMENTS = rb"(?:\s+|#.*)*(?:(?<![^\r\n])(?:%|(?:---|\.\.\.)(?!\S))(?s:.*))?"
_BASE64_FIELD = rb" *[a-z-]+-data: [A-Za-z0-9+/=]+"


def check_misread_text(parsed: ParseResult) -> str:
    """Return a message if kubectl reads less than, or something different from, what the text appears to define."""
    if parsed.false_indent_lines or parsed.text.startswith(codecs.BOM_UTF8):
        return (
            f"line {min(parsed.false_indent_lines, default=1)}: it starts with no-break spaces or other invisible "
            "characters, as text from a web page does, so kubectl ignores its content. Indent with plain spaces"
        )
    if parsed.repeated_lines:
        return (
            f"line {parsed.repeated_lines[0]}: a top-level key occurs twice, as when two files are concatenated, and "
            "kubectl sees only the last. Split the file and give both as sources"
        )
    return _check_trailing_percent(parsed) or check_trailing_text(parsed)


def check_trailing_text(parsed: ParseResult) -> str:
    """kubectl stops after the first node, even where no marker ends the document."""
    line = _find_trailing_line(parsed, _COMMENTS_AND_LATER_DOCUMENTS)
    if not line:
        return ""
    if parsed.text.endswith(b" ", 0, parsed.start) and not parsed.text.startswith(b"{", parsed.start):
        return (
            f"line {get_line_number(parsed.text, parsed.start)}: it is indented further "
            f"than line {line}, so kubectl ignores "
            "everything from there on. Give all top-level keys the same indentation"
        )
    return (
        f"line {line}: the kubeconfig has ended, and kubectl ignores the text that follows. "
        "Remove that text, or give it a file of its own"
    )


def check_second_document(parsed: ParseResult) -> str:
    line = _find_trailing_line(parsed, _COMMENTS_AND_MARKERS)
    if not line or check_trailing_text(parsed):
        return ""
    return (
        f"line {line}: a second YAML document starts here, and kubectl reads only the first. "
        "Put each in a file of its own"
    )


def _check_trailing_percent(parsed: ParseResult) -> str:
    """Report a % only where it cannot be intended. After other text, kubectl reads it as part of the value."""
    text = parsed.text
    percent = text.rfind(b"%", -200)
    if percent < 0 or text[percent + 1 :].strip():
        return ""
    last_line = text[text.rfind(b"\n", 0, percent) + 1 : percent]
    if percent == parsed.end or (percent < parsed.end and re.fullmatch(_BASE64_FIELD, last_line)):
        return f"line {get_line_number(text, percent)}: {TRAILING_PERCENT}"
    return ""


def _find_trailing_line(parsed: ParseResult, skip_pattern: bytes) -> int:
    """Return the first line after the root node that `skip_pattern` does not match, or 0."""
    text = parsed.text
    match = re.compile(skip_pattern).match(text, parsed.end) if parsed.end < len(text) else None
    return get_line_number(text, match.end()) if match and match.end() < len(text) else 0

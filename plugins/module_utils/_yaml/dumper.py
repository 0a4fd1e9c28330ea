"""Serialize plain data to YAML or JSON that kubectl parses back to the same values."""

from __future__ import annotations

import json
import re
from typing import Any

from .text import needs_quotes

_MAX_SIMPLE_KEY_LENGTH = 250  # parsers look at most 1,024 bytes ahead for a key's colon


def to_yaml(value: Any) -> str:
    """Block YAML in kubectl's style. Each scalar stays on one line, so the result can be indented freely."""
    lines: list[str] = []
    _append_lines(value, "", "", lines, {})
    return "".join(lines)


def to_json(value: Any, indent: str | None) -> str:
    """kubectl parses JSON as YAML, which has no surrogate pairs and treats some unescaped characters specially."""
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    if text.isascii() and "\x7f" not in text:
        return text
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda match: f"\\u{ord(match.group()):04x}", text)


def _append_lines(value: Any, first_prefix: str, indent: str, lines: list[str], key_cache: dict[str, str]) -> None:
    """The first line starts with `first_prefix`, which may contain a dash, and later lines with `indent`."""
    if not _is_block(value):
        lines.append(f"{first_prefix}{_format_inline(value)}\n")
    elif isinstance(value, list):
        for item in value:
            _append_lines(item, f"{first_prefix}- ", f"{indent}  ", lines, key_cache)
            first_prefix = indent
    else:
        for key, item in value.items():
            key_text = key_cache.get(key) or key_cache.setdefault(key, _format_inline(key))
            if len(key_text) > _MAX_SIMPLE_KEY_LENGTH:
                key_text = f"? {key_text}\n{indent}"
            if _is_block(item):
                lines.append(f"{first_prefix}{key_text}:\n")
                child_indent = indent if isinstance(item, list) else f"{indent}  "
                _append_lines(item, child_indent, child_indent, lines, key_cache)
            else:
                lines.append(f"{first_prefix}{key_text}: {_format_inline(item)}\n")
            first_prefix = indent


def _is_block(value: Any) -> bool:
    return isinstance(value, (dict, list)) and bool(value)


def _format_inline(value: Any) -> str:
    return value if isinstance(value, str) and not needs_quotes(value) else to_json(value, None)

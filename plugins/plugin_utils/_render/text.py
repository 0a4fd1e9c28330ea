"""Text formatting for the audit and the review: field values, and column layout for a terminal."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from ...module_utils._inspect.models import AuditRow
from ...module_utils._text import replace_unprintable


def escape_unprintable(text: str) -> str:
    """Escape terminal control codes, line breaks and bidirectional marks, so that they have no effect."""
    return replace_unprintable(text, escaped=True)


def get_natural_sort_key(name: str) -> tuple[str, str]:
    """Sorts ws2 before ws10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(12), name.casefold()), name


def sort_unique(names: Iterable[str]) -> list[str]:
    return sorted(set(names) - {""}, key=get_natural_sort_key)


def format_count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def format_row_identity(row: AuditRow) -> str:
    if row["method"] == "exec" and not row["identity"]:
        return f"(from {row['renewed_by']})"
    return row["identity"]


def format_row_context(row: AuditRow) -> str:
    return row["name"] if row["name"] or row["cluster"] else f"(unused: {row['user']})"


def format_row_privileges(row: AuditRow) -> str:
    """Return the privileges that the server reported, or else the certificate's admin group."""
    if row["rights"] == "unknown" and row["admin_groups"]:
        return row["admin_groups"][0]
    return "" if row["method"] == "none" else row["rights"]


def format_row_expiry(row: AuditRow) -> str:
    if row["method"] == "none":
        return ""
    if row["expires"] or row["renewed_by"]:
        return row["expires"][:10] or "renews"
    return "no date" if row["credential_ids"] else "unknown"


def list_problem_codes(row: AuditRow) -> list[str]:
    """Return a code for each of the row's `problems` that the other columns do not show."""
    codes = []
    for problem in row["problems"]:
        if problem["code"] not in ("expired", "expiring"):
            codes.append(str(problem["code"]))
        elif problem["kind"] == "cluster":
            codes.append(f"CA-{problem['code']}")
    if "verify" in row:
        codes.append(f"verify:{row['verify']['status']}")
    return list(dict.fromkeys(codes))


TERMINAL_WIDTH = 120
_COLUMN_SEPARATOR = "  "
_ELLIPSIS = ".."


def measure_width(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_measure_char_width, text))


def _measure_char_width(char: str) -> int:
    if unicodedata.combining(char):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1


def _take_prefix(text: str, max_width: int) -> str:
    start = text[:max_width]
    while measure_width(start) > max_width:
        start = start[:-1]
    return start


def truncate_middle(text: str, max_width: int) -> str:
    """Truncate in the middle, because long names usually differ at the start or the end."""
    if measure_width(text) <= max_width:
        return text
    head = _take_prefix(text, (max_width - len(_ELLIPSIS)) // 3)
    return head + _ELLIPSIS + _take_prefix(text[::-1], max_width - len(_ELLIPSIS) - measure_width(head))[::-1]


def wrap_text(text: str, max_width: int) -> list[str]:
    """Unlike textwrap, this counts a wide character as two."""
    lines, offset = [], 0
    while measure_width(window := text[offset : offset + max_width + 1]) > max_width or offset + len(window) < len(
        text
    ):
        lines.append(_take_prefix(window, max_width + 1).rpartition(" ")[0] or _take_prefix(window, max_width))
        offset += len(lines[-1])
        while text.startswith(" ", offset):
            offset += 1
    return [*lines, text[offset:]]


def format_table(rows: list[list[str]], max_width: int) -> list[str]:
    """Word-wrap the last column. If the table still exceeds `max_width`, truncate the widest other columns."""
    *columns, last_column = zip(*rows, strict=True)
    widths = [min(max(map(measure_width, column)), max_width) for column in columns]
    max_width -= len(_COLUMN_SEPARATOR) * len(widths)
    longest_word = max(measure_width(word) for cell in last_column for word in cell.split())
    while sum(widths) + longest_word > max_width:
        widths[widths.index(max(widths))] -= 1
    lines = []
    for *cells, last in rows:
        truncated_cells = [
            truncate_middle(cell, column_width) for cell, column_width in zip(cells, widths, strict=True)
        ]
        start = "".join(
            cell + " " * (column_width - measure_width(cell)) + _COLUMN_SEPARATOR
            for cell, column_width in zip(truncated_cells, widths, strict=True)
        )
        for part in wrap_text(last, max_width - sum(widths)):
            lines.append((start + part).rstrip())
            start = " " * measure_width(start)
    return lines


def format_section(heading: str, items: list[str]) -> list[str]:
    lines = ["", f"{heading}:"] if items else []
    for item in items:
        first, *rest = wrap_text(escape_unprintable(item), TERMINAL_WIDTH - 4)
        lines += [f"  {first}", *(f"    {line}" for line in rest)]
    return lines

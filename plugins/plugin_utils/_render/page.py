"""HTML rendering shared by the audit and the review. A page is one self-contained file without scripts."""

from __future__ import annotations

import operator
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from . import text


class Column(NamedTuple):
    """A cluster in the matrix."""

    key: str
    name: str
    is_unread: bool = False


class Cell(NamedTuple):
    """One subject's access to one cluster."""

    symbol: str
    classes: str
    title: str
    caption: str = ""  # shown where the columns are wide enough


class MatrixRow(NamedTuple):
    name: str
    note: str
    cells: dict[str, Cell]  # by the column's key


def render_page(template: str, **values: Any) -> str:
    """`template` is relative to plugin_utils. The layout requires `title` and `report_time` in `values`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parents[1]),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else text.escape_unprintable(str(value)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["containing"] = operator.contains
    return environment.get_template(template).render(formatting=text, format_count=text.format_count, **values)

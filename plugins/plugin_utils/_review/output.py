"""Render the review as an HTML page, as CSV (a row per role, token, finding and read error) and as terminal text."""

from __future__ import annotations

import csv
import datetime
import functools
import io
import re
from collections import defaultdict
from collections.abc import Iterator

from ...module_utils._access_review.models import SubjectInfo
from .._render.page import Cell, Column, MatrixRow, render_page
from .._render.text import TERMINAL_WIDTH, escape_unprintable, format_count, format_section, wrap_text
from .analysis import (
    FindingLine,
    format_cluster_names,
    group_findings,
    group_roles_by_principal,
    iter_subjects,
    list_administrators,
    sort_by_principal,
)
from .models import Principal, Review, SubjectName, format_token_info, format_utc_time, get_principal

_MAX_ROLES_PER_CELL = 3


def render_review_page(review: Review, expiry_days: int) -> str:
    read_names = [cluster["name"] for cluster in review["clusters"]]
    unread_names = [
        name
        for name in dict.fromkeys(read_error["name"] for read_error in review["not_read"])
        if name not in read_names
    ]
    roles = group_roles_by_principal(review["clusters"])
    admins = list_administrators(review["clusters"])
    unmanaged = {
        principal: [line for line in lines if line.set in ("", *review["unknown_sets"])]
        for principal, lines in roles.items()
    }
    cells = _build_cells(review)
    drift = {line[:2] for line in group_findings(review["drift"] if review["since"] else ())}
    return render_page(
        "_review/page.html.j2",
        title="Kubernetes access review",
        report_time=datetime.datetime.fromisoformat(review["time"]),
        review=review,
        expiry_days=expiry_days,
        format_utc_time=format_utc_time,
        format_cluster_names=functools.partial(format_cluster_names, all_names=read_names),
        columns=[
            *(Column(name, name) for name in read_names),
            *(Column(name, name, is_unread=True) for name in unread_names),
        ],
        matrix_rows=[MatrixRow(*principal, cells[principal]) for principal in roles],
        roles=roles,
        people=sum(not principal.kind for principal in roles),
        admins=admins,
        admin_count=len({line.principal for line in admins}),
        unmanaged={principal: lines for principal, lines in unmanaged.items() if lines},
        everyone=sort_by_principal(group_findings(review["everyone"])),
        expiring=group_findings(review["ending"]),
        orphaned_tokens=sort_by_principal(group_findings(review["left_tokens"])),
        changes=sorted(sort_by_principal(group_findings(review["changes"])), key=lambda line: line[:2] not in drift),
        drift=drift,
    )


def _build_cells(review: Review) -> dict[Principal, dict[str, Cell]]:
    expiring = {(get_principal(finding["subject"]), finding["cluster"]) for finding in review["ending"]}
    accounts: dict[tuple[Principal, str], list[SubjectInfo]] = defaultdict(list)
    for name, subject in iter_subjects(review["clusters"]):
        accounts[get_principal(subject), name].append(subject)
    cells: dict[Principal, dict[str, Cell]] = defaultdict(dict)
    for (principal, name), subjects in accounts.items():
        roles = [role for subject in subjects for role in subject["roles"]]
        if not roles:
            continue
        is_admin = any(subject["is_admin"] for subject in subjects)
        class_flags = {
            "admin": is_admin,
            "ringed": any(role["set"] in ("", *review["unknown_sets"]) for role in roles),
            "expiring": (principal, name) in expiring,
        }
        names = sorted({role["role"] for role in roles})
        caption = ", ".join(names) if len(names) <= _MAX_ROLES_PER_CELL else f"{len(names)} roles"
        classes = " ".join(class_name for class_name in class_flags if class_flags[class_name])
        cells[principal][name] = Cell("A" if is_admin else "\N{BULLET}", classes, caption, caption)
    return cells


_HEADINGS = (
    *("record", "cluster", "kind", "name", "namespace", "person", "is_admin"),
    *("role", "role_kind", "role_namespace", "binding", "set", "until", "reason", "note"),
)
_NO_ROLE = ("",) * 4
# Where spreadsheets split at semicolons, a cell also starts after each of those.
_FORMULA_START = re.compile(r'(^|;)(?=[ "]*[-=+@\uff0d\uff1d\uff0b\uff20])')


def render_review_csv(review: Review) -> str:
    stream = io.StringIO()
    escape_cell = functools.cache(
        lambda cell: _FORMULA_START.sub(r"\1'", escape_unprintable(cell))
    )  # most cells occur many times
    csv.writer(stream).writerows(map(escape_cell, row) for row in _iter_csv_rows(review))
    text = stream.getvalue()
    return text if text.isascii() else f"\ufeff{text}"  # without the BOM, Excel does not read UTF-8


def _iter_csv_rows(review: Review) -> Iterator[tuple[str, ...]]:
    yield _HEADINGS
    for read_error in review["not_read"]:
        yield "not_read", read_error["name"], *[""] * (len(_HEADINGS) - 3), read_error["reason"]
    for name, subject in iter_subjects(review["clusters"]):
        subject_cells = (name, *_get_subject_cells(subject), "yes" if subject["is_admin"] else "no")
        for cause in subject["admin_causes"]:
            yield "admin", *subject_cells, *_NO_ROLE, "", "", "", cause
        for role in subject["roles"]:
            role_cells = (role["role"], role["kind"], role["namespace"], role["binding"])
            yield "role", *subject_cells, *role_cells, role["set"], role["until"], role["reason"], ""
        for token in subject["tokens"]:
            yield "token", *subject_cells, *_NO_ROLE, token["set"], token["expires"], "", format_token_info(token)
    for record_type, findings in (("left_token", review["left_tokens"]), ("change", review["changes"])):
        for finding in findings:
            yield (
                record_type,
                finding["cluster"],
                *_get_subject_cells(finding["subject"]),
                "",
                *_NO_ROLE,
                "",
                "",
                "",
                finding["text"],
            )


def _get_subject_cells(subject: SubjectName) -> tuple[str, ...]:
    return subject["kind"], subject["name"], subject["namespace"], subject["person"]


_MAX_SECTION_LINES = 40


def format_review_report(review: Review) -> list[str]:
    read_names = [cluster["name"] for cluster in review["clusters"]]

    def format_findings(heading: str, lines: list[FindingLine]) -> list[str]:
        items = [
            f"{principal} on {format_cluster_names(names, read_names)}: {text}"
            for principal, text, names in lines[:_MAX_SECTION_LINES]
        ]
        if lines[_MAX_SECTION_LINES:]:
            items.append(f"and {len(lines) - _MAX_SECTION_LINES:,} more, which review_output lists")
        return format_section(heading, items)

    admins, drift = list_administrators(review["clusters"]), sort_by_principal(group_findings(review["drift"]))
    lines = format_findings("Administrators", admins)
    lines += format_findings("Drift" if review["since"] else "Roles that no known set gave", drift)
    lines += format_findings("Bound to everyone", group_findings(review["everyone"]))
    lines += format_findings("Ending soon", group_findings(review["ending"]))
    lines += format_findings("Tokens of hosts and exports that are gone", group_findings(review["left_tokens"]))
    if review["since"]:
        lines += format_findings(
            f"Changes since {format_utc_time(review['since'])}", sort_by_principal(group_findings(review["changes"]))
        )
        lines += format_section("Not compared, since only one of the two reviews read them", review["not_compared"])
    lines += format_section(
        "Not read", [f"{read_error['name']}: {read_error['reason']}" for read_error in review["not_read"]]
    )
    totals = (
        f"{format_count(len(read_names), 'cluster')} read, {len(review['not_read'])} not read: "
        f"{format_count(len({line.principal for line in admins}), 'administrator')}."
    )
    return [*lines, "", *wrap_text(totals, TERMINAL_WIDTH)][1:]

"""Render the audit as an HTML page and as terminal text."""

from __future__ import annotations

import datetime
import os
from collections import Counter, defaultdict
from typing import NamedTuple

from .._render import text
from .._render.page import Cell, Column, MatrixRow, render_page
from .._render.text import (
    TERMINAL_WIDTH,
    escape_unprintable,
    format_count,
    format_row_context,
    format_row_expiry,
    format_row_identity,
    format_row_privileges,
    format_section,
    format_table,
    list_problem_codes,
    sort_unique,
    wrap_text,
)
from .aggregate import AuditAggregate, CredentialGroup, HostRow, group_hosts_by_owner

_CHART_MONTHS = 12
_FINDINGS = {  # by descending severity; omitted problem codes are cosmetic
    "verify:untrusted": "The server's certificate is not trusted",
    "verify:unauthorized": "The server does not accept the credential",
    "verify:forbidden": "The server refuses the caller",
    "verify:expired": "The server refuses the expired credential",
    "verify:unreachable": "The server does not answer",
    "loose-mode": "Other accounts have access to the file",
    "insecure": "The server's identity is not checked",
    "CA-expired": "The cluster's certificate authority has expired",
    "CA-expiring": "The cluster's certificate authority expires soon",
    "unreadable": "A certificate, key or token cannot be read",
    "orphan": "A credential is left in the file, with no context",
    "ambiguous": "kubectl ignores part of the file, which is not audited",
    "refused": "kubectl refuses the entry",
    "duplicate": "A name occurs twice, and only its first entry is audited",
    "dangling": "The context names an entry that is missing",
    "deprecated": "The way of logging in is deprecated",
}


class Scope(NamedTuple):
    """The owners and paths that the audit was configured to read."""

    owners: list[str]
    paths: list[str]


class Bar(NamedTuple):
    label: str
    credentials: int
    expiring: int  # those among them that expire soon
    tone: str


def render_audit_page(audit: AuditAggregate, scope: Scope) -> str:
    by_person = defaultdict(list)
    for host_row in audit.host_rows:
        by_person[host_row.row["owner"]].append(host_row)
    cells = {person: _build_cells(audit, host_rows) for person, host_rows in by_person.items()}
    clusters = [Column(address, name) for address, name in audit.clusters.items()]
    if any(not host_row.address for host_row in audit.host_rows):
        clusters.append(Column("", "(no cluster)"))
    credentials = audit.list_credentials()
    audit_time = datetime.datetime.fromtimestamp(audit.now, datetime.UTC)
    return render_page(
        "_audit/page.html.j2",
        title="Kubernetes access audit",
        audit=audit,
        group_hosts_by_owner=group_hosts_by_owner,
        report_time=audit_time,
        scope=scope,
        files={person: _group_by_file(host_rows) for person, host_rows in by_person.items()},
        persons_by_cluster=Counter(address for person_cells in cells.values() for address in person_cells),
        columns=clusters,
        matrix_rows=[MatrixRow(person, "", cells[person]) for person in audit.people],
        unknown_privileges=[
            group for group in credentials if "unknown" in group.privileges and not group.host_rows[0].is_expired
        ],
        credentials=credentials,
        expired=[group for group in credentials if group.host_rows[0].is_expired],
        expiring=[group for group in credentials if audit.is_expiring(group.host_rows[0])],
        admins=sort_unique(
            host_row.row["owner"]
            for host_row in audit.host_rows
            if host_row.row["cluster_admin"] and not host_row.is_expired
        ),
        bars=_build_bars(audit, credentials, audit_time),
        findings=_group_findings(audit),
        descriptions=_FINDINGS,
    )


def _group_by_file(host_rows: list[HostRow]) -> dict[tuple[str, str], list[HostRow]]:
    """By host and path."""
    files = defaultdict(list)
    for host_row in sorted(
        host_rows, key=lambda host_row: [*map(text.get_natural_sort_key, (host_row.host, host_row.row["name"]))]
    ):
        files[host_row.host, host_row.row["file"]].append(host_row)
    return files


def _build_cells(audit: AuditAggregate, host_rows: list[HostRow]) -> dict[str, Cell]:
    """By the cluster's address."""
    by_cluster = defaultdict(list)
    for host_row in host_rows:
        by_cluster[host_row.address].append(host_row)
    return {address: _build_cell(audit, cluster_rows) for address, cluster_rows in by_cluster.items()}


def _build_cell(audit: AuditAggregate, host_rows: list[HostRow]) -> Cell:
    title = "; ".join(
        f"{text.format_row_context(host_row.row)} on {host_row.host}: {text.format_row_expiry(host_row.row)}"
        for host_row in host_rows
    )
    valid = [host_row for host_row in host_rows if not host_row.is_expired]
    if not valid:
        return Cell("\N{MULTIPLICATION SIGN}", "expired", title)
    privileges = {text.format_row_privileges(host_row.row) for host_row in valid}
    is_in_group = any(host_row.row["cluster_admin"] for host_row in valid)
    symbol = (
        "A"
        if "admin" in privileges
        else "G"
        if is_in_group
        else "\N{WHITE BULLET}"
        if "unknown" in privileges
        else "\N{BULLET}"
    )
    classes = {
        "admin": is_in_group,
        "expiring": any(map(audit.is_expiring, valid)),
        "ringed": any(host_row.is_shared for host_row in valid),
    }
    return Cell(symbol, " ".join(name for name in classes if classes[name]), title)


def _build_bars(audit: AuditAggregate, credentials: list[CredentialGroup], audit_time: datetime.datetime) -> list[Bar]:
    months = {}
    for month_offset in range(_CHART_MONTHS):
        years, month = divmod(audit_time.month - 1 + month_offset, 12)
        first = datetime.date(audit_time.year + years, month + 1, 1)
        months[f"{first:%Y-%m}"] = f"{first:%b %Y}"

    def get_label(host_row: HostRow) -> str:
        if host_row.row["expires"]:
            return "Expired" if host_row.is_expired else months.get(host_row.row["expires"][:7], "Later")
        return "Renews itself" if host_row.row["renewed_by"] else "No date"

    first_rows = [group.host_rows[0] for group in credentials]
    counts = Counter(map(get_label, first_rows))
    expiring = Counter(map(get_label, filter(audit.is_expiring, first_rows)))
    tones = {"Expired": "expired", "No date": "undated", "Renews itself": "undated"}
    labels = ["Expired", *months.values(), "Later", "No date", "Renews itself"]
    return [Bar(bar_label, counts[bar_label], expiring[bar_label], tones.get(bar_label, "")) for bar_label in labels]


def _group_findings(audit: AuditAggregate) -> dict[str, list[HostRow]]:
    """By the finding's description."""
    rows_by_code = defaultdict(list)
    for host_row in audit.host_rows:
        for code in text.list_problem_codes(host_row.row):
            rows_by_code[code].append(host_row)
    return {description: rows_by_code[code] for code, description in _FINDINGS.items() if rows_by_code[code]}


_HEADINGS = ["EXPIRES", "DAYS", "HOST", "OWNER", "CONTEXT", "IDENTITY", "METHOD", "RIGHTS", "NOTES"]
_SHORT_METHODS = {"certificate": "cert", "auth-provider": "legacy"}


def format_audit_report(audit: AuditAggregate) -> list[str]:
    lines = (
        format_table([_HEADINGS, *map(_build_table_cells, audit.host_rows)], TERMINAL_WIDTH)
        if audit.host_rows
        else ["No context was found."]
    )
    lines += format_section(
        "Credentials that several people hold", [_format_shared_credential(group) for group in audit.shared]
    )
    lines += format_section(
        "Files that could not be read",
        [
            f"{host_row.host}: {problem['message']}"
            for host_row in audit.unreadable
            for problem in host_row.row["problems"]
        ],
    )
    lines += format_section(
        "Hosts that were not reached, or failed", [f"{host}: {reason}" for host, reason in audit.not_audited.items()]
    )
    if audit.without_root:
        lines += format_section(
            "Read without root, so other accounts may be missing (add --become)", [", ".join(audit.without_root)]
        )
    lines += format_section("Owners and paths that no host has a kubeconfig for", audit.unmatched)
    return [*lines, "", *wrap_text(_format_totals(audit), TERMINAL_WIDTH)]


def _build_table_cells(host_row: HostRow) -> list[str]:
    row = host_row.row
    file_name = "" if row["file"].endswith("/.kube/config") else f"{os.path.basename(row['file'])}:"
    cells = [
        format_row_expiry(row),
        "" if host_row.days_left is None else f"{host_row.days_left:4}",
        host_row.host,
        row["owner"],
        file_name + format_row_context(row),
        format_row_identity(row).replace("system:serviceaccount:", "sa:"),
        _SHORT_METHODS.get(row["method"], row["method"]),
        format_row_privileges(row),
        " ".join([*(["shared"] if host_row.is_shared else []), *list_problem_codes(row)]),
    ]
    return list(map(escape_unprintable, cells))


def _format_shared_credential(group: CredentialGroup) -> str:
    privileges = f" ({', '.join(group.privileges)})" if group.is_admin else ""
    identity_text = f" of {', '.join(group.identities)}" if group.identities else ""
    cluster_text = f" for {', '.join(group.clusters)}" if group.clusters else ""
    owners_text = ", ".join(f"{owner} ({', '.join(hosts)})" for owner, hosts in group.hosts_by_owner.items())
    return f"The {group.method}{identity_text}{privileges}{cluster_text}: {owners_text}"


def _format_totals(audit: AuditAggregate) -> str:
    credentials = [group.host_rows[0] for group in audit.list_credentials()]
    hosts = format_count(len(audit.audited) + len(audit.not_audited), "host")
    return (
        f"{len(audit.audited)} of {hosts}, {format_count(len(audit.people), 'person', 'people')}, "
        f"{format_count(len(audit.clusters), 'cluster')}, {format_count(len(credentials), 'credential')}: "
        f"{sum(host_row.is_expired for host_row in credentials)} expired, "
        f"{sum(map(audit.is_expiring, credentials))} expiring within {format_count(audit.expiry_days, 'day')}, "
        f"{len(audit.shared)} shared."
    )

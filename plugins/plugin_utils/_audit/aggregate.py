"""Aggregate the audit_info results of all hosts: credentials by account, and duplicate credentials."""

from __future__ import annotations

import dataclasses
import datetime
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from ...module_utils._inspect.checks import DAY_SECONDS
from ...module_utils._inspect.models import AuditResult, AuditRow
from ...module_utils._kubeconfig.urls import get_url_host, is_loopback
from .._render.text import format_row_privileges, get_natural_sort_key, sort_unique


@dataclasses.dataclass(eq=False)
class HostRow:
    """A row of one host."""

    host: str
    row: AuditRow
    days_left: int | None
    address: str  # of its cluster, or empty
    cluster: str = ""  # the cluster's most common name
    is_shared: bool = False

    @property
    def is_expired(self) -> bool:
        return self.days_left is not None and self.days_left < 0


class CredentialGroup(NamedTuple):
    """One credential, and every row that contains it."""

    method: str
    host_rows: list[HostRow]

    @property
    def hosts_by_owner(self) -> dict[str, list[str]]:
        return group_hosts_by_owner(self.host_rows)

    @property
    def identities(self) -> list[str]:
        return sort_unique(host_row.row["identity"] for host_row in self.host_rows)

    @property
    def clusters(self) -> list[str]:
        return sort_unique(host_row.cluster for host_row in self.host_rows)

    @property
    def is_admin(self) -> bool:
        return any(host_row.row["cluster_admin"] for host_row in self.host_rows)

    @property
    def privileges(self) -> list[str]:
        return sort_unique(format_row_privileges(host_row.row) for host_row in self.host_rows)


def group_hosts_by_owner(host_rows: list[HostRow]) -> dict[str, list[str]]:
    hosts = defaultdict(list)
    for host_row in host_rows:
        hosts[host_row.row["owner"]].append(host_row.host)
    return {owner: sort_unique(hosts[owner]) for owner in sort_unique(hosts)}


class AuditAggregate:
    def __init__(self, results: Mapping[str, Any], now: float, expiry_days: int) -> None:
        """`results` has what each host registered: an AuditResult, or Ansible's record of a failure."""
        self.now = now
        self.expiry_days = expiry_days
        audit_results: dict[str, AuditResult] = {
            host: result for host, result in results.items() if "contexts" in result
        }
        self.audited = sort_unique(audit_results)
        self.without_root = [host for host in self.audited if not audit_results[host]["ran_as_root"]]
        self.not_audited = {
            host: _format_failure_reason(results[host]) for host in sort_unique(results) if host not in audit_results
        }
        unmatched = Counter(pattern for result in audit_results.values() for pattern in set(result["unmatched"]))
        self.unmatched = sort_unique(pattern for pattern, hosts in unmatched.items() if hosts == len(audit_results))

        all_rows = [
            self._build_host_row(host, row)
            for host in self.audited
            for row in (*audit_results[host]["contexts"], *audit_results[host]["unused_users"])
        ]
        self.unreadable = [host_row for host_row in all_rows if not host_row.row["method"]]
        self.host_rows = sorted((host_row for host_row in all_rows if host_row.row["method"]), key=_get_expiry_sort_key)
        self.people = sort_unique(host_row.row["owner"] for host_row in self.host_rows)
        self.clusters = _build_cluster_labels(self.host_rows)
        for host_row in self.host_rows:
            host_row.cluster = self.clusters.get(host_row.address, "")

        groups = _group_duplicate_credentials(self.host_rows)
        self.shared = [group for group in groups if len(group.hosts_by_owner) > 1]
        self.on_several_hosts = [
            group for group in groups if len(group.hosts_by_owner) == 1 and _has_several_hosts(group)
        ]
        for group in self.shared:
            for host_row in group.host_rows:
                host_row.is_shared = True

    def is_expiring(self, host_row: HostRow) -> bool:
        return host_row.days_left is not None and 0 <= host_row.days_left < self.expiry_days

    def list_credentials(self) -> list[CredentialGroup]:
        """Return one group per distinct credential, ordered by expiry."""
        grouped = defaultdict(list)
        for host_row in self.host_rows:
            row = host_row.row
            if row["method"] != "none":
                credential_key = tuple(row["credential_ids"]) or (host_row.host, row["file"], row["user"])
                grouped[credential_key, row["expires"]].append(host_row)
        return [CredentialGroup(host_rows[0].row["method"], host_rows) for host_rows in grouped.values()]

    def _build_host_row(self, host: str, row: AuditRow) -> HostRow:
        days_left = None
        if row["expires"]:
            days_left = int((datetime.datetime.fromisoformat(row["expires"]).timestamp() - self.now) // DAY_SECONDS)
        address = row["server"].lower().removeprefix("https://")
        authority, slash, path = address.partition("/")
        address = authority.removesuffix(":443") + slash + path
        if is_loopback(get_url_host(row["server"])):  # a different cluster on each host
            address = f"{address} on {host}"
        return HostRow(host, row, days_left, address)


def _format_failure_reason(result: Mapping[str, Any]) -> str:
    return " ".join(str(result.get("msg") or "It gave no result.").split()).removeprefix("Task failed: ")


def _get_expiry_sort_key(host_row: HostRow) -> tuple[bool, str, bool]:
    return not host_row.row["expires"], host_row.row["expires"], bool(host_row.row["renewed_by"])


def _build_cluster_labels(host_rows: list[HostRow]) -> dict[str, str]:
    """Return labels by address, sorted by label. An ambiguous name, such as `default`, gets the address appended."""
    name_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for host_row in host_rows:
        if host_row.address:
            name_counts[host_row.address][host_row.row["cluster"].rpartition(":cluster/")[2]] += (
                1  # strips an EKS ARN prefix
            )
    names = {address: counts.most_common(1)[0][0] for address, counts in name_counts.items()}
    address_counts = Counter(names.values())
    labels = {address: name if address_counts[name] == 1 else f"{name} ({address})" for address, name in names.items()}
    return dict(sorted(labels.items(), key=lambda item: get_natural_sort_key(item[1])))


def _group_duplicate_credentials(host_rows: list[HostRow]) -> list[CredentialGroup]:
    """Sorted by admin status, then owner count. A certificate and a token in the same rows form one group."""
    by_id = defaultdict(list)
    for host_row in host_rows:
        for credential_id in host_row.row["credential_ids"]:
            by_id[credential_id].append(host_row)
    methods = defaultdict(list)
    for credential_id, matching_rows in by_id.items():
        if len(matching_rows) > 1:
            methods[tuple(matching_rows)].append(credential_id.partition(":")[0])
    groups = [CredentialGroup(" and ".join(names), list(matching_rows)) for matching_rows, names in methods.items()]
    return sorted(groups, key=lambda group: (not group.is_admin, -len(group.hosts_by_owner)))


def _has_several_hosts(group: CredentialGroup) -> bool:
    return len({host_row.host for host_row in group.host_rows}) > 1

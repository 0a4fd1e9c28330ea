"""Analyze the reviewed clusters: changes since a previous review, drift, findings, and grouping across clusters."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ...module_utils._access_review.models import RoleInfo, SubjectInfo, TokenInfo
from ...module_utils._errors import KitError
from ...module_utils._fs.files import wrap_file_operation
from ...module_utils._inspect.checks import DAY_SECONDS
from ...module_utils._pki.jwt import format_rfc3339, parse_timestamp
from ...module_utils._rbac.expiry import compute_renewal_start
from ...module_utils._rbac.models import ContextGrant
from ...module_utils._rbac.plan import is_grant_expired, matches_namespace
from ...module_utils._sources.bundle import filter_names
from .models import (
    FORMAT_VERSION,
    PLAYBOOK_NAME,
    Finding,
    Principal,
    ReadError,
    ReviewedCluster,
    create_finding,
    format_role_info,
    format_role_origin,
    format_token_info,
    format_utc_time,
    get_principal,
)

_SubjectKey = tuple[str, str, str]
_RoleKey = tuple[str, str, str, str]


class _SubjectRoles(NamedTuple):
    subject: SubjectInfo
    roles: dict[_RoleKey, RoleInfo]


class PreviousReview(NamedTuple):
    time: str
    clusters: dict[str, dict[_SubjectKey, _SubjectRoles]]
    digests: dict[str, dict[_SubjectKey, str]]  # of the roles' rules, by cluster


def read_previous_review(path: str) -> PreviousReview:
    with wrap_file_operation("read", path, None), open(path, "rb") as stream:
        content = stream.read()
    try:
        review = json.loads(content)
        if review["format"] > FORMAT_VERSION:
            raise KitError(
                f"{PLAYBOOK_NAME}: {path} was written by a later release of kubeconfig.kit. Upgrade the collection."
            )
        clusters = filter_complete_clusters(review["clusters"], review["not_read"])
        subjects_by_cluster = {cluster["name"]: _index_subjects(cluster) for cluster in clusters}
        return PreviousReview(
            str(review["time"]),
            subjects_by_cluster,
            {cluster["name"]: _index_role_digests(cluster) for cluster in clusters},
        )
    except (ValueError, LookupError, TypeError, RecursionError):
        raise KitError(
            f"{PLAYBOOK_NAME}: review_since: {path} is not a review. Use a .json file from review_output."
        ) from None


def filter_complete_clusters(clusters: list[ReviewedCluster], read_errors: list[ReadError]) -> list[ReviewedCluster]:
    """Exclude clusters with a read error: the roles of an unreadable set would appear unmanaged."""
    unread = {read_error["name"] for read_error in read_errors}
    return [cluster for cluster in clusters if cluster["name"] not in unread]


def compare_reviews(
    clusters: list[ReviewedCluster], previous: PreviousReview | None, unknown_sets: Collection[str]
) -> tuple[list[Finding], list[Finding]]:
    """Return the changes and the drift. Without previous data, every role outside the known sets is drift."""
    untrusted = {"", *unknown_sets}
    changes, drift = [], []
    for cluster in clusters:
        name, current = cluster["name"], _index_subjects(cluster)
        if previous is None or name not in previous.clusters:
            drift += [
                create_finding(name, subject, f"has {format_role_info(role)}, {format_role_origin(role, untrusted)}")
                for subject, roles in current.values()
                for role in roles.values()
                if role["set"] in untrusted
            ]
            continue
        before = previous.clusters[name]
        for key in current | before:
            for text, is_drift in _iter_differences(before.get(key), current.get(key), untrusted):
                changes.append(create_finding(name, (current.get(key) or before[key]).subject, text))
                if is_drift:
                    drift.append(changes[-1])
        modified_roles = _find_modified_roles(cluster, previous.digests[name])
        changes += modified_roles
        drift += modified_roles  # sets never modify a role's rules
    return changes, drift


def _index_role_digests(cluster: ReviewedCluster) -> dict[_SubjectKey, str]:
    return {(role["kind"], role["namespace"], role["name"]): role["digest"] for role in cluster.get("roles", ())}


def _find_modified_roles(cluster: ReviewedCluster, before: dict[_SubjectKey, str]) -> list[Finding]:
    return [
        {
            "cluster": cluster["name"],
            "subject": {"kind": kind, "name": name, "namespace": namespace, "person": ""},
            "text": "has other rules than before",
        }
        for (kind, namespace, name), digest in _index_role_digests(cluster).items()
        if before.get((kind, namespace, name), digest) != digest
    ]


def _index_subjects(cluster: ReviewedCluster) -> dict[_SubjectKey, _SubjectRoles]:
    """The key excludes the binding name, so renaming a binding is not a change."""
    return {
        (subject["kind"], subject["namespace"], subject["name"]): _SubjectRoles(
            subject, {(role["role"], role["kind"], role["namespace"], role["set"]): role for role in subject["roles"]}
        )
        for subject in cluster["subjects"]
    }


def _iter_differences(
    before: _SubjectRoles | None, current: _SubjectRoles | None, untrusted: set[str]
) -> Iterator[tuple[str, bool]]:
    previous_roles, current_roles = before.roles if before else {}, current.roles if current else {}
    gained = [role for key, role in current_roles.items() if key not in previous_roles]
    for role in gained:
        yield f"gains {format_role_info(role)}, {format_role_origin(role, untrusted)}", role["set"] in untrusted
    for key, role in previous_roles.items():
        if key not in current_roles:
            yield f"loses {format_role_info(role)}, {format_role_origin(role, ())}", False
        elif (until := current_roles[key]["until"]) != role["until"]:
            is_longer = not until or "" < role["until"] < until
            deadline = f"until {format_utc_time(until)}" if until else "with no deadline"
            yield f"now has {format_role_info(role)} {deadline}", is_longer and role["set"] in untrusted
    was_admin = bool(before and before.subject["is_admin"])
    if current and current.subject["is_admin"] and not was_admin:
        # Otherwise the rules of a role have changed, or the permissions of a group.
        is_granted = any(role["set"] not in untrusted and role["is_admin"] for role in gained)
        yield f"becomes an administrator: {current.subject['admin_causes'][0]}", not is_granted
    elif was_admin and not (current and current.subject["is_admin"]):
        yield "is no longer an administrator", False


class DeclaredSet(NamedTuple):
    """A set as the inventory declares it."""

    grants: list[ContextGrant]
    exports: list[str]


def unset_ungranted_roles(cluster: ReviewedCluster, declared_sets: dict[str, DeclaredSet], now: float) -> None:
    """Clear `set` on roles that match no grant: a namespace admin can create a binding with one of a set's names."""
    grants: dict[tuple[str, str, str], list[ContextGrant]] = defaultdict(list)
    for set_info in cluster["sets"]:
        for grant in declared_sets[set_info["name"]].grants if set_info["name"] in declared_sets else ():
            if filter_names([cluster["name"], *set_info["contexts"]], grant["contexts"]):
                names_by_kind = {"ServiceAccount": grant["people"], "User": grant["users"], "Group": grant["groups"]}
                for kind, names in names_by_kind.items():
                    for name in names:
                        grants[set_info["name"], kind, name].append(grant)
    for subject in cluster["subjects"]:
        for role in subject["roles"]:
            if role["set"] not in declared_sets:
                continue
            matching_grants = [
                grant
                for grant in grants.get((role["set"], subject["kind"], subject["person"] or subject["name"]), ())
                if (grant["role"], grant["kind"], grant["suffix"]) == (role["role"], role["kind"], subject["suffix"])
                and matches_namespace(grant, role["namespace"], ())
            ]
            if not matching_grants:
                role["set"] = ""
            elif overrun := _describe_deadline_overrun(role, matching_grants, now):
                role.update({"set": "", "remark": overrun})


def _describe_deadline_overrun(role: RoleInfo, grants: list[ContextGrant], now: float) -> str:
    """Describe how `role` outlives the deadline of `grants`, or return ""."""
    if not all(grant["until"] for grant in grants):
        return ""
    last = max(grants, key=lambda grant: grant["until"])
    until = format_rfc3339(last["until"])
    if is_grant_expired(last, now):
        return f"though its grant ended {format_utc_time(until)}"
    if not role["until"] or role["until"] > until:
        return f"for longer than its grant, which ends {format_utc_time(until)}"
    return ""


def find_everyone_bindings(clusters: list[ReviewedCluster]) -> list[Finding]:
    return [
        create_finding(name, subject, f"has {format_role_info(role)} (binding {role['binding']})")
        for name, subject in iter_subjects(clusters)
        if subject["is_everyone"]
        for role in subject["roles"]
    ]


def find_orphaned_tokens(
    clusters: list[ReviewedCluster], declared_sets: dict[str, DeclaredSet], hosts: Collection[str]
) -> list[Finding]:
    """Skip the tokens of undeclared sets, because the hosts of another inventory are unknown."""
    return [
        create_finding(name, subject, f"{format_token_info(token)}, valid until {token['expires'][:10]}")
        for name, subject in iter_subjects(clusters)
        for token in subject["tokens"]
        if token["set"] in declared_sets
        and token["host"] not in (hosts if token["destination"] == "file" else declared_sets[token["set"]].exports)
    ]


def find_expiring_access(clusters: list[ReviewedCluster], now: float, days: int) -> list[Finding]:
    """Sorted by expiry. A token is included only once its renewal is due."""
    today, cutoff = format_rfc3339(now), format_rfc3339(min(now + days * DAY_SECONDS, 2**35))
    dated_findings = []
    for name, subject in iter_subjects(clusters):
        deadlines = [role for role in subject["roles"] if role["until"]]
        for role in deadlines:
            if role["until"] <= cutoff:
                text = (
                    f"{format_role_info(role)} {'ended' if role['until'] < today else 'ends'} "
                    f"{format_utc_time(role['until'])}"
                )
                dated_findings.append(
                    (role["until"], create_finding(name, subject, text + (role["reason"] and f" ({role['reason']})")))
                )
        for token in () if deadlines else subject["tokens"]:
            if token["expires"] <= cutoff and _is_due(token, now):
                text = f"{format_token_info(token)} is due for renewal, and expires {token['expires'][:10]}"
                dated_findings.append((token["expires"], create_finding(name, subject, text)))
    return [expiry_finding for _time, expiry_finding in sorted(dated_findings, key=lambda pair: pair[0])]


def _is_due(token: TokenInfo, now: float) -> bool:
    return compute_renewal_start(parse_timestamp(token["issued"]) or 0, parse_timestamp(token["expires"]) or 0) < now


def iter_subjects(clusters: list[ReviewedCluster]) -> Iterator[tuple[str, SubjectInfo]]:
    return ((cluster["name"], subject) for cluster in clusters for subject in cluster["subjects"])


class FindingLine(NamedTuple):
    principal: Principal
    text: str
    clusters: list[str]


class RoleLine(NamedTuple):
    role: str
    set: str
    until: str
    reason: str
    is_admin: bool
    is_everyone: bool
    namespaces: tuple[str, ...]  # "" means cluster-wide
    bindings: list[str]  # only for a role that no set manages
    clusters: list[str]


def group_findings(findings: Iterable[Finding]) -> list[FindingLine]:
    """Merge findings that differ only in cluster, in order of first occurrence."""
    clusters: dict[tuple[Principal, str], dict[str, None]] = defaultdict(dict)
    for cluster_finding in findings:
        clusters[get_principal(cluster_finding["subject"]), cluster_finding["text"]][cluster_finding["cluster"]] = None
    return [FindingLine(principal, text, list(names)) for (principal, text), names in clusters.items()]


def sort_by_principal(lines: list[FindingLine]) -> list[FindingLine]:
    return sorted(lines, key=lambda line: line.principal.sort_key)


def list_administrators(clusters: list[ReviewedCluster]) -> list[FindingLine]:
    return sort_by_principal(
        group_findings(
            {"cluster": name, "subject": subject, "text": cause}
            for name, subject in iter_subjects(clusters)
            for cause in subject["admin_causes"]
        )
    )


def group_roles_by_principal(clusters: list[ReviewedCluster]) -> dict[Principal, list[RoleLine]]:
    """Return every principal in sort order, including one whose ServiceAccount has no role."""
    lines: dict[Principal, dict[tuple[object, ...], RoleLine]] = {}
    for name, subject in iter_subjects(clusters):
        subject_lines = lines.setdefault(get_principal(subject), {})
        roles_by_attributes = defaultdict(list)
        for role in subject["roles"]:
            label = role["role"] if role["kind"] == "ClusterRole" else f"{role['role']} (Role)"
            roles_by_attributes[label, role["set"], role["until"], role["reason"], role["is_admin"]].append(role)
        for attributes, roles in roles_by_attributes.items():
            key = (*attributes, subject["is_everyone"], tuple(sorted({role["namespace"] for role in roles})))
            line = subject_lines.get(key) or subject_lines.setdefault(key, RoleLine(*key, [], []))
            line.bindings.extend(role["binding"] for role in roles if not role["set"])
            if line.clusters[-1:] != [name]:
                line.clusters.append(name)
    return {
        principal: list(lines[principal].values())
        for principal in sorted(lines, key=lambda principal: principal.sort_key)
    }


def format_cluster_names(names: list[str], all_names: list[str]) -> str:
    if len(names) > 3 and len(names) == len(all_names):
        return f"all {len(all_names)} that were read"
    if len(names) > 3 * (len(all_names) - len(names)) and len(names) > 5:
        included = set(names)
        return f"all that were read but {', '.join(name for name in all_names if name not in included)}"
    return ", ".join(names)

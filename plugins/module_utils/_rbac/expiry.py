"""Token lifetimes, renewal times, and the stored `until` and `reason` of each role assignment. No I/O.

`until` and `reason` are stored on the set's Namespace, where subjects cannot edit them.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Iterable

from .._pki.jwt import format_rfc3339, parse_timestamp
from .models import AssignmentMetadata, RoleAssignment, ScopedRole, Subject

if TYPE_CHECKING:
    from .models import ServiceAccount, TokenSecret

MIN_LIFETIME_SECONDS = 600  # the API server's limit
MIN_DEADLINE_SECONDS = 720  # the documented minimum: that limit, the margins below, and a run's startup time

# A server accepts a token for 61 seconds past its expiry, and caches that result for 10 more.
_EXPIRY_LEEWAY_SECONDS = 71
_REQUEST_LATENCY_SECONDS = 4  # allowed between reading the clock and the server issuing the token
_DEADLINE_TOLERANCE_SECONDS = 180  # renewing a token that expires this close to its deadline gains nothing


def parse_epoch_seconds(timestamp_text: str) -> int:
    seconds = parse_timestamp(timestamp_text)
    if seconds is None:
        raise ValueError("not an RFC 3339 timestamp")
    return int(seconds)


def compute_max_lifetime(until: int, lifetime: int, now: float) -> int:
    """Return the longest lifetime to request. Below MIN_LIFETIME_SECONDS, `until` is too near to issue a token."""
    return min(lifetime, int(until - now) - _EXPIRY_LEEWAY_SECONDS - _REQUEST_LATENCY_SECONDS) if until else lifetime


def outlives_deadline(expires: float, until: int) -> bool:
    return bool(until) and expires + _EXPIRY_LEEWAY_SECONDS > until


def expires_at_deadline(expires: float, until: int) -> bool:
    return bool(until) and expires >= until - _DEADLINE_TOLERANCE_SECONDS


def compute_renewal_deadline(expires: float, until: int) -> float:
    """No token can be issued just before `until`, so one that would expire then is renewed earlier."""
    return min(expires, until - MIN_DEADLINE_SECONDS) if until else expires


def compute_renewal_start(issued: float, expires: float) -> float:
    """Return the time from which a run renews the token."""
    return (issued + expires) / 2


def is_fresh(token: TokenSecret, lifetime: int, until: int, now: float) -> bool:
    """Whether `token` needs no renewal, given the `lifetime` and `until` that a new one would have."""
    if token.lifetime != lifetime or (token.until != until and expires_at_deadline(token.expires, token.until)):
        return False
    return now < compute_renewal_start(
        token.created, compute_renewal_deadline(token.expires, until)
    ) or expires_at_deadline(token.expires, until)


def filter_valid_tokens(
    tokens: Iterable[TokenSecret], accounts: Iterable[ServiceAccount], now: float
) -> list[TokenSecret]:
    """Deleting a ServiceAccount invalidates its tokens, even if it is recreated with the same name."""
    uids = {account.uid for account in accounts}
    return [token for token in tokens if token.account_uid in uids and token.expires > now]


def serialize_assignment_metadata(metadata_by_assignment: dict[RoleAssignment, AssignmentMetadata]) -> str:
    """Equivalent assignments share an item, so that the size does not grow as subjects times namespaces."""
    scopes: dict[tuple[Subject, str, str, AssignmentMetadata], list[str]] = {}
    for (subject, role), metadata in sorted(metadata_by_assignment.items()):
        scopes.setdefault((subject, role.role, role.kind, metadata), []).append(role.namespace)
    subjects: dict[tuple[str, str, AssignmentMetadata, tuple[str, ...]], list[str]] = {}
    for (subject, name, kind, metadata), namespaces in scopes.items():
        subjects.setdefault((name, kind, metadata, tuple(namespaces)), []).append(f"{subject.kind}:{subject.name}")
    items = [
        {
            "subjects": names,
            "role": role,
            "kind": kind,
            "namespaces": namespaces,
            "until": format_rfc3339(metadata.until) if metadata.until else "",
            "reason": metadata.reason,
        }
        for (role, kind, metadata, namespaces), names in subjects.items()
    ]
    return json.dumps(items, separators=(",", ":")) if items else ""


def parse_assignment_metadata(stored: str, set_namespace: str) -> dict[RoleAssignment, AssignmentMetadata]:
    """Return {} if `stored` is malformed: the next run rewrites it."""
    metadata_by_assignment = {}
    try:
        for item in json.loads(stored):
            metadata = AssignmentMetadata(
                parse_epoch_seconds(item["until"]) if item["until"] else 0, str(item["reason"])
            )
            for subject_text in item["subjects"]:
                kind, name = subject_text.split(":", 1)
                subject = Subject(kind, name, set_namespace if kind == "ServiceAccount" else "")
                for namespace in item["namespaces"]:
                    metadata_by_assignment[
                        RoleAssignment(subject, ScopedRole(str(item["role"]), str(item["kind"]), str(namespace)))
                    ] = metadata
    except (ValueError, TypeError, KeyError, AttributeError):
        return {}
    return metadata_by_assignment


def get_account_deadlines(metadata_by_assignment: dict[RoleAssignment, AssignmentMetadata]) -> dict[str, int]:
    """Return the earliest `until` of each ServiceAccount that has one, by name."""
    deadlines = sorted(
        (
            (metadata.until, assignment.subject.name)
            for assignment, metadata in metadata_by_assignment.items()
            if metadata.until
        ),
        reverse=True,
    )
    return {name: until for until, name in deadlines}

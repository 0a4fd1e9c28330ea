"""Text for subjects, roles and changes in plans and errors, and the digest that detects concurrent modification."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING, Iterable

from .._pki.jwt import format_rfc3339

if TYPE_CHECKING:
    from .models import (
        AccessChange,
        AssignmentMetadata,
        Grant,
        ReconcileResult,
        ScopedRole,
        ServiceAccount,
        Subject,
        TokenSecret,
    )

CONCURRENT_MODIFICATION_MESSAGE = (
    "The set's ServiceAccounts or bindings were changed during this run, by another run or manually, and do not match "
    "these grants. Run again with the intended grants."
)


def compute_access_digest(state: ReconcileResult) -> str:
    """Covers ServiceAccounts, role assignments and their metadata. Tokens are excluded: every host changes them."""
    assignments = [(assignment, state.assignment_metadata.get(assignment)) for assignment in sorted(state.assignments)]
    return hashlib.sha256(ascii([sorted(account.name for account in state.accounts), assignments]).encode()).hexdigest()


# In the order in which one person's changes are reported.
CHANGE_TEMPLATES = {
    "account created": "{subject} gets an account",
    "gains": "{subject} gains {detail}",
    "metadata changed": "{subject} now has {detail}",
    "restored": "{subject} keeps {detail}: its binding was edited, and is put back",
    "loses": "{subject} loses {detail}",
    "account recreated": "{subject} gets a new account, which ends every token of the old one",
    "token revoked": "{subject} loses {detail}",
    "account deleted": "{subject} loses the account and its tokens",
}
REMOVAL_ACTIONS = ("loses", "account recreated", "token revoked", "account deleted")

_MAX_LISTED_ITEMS = 20


def describe_change(change: AccessChange) -> str:
    return CHANGE_TEMPLATES[change.action].format(subject=change.subject_name, detail=change.detail)


def get_change_sort_key(change: AccessChange) -> tuple[str, int, str]:
    return change.subject_name, list(CHANGE_TEMPLATES).index(change.action), change.detail


def describe_account(account: ServiceAccount) -> str:
    return f"{account.person} ({account.suffix})" if account.suffix else account.person


def describe_subject(subject: Subject) -> str:
    """Uses the full name, because a wrong prefix grants nothing and causes no error."""
    if subject.namespace:
        return f"the ServiceAccount {subject.namespace}/{subject.name}"
    quoted = f"'{subject.name}'" if subject.name.isprintable() else repr(subject.name)  # repr doubles a backslash
    return f"the {subject.kind.lower()} {quoted}"


def describe_role(role: ScopedRole, metadata: AssignmentMetadata | None = None) -> str:
    name = role.role if role.kind == "ClusterRole" else f"the Role {role.role}"
    description = f"{name} in {'the namespace ' + role.namespace if role.namespace else 'the whole cluster'}"
    if metadata and metadata.until:
        description += f" until {format_rfc3339(metadata.until)}"
    return f"{description} ({metadata.reason})" if metadata and metadata.reason else description


def describe_metadata_change(role: ScopedRole, old: AssignmentMetadata, new: AssignmentMetadata) -> str:
    description = describe_role(role, new)
    if old.until == new.until:
        return description
    before = f"until {format_rfc3339(old.until)}" if old.until else "permanently"
    return f"{description}{'' if new.until else ' permanently'}, instead of {before}"


def describe_grant(grant: Grant) -> str:
    subjects = join_truncated(grant["people"] + grant["users"] + grant["groups"]) or "nobody"
    return f"grant of {grant['role']} to {subjects}" if grant["role"] else f"grant to {subjects}"


def describe_token(token: TokenSecret) -> str:
    kind, host, path, _target = token.destination
    return f"the token for {path} on {host}" if kind == "file" else f"the token for the export {host}"


def join_truncated(items: Iterable[str], separator: str = ", ") -> str:
    """Join the first _MAX_LISTED_ITEMS of `items`, and count the rest."""
    all_items = list(items)
    overflow = f" and {len(all_items) - _MAX_LISTED_ITEMS} more" if len(all_items) > _MAX_LISTED_ITEMS else ""
    return separator.join(all_items[:_MAX_LISTED_ITEMS]) + overflow

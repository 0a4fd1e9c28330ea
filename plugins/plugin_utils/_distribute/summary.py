"""The text of `summary` and `access` in distribute_result. The docs quote these lines, so they are public. No I/O."""

from __future__ import annotations

import re

from ...module_utils._kubeconfig.schema import SECTIONS
from ...module_utils._pki.jwt import format_rfc3339
from ...module_utils._rbac.messages import describe_change, get_change_sort_key
from ...module_utils._rbac.models import AccessChange
from ...module_utils._targets.models import FileResult
from .models import FileChange, RenewalWindow


def format_file_line(result: FileResult, notes: list[str]) -> str:
    changes = [
        ("added", result.get("added")),
        ("updated", _get_updates_without_tokens(result)),
        ("removed", result.get("removed")),
        ("not installed, for a conflict", result.get("kept")),
        ("not installed, for a fault in the source", result.get("unusable")),
    ]
    parts = [f"{label} {_format_entry_names(names)}" for label, names in changes if names and any(names.values())]
    parts += _format_export_notes(result) + _format_token_notes(result) + notes
    if result.get("deleted"):
        parts.append("deleted the file")
    if result.get("failed"):
        parts.append("failed")
    if not parts:
        parts = ["settings changed" if result["changed"] else "no change"]
    if result.get("dangling"):
        parts.append(f"left dangling {', '.join(result['dangling'])}")
    for managed_by, contexts in result.get("left", {}).items():
        owner = f"of the set {managed_by}" if managed_by else "of no set"
        parts.append(f"left {', '.join(contexts)} ({owner})")
    person = f" ({result['person']})" if result.get("person", result["owner"]) != result["owner"] else ""
    # A file that was not opened has its path as the play wrote it, which is the same for every owner.
    path = re.sub("^~/", lambda _match: f"~{result['owner']}/", result["path"] or "~/.kube/config")
    return f"{path}{person}: {'; '.join(parts)}"


def format_access_lines(changes: dict[str, list[AccessChange]]) -> list[str]:
    """One line for each change, with all its clusters. A new ServiceAccount is implied by its first role."""
    labels_by_change: dict[AccessChange, list[str]] = {}
    for label, cluster_changes in changes.items():
        for change in cluster_changes:
            if change.action != "account created":
                labels_by_change.setdefault(change, []).append(label)
    lines = [
        f"{', '.join(labels_by_change[change])}: {describe_change(change)}"
        for change in sorted(labels_by_change, key=get_change_sort_key)
    ]
    if labels := [label for label, cluster_changes in changes.items() if not cluster_changes]:
        lines.append(f"{', '.join(labels)}: the set's records were brought up to date; nobody's rights changed")
    return lines


def build_access_diffs(changes: dict[str, list[AccessChange]]) -> list[dict[str, str]]:
    def format_roles(cluster_changes: list[AccessChange], suffixes: dict[str, str]) -> str:
        return "".join(
            f"{subject}: {role}{suffixes[action]}\n" for subject, action, role in cluster_changes if action in suffixes
        )

    labels_by_diff: dict[tuple[str, str], list[str]] = {}
    for label, cluster_changes in changes.items():
        before = format_roles(cluster_changes, {"loses": "", "restored": " (edited)"})
        after = format_roles(cluster_changes, {"gains": "", "restored": "", "metadata changed": ""})
        if before or after:
            labels_by_diff.setdefault((before, after), []).append(label)
    return [
        {"before_header": header, "after_header": header, "before": before, "after": after}
        for (before, after), labels in labels_by_diff.items()
        for header in [f"access to {', '.join(labels)}"]
    ]


def format_renewal_line(window: RenewalWindow) -> str:
    return (
        f"run again by {format_rfc3339(window.end)}, when a token expires; a run after "
        f"{format_rfc3339(window.start)} renews it"
    )


def list_file_changes(result: FileResult) -> list[FileChange]:
    """For distribute_plan: one change for each context, so that files with the same change share a line."""
    changes = [
        *_list_entry_changes(result.get("removed", {}), "is removed from", is_loss=True),
        *_list_entry_changes(result.get("added", {}), "is added to"),
        *_list_entry_changes(_get_updates_without_tokens(result), "is updated in"),
        *list_revocation_changes(result.get("tokens_ended", [])),
        *(FileChange("A new token for {} goes to", (str(name),)) for name in result.get("tokens_issued", ())),
        *(FileChange("The token for {} is renewed in", (str(name),)) for name in result.get("tokens_renewed", ())),
    ]
    if "delivered" in result:
        changes.append(FileChange("The command runs with a new kubeconfig for"))
    if result.get("deleted"):
        changes.append(FileChange("The file is deleted", is_loss=True))
    if result["changed"] and not changes:
        changes.append(FileChange("Settings or permissions change in"))
    return changes


def list_revocation_changes(contexts: list[str]) -> list[FileChange]:
    return [FileChange("The token for {} ends for", (str(name),), is_loss=True) for name in contexts]


def _list_entry_changes(names: dict[str, list[str]], action: str, *, is_loss: bool = False) -> list[FileChange]:
    """A cluster or a user with the name of a changed context is part of that context's change."""
    contexts = set(names.get("contexts", []))
    return [
        FileChange(f"The {kind} {{}} {action}", (str(name),), is_loss)
        for kind, section in SECTIONS.items()
        for name in names.get(section, ())
        if kind == "context" or name not in contexts
    ]


def _format_export_notes(result: FileResult) -> list[str]:
    if "delivered" in result:
        return [f"delivered {', '.join(result['delivered']) or 'an empty kubeconfig'}"]
    if "waits_for" in result:
        return [f"not run, since it would lack {', '.join(result['waits_for'])}"]
    return ["not compared, since a reader may not see its Secrets"] if result.get("is_unread") else []


def _format_token_notes(result: FileResult) -> list[str]:
    actions = [
        ("new", result.get("tokens_issued")),
        ("renewed the", result.get("tokens_renewed")),
        ("ended the", result.get("tokens_ended")),
    ]
    return [f"{action} token{'s' * (len(names) > 1)} for {', '.join(names)}" for action, names in actions if names]


def _get_updates_without_tokens(result: FileResult) -> dict[str, list[str]]:
    updated = result.get("updated", {})
    token_users = {*result.get("tokens_issued", ()), *result.get("tokens_renewed", ())}
    return {**updated, "users": [name for name in updated.get("users", ()) if name not in token_users]}


def _format_entry_names(names: dict[str, list[str]]) -> str:
    """Clusters and users are listed only if no context changed, as in a rotation."""
    if names["contexts"]:
        return ", ".join(names["contexts"])
    return ", ".join(f"{kind} {name}" for kind, section in SECTIONS.items() for name in names[section])

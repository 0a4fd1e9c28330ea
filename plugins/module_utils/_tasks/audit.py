"""The host-side entry point of the audit_info module."""

from __future__ import annotations

import contextlib
import os
from collections import defaultdict
from typing import TYPE_CHECKING, Any, cast

from .._errors import KitError, format_names
from .._fs.accounts import switch_account
from .._inspect.audit import AuditedFile, OwnedFile, find_files, find_unmatched_owners
from .._inspect.checks import ExpiryWindow
from .._inspect.problems import ReadBudget
from .._pki.x509 import filter_admin_groups

if TYPE_CHECKING:
    from .._inspect.models import AuditRequest, AuditResult

_MAX_TEXT_LENGTH = 1000


def run_audit(request: AuditRequest) -> AuditResult:
    owned_files, unmatched = find_files(request["owners"], request["paths"])
    files = _audit_files(owned_files, ExpiryWindow(request["now"], request["expiry_days"]))
    unmatched += find_unmatched_owners(request["owners"], {file.owned.owner.name for file in files})
    if request["verify"]:
        _verify_contexts(files, request)

    warnings = []
    if os.geteuid() != 0 and "*" in request["owners"]:
        warnings.append("Without root, the audit misses the accounts whose homes it cannot enter. Use become.")
    elif unmatched and not files:
        warnings.append(f"On a host, no kubeconfig was found for {format_names(unmatched)}. Check owners and paths.")
    return {
        "changed": False,
        "contexts": _sanitize_result([row for file in files for row in file.contexts]),
        "unused_users": _sanitize_result([row for file in files for row in file.unused_users]),
        "ran_as_root": os.geteuid() == 0,
        "unmatched": unmatched,
        "warnings": warnings,
    }


def _audit_files(owned_files: list[OwnedFile], expiry_window: ExpiryWindow) -> list[AuditedFile]:
    """Audit each kubeconfig once per Unix user, even if several symlinks resolve to it."""
    budgets: dict[int, ReadBudget] = defaultdict(ReadBudget)
    files: dict[tuple[int, str], AuditedFile] = {}
    for owned_file in owned_files:
        key, budget = (owned_file.owner.uid, _resolve_real_path(owned_file)), budgets[owned_file.owner.uid]
        if key not in files and not budget.is_exhausted:
            files[key] = AuditedFile(owned_file, expiry_window, budget)
    return [file for file in files.values() if file.contexts or file.unused_users or not file.owned.is_scanned]


def _resolve_real_path(owned_file: OwnedFile) -> str:
    with contextlib.suppress(KitError, OSError, RecursionError), switch_account(owned_file.effective_account):
        return os.path.realpath(owned_file.path)
    return owned_file.path


def _verify_contexts(files: list[AuditedFile], request: AuditRequest) -> None:
    # Imported lazily: loading TLS and threading takes longer than an audit without `verify`.
    from .._inspect.verification import PrivilegeVerificationResult, verify_contexts, verify_identity_and_privileges

    rows = [(file.checker, row) for file in files for row in file.contexts if file.checker]
    contexts = [(checker, row["name"]) for checker, row in rows]
    results = verify_contexts(
        contexts, allow_exec=request["allow_exec"], timeout=request["timeout"], verify=verify_identity_and_privileges
    )
    for (_checker, row), verification in zip(rows, results):
        row["verify"] = verification
        row["identity"] = verification.get("username") or row["identity"]
        if verification["ok"]:
            row["admin_groups"] = filter_admin_groups(verification["groups"])
        cause = cast(PrivilegeVerificationResult, verification).get("admin_cause")
        if cause is not None:
            row["rights"] = "admin" if cause else "limited"
        row["cluster_admin"] = bool(row["admin_groups"] if cause is None else cause)


def _sanitize_result(value: Any) -> Any:
    """Ansible rejects a host's entire result for one lone surrogate, which a file name or a claim may contain."""
    if isinstance(value, str):
        value = value if len(value) <= _MAX_TEXT_LENGTH else value[:_MAX_TEXT_LENGTH] + ".."
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {key: _sanitize_result(item) for key, item in value.items()}
    return [_sanitize_result(item) for item in value] if isinstance(value, list) else value

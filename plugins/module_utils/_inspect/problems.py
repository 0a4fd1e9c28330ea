"""The items of the `problems` result, and the audit's per-account read budget."""

from __future__ import annotations

from typing import Literal, TypedDict

from .._errors import KitError

ProblemCode = Literal[
    "expired",
    "expiring",
    "dangling",
    "refused",
    "duplicate",
    "duplicate-context",
    "orphan",
    "nameless",
    "no-current-context",
    "ambiguous",
    "unreadable",
    "several-methods",
    "deprecated",
    "insecure",
    "loose-mode",
]


class _RequiredProblemFields(TypedDict):
    code: ProblemCode
    kind: str  # cluster, user, context or file
    name: str
    file: str
    message: str


class Problem(_RequiredProblemFields, total=False):
    subject: str  # these three for `expired` and `expiring`
    not_after: str
    days_left: int
    same_as: str  # for `duplicate-context`


def build_problem(code: ProblemCode, message: str, file: str, kind: str = "file", name: str = "") -> Problem:
    return {"code": code, "kind": kind, "name": name, "file": file, "message": message}


_READ_BUDGET_MIB = 256


class ReadBudget:
    """Counts every use of data, since symlinks, YAML aliases and file references can amplify a small file."""

    def __init__(self) -> None:
        self._bytes_left = _READ_BUDGET_MIB * 1024 * 1024

    @property
    def is_exhausted(self) -> bool:
        return self._bytes_left < 0

    def consume_bytes(self, byte_count: int, path: str) -> None:
        self._bytes_left -= byte_count
        if self.is_exhausted:
            raise KitError(
                f"{path} and the account's further files are not audited: with all that they refer to, its files "
                f"come to more than {_READ_BUDGET_MIB} MiB. Remove what is not needed."
            )

"""The result records of access_info. Times are RFC 3339, and a field that does not apply is empty."""

from __future__ import annotations

from typing import TypedDict


class _OptionalRoleFields(TypedDict, total=False):
    remark: str  # only in the review: why the inventory does not confirm the set that appears to own it


class RoleInfo(_OptionalRoleFields):
    role: str
    kind: str
    namespace: str
    binding: str
    set: str  # the set that granted it
    until: str
    reason: str
    is_admin: bool


class TokenInfo(TypedDict):
    set: str
    destination: str
    host: str
    path: str
    issued: str
    expires: str


class SubjectInfo(TypedDict):
    kind: str
    name: str
    namespace: str
    person: str
    suffix: str
    roles: list[RoleInfo]
    tokens: list[TokenInfo]
    is_admin: bool
    admin_causes: list[str]
    is_everyone: bool


class SetInfo(TypedDict):
    name: str
    namespace: str
    contexts: list[str]


class BoundRole(TypedDict):
    name: str
    kind: str
    namespace: str  # of a Role
    digest: str  # of its rules


class ClusterInfo(TypedDict):
    roles: list[BoundRole]
    subjects: list[SubjectInfo]
    sets: list[SetInfo]
    problems: list[str]  # for each set that could not be read in full

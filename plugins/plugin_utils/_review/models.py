"""The review's records and their text forms. The records are also its JSON format, which later releases must read."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple, TypedDict

from ...module_utils._access_review.models import BoundRole, RoleInfo, SetInfo, SubjectInfo, TokenInfo
from ...module_utils._rbac.messages import describe_role
from ...module_utils._rbac.models import ScopedRole
from .._render.text import get_natural_sort_key

FORMAT_VERSION = 1
PLAYBOOK_NAME = "kubeconfig.kit.review"


class ReviewedCluster(TypedDict):
    name: str  # its context
    server: str
    sets: list[SetInfo]
    roles: list[BoundRole]
    subjects: list[SubjectInfo]


class ReadError(TypedDict):
    """A cluster, a source or a host's variables that could not be read completely."""

    name: str
    reason: str


class SubjectName(TypedDict):
    kind: str
    name: str
    namespace: str
    person: str


class Finding(TypedDict):
    """A finding about one subject, or one role's rules, on one cluster."""

    cluster: str
    subject: SubjectName
    text: str


class Review(TypedDict):
    format: int
    time: str
    clusters: list[ReviewedCluster]
    not_read: list[ReadError]
    passed_over: list[str]  # the labels of sources that are not issuers
    unknown_sets: list[str]  # neither declared in the inventory nor listed in review_known_sets
    since: str  # the time of the previous review, or empty
    not_compared: list[str]  # the clusters that only one of the two reviews has
    changes: list[Finding]
    drift: list[Finding]
    everyone: list[Finding]
    left_tokens: list[Finding]
    ending: list[Finding]


def create_finding(cluster: str, subject: SubjectInfo, text: str) -> Finding:
    name: SubjectName = {
        "kind": subject["kind"],
        "name": subject["name"],
        "namespace": subject["namespace"],
        "person": subject["person"],
    }
    return {"cluster": cluster, "subject": name, "text": text}


_KINDS = {"": "", "User": "user", "Group": "group", "ServiceAccount": "ServiceAccount"}
_RANKS = {kind: rank for rank, kind in enumerate(_KINDS.values())}


class Principal(NamedTuple):
    """A person with all of their accounts, or any other subject."""

    name: str
    kind: str  # empty for a person

    def __str__(self) -> str:
        return f"{self.name} ({self.kind})" if self.kind else self.name

    @property
    def sort_key(self) -> tuple[int, tuple[str, str]]:
        return _RANKS.get(self.kind, len(_RANKS)), get_natural_sort_key(self.name)


def get_principal(subject: SubjectInfo | SubjectName) -> Principal:
    if subject["person"]:
        return Principal(subject["person"], "")
    name = f"{subject['namespace']}/{subject['name']}" if subject["namespace"] else subject["name"]
    return Principal(name, _KINDS.get(subject["kind"], subject["kind"]))


def to_scoped_role(role: RoleInfo) -> ScopedRole:
    return ScopedRole(role["role"], role["kind"], role["namespace"])


def format_role_info(role: RoleInfo) -> str:
    return describe_role(to_scoped_role(role))


def format_role_origin(role: RoleInfo, unknown_sets: Collection[str]) -> str:
    if role["set"]:
        return f"from the {'unknown ' * (role['set'] in unknown_sets)}set {role['set']}"
    return f"{role.get('remark', 'from no set')} (binding {role['binding']})"


def format_token_info(token: TokenInfo) -> str:
    destination = (
        f"{token['path']} on {token['host']}" if token["destination"] == "file" else f"the export {token['host']}"
    )
    return f"token for {destination}"


def format_utc_time(timestamp: str) -> str:
    return f"{timestamp[:10]} {timestamp[11:16]} UTC"

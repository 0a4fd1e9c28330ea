"""The model of a play, and the clusters, hosts and subjects that it can refer to."""

from __future__ import annotations

import copy
import dataclasses
import time
import uuid
from typing import NamedTuple

CLUSTERS = ("prod", "edge")
NAMESPACES = ("web-1", "web-2", "db")
ROLES = ("view", "edit", "admin", "cluster-admin")
HOSTS = ("bastion", "laptop")
PERSON_NAMES = ("ana", "ben", "carl", "dora")
SUFFIXES = ("", "oncall")
USERS = ("oidc:ida", "oidc:jon")
GROUPS = ("oidc:web",)
CLUSTER_SCOPE = ""

# Each `until`, in seconds from the start of a scenario. "near" is too close for the minimum token lifetime.
DEADLINE_OFFSETS_SECONDS = {"passed": -3600, "near": 660, "soon": 2 * 3600, "late": 5 * 3600}


class Subject(NamedTuple):
    kind: str  # person, User or Group
    name: str
    suffix: str = ""


class RoleAssignment(NamedTuple):
    subject: Subject
    role: str
    namespace: str


class Grant(NamedTuple):
    role: str
    contexts: tuple[str, ...] = ("*",)
    namespaces: tuple[str, ...] = ()
    except_namespaces: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    until: str = ""  # A key of DEADLINE_OFFSETS_SECONDS.
    suffix: str = ""
    allow_escalation: bool = False

    def list_subjects(self):
        people = [Subject("person", name, self.suffix) for name in self.people]
        users = [Subject("User", name) for name in self.users]
        return people + users + [Subject("Group", name) for name in self.groups]

    def to_options(self):
        """Return the keys that a user would set in distribute_grants."""
        return {key: value for key, value in self._asdict().items() if value or key == "people"}


@dataclasses.dataclass
class Play:
    grants: list[Grant]
    targets: dict[tuple[str, str], str]  # The target's `state`, by host and person.
    optional: list[str]  # Names of the optional sources.
    set_name: str = dataclasses.field(default_factory=lambda: f"model-{uuid.uuid4().hex[:8]}")
    start_time: int = dataclasses.field(default_factory=lambda: int(time.time()))
    revoke: list[dict[str, str]] = dataclasses.field(default_factory=list)
    source_failures: dict[str, str] = dataclasses.field(default_factory=dict)  # The failure type, by context.
    host_failures: dict[str, str] = dataclasses.field(default_factory=dict)  # "off", or the name of a forged fact.

    def copy(self):
        return copy.deepcopy(self)

    def get_deadline(self, until):
        return self.start_time + DEADLINE_OFFSETS_SECONDS[until] if until else float("inf")

    def is_account_recreated(self, person):
        return {"person": person} in self.revoke

    def should_deliver(self, host, person):
        is_revoked = {"host": host} in self.revoke or {"person": person, "host": host} in self.revoke
        return self.targets.get((host, person)) == "present" and not is_revoked

    def serialize_grants(self):
        serialized = [grant.to_options() for grant in self.grants]
        for options in serialized:
            options.update({key: list(value) for key, value in options.items() if isinstance(value, tuple)})
            if "until" in options:
                options["until"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.get_deadline(options["until"])))
        return serialized

    def __str__(self):
        settings = {key: getattr(self, key) for key in ("optional", "revoke", "source_failures", "host_failures")}
        settings["absent"] = [target for target, state in self.targets.items() if state == "absent"]
        lines = [grant.to_options() for grant in self.grants] + [
            {key: value for key, value in settings.items() if value}
        ]
        return "\n".join(f"      {line}" for line in lines)


def get_context_name(cluster, suffix):
    return f"{cluster}-{suffix}" if suffix else cluster

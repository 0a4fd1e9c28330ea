"""The required and allowed role assignments on one cluster after a run, derived from the docs, not the code."""

from __future__ import annotations

import collections
from fnmatch import fnmatchcase

from plays import CLUSTER_SCOPE, CLUSTERS, ROLES, RoleAssignment

NEVER = float("inf")


class ExpectedState:
    """`before` is the state at the start of the run. `previous_deadlines` has the deadlines of its assignments."""

    def __init__(self, play, cluster, before, previous_deadlines):
        self.granted = {}  # The deadline of each assignment.
        self.retained = set()  # Assignments that an invalid grant must retain.
        self.unresolved = set()  # Assignments that two errors affect, which may be retained or revoked.
        self.named = set()  # Subjects of the valid and invalid grants for this cluster.
        self.errors = []  # Each one must fail the play.
        self._deadlines = collections.defaultdict(set)
        self._play, self._namespaces, self._before = play, before.namespaces, before.assignments
        cluster_grants = [grant for grant in play.grants if matches_any(cluster, grant.contexts)]
        active_grants = [grant for grant in cluster_grants if grant.until != "passed"]
        for grant in active_grants:
            for subject in grant.list_subjects():
                self.named.add(subject)
                self._deadlines[subject].add(play.get_deadline(grant.until))
        self._mixed = {subject for subject, deadlines in self._deadlines.items() if len(deadlines) > 1}
        for grant in active_grants:
            self._evaluate_grant(grant)
        for grant in play.grants:
            if has_unknown_context(grant) and grant.until != "passed" and grant not in cluster_grants:
                self._retain_assignments(
                    grant,
                    [
                        assignment
                        for assignment in self._get_existing_assignments(grant)
                        if assignment.role == grant.role
                    ],
                )
        # An invalid grant need not retain an assignment that its subject forged, or that an expired grant gave.
        self.unresolved |= {assignment for assignment in self.retained if assignment.namespace in before.swapped}
        for grant in set(cluster_grants).difference(active_grants):
            self.unresolved |= {
                assignment
                for assignment in self.retained & self._get_existing_assignments(grant)
                if assignment.role == grant.role
            }
        self.retained -= self.unresolved
        for assignment in self.retained.difference(self.granted):
            self._deadlines[assignment.subject].add(previous_deadlines.get(assignment, NEVER))

    @property
    def required(self):
        return self.retained | set(self.granted)

    @property
    def allowed(self):
        return self.required | self.unresolved

    def may_have_account(self, subject):
        return subject in self.named or any(assignment.subject == subject for assignment in self.allowed)

    def get_deadline(self, subject):
        """Return the time after which no token of the account may be accepted."""
        return min(self._deadlines[subject], default=NEVER)

    def has_invalid_grant(self, subject):
        """If true, an earlier deadline than the play's may still apply to the account."""
        return any(assignment.subject == subject and assignment not in self.granted for assignment in self.allowed)

    def _evaluate_grant(self, grant):
        for subject in grant.list_subjects():
            for scope in self._resolve_scopes(grant):
                assignment = RoleAssignment(subject, grant.role, scope)
                in_scope = {
                    existing for existing in self._before if (existing.subject, existing.namespace) == (subject, scope)
                }
                conditions = {
                    "no such namespace": scope not in (CLUSTER_SCOPE, "kube-system", *self._namespaces),
                    "no such role": grant.role not in ROLES,
                    "escalation": is_escalation(grant, scope),
                    "mixed deadlines": subject in self._mixed,
                }
                errors = [error for error, applies in conditions.items() if applies]
                self.errors += errors
                if not errors:
                    self.granted[assignment] = self._play.get_deadline(grant.until)
                elif errors == ["no such role"]:
                    self._retain_assignments(grant, in_scope)
                else:
                    self._retain_assignments(grant, in_scope & {assignment})
                    self.unresolved |= in_scope if conditions["no such role"] else set()

    def _resolve_scopes(self, grant):
        if not grant.namespaces:
            return [CLUSTER_SCOPE]
        named = {name for name in grant.namespaces if "*" not in name}
        matched = {name for name in self._namespaces if matches_any(name, grant.namespaces)}
        return [name for name in named | matched if not matches_any(name, grant.except_namespaces)]

    def _get_existing_assignments(self, grant):
        return {assignment for assignment in self._before if assignment.subject in grant.list_subjects()}

    def _retain_assignments(self, grant, assignments):
        for assignment in assignments:
            self.retained.add(assignment)
            self._deadlines[assignment.subject].add(self._play.get_deadline(grant.until))


def matches_any(name, patterns):
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def has_unknown_context(grant):
    return any(name not in ("*", *CLUSTERS) for name in grant.contexts)


def is_escalation(grant, scope):
    return grant.role in ("edit", "admin") and scope in (CLUSTER_SCOPE, "kube-system") and not grant.allow_escalation

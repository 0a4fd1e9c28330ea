"""The four rules of trust, as invariants between the states before and after a run.

Each check yields one message per violation.
"""

from __future__ import annotations

from typing import NamedTuple

from clusters import Token
from expectations import ExpectedState, has_unknown_context
from plays import HOSTS, RoleAssignment, Subject, get_context_name


class State(NamedTuple):
    """One cluster's state, as its API server reports it."""

    namespaces: set[str]
    swapped: set[str]  # Namespaces in which a subject changed the role of a binding.
    assignments: set[RoleAssignment]
    accounts: set[Subject]
    tokens: dict[Token, str]  # Valid tokens, each with its host, or "" if it was issued externally.
    files: dict[tuple[str, str, str], Token]  # Keyed by host, person and context.


class Run:
    """One play on one cluster."""

    def __init__(self, play, cluster, before, previous_deadlines):
        self.play, self.cluster, self.before = play, cluster, before
        self.expected = ExpectedState(play, cluster, before, previous_deadlines)
        self.is_reachable = cluster not in play.source_failures

    def must_revoke(self, token, host):
        play, subject = self.play, token.subject
        if not self.expected.may_have_account(subject) or play.is_account_recreated(subject.name):
            return True
        return bool(host) and (
            not play.should_deliver(host, subject.name) or token.accepted_until > self.expected.get_deadline(subject)
        )


def check_only_granted_access(runs, after):
    """Rule 1, at any time. No token outlives the deadline of an assignment of its subject."""
    for assignment in after.assignments - runs[0].before.assignments:
        deadlines = [
            run.expected.granted[assignment] for run in runs if run.is_reachable and assignment in run.expected.granted
        ]
        if not deadlines:
            yield f"No grant gives {assignment}."
        elif any(
            token.subject == assignment.subject and token.accepted_until > max(deadlines)
            for token, host in after.tokens.items()
            if host
        ):
            yield f"A token outlives the deadline of {assignment}."
    for token, host in after.tokens.items():
        if token not in runs[0].before.tokens and all(
            not (run.is_reachable and run.play.should_deliver(host, token.subject.name)) for run in runs
        ):
            yield f"{host} got a token for {token.subject}."


def check_token_isolation(cluster, after):
    """Rule 2, at any time."""
    for (host, person, context), token in after.files.items():
        if token.subject and (token.subject.name, get_context_name(cluster, token.subject.suffix)) != (person, context):
            yield f"The file of {person} on {host} has a token of {token.subject} as {context}."


def check_revocations_applied(run, after):
    """Rule 3, after a completed run, successful or not."""
    if not run.is_reachable:
        return
    for assignment in after.assignments - run.expected.allowed:
        yield f"Not revoked: {assignment}."
    for subject in after.accounts:
        if not run.expected.may_have_account(subject):
            yield f"Not revoked: the account of {subject}."
    for token, host in after.tokens.items():
        is_late = host and token.accepted_until > run.expected.get_deadline(token.subject)
        if is_late or (token in run.before.tokens and run.must_revoke(token, host)):
            yield f"Not revoked: a token of {token.subject} on {host or 'no host'}."


def check_access_retained(run, after):
    """Rule 4, at any time during a run with no concurrent run."""
    before, expected = run.before, run.expected
    # roleRef is immutable, so a binding with a swapped role is absent between its deletion and its recreation.
    for assignment in (
        before.assignments & expected.required if run.is_reachable else before.assignments
    ) - after.assignments:
        if assignment.namespace not in before.swapped:
            yield f"Lost: {assignment}."
    for subject, _role, scope in expected.granted:
        had, has = (
            any((existing.subject, existing.namespace) == (subject, scope) for existing in state.assignments)
            for state in (before, after)
        )
        if had and not has and scope not in before.swapped:
            yield f"{subject} is between two roles in {scope!r}, and has neither."
    entitled = {assignment.subject for assignment in (expected.required if run.is_reachable else expected.granted)}
    for file_key, token in before.files.items():
        if (
            token.subject in entitled
            and not run.must_revoke(token, file_key[0])
            and not _has_valid_token(after, file_key)
        ):
            yield f"The context {file_key} worked, and no longer does."
    for token in () if run.is_reachable else before.tokens.keys() - after.tokens.keys():
        yield f"A token of {token.subject} was revoked through a failed source."


def check_valid_grants_delivered(run, after):
    """Rule 4, after a completed run, successful or not."""
    play, expected = run.play, run.expected
    if not run.is_reachable:
        return
    for assignment in expected.required - after.assignments:
        yield f"Missing: {assignment}."
    for subject in {assignment.subject for assignment in expected.granted if assignment.subject.kind == "person"}:
        if expected.get_deadline(subject) <= play.get_deadline("near") or expected.has_invalid_grant(subject):
            continue
        for host in set(HOSTS).difference(play.host_failures):
            file_key = (host, subject.name, get_context_name(run.cluster, subject.suffix))
            if play.should_deliver(host, subject.name) and not _has_valid_token(after, file_key):
                yield f"The context {file_key} does not work."


def check_errors_reported(runs, states, has_succeeded):
    """`runs` has one Run of the same play per cluster."""
    play = runs[0].play
    errors = [error for run in runs if run.is_reachable for error in run.expected.errors]
    errors += [f"{host}: {error}" for host, error in play.host_failures.items()]
    errors += [
        f"{target} is revoked"
        for target, state in play.targets.items()
        if state == "present" and not play.should_deliver(*target)
    ]
    for context, error in play.source_failures.items():
        # `revoke` is not stored for a later run, so it must fail even on an optional source.
        if context not in play.optional or error == "impersonation" or play.revoke:
            errors.append(f"{context} was not delivered")
    # Even on an optional source: the token left its file, and its cluster could not revoke it. The other
    # failures change the source's server, so the token counts as another cluster's, which is a warning.
    errors += [
        f"{file_key} was not revoked"
        for run in runs
        if play.source_failures.get(run.cluster) == "unreadable"
        for file_key in run.before.files.keys() - states[run.cluster].files.keys()
    ]
    if any(has_unknown_context(grant) and grant.until != "passed" for grant in play.grants):
        errors.append("no such context")
    if bool(errors) == has_succeeded:
        yield f"The play succeeded despite: {errors}." if errors else "The play failed without an expected error."


def check_state_matches_either_run(concurrent_runs, states):
    """Rule 4, after two concurrent runs succeeded. Each item of `concurrent_runs` has one Run per cluster."""
    violations = [
        [
            violation
            for run in runs
            for after in [states[run.cluster]]
            for violation in [
                *(f"Not granted: {assignment}." for assignment in after.assignments - run.expected.allowed),
                *check_valid_grants_delivered(run, after),
            ]
        ]
        for runs in concurrent_runs
    ]
    if all(violations):
        yield f"Both runs succeeded, with a state that matches neither play: {violations}"


def _has_valid_token(state, file_key):
    return file_key in state.files and state.files[file_key].subject is not None

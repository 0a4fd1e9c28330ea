"""The steps of one seed. Each step changes the play, injects failures, runs the play and checks the rules."""

from __future__ import annotations

import random
import time

import pytest
import rules
import steps
from clusters import CACHE_SYNC_TIMEOUT_SECONDS
from plays import SUFFIXES, get_context_name

INTERRUPTED_RUN_MODES = ("killed", "overlapped")
_CHANGES_PER_STEP = 3


class Scenario:
    def __init__(self, seed, runner, changes, failures, run_modes):
        self._covered = set()
        self._rng = rng = random.Random(seed)
        self._runner, self._clusters = runner, runner.clusters
        self._changes, self._failures = changes, failures
        self._samplers = [
            steps.ShuffledSampler(rng, kinds) for kinds in (changes, [*failures, *steps.CLUSTER_FAILURES], run_modes)
        ]
        self._pause_sampler = steps.ShuffledSampler(rng, runner.pause_points)
        self._play = steps.build_initial_play(rng, runner.hosts)
        self._tokens = {name: {} for name in self._clusters}  # The host of each token that may still be valid.
        self._previous_deadlines = {name: {} for name in self._clusters}
        self._log = [f"Seed {seed}"]

    def run_steps(self, length):
        """Return the kinds of change, failure and run mode that took effect."""
        for cluster in self._clusters.values():
            cluster.reset(self._play.set_name)
        self._run_to_completion(self._play)
        for number in range(1, length + 1):
            self._log.append(f"Step {number}")
            self._run_step()
        self._log.append("Final run, with no failure")
        self._begin_step()
        self._run_to_completion(self._play)
        return self._covered

    def _begin_step(self):
        self._play.revoke = []
        steps.add_missing_grants(self._rng, self._play)
        for name, cluster in self._clusters.items():
            cluster.restore_namespaces()
            accounts = sorted(cluster.list_accounts().values())
            if accounts:
                self._tokens[name][cluster.mint_token(self._rng.choice(accounts))] = ""

    def _run_step(self):
        self._begin_step()
        changes, failures, run_modes = self._samplers
        self._apply(self._changes, changes.take(_CHANGES_PER_STEP), self._play)
        play, [run_mode] = steps.normalize_play(self._play).copy(), run_modes.take(1)
        if run_mode == "overlapped":
            self._run_overlapped(play)
            return
        selected = failures.take(self._rng.choice([1, 2, 2, 3]) if run_mode != "valid" else 0)
        self._apply(self._failures, selected, play)
        self._apply(steps.CLUSTER_FAILURES, selected, self._rng.choice(list(self._clusters.values())))
        if run_mode == "killed":
            self._run_and_kill(play)
        else:
            self._run_to_completion(play)

    def _apply(self, table, kinds, subject):
        for kind in kinds:
            if kind in table and table[kind](self._rng, subject):
                self._log.append(f"    {kind}")
                self._covered.add(kind)

    def _run_to_completion(self, play):
        runs = self._build_runs(play, "run")
        with self._runner.start(play) as process:
            has_succeeded = process.resume_and_wait()
        checks = (rules.check_revocations_applied, rules.check_access_retained, rules.check_valid_grants_delivered)
        self._assert_rules(
            process, [runs], checks, lambda states: rules.check_errors_reported(runs, states, has_succeeded)
        )
        for run in runs:
            if run.is_reachable:
                retained = {
                    assignment: until
                    for assignment, until in self._previous_deadlines[run.cluster].items()
                    if assignment in run.expected.retained
                }
                self._previous_deadlines[run.cluster] = retained | run.expected.granted
        return runs, has_succeeded

    def _run_and_kill(self, play):
        [pause] = self._pause_sampler.take(1)
        runs = self._build_runs(play, f"killed after {pause}")
        with self._runner.start(play, pause) as process:
            self._covered |= {"killed"} if process.wait_until_paused() else set()
        self._assert_rules(process, [runs], [rules.check_access_retained])
        self._previous_deadlines = {name: {} for name in self._clusters}

    def _run_overlapped(self, play):
        """Pause a run with other grants, run `play` to completion, then resume the paused run."""
        stale, [pause] = play.copy(), self._pause_sampler.take(1)
        for table in (steps.GRANT_CHANGES, steps.GRANT_CHANGES):
            table[self._rng.choice(list(table))](self._rng, stale)
        stale.revoke = []
        slow = self._build_runs(steps.normalize_play(stale), f"paused after {pause}")
        with self._runner.start(stale, pause) as process:
            self._covered |= {"overlapped"} if process.wait_until_paused() else set()
            self._assert_rules(process, [slow], [rules.check_access_retained])
            self._previous_deadlines = {name: {} for name in self._clusters}
            fast, has_succeeded = self._run_to_completion(play)
            self._log.append("    the paused run resumes")
            have_both_succeeded = process.resume_and_wait() and has_succeeded

        def check_either_run(states):
            return rules.check_state_matches_either_run([slow, fast], states) if have_both_succeeded else ()

        self._assert_rules(process, [slow, fast], [], check_either_run)
        self._previous_deadlines = {name: {} for name in self._clusters}

    def _build_runs(self, play, description):
        self._log += [f"    {description}:", str(play)]
        return [
            rules.Run(play, name, state, self._previous_deadlines[name]) for name, state in self._read_states().items()
        ]

    def _assert_rules(self, process, concurrent_runs, checks, overall=lambda _: ()):
        """`concurrent_runs` has, for each play that was running, one Run per cluster."""
        deadline = time.monotonic() + CACHE_SYNC_TIMEOUT_SECONDS
        while True:
            states = self._read_states()
            violations = list(overall(states))
            for runs in zip(*concurrent_runs, strict=True):
                name, after = runs[0].cluster, states[runs[0].cluster]
                cluster_violations = [
                    *rules.check_only_granted_access(runs, after),
                    *rules.check_token_isolation(name, after),
                ]
                cluster_violations += [violation for check in checks for violation in check(runs[0], after)]
                violations += [f"{name}: {violation}" for violation in cluster_violations]
            if not violations or time.monotonic() > deadline:
                break
            time.sleep(0.2)
        output = process.read_output()
        secrets = [cluster.server.tokens["inline"] for cluster in self._clusters.values()]
        secrets += [token for tokens in self._tokens.values() for token in tokens]
        violations += ["The output has a token."] if any(secret in output for secret in secrets) else []
        if violations:
            lines = [line[:400] for line in output.splitlines()[-40:]]
            pytest.fail(
                "\n".join([*self._log, "", *lines, f"{self._log[0]} violates a rule:", *violations]), pytrace=False
            )

    def _read_states(self):
        files, states = self._runner.read_files(), {}
        for name, cluster in self._clusters.items():
            contexts = [get_context_name(name, suffix) for suffix in SUFFIXES]
            entries = {file_key: entry for file_key, entry in files.items() if file_key[2] in contexts}
            assert all(server == cluster.server.url and token.count(".") == 2 for server, token in entries.values()), (
                self._log
            )
            known = {token: file_key[0] for file_key, (_server, token) in entries.items()} | self._tokens[name]
            assignments, swapped = cluster.list_assignments(), cluster.list_namespaces_with_swapped_roles()
            reviewed = {token: cluster.review_token(token) for token in known}
            working = {reviewed[token]: host for token, host in known.items() if reviewed[token].subject}
            self._tokens[name] = {token.text: host for token, host in working.items()}
            in_files = {file_key: reviewed[token] for file_key, (_server, token) in entries.items()}
            states[name] = rules.State(
                set(cluster.namespaces), swapped, assignments, set(cluster.list_accounts()), working, in_files
            )
        return states

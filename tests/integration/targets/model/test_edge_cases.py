"""Combinations of events that the default seeds may not cover."""

from __future__ import annotations

import random

import pytest
import steps
from plays import HOSTS, PERSON_NAMES, Grant, Play, RoleAssignment, Subject
from runners import ModuleRunner, RoleRunner

ANA = Grant("view", people=("ana",), namespaces=("db",))


@pytest.fixture(name="play")
def play_fixture(clusters):
    play = Play([ANA], {(host, person): "present" for host in HOSTS for person in PERSON_NAMES}, optional=["edge"])
    for cluster in clusters.values():
        cluster.reset(play.set_name)
    return play


@pytest.fixture(name="role")
def role_fixture(controller, clusters):
    return RoleRunner(controller, clusters, "")


def run_play(runner, play):
    with runner.start(play) as run:
        return run.resume_and_wait()


def replace_grants(play, *grants):
    other = play.copy()
    other.grants = list(grants)
    return other


def assert_concurrent_modification_detected(runner, slow, pause, fast):
    with runner.start(slow, pause) as run:
        assert run.wait_until_paused()
        assert run_play(runner, fast)
        assert not run.resume_and_wait()
        assert "changed during this run" in run.read_output()


def test_run_that_prunes_concurrent_delivery_fails(role, play):
    assert_concurrent_modification_detected(
        role, play, "first request", replace_grants(play, ANA._replace(people=("ana", "ben")))
    )


def test_concurrent_modification_is_detected_on_cluster_without_writes(role, play):
    assert run_play(role, play)
    slow, fast = (replace_grants(play, ANA, Grant("view", (name,), users=("oidc:ida",))) for name in ("prod", "*"))
    assert_concurrent_modification_detected(role, slow, "POST .*/clusterrolebindings", fast)


def test_revoke_fails_on_unavailable_optional_cluster(role, play):
    play.revoke, play.source_failures = [{"person": "ana"}], {"edge": "down"}
    with role.start(play) as run:
        assert not run.resume_and_wait()
        assert "may still be valid on" in run.read_output()


def test_finalizer_does_not_preserve_swapped_role(plugin_runner, clusters, play):
    prod = clusters["prod"]
    module = ModuleRunner(plugin_runner, {"prod": prod})
    assert run_play(module, play)
    for failure in ("role swapped", "finalizer added"):
        assert steps.CLUSTER_FAILURES[failure](random.Random(0), prod)
    assert run_play(module, play)
    assert prod.list_assignments() == {RoleAssignment(Subject("person", "ana"), "view", "db")}

"""Fixtures shared by the unit and integration tests."""

from __future__ import annotations

import contextlib
import os

import pytest

from .apiserver import run_api_server
from .example_environment import ExampleEnvironment
from .example_runner import ExampleRunner
from .fleet import run_fleet
from .hosts import IS_ROOT
from .playbooks import ROUTES, Controller
from .plugin_runner import PluginRunner

needs_root = pytest.mark.skipif(not IS_ROOT, reason="NOT RUN: requires root, for several Unix users or mounts")


@pytest.fixture(name="plugin_runner")
def plugin_runner_fixture(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir(exist_ok=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in [name for name in os.environ if name.startswith(("KUBE", "K8S_AUTH_"))]:
        monkeypatch.delenv(name)
    return PluginRunner(tmp_path)


@pytest.fixture(name="controller")
def controller_fixture(tmp_path):
    with contextlib.closing(Controller(tmp_path)) as controller:
        yield controller


@pytest.fixture(name="route", params=ROUTES)
def route_fixture(request):
    return ROUTES[request.param]


@pytest.fixture(name="api", scope="session")
def api_fixture(tmp_path_factory):
    with run_api_server(tmp_path_factory.mktemp("api")) as server:
        yield server


@pytest.fixture(name="session_fleet", scope="session")
def session_fleet_fixture(tmp_path_factory):
    with (
        run_api_server(tmp_path_factory.mktemp("fleet-api"), "127.0.0.2") as server,
        run_fleet(tmp_path_factory.mktemp("fleet"), server) as fleet,
    ):
        yield fleet


@pytest.fixture(name="fleet")
def fleet_fixture(session_fleet, controller):
    session_fleet.reset(controller)
    return session_fleet


@pytest.fixture(name="example_runner")
def example_runner_fixture(controller):
    runner = ExampleRunner(controller)
    yield runner
    assert not runner.pending_snippets


@pytest.fixture(name="session_example_env", scope="session")
def session_example_env_fixture(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield ExampleEnvironment(tmp_path_factory.mktemp("site"), stack)


@pytest.fixture(name="example_env")
def example_env_fixture(session_example_env, example_runner):
    example_runner.host_variables |= session_example_env.get_host_variables()
    yield session_example_env
    session_example_env.reset()

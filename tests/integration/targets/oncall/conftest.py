from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.tests.support.grants import (
    AccessModuleEnvironment,
    unbind_all_sets,
    wait_until_unauthorized,
)
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import (
    GrantsEnvironment,
    run_cluster_environment,
)


@pytest.fixture(name="clusters", scope="session")
def clusters_fixture(tmp_path_factory):
    with run_cluster_environment(tmp_path_factory.mktemp) as clusters:
        yield clusters


@pytest.fixture(name="environment")
def environment_fixture(clusters, controller):
    yield GrantsEnvironment(clusters, controller)
    for server in (clusters.prod, clusters.edge):
        unbind_all_sets(server)


@pytest.fixture(name="expect_revoked", scope="session")
def expect_revoked_fixture(clusters):
    """Register a `path` and `context` to check at teardown, because a server caches a token for ten seconds."""
    tokens = []
    yield lambda path, context="prod": tokens.append((path, context))
    assert [(path, context) for path, context in tokens if not wait_until_unauthorized(path, context=context)] == []


@pytest.fixture(name="module")
def module_fixture(clusters, plugin_runner):
    """A set that only the access module changes."""
    yield AccessModuleEnvironment(plugin_runner, clusters.prod)
    unbind_all_sets(clusters.prod)

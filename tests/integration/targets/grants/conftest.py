from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.tests.support.grants import unbind_all_sets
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
    unbind_all_sets(clusters.prod)
    unbind_all_sets(clusters.edge)

from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.tests.support.apiserver import run_api_server
from ansible_collections.kubeconfig.kit.tests.support.grants import AccessModuleEnvironment, unbind_all_sets
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl


@pytest.fixture(name="server", scope="session")
def server_fixture(tmp_path_factory):
    flags = {"service-account-max-token-expiration": "48h"}
    with run_api_server(tmp_path_factory.mktemp("access"), controllers=True, flags=flags) as server:
        for namespace in ("web", "db"):
            run_kubectl(server.admin, "create", "namespace", namespace)
        yield server


@pytest.fixture(name="environment")
def environment_fixture(plugin_runner, server):
    unbind_all_sets(server)
    return AccessModuleEnvironment(plugin_runner, server)

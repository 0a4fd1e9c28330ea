from __future__ import annotations

import pytest
from ansible_collections.kubeconfig.kit.tests.support.apiserver import run_api_server
from ansible_collections.kubeconfig.kit.tests.support.exporters import ExportEnvironment
from ansible_collections.kubeconfig.kit.tests.support.grants import unbind_all_sets
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl


@pytest.fixture(name="prod", scope="session")
def prod_fixture(tmp_path_factory):
    with run_api_server(tmp_path_factory.mktemp("prod")) as server:
        run_kubectl(server.admin, "create", "namespace", "web")
        yield server


@pytest.fixture(name="environment")
def environment_fixture(api, prod, controller):
    yield ExportEnvironment(api, prod, controller)
    unbind_all_sets(api)
    unbind_all_sets(prod)

from __future__ import annotations

import pytest
import yaml
from ansible_collections.kubeconfig.kit.tests.support.apiserver import run_api_server
from ansible_collections.kubeconfig.kit.tests.support.documents import write_file
from ansible_collections.kubeconfig.kit.tests.support.example_environment import remove_sets
from ansible_collections.kubeconfig.kit.tests.support.example_runner import list_code_blocks
from ansible_collections.kubeconfig.kit.tests.support.hosts import run_host
from ansible_collections.kubeconfig.kit.tests.support.identity_provider import run_identity_provider
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl


@pytest.fixture(name="provider", scope="session")
def provider_fixture(tmp_path_factory):
    with run_identity_provider(tmp_path_factory.mktemp("provider")) as provider:
        yield provider


@pytest.fixture(name="prod_server", scope="session")
def prod_server_fixture(tmp_path_factory, provider):
    """An API server that trusts the provider, with the configuration from docs/sign-on.md."""
    flags = provider.build_api_server_flags(yaml.safe_load(list_code_blocks("docs/sign-on.md")[0]))
    with run_api_server(tmp_path_factory.mktemp("prod"), controllers=True, flags=flags) as server:
        for namespace in ("web", "web-shop"):
            run_kubectl(server.admin, "create", "namespace", namespace)
        yield server


@pytest.fixture(name="prod")
def prod_fixture(prod_server, provider):
    provider.set_groups(ana=["web"], ben=["support"])
    yield prod_server
    remove_sets(prod_server)


@pytest.fixture(name="host")
def host_fixture(tmp_path, example_runner, prod):
    """One host that acts as both prod-cp1 and runner1."""
    with run_host(tmp_path / "host") as host:
        write_file(
            host.resolve_path("/etc/kubernetes/admin.conf"),
            prod.build_k3s_kubeconfig(prod.build_certificate_user("admin")),
        )
        example_runner.host_variables |= dict.fromkeys(("prod-cp1", "runner1"), host.without_pyyaml)
        yield host

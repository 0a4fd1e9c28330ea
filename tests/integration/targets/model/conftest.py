from __future__ import annotations

import contextlib

import pytest
from ansible_collections.kubeconfig.kit.tests.support.apiserver import run_api_server
from ansible_collections.kubeconfig.kit.tests.support.http_servers import (
    Listener,
    ScriptedApiHandler,
    ScriptedResponse,
    create_tls_context,
)
from clusters import Cluster
from plays import CLUSTERS


@pytest.fixture(name="clusters", scope="session")
def clusters_fixture(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        servers = {name: stack.enter_context(run_api_server(tmp_path_factory.mktemp(name))) for name in CLUSTERS}
        yield {name: Cluster(server) for name, server in servers.items()}


@pytest.fixture(name="invalid_api_url")
def invalid_api_url_fixture(clusters, tmp_path):
    tls = create_tls_context(tmp_path, clusters["prod"].server.authority.issue_server_certificate())
    with Listener(
        ScriptedApiHandler, tls, script=lambda _request: ScriptedResponse(200, (), {"status": "ok"})
    ) as listener:
        yield listener.url

from __future__ import annotations

from unittest import mock

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._targets.models import build_unread_response
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute import delivery
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.models import Diagnostics
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._distribute.options import parse_host_options
from ansible_collections.kubeconfig.kit.tests.support.stages import (
    build_account,
    build_grant,
    build_granted_catalog,
    build_loaded_source,
    build_token_index,
)

VARIABLES = {
    "distribute_managed_by": "platform",
    "distribute_sources": [{"path": "/admin.conf"}],
    "distribute_grants": [{"people": ["ana"], "contexts": ["edge"], "role": "view"}],
    "distribute_targets": [{"path": "/config", "person": "ana"}],
}


@pytest.mark.parametrize(
    ("account", "contexts", "target_index", "is_allowed"),
    [
        ("ana on edge", ["edge"], 0, True),
        ("ana on prod", ["prod"], 0, False),
        ("ana on edge", ["prod"], 0, False),
        ("ana on edge", ["edge"], None, False),
    ],
)
def test_host_gets_only_tokens_granted_to_target(monkeypatch, account, contexts, target_index, is_allowed):
    file = build_unread_response(target_index, {"path": "/config"}) | {"file": "/config", "status": "finished"}
    file["tokens"]["missing_tokens"] = [
        {"account": account, "contexts": contexts, "installed_uids": [], "replaces": ""}
    ]
    issuer = mock.Mock()
    issuer.revoke_tokens.return_value = issuer.revoke_obsolete_tokens.return_value = [], Diagnostics()
    issuer.issue_tokens.side_effect = lambda requests: (requests, Diagnostics())
    index = build_token_index([build_account("prod"), build_account("edge")])
    monkeypatch.setattr(delivery, "TokenIssuer", lambda *_arguments: issuer)
    monkeypatch.setattr(delivery, "load_token_index", lambda *_arguments: index)
    job = delivery.HostJob(
        host="laptop",
        options=parse_host_options(VARIABLES, has_default_target=False),
        target_sources=[[]],
        catalog=build_granted_catalog(
            [build_loaded_source("prod"), build_loaded_source("edge")], [build_grant("edge")]
        ),
        write_options={},
        send_request=lambda _request: delivery.HostResponse(files=[file]),
    )

    result = delivery.deliver_to_host(job, None, None)

    assert issuer.issue_tokens.called == is_allowed
    assert ("/config" in result.error) != is_allowed

"""Waits in real time for a deadline. Add no other test: make starts this target first, in parallel with the rest."""

from __future__ import annotations

import contextlib
import http.client
import ssl
import time

from ansible_collections.kubeconfig.kit.plugins.module_utils._pki.jwt import format_rfc3339
from ansible_collections.kubeconfig.kit.tests.support.documents import get_fingerprint
from ansible_collections.kubeconfig.kit.tests.support.grants import is_allowed
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import build_grant, read_token
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role

MIN_DEADLINE_SECONDS = 12 * 60  # the documented minimum
MAX_EARLY_EXPIRY_SECONDS = 120  # before the deadline


def poll_with_token(api, token, until):
    """Return the send time of each accepted request. Polling keeps `token` cached, which maximizes its validity."""
    tls_context = ssl.create_default_context(cadata=api.authority.certificate)
    tls_context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    accepted_times = []
    with contextlib.closing(
        http.client.HTTPSConnection(api.address, api.port, context=tls_context, timeout=60)
    ) as server:
        while (sent_at := time.time()) < until + 2:
            server.request("GET", "/api/v1/namespaces/kube-system", headers={"Authorization": f"Bearer {token}"})
            response = server.getresponse()
            response.read()
            assert response.status in (200, 401)
            accepted_times += [sent_at] if response.status == 200 else []
            time.sleep(0.5)
    return accepted_times


def test_token_expires_at_deadline_without_rerun(controller, api):
    run_kubectl(api.admin, "create", "clusterrole", "pod-reader", "--verb=list", "--resource=pods")
    path, until = controller.home / "ana", int(time.time()) + MIN_DEADLINE_SECONDS
    distribute = build_role(
        managed_by="platform",
        sources=[{"path": str(api.admin), "name": "prod"}],
        grants=[
            build_grant("prod", "ana", "pod-reader"),
            build_grant("prod", "ana", "cluster-admin", until=format_rfc3339(until), suffix="oncall"),
        ],
        targets=[{"person": "ana", "path": str(path)}],
    )
    controller.run_plays([{"hosts": "localhost", "gather_facts": False, "roles": [distribute]}])
    initial_fingerprint = get_fingerprint(path)
    assert is_allowed(path, "delete nodes --context=prod-oncall")
    assert not is_allowed(path, "delete nodes --context=prod")

    with api.record_requests() as collection_requests:
        accepted_times = poll_with_token(api, read_token(path, "prod-oncall"), until)

    print(f"The last accepted request was sent {until - accepted_times[-1]:.1f} s before the deadline.")
    assert until - MAX_EARLY_EXPIRY_SECONDS < accepted_times[-1] < until
    assert "Unauthorized" in run_kubectl(path, "auth", "whoami", "--context=prod-oncall", check=False).stderr
    assert is_allowed(path, "list pods --context=prod")
    assert (collection_requests, get_fingerprint(path)) == ([], initial_fingerprint)

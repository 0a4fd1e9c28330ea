"""The real Argo CD deploys with an exported Secret."""

from __future__ import annotations

import json

from ansible_collections.kubeconfig.kit.tests.support.apiserver import run_api_server
from ansible_collections.kubeconfig.kit.tests.support.argocd import enter_network_namespace, run_argocd
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.exporters import ExportEnvironment
from ansible_collections.kubeconfig.kit.tests.support.fixtures import needs_root
from ansible_collections.kubeconfig.kit.tests.support.grants import wait_until_unauthorized
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import build_grant
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl


@needs_root
def test_argocd_deploys_after_renewal_and_fails_after_revocation(controller, tmp_path):
    def get_deployed_version():
        return run_kubectl(server.admin, "get", "configmap/shop", "-n=web", "-o=jsonpath={.data.version}").stdout

    def write_exported_kubeconfig():
        token = json.loads(environment.get_secrets("argocd")["prod-kubeconfig"]["data"]["config"])["bearerToken"]
        return write_file(tmp_path / token[-12:], build_kubeconfig("prod", {"token": token}, server.cluster))

    with enter_network_namespace(), run_api_server(tmp_path / "api") as server, run_argocd(server, tmp_path) as argocd:
        run_kubectl(server.admin, "create", "namespace", "web")
        environment = ExportEnvironment(server, server, controller)
        export = environment.build_secret_export(name="argocd", secret={"namespace": "argocd", "format": "argocd"})
        environment.run(exports=[export], grants=[build_grant("prod", "bot", "cluster-admin", "web")])
        assert (argocd.deploy("1")[0], get_deployed_version()) == ("Succeeded", "1")

        first, [first_secret] = write_exported_kubeconfig(), environment.list_token_secrets(server)
        environment.run(hours_later=13)
        run_kubectl(server.admin, "delete", "secret", f"-n=kit-{environment.name}", first_secret["metadata"]["name"])
        assert wait_until_unauthorized(first)  # Simulates the expiry of the first token.
        assert (argocd.deploy("2")[0], get_deployed_version()) == ("Succeeded", "2")

        environment.run("-e", json.dumps({"distribute_revoke": [{"host": "argocd"}]}), fails=True)
        assert wait_until_unauthorized(write_exported_kubeconfig())
        phase, message = argocd.deploy("3")
        assert (phase in ("Failed", "Error"), get_deployed_version()) == (True, "2")
        assert "provide credentials" in message or "Unauthorized" in message

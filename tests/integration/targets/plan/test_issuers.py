"""Issuers that use an exec plugin, a proxy or Ansible Vault."""

from __future__ import annotations

import json
import shlex
import time

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._pki.jwt import format_rfc3339
from ansible_collections.kubeconfig.kit.tests.support.documents import write_file
from ansible_collections.kubeconfig.kit.tests.support.exec_plugins import build_exec_credential, install_exec_plugin
from ansible_collections.kubeconfig.kit.tests.support.grants import build_access_grant
from ansible_collections.kubeconfig.kit.tests.support.grants_environment import build_grant, get_username
from ansible_collections.kubeconfig.kit.tests.support.http_servers import HttpProxy, Listener
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.playbooks import ROUTES, build_task


def test_play_environment_applies_to_exec_plugin_and_proxy(environment):
    directory, server = environment.controller.directory, environment.server
    entry = install_exec_plugin(
        directory, build_exec_credential(token=server.tokens["plugin"]), {"LOG": str(directory / "log")}
    )
    cluster = server.cluster | {"server": "https://api.corp.onion:6443", "tls-server-name": "api.test"}
    environment.variables["sources"] = [environment.create_source("prod", {"exec": entry}, cluster, allow_exec=True)]
    environment.variables["grants"] = [build_grant("prod", "ana", "view")]
    environment.add_host("one", "ana")
    with Listener(HttpProxy, to=server, login="", error_status=0) as proxy:
        run = environment.run(
            environment={"VALUE": "{{ profile }}", "HTTPS_PROXY": proxy.url}, vars={"profile": "shop"}
        )
    assert json.loads((directory / "log").read_text())["value"] == "shop"
    assert set(proxy.received_requests) == {"CONNECT api.corp.onion:6443"}
    assert "WARNING" not in run.output  # No warning means that the new token was verified through the proxy too.
    assert "proxy-url" not in get_kubectl_view(environment.get_kubeconfig_path("one", "ana"))["clusters"]["prod"]


@pytest.mark.parametrize("trigger", ["expiry", "401"])
def test_later_batch_refreshes_short_lived_credential(environment, trigger):
    directory, server, name = environment.controller.directory, environment.server, environment.name
    run_kubectl(server.admin, "create", "serviceaccount", name)
    run_kubectl(
        server.admin,
        "create",
        "clusterrolebinding",
        name,
        "--clusterrole=cluster-admin",
        f"--serviceaccount=default:{name}",
    )
    first = {"token": run_kubectl(server.admin, "create", "token", name).stdout.strip()}
    admin = f"kubectl --kubeconfig={server.admin} --context=admin"
    if trigger == "expiry":  # The server then returns 403, so only expirationTimestamp can trigger the refresh.
        expires = int(time.time()) + 6
        first["expirationTimestamp"] = format_rfc3339(expires)
        revoke_script = (
            f"{admin} delete clusterrolebinding {name}; until [ $(date +%s) -gt {expires} ]; do sleep 0.2; done"
        )
    else:
        probe_command = f"{admin} --token={first['token']} get --raw=/api"
        revoke_script = f"{admin} delete serviceaccount {name}; while {probe_command}; do sleep 0.5; done"
    entry = install_exec_plugin(directory, build_exec_credential(**first))
    second = write_file(directory / "second", build_exec_credential(token=server.tokens["plugin"]))
    environment.variables["sources"] = [environment.create_source("prod", {"exec": entry}, allow_exec=True)]
    environment.variables["grants"] = [build_grant("prod", "ana ben", "view")]
    environment.add_host("one", "ana")
    environment.add_host("two", "ben")
    rotate_task = {
        "shell": f"{revoke_script}; {shlex.join(['cp', str(second), str(directory / 'reply')])}",
        "timeout": 60,
    }
    environment.run(serial=1, post_tasks=[rotate_task | {"when": "inventory_hostname == 'one'"}])
    assert get_username(environment.get_kubeconfig_path("two", "ben")) == f"system:serviceaccount:kit-{name}:ben"


def test_access_on_localhost_reads_vault_encrypted_issuer(environment):
    controller, path = environment.controller, environment.variables["sources"][0]["path"]
    password = f"--vault-password-file={write_file(controller.directory / 'password', 'a password')}"
    controller.run_command("ansible-vault", "encrypt", password, path)
    relative = f"issuers/{path.rpartition('/')[2]}"
    cases = {"ana": (path, "in-process"), "ben": (path, "module"), "cat": (relative, "in-process")}
    tasks = [
        build_task(
            person, "access", path=issuer_path, managed_by=environment.name, grants=[build_access_grant(person, "view")]
        )
        | ROUTES[route]
        for person, (issuer_path, route) in cases.items()
    ]
    run = controller.run_tasks(tasks, password, "-vvv")
    output = run_kubectl(
        environment.server.admin, "get", "serviceaccounts", f"--namespace=kit-{environment.name}", "-o=name"
    ).stdout
    assert output.split() == [f"serviceaccount/{person}" for person in cases]
    assert environment.server.tokens["inline"] not in run.output
    assert "Give its vault password" in controller.run_tasks(tasks, fails=True).failures["localhost"]

"""Exports to Secrets, against real API servers."""

from __future__ import annotations

import base64
import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ansible_collections.kubeconfig.kit.tests.support.apiserver import run_api_server
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.grants import filter_write_requests
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_user_info, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_role

from .measure import Task, format_ratio, print_heading, print_row, require_changes

_IDENTITY = """
apiVersion: v1
kind: ServiceAccount
metadata: {name: argocd, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: argocd}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: argocd, namespace: kube-system}]
"""
_SECRETS = """
{% for result in tokens.results %}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ result.item.name }}, namespace: recipe, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData:
  name: {{ result.item.name }}
  server: {{ result.item.server }}
  config: '{{ {"bearerToken": result.stdout, "tlsClientConfig": {"caData": result.item.ca} } | to_json }}'
{% endfor %}
"""


def benchmark_argocd(controller: Any, cluster_count: int = 20) -> None:
    """Playbook time to register 20 clusters in Argo CD, compared with kubernetes.core.k8s and kubectl create token.

    The recipe writes all Secrets in one task, which is its fastest form. It runs once: it does not track its
    tokens, so a rerun repeats the same work.
    """
    with contextlib.ExitStack() as stack:

        def start_server(number: int) -> Any:
            return stack.enter_context(run_api_server(controller.directory / f"c{number}"))

        with ThreadPoolExecutor(4) as pool:
            servers = {
                f"c{number}": server for number, server in enumerate(pool.map(start_server, range(cluster_count)))
            }
        for namespace in ("role", "recipe"):
            run_kubectl(servers["c0"].admin, "create", "namespace", namespace)
        first_run, rerun = (
            _measure_play(controller, servers, {"roles": [_build_export_role(servers)]}) for _run_index in range(2)
        )
        recipe = _measure_play(controller, servers, {"tasks": _build_recipe_tasks(servers)})
        require_changes(first_run[2] and recipe[2])
        if rerun[1] or rerun[2]:
            raise RuntimeError("The role's rerun sent a write request or reported a change")
        _require_access(controller, servers, "role", "kit-bench")
        _require_access(controller, servers, "recipe", "kube-system")
    print_heading("contender", "clusters", "seconds", "ratio", "writes")
    print_row("recipe", cluster_count, f"{recipe[0]:.1f}", "", "")
    for name, (seconds, write_count, _changed) in (("role, first run", first_run), ("role, rerun", rerun)):
        print_row(name, cluster_count, f"{seconds:.1f}", format_ratio(recipe[0], seconds), write_count)


def _build_export_role(servers: dict[str, Any]) -> Task:
    distribute_role: Task = build_role(
        managed_by="bench",
        sources=[{"path": str(server.admin), "name": name} for name, server in servers.items()],
        grants=[{"people": ["argocd"], "contexts": ["*"], "role": "cluster-admin"}],
        exports=[{"person": "argocd", "secret": {"context": "c0", "namespace": "role", "format": "argocd"}}],
    )
    return distribute_role


def _build_recipe_tasks(servers: dict[str, Any]) -> list[Task]:
    items = [
        {
            "name": name,
            "path": str(server.admin),
            "server": server.url,
            "ca": server.cluster["certificate-authority-data"],
        }
        for name, server in servers.items()
    ]
    token_command = "kubectl --kubeconfig={{ item.path }} create token argocd -n kube-system --duration=2160h"
    return [
        {"kubernetes.core.k8s": {"kubeconfig": "{{ item.path }}", "definition": _IDENTITY}, "loop": items},
        {"command": token_command, "loop": items, "register": "tokens", "no_log": True},
        {"kubernetes.core.k8s": {"kubeconfig": items[0]["path"], "definition": _SECRETS}, "no_log": True},
    ]


def _measure_play(controller: Any, servers: dict[str, Any], play: Task) -> tuple[float, int, bool]:
    """Return the duration in seconds, the collection's write count on all servers, and whether a task changed."""
    with contextlib.ExitStack() as recordings:
        requests_by_server = [recordings.enter_context(server.record_requests()) for server in servers.values()]
        start = time.monotonic()
        changed = controller.run_plays([{"hosts": "localhost", "gather_facts": False, **play}]).changed
        seconds = time.monotonic() - start
    return seconds, sum(len(filter_write_requests(requests)) for requests in requests_by_server), bool(changed)


def _require_access(controller: Any, servers: dict[str, Any], namespace: str, account_namespace: str) -> None:
    secrets = json.loads(run_kubectl(servers["c0"].admin, "get", "secrets", "-n", namespace, "-o=json").stdout)["items"]
    secret_data = [{key: base64.b64decode(value).decode() for key, value in item["data"].items()} for item in secrets]
    tokens = {data["server"]: json.loads(data["config"])["bearerToken"] for data in secret_data}
    for name, server in servers.items():
        file = write_file(
            controller.directory / "exported", build_kubeconfig(name, {"token": tokens[server.url]}, server.cluster)
        )
        if (get_user_info(file) or {}).get("username") != f"system:serviceaccount:{account_namespace}:argocd":
            raise RuntimeError(f"The {namespace}'s token for {name} does not work")

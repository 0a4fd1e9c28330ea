"""The review playbook compared with kubectl, which only fetches. Each context of one server simulates a cluster."""

from __future__ import annotations

import json
import sys
import time
from typing import Any

from ansible_collections.kubeconfig.kit.tests.support.apiserver import get_collection_path, run_api_server
from ansible_collections.kubeconfig.kit.tests.support.documents import build_document, write_file

from .measure import format_ratio, print_heading, print_row

_RBAC = "rbac.authorization.k8s.io"
_NAMESPACE_COUNT = 50
_OUTPUTS = ["review.html", "review.csv", "review.json"]
# Runs a command, and prints the peak memory of its largest process in kB.
_PEAK_MEMORY_SCRIPT = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def _build_binding(number: int) -> dict[str, Any]:
    """Each of 1,000 users gets up to five bindings, in different namespaces."""
    return {
        "apiVersion": f"{_RBAC}/v1",
        "kind": "RoleBinding",
        "metadata": {"name": f"b{number}", "namespace": f"n{(number + number // 1000) % _NAMESPACE_COUNT}"},
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": ("view", "edit", "admin")[number % 3]},
        "subjects": [{"kind": "User", "name": f"user{number % 1000}@example.com"}],
    }


def _measure_playbook(controller: Any, *arguments: object) -> tuple[float, int]:
    """Return the duration in seconds and the peak memory in MB."""
    start = time.monotonic()
    command = ("ansible-playbook", "-i", "localhost,", "-c", "local", *arguments)
    peak_kilobytes = controller.run_command(sys.executable, "-c", _PEAK_MEMORY_SCRIPT, *command).stdout.split()[-1]
    return time.monotonic() - start, int(peak_kilobytes) // 1024


def _measure_review(controller: Any, path: str, cluster_count: int, binding_count: int) -> float:
    sources = [{"path": path, "contexts": [f"c{number}" for number in range(cluster_count)]}]
    variables = json.dumps({"distribute_sources": sources, "review_output": _OUTPUTS})
    seconds, peak_megabytes = _measure_playbook(controller, "kubeconfig.kit.review", "-e", variables)
    if (controller.directory / "review.csv").read_text().count("\nrole,") != cluster_count * binding_count:
        raise RuntimeError("The review missed some bindings, so the measurement is invalid")
    print_row("review", cluster_count, f"{binding_count:,}", f"{seconds:.1f}", peak_megabytes)
    return seconds


def benchmark_review(controller: Any, cluster_count: int = 20, binding_count: int = 5000) -> None:
    """The review with all three outputs, compared with `kubectl get -o json` of roles and bindings in tasks."""
    del controller.environment["ANSIBLE_CALLBACK_PLUGINS"]  # its callback would write kubectl's output to a file
    with run_api_server(controller.directory / "api") as server:
        contexts = {f"c{number}": {"cluster": "c", "user": "u"} for number in range(cluster_count)}
        content = build_document({"c": server.cluster}, {"u": {"token": server.tokens["inline"]}}, contexts)
        path = str(write_file(controller.directory / "config", content))
        server.send_admin_requests(
            ("POST", "/api/v1/namespaces", {"metadata": {"name": f"n{index}"}}) for index in range(_NAMESPACE_COUNT)
        )
        print_heading("playbook", "clusters", "bindings on each", "seconds", "peak MB")
        for start, end in ((0, binding_count // 2), (binding_count // 2, binding_count)):
            server.send_admin_requests(
                ("POST", get_collection_path(item), item) for item in map(_build_binding, range(start, end))
            )
            review_seconds = _measure_review(controller, path, cluster_count, end)
        _measure_review(controller, path, cluster_count // 2, binding_count)
        get_command = f"kubectl --kubeconfig={path} get clusterrolebindings,rolebindings,clusterroles,roles -A -o json"
        tasks = [{"command": f"{get_command} --context={context}"} for context in contexts]
        kubectl_seconds, peak_megabytes = _measure_playbook(
            controller,
            write_file(controller.directory / "get.yml", [{"hosts": "all", "gather_facts": False, "tasks": tasks}]),
        )
    print_row("kubectl", cluster_count, f"{binding_count:,}", f"{kubectl_seconds:.1f}", peak_megabytes)
    print(f"\nThe review is {format_ratio(kubectl_seconds, review_seconds)} as fast.")

"""Binding an identity provider's groups on a real API server."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from ansible_collections.kubeconfig.kit.tests.support.apiserver import run_api_server
from ansible_collections.kubeconfig.kit.tests.support.grants import filter_write_requests, is_allowed
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl

from .measure import Task, format_ratio, measure_medians, print_heading, print_row, require_changes

_ROUND_COUNT = 3
_ROLE = "cluster-admin"  # in each namespace. Unlike edit, it has its rules without a controller manager.
_NAMESPACES = [f"web-{number}" for number in range(20)]
_RBAC = "rbac.authorization.k8s.io"
_ACCESS, _SHARED, _SEPARATE = "access", "k8s, a binding for each namespace", "k8s, one for each namespace and group"


def benchmark_groups(controller: Any) -> None:
    """seconds for one task that binds each of 100 groups in each of 20 namespaces"""
    (controller.directory / "api").mkdir()
    with run_api_server(controller.directory / "api") as api:
        for namespace in _NAMESPACES:
            run_kubectl(api.admin, "create", "namespace", namespace)

        def build_access_task(round_index: int) -> Task:
            grant = {"groups": _build_group_names(f"ours{round_index}"), "role": _ROLE, "namespaces": _NAMESPACES}
            options = {"path": str(api.admin), "managed_by": f"ours{round_index}", "grants": [grant], "prune": True}
            return {"kubeconfig.kit.access": options}

        def build_shared_binding_task(round_index: int) -> Task:
            return _build_k8s_task(
                controller, api, {f"shared{round_index}": _build_group_names(f"shared{round_index}")}
            )

        variants: dict[str, Callable[[int], Task]] = {_ACCESS: build_access_task, _SHARED: build_shared_binding_task}
        variants |= {f"{name} again": build_task for name, build_task in variants.items()}
        times = measure_medians(controller, variants, _ROUND_COUNT, must_change=(_ACCESS, _SHARED))
        with api.record_requests() as requests:
            controller.run_tasks([build_access_task(0)])
        # Run last and only once: it is slow, and its 2000 objects would slow the other variants.
        separate = _build_k8s_task(controller, api, {group: [group] for group in _build_group_names("separate")})
        start, end = controller.run_tasks([{"debug": {}}, separate]).records
        for prefix in ("ours1", "shared1", "separate"):
            require_changes(
                is_allowed(api.admin, f"list pods -n=web-19 --as=someone --as-group={_build_group_names(prefix)[-1]}")
            )

    first_run, rerun, slowest = times[_ACCESS], times[f"{_ACCESS} again"], end["time"] - start["time"]
    print_heading("Task", "First run", "Rerun")
    print_row(_ACCESS, first_run, rerun)
    print_row(
        _SHARED, _format_comparison(times[_SHARED], first_run), _format_comparison(times[f"{_SHARED} again"], rerun)
    )
    print_row(_SEPARATE, _format_comparison(slowest, first_run), "not timed")
    print(
        f"\nThe rerun of access sent {len(requests)} requests, of which "
        f"{len(filter_write_requests(requests))} could write."
    )


def _build_group_names(prefix: str) -> list[str]:
    return [f"oidc:{prefix}-{number}" for number in range(100)]


def _build_k8s_task(controller: Any, api: Any, groups_by_binding: dict[str, list[str]]) -> Task:
    """Use a rendered manifest, to exclude templating time. Server-side apply also removes unlisted groups."""
    items = [
        {
            "apiVersion": f"{_RBAC}/v1",
            "kind": "RoleBinding",
            "metadata": {"name": name, "namespace": namespace},
            "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": _ROLE},
            "subjects": [{"apiGroup": _RBAC, "kind": "Group", "name": group} for group in groups],
        }
        for namespace in _NAMESPACES
        for name, groups in groups_by_binding.items()
    ]
    manifest = controller.directory / f"{next(iter(groups_by_binding))}.yaml"
    manifest.write_text("\n---\n".join(map(json.dumps, items)))
    apply_options = {"apply": True, "server_side_apply": {"field_manager": "ansible"}}
    return {"kubernetes.core.k8s": {"kubeconfig": str(api.admin), "src": str(manifest), **apply_options}}


def _format_comparison(k8s_seconds: float, access_seconds: float) -> str:
    return f"{k8s_seconds:.3f} ({format_ratio(k8s_seconds, access_seconds)})"

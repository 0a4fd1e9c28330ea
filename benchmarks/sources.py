"""Kubeconfigs from the Secrets of a real API server."""

from __future__ import annotations

import contextlib
import json
import statistics
import time
from typing import Any

from ansible_collections.kubeconfig.kit.plugins.module_utils._http.client import Client, Resource
from ansible_collections.kubeconfig.kit.plugins.module_utils._sources.reader import extract_source_entries
from ansible_collections.kubeconfig.kit.plugins.module_utils._threads import map_in_threads
from ansible_collections.kubeconfig.kit.plugins.plugin_utils._source_readers.connection import build_bundle_settings
from ansible_collections.kubeconfig.kit.tests.support.apiserver import run_api_server
from ansible_collections.kubeconfig.kit.tests.support.documents import build_kubeconfig
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_task
from ansible_collections.kubeconfig.kit.tests.support.secret_sources import build_secret, create_namespace_with_objects

from .measure import Task, format_ratio, print_heading, print_row, require_changes

_ROUND_COUNTS = {200: 3, 2000: 1}  # by the number of clusters
_LABEL = "cluster.x-k8s.io/cluster-name"
_SOURCES_TEMPLATE = """
{%- set sources = [] -%}
{%- for secret in listed.resources if secret.metadata.name.endswith('-kubeconfig') -%}
{%- set _ = sources.append({'content': secret.data.value | b64decode, 'name': secret.metadata.name[:-11]}) -%}
{%- endfor -%}
{{ sources }}"""


def benchmark_secrets(controller: Any) -> None:
    """seconds for a playbook that installs Cluster API's kubeconfigs from a namespace that also has signing keys"""
    (controller.directory / "api").mkdir()
    with run_api_server(controller.directory / "api") as api:
        controller.run_tasks([build_task("warm up", "config", sources=[{"path": str(api.admin)}])])
        print_heading("Clusters", "secret", "Milliseconds for each", "k8s_info, then config")
        for cluster_count, round_count in _ROUND_COUNTS.items():
            namespace = _create_management_namespace(api, cluster_count)
            secret_selector = {"namespace": namespace, "name": "*-kubeconfig"}
            source = {"path": str(api.admin), "secret": secret_selector, "name": "{stem}"}
            list_arguments = {"kubeconfig": str(api.admin), "kind": "Secret", "namespace": namespace}
            list_task = {"kubernetes.core.k8s_info": list_arguments, "register": "listed", "no_log": True}
            durations = [
                (
                    _time_install(controller, cluster_count, [], [source]),
                    _time_install(controller, cluster_count, [list_task], _SOURCES_TEMPLATE),
                )
                for _round in range(round_count)
            ]
            kit_seconds, core_seconds = map(statistics.median, zip(*durations, strict=True))
            print_row(
                cluster_count,
                kit_seconds,
                1000 * kit_seconds / cluster_count,
                f"{core_seconds:.3f} ({format_ratio(core_seconds, kit_seconds)})",
            )


def _create_management_namespace(api: Any, cluster_count: int) -> str:
    namespace, pair = f"fleet-{cluster_count}", api.authority.issue_client_certificate("admin")
    signing_data = {"tls.crt": pair.certificate, "tls.key": pair.key}
    contents = {"kubeconfig": {"value": build_kubeconfig("admin", api.build_certificate_user("admin"), api.cluster)}}
    contents |= dict.fromkeys(("ca", "sa", "etcd", "proxy"), signing_data)
    objects = [
        build_secret(f"c{index}-{suffix}", {_LABEL: f"c{index}"}, **data)
        for index in range(cluster_count)
        for suffix, data in contents.items()
    ]
    create_namespace_with_objects(api, namespace)
    settings = build_bundle_settings(
        extract_source_entries(json.loads(api.admin.read_text()), "admin"), "admin", allow_exec=False, timeout=0
    )
    with contextlib.closing(Client(settings, 60)) as client:  # kubectl would create them sequentially
        map_in_threads(lambda body: client.call("create", Resource("v1", "secrets", namespace), body=body), objects)
    return namespace


def _time_install(controller: Any, cluster_count: int, setup_tasks: list[Task], sources: object) -> float:
    path = controller.home / "fleet"
    start = time.monotonic()
    controller.run_tasks([*setup_tasks, build_task("install", "config", path=str(path), sources=sources)])
    seconds = time.monotonic() - start
    require_changes(len(get_kubectl_view(path)["contexts"]) == cluster_count)
    path.unlink()
    return seconds

"""tidy with `unreachable`, against servers on loopback."""

from __future__ import annotations

import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._http.errors import ApiError
from ansible_collections.kubeconfig.kit.plugins.module_utils._inspect import stale_contexts
from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT, build_document, write_file
from ansible_collections.kubeconfig.kit.tests.support.exec_plugins import build_exec_credential, install_exec_plugin
from ansible_collections.kubeconfig.kit.tests.support.hosts import find_old_python
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_kubectl_view, get_user_info, run_kubectl
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, build_jwt, encode_base64
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_task
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port


def build_closed_port_cluster():
    return {"server": f"https://127.0.0.1:{reserve_port()}"}


def build_listener_cluster(listener, scheme="https"):
    return {"server": f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"}


def build_config(clusters, users=None):
    """Build one context per cluster. It uses the same-named entry of `users`, or else a shared invalid token."""
    users = {"shared": {"token": "refused-token"}, **(users or {})}
    contexts = {name: {"cluster": name, "user": name if name in users else "shared"} for name in clusters}
    return build_document(clusters, users, contexts, next(iter(clusters)))


def test_context_is_retained_on_any_response(controller, api, route):
    clusters = {
        "refuses the token": api.cluster,
        "expired": api.cluster,
        "plugin": api.cluster,
        "untrusted": {**api.cluster, "certificate-authority-data": encode_base64(Authority("other").certificate)},
        "wrong scheme": {"server": api.url.replace("https", "http")},
        "proxy is off": {**build_closed_port_cluster(), "proxy-url": f"socks5://127.0.0.1:{reserve_port()}"},
        "gone": build_closed_port_cluster(),
    }
    users = {
        "expired": {"token": build_jwt(-60)},
        "plugin": {"exec": install_exec_plugin(controller.directory, build_exec_credential(token="t"))},
    }
    path = write_file(controller.home / ".kube/config", build_config(clusters, users))
    tasks = [build_task("tidy", "tidy", remove=["unreachable"])]
    result = controller.run_tasks(tasks, vars={"ansible_python_interpreter": str(find_old_python())}, **route)["tidy"]
    assert result["removed"] == {"clusters": ["gone"], "users": [], "contexts": ["gone"]}
    assert [entry["name"] for entry in result["spared"]] == ["proxy is off"]
    assert set(get_kubectl_view(path)["contexts"]) == set(clusters) - {"gone"}


def test_tidy_fails_if_no_server_responds(plugin_runner):
    write_file(
        plugin_runner.path,
        build_config({"a": build_closed_port_cluster(), "b": build_closed_port_cluster()}, {"orphan": {"token": "t"}}),
    )
    assert "VPN" in plugin_runner.assert_fails("tidy", remove=["unreachable", "orphans"], matching=["a"])


def test_probes_run_concurrently_without_lock_or_credentials(plugin_runner, api):
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _index in range(40)]
        unresponsive = {
            f"dead{number}": build_listener_cluster(listener, "http") for number, listener in enumerate(listeners)
        }
        write_file(plugin_runner.path, build_config({"live": api.cluster, **unresponsive}))
        tidy_future = stack.enter_context(ThreadPoolExecutor(1)).submit(
            plugin_runner.assert_succeeds, "tidy", remove=["unreachable"], timeout=120
        )
        for listener in listeners:
            listener.settimeout(60)
        connections = [stack.enter_context(listener.accept()[0]) for listener in listeners]  # all are open at once
        requests = [connection.recv(4096) for connection in connections]
        run_kubectl(
            plugin_runner.path, "config", "set-cluster", "dead0", f"--server={build_closed_port_cluster()['server']}"
        )
        for connection in connections:
            connection.close()
        result = tidy_future.result()
    assert all(request and b"authorization" not in request.lower() for request in requests)
    assert set(result["removed"]["contexts"]) == set(unresponsive) - {"dead0"}  # its new address was not probed


ADDRESSES = {
    "127.0.0.1": "127.0.0.1",
    "minikube": "192.168.49.2",
    "live.eu.eks.amazonaws.com": "8.0.0.1",
    "public.corp.test": "9.0.0.1",
    "next-door.cloud.test": "9.0.0.2",
    "a.corp.test": "10.1.0.1",
    "b.corp.test": "10.1.7.1",
    "far.lab.test": "10.2.0.1",
    "both.corp.test": "10.1.0.2 10.2.0.2",
}


@pytest.mark.parametrize(
    ("responding_host", "unavailable_host", "is_removed"),
    [
        ("127.0.0.1", "a.corp.test", False),
        ("127.0.0.1", "public.corp.test", False),
        ("minikube", "a.corp.test", False),
        ("public.corp.test", "a.corp.test", False),
        ("public.corp.test", "live.eu.eks.amazonaws.com", False),
        ("public.corp.test", "nameless.corp.test", False),
        ("a.corp.test", "far.lab.test", False),
        ("a.corp.test", "flaky.corp.test", False),
        ("a.corp.test", "both.corp.test", False),
        ("both.corp.test", "a.corp.test", False),
        ("a.corp.test", "b.corp.test", True),
        ("a.corp.test", "nameless.corp.test", True),
        ("a.corp.test", "127.0.0.1", True),
        ("live.eu.eks.amazonaws.com", "deleted.us.eks.amazonaws.com", True),
        ("public.corp.test", "next-door.cloud.test", True),
    ],
)
def test_removal_requires_response_from_same_network(
    plugin_runner, monkeypatch, responding_host, unavailable_host, is_removed
):
    """DNS and the probe are mocked, so no request or DNS query is sent."""

    def getaddrinfo(host, *_arguments, **_options):
        if host not in ADDRESSES:
            raise socket.gaierror(socket.EAI_AGAIN if host.startswith("flaky") else socket.EAI_NONAME, "")
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, 0)) for address in ADDRESSES[host].split()]

    def send_probe(route, _timeout):
        if route.server != f"https://{responding_host}":
            raise ApiError("unreachable", "")

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(stale_contexts, "_request_version", send_probe)
    monkeypatch.setattr(stale_contexts, "select_proxy", lambda *_arguments: "")
    write_file(
        plugin_runner.path,
        build_config({host: {"server": f"https://{host}"} for host in (responding_host, unavailable_host)}),
    )
    result = plugin_runner.assert_succeeds("tidy", remove=["unreachable"])
    decisions = result["removals" if is_removed else "spared"]
    assert [decision["name"] for decision in decisions if decision["kind"] == "context"] == [unavailable_host]
    assert result["changed"] == is_removed


def test_tidy_example_removes_unreachable_context(controller, api):
    clusters = {"live": api.cluster, "gone": build_closed_port_cluster()}
    path = write_file(
        controller.home / ".kube/config", build_config(clusters, {"live": api.build_certificate_user("ana")})
    )
    assert "context 'gone': its server" in controller.run_playbook(ROOT / "examples/tidy.yml", "--check").output
    assert list(get_kubectl_view(path)["contexts"]) == ["gone", "live"]
    controller.run_playbook(ROOT / "examples/tidy.yml")
    assert (list(get_kubectl_view(path)["contexts"]), get_user_info(path)["username"]) == (["live"], "ana")

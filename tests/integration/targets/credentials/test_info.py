"""The info module, against a real API server."""

from __future__ import annotations

import select
import socket
import socketserver
import threading

from ansible_collections.kubeconfig.kit.tests.support.documents import (
    SERVER,
    build_document,
    build_kubeconfig,
    write_file,
)
from ansible_collections.kubeconfig.kit.tests.support.exec_plugins import build_exec_credential, install_exec_plugin
from ansible_collections.kubeconfig.kit.tests.support.hosts import find_old_python
from ansible_collections.kubeconfig.kit.tests.support.kubectl import get_user_info
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, build_jwt, build_oidc_user, encode_base64
from ansible_collections.kubeconfig.kit.tests.support.playbooks import build_task
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port


def test_verify_distinguishes_failure_statuses(controller, api, route):
    valid_user = api.build_certificate_user("certified")
    with socket.create_server(("127.0.0.1", 0)) as unresponsive:
        cases = {
            "ok": (valid_user, {}),
            "expired": (api.build_certificate_user("old", -1), {}),
            "untrusted": (valid_user, {"certificate-authority-data": encode_base64(Authority("other").certificate)}),
            "unreachable": (valid_user, {"server": f"https://127.0.0.1:{reserve_port()}"}),
            "unreachable, no response": (valid_user, {"server": f"https://127.0.0.1:{unresponsive.getsockname()[1]}"}),
            "unauthorized": ({"token": "bad"}, {}),
            "forbidden": ({"username": "n", "password": "p"}, {}),
            "unusable": ({"tokenFile": "gone"}, {}),
            "skipped": (
                {"exec": install_exec_plugin(controller.directory, build_exec_credential(token=api.tokens["plugin"]))},
                {},
            ),
            "skipped, refreshable": (build_oidc_user(build_jwt(-60), "refresh"), {}),
        }
        clusters = {name: api.cluster | cluster for name, (_user, cluster) in cases.items()}
        users = {name: user for name, (user, _cluster) in cases.items()}
        write_file(
            controller.home / ".kube/config",
            build_document(clusters, users, {name: {"cluster": name, "user": name} for name in cases}),
        )
        tasks = [
            build_task("all", "info", verify=True, timeout=3),
            build_task("exec", "info", verify=True, allow_exec=True, select="skipped"),
        ]
        run = controller.run_tasks(tasks, vars={"ansible_python_interpreter": str(find_old_python())}, **route)
    results = {context["name"]: context["verify"] for context in run["all"]["contexts"]}
    assert {name: result["status"] for name, result in results.items()} == {
        name: name.partition(",")[0] for name in cases
    }
    assert results["ok"]["username"] == "certified"
    assert "CN=old" in results["expired"]["reason"]
    assert [context["verify"]["username"] for context in run["exec"]["contexts"]] == ["plugin"]


def test_verify_uses_http_proxy(plugin_runner, api):
    requests = []

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            requests.append(self.request.recv(4096).decode())
            self.request.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
            with socket.create_connection((api.address, api.port)) as server:
                peers = {server: self.request, self.request: server}
                while data := (ready := select.select(list(peers), [], [])[0][0]).recv(65536):
                    peers[ready].sendall(data)

    with socketserver.TCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        cluster = {**api.cluster, "proxy-url": f"http://name:p%40ss@127.0.0.1:{proxy.server_address[1]}"}
        write_file(plugin_runner.path, build_kubeconfig("a", {"token": api.tokens["inline"]}, cluster))
        assert plugin_runner.assert_succeeds("info", verify=True)["contexts"][0]["verify"]["username"] == "inline"
    assert f"Basic {encode_base64('name:p@ss')}" in requests[0]


def test_info_reports_every_problem_code(plugin_runner, api):
    clusters = {
        "fine": api.cluster,
        "insecure": {"server": SERVER, "insecure-skip-tls-verify": True},
        "refused": {"server": "ftp://host"},
    }
    users = {
        "fine": api.build_certificate_user("fine", 31.5),
        "expiring": api.build_certificate_user("soon", 10.5),
        "expired": {"token": build_jwt(-60)},
        "several-methods": {**api.build_certificate_user("both"), "token": "t"},
        "deprecated": {"username": "n"},
        "unreadable": {"tokenFile": "gone"},
    }
    contexts = {f"to {name}": {"cluster": name, "user": "fine"} for name in clusters}
    contexts |= {f"as {name}": {"cluster": "fine", "user": name} for name in [*users, "duplicate"] if name != "fine"}
    contexts |= {"dangling": {"cluster": "fine", "user": "gone"}, "duplicate-context": contexts["to fine"]}
    config = build_document(clusters, {**users, "orphan": {"token": "t"}}, contexts)
    config["users"] += [{"name": "duplicate"}] * 2
    write_file(plugin_runner.path, config).chmod(0o644)
    result = plugin_runner.assert_unchanged("info")
    errors_by_code = {error["code"]: error for error in result["problems"]}
    assert len(errors_by_code) == len(result["problems"])
    names = {*clusters, *users, "dangling", "duplicate", "duplicate-context", "orphan"} - {"fine"}
    assert {code: error["name"] for code, error in errors_by_code.items()} == {
        "loose-mode": "",
        "no-current-context": "",
        **{name: name for name in names},
    }
    assert errors_by_code["duplicate-context"]["same_as"] == "to fine"
    assert (errors_by_code["expiring"]["subject"], errors_by_code["expiring"]["days_left"]) == (
        "CN=soon,O=system:masters",
        10,
    )
    assert result["users"][1]["certificates"] == [
        {key: errors_by_code["expiring"][key] for key in ("subject", "not_after")}
    ]


def test_revealed_config_is_self_contained(plugin_runner, api):
    write_file(plugin_runner.path.parent / "token", api.tokens["file"])
    config = build_kubeconfig(
        "a", {"tokenFile": "token"}, {"server": api.url, "certificate-authority": str(api.directory / "ca.crt")}
    )
    config["users"].append({"name": "unselected", "user": {"token": "t"}})
    write_file(plugin_runner.path, config)
    assert "config" not in plugin_runner.assert_succeeds("info")
    revealed = plugin_runner.assert_succeeds("info", select=["a"], reveal=True)["config"]
    assert revealed == build_kubeconfig("a", {"token": api.tokens["file"]}, api.cluster)
    assert get_user_info(write_file(plugin_runner.directory / "copy", revealed))["username"] == "file"

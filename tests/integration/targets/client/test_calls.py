"""Client calls against slow, throttling or invalid servers, and with expiring credentials."""

from __future__ import annotations

import contextlib
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._auth.credentials import resolve_context_settings
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.plugins.module_utils._http import transport
from ansible_collections.kubeconfig.kit.plugins.module_utils._http.client import (
    Client,
    Resource,
    fetch_server_time,
    verify_identity,
)
from ansible_collections.kubeconfig.kit.plugins.module_utils._http.errors import ApiError
from ansible_collections.kubeconfig.kit.plugins.module_utils._kubeconfig.workspace import EditableDocument, Workspace
from ansible_collections.kubeconfig.kit.plugins.module_utils._pki.jwt import format_rfc3339
from ansible_collections.kubeconfig.kit.tests.support.documents import build_document, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.exec_plugins import build_exec_credential, install_exec_plugin
from ansible_collections.kubeconfig.kit.tests.support.http_servers import (
    HttpProxy,
    Listener,
    ScriptedApiHandler,
    ScriptedResponse,
    create_tls_context,
)
from ansible_collections.kubeconfig.kit.tests.support.pki import Authority, encode_base64

AUTHORITY = Authority()
NAMESPACES = Resource("v1", "namespaces")
WEB_NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "web"}}
OK_REPLY = ScriptedResponse(200, (), WEB_NAMESPACE)
NAMESPACE_LIST = {"apiVersion": "v1", "kind": "NamespaceList", "metadata": {}}


def build_settings(server, user=None, authority=AUTHORITY.certificate, **options):
    cluster = {"server": server, "certificate-authority-data": encode_base64(authority), "tls-server-name": "api.test"}
    workspace = Workspace([EditableDocument(build_kubeconfig("c", user or {"token": "first"}, cluster), "config")])
    return resolve_context_settings(workspace, "c", allow_exec=True, timeout=30, **options)


@pytest.fixture(name="stack")
def stack_fixture():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture(name="serve")
def serve_fixture(tmp_path, stack):
    return lambda script, handler=ScriptedApiHandler: stack.enter_context(
        Listener(handler, create_tls_context(tmp_path, AUTHORITY.issue_server_certificate()), script=script)
    )


@pytest.fixture(name="connect")
def connect_fixture(stack):
    def create_client(server, timeout=30, expires="", **options):
        settings = {**build_settings(server.url), "expires": expires}
        return stack.enter_context(contextlib.closing(Client(settings, timeout, **options)))

    return create_client


@pytest.fixture(name="real_client")
def real_client_fixture(api, stack):
    settings = build_settings(api.url, api.build_certificate_user("admin"), api.authority.certificate)
    return stack.enter_context(contextlib.closing(Client({**settings, "tls_server_name": ""}, 30)))


def capture_api_error(call, *arguments, **options):
    with pytest.raises(ApiError) as raised:
        call(*arguments, **options)
    return raised.value


def test_api_server_error_reasons_empty_lists_and_time(real_client):
    conflict = capture_api_error(real_client.call, "create", NAMESPACES, body={"metadata": {"name": "default"}})
    assert (conflict.code, conflict.reason) == (409, "AlreadyExists")
    assert capture_api_error(real_client.call, "get", NAMESPACES, "absent").reason == "NotFound"
    config_maps = Resource("v1", "configmaps", "default")
    real_client.call("create", config_maps, body={"metadata": {"name": "brief"}})
    assert real_client.call("delete", config_maps, "brief")["kind"] == "Status"
    assert (
        real_client.list_objects(config_maps, labelSelector="a=b")
        == real_client.list_objects(config_maps, metadata_only=True, labelSelector="a=b")
        == []
    )
    before = int(time.time())
    assert before <= fetch_server_time(real_client) <= time.time()


def test_server_time_ignores_date_header(serve, connect):
    review = {"metadata": {"creationTimestamp": "2001-09-09T01:46:40Z"}, "status": {"userInfo": {"username": "a"}}}
    replies = [ScriptedResponse(201, (), review), None, ScriptedResponse(403), ScriptedResponse(404)]
    assert [
        fetch_server_time(connect(serve(lambda _request, response=response: response))) for response in replies
    ] == [
        10**9,
        None,
        None,
        None,
    ]
    assert (
        capture_api_error(fetch_server_time, connect(serve(lambda _request: ScriptedResponse(401)))).status
        == "unauthorized"
    )


def test_invalid_list_or_object_response_is_unsupported(serve, connect):
    server = serve(lambda _request: ScriptedResponse(200, (), body))
    client = connect(server)
    invalid_bodies = [{"status": "ok"}, {}, [], "<html>", {"items": []}, {"kind": "Status", "status": "Failure"}]
    invalid_items = ["", {}, 0, "text", WEB_NAMESPACE, [None], [7], [{}], [{"metadata": "web"}], [WEB_NAMESPACE, []]]
    invalid_lists = [
        *({**NAMESPACE_LIST, "items": items} for items in invalid_items),
        {**NAMESPACE_LIST, "items": [], "metadata": {"continue": 7}},
    ]
    for body in (*invalid_bodies, *invalid_lists, NAMESPACE_LIST, WEB_NAMESPACE):
        assert capture_api_error(client.list_objects, NAMESPACES).status == "unsupported", body
    for body in (
        *invalid_bodies,
        NAMESPACE_LIST,
        {**WEB_NAMESPACE, "metadata": []},
        {**WEB_NAMESPACE, "metadata": {"name": "other"}},
    ):
        for verb in ("get", "delete"):
            assert capture_api_error(client.call, verb, NAMESPACES, "web").status == "unsupported", body
    body = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success"}
    assert client.call("delete", NAMESPACES, "web") == body
    assert capture_api_error(client.call, "create", NAMESPACES, body=WEB_NAMESPACE).status == "unsupported"


@pytest.mark.parametrize(("is_stuck", "page_count"), [(True, 2), (False, 200)])
def test_endless_pagination_fails(serve, connect, is_stuck, page_count):
    def build_page(_request):
        return ScriptedResponse(
            200,
            (),
            {
                **NAMESPACE_LIST,
                "items": [WEB_NAMESPACE],
                "metadata": {"continue": str(is_stuck or len(server.received_requests))},
            },
        )

    server = serve(build_page)
    assert "does not end within 200 pages" in str(capture_api_error(connect(server).list_objects, NAMESPACES))
    assert len(server.received_requests) == page_count


@pytest.fixture(name="sleep_durations")
def sleep_durations_fixture(monkeypatch):
    sleep_durations = []
    monkeypatch.setattr(transport.time, "sleep", sleep_durations.append)
    return sleep_durations


def test_retry_after_beyond_timeout_is_honored_up_to_limit(serve, connect, sleep_durations):
    throttled_reply = ScriptedResponse(429, (("Retry-After", "25"),))
    server = serve(lambda _request: OK_REPLY if len(server.received_requests) == 2 else throttled_reply)
    client = connect(server, timeout=10)
    assert (client.call("get", NAMESPACES, "web"), sleep_durations) == (WEB_NAMESPACE, [25])
    assert (capture_api_error(client.call, "get", NAMESPACES, "web").code, sleep_durations) == (429, [25] * 3)


@pytest.mark.usefixtures("sleep_durations")
@pytest.mark.parametrize(
    ("verb", "reason", "attempts"),
    [("create", "Conflict", 11), ("create", "AlreadyExists", 1), ("patch", "Conflict", 1)],
)
def test_conflict_is_retried_only_for_create(serve, connect, verb, reason, attempts):
    server = serve(lambda _request: ScriptedResponse(409, (), {"kind": "Status", "reason": reason}))
    assert (
        capture_api_error(connect(server).call, verb, NAMESPACES, body=WEB_NAMESPACE).reason,
        len(server.received_requests),
    ) == (
        reason,
        attempts,
    )
    server.script = lambda _request: (
        OK_REPLY if len(server.received_requests) % 2 else ScriptedResponse(409, (), {"reason": "Conflict"})
    )
    assert connect(server).call("create", NAMESPACES, body=WEB_NAMESPACE) == WEB_NAMESPACE


@pytest.mark.parametrize(
    ("verb", "is_up", "succeeds"), [("create", True, True), ("create", False, False), ("get", True, False)]
)
def test_write_may_exceed_timeout_while_server_is_live(serve, connect, verb, is_up, succeeds):
    def delay_reply(request):
        if not (is_up and request.path == "/livez"):
            time.sleep(3)
        return OK_REPLY

    client = connect(serve(delay_reply), timeout=2)
    if succeeds:
        assert client.call(verb, NAMESPACES, body=WEB_NAMESPACE) == WEB_NAMESPACE
    else:
        assert "timed out" in str(capture_api_error(client.call, verb, NAMESPACES, body=WEB_NAMESPACE))


def list_received_tokens(server):
    return [request.headers["Authorization"].split()[1] for request in server.received_requests]


@pytest.mark.parametrize("expires", ["", format_rfc3339(1)])
def test_threads_share_refreshed_credential_after_expiry_or_401(serve, connect, expires):
    server = serve(
        lambda request: OK_REPLY if request.headers["Authorization"] == "Bearer second" else ScriptedResponse(401)
    )
    fetched = []

    def refresh_settings():
        fetched.append({**build_settings(server.url, {"token": "second"}), "expires": expires})
        return fetched[-1]

    client = connect(server, expires=expires, refresh=refresh_settings)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _index: client.call("get", NAMESPACES, "web"), range(16))) == [WEB_NAMESPACE] * 16
    assert (len(fetched), "first" in list_received_tokens(server)) == (1, not expires)


def test_credential_is_refreshed_only_after_successful_use(serve, connect):
    server = serve(lambda _request: OK_REPLY if len(server.received_requests) == 2 else ScriptedResponse(401))
    tokens = iter(["second", "third"])
    client = connect(server, refresh=lambda: build_settings(server.url, {"token": next(tokens)}))
    assert client.call("get", NAMESPACES, "web") == WEB_NAMESPACE
    assert [capture_api_error(client.call, "get", NAMESPACES, "web").code for _index in range(2)] == [401, 401]
    assert list_received_tokens(server) == ["first", "second", "second", "third", "third"]


def test_failed_refresh_is_not_repeated(serve, connect):
    errors = [KitError("Log in first.")]

    def fail_refresh():
        raise errors.pop()

    client = connect(serve(lambda _request: ScriptedResponse(401)), refresh=fail_refresh)
    for _index in range(2):
        assert "getting a new one failed: Log in first." in str(
            capture_api_error(client.call, "get", NAMESPACES, "web")
        )


def test_refreshed_certificate_opens_new_connection(api):
    old, new = (
        {
            **build_settings(api.url, api.build_certificate_user(*arguments), api.authority.certificate),
            "tls_server_name": "",
        }
        for arguments in (("old", -1), ("new", 1))
    )
    with contextlib.closing(Client(old, 30, refresh=lambda: new)) as client:
        assert client.call("get", NAMESPACES, "default")["kind"] == "Namespace"


def test_environment_applies_to_exec_plugin_and_proxy(tmp_path, serve, stack):
    server = serve(lambda _request: None)
    proxy = stack.enter_context(Listener(HttpProxy, to=server, login="", error_status=0))
    entry = install_exec_plugin(tmp_path, build_exec_credential(token="second"), command="plugin", env=None)
    environment = {"PATH": str(tmp_path / "bin"), "REPLY": str(tmp_path / "reply"), "HTTPS_PROXY": proxy.url}
    settings = build_settings(f"https://0.0.0.0:{server.port}", {"exec": entry}, environment=environment)
    assert verify_identity(settings, 30, {**environment, "NO_PROXY": "", "no_proxy": ""})["ok"]
    assert (proxy.received_requests, list_received_tokens(server)) == ([f"CONNECT 0.0.0.0:{server.port}"], ["second"])


def create_unresponsive_address(stack):
    """Linux drops connection attempts once a listener's backlog is full, which simulates an unresponsive host."""
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
    stack.enter_context(socket.create_connection(listener.getsockname()))
    with pytest.raises(TimeoutError):
        socket.create_connection(listener.getsockname(), 0.1)
    return listener.getsockname()


def test_connection_falls_back_to_later_addresses(plugin_runner, serve, stack, monkeypatch):
    live, unresponsive = serve(lambda _request: None).server_address, create_unresponsive_address(stack)
    closed_socket = stack.enter_context(socket.socket())
    closed_socket.bind(("127.0.0.1", 0))
    names = {
        "two.test": [unresponsive, closed_socket.getsockname(), live],
        "one.test": [live],
        "dead.test": [unresponsive, unresponsive],
    }
    teardown_event = threading.Event()
    stack.callback(teardown_event.set)

    def getaddrinfo(host, *_arguments, **_options):
        if host not in names:
            teardown_event.wait()
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", address) for address in names.get(host, ())]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setenv("NO_PROXY", "*")
    assert verify_identity(build_settings("https://two.test"), 10)["ok"]
    assert "looking up its name timed out" in verify_identity(build_settings("https://slow.test"), 0.2)["reason"]
    clusters = {name: {"server": f"https://{name}"} for name in (*names, "slow.test")}
    contexts = {name: {"cluster": name, "user": "u"} for name in clusters}
    write_file(plugin_runner.path, build_document(clusters, {"u": {"token": "t"}}, contexts, "one.test"))
    result = plugin_runner.assert_succeeds("tidy", remove=["unreachable"], timeout=2)
    assert (result["removed"]["contexts"], [entry["name"] for entry in result["spared"]]) == (
        ["dead.test"],
        ["slow.test"],
    )

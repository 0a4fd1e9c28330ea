"""Compare the HTTP client with kubectl against scripted servers and proxies, on the current and the oldest Python."""

from __future__ import annotations

import contextlib
import json
import os
import re
import socketserver
import subprocess
import sys
import tempfile
import time

import pytest
from ansible_collections.kubeconfig.kit.plugins.module_utils._auth.credentials import resolve_context_settings
from ansible_collections.kubeconfig.kit.plugins.module_utils._errors import KitError
from ansible_collections.kubeconfig.kit.plugins.module_utils._http import client as client_module
from ansible_collections.kubeconfig.kit.plugins.module_utils._http.client import Client, Resource, verify_identity
from ansible_collections.kubeconfig.kit.plugins.module_utils._http.errors import ApiError
from ansible_collections.kubeconfig.kit.plugins.module_utils._http.proxy import select_proxy
from ansible_collections.kubeconfig.kit.plugins.module_utils._kubeconfig.workspace import EditableDocument, Workspace
from ansible_collections.kubeconfig.kit.tests.support.documents import ROOT, build_kubeconfig, write_file
from ansible_collections.kubeconfig.kit.tests.support.hosts import OLD_PYTHON, find_program
from ansible_collections.kubeconfig.kit.tests.support.http_servers import (
    SELF_SUBJECT_REVIEW_PATH,
    EdgeCaseAuthority,
    HttpProxy,
    Listener,
    ScriptedApiHandler,
    ScriptedResponse,
    SocksProxy,
    create_tls_context,
)
from ansible_collections.kubeconfig.kit.tests.support.kubectl import run_kubectl, try_get_user_info
from ansible_collections.kubeconfig.kit.tests.support.pki import encode_base64
from ansible_collections.kubeconfig.kit.tests.support.processes import reserve_port

TOKEN = "the-secret-token"
AUTHORITY = EdgeCaseAuthority()
VERIFY_SCRIPT = (
    f"import json, sys, {verify_identity.__module__} as v; "
    "print(json.dumps(v.verify_identity(json.load(sys.stdin), 10)))"
)
NAMESPACES = Resource("v1", "namespaces")


class ClientHarness:
    def __init__(self, directory, stack):
        self.directory = directory
        self.stack = stack
        self.listeners = []
        self.tls = create_tls_context(directory, AUTHORITY.issue_server_certificate())
        self.results = []

    def listen(self, handler, tls=None, **settings):
        self.listeners.append(self.stack.enter_context(Listener(handler, tls, **settings)))
        return self.listeners[-1]

    def start_api(self, script=lambda _request: None, tls=None):
        return self.listen(ScriptedApiHandler, tls or self.tls, script=script)

    def start_proxy(self, scheme, to, login="", error_status=0):
        handler = SocksProxy if scheme == "socks5" else HttpProxy
        return self.listen(
            handler, self.tls if scheme == "https" else None, to=to, login=login, error_status=error_status
        )

    def build_config(self, server, user=None, authority=AUTHORITY.certificate, **cluster):
        cluster = {key.replace("_", "-"): value for key, value in cluster.items()}
        cluster |= {"server": server, "certificate-authority-data": encode_base64(authority)}
        return build_kubeconfig("c", user or {"token": TOKEN}, cluster)

    def can_kubectl_authenticate(self, config, **environment):
        return bool(
            try_get_user_info(write_file(self.directory / "config", config), GODEBUG="netdns=go", **environment)
        )

    def get_client_status(self, python, config, **environment):
        environment["PYTHONPATH"] = os.environ.get("ANSIBLE_COLLECTIONS_PATH", str(ROOT.parents[2]))
        try:
            settings_json = json.dumps(resolve_settings(config))
        except KitError as error:  # the validator rejects a malformed certificate or key before any connection
            self.results.append({"status": "unusable", "reason": str(error)})
            return "unusable"
        process = subprocess.run(
            [python, "-Bc", VERIFY_SCRIPT],
            input=settings_json,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        assert not process.stderr
        assert TOKEN not in process.stdout
        self.results.append(json.loads(process.stdout))
        return self.results[-1]["status"]

    def assert_status(self, status, config, **environment):
        """Assert that the client returns `status`, and that kubectl succeeds only if that is "ok".

        Return the requests by listener for kubectl, the current Python and the oldest Python.
        """
        assert self.can_kubectl_authenticate(config, **environment) == (status == "ok")
        client_requests = [self.drain_requests()]
        for python in (sys.executable, find_program(OLD_PYTHON)):
            assert self.get_client_status(python, config, **environment) == status, self.results[-1]
            client_requests.append(self.drain_requests())
        return client_requests

    def drain_requests(self):
        requests = {listener: listener.received_requests for listener in self.listeners}
        for listener in self.listeners:
            listener.received_requests = []
        return requests

    @property
    def reason(self):
        return self.results[-1]["reason"]


def resolve_settings(config):
    return resolve_context_settings(Workspace([EditableDocument(config, "config")]), "c", allow_exec=False, timeout=10)


@pytest.fixture(name="harness")
def harness_fixture(tmp_path):
    with contextlib.ExitStack() as stack:
        yield ClientHarness(tmp_path, stack)


@pytest.mark.parametrize(
    "no_proxy",
    [
        *("", "*", "other, *", "0.0.0.0", "0.0.0.0/8", "0.1.2.3/8", "10.0.0.0/8", "0.0.0.0/33", "::/0"),
        *("0.0.0.0:PORT", "0.0.0.0:1", ":PORT", "0.0", ".0.0.0", "[::ffff:0.0.0.0]:PORT", "0.0.0.0/255.0.0.0"),
    ],
)
def test_proxy_bypass_matches_kubectl_for_ip_address(harness, no_proxy):
    """0.0.0.0 connects to the local host, but Go does not treat it as loopback."""
    api = harness.start_api()
    proxy = harness.start_proxy("http", api)
    config = harness.build_config(f"https://0.0.0.0:{api.port}", tls_server_name="api.test")
    client_requests = harness.assert_status(
        "ok", config, HTTPS_PROXY=proxy.url, NO_PROXY=no_proxy.replace("PORT", str(api.port))
    )
    assert client_requests[0][proxy] == client_requests[1][proxy] == client_requests[2][proxy]


@pytest.mark.parametrize(
    "environment",
    [
        *(
            {"NO_PROXY": pattern}
            for pattern in ("corp.onion", ".corp.onion", "*.corp.onion", "*corp.onion", "orp.onion")
        ),
        *(
            {"NO_PROXY": pattern}
            for pattern in ("API.corp.onion", ".api.corp.onion", "*.api.corp.onion", "a b,,onion ")
        ),
        *(
            {"NO_PROXY": pattern}
            for pattern in ("corp.onion:443", "corp.onion:6443", "https://api.corp.onion", "api.*")
        ),
        {"no_proxy": "onion"},
        {"no_proxy": "onion", "NO_PROXY": "other"},
        {"no_proxy": "onion", "NO_PROXY": ""},
        {"HTTPS_PROXY": "", "https_proxy": "127.0.0.1:PORT"},
        {"HTTPS_PROXY": "", "HTTP_PROXY": "127.0.0.1:PORT", "ALL_PROXY": "127.0.0.1:PORT"},
    ],
    ids=str,
)
def test_proxy_bypass_matches_kubectl_for_hostname(harness, environment):
    """Go never resolves .onion names, so kubectl sends nothing when it bypasses the proxy."""
    proxy = harness.start_proxy("http", harness.start_api())
    environment = {"HTTPS_PROXY": proxy.url} | {
        name: value.replace("PORT", str(proxy.port)) for name, value in environment.items()
    }
    is_proxied = harness.can_kubectl_authenticate(
        harness.build_config("https://api.corp.onion", tls_server_name="api.test"), **environment
    )
    assert select_proxy("https://api.corp.onion", "", environment) == (proxy.url if is_proxied else "")


def test_loopback_bypasses_proxy_unless_proxy_url_is_set(harness):
    api = harness.start_api()
    proxy = harness.start_proxy("http", api)
    assert not any(
        requests[proxy]
        for requests in harness.assert_status("ok", harness.build_config(api.url), HTTPS_PROXY=proxy.url)
    )
    assert all(
        requests[proxy]
        for requests in harness.assert_status("ok", harness.build_config(api.url, proxy_url=proxy.url), NO_PROXY="*")
    )


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
@pytest.mark.parametrize("target", ["api.test:443", "[2001:db8::1]:6443", "192.0.2.1:6443"])
def test_proxy_authentication_succeeds(harness, scheme, target):
    api = harness.start_api()
    proxy = harness.start_proxy(scheme, api, login="an@a:p:w/é")
    proxy_url = f"{scheme}://an%40a:p%3Aw%2F%C3%A9@127.0.0.1:{proxy.port}"
    host = target.removesuffix(":443")
    for requests in harness.assert_status(
        "ok", harness.build_config(f"https://{host}", proxy_url=proxy_url, tls_server_name="api.test")
    ):
        assert requests[proxy] == [f"CONNECT {target}"]
        [request] = requests[api]
        assert request.headers["Host"] == host
        assert request.headers["User-Agent"].startswith("kube")
        assert "Proxy-Authorization" not in request.headers


def test_plain_http_request_uses_proxy(harness):
    api = harness.listen(ScriptedApiHandler, script=lambda _request: None)
    proxy = harness.start_proxy("http", api, login="ana:password")
    config = harness.build_config("http://api.test", proxy_url=f"http://ana:password@127.0.0.1:{proxy.port}")
    for requests in harness.assert_status("ok", config):
        assert requests[proxy] == [f"POST http://api.test{SELF_SUBJECT_REVIEW_PATH}"]
        assert "Authorization" not in requests[api][0].headers
    proxy.error_status = 403
    harness.assert_status("proxy", config)


@pytest.mark.parametrize(
    ("scheme", "settings", "userinfo", "expected_message"),
    [
        ("http", {"error_status": 403}, "", "403 Forbidden"),
        ("http", {"error_status": 502}, "", "502 Bad Gateway"),
        ("http", {"login": "ana:right"}, "", "requires credentials"),
        ("https", {"login": "ana:right"}, f"ana:{TOKEN}@", "rejects the credentials"),
        ("socks5", {"login": "ana:right"}, "", "requires credentials"),
        ("socks5", {"login": "ana:right"}, f"ana:{TOKEN}@", "rejects the credentials"),
        ("socks5", {"error_status": 1}, "", "its rules forbid it"),
    ],
)
def test_proxy_rejection_has_proxy_status(harness, scheme, settings, userinfo, expected_message):
    api = harness.start_api()
    proxy = harness.start_proxy(scheme, api, **settings)
    harness.assert_status(
        "proxy", harness.build_config(api.url, proxy_url=f"{scheme}://{userinfo}127.0.0.1:{proxy.port}")
    )
    assert f"127.0.0.1:{proxy.port}" in harness.reason
    assert expected_message in harness.reason


def test_unreachable_status_requires_no_response(harness):
    closed_address = f"127.0.0.1:{reserve_port()}"
    harness.assert_status("unreachable", harness.build_config(f"https://{closed_address}"))
    harness.assert_status("proxy", harness.build_config(harness.start_api().url, proxy_url=f"http://{closed_address}"))
    harness.assert_status(
        "unreachable", harness.build_config(f"https://127.0.0.1:{harness.listen(socketserver.BaseRequestHandler).port}")
    )

    class PlainHttpHandler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(65536)
            self.request.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    harness.assert_status("tls", harness.build_config(f"https://127.0.0.1:{harness.listen(PlainHttpHandler).port}"))
    mutual_tls_api = harness.start_api(
        tls=create_tls_context(harness.directory, AUTHORITY.issue_server_certificate(), AUTHORITY)
    )
    harness.assert_status("tls", harness.build_config(mutual_tls_api.url))


def test_timeout_applies_to_entire_call(harness):
    class SlowResponseHandler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(b"HTTP/1.1 200 OK\r\nX: ")
            while True:
                self.request.sendall(b"x")
                time.sleep(0.01)

    result = verify_identity(resolve_settings(harness.build_config(harness.listen(SlowResponseHandler).url)), 1)
    assert (result["status"], "timed out" in result["reason"]) == ("unavailable", True)


@pytest.mark.parametrize(
    ("reply", "status", "attempts"),
    [
        (ScriptedResponse(401), "unauthorized", 1),
        (ScriptedResponse(403), "forbidden", 1),
        (ScriptedResponse(429), "unavailable", 1),
        (ScriptedResponse(429, (("Retry-After", "0"),)), "unavailable", 11),
        (ScriptedResponse(500, (), TOKEN), "unavailable", 1),
        (ScriptedResponse(503, (("Retry-After", "0"),)), "unavailable", 11),
        (ScriptedResponse(200, (), "<html>"), "unsupported", 1),
        (ScriptedResponse(404), "unsupported", 3),
    ],
    ids=str,
)
def test_error_response_status_and_attempt_count(harness, reply, status, attempts):
    api = harness.start_api(lambda _request: reply)
    assert [len(requests[api]) for requests in harness.assert_status(status, harness.build_config(api.url))] == [
        attempts
    ] * 3
    assert ("Kubernetes 1.28" in harness.reason) == (reply.code == 404)


@pytest.mark.parametrize(
    "first_reply",
    [
        ScriptedResponse(429, (("Retry-After", "1"),)),
        ScriptedResponse(307, (("Location", f"/moved{SELF_SUBJECT_REVIEW_PATH}"),)),
        ScriptedResponse(308, (("Location", "other?x=1"),)),
        ScriptedResponse(404),
    ],
    ids=str,
)
def test_retry_or_redirect_matches_kubectl(harness, first_reply):
    api = harness.start_api(lambda _request: first_reply if len(api.received_requests) == 1 else None)
    sent_requests = [
        [(request.method, request.path, request.headers["Authorization"]) for request in requests[api]]
        for requests in harness.assert_status("ok", harness.build_config(f"{api.url}/prefix"))
    ]
    assert len(sent_requests[0]) == 2
    assert sent_requests[0] == sent_requests[1] == sent_requests[2]


def test_interim_responses_are_skipped(harness):
    class EarlyHintsHandler(ScriptedApiHandler):
        def do_POST(self):
            self.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 100 Continue\r\n\r\n" * 2)
            self.send_scripted_response()

    harness.assert_status(
        "ok", harness.build_config(harness.listen(EarlyHintsHandler, harness.tls, script=lambda _request: None).url)
    )


def test_long_retry_after_fails_immediately(harness):
    api = harness.start_api(lambda _request: ScriptedResponse(429, (("Retry-After", "3600"),)))
    assert harness.get_client_status(sys.executable, harness.build_config(api.url)) == "unavailable"


@pytest.mark.parametrize("location", ["https://127.0.0.1:{other}/", "http://127.0.0.1:{own}/", "https://[", "/loop"])
def test_redirect_does_not_leak_credentials(harness, location):
    other_api = harness.start_api()
    api = harness.start_api(
        lambda _request: ScriptedResponse(307, (("Location", location.format(other=other_api.port, own=api.port)),))
    )
    assert harness.get_client_status(sys.executable, harness.build_config(api.url)) == "redirected"
    assert other_api.received_requests == []


def test_ca_validation_matches_kubectl(harness):
    api = harness.start_api()
    invalid_pem = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    harness.assert_status(
        "ok",
        harness.build_config(api.url, authority=f"Issued by José\n{invalid_pem}{AUTHORITY.certificate}{invalid_pem}"),
    )
    harness.assert_status("unusable", harness.build_config(api.url, authority=invalid_pem))
    harness.assert_status("untrusted", harness.build_config(api.url, authority=EdgeCaseAuthority().certificate))
    harness.assert_status("untrusted", harness.build_config(api.url, tls_server_name="other.test"))
    intermediate = AUTHORITY.create_intermediate()
    intermediate_api = harness.start_api(
        tls=create_tls_context(harness.directory, intermediate.issue_server_certificate())
    )
    harness.assert_status("ok", harness.build_config(intermediate_api.url, authority=intermediate.certificate))


def test_client_type_server_certificate_is_rejected_with_cause(harness):
    api = harness.start_api(tls=create_tls_context(harness.directory, AUTHORITY.issue_netscape_client_certificate()))
    config = harness.build_config(api.url, tls_server_name="api.test")
    assert harness.can_kubectl_authenticate(config)
    for python in (sys.executable, find_program(OLD_PYTHON)):
        assert (harness.get_client_status(python, config), "without nsCertType" in harness.reason) == (
            "untrusted",
            True,
        )


def test_common_name_is_not_accepted_as_hostname(harness):
    api = harness.start_api(tls=create_tls_context(harness.directory, AUTHORITY.issue_common_name_only_certificate()))
    harness.assert_status("untrusted", harness.build_config(api.url, tls_server_name="api.test"))


@pytest.mark.parametrize("use_rsa", [False, True])
@pytest.mark.parametrize("label", ["PRIVATE KEY", "EC PRIVATE KEY", "RSA PRIVATE KEY", "ECDSA PRIVATE KEY", "KEY"])
def test_private_key_pem_labels_match_kubectl(harness, use_rsa, label):
    client_authority = EdgeCaseAuthority(use_rsa=use_rsa)
    api = harness.start_api(
        tls=create_tls_context(harness.directory, AUTHORITY.issue_server_certificate(), client_authority)
    )
    pair = client_authority.issue_client_certificate("ana")
    key = "-----BEGIN EC PARAMETERS-----\nAAAA\n-----END EC PARAMETERS-----\n"
    key += re.sub(r"\w+ PRIVATE KEY", label, pair.key)
    user = {"client-certificate-data": encode_base64(pair.certificate), "client-key-data": encode_base64(key)}
    harness.assert_status("unusable" if label == "KEY" else "ok", harness.build_config(api.url, user))


def test_long_certificate_chain_loads_without_temporary_file(harness, monkeypatch):
    api = harness.start_api(tls=create_tls_context(harness.directory, AUTHORITY.issue_server_certificate(), AUTHORITY))
    pair = AUTHORITY.issue_client_certificate("ana")
    chain = pair.certificate + AUTHORITY.certificate * 130
    assert len(chain) > 65536  # the pipe buffer size
    settings = resolve_settings(
        harness.build_config(
            api.url, {"client-certificate-data": encode_base64(chain), "client-key-data": encode_base64(pair.key)}
        )
    )
    monkeypatch.setattr(tempfile, "tempdir", str(harness.directory / "missing"))
    assert verify_identity(settings, 10)["ok"]
    assert verify_identity({**settings, "client_key": AUTHORITY.key}, 10)["status"] == "unusable"


def test_header_injection_is_rejected(harness):
    api = harness.start_api()
    settings = {**resolve_settings(harness.build_config(api.url)), "as": "ana\r\nImpersonate-Group: system:masters"}
    assert verify_identity(settings, 10)["status"] == "unusable"
    assert api.received_requests == []


def test_connection_is_reused_and_reopened_after_close(harness):
    class ConnectionClosingHandler(ScriptedApiHandler):
        def do_GET(self):
            self.send_scripted_response()
            self.close_connection = len(self.server.received_requests) == 2

    api = harness.listen(ConnectionClosingHandler, harness.tls, script=lambda _request: None)
    with contextlib.closing(Client(resolve_settings(harness.build_config(api.url)), 10)) as client:
        for _call in range(4):
            client.request("GET", "/version", "get /version")
    first, second, third, fourth = (request.port for request in api.received_requests)
    assert first == second != third == fourth


def test_list_reads_all_pages(api, monkeypatch):
    monkeypatch.setattr(client_module, "_PAGE_SIZE", 10)
    settings = resolve_settings(build_kubeconfig("c", {"token": api.tokens["inline"]}, api.cluster))
    with contextlib.closing(Client(settings, 30)) as client:
        roles = client.list_objects(Resource("rbac.authorization.k8s.io/v1", "clusterroles"), metadata_only=True)
    expected_names = run_kubectl(
        api.admin, "get", "clusterroles", "-o=jsonpath={.items[*].metadata.name}"
    ).stdout.split()
    assert [role["metadata"]["name"] for role in roles] == expected_names
    assert len(expected_names) > 20


def test_server_message_is_redacted_and_sanitized(harness):
    api = harness.start_api(
        lambda _request: ScriptedResponse(403, (), {"message": f"webhook denied \x1b[2J Bearer {TOKEN}"})
    )
    with (
        contextlib.closing(Client(resolve_settings(harness.build_config(api.url)), 10)) as client,
        pytest.raises(ApiError) as raised,
    ):
        client.call("create", NAMESPACES, body={})
    assert str(raised.value) == "The server refuses to create namespaces (403): webhook denied ?[2J Bearer (hidden)"

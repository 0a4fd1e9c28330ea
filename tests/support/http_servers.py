"""A scripted API server and proxies on loopback, which record the requests that they receive."""

from __future__ import annotations

import base64
import contextlib
import json
import select
import socket
import socketserver
import ssl
import threading
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple
from urllib.parse import urlsplit

from cryptography import x509

from .documents import write_file
from .pki import Authority

SELF_SUBJECT_REVIEW_PATH = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


class RecordedRequest(NamedTuple):
    method: str
    path: str
    headers: dict
    port: int  # the client port, which identifies the connection


class ScriptedResponse(NamedTuple):
    code: int
    headers: tuple = ()
    body: object = "no"


class EdgeCaseAuthority(Authority):
    """Issues certificates that TLS libraries validate differently."""

    def create_intermediate(self):
        child = EdgeCaseAuthority("intermediate")
        child.certificate = self._sign_certificate(
            child._name, child._key, 365, [x509.BasicConstraints(True, None)]
        ).certificate
        return child

    def issue_certificate_for_subject(self, name, days):
        return self._sign_certificate(name, self._generate_key(), days, [])

    def issue_netscape_client_certificate(self):
        """Return a server certificate with the obsolete extension nsCertType=client, which Go ignores."""
        certificate_type = x509.UnrecognizedExtension(x509.ObjectIdentifier("2.16.840.1.113730.1.1"), b"\3\2\7\x80")
        return self._sign_certificate(
            x509.Name.from_rfc4514_string("CN=server"),
            self._generate_key(),
            365,
            [x509.SubjectAlternativeName([x509.DNSName("api.test")]), certificate_type],
        )

    def issue_common_name_only_certificate(self):
        return self._sign_certificate(x509.Name.from_rfc4514_string("CN=api.test"), self._generate_key(), 365, [])


def create_tls_context(directory, pair, client_authority=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(write_file(directory / "pair.pem", pair.certificate + pair.key))
    if client_authority:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(cadata=client_authority.certificate)
    return context


class Listener(socketserver.ThreadingTCPServer):
    """A threaded TCP server. Each keyword in `settings` becomes an attribute for `handler` to read."""

    daemon_threads = True

    def __init__(self, handler, tls=None, **settings):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.tls = tls
        self.received_requests = []
        vars(self).update(settings)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, request, client_address):
        with contextlib.suppress(OSError):  # clients disconnect from an untrusted server
            if not self.tls:
                super().finish_request(request, client_address)
                return
            with self.tls.wrap_socket(request, server_side=True, do_handshake_on_connect=False) as tls_socket:
                try:
                    tls_socket.do_handshake()
                except ssl.SSLError:
                    _drain(tls_socket)
                else:
                    super().finish_request(tls_socket, client_address)

    def server_close(self):
        self.shutdown()
        super().server_close()


def _drain(connection):
    """Closing with unread bytes would reset the connection, and the client might not receive the TLS alert."""
    while socket.socket.recv(connection, 65536):
        pass


class ScriptedApiHandler(BaseHTTPRequestHandler):
    """Responds with the listener's `script(request)`, or with a SelfSubjectReview if that returns None."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def send_scripted_response(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = RecordedRequest(self.command, self.path, dict(self.headers), self.client_address[1])
        self.server.received_requests.append(request)
        version = "v1beta1" if "v1beta1" in self.path else "v1"
        review = {"kind": "SelfSubjectReview", "apiVersion": f"authentication.k8s.io/{version}"}
        response = self.server.script(request) or ScriptedResponse(
            201, (), {**review, "status": {"userInfo": {"username": "ana"}}}
        )
        is_text = isinstance(response.body, str)
        body = (response.body if is_text else json.dumps(response.body)).encode()
        self.send_response(response.code)
        for header in (*response.headers, ("Content-Type", "text/plain" if is_text else "application/json")):
            self.send_header(*header)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_DELETE = send_scripted_response

    def log_message(self, *_arguments):
        pass


class HttpProxy(socketserver.StreamRequestHandler):
    """Forwards every request to the listener `to`. Requires `login` if set, and responds with `error_status` if set."""

    rbufsize = 0

    def handle(self):
        header_lines = list(iter(lambda: self.rfile.readline().decode().rstrip(), ""))
        if not header_lines:
            return
        method, target, _version = header_lines[0].split()
        self.server.received_requests.append(f"{method} {target}")
        expected_header = f"Proxy-Authorization: Basic {base64.b64encode(self.server.login.encode()).decode()}"
        error_status = 407 if self.server.login and expected_header not in header_lines else self.server.error_status
        if error_status:
            self.wfile.write(f"HTTP/1.1 {error_status} No\r\nContent-Length: 0\r\n\r\n".encode())
            _drain(self.connection)
        elif method == "CONNECT":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            _relay_traffic(self.connection, self.server.to)
        else:
            lines = [f"{method} {urlsplit(target).path} HTTP/1.1", *header_lines[1:], "", ""]
            _relay_traffic(self.connection, self.server.to, "\r\n".join(lines).encode())


class SocksProxy(socketserver.StreamRequestHandler):
    """Takes the settings of HttpProxy."""

    def handle(self):
        read, send = self.rfile.read, self.wfile.write
        methods = read(read(2)[1])
        if self.server.login:
            if 2 not in methods:
                send(b"\5\xff")
                return
            send(b"\5\2")
            is_authenticated = read(read(2)[1]) + b":" + read(read(1)[0]) == self.server.login.encode()
            send(b"\1\0" if is_authenticated else b"\1\1")
            if not is_authenticated:
                return
        else:
            send(b"\5\0")
        address_type = read(4)[3]
        if address_type == 3:
            host = read(read(1)[0]).decode()
        else:
            host = (
                socket.inet_ntoa(read(4)) if address_type == 1 else f"[{socket.inet_ntop(socket.AF_INET6, read(16))}]"
            )
        self.server.received_requests.append(f"CONNECT {host}:{int.from_bytes(read(2), 'big')}")
        send(bytes([5, 2 if self.server.error_status else 0, 0, 1]) + bytes(6))
        if not self.server.error_status:
            _relay_traffic(self.connection, self.server.to)


def _relay_traffic(client, listener, initial_data=b""):
    with socket.create_connection(("127.0.0.1", listener.port)) as server:
        server.sendall(initial_data)
        while True:
            for source in select.select([client, server], [], [])[0]:
                data = source.recv(65536)
                if not data:
                    return
                (server if source is client else client).sendall(data)

"""A reverse proxy for a real API server, which can reject requests and modify responses."""

from __future__ import annotations

import contextlib
import http.client
import ssl
from http.server import BaseHTTPRequestHandler

from .http_servers import Listener, create_tls_context


class _ReverseProxyHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay_request(self):
        proxy, body = self.server, self._read_body()
        authorization = proxy.authorize(self.headers.get("Authorization", ""))
        code, response_body, content_type = 401, b"{}", "application/json"
        if authorization:
            tls_context = ssl.create_default_context(cadata=proxy.upstream.authority.certificate)
            with contextlib.closing(
                http.client.HTTPSConnection(proxy.upstream.address, proxy.upstream.port, context=tls_context)
            ) as server:
                tls_context.check_hostname = False
                server.request(self.command, self.path, body, {**self.headers, "Authorization": authorization})
                response = server.getresponse()
                code, response_body = response.status, proxy.rewrite(response.read())
                content_type = response.headers["Content-Type"]
        self.send_response_only(code)
        self.send_header("Date", proxy.date or self.date_time_string())
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", len(response_body))
        self.end_headers()
        self.wfile.write(response_body)

    def _read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        del self.headers["Transfer-Encoding"]
        chunks = iter(lambda: self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2], b"")
        return b"".join(chunks)

    do_GET = do_POST = do_PATCH = do_DELETE = relay_request


@contextlib.contextmanager
def run_reverse_proxy(directory, server, authorize=str, rewrite=bytes, date=""):
    """Yield the proxy's cluster entry. `authorize` returns the Authorization header to forward, or "" for a 401."""
    tls = create_tls_context(directory, server.authority.issue_server_certificate())
    with Listener(_ReverseProxyHandler, tls, upstream=server, authorize=authorize, rewrite=rewrite, date=date) as proxy:
        yield server.cluster | {"server": proxy.url}

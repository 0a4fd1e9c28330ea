"""Send requests over a thread-safe keep-alive pool, with kubectl's retries and redirects, and longer write timeouts."""

from __future__ import annotations

import contextlib
import errno
import http.client
import os
import random
import re
import socket
import ssl
import time
from collections import deque
from typing import TYPE_CHECKING, Callable, Mapping, NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from .._kubeconfig.urls import get_url_host, is_url
from .._kubeconfig.validation import CONTROL_CHARACTER
from .._limits import MAX_BYTES, MAX_MIB, MAX_RETRY_SECONDS
from .connection import Stream, send_request
from .errors import ApiError, NameLookupError, describe_exception
from .headers import build_request_headers, format_authority
from .proxy import Proxy, get_port, select_proxy
from .response import Response, parse_json_body
from .tls import create_tls_context

if TYPE_CHECKING:
    from .settings import ConnectionSettings

_TRANSPORT_ERRORS = (OSError, EOFError, ValueError, http.client.HTTPException)
_LOCAL_ERRNOS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS, errno.EACCES, errno.EPERM)
_CERTIFICATE_HINTS = {  # by OpenSSL's verification error code
    10: "Renew it",
    26: "Its extendedKeyUsage, keyUsage or nsCertType does not allow a server. kubectl looks only at the first of "
    "these, but Python at all three. Issue the certificate again for a server, without nsCertType",
}
_PROXY_ERROR_CODES = (403, 407, 502, 503, 504)
_CHUNK_BYTES = 65536


class Request(NamedTuple):
    method: str
    target: str
    headers: Mapping[str, str]
    body: bytes = b""


class HttpTransport:
    def __init__(self, settings: ConnectionSettings, environment: Mapping[str, str]) -> None:
        self.server = settings["server"]
        if not is_url(self.server, ("http", "https")):
            raise ApiError("unusable", "The server is not an http or https URL. Check the cluster entry.")
        self._tls_name = settings["tls_server_name"]
        self._pool: deque[Stream] = deque()
        proxy = select_proxy(self.server, settings["proxy_url"], {**os.environ, **environment})
        self._proxy = Proxy(proxy) if proxy else None
        self._is_secure = self.server.startswith("https:")
        try:
            host = format_authority(get_url_host(self.server), urlsplit(self.server).port)
            self._context = create_tls_context(settings)
        except (OSError, ValueError) as error:
            raise _build_unusable_error(error) from None
        self._headers = [("Host", host), *build_request_headers(settings)]
        self._forward_proxy = self._proxy if self._proxy and self._proxy.is_http and not self._is_secure else None
        self._prefix = f"http://{host}" if self._forward_proxy else ""
        if self._forward_proxy:
            self._headers += self._forward_proxy.build_auth_headers()
        for name, value in self._headers:
            if re.search(CONTROL_CHARACTER, value):
                raise ApiError("unusable", f"The value for {name} contains a control character. Check the user entry.")

    def send_request(
        self, request: Request, deadline: float, extend_deadline: Callable[[], float] | None = None
    ) -> Response:
        """May send `request` twice: a pooled connection that the server has closed fails only when it is used."""
        headers = [*self._headers, *request.headers.items()]
        stream = self._pop_pooled_stream()
        is_reused = stream is not None
        while True:
            try:
                if stream is None:
                    stream = self._connect(deadline)
                    if self._is_secure:
                        stream.start_tls(self._context, self._tls_name or get_url_host(self.server))
                stream.deadline, stream.extend_deadline = deadline, extend_deadline
                response = send_request(stream, request.method, self._prefix + request.target, headers, request.body)
                return self._read_response(stream, response)
            except _TRANSPORT_ERRORS as error:
                if stream:
                    stream.close()
                if not (is_reused and isinstance(error, ConnectionError)):
                    raise self._convert_error(error, stream) from None
                stream, is_reused = None, False

    def close(self) -> None:
        while stream := self._pop_pooled_stream():
            stream.close()

    def _pop_pooled_stream(self) -> Stream | None:
        try:
            return self._pool.pop()
        except IndexError:
            return None

    def _connect(self, deadline: float) -> Stream:
        if self._proxy:
            return self._proxy.open(self.server, self._context, self._tls_name, deadline)
        return Stream(get_url_host(self.server), get_port(self.server), deadline)

    def _read_response(self, stream: Stream, response: http.client.HTTPResponse) -> Response:
        body = bytearray()
        while chunk := response.read(_CHUNK_BYTES):
            body += chunk
            if len(body) > MAX_BYTES:
                stream.close()
                raise ApiError("unsupported", f"The server's response is larger than {MAX_MIB} MiB. Check its address.")
        if response.length:
            raise EOFError
        if response.will_close:
            stream.close()
        else:
            self._pool.append(stream)
        is_json = "json" in response.headers.get_content_type()  # an API server's errors are JSON
        if self._forward_proxy and response.status in _PROXY_ERROR_CODES and not is_json:
            raise self._forward_proxy.build_status_error(response.status)
        return Response(response.status, response.headers, bytes(body))

    def _convert_error(self, error: Exception, stream: Stream | None) -> ApiError:
        if isinstance(error, ssl.SSLCertVerificationError):
            hint = _CERTIFICATE_HINTS.get(
                error.verify_code, "Check the cluster's certificate authority and tls-server-name"
            )
            return ApiError("untrusted", f"The server's certificate is not trusted ({error.verify_message}). {hint}.")
        if isinstance(error, ssl.SSLError):
            return ApiError(
                "tls",
                f"The server responded, but TLS failed ({error.reason}). "
                "Check that it supports https, and the client certificate.",
            )
        if isinstance(error, http.client.HTTPException) and not isinstance(error, ConnectionError):
            return ApiError("unsupported", "The server's response is incomplete or invalid HTTP. Check its address.")
        if stream and stream.received:
            return ApiError(
                "unavailable", f"The server's response was interrupted ({describe_exception(error)}). Try again."
            )
        if isinstance(error, ValueError) or _is_local_error(error):
            return _build_unusable_error(error)
        if self._proxy:
            return self._proxy.build_error(f"forwarded no response ({describe_exception(error)})")
        is_lookup_failure = isinstance(error, socket.gaierror) and error.errno != socket.EAI_NONAME
        return (NameLookupError if is_lookup_failure else ApiError)(
            "unreachable",
            f"The server did not answer ({describe_exception(error)}). Check its address and that it is up.",
        )


def _is_local_error(error: Exception) -> bool:
    return isinstance(error, OSError) and not isinstance(error, socket.gaierror) and error.errno in _LOCAL_ERRNOS


def _build_unusable_error(error: Exception) -> ApiError:
    return ApiError(
        "unusable",
        f"No connection can be made from here ({describe_exception(error)}). Check the "
        "server's name and tls-server-name.",
    )


_MAX_ATTEMPTS = 11  # client-go retries ten times
_WRITE_TIMEOUT_SECONDS = 65.0  # webhooks may take 30 s each, but the API server's request timeout is 60 s
_CONFLICT_BACKOFF_SECONDS = 0.05


def send_with_retries(transport: HttpTransport, request: Request, timeout: float) -> Response:
    """Return the final response, with any status. `request.target` is relative to the server's URL.

    `timeout` applies to each attempt.
    """
    request = request._replace(target=_join_server_path(transport.server, request.target))
    total_delay = 0.0
    for attempt in range(1, _MAX_ATTEMPTS + 1):
        response = _attempt_request(transport, request, timeout)
        # Go follows the older redirects with a GET, which would make a lost write look like a success.
        if response.code in (307, 308) or (response.code in (301, 302, 303) and request.method == "GET"):
            request = request._replace(target=_resolve_redirect(transport.server, request.target, response))
            continue
        delay = _get_retry_delay(request, response, attempt)
        if delay is None or total_delay + delay > MAX_RETRY_SECONDS or attempt == _MAX_ATTEMPTS:
            break
        total_delay += delay
        time.sleep(delay)
    return response


def _attempt_request(transport: HttpTransport, request: Request, timeout: float) -> Response:
    """A slow write gets a longer timeout, but only if the server responds to /livez in the meantime."""
    started_at = time.monotonic()

    def extend_deadline() -> float:
        health_request = Request("GET", _join_server_path(transport.server, "/livez"), {})
        with contextlib.suppress(ApiError):
            if transport.send_request(health_request, started_at + timeout).code < http.client.INTERNAL_SERVER_ERROR:
                return started_at + _WRITE_TIMEOUT_SECONDS
        return started_at + timeout

    is_write = request.method != "GET" and not re.search(r"/apis/auth\w+\.k8s\.io/", request.target)  # not a review
    return transport.send_request(
        request, started_at + timeout, extend_deadline if is_write and timeout < _WRITE_TIMEOUT_SECONDS else None
    )


def _get_retry_delay(request: Request, response: Response, attempt: int) -> float | None:
    """Return the seconds to wait before a retry, or None if `response` is final."""
    seconds = response.headers.get("Retry-After", "").strip()
    if response.is_temporary and re.fullmatch("[0-9]{1,9}", seconds):
        return int(seconds)
    is_create_conflict = request.method == "POST" and response.code == http.client.CONFLICT
    if is_create_conflict and parse_json_body(response).get("reason") == "Conflict":  # it lost a race to update a quota
        return random.uniform(0, _CONFLICT_BACKOFF_SECONDS * attempt)
    return None


def _resolve_redirect(server: str, target: str, response: Response) -> str:
    try:
        url = urljoin(urljoin(server, target), response.headers.get("Location", ""))
    except ValueError:
        url = ""
    if not is_url(url, ("http", "https")) or _get_origin(url) != _get_origin(server):
        raise ApiError(
            "redirected",
            f"The server redirects to another address ({response.code}), where the credential is not sent. "
            "If you trust that address, make it the cluster's server.",
            response.code,
        )
    parts = urlsplit(url)
    return _escape_target((parts.path or "/") + (f"?{parts.query}" if parts.query else ""))


def _join_server_path(server: str, path: str) -> str:
    return _escape_target(urlsplit(server).path) + path


def _get_origin(url: str) -> tuple[str, str, int]:
    return urlsplit(url).scheme, get_url_host(url), get_port(url)


def _escape_target(target: str) -> str:
    return quote(target, safe="/%?&=:@+,;$!*'()")

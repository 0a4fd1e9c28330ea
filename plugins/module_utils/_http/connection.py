"""TCP and TLS streams with one deadline for a complete request, and HTTP over them through http.client.

Plain sockets are insufficient: their timeout restarts with every byte, and an SSLSocket cannot be wrapped again for
an https proxy.
"""

from __future__ import annotations

import contextlib
import errno
import http.client
import io
import os
import queue
import selectors
import socket
import ssl
import threading
import time
from typing import Any, Callable, Iterable, NamedTuple, TypeVar

_FALLBACK_DELAY_SECONDS = 0.3  # before the next address is tried too, as in Go's dialer


class Address(NamedTuple):
    family: int
    socket_address: Any  # the address as text, the port, and more for IPv6


def get_remaining_seconds(deadline: float) -> float:
    remaining_seconds = deadline - time.monotonic()
    if remaining_seconds <= 0:
        raise TimeoutError
    return remaining_seconds


def resolve_addresses(host: str, port: int, deadline: float) -> list[Address]:
    """getaddrinfo has no timeout and cannot be interrupted, so it runs in a daemon thread."""
    results: queue.Queue[list[Address] | Exception] = queue.Queue()

    def resolve_host() -> None:
        try:
            address_infos = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            results.put([Address(info[0], info[4]) for info in address_infos])
        except (OSError, ValueError) as error:
            results.put(error)

    threading.Thread(target=resolve_host, daemon=True).start()
    try:
        result = results.get(timeout=get_remaining_seconds(deadline))
    except queue.Empty:
        raise socket.gaierror(socket.EAI_AGAIN, "looking up its name timed out") from None
    if isinstance(result, Exception):
        raise result
    return result


def connect_socket(host: str, port: int, deadline: float) -> socket.socket:
    """Return the first connection that succeeds. A slow attempt continues while the next address is tried."""
    untried = resolve_addresses(host, port, deadline)
    failures: list[OSError] = []
    with selectors.DefaultSelector() as pending, contextlib.ExitStack() as attempts:
        while untried or pending.get_map():
            if untried:
                try:
                    attempt = attempts.enter_context(socket.socket(untried[0].family))
                    attempt.setblocking(False)
                    _check_connect_result(attempt.connect_ex(untried[0].socket_address))
                    pending.register(attempt, selectors.EVENT_WRITE, attempt)
                except OSError as error:
                    failures.append(error)
                    continue
                finally:
                    del untried[0]
            remaining_seconds = get_remaining_seconds(deadline)
            for key, _event in pending.select(
                min(_FALLBACK_DELAY_SECONDS, remaining_seconds / (len(untried) + 1)) if untried else remaining_seconds
            ):
                attempt = pending.unregister(key.fd).data
                code = attempt.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
                if not code:
                    return socket.socket(fileno=attempt.detach())
                failures.append(OSError(code, os.strerror(code)))
    raise failures[0]


def _check_connect_result(code: int) -> None:
    if code not in (0, errno.EINPROGRESS):
        raise OSError(code, os.strerror(code))


_USER_AGENT = "kubeconfig.kit"


def send_request(
    stream: Stream, method: str, target: str, headers: Iterable[tuple[str, str]], body: bytes = b""
) -> http.client.HTTPResponse:
    """Return the response, with its body unread. `headers` must include Host."""
    connection = http.client.HTTPConnection("")
    connection.sock = _Socket(stream)
    connection.response_class = _FinalResponse
    connection.putrequest(method, target, skip_host=True, skip_accept_encoding=True)
    for name, value in (*headers, ("User-Agent", _USER_AGENT)):
        connection.putheader(name, value.encode())  # it would encode a str as Latin-1
    if body:
        connection.putheader("Content-Length", str(len(body)))
    connection.endheaders(body)
    return connection.getresponse()


class _FinalResponse(http.client.HTTPResponse):
    """http.client skips a 100, but would treat any other interim response, such as a 103, as final."""

    def begin(self) -> None:
        super().begin()
        while http.client.SWITCHING_PROTOCOLS < self.status < http.client.OK:
            self.headers = None  # type: ignore[assignment]
            super().begin()


class _Socket:
    """The subset of the socket interface that http.client uses."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self.sendall = stream.sendall

    def makefile(self, _mode: str) -> io.BufferedReader:
        return io.BufferedReader(_Reader(self._stream), 65536)

    def close(self) -> None:
        """Does nothing: http.client calls this before the last response is read. The stream's owner closes it."""


class _Reader(io.RawIOBase):
    def __init__(self, stream: Stream) -> None:
        super().__init__()
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.recv(len(buffer))
        buffer[: len(data)] = data
        return len(data)


T = TypeVar("T")
_CHUNK_BYTES = 65536


class Stream:
    """`received` counts the bytes read from the socket."""

    def __init__(self, host: str, port: int, deadline: float) -> None:
        self.deadline = deadline
        self.extend_deadline: Callable[[], float] | None = None  # called once, if half the time passes without data
        self.received = 0
        self._socket = connect_socket(host, port, deadline)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.recv: Callable[[int], bytes] = self._receive
        self.sendall: Callable[[bytes], None] = self._send

    def start_tls(self, context: ssl.SSLContext, name: str) -> None:
        layer = _TlsLayer(context, name, self.recv, self.sendall)
        self.recv, self.sendall = layer.receive, layer.send

    def read_exactly(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            chunk = self.recv(size - len(data))
            if not chunk:
                raise EOFError
            data += chunk
        return data

    def close(self) -> None:
        self._socket.close()

    def _receive(self, size: int) -> bytes:
        if self.extend_deadline and self._is_read_timed_out(get_remaining_seconds(self.deadline) / 2):
            self.deadline, self.extend_deadline = self.extend_deadline(), None
        self._socket.settimeout(get_remaining_seconds(self.deadline))
        data = self._socket.recv(size)
        self.received += len(data)
        return data

    def _is_read_timed_out(self, seconds: float) -> bool:
        self._socket.settimeout(seconds)
        with contextlib.suppress(socket.timeout):
            self._socket.recv(1, socket.MSG_PEEK)
            return False
        return True

    def _send(self, data: bytes) -> None:
        self._socket.settimeout(get_remaining_seconds(self.deadline))
        self._socket.sendall(data)


class _TlsLayer:
    def __init__(
        self, context: ssl.SSLContext, name: str, receive: Callable[[int], bytes], send: Callable[[bytes], None]
    ) -> None:
        self._receive_raw, self._send_raw = receive, send
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=name.rstrip("."))
        self._run_operation(self._tls.do_handshake)

    def receive(self, size: int) -> bytes:
        try:
            return self._run_operation(lambda: self._tls.read(size))
        except (EOFError, ssl.SSLZeroReturnError):
            return b""

    def send(self, data: bytes) -> None:
        self._run_operation(lambda: self._tls.write(data))

    def _run_operation(self, operation: Callable[[], T]) -> T:
        while True:
            try:
                result = operation()
            except ssl.SSLWantReadError:
                self._flush()
                data = self._receive_raw(_CHUNK_BYTES)
                if not data:
                    raise EOFError from None
                self._incoming.write(data)
            else:
                self._flush()
                return result

    def _flush(self) -> None:
        if data := self._outgoing.read():
            self._send_raw(data)

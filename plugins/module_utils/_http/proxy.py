"""Select a proxy by the rules of Go's httpproxy package, as kubectl does, and connect through http, https or socks5."""

from __future__ import annotations

import base64
import http.client
import ipaddress
import re
import ssl
from typing import Mapping
from urllib.parse import unquote_to_bytes, urlsplit

from .._kubeconfig.urls import get_url_host, is_url
from .connection import Stream, send_request
from .errors import ApiError, describe_exception
from .headers import format_authority

DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_HOST_AND_PORT = re.compile(r"\[(.*)\]:([^:]*)|([^:]*):([^:]*)")


def get_port(url: str) -> int:
    parts = urlsplit(url)
    return parts.port or DEFAULT_PORTS[parts.scheme]


def select_proxy(server: str, proxy_url: str, environment: Mapping[str, str]) -> str:
    """Return the proxy's URL, or "" for a direct connection. `proxy_url` takes precedence over NO_PROXY."""
    if proxy_url:
        return proxy_url

    def get_variable(name: str) -> str:
        return environment.get(name.upper()) or environment.get(name, "")

    proxy = get_variable(f"{urlsplit(server).scheme}_proxy")
    if not proxy or _should_bypass_proxy(get_url_host(server), str(get_port(server)), get_variable("no_proxy")):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def _should_bypass_proxy(host: str, port: str, no_proxy: str) -> bool:
    address = _parse_ip_address(host)
    if host == "localhost" or (address and address.is_loopback):
        return True
    return any(_matches_no_proxy(pattern.strip(), host, port) for pattern in no_proxy.lower().split(","))


def _matches_no_proxy(pattern: str, host: str, port: str) -> bool:
    if pattern == "*":
        return True
    address = _parse_ip_address(host)
    if re.fullmatch(r".+/[0-9]+", pattern):
        try:
            return address is not None and address in ipaddress.ip_network(pattern, strict=False)
        except ValueError:
            return False
    host_port_match = _HOST_AND_PORT.fullmatch(pattern)
    if host_port_match:
        pattern = host_port_match[1] or host_port_match[3] or ""
        if (host_port_match[2] or host_port_match[4] or port) != port:
            return False
    if address:
        return address == _parse_ip_address(pattern)
    if pattern.startswith(("*.", ".")):  # subdomains only, not the domain itself
        return host.endswith(pattern.lstrip("*"))
    return bool(pattern) and f".{host}".endswith(f".{pattern}")


def _parse_ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


_SOCKS_ADDRESS_SIZES = {1: 4, 4: 16}
_SOCKS_ERRORS = {
    2: "its rules forbid it",
    3: "the network is unreachable",
    4: "the host is unreachable",
    5: "the connection was refused",
}


class Proxy:
    def __init__(self, url: str) -> None:
        if not is_url(url, tuple(DEFAULT_PORTS)):
            raise ApiError(
                "proxy", "The proxy is not an http, https or socks5 URL. Check proxy-url, HTTPS_PROXY and HTTP_PROXY."
            )
        parts = urlsplit(url)
        self.scheme, self.host, self.port = parts.scheme, get_url_host(url), get_port(url)
        self._credentials = [unquote_to_bytes(part or "") for part in (parts.username, parts.password)]

    @property
    def is_http(self) -> bool:
        return self.scheme in ("http", "https")

    def build_auth_headers(self) -> list[tuple[str, str]]:
        if not any(self._credentials):
            return []
        return [("Proxy-Authorization", f"Basic {base64.b64encode(b':'.join(self._credentials)).decode()}")]

    def build_error(self, cause: str) -> ApiError:
        return ApiError(
            "proxy", f"The proxy {self.host}:{self.port} {cause}. Check proxy-url, or HTTPS_PROXY and NO_PROXY."
        )

    def build_status_error(self, code: int) -> ApiError:
        if code == http.client.PROXY_AUTHENTICATION_REQUIRED:
            return self.build_error(
                f"{'rejects the credentials' if any(self._credentials) else 'requires credentials'} in its URL (407)"
            )
        return self.build_error(f"did not connect to the server ({code} {http.client.responses.get(code, '')})")

    def open(self, server: str, context: ssl.SSLContext, tls_name: str, deadline: float) -> Stream:
        """Return a stream to `server`. For a plain http server, an http proxy forwards the requests, with no tunnel."""
        stream = None
        try:
            stream = Stream(self.host, self.port, deadline)
            if self.scheme == "https":  # Go checks the proxy with the cluster's own CA and tls-server-name
                stream.start_tls(context, tls_name or self.host)
            if not self.is_http:
                self._authenticate_socks(stream)
                self._open_socks_tunnel(stream, get_url_host(server), get_port(server))
            elif server.startswith("https:"):
                self._open_http_tunnel(stream, format_authority(get_url_host(server), get_port(server)))
            stream.received = 0  # the bytes so far came from the proxy
            return stream
        except (ApiError, OSError, EOFError, ValueError, http.client.HTTPException) as error:
            if stream:
                stream.close()
            if isinstance(error, ApiError):
                raise
            if isinstance(error, ssl.SSLCertVerificationError):
                raise self.build_error(f"has a certificate that is not trusted ({error.verify_message})") from None
            raise self.build_error(f"opened no connection to the server ({describe_exception(error)})") from None

    def _open_http_tunnel(self, stream: Stream, target: str) -> None:
        response = send_request(stream, "CONNECT", target, [("Host", target), *self.build_auth_headers()])
        if response.status != http.client.OK:
            raise self.build_status_error(response.status)

    def _authenticate_socks(self, stream: Stream) -> None:
        stream.sendall(b"\5\2\0\2" if any(self._credentials) else b"\5\1\0")  # methods: none, and password
        reply = stream.read_exactly(2)
        if reply == b"\5\2" and any(self._credentials):
            stream.sendall(b"\1" + b"".join(map(_add_length_prefix, self._credentials)))
            if stream.read_exactly(2)[1]:
                raise self.build_error("rejects the credentials in its URL")
        elif reply != b"\5\0":
            raise self.build_error("requires credentials in its URL" if reply[0] == 5 else "does not support socks5")

    def _open_socks_tunnel(self, stream: Stream, host: str, port: int) -> None:
        try:
            address = ipaddress.ip_address(host)
            target = (b"\1" if address.version == 4 else b"\4") + address.packed
        except ValueError:
            target = b"\3" + _add_length_prefix(host.encode("idna"))  # as in Go, the proxy resolves the name
        stream.sendall(b"\5\1\0" + target + port.to_bytes(2, "big"))
        _version, code, _reserved, address_type = stream.read_exactly(4)
        if code:
            raise self.build_error(f"did not connect to the server ({_SOCKS_ERRORS.get(code, f'socks5 error {code}')})")
        stream.read_exactly((_SOCKS_ADDRESS_SIZES.get(address_type) or stream.read_exactly(1)[0]) + 2)


def _add_length_prefix(field: bytes) -> bytes:
    return bytes([len(field)]) + field

"""Server and proxy URLs."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from urllib.parse import SplitResult


def _split_url(url: str) -> SplitResult:
    from urllib.parse import urlsplit  # slow to import, and an edit of a context or a user parses no URL

    return urlsplit(normalize_scheme(url))


def get_url_host(url: str) -> str:
    """Return the host of a URL or a bare `host:port`, or "" if `url` is malformed."""
    try:
        parts = _split_url(url)
        return (parts.hostname or "") if parts.port != 0 and url.split() == [url] else ""
    except ValueError:
        return ""


def is_url(url: str, schemes: tuple[str, ...]) -> bool:
    return url.partition("://")[0].lower() in schemes and "://" in url and bool(get_url_host(url))


def is_bare_address(server: str) -> bool:
    """Whether `server` is a `host:port` with no scheme, which kubectl accepts only without a path."""
    return "://" not in server and bool(get_url_host(server)) and _split_url(server).path in ("", "/")


def normalize_scheme(server: str) -> str:
    """Return `server` with a lowercase scheme. kubectl treats a bare `host:port` as plain HTTP."""
    scheme, separator, rest = server.partition("://")
    return f"{scheme.lower()}://{rest}" if separator else server and f"http://{server}"


def is_plain_http(server: str) -> bool:
    return normalize_scheme(server).startswith("http://")


def is_loopback(host: str) -> bool:
    """Whether `host` refers to the local machine. That includes 0.0.0.0, which k3d writes."""
    import ipaddress

    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def replace_url_host(url: str, host: str) -> str:
    parts = _split_url(url)
    userinfo, at, _address = parts.netloc.rpartition("@")
    address = (f"[{host}]" if ":" in host else host) + (f":{parts.port}" if parts.port else "")
    return parts._replace(netloc=userinfo + at + address).geturl()


def sanitize_server_url(server: str) -> str:
    """Remove the userinfo, query and fragment, which may be secret."""
    return split_userinfo(normalize_scheme(server))[1].partition("?")[0].partition("#")[0].rstrip("/")


def split_userinfo(url: str) -> tuple[str, str]:
    """Return the `user:password` part of `url`, and `url` without it."""
    scheme, separator, rest = url.partition("://")
    userinfo, _at, address = rest.rpartition("@")
    return userinfo, scheme + separator + address

"""The HTTP headers that name a server and carry resolved credentials."""

from __future__ import annotations

import base64
from typing import TYPE_CHECKING
from urllib.parse import quote

if TYPE_CHECKING:
    from .settings import ConnectionSettings


def format_authority(host: str, port: int | None) -> str:
    """Format `host` and `port` for the Host header and for CONNECT."""
    name = f"[{host}]" if ":" in host else host.encode("idna").decode()
    return f"{name}:{port}" if port else name


def build_request_headers(settings: ConnectionSettings) -> list[tuple[str, str]]:
    """Returns a list, because each group and each extra value needs a separate header."""
    authorization = ""
    if settings["token"]:
        authorization = f"Bearer {settings['token']}"
    elif settings["username"]:
        authorization = "Basic " + base64.b64encode(f"{settings['username']}:{settings['password']}".encode()).decode()
    headers = [
        ("Authorization", authorization),
        ("Impersonate-User", settings["as"]),
        ("Impersonate-Uid", settings["as_uid"]),
    ]
    headers += [("Impersonate-Group", group) for group in settings["as_groups"]]
    for key, values in settings["as_user_extra"].items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values or ()]
    return [(name, value) for name, value in headers if value]

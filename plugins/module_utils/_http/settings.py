"""Resolved credentials: the settings that a client needs to connect to one server as one identity."""

from __future__ import annotations

from typing import Dict, List, TypedDict

# A class cannot have a member called `as`.
_Impersonation = TypedDict(
    "_Impersonation", {"as": str, "as_uid": str, "as_groups": List[str], "as_user_extra": Dict[str, List[str]]}
)


class Identity(TypedDict):
    method: str  # certificate, token, exec, oidc or basic; none for a plain HTTP server
    token: str
    client_certificate: str  # PEM
    client_key: str  # PEM
    username: str
    password: str
    expires: str  # RFC 3339, if an exec plugin returns one


class ConnectionSettings(Identity, _Impersonation):  # pylint: disable=inherit-non-class
    """An unset field is empty, never None."""

    server: str  # with a lower-case scheme, and no query or final slash
    certificate_authority: str  # PEM
    tls_server_name: str
    insecure_skip_tls_verify: bool
    proxy_url: str
    disable_compression: bool


def build_empty_identity() -> Identity:
    return Identity(method="none", token="", client_certificate="", client_key="", username="", password="", expires="")

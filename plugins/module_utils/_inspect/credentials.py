"""Extract the credentials of a user entry, with their identities and expiry times, without running exec plugins."""

from __future__ import annotations

import os
from typing import NamedTuple

from .._auth.credentials import Entry
from .._errors import KitError
from .._kubeconfig.document import get_mapping, get_string, has_pem
from .._pki import jwt
from .._pki.x509 import parse_certificates
from .._text import truncate_name


class Credential(NamedTuple):
    method: str  # certificate, token, basic, oidc, auth-provider or exec
    identity: str = ""
    groups: tuple[str, ...] = ()
    not_after: float | None = None
    renewed_by: str = ""
    key_material: bytes = b""  # equal in all copies of the credential; may be the secret itself

    @property
    def expires(self) -> float | None:
        """The expiry time, or None if it is unknown or the credential is renewed automatically."""
        return None if self.renewed_by else self.not_after

    def is_expired(self, now: float) -> bool:
        return self.expires is not None and self.expires < now


def list_credentials(user: Entry) -> list[Credential]:
    """Return the credentials in authentication order. An unreadable one has only `method` set."""
    body = user.body
    credentials = []
    if has_pem(body, "client-certificate"):
        credentials.append(_read_certificate_credential(user))
    if body.get("token") or body.get("tokenFile"):
        credentials.append(_read_token_credential(user))
    if get_string(body, "username"):
        login = f"{body['username']}:{body['password']}" if get_string(body, "password") else ""
        credentials.append(Credential("basic", truncate_name(body["username"]), key_material=_encode_secret(login)))
    if body.get("auth-provider"):
        credentials.append(_read_provider_credential(user))
    if body.get("exec"):
        command = os.path.basename(get_string(get_mapping(body, "exec"), "command").partition(" ")[0])
        credentials.append(Credential("exec", renewed_by=command or "a plugin"))
    return credentials


def get_effective_credential(credentials: list[Credential], now: float) -> Credential:
    """Return the first credential, or the token that the server falls back to if the certificate has expired."""
    if not credentials:
        return Credential("none")
    if credentials[0].method == "certificate" and credentials[0].is_expired(now) and credentials[1:]:
        fallback = credentials[1]
        if fallback.method in ("token", "oidc") and not fallback.is_expired(now):
            return fallback
    return credentials[0]


def _read_certificate_credential(user: Entry) -> Credential:
    try:
        leaf = next(iter(parse_certificates(user.read_pem("client-certificate"))), None)
    except KitError:
        leaf = None
    if leaf is None:
        return Credential("certificate")
    # Certificates with the same public key count as one credential, since the private key works with all of them.
    return Credential(
        "certificate", truncate_name(leaf.common_name), leaf.groups, leaf.not_after, key_material=leaf.public_key
    )


def _read_token_credential(user: Entry) -> Credential:
    try:
        token = user.read_token()
    except KitError:
        token = ""
    return Credential(
        "token",
        truncate_name(jwt.get_token_subject(token)),
        not_after=jwt.get_token_expiry(token),
        key_material=_encode_secret(token),
    )


def _read_provider_credential(user: Entry) -> Credential:
    provider = get_mapping(user.body, "auth-provider")
    config = get_mapping(provider, "config")
    token, refresh_token = get_string(config, "id-token"), get_string(config, "refresh-token")
    return Credential(
        "oidc" if provider.get("name") == "oidc" else "auth-provider",
        truncate_name(get_string(jwt.decode_claims(token), "email") or jwt.get_token_subject(token)),
        not_after=jwt.get_token_expiry(token),
        renewed_by="a refresh token" if refresh_token else "",
        key_material=_encode_secret(refresh_token or token or get_string(config, "access-token")),
    )


def _encode_secret(secret: str) -> bytes:
    return secret.encode(errors="backslashreplace")

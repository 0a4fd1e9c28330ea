"""API requests for tokens. A token is bound to an empty Secret, and is revoked by deleting that Secret."""

from __future__ import annotations

import contextlib
import os
from typing import Callable

from .._errors import KitError
from .._http.client import Client, Json, Resource
from .._http.errors import ApiError
from .._kubeconfig.document import get_string
from .._pki.jwt import format_rfc3339
from . import api
from .api import get_accounts_resource
from .expiry import MIN_LIFETIME_SECONDS, compute_max_lifetime, outlives_deadline, parse_epoch_seconds
from .models import DestinationId, ServiceAccount, TokenSecret, TokenSpec
from .names import PREFIX, SetNames, get_annotation, is_terminating


def get_secrets_resource(names: SetNames) -> Resource:
    return Resource("v1", "secrets", names.namespace)


def get_token_requests_resource(names: SetNames) -> Resource:
    return get_accounts_resource(names)._replace(subresource="token")


def fetch_signing_key_ids(client: Client) -> list[str]:
    return [get_string(key, "kid") for key in _fetch_discovery_document(client, "/openid/v1/jwks").get("keys") or []]


def fetch_issuer_claim(client: Client) -> str:
    return get_string(_fetch_discovery_document(client, "/.well-known/openid-configuration"), "issuer")


def _fetch_discovery_document(client: Client, path: str) -> Json:
    """Return {} if the request for `path` fails."""
    with contextlib.suppress(ApiError):
        return client.request("GET", path, f"get {path}", accept="*/*")
    return {}


def fetch_accepted_audiences(
    client: Client, names: SetNames, account: ServiceAccount, secret: TokenSecret
) -> list[str]:
    """Only a TokenRequest response lists the audiences. This one is a dry run, and its token is discarded."""
    with contextlib.suppress(ApiError):
        return list(
            _request_token(client, names, account, secret, MIN_LIFETIME_SECONDS, dryRun="All")["spec"]["audiences"]
        )
    return []


def list_tokens(client: Client, names: SetNames) -> list[TokenSecret]:
    items = client.list_objects(get_secrets_resource(names), metadata_only=True, labelSelector=names.selector)
    return [parse_token_secret(item) for item in items if names.owns_object(item) and not is_terminating(item)]


def issue_token(client: Client, names: SetNames, spec: TokenSpec, now: Callable[[], float]) -> tuple[str, TokenSecret]:
    """Never call in check mode: even a dry run would return a valid token. `now` returns the server's time."""
    with api.ignore_status_codes(api.NOT_FOUND):  # a concurrent run that wrote the file may delete the new Secret
        return _issue_once(client, names, spec, now)
    return _issue_once(client, names, spec, now)


def _issue_once(client: Client, names: SetNames, spec: TokenSpec, now: Callable[[], float]) -> tuple[str, TokenSecret]:
    metadata = names.build_metadata(f"{spec.account.name}-{os.urandom(6).hex()}", _build_annotations(spec))
    secret = parse_token_secret(
        api.create_owned_object(client, names, get_secrets_resource(names), {"metadata": metadata, "immutable": True})
    )
    try:
        token, expires = _request_token_within_deadline(client, names, spec, secret, now)
        if expires != secret.expires:
            annotate_token(client, names, secret, {"expires": format_rfc3339(expires)})
    except KitError as error:
        if not isinstance(error, ApiError) or error.code:  # the server still responds
            with contextlib.suppress(ApiError):
                revoke_token(client, names, secret)
        raise
    return token, secret._replace(expires=expires)


def _request_token_within_deadline(
    client: Client, names: SetNames, spec: TokenSpec, secret: TokenSecret, now: Callable[[], float]
) -> tuple[str, int]:
    """A delayed request yields a token that outlives `spec.until`. It is discarded, and the retry is shorter."""
    delay = 0.0
    for _attempt in range(2):
        started_at = now()
        lifetime = compute_max_lifetime(spec.until, spec.lifetime, started_at + delay)
        if lifetime < MIN_LIFETIME_SECONDS:
            break
        issued = _request_token(client, names, spec.account, secret, lifetime)["status"]
        expires = parse_epoch_seconds(issued["expirationTimestamp"])
        if not outlives_deadline(expires, spec.until):
            return issued["token"], expires
        delay = expires - lifetime - started_at
    raise KitError(
        f"No token for {spec.account.person} could be issued that expires by {format_rfc3339(spec.until)}. Run again."
    )


def _request_token(
    client: Client, names: SetNames, account: ServiceAccount, secret: TokenSecret, lifetime: int, **query: str
) -> Json:
    bound_object = {"apiVersion": "v1", "kind": "Secret", "name": secret.name, "uid": secret.uid}
    body = {"metadata": {"uid": account.uid}, "spec": {"expirationSeconds": lifetime, "boundObjectRef": bound_object}}
    return client.call("create", get_token_requests_resource(names), account.name, body, **query)


def annotate_token(client: Client, names: SetNames, secret: TokenSecret, annotations: dict[str, str]) -> None:
    patch = {"metadata": {"annotations": {PREFIX + key: value for key, value in annotations.items()}}}
    client.call("patch", get_secrets_resource(names), secret.name, patch)


def revoke_token(client: Client, names: SetNames, secret: TokenSecret) -> None:
    api.delete_object(client, get_secrets_resource(names), secret.name, secret.uid)


def _build_annotations(spec: TokenSpec) -> dict[str, str]:
    return {
        "person": spec.account.person,
        "account-uid": spec.account.uid,
        "destination": spec.destination.kind,
        "host": spec.destination.host,
        "path": spec.destination.path,
        "target": spec.destination.target,
        "lifetime": str(spec.lifetime),
        "until": format_rfc3339(spec.until) if spec.until else "",
        "replaces": spec.replaces,
    }


def parse_token_secret(item: Json) -> TokenSecret:
    def parse_time_annotation(key: str) -> int:
        return parse_epoch_seconds(get_annotation(item, key)) if get_annotation(item, key) else 0

    metadata = item["metadata"]
    created = parse_epoch_seconds(metadata["creationTimestamp"])
    try:
        lifetime, until = int(get_annotation(item, "lifetime")), parse_time_annotation("until")
        expires = parse_time_annotation("expires") or created + lifetime
    except ValueError:  # an annotation is malformed, so the token counts as expired and is replaced
        lifetime, until, expires = 0, 0, created
    host, path, target = (get_annotation(item, key) for key in ("host", "path", "target"))
    return TokenSecret(
        name=metadata["name"],
        uid=metadata["uid"],
        person=get_annotation(item, "person"),
        account_uid=get_annotation(item, "account-uid"),
        destination=DestinationId(get_annotation(item, "destination") or "file", host, path, target),
        created=created,
        expires=expires,
        lifetime=lifetime,
        until=until,
        replaces=get_annotation(item, "replaces"),
        delivered=get_annotation(item, "delivered"),
    )

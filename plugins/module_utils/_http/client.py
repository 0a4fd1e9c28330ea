"""The API server client: validated JSON requests, credential refresh, and SelfSubjectReview."""

from __future__ import annotations

import contextlib
import http.client
import json
import re
import threading
import time
from typing import TYPE_CHECKING, Any, Callable, Dict, Mapping, NamedTuple, Sequence, TypedDict
from urllib.parse import quote, unquote, urlencode

from .._errors import KitError
from .._kubeconfig.document import get_mapping, get_string
from .._kubeconfig.urls import split_userinfo
from .._limits import MAX_LIST_TIMEOUTS, MAX_PAGES
from .._pki.jwt import parse_timestamp
from .._text import replace_unprintable
from .errors import ApiError, MissingPermissionError, SelfSubjectReviewUnavailableError
from .headers import build_request_headers
from .response import Response, build_response_error, is_kubernetes_object, is_list_page, parse_json_body
from .transport import HttpTransport, Request, send_with_retries

if TYPE_CHECKING:
    from .settings import ConnectionSettings


class CredentialProvider:
    """Refreshes the credential when it expires or is rejected. Thread-safe.

    Each credential has its own transport, because a client certificate is bound to a connection.
    """

    _transport: HttpTransport
    _expires: float | None

    def __init__(
        self,
        settings: ConnectionSettings,
        environment: Mapping[str, str],
        refresh: Callable[[], ConnectionSettings] | None,
    ) -> None:
        self.secrets: list[str] = []  # of every credential so far
        self._environment = environment
        self._refresh = refresh
        self._lock = threading.Lock()
        self._refresh_error = ""
        self._is_unverified = False  # fetched after a 401, and not accepted since
        self._apply_settings(settings)

    def close(self) -> None:
        self._transport.close()

    def get_transport(self) -> HttpTransport:
        with self._lock:
            if self._expires is not None and self._expires <= time.time():
                self._refresh_credential()
            return self._transport

    def mark_accepted(self, transport: HttpTransport) -> None:
        with self._lock:
            if transport is self._transport:
                self._is_unverified = False

    def replace_credential(self, rejected_transport: HttpTransport) -> bool:
        """Return whether there is another credential to try. If the new one is rejected too, no third is fetched."""
        with self._lock:
            if rejected_transport is self._transport and not self._is_unverified:
                self._refresh_credential()
                self._is_unverified = True
            return rejected_transport is not self._transport

    def _refresh_credential(self) -> None:
        if self._refresh and not self._refresh_error:  # never retry, or a plugin that hangs would delay every request
            previous_transport = self._transport
            try:
                self._apply_settings(self._refresh())
            except KitError as error:
                self._refresh_error = f"The credential is no longer valid, and getting a new one failed: {error}"
            previous_transport.close()
            if self._expires is not None and self._expires <= time.time():
                self._expires = None  # clock skew: let the server decide whether it has expired
        if self._refresh_error:
            raise ApiError("unauthorized", self._refresh_error, 401)

    def _apply_settings(self, settings: ConnectionSettings) -> None:
        self._transport = HttpTransport(settings, self._environment)
        self._expires = parse_timestamp(settings["expires"])
        proxy_password = split_userinfo(settings["proxy_url"])[0].partition(":")[2]
        authorization = dict(build_request_headers(settings)).get("Authorization", "").partition(" ")[2]
        self.secrets += filter(None, [authorization, settings["password"], proxy_password, unquote(proxy_password)])


Json = Dict[str, Any]  # an object as the API server sends or accepts it

_PAGE_SIZE = 5000
_UNLIMITED_TIMEOUT_SECONDS = 86400.0
_MAX_QUOTED_LENGTH = 400
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
_METHODS = {"get": "GET", "create": "POST", "patch": "PATCH", "delete": "DELETE"}


class Resource(NamedTuple):
    """The objects of one kind, in one namespace or in all."""

    api_version: str
    plural: str
    namespace: str = ""
    subresource: str = ""

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def build_path(self, name: str = "") -> str:
        parts = ["apis" if self.group else "api", *self.api_version.split("/")]
        if self.namespace:
            parts += ["namespaces", self.namespace]
        parts += [self.plural, name, self.subresource]
        return "".join(f"/{quote(part, safe=':')}" for part in parts if part)

    def format_permission(self, verb: str, name: str = "") -> str:
        """Format `verb` on this resource in the terms of an RBAC rule."""
        resource = f"{self.plural}/{self.subresource}" if self.subresource else self.plural
        name_clause = f" named {name!r}" if name else ""
        return f"{verb} {resource}{name_clause}" + (f" in the namespace {self.namespace!r}" if self.namespace else "")


class Client:
    """Thread-safe. `timeout` is in seconds for each request, and 0 means no limit, as in kubectl.

    `environment` overrides os.environ, for the proxy variables. `refresh` returns the settings with a new credential.
    It is called when the current one expires, and after HTTP 401. `fallbacks` are clients with other credentials for
    the same cluster. A request that gets HTTP 403 is retried through each of them, in order.
    """

    def __init__(
        self,
        settings: ConnectionSettings,
        timeout: float,
        *,
        environment: Mapping[str, str] | None = None,
        refresh: Callable[[], ConnectionSettings] | None = None,
    ) -> None:
        self.fallbacks: Sequence[Client] = ()
        self._timeout = timeout or _UNLIMITED_TIMEOUT_SECONDS
        self._credential_provider = CredentialProvider(settings, environment or {}, refresh)

    def close(self) -> None:
        self._credential_provider.close()
        for fallback in self.fallbacks:
            fallback.close()

    def send(self, method: str, path: str, body: Json | None = None, accept: str = "application/json") -> Response:
        """Return the final response, with any status code."""
        headers = {"Accept": accept}
        if body is not None:
            headers["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = Request(method, path, headers, b"" if body is None else json.dumps(body).encode())
        transport = self._credential_provider.get_transport()
        response = send_with_retries(transport, request, self._timeout)
        if response.code == http.client.UNAUTHORIZED and self._credential_provider.replace_credential(transport):
            transport = self._credential_provider.get_transport()
            response = send_with_retries(transport, request, self._timeout)
        if response.code != http.client.UNAUTHORIZED:
            self._credential_provider.mark_accepted(transport)
        return response

    def call(self, verb: str, resource: Resource, name: str = "", body: Json | None = None, **query: str) -> Json:
        """Return the server's object, or raise an ApiError that names the operation."""
        path = resource.build_path(name) + (f"?{urlencode(query)}" if query else "")
        operation = resource.format_permission(
            verb, name if verb == "get" else ""
        )  # equivalent write failures share one message
        result = self.request(_METHODS[verb], path, operation, body)
        if not is_kubernetes_object(result, verb, "" if resource.subresource else name):
            raise _build_invalid_response_error(
                operation, "The server's response is not the requested Kubernetes object"
            )
        return result

    def list_objects(self, resource: Resource, *, metadata_only: bool = False, **selectors: str) -> list[Json]:
        """Return the complete list, or raise ApiError. A partial list would look as if objects had been deleted."""
        objects: list[Json] = []
        query = {**selectors, "limit": str(_PAGE_SIZE)}
        accept = _METADATA_ONLY if metadata_only else "application/json"
        operation, timeout_seconds = resource.format_permission("list"), self._timeout * MAX_LIST_TIMEOUTS
        deadline = time.monotonic() + timeout_seconds
        for _page in range(MAX_PAGES):
            page = self.request("GET", f"{resource.build_path()}?{urlencode(query)}", operation, None, accept)
            if not is_list_page(page):
                raise _build_invalid_response_error(
                    operation, "The server's response is not a list of Kubernetes objects"
                )
            objects += page["items"] or []
            continue_token = get_string(get_mapping(page, "metadata"), "continue")
            if not continue_token:
                return objects
            if continue_token == query.get("continue") or time.monotonic() > deadline:
                break
            query["continue"] = continue_token
        raise _build_invalid_response_error(
            operation, f"The server's list does not end within {MAX_PAGES} pages and {timeout_seconds:g} s"
        )

    def request(
        self, method: str, path: str, operation: str, body: Json | None = None, accept: str = "application/json"
    ) -> Json:
        """`operation` describes the request in error messages."""
        *preferred_clients, last_client = self, *self.fallbacks
        for client in preferred_clients:
            try:
                return client._request_once(method, path, operation, body, accept)
            except ApiError as error:
                if error.code != http.client.FORBIDDEN:
                    raise
        return last_client._request_once(method, path, operation, body, accept)

    def _request_once(self, method: str, path: str, operation: str, body: Json | None, accept: str) -> Json:
        response = self.send(method, path, body, accept)
        result = parse_json_body(response)
        if 200 <= response.code < 300 and result:
            return result
        response_error = build_response_error(response)
        server_message = self._sanitize_message(get_string(result, "message"))
        if response.code == http.client.FORBIDDEN and re.search(r"cannot \w+ (resource|path)", server_message):
            raise MissingPermissionError([operation])
        if 400 <= response.code < 500 and response_error.status in ("forbidden", "unsupported") and server_message:
            message = f"The server refuses to {operation} ({response.code}): {server_message}"
        else:
            message = f"The call to {operation} failed. {response_error}"
        raise ApiError(response_error.status, message, response.code, get_string(result, "reason"))

    def _sanitize_message(self, server_message: str) -> str:
        for secret in self._credential_provider.secrets:
            server_message = server_message.replace(secret, "(hidden)")
        return replace_unprintable(" ".join(server_message[:_MAX_QUOTED_LENGTH].split()))


def _build_invalid_response_error(operation: str, cause: str) -> ApiError:
    return ApiError("unsupported", f"The call to {operation} failed. {cause}. Check its address.", http.client.OK)


_SELF_REVIEW_VERSIONS = ("v1", "v1beta1", "v1alpha1")  # in the order that kubectl tries them


class VerificationResult(TypedDict, total=False):
    ok: bool
    status: str  # "ok", or that of an ApiError
    reason: str
    username: str
    groups: list[str]


def build_failed_verification(status: str, reason: str) -> VerificationResult:
    return {"ok": False, "status": status, "reason": reason}


def verify_identity(
    settings: ConnectionSettings, timeout: float, environment: Mapping[str, str] | None = None
) -> VerificationResult:
    """Return `ok` and `status`, with the identity or a `reason`. Only the identity is copied from the response."""
    try:
        return get_identity(settings, timeout, environment)
    except ApiError as error:
        return build_failed_verification(error.status, str(error))


def get_identity(
    settings: ConnectionSettings, timeout: float, environment: Mapping[str, str] | None = None
) -> VerificationResult:
    with contextlib.closing(Client(settings, timeout, environment=environment)) as client:
        return _fetch_identity(client)


def fetch_server_time(client: Client) -> int | None:
    """Return the time on the clock that expires tokens, which a Date header may not use. None if it is unavailable."""
    try:
        review = _create_self_subject_review(client)
    except ApiError as error:
        if error.code not in (403, 404):  # for a missing API, only administrators get 404; other users get 403
            raise
        return None
    seconds = parse_timestamp(get_string(get_mapping(review, "metadata"), "creationTimestamp"))
    return None if seconds is None else int(seconds)


def _fetch_identity(client: Client) -> VerificationResult:
    user = _create_self_subject_review(client)["status"]["userInfo"]
    groups = user.get("groups")
    names = [group for group in groups if isinstance(group, str)] if isinstance(groups, list) else []
    return {"ok": True, "status": "ok", "username": user["username"], "groups": names}


def _create_self_subject_review(client: Client) -> Json:
    for version in _SELF_REVIEW_VERSIONS:
        reviews = Resource(f"authentication.k8s.io/{version}", "selfsubjectreviews")
        response = client.send(
            "POST", reviews.build_path(), {"apiVersion": reviews.api_version, "kind": "SelfSubjectReview"}
        )
        if response.code == 404:
            continue
        review = parse_json_body(response)
        if response.code >= 300 or not get_string(get_mapping(get_mapping(review, "status"), "userInfo"), "username"):
            raise build_response_error(response)
        return review
    message = "SelfSubjectReview returned HTTP 404. The server must be Kubernetes 1.28 or later."
    raise SelfSubjectReviewUnavailableError("unsupported", message, 404)

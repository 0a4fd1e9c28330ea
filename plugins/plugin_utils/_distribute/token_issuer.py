"""Issues, verifies and revokes tokens, on all clusters concurrently."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from ...module_utils._errors import KitError
from ...module_utils._http.client import VerificationResult, build_failed_verification, get_identity
from ...module_utils._http.errors import ApiError, SelfSubjectReviewUnavailableError
from ...module_utils._http.settings import ConnectionSettings
from ...module_utils._rbac.expiry import compute_max_lifetime, expires_at_deadline
from ...module_utils._rbac.messages import describe_token
from ...module_utils._rbac.models import TokenSecret
from ...module_utils._rbac.reconciler import ClusterAccess
from ...module_utils._text import replace_unprintable
from ...module_utils._threads import map_in_threads
from .._ansible.run_store import EncryptedRunStore
from .connections import connect_cluster, get_recipient_settings
from .models import (
    AccessState,
    ClusterToken,
    ControllerOptions,
    Diagnostics,
    IssuedToken,
    Mode,
    PendingToken,
    TokenIndex,
    TokenRequests,
    WrittenKubeconfig,
    merge_diagnostics,
)
from .token_policy import find_concurrently_modified_clusters, find_obsolete_tokens

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_LIFETIME_TOLERANCE_SECONDS = 60
_RETRY_DELAYS_SECONDS = (0.2, 0.5, 1)  # the server's cache may lag behind a recreated ServiceAccount
_NO_RESPONSE_STATUSES = ("unreachable", "proxy")
_PROXY_HINT = "Set server on the source to a direct address of the API server, or use share or login."


class TokenIssuer:
    def __init__(self, state: AccessState, store: EncryptedRunStore) -> None:
        self._clusters = state.clusters
        self._options = state.connection_options
        self._store = store

    def issue_tokens(self, requests: list[TokenRequests]) -> tuple[list[TokenRequests], Diagnostics]:
        """Return `requests` with the tokens that were issued and verified.

        Check mode only predicts them, since even a dry-run TokenRequest returns a valid token.
        """
        pending_tokens = [pending for item in requests for pending in item.pending_tokens]
        if self._options.mode == Mode.APPLY:
            items = [(pending.cluster, pending) for pending in pending_tokens]
            issued_tokens, diagnostics = self._run_on_clusters(self._issue_on_cluster, items)
        else:
            issued_tokens = [self._predict_token(pending, index) for index, pending in enumerate(pending_tokens)]
            diagnostics = Diagnostics()
        by_spec = {(issued.pending_token.cluster, issued.pending_token.spec): issued for issued in issued_tokens}
        completed_requests = [
            replace(
                item,
                issued_tokens=[
                    by_spec[key]
                    for pending in item.pending_tokens
                    if (key := (pending.cluster, pending.spec)) in by_spec
                ],
            )
            for item in requests
        ]
        warnings = list(filter(None, map(_format_shortened_lifetime, issued_tokens)))
        return completed_requests, diagnostics + Diagnostics(warnings=warnings)

    def revoke_tokens(self, tokens: list[ClusterToken]) -> tuple[list[ClusterToken], Diagnostics]:
        """Return those that were revoked, or in check mode would be."""

        def revoke_on_cluster(
            label: str, connection: ClusterAccess, secrets: list[TokenSecret]
        ) -> tuple[list[ClusterToken], Diagnostics]:
            revoked_secrets, errors = connection.revoke_tokens(secrets)
            return [ClusterToken(label, secret) for secret in revoked_secrets], self._describe_errors(label, errors)

        revoked_tokens, diagnostics = self._run_on_clusters(revoke_on_cluster, tokens)
        errors = [
            f"{label}: Not revoked: {secret.person} still holds {describe_token(secret)}."
            for label, secret in sorted(set(tokens).difference(revoked_tokens))
        ]
        return revoked_tokens, diagnostics + Diagnostics(errors)

    def revoke_obsolete_tokens(
        self, kubeconfigs: list[WrittenKubeconfig], index: TokenIndex, extra_tokens: Sequence[ClusterToken] = ()
    ) -> tuple[list[ClusterToken], Diagnostics]:
        """Also returns an error for each cluster that a concurrent run has changed since this run reconciled it."""
        tokens = [token for kubeconfig in kubeconfigs for token in find_obsolete_tokens(kubeconfig, index)]
        revoked_tokens, diagnostics = self.revoke_tokens(list(dict.fromkeys([*tokens, *extra_tokens])))
        labels = find_concurrently_modified_clusters([kubeconfig.usage for kubeconfig in kubeconfigs], index)
        results = map_in_threads(self._require_unchanged, labels) if labels else []
        errors = [f"{label}: {error}" for label, error in zip(labels, results, strict=True) if error]
        return revoked_tokens, diagnostics + Diagnostics(errors)

    def _require_unchanged(self, label: str) -> None:
        with self._connect(label) as connection:
            connection.require_unchanged(self._clusters[label].digest)

    def _issue_on_cluster(
        self, label: str, connection: ClusterAccess, pending_tokens: list[PendingToken]
    ) -> tuple[list[IssuedToken], Diagnostics]:
        requests = [
            pending
            for pending in pending_tokens
            if not all(map(self._get_verification_error, pending.missing_token["contexts"]))
        ]
        created, errors = connection.issue_tokens(
            [pending.spec for pending in requests], self._clusters[label].get_server_time
        )
        issued_tokens, unusable_secrets, warnings = [], [], []
        for pending in (pending for pending in requests if pending.spec in created):
            issued = IssuedToken(pending, *created[pending.spec], contexts=[])
            results = {name: self._verify_once(issued, name, connection) for name in pending.missing_token["contexts"]}
            warnings += [warning for _is_accepted, context_warnings in results.values() for warning in context_warnings]
            if contexts := [name for name, (is_accepted, _warnings) in results.items() if is_accepted]:
                issued_tokens.append(replace(issued, contexts=contexts))
            else:
                unusable_secrets.append(issued.secret)
        requested_contexts = {name for pending in pending_tokens for name in pending.missing_token["contexts"]}
        errors += sorted(filter(None, map(self._get_verification_error, requested_contexts)))
        errors += connection.revoke_tokens(unusable_secrets)[1]
        return issued_tokens, Diagnostics(warnings=warnings) + self._describe_errors(label, errors)

    def _verify_once(self, issued: IssuedToken, context: str, connection: ClusterAccess) -> tuple[bool, list[str]]:
        """Return whether the context accepts tokens, and warnings. Only the run's first token for it is verified."""
        if self._store.get(self._get_verification_key(context)) is not None:
            return not self._get_verification_error(context), []
        request = issued.pending_token
        diagnostics = _verify_token(
            get_recipient_settings(request.bundle, context, issued.token),
            self._clusters[request.cluster].issuers[0].settings,
            f"system:serviceaccount:{connection.names.namespace}:{request.spec.account.name}",
            self._options.controller,
        )
        if diagnostics.errors and not connection.has_token(issued.secret):  # a concurrent run has revoked it
            return False, []
        error = "".join(
            f"No token was delivered for {context}, and the files retain their previous entries. {error}"
            for error in diagnostics.errors
        )
        self._store.put(self._get_verification_key(context), error)
        return not error, [f"{context}: {warning}" for warning in diagnostics.warnings]

    def _get_verification_error(self, context: str) -> str:
        return str(self._store.get(self._get_verification_key(context)) or "")

    def _get_verification_key(self, context: str) -> str:
        return f"token verification of {context} in {self._options.managed_by}"

    def _predict_token(self, pending: PendingToken, index: int) -> IssuedToken:
        account, destination, lifetime, until, replaces = pending.spec
        now = int(self._clusters[pending.cluster].get_server_time())
        expires = now + compute_max_lifetime(until, lifetime, now)
        uid = f"predicted {index}"
        secret = TokenSecret("", uid, account.person, account.uid, destination, now, expires, lifetime, until, replaces)
        return IssuedToken(pending, "", secret, list(pending.missing_token["contexts"]))

    def _run_on_clusters(
        self,
        operation: Callable[[str, ClusterAccess, list[_Item]], tuple[list[_Result], Diagnostics]],
        items: Sequence[tuple[str, _Item]],
    ) -> tuple[list[_Result], Diagnostics]:
        """Call `operation` once for each cluster label in `items`, with that cluster's items."""
        by_cluster: dict[str, list[_Item]] = {}
        for label, item in items:
            by_cluster.setdefault(label, []).append(item)

        def run_operation(label: str) -> tuple[list[_Result], Diagnostics]:
            with self._connect(label) as connection:
                return operation(label, connection, by_cluster[label])

        outputs = [
            ([], self._describe_errors(label, [str(output)])) if isinstance(output, KitError) else output
            for label, output in zip(
                by_cluster, map_in_threads(run_operation, by_cluster) if items else (), strict=True
            )
        ]
        return [result for output in outputs for result in output[0]], merge_diagnostics(
            output[1] for output in outputs
        )

    def _connect(self, label: str) -> contextlib.closing[ClusterAccess]:
        return contextlib.closing(connect_cluster(self._clusters[label].issuers, self._options))

    def _describe_errors(self, label: str, errors: list[str]) -> Diagnostics:
        messages = [f"{label}: {error}" for error in errors]
        return Diagnostics(warnings=messages) if self._clusters[label].is_optional else Diagnostics(messages)


def _verify_token(
    settings: ConnectionSettings, issuer_settings: ConnectionSettings, username: str, controller: ControllerOptions
) -> Diagnostics:
    """Use a new token as its recipient would, since a proxy in front of the API server may reject or replace it."""

    def request_identity() -> VerificationResult:
        try:
            return get_identity(settings, controller.timeout, controller.environment)
        except SelfSubjectReviewUnavailableError:  # before Kubernetes 1.28; the server has accepted the token
            return {"ok": True, "status": "ok", "username": username}
        except ApiError as error:
            return build_failed_verification(error.status, str(error))

    result = request_identity()
    for delay in _RETRY_DELAYS_SECONDS:
        if result["status"] == "unauthorized":
            time.sleep(delay)
            result = request_identity()
    has_other_address = any(settings[key] != issuer_settings[key] for key in ("server", "proxy_url"))
    if result["status"] in _NO_RESPONSE_STATUSES and has_other_address:
        # The recipients' address need not be reachable from the controller.
        fallback = settings.copy()
        fallback["server"], fallback["proxy_url"] = issuer_settings["server"], issuer_settings["proxy_url"]
        fallback["tls_server_name"] = issuer_settings["tls_server_name"]
        warning = (
            "New tokens were verified only at the issuer's server, since the delivered server is unreachable. "
            f"{result['reason']}"
        )
        return _verify_token(fallback, issuer_settings, username, controller) + Diagnostics(warnings=[warning])
    if result["ok"] and result["username"] == username:
        return Diagnostics()
    if result["ok"]:
        error = (
            f"With a new token, the server authenticates {replace_unprintable(result['username'])[:200]!r} instead of "
            f"{username!r}. A proxy replaces the caller's identity, as Tailscale's does. {_PROXY_HINT}"
        )
    elif result["status"] in ("unauthorized", "forbidden"):
        error = (
            "The delivered server rejects a token that the cluster has just issued. A proxy may not accept "
            "ServiceAccount tokens, as with Rancher and GKE's DNS endpoint until that is enabled. "
            f"{_PROXY_HINT} Otherwise, enable those tokens at the proxy."
        )
    else:
        error = f"A new token could not be verified at the delivered server. {result['reason']}"
    return Diagnostics([error])


def _format_shortened_lifetime(issued: IssuedToken) -> str:
    secret = issued.secret
    lifetime = secret.expires - secret.created
    if lifetime >= secret.lifetime - _LIFETIME_TOLERANCE_SECONDS or expires_at_deadline(secret.expires, secret.until):
        return ""
    return (
        f"{issued.pending_token.cluster}: the server shortened the tokens' lifetime from "
        f"{_format_duration(secret.lifetime)} "
        f"to {_format_duration(lifetime)}. Run this play at least twice in that time."
    )


def _format_duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    parts = zip((minutes // 1440, minutes // 60 % 24, minutes % 60), "dhm", strict=True)
    return "".join(f"{number}{unit}" for number, unit in parts if number)

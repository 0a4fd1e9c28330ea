"""Exports to a command, which gets the kubeconfig on stdin. It runs only when due, and then with all new tokens.

What a command received cannot be read back, so the `delivered` annotation of its token Secrets records it. That is
empty until the delivery succeeds, then a JSON record, and SUPERSEDED after a later delivery. It is a stored format.
"""

from __future__ import annotations

import contextlib
import hashlib
import hmac
import json
import os
from dataclasses import replace

from ...module_utils._auth.process import NotStartedError, find_program, run_program
from ...module_utils._errors import KitError, format_names
from ...module_utils._kubeconfig.document import get_mapping, get_string
from ...module_utils._kubeconfig.redaction import redact_secrets
from ...module_utils._kubeconfig.schema import FIELDS, SECTIONS, JsonObject
from ...module_utils._pki.jwt import decode_claims
from ...module_utils._rbac.expiry import expires_at_deadline
from ...module_utils._rbac.models import TokenSecret
from ...module_utils._rbac.token_secrets import annotate_token
from ...module_utils._targets.credentials import collect_credentials, parse_installed_token
from ...module_utils._targets.models import FileResult, InstalledToken, MissingToken
from ...module_utils._targets.tokens import TOKEN_PLACEHOLDER, choose_tokens
from ...module_utils._threads import map_in_threads
from ...module_utils._yaml.dumper import to_yaml
from .._source_readers.loader import call_or_get_error
from .connections import ConnectionPool
from .export_job import ExportJob, RenderedKubeconfig, build_redacted_diff
from .models import DeliveryResult, Issuer, TokenRequests, TokenUsage
from .token_policy import list_issued_tokens
from .token_results import format_unreachable_issuer_warning

SUPERSEDED = "superseded"

_FAILURE_HINT = (
    "Run it manually to see its output, which may contain secrets. It has no terminal, so it cannot prompt for a login."
)

_Output = tuple[FileResult, list[str], TokenUsage]  # with the errors


class CommandExporter:
    def __init__(self, job: ExportJob, pool: ConnectionPool, working_directory: str, *, is_resend: bool) -> None:
        self._job = job
        self._pool = pool
        self._working_directory = working_directory
        self._is_resend = is_resend
        self._command = job.export.settings["command"]
        self._description = f"The command {self._command[0]!r}"
        self._latest_tokens = [token for token in job.index.tokens if token.secret.delivered != SUPERSEDED]

    def run_export(self) -> DeliveryResult:
        """Read the records, plan, issue, run the command, revoke."""
        job = self._job
        recorded_tokens = [_parse_record(token.secret)[1] for token in self._latest_tokens]
        usage = TokenUsage(
            path=job.export.name,
            initial_tokens=recorded_tokens,
            tokens_before_write=recorded_tokens,
            tokens_after_write=recorded_tokens,
            retained_uids=[token.secret.uid for token in job.index.tokens],  # the consumer may have any of them
        )
        preview = job.render_kubeconfig()
        if not self._is_due(preview):
            return job.revoke_and_report({}, preview.workspace.failures, usage)
        if blocked := self._check_preconditions(preview, usage):
            return job.revoke_and_report(*blocked)
        requests = job.issue_tokens([self._link_predecessor(item, recorded_tokens) for item in preview.missing_tokens])
        usage = replace(usage, requests=requests)
        output = call_or_get_error(lambda: self._deliver(preview, usage))
        if isinstance(output, str):
            return job.revoke_and_report({}, [output], replace(usage, is_final=False))
        return job.revoke_and_report(*output)

    def _is_due(self, preview: RenderedKubeconfig) -> bool:
        accounts = {account["uid"]: account for account in self._job.access.accounts.values()}
        if self._is_resend or not accounts:
            return True
        if accounts.keys() != {token.secret.account_uid for token in self._latest_tokens}:
            return True
        digests = self._compute_digests(preview.build_document(preview.contexts, preview.workspace.current_context))
        for label, secret in self._latest_tokens:
            digest, token = _parse_record(secret)
            choice = choose_tokens(accounts[secret.account_uid], {"": ""}, [(token, secret.uid)], self._job.export.name)
            if digest != digests[label] or choice.missing_contexts:
                return True
        return False

    def _is_urgent(self) -> bool:
        """Whether distribute_resend lists it, it has no valid token, or a token has 25% of its lifetime left."""
        delivered_tokens = [token for token in self._latest_tokens if token.secret.delivered]
        clusters = self._job.state.clusters
        return (
            self._is_resend
            or not delivered_tokens
            or any(
                secret.expires - clusters[label].get_server_time() <= (secret.expires - secret.created) / 4
                for label, secret in delivered_tokens
                if not expires_at_deadline(secret.expires, secret.until)
            )
        )

    def _check_preconditions(self, kubeconfig: RenderedKubeconfig, usage: TokenUsage) -> _Output | None:
        """Return the export's output if the command must not run with `kubeconfig`."""
        missing = self._job.list_missing_contexts(kubeconfig.contexts)
        if missing and not (self._is_urgent() and kubeconfig.contexts):
            title = self._job.export.title
            warning = f"{title}: the command was not run, since the kubeconfig would lack {format_names(missing)}."
            return {"warnings": [warning], "waits_for": missing}, [], usage
        environment = {**os.environ, **self._pool.options.controller.environment}
        if not find_program(self._command[0], self._working_directory, environment):
            return {}, [f"{self._description} was not found. Install it, or correct command."], usage
        return None

    def _link_predecessor(self, missing_token: MissingToken, recorded_tokens: list[InstalledToken]) -> MissingToken:
        account_uid = self._job.access.accounts[missing_token["account"]]["uid"]
        uids = (token["secret_uid"] for token in recorded_tokens if token["account_uid"] == account_uid)
        return {**missing_token, "replaces": next(uids, "")}

    def _deliver(self, preview: RenderedKubeconfig, usage: TokenUsage) -> _Output:
        job, title = self._job, self._job.export.title
        kubeconfig = preview if job.is_check_mode else job.render_kubeconfig(requests=usage.requests)
        if blocked := self._check_preconditions(kubeconfig, usage):  # a token may have failed to issue
            return blocked
        workspace = kubeconfig.workspace
        document = kubeconfig.build_document(kubeconfig.contexts, workspace.current_context)
        contexts = [item["name"] for item in document["contexts"]]
        result: FileResult = {"changed": True, "delivered": contexts, "warnings": list(workspace.warnings)}
        errors = list(workspace.failures)
        if missing := job.list_missing_contexts(contexts):
            errors.append(
                f"The command ran without the unavailable contexts {format_names(missing)}, because distribute_resend "
                "lists it, it has no valid token, or a token has 25% or less of its lifetime left."
            )
        elif orphaned_contexts := self._list_orphaned_contexts(contexts):
            result["warnings"].append(f"{title}: {format_unreachable_issuer_warning(orphaned_contexts)}")
        if job.with_diff:
            result["diff"] = [build_redacted_diff(title, {}, document)]
        new_tokens = [
            token for token, _text in collect_credentials(workspace, self._pool.options.managed_by, None).issued
        ]
        if not job.is_check_mode:
            try:
                self._run_command(document)
            except NotStartedError as error:
                return {}, [str(error)], usage
            except KitError as error:  # it may have stored the new tokens before it failed
                errors = [str(error), "The previous tokens stay valid, and the next run delivers again."]
                return {"changed": True}, errors, replace(usage, tokens_after_write=usage.initial_tokens + new_tokens)
            errors += self._record_delivery(
                new_tokens, usage.requests, preview.build_document(contexts, workspace.current_context)
            )
        account_uids = {account["uid"] for account in job.access.accounts.values()}
        retained_uids = [
            secret.uid
            for _label, secret in job.index.tokens
            if secret.account_uid in account_uids or (missing and secret.person == job.export.person)
        ]
        return result, errors, replace(usage, tokens_after_write=new_tokens, retained_uids=retained_uids)

    def _list_orphaned_contexts(self, delivered_contexts: list[str]) -> list[str]:
        """Return the contexts of the previous delivery whose clusters are no longer among the sources."""
        index = self._job.index
        known_contexts = {
            *delivered_contexts,
            *(name for cluster in index.clusters.values() for name in cluster.contexts),
        }
        key_ids = {
            name: key_id for token in self._latest_tokens for name, key_id in _parse_key_ids(token.secret).items()
        }
        return [
            name
            for name, key_id in key_ids.items()
            if name not in known_contexts and key_id not in index.signing_key_ids
        ]

    def _run_command(self, document: JsonObject) -> None:
        run_program(
            self._command,
            name=self._description,
            timeout=self._job.export.settings["timeout"],
            environment=self._pool.options.controller.environment,
            stdin=to_yaml(document).encode(),
            directory=self._working_directory,
            hint=_FAILURE_HINT,
        )

    def _record_delivery(
        self, new_tokens: list[InstalledToken], requests: TokenRequests, preview: JsonObject
    ) -> list[str]:
        """Return the errors. Until every record is written, the next run finds the export due."""
        by_uid = {token["secret_uid"]: token for token in new_tokens}
        digests = self._compute_digests(preview)
        records = {
            token: _format_record(by_uid[token.secret.uid], digests[token.cluster], new_tokens)
            for token in list_issued_tokens([requests])
            if token.secret.uid in by_uid
        } | dict.fromkeys(self._latest_tokens, SUPERSEDED)
        clusters = self._job.state.clusters
        connections = {token.cluster: self._pool.connect(clusters[token.cluster].issuers) for token in records}
        errors = map_in_threads(
            lambda token: annotate_token(
                connections[token.cluster].client,
                connections[token.cluster].names,
                token.secret,
                {"delivered": records[token]},
            ),
            records,
        )
        return [
            f"The delivery could not be recorded on {token.cluster}, so the next run repeats it. {error}"
            for token, error in zip(records, errors, strict=True)
            if error
        ]

    def _compute_digests(self, document: JsonObject) -> dict[str, str]:
        clusters = self._job.state.clusters
        issuers = [cluster.issuers[0] for cluster in clusters.values()]
        return dict(zip(clusters, compute_content_digests(document, issuers), strict=True))


def compute_content_digests(document: JsonObject, issuers: list[Issuer]) -> list[str]:
    """Return one digest for each issuer, of a kubeconfig that has TOKEN_PLACEHOLDER for its issued tokens.

    A shared secret could be brute-forced from a plain digest. So it is included only under an HMAC key that the cluster
    does not store: the issuer's private key or signed token. Any change to this input runs every export again.
    """
    contexts = {item["name"] for item in document["contexts"]}
    entries = {
        f"{kind} {item['name']}": (item[kind], FIELDS[kind])
        for kind, section in SECTIONS.items()
        for item in document[section]
        if not (kind == "user" and item["name"] in contexts and item[kind] == {"token": TOKEN_PLACEHOLDER})
    }
    full_entries = {name: body for name, (body, _fields) in entries.items()}
    public_entries = {name: redact_secrets(body, fields) for name, (body, fields) in entries.items()}

    def compute_digest(key: str) -> str:
        content = json.dumps([full_entries if key else public_entries, document["current-context"]], sort_keys=True)
        return hmac.new(key.encode(), content.encode(), hashlib.sha256).hexdigest()[:32]

    keys = list(map(_get_hmac_key, issuers)) if public_entries != full_entries else [""] * len(issuers)
    digests = {key: compute_digest(key) for key in set(keys)}
    return [digests[key] for key in keys]


def _get_hmac_key(issuer: Issuer) -> str:
    users = [entry["body"] for entry in issuer.bundle["user"].values()]
    return "".join(
        get_string(user, "client-key-data")
        or (get_string(user, "token") if decode_claims(get_string(user, "token")) else "")
        for user in users
    )


def _format_record(token: InstalledToken, digest: str, delivered_tokens: list[InstalledToken]) -> str:
    """Includes the claims that show whether the server still accepts the token, such as its signing key's id."""
    return json.dumps(
        {
            "content": digest,
            "key-id": token["key_id"],
            "issuer": token["issuer"],
            "audiences": token["audiences"],
            "contexts": {item["context"]: item["key_id"] for item in delivered_tokens},
        }
    )


def _parse_record(secret: TokenSecret) -> tuple[str, InstalledToken]:
    """Return the digest of the token's delivery, or "", and the token's claims."""
    try:
        stored = json.loads(secret.delivered)
        audiences = list(map(str, stored["audiences"]))
    except (ValueError, LookupError, TypeError):
        stored, audiences = {}, []
    token = parse_installed_token("", "")
    token.update({"secret_uid": secret.uid, "account_uid": secret.account_uid, "servers": [""]})
    token.update({"issued": secret.created, "expires": secret.expires, "audiences": audiences})
    token.update({"key_id": get_string(stored, "key-id"), "issuer": get_string(stored, "issuer")})
    return get_string(stored, "content"), token


def _parse_key_ids(secret: TokenSecret) -> dict[str, str]:
    """Return the signing key id of each context in the token's delivery."""
    with contextlib.suppress(ValueError, AttributeError):
        return {name: str(key_id) for name, key_id in get_mapping(json.loads(secret.delivered), "contexts").items()}
    return {}

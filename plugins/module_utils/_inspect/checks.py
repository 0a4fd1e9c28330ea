"""Find the problems of kubeconfig files, their entries and their references, including expiring credentials."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from .._auth.credentials import Entry, NamedFileReader
from .._errors import KitError
from .._kubeconfig.document import get_mapping, get_string, list_auth_methods
from .._kubeconfig.urls import is_plain_http
from .._kubeconfig.validation import NOT_A_MAPPING_MESSAGE, list_deprecations, list_entry_errors, list_provider_errors
from .._kubeconfig.values import find_value_errors
from .._kubeconfig.workspace import (
    Workspace,
    find_duplicate_contexts,
    find_orphaned_entries,
    list_managing_sets,
    list_missing_references,
)
from .._limits import MAX_JWT_KIB
from .._pki.jwt import format_rfc3339, is_too_large
from .._pki.x509 import Certificate, parse_certificates_or_errors
from .._text import truncate_name
from .credentials import Credential, list_credentials
from .problems import Problem, ProblemCode, build_problem

if TYPE_CHECKING:
    from .._fs.atomic_file import AtomicFile
    from .._kubeconfig.workspace import EditableDocument
    from .._yaml.document import ParsedKubeconfig

DAY_SECONDS = 86400
_CERTIFICATE_KEYS = {"cluster": "certificate-authority", "user": "client-certificate"}


class ExpiryWindow(NamedTuple):
    now: float  # the controller's clock, so that all hosts use the same time
    days: int  # a credential that expires within this many days is reported


class EntryCheck:
    """The check results for one entry of a workspace. If `name` is duplicated, the first entry is checked."""

    def __init__(
        self, workspace: Workspace, kind: str, name: str, read: NamedFileReader, expiry_window: ExpiryWindow
    ) -> None:
        draft = workspace.get_destination(kind, name)
        self.name = name
        self.file = draft.path
        self.body = draft.list_bodies(kind, name)[0]
        self.entry = Entry(
            kind, self.body, workspace.format_location(kind, name), draft.directory, lambda path: read(path, draft.path)
        )
        self.managed_by = list_managing_sets(workspace, kind, name, self.body)
        self.problems: list[Problem] = []
        self.certificates: list[Certificate] = []
        self.credentials: list[Credential] = []
        self._expiry_window = expiry_window

        if not name:
            self._report_problem("nameless", "it has no name. Give it one, or remove it.")
        for violation in list_entry_errors(kind, self.body):
            self._report_problem("refused", f"{violation}.")
        if kind == "context":
            self._check_references(workspace)
        elif kind == "cluster":
            self._check_cluster()
        else:
            self._check_user()

    def _report_problem(self, code: ProblemCode, message: str) -> Problem:
        self.problems.append(
            build_problem(code, f"{self.entry.location}: {message}", self.file, self.entry.kind, self.name)
        )
        return self.problems[-1]

    def _check_references(self, workspace: Workspace) -> None:
        for kind in list_missing_references(workspace, self.body):
            self._report_problem(
                "dangling", f"its {kind} {self.body[kind]!r} does not exist. Add it, or remove the context."
            )
        if not get_string(self.body, "cluster"):
            self._report_problem("dangling", "it names no cluster. Give it one.")

    def _check_cluster(self) -> None:
        server = get_string(self.body, "server")
        if is_plain_http(server):
            predicate = "is" if "://" in server else "has no scheme and so is"
            self._report_problem(
                "insecure", f"its server {predicate} plain HTTP, to which kubectl sends no credentials. Use https."
            )
        elif self.body.get("insecure-skip-tls-verify"):
            self._report_problem(
                "insecure", "its server's certificate is not checked. Give it a certificate authority instead."
            )
        self._check_certificates()

    def _check_user(self) -> None:
        for violation in list_provider_errors(self.body):
            self._report_problem("refused", f"{violation}.")
        for deprecation in list_deprecations(self.body):
            self._report_problem("deprecated", deprecation)
        auth_methods = list_auth_methods(self.body)
        if len(auth_methods) > 1:
            self._report_problem(
                "several-methods", f"it has {' and '.join(auth_methods)}, and one decides who you are. Keep one."
            )
        self._check_certificates()
        try:
            id_token = get_string(get_mapping(get_mapping(self.body, "auth-provider"), "config"), "id-token")
            tokens = {"token": self.entry.read_token(), "id-token": id_token}
            for violation in find_value_errors(tokens).values():
                self._report_problem("refused", violation)
            if any(map(is_too_large, tokens.values())):
                self._report_problem(
                    "unreadable", f"its token is larger than {MAX_JWT_KIB} KiB, so it is not read. Replace it."
                )
        except KitError as error:
            self._report_problem("unreadable", str(error))
        self.credentials = list_credentials(self.entry)
        for credential in self.credentials:
            if credential.method != "certificate" and credential.expires is not None:
                self._check_expiry("token", credential.identity, credential.expires)

    def _read_pem(self, key: str) -> str:
        try:
            return self.entry.read_pem(key)
        except KitError as error:
            self._report_problem("unreadable", str(error).replace(f"{self.entry.location}: ", ""))
            return ""

    def _check_certificates(self) -> None:
        key = _CERTIFICATE_KEYS[self.entry.kind]
        pem = self._read_pem(key)
        parsed = parse_certificates_or_errors(pem)
        self.certificates = [certificate for certificate in parsed if isinstance(certificate, Certificate)]
        client_key = self._read_pem("client-key") if self.entry.kind == "user" else ""
        value_errors = find_value_errors({key: pem, "client-key": client_key if self.certificates else ""})
        for violation in value_errors.values():
            self._report_problem("refused", violation)
        for number, certificate in enumerate(parsed, 1):
            if isinstance(certificate, Certificate):
                self._check_expiry("certificate", truncate_name(certificate.subject), certificate.not_after)
            elif number > 1 or key not in value_errors:
                self._report_problem("unreadable", f"certificate {number} of its {key} {certificate}. Replace it.")

    def _check_expiry(self, credential_type: str, subject: str, not_after: float) -> None:
        days_left = int((not_after - self._expiry_window.now) // DAY_SECONDS)
        if days_left >= self._expiry_window.days:
            return
        subject_clause = f" for {subject}" if subject else ""
        verb = "expired" if days_left < 0 else "expires"
        message = f"the {credential_type}{subject_clause} {verb} at {format_rfc3339(not_after)}. Renew it."
        reported = self._report_problem("expired" if days_left < 0 else "expiring", message)
        reported.update({"subject": subject, "not_after": format_rfc3339(not_after), "days_left": days_left})


class KubeconfigChecker:
    """Checks entries on demand and caches the results, since several contexts can reference one entry."""

    def __init__(self, workspace: Workspace, read: NamedFileReader, expiry_window: ExpiryWindow) -> None:
        self.workspace = workspace
        self.read = read
        self.expiry_window = expiry_window
        self._entry_checks: dict[tuple[str, str], EntryCheck] = {}
        self._redundancy_problems = {
            (redundancy["kind"], redundancy["name"]): redundancy for redundancy in _find_redundancy_problems(workspace)
        }

    def check_entry(self, kind: str, name: str) -> EntryCheck:
        """The entry must exist."""
        if (kind, name) not in self._entry_checks:
            entry_check = EntryCheck(self.workspace, kind, name, self.read, self.expiry_window)
            if (kind, name) in self._redundancy_problems:
                entry_check.problems.append(self._redundancy_problems[kind, name])
            self._entry_checks[kind, name] = entry_check
        return self._entry_checks[kind, name]


def _find_redundancy_problems(workspace: Workspace) -> list[Problem]:
    problems = []
    for kind, name in find_orphaned_entries(workspace):
        message = f"{workspace.format_location(kind, name)}: no context names it. Remove it, or add a context."
        problems.append(build_problem("orphan", message, workspace.get_destination(kind, name).path, kind, name))
    for name, original in find_duplicate_contexts(workspace, workspace.current_context).items():
        message = (
            f"{workspace.format_location('context', name)}: it means the same as {original!r}. Remove one of them."
        )
        duplicate = build_problem(
            "duplicate-context", message, workspace.get_destination("context", name).path, "context", name
        )
        duplicate["same_as"] = original
        problems.append(duplicate)
    return problems


def find_file_problems(file: AtomicFile, parsed: ParsedKubeconfig, draft: EditableDocument) -> list[Problem]:
    ambiguities = (parsed.check_ambiguity(), parsed.check_second_document())
    problems = [build_problem("ambiguous", message, file.path) for message in ambiguities if message]
    problems += [build_problem("refused", message, file.path) for message in parsed.list_file_errors()]
    for kind, name in draft.list_duplicates():
        problems.append(build_problem("duplicate", draft.format_duplicate_error(kind, name), file.path, kind, name))
    for kind, name in draft.list_malformed_entries():
        problems.append(
            build_problem("refused", f"{file.path}: {kind} {name!r}: {NOT_A_MAPPING_MESSAGE}.", file.path, kind, name)
        )
    if file.permissions and file.permissions[2] & 0o077:
        message = f"{file.path} has mode {file.permissions[2]:04o}, so others have access. Set mode 0600."
        problems.append(build_problem("loose-mode", message, file.path))
    return problems


def find_current_context_problems(workspace: Workspace) -> list[Problem]:
    current = workspace.current_context
    if current and not workspace.find_document("context", current):
        path = next(draft.path for draft in workspace.documents if draft.settings.get("current-context"))
        message = f"{path}: the current context {current!r} does not exist. Choose another."
        return [build_problem("dangling", message, path, "context", current)]
    if not current and workspace.list_names("context"):
        path = workspace.default.path
        message = f"{path}: no context is current, so kubectl without --context tries localhost:8080. Choose one."
        return [build_problem("no-current-context", message, path)]
    return []

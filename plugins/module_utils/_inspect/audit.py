"""Find the kubeconfigs to audit and their owners, and convert each file to audit rows."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import os
import re
from collections import Counter
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from .._errors import KitError, describe_crash
from .._fs.accounts import Account, find_account, find_controlling_account, get_account_by_uid, switch_account
from .._fs.atomic_file import AtomicFile
from .._fs.files import read_file
from .._fs.search import find_account_kubeconfigs
from .._kubeconfig.document import get_string
from .._kubeconfig.paths import get_default_kubeconfig_path, make_absolute
from .._kubeconfig.urls import sanitize_server_url
from .._kubeconfig.workspace import EditableDocument, Workspace, find_orphaned_entries
from .._pki.jwt import format_rfc3339
from .._pki.x509 import filter_admin_groups
from .._yaml.document import ParsedKubeconfig
from .checks import KubeconfigChecker, find_file_problems
from .credentials import get_effective_credential
from .problems import Problem, build_problem

if TYPE_CHECKING:
    from .checks import EntryCheck, ExpiryWindow
    from .models import AuditRow
    from .problems import ReadBudget

_GLOB = r"[*?[]"
_CACHES = ("cache", "http-cache")  # kubectl caches thousands of server responses there


class OwnedFile(NamedTuple):
    path: str
    owner: Account
    is_scanned: bool = False  # found by scanning ~/.kube, so it may not be a kubeconfig

    @property
    def effective_account(self) -> Account | None:
        """The account that root switches to for reading this file and the files that it references."""
        return self.owner if os.geteuid() == 0 and self.owner.uid != 0 else None


def find_files(owners: list[str], paths: list[str]) -> tuple[list[OwnedFile], list[str]]:
    """Return the matching files, and the items of `paths` that matched none."""
    matched_files: list[OwnedFile] = []
    unmatched = []
    for path in paths:
        matches = _find_in_homes(owners, path[2:]) if path.startswith("~/") and owners else _find_by_pattern(path)
        matched_files += matches
        if not matches:
            unmatched.append(path)
    defaults = [OwnedFile(get_default_kubeconfig_path(account.home), account) for account in _list_accounts(owners)]
    scanned_files = [owned for default in defaults for owned in _scan_kube_directory(default)]
    return [*filter(_may_exist, defaults), *matched_files, *scanned_files], unmatched


def find_unmatched_owners(owners: list[str], names: set[str]) -> list[str]:
    return [owner for owner in owners if owner != "*" and not any(fnmatchcase(name, owner) for name in names)]


def _matches_any_owner(name: str, owners: list[str]) -> bool:
    return any(fnmatchcase(name, owner) for owner in owners)


def _list_accounts(owners: list[str]) -> list[Account]:
    """Look up literal names individually, since a directory service may not enumerate its accounts."""
    globs = [owner for owner in owners if re.search(_GLOB, owner)]
    glob_matches = find_account_kubeconfigs(lambda name: _matches_any_owner(name, globs), ".kube") if globs else []
    literal_matches = [account for account in map(find_account, owners) if account and account.home]
    return [*(account for account, _path in glob_matches), *literal_matches]


def _scan_kube_directory(default: OwnedFile) -> list[OwnedFile]:
    """Return all files and unlistable directories under ~/.kube. Directory symlinks could leave it, so are skipped."""
    kube_directory = os.path.dirname(default.path)
    caches = [os.path.join(kube_directory, name) for name in _CACHES]
    directories, paths = [kube_directory], []
    with contextlib.suppress(KitError), switch_account(
        default.effective_account
    ):  # the default file's row reports that error
        while directories:
            directory = directories.pop()
            try:
                with os.scandir(directory) as entries:
                    for entry in entries:
                        if entry.is_dir(follow_symlinks=False):
                            directories += [] if entry.path in caches else [entry.path]
                        elif os.path.isfile(entry.path) or _is_inaccessible(entry.path):
                            paths.append(entry.path)
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError:
                paths.append(directory)
    return [OwnedFile(path, default.owner, is_scanned=True) for path in sorted(paths)]


def _is_inaccessible(path: str) -> bool:
    try:
        os.stat(path)
    except OSError as error:
        return error.errno in (errno.EACCES, errno.ENAMETOOLONG)
    return False


def _may_exist(owned: OwnedFile) -> bool:
    """True also for an inaccessible path, which must be reported in a row."""
    try:
        with switch_account(owned.effective_account):
            os.lstat(owned.path)
    except (OSError, KitError) as error:
        return not isinstance(error, (FileNotFoundError, NotADirectoryError))
    return True


def _find_in_homes(owners: list[str], pattern: str) -> list[OwnedFile]:
    import glob

    literal_prefix = os.path.dirname(re.split(_GLOB, pattern)[0])
    owned_files = []
    for account, _path in find_account_kubeconfigs(lambda name: _matches_any_owner(name, owners), literal_prefix):
        with contextlib.suppress(KitError), switch_account(OwnedFile("", account).effective_account):
            matches = glob.glob(os.path.join(glob.escape(account.home), pattern))
            owned_files += [OwnedFile(path, account) for path in sorted(matches) if not os.path.isdir(path)]
    return owned_files


def _find_by_pattern(pattern: str) -> list[OwnedFile]:
    import glob

    absolute_pattern = make_absolute(os.path.expanduser(pattern))
    if re.search(_GLOB, pattern) and not os.path.lexists(absolute_pattern):
        return [_resolve_owner(path) for path in sorted(glob.glob(absolute_pattern)) if not os.path.isdir(path)]
    owned = _resolve_owner(absolute_pattern)
    return [owned] if _may_exist(owned) else []


def _resolve_owner(path: str) -> OwnedFile:
    """The owner is the account that controls the file's directory, or else the file's own uid."""
    try:
        uid = os.stat(path).st_uid
    except OSError:
        uid = os.geteuid()
    return OwnedFile(path, find_controlling_account(path) or get_account_by_uid(uid))


_SECTION = re.compile(rb"(?:clusters|users|contexts)[\"']? *:")
_MAX_PROBLEMS_PER_CODE = 3  # per entry or file, since every row repeats its file's problems


class AuditedFile:
    """The rows of one file. An unreadable file has a single row with the error, and `checker` is None."""

    def __init__(self, owned: OwnedFile, expiry_window: ExpiryWindow, budget: ReadBudget) -> None:
        self.owned = owned
        self._budget = budget
        self.checker: KubeconfigChecker | None = None
        self.contexts: list[AuditRow] = []
        self.unused_users: list[AuditRow] = []
        try:
            self._audit_file(expiry_window)
        except Exception as error:  # one account's file must not abort the audit of the other accounts
            message = str(error) if isinstance(error, KitError) else describe_crash(error)
            self.contexts = [self._build_row([build_problem("unreadable", message, owned.path)])]

    def _audit_file(self, expiry_window: ExpiryWindow) -> None:
        file = AtomicFile(self.owned.path, self.owned.owner, self.owned.effective_account)
        file.read()
        self._consume_budget(len(file.data))
        if self.owned.is_scanned and not _SECTION.search(file.data.replace(b"\0", b"")):  # NULs of UTF-16
            return
        parsed = ParsedKubeconfig(file.data, file.path)
        self._consume_budget(len(repr(parsed.document)))
        workspace = Workspace([EditableDocument(parsed.document, file.path)])
        checker = KubeconfigChecker(workspace, self._read_referenced_file, expiry_window)
        inherited_problems = _limit_problems(find_file_problems(file, parsed, workspace.default))
        self.contexts = [
            self._build_context_row(checker, name, inherited_problems) for name in workspace.list_names("context")
        ]
        users = [
            self._build_user_row(checker, name, inherited_problems)
            for kind, name in find_orphaned_entries(workspace)
            if kind == "user"
        ]
        self.unused_users = [row for row in users if row["credential_ids"]]
        if self.contexts:
            self.checker = checker
        elif any(file_problem["code"] != "loose-mode" for file_problem in inherited_problems):
            self.contexts = [self._build_row(inherited_problems)]

    def _read_referenced_file(self, path: str, named_in: str) -> bytes:
        self._consume_budget(0)
        with switch_account(self.owned.effective_account):
            data = read_file(path, named_in)
        self._consume_budget(len(data))
        return data

    def _consume_budget(self, byte_count: int) -> None:
        self._budget.consume_bytes(byte_count, self.owned.path)

    def _check_entry(self, checker: KubeconfigChecker, kind: str, name: str) -> EntryCheck:
        entry = checker.check_entry(kind, name)
        self._consume_budget(
            len(repr(entry.body)) + sum(len(credential.key_material) for credential in entry.credentials)
        )
        return entry

    def _build_context_row(self, checker: KubeconfigChecker, name: str, inherited_problems: list[Problem]) -> AuditRow:
        context = self._check_entry(checker, "context", name)
        row = self._build_user_row(checker, get_string(context.body, "user"), inherited_problems)
        row.update({"name": name, "cluster": get_string(context.body, "cluster"), "managed_by": context.managed_by})
        row["problems"] += _limit_problems(context.problems)
        if checker.workspace.find_document("cluster", row["cluster"]):
            cluster = self._check_entry(checker, "cluster", row["cluster"])
            row["server"] = sanitize_server_url(get_string(cluster.body, "server"))
            row["problems"] += _limit_problems(cluster.problems)
        return row

    def _build_user_row(self, checker: KubeconfigChecker, name: str, inherited_problems: list[Problem]) -> AuditRow:
        row = self._build_row(inherited_problems)
        row.update({"user": name, "method": "none"})
        if not checker.workspace.find_document("user", name):
            return row
        user = self._check_entry(checker, "user", name)
        credential = get_effective_credential(user.credentials, checker.expiry_window.now)
        row["identity"] = credential.identity
        row["method"] = credential.method
        row["expires"] = "" if credential.expires is None else format_rfc3339(credential.expires)
        row["renewed_by"] = credential.renewed_by
        row["admin_groups"] = filter_admin_groups(credential.groups)
        row["cluster_admin"] = bool(row["admin_groups"])
        row["managed_by"] = user.managed_by
        row["credential_ids"] = [
            f"{candidate.method}:{hashlib.sha256(candidate.key_material).hexdigest()}"
            for candidate in user.credentials
            if candidate.key_material
        ]
        row["problems"] += _limit_problems(user.problems)
        return row

    def _build_row(self, problems: list[Problem]) -> AuditRow:
        return {
            "owner": self.owned.owner.name,
            "file": self.owned.path,
            "name": "",
            "cluster": "",
            "user": "",
            "server": "",
            "identity": "",
            "method": "",
            "expires": "",
            "renewed_by": "",
            "rights": "unknown",
            "admin_groups": [],
            "cluster_admin": False,
            "managed_by": [],
            "credential_ids": [],
            "problems": list(problems),
        }


def _limit_problems(problems: list[Problem]) -> list[Problem]:
    code_counts: Counter[str] = Counter()
    retained = []
    for candidate in problems:
        code_counts[candidate["code"]] += 1
        if code_counts[candidate["code"]] <= _MAX_PROBLEMS_PER_CODE:
            retained.append(candidate)
    return retained

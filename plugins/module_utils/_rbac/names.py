"""The names, labels and annotations of a set's objects. This is a stored format: docs/issuer.md describes it."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from typing import TYPE_CHECKING

from .._kubeconfig.document import get_mapping, get_string
from .models import ServiceAccount, Subject

if TYPE_CHECKING:
    from .._http.client import Json
    from .models import Binding, ScopedRole

PREFIX = "kubeconfig.kit/"
SET_LABEL = f"{PREFIX}set"
NAMESPACE_PREFIX = "kit-"

_SHARED = "_shared"  # replaces the ServiceAccount's name in a shared binding, and is not a valid name itself
_MAX_LABEL_LENGTH = 63
_MAX_NAME_BYTES = 253
_DIGEST_LENGTH = 16
_DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_DIGEST = f"[0-9a-f]{{{_DIGEST_LENGTH}}}"
_HASHED_NAME = re.compile(f".*--{_DIGEST}")
_BINDING_NAME = re.compile(
    f"{NAMESPACE_PREFIX}([-a-z0-9]+):(?:[-.a-z0-9]+|{_SHARED}):(?:(?:cluster)?role:.+|{_DIGEST})"
)


class SetNames:
    def __init__(self, managed_by: str) -> None:
        self.managed_by = managed_by
        self.label = _sanitize_name(managed_by, _DNS_LABEL, _MAX_LABEL_LENGTH - len(NAMESPACE_PREFIX))
        self.namespace = NAMESPACE_PREFIX + self.label
        self.selector = f"{SET_LABEL}={self.label}"

    def build_subject(self, account: ServiceAccount) -> Subject:
        return Subject("ServiceAccount", account.name, self.namespace)

    def build_binding_name(self, role: ScopedRole, account: ServiceAccount | None) -> str:
        """Name the binding of `account`, or the shared one for None. It includes the role, as roleRef is immutable."""
        account_name = build_account_names(account.person, account.suffix)[0] if account else _SHARED
        name = f"{self.namespace}:{account_name}:{role.kind.lower()}:{role.role}"
        return (
            name
            if len(name.encode()) <= _MAX_NAME_BYTES
            else f"{self.namespace}:{account_name}:{_compute_digest(name)}"
        )

    def build_metadata(self, name: str, annotations: dict[str, str]) -> Json:
        return {
            "name": name,
            "labels": {SET_LABEL: self.label, "app.kubernetes.io/managed-by": "kubeconfig.kit"},
            "annotations": {PREFIX + key: value for key, value in annotations.items() if value},
        }

    def owns_object(self, item: Json) -> bool:
        return get_label(item, SET_LABEL) == self.label


def get_owner_label(binding: Binding) -> str:
    """Return the label of the set that owns `binding`, or "". Its name has priority, as a subject may edit labels."""
    name_match = _BINDING_NAME.fullmatch(binding.name)
    return name_match[1] if name_match else binding.set_label


def build_account_names(person: str, suffix: str = "") -> tuple[str, str]:
    """Return the ServiceAccount's default name, and the fallback for when a foreign ServiceAccount has that name."""
    if suffix:  # no person's name has a null character, so no person has this digest
        return _build_hashed_name(f"{person}\0{suffix}", _MAX_LABEL_LENGTH), _build_hashed_name(
            f"{person}\0{suffix}\0", _MAX_LABEL_LENGTH
        )
    fallback_name = _build_hashed_name(f"{person}\0", _MAX_LABEL_LENGTH)
    if person == "default":  # Kubernetes creates a ServiceAccount of that name in every namespace
        return _build_hashed_name(person, _MAX_LABEL_LENGTH), fallback_name
    return to_dns_name(person), fallback_name


def to_dns_name(name: str) -> str:
    """Return `name` if it is a valid object name, or else a hashed name."""
    return _sanitize_name(name, rf"{_DNS_LABEL}(\.{_DNS_LABEL})*", _MAX_LABEL_LENGTH)


def is_namespace_name(name: str) -> bool:
    return len(name) <= _MAX_LABEL_LENGTH and bool(re.fullmatch(_DNS_LABEL, name))


def get_annotation(item: Json, key: str) -> str:
    """Return the annotation PREFIX + `key`, or ""."""
    return get_string(get_mapping(item["metadata"], "annotations"), PREFIX + key)


def get_label(item: Json, key: str) -> str:
    return get_string(get_mapping(item["metadata"], "labels"), key)


def is_terminating(item: Json) -> bool:
    return bool(item["metadata"].get("deletionTimestamp"))


def _sanitize_name(name: str, pattern: str, max_length: int) -> str:
    """A `name` that has the form of a hashed name is hashed too, so that it cannot collide with another's."""
    if len(name) <= max_length and re.fullmatch(pattern, name) and not _HASHED_NAME.fullmatch(name):
        return name
    return _build_hashed_name(name, max_length)


def _build_hashed_name(name: str, max_length: int) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    readable = re.sub("[^a-z0-9]+", "-", letters)[: max_length - _DIGEST_LENGTH - 2].strip("-")
    return f"{readable or 'x'}--{_compute_digest(name)}"


def _compute_digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:_DIGEST_LENGTH]

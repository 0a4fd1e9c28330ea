"""Convert values and errors between Ansible and native Python, and register secrets for masking (core 2.22+)."""

from __future__ import annotations

import contextlib
import datetime
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.vault import EncryptedString

from ...module_utils._errors import KitError, describe_crash
from ...module_utils._kubeconfig.document import get_string
from ...module_utils._kubeconfig.schema import JsonObject
from ...module_utils._limits import MAX_DEPTH

try:
    from ansible.module_utils.secrets import register_secrets
except ImportError:
    register_secrets = None

_MIN_MASKED_LENGTH = 12


def mask_secrets(secrets: Iterable[str], names: Iterable[str]) -> None:
    """Skip short secrets and substrings of `names`: masking is by substring for the run, so would corrupt names."""
    if register_secrets:
        joined_names = "\n".join(names)
        register_secrets(
            [secret for secret in secrets if len(secret) >= _MIN_MASKED_LENGTH and secret not in joined_names]
        )


def mask_users(users: list[tuple[str, JsonObject]]) -> None:
    """Mask the secrets in (name, body) pairs, as `no_log` does for a module that uses AnsibleModule."""
    secrets = (get_string(body, key) for _name, body in users for key in ("token", "password", "client-key-data"))
    mask_secrets(secrets, (name for name, _body in users))


def convert_to_native(value: Any, depth: int = 0) -> Any:
    """Convert Ansible's subclasses of built-in types, which libyaml and JSON reject, to the built-in types."""
    if isinstance(value, str):
        return str.__str__(value)
    if value is None or isinstance(value, bool):
        return value
    if depth > MAX_DEPTH:
        raise KitError(f"A value is nested more than {MAX_DEPTH} levels deep. Flatten it.")
    if isinstance(value, Mapping):
        return {_convert_key(key): convert_to_native(item, depth + 1) for key, item in value.items()}
    if isinstance(value, int):
        return int.__int__(value)
    if isinstance(value, float) and math.isfinite(value):
        return float.__float__(value)
    if isinstance(value, EncryptedString):
        return convert_to_native(str(value))
    if isinstance(value, datetime.date):  # Ansible parses an unquoted timestamp as a date
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return [convert_to_native(item, depth + 1) for item in value]
    raise KitError(
        f"A kubeconfig cannot hold a value of type {type(value).__name__}, or .inf or .nan. Give it as text."
    )


def _convert_key(key: Any) -> str:
    return str(key).lower() if isinstance(key, bool) else str(convert_to_native(key))


@contextlib.contextmanager
def as_ansible_error() -> Iterator[None]:
    try:
        yield
    except KitError as error:
        raise AnsibleError(str(error)) from None
    except AnsibleError:
        raise
    except Exception as error:
        if type(error).__module__.startswith("ansible."):  # such as the signal for an undefined variable
            raise
        raise AnsibleError(describe_crash(error)) from None

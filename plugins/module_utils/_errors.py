"""The collection's error type, and the conversion of exceptions to failed task results."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterable, Iterator

_MAX_LISTED_NAMES = 20


class KitError(Exception):
    """An error whose message names the file, the entry and the fix, and never contains a secret."""


def format_names(names: Iterable[str]) -> str:
    """Quote and join `names` for a message, truncated to `_MAX_LISTED_NAMES`."""
    quoted = [repr(name) for name in names]
    suffix = f" and {len(quoted) - _MAX_LISTED_NAMES} more" if len(quoted) > _MAX_LISTED_NAMES else ""
    return ", ".join(quoted[:_MAX_LISTED_NAMES]) + suffix if quoted else "(none)"


@contextlib.contextmanager
def prefix_errors(prefix: str) -> Iterator[None]:
    """Prepend `prefix` to a KitError, for callees that do not know which entry they process."""
    try:
        yield
    except KitError as error:
        error.args = (f"{prefix} {error}",)
        raise


def describe_crash(error: BaseException) -> str:
    """Report only the exception type and function: the message and the source lines may contain a secret."""
    location, trace = "", error.__traceback__
    while trace:
        module = trace.tb_frame.f_globals.get("__name__", "")
        if "kubeconfig" in module:
            location = f" in {'.'.join(module.split('.')[-2:])}.{trace.tb_frame.f_code.co_name}"
        trace = trace.tb_next
    return (
        f"Unexpected {type(error).__name__}{location}. The exception message is omitted because it may contain a "
        "secret. Check the task's options, and report this as a bug in kubeconfig.kit."
    )


def call_and_capture_errors(
    handler: Callable[[Any], Any], request: Any, *, reraised_types: tuple[type[Exception], ...] = ()
) -> dict[str, Any]:
    """Return `handler(request)`, or a failed result if it raises. Exceptions of `reraised_types` propagate."""
    try:
        result = handler(request)
    except reraised_types:
        raise
    except Exception as error:
        message = str(error) if isinstance(error, KitError) else describe_crash(error)
        return {"changed": False, "failed": True, "msg": message}
    return {key: value for key, value in result.items() if key != "warnings" or value}

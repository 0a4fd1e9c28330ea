"""The error types of API server requests."""

from __future__ import annotations

from .._errors import KitError


class ApiError(KitError):
    """`status` is a one-word cause. `code` is the HTTP status, or 0 if the request got no HTTP response.

    Only `unreachable` means that nothing responded. The others are `unusable`, `proxy`, `tls`, `untrusted`,
    `redirected`, `unauthorized`, `forbidden`, `unavailable` and `unsupported`.
    `reason` is that of the server's Status, such as AlreadyExists or Conflict, or empty.
    """

    def __init__(self, status: str, message: str, code: int = 0, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.reason = reason


class NameLookupError(ApiError):
    """The DNS resolver failed, so the state of the server is unknown."""


class MissingPermissionError(ApiError):
    """RBAC denies the credential these permissions, each of the form `create secrets`."""

    def __init__(self, permissions: list[str]) -> None:
        message = (
            f"The credential lacks permission to {', and to '.join(permissions)}. Grant it, or use another credential."
        )
        super().__init__("forbidden", message, 403, "Forbidden")


class SelfSubjectReviewUnavailableError(ApiError):
    """The server accepted the credential, and has no SelfSubjectReview API."""


def describe_exception(error: Exception) -> str:
    """Omits the exception's message, which may quote data that was sent or received."""
    if type(error).__name__ in ("timeout", "TimeoutError"):  # two types before Python 3.10
        return "timed out"
    if isinstance(error, EOFError):
        return "the connection was closed"
    return getattr(error, "strerror", None) or type(error).__name__

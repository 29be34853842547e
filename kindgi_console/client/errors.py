"""The client's exceptions."""

from typing import Any


class KindgiError(Exception):
    """`code` is the server's, such as `run-not-found`; `status` is None without a response."""

    family = ""

    def __init__(
        self,
        message: str,
        *,
        code: str = "",
        status: int | None = None,
        details: dict[str, Any] | None = None,
        request_id: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message, self.code, self.status = message, code or self.family, status
        self.details, self.request_id = details or {}, request_id

    @property
    def tag(self) -> str:
        """The word that the CLI shows in brackets."""
        return self.family or self.code


class SettingsError(KindgiError):
    """There is no usable address or token."""

    family = "settings"


class NetworkError(KindgiError):
    """No complete response arrived from the API."""

    family = "network"


class InvalidRequestError(KindgiError):
    family = "invalid-request"


class AuthError(KindgiError):
    """The token is not accepted (401), or may not do this (403)."""

    family = "auth"


class NotFoundError(KindgiError):
    family = "not-found"


class ConflictError(KindgiError):
    """The request conflicts with the resource's current state (409)."""


class RateLimitedError(KindgiError):
    pass


class ServerError(KindgiError):
    pass


_BY_STATUS: dict[int, type[KindgiError]] = {
    400: InvalidRequestError,
    401: AuthError,
    403: AuthError,
    404: NotFoundError,
    409: ConflictError,
    429: RateLimitedError,
}


def build_error(status: int, error: dict[str, Any]) -> KindgiError:
    error_class = _BY_STATUS.get(status, ServerError if status >= 500 else KindgiError)
    return error_class(
        str(error["message"]),
        code=str(error["code"]),
        status=status,
        details=error.get("details"),
        request_id=error.get("requestId"),
    )

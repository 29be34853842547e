"""`ApplicationError`, the type of every expected error, and its factories."""

from typing import Any
from uuid import UUID


class ApplicationError(Exception):
    """Becomes a JSON error in the API, and a form error or an error page in the console.

    `message` is a sentence for a person, with the next step. `field` is the wire name of the input
    at fault, such as `shouldCall.0.tool`.
    """

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        field: str = "",
        details: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.message = status, code, message
        self.field, self.details = field, details

    @property
    def message_with_field(self) -> str:
        """`message` prefixed with `field`, for display outside a form."""
        return f"{self.field}: {self.message}" if self.field else self.message


def invalid_input_error(field: str, message: str, code: str = "bad-input") -> ApplicationError:
    """The API puts the field's name before the message; a form shows it beside the field."""
    return ApplicationError(400, code, message, field=field)


def not_found_error(resource_name: str) -> ApplicationError:
    """`resource_name` is the user-facing term, such as "corrector group"."""
    message = f"There is no such {resource_name}, or you don't have access to it."
    return ApplicationError(404, f"{resource_name.replace(' ', '-')}-not-found", message)


def server_busy_error() -> ApplicationError:
    """The request had no effect, so it is safe to repeat."""
    return ApplicationError(503, "server-busy", "The server is busy. Try again in a few seconds.")


def parse_id(value: str | UUID, resource_name: str) -> UUID:
    """Raise the 404 error of `resource_name` if `value` is not a UUID."""
    try:
        return value if isinstance(value, UUID) else UUID(value)
    except ValueError:
        raise not_found_error(resource_name) from None

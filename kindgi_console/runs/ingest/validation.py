"""Validators for a record's untrusted fields. Each error names the `field`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from kindgi_console.core import jsonvalue
from kindgi_console.core.exceptions import ApplicationError, invalid_input_error

MAX_NAME_LENGTH = 200


def validate_object(value: Any, field: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise invalid_input_error(field, "This must be a JSON object.")
    return value


def validate_list(value: Any, field: str) -> list[Any]:
    """Null is an empty list, as SDKs write it."""
    if value is not None and not isinstance(value, list):
        raise invalid_input_error(field, "This must be a list.")
    return value or []


def validate_string(value: Any, field: str) -> str:
    """Null is empty text."""
    if value is not None and not isinstance(value, str):
        raise invalid_input_error(field, "This must be text.")
    return value or ""


def validate_identifier(value: Any, field: str, max_length: int = MAX_NAME_LENGTH) -> str:
    """An id or a version, as a string or an integer."""
    identifier = str(value) if type(value) is int else validate_string(value, field)
    if len(identifier) > max_length:
        raise invalid_input_error(field, f"Use at most {max_length:,} characters.")
    return identifier


def validate_name(value: Any, field: str) -> str:
    if name := validate_identifier(value, field).strip():
        return name
    raise invalid_input_error(field, "This is required.")


def describe_json_error(error: jsonvalue.InvalidJsonError) -> str:
    if isinstance(error, jsonvalue.TooManyValuesError):
        return f"This is too large: {error}, counting JSON inside its strings."
    return f"This is not valid JSON: {error}."


def read_elements[T](value: Any, field: str, read_element: Callable[[Any], T]) -> list[T]:
    """Apply `read_element` to each element of the list `value`. An error names its index."""
    elements = validate_list(value, field)
    results: list[T] = []
    try:
        for element in elements:
            results.append(read_element(element))
    except ApplicationError as error:
        raise prefix_error_field(error, field, len(results)) from None
    return results


@contextmanager
def prefix_errors(prefix: str) -> Iterator[None]:
    """Prepend `prefix` to the field path of an `ApplicationError` that the block raises."""
    try:
        yield
    except ApplicationError as error:
        raise prefix_error_field(error, prefix) from None


def prefix_error_field(error: ApplicationError, *segments: str | int) -> ApplicationError:
    """A copy of `error` whose field path is prefixed with `segments`."""
    field = ".".join(map(str, (*segments, error.field))).rstrip(".")
    return invalid_input_error(field, error.message)

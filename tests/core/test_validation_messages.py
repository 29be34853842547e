"""Every error that an input schema can raise has a message of our own."""

from contextlib import suppress

import pytest
from django.urls import get_resolver
from pydantic import ValidationError

from corrections.improve.schemas import Budget, ScheduleOptions
from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.core.schemas import (
    ERROR_MESSAGES,
    InputSchema,
    convert_validation_error,
    parse_input,
)

SCALARS = [
    *(None, True, -(10**30), -1, 0, 1.5, 10**30, 1e300, float("inf"), float("nan")),
    *("", "x", "1.5", "\ud800", "9" * 5000, "x" * 1_000_001),
]
VALUES = [*SCALARS, [], {}, {"x": 1}, [[]], [{}], ["x"] * 1001, *([value] for value in SCALARS)]


def find_subclasses(base):
    for subclass in base.__subclasses__():
        yield subclass
        yield from find_subclasses(subclass)


def collect_errors(schema):
    for name, field in schema.model_fields.items():
        for value in VALUES:
            # Forms validate with strict=False. Query parameters are never anything but text.
            for strict in (None, False):
                try:
                    with suppress(ApplicationError, TypeError, AttributeError):
                        schema.model_validate({field.alias or name: value}, strict=strict)
                except ValidationError as error:
                    yield from error.errors(include_url=False, include_input=False)


def test_every_error_of_every_schema_has_a_message():
    assert get_resolver().url_patterns  # Imports every module that defines a schema.
    schemas = set(find_subclasses(InputSchema))
    errors = {
        (error["type"], error["msg"]): error
        for schema in schemas
        for error in collect_errors(schema)
    }
    error_types = {error_type for error_type, _ in errors}
    assert len(schemas) > 50 and len(error_types) > 15
    assert error_types - ERROR_MESSAGES.keys() == set()
    for error in errors.values():
        message = convert_validation_error(error).message
        assert message.endswith(".") and "Input should" not in message, error


@pytest.mark.parametrize(
    ("schema", "data", "expected"),
    [
        (ScheduleOptions, {"corrections": 10_001}, "corrections: Use 10,000 or less."),
        (ScheduleOptions, {"corrections": "5"}, "corrections: Use a whole number."),
        (Budget, {"maxCostUsd": 0}, "maxCostUsd: Use 0.01 or more."),
        (Budget, {"maxCostUsd": 1e6}, "maxCostUsd: Use 100,000 or less."),
    ],
)
def test_a_message_names_the_field_and_the_limit(schema, data, expected):
    with pytest.raises(ApplicationError) as raised:
        parse_input(schema, data)
    assert raised.value.message_with_field == expected


def test_an_unknown_error_type_hides_the_validators_text():
    error = {"type": "url_scheme", "loc": ("link",), "msg": "URL scheme should be 'http'"}
    assert convert_validation_error(error).message_with_field == "link: This value is not valid."

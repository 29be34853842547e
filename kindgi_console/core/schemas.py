"""Input validation. The API and the console's forms parse into the same classes."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, ClassVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel

from kindgi_console.core.clock import format_timestamp, parse_timestamp
from kindgi_console.core.exceptions import ApplicationError, invalid_input_error


def _remove_null_types(schema: dict[str, Any], model: Any) -> None:
    for name, field in schema.get("properties", {}).items():
        if field.get("default", "") is None:
            del field["default"]
        if name not in model.nullable and {"type": "null"} in field.get("anyOf", ()):
            field["anyOf"].remove({"type": "null"})
            if len(field["anyOf"]) == 1:
                field.update(field.pop("anyOf")[0])


class InputSchema(BaseModel):
    """Fields are snake_case here and camelCase on the wire. Unknown keys are ignored."""

    model_config = ConfigDict(
        alias_generator=to_camel, json_schema_extra=_remove_null_types, defer_build=True
    )
    nullable: ClassVar[tuple[str, ...]] = ()


class BodySchema(InputSchema):
    """A JSON body. `None` means "left out": a null is refused unless `nullable` names its key.

    Booleans and numbers need pydantic's strict types, or "true" and "1" would be accepted.
    """

    @model_validator(mode="before")
    @classmethod
    def _reject_nulls(cls, data: Any) -> Any:
        if isinstance(data, dict) and None in data.values():
            for field in cls.model_fields.values():
                if data.get(field.alias, "") is None and field.alias not in cls.nullable:
                    raise invalid_input_error(
                        str(field.alias), "Leave it out instead of sending null."
                    )
        return data


class StrictBodySchema(BodySchema):
    """A body whose unknown keys are refused by name."""

    model_config = ConfigDict(extra="forbid")


def _validate_timestamp(value: Any) -> datetime:
    return value if isinstance(value, datetime) else parse_timestamp(str(value))


def _split_commas(values: Any) -> list[str]:
    raw_values = [values] if isinstance(values, str) else values
    return [part.strip() for value in raw_values for part in value.split(",")]


Timestamp = Annotated[
    datetime,
    PlainValidator(_validate_timestamp),
    PlainSerializer(format_timestamp, when_used="json"),
    WithJsonSchema({"type": "string", "anyOf": [{"format": "date-time"}, {"format": "date"}]}),
]
# For a query parameter that repeats or takes commas: `Annotated[list[X], CommaSeparated]`.
CommaSeparated = BeforeValidator(_split_commas)


def parse_input[M: BaseModel](model: type[M], data: Any) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise convert_validation_error(error.errors()[0]) from None


_ERROR_TYPES_BY_MESSAGE = {
    "This is required.": ["missing"],
    "There is no such field.": ["extra_forbidden", "invalid_key"],
    "This must be text.": ["string_type"],
    "This text has an invalid Unicode character.": ["string_unicode"],
    "Use at most {max_length} characters.": ["string_too_long"],
    "Use at least {min_length} characters.": ["string_too_short"],
    "At most {max_length} entries are allowed.": ["too_long"],
    "Give at least {min_length}.": ["too_short"],
    "Use {expected}.": ["literal_error", "enum"],
    "This must be a UUID.": ["uuid_parsing", "uuid_type"],
    "This must be a JSON object.": ["model_type", "model_attributes_type", "dict_type"],
    "This must be a list.": ["list_type", "tuple_type", "set_type"],
    "Use true or false.": ["bool_type", "bool_parsing"],
    "Use a whole number.": ["int_type", "int_parsing", "int_from_float"],
    "This number is too large.": ["int_parsing_size"],
    "Use a number.": ["float_type", "float_parsing", "finite_number"],
    "Use a number above {gt}.": ["greater_than"],
    "Use {ge} or more.": ["greater_than_equal"],
    "Use a number below {lt}.": ["less_than"],
    "Use {le} or less.": ["less_than_equal"],
    "This is nested too deeply.": ["recursion_loop", "recursion_depth_exceeded"],
    "{error}": ["value_error"],
}
# By pydantic error type. Placeholders are keys of the error's `ctx`.
ERROR_MESSAGES = {
    error_type: template
    for template, error_types in _ERROR_TYPES_BY_MESSAGE.items()
    for error_type in error_types
}


def _format_limit(value: Any) -> Any:
    return f"{value:,}".removesuffix(".0") if isinstance(value, int | float) else value


def convert_validation_error(error: Mapping[str, Any], prefix_length: int = 0) -> ApplicationError:
    """Convert a pydantic error. Its own `msg` is never shown."""
    context = {name: _format_limit(value) for name, value in error.get("ctx", {}).items()}
    template = ERROR_MESSAGES.get(error["type"], "This value is not valid.")
    if error["type"] == "string_too_short" and context["min_length"] == "1":
        template = "This can't be empty."
    field = ".".join(map(str, error["loc"][prefix_length:])) or "body"
    return invalid_input_error(field, template.format(**context))

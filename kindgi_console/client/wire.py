"""Serialize Python arguments to the API's wire format."""

from collections.abc import Mapping
from datetime import date
from enum import Enum
from typing import Any, TypedDict
from urllib.parse import quote
from uuid import UUID

Id = str | UUID
# An ISO time with a zone, an aware datetime, or a date, which means midnight UTC.
Time = str | date


class Clear(Enum):
    """`None` leaves a field as it is; `CLEAR` unsets it."""

    CLEAR = "clear"


CLEAR = Clear.CLEAR


class Paging(TypedDict, total=False):
    limit: int | None
    cursor: str | None


def serialize_fields(**fields: Any) -> dict[str, Any]:
    """Return the `fields` that are not None, with camelCase names. `CLEAR` becomes None."""
    return {
        to_camel_case(name): None if value is CLEAR else value
        for name, value in fields.items()
        if value is not None
    }


def to_camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))


def validate_field_names(fields: Mapping[str, Any], shape: Any) -> dict[str, Any]:
    """Reject names that `shape` does not declare. The server would ignore a misspelt filter."""
    if unknown := fields.keys() - shape.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return dict(fields)


def build_project_scope(project_id: Id | None) -> dict[str, Any]:
    return {} if project_id is None else {"scopeKind": "project", "scopeId": project_id}


def build_path(*segments: Id) -> str:
    """Ids are escaped, dots too, so that no id can name another route."""
    escaped = (quote(str(segment), safe="") for segment in segments)
    return "/".join(
        segment if segment.strip(".") else segment.replace(".", "%2E") for segment in escaped
    )

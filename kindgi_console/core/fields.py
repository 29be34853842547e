"""Shared model fields, lookups, managers and base classes."""

import uuid
from typing import Any

from django.db import models

from kindgi_console.core import clock, jsonvalue


class JsonTextField(models.Field):
    """JSON stored as text, which preserves key order and numeric precision on both databases."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else jsonvalue.load_stored(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else jsonvalue.dumps(value)

    def value_to_string(self, obj: models.Model) -> str:
        """For `dumpdata`. As text, so that no serializer rounds a number."""
        return jsonvalue.dumps(self.value_from_object(obj))

    def to_python(self, value: Any) -> Any:
        """For `loaddata`."""
        return jsonvalue.load_stored(value) if isinstance(value, str) else value


@models.CharField.register_lookup
class NotEqual(models.Lookup):
    """`status__ne=`, for conditions that are kept as a dict, where `exclude` can't be used."""

    lookup_name = "ne"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        column, lhs_params = self.process_lhs(compiler, connection)
        value, rhs_params = self.process_rhs(compiler, connection)
        return f"{column} <> {value}", (*lhs_params, *rhs_params)


class PaginatedModel(models.Model):
    """A keyset-paginated model. `id` is the public id; `row` breaks ties in insertion order."""

    row = models.BigAutoField(primary_key=True)
    id = models.UUIDField(unique=True, default=uuid.uuid4)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        abstract = True


class DeferredSearchTextManager[M: models.Model](models.Manager[M]):
    """Defers `search_text`, which is used only in SQL."""

    def get_queryset(self) -> models.QuerySet[M]:
        return super().get_queryset().defer("search_text")

from collections.abc import Iterator
from datetime import datetime
from itertools import batched
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model, QuerySet


def get_connection() -> Any:
    """Return this thread's connection. `django.db.connection` repeats the lookup per attribute."""
    return connections[DEFAULT_DB_ALIAS]


def adapt_parameter(value: Any, db: Any) -> Any:
    """Adapt a UUID, datetime, string or number for use as a SQL parameter."""
    if isinstance(value, UUID):
        return value if db.features.has_native_uuid_field else value.hex
    return db.ops.adapt_datetimefield_value(value) if isinstance(value, datetime) else value


def iterate_in_chunks[M: Model](queryset: QuerySet[M], chunk_size: int) -> Iterator[M]:
    """For large rows. Without server-side cursors, `QuerySet.iterator` fetches all at once."""
    for keys in batched(queryset.values_list("pk", flat=True), chunk_size, strict=False):
        yield from queryset.filter(pk__in=keys)

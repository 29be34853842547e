"""Inserts with cached SQL, for run intake and for saving a correction.

The ORM builds an INSERT value by value, which is about a quarter of the time that a save takes.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache, lru_cache
from itertools import chain
from operator import itemgetter
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, models

from kindgi_console.core.connections import adapt_parameter, get_connection
from kindgi_console.core.fields import JsonTextField

_UNCONVERTED_FIELD_TYPES = (
    models.CharField,
    models.TextField,
    models.IntegerField,
    models.BooleanField,
)
# Rows in a statement on SQLite. There are few sizes, because each connection keeps every
# statement that it has run in memory, with its last values.
_BATCH_SIZES = (100, 50, 20, 10, 5, 2, 1)
_NEXT_KEYS_SQL = (
    "SELECT array_agg(nextval(sequence)) FROM"
    " CAST(pg_get_serial_sequence(%s, %s) AS regclass) AS sequence, generate_series(1, %s)"
)


def bulk_insert(rows: Sequence[models.Model]) -> None:
    """Insert new rows of one model with an automatic key, and set that on each."""
    if rows:
        _get_table_writer(type(rows[0])).insert_rows(rows)


class _TableWriter:
    def __init__(self, model: type[models.Model]) -> None:
        quote, meta = get_connection().ops.quote_name, model._meta
        self.name, self.key = quote(meta.db_table), meta.pk
        fields: list[Any] = [field for field in meta.concrete_fields if not field.primary_key]
        self.columns = {field.attname: quote(field.column) for field in [meta.pk, *fields]}
        self.converters = {field.attname: _get_converter(field) for field in [meta.pk, *fields]}
        names = [field.attname for field in fields]
        self.column_count, self.get_values = len(names), itemgetter(*names)
        self.converters_by_index = [
            (index, converter)
            for index, name in enumerate(names)
            if (converter := self.converters[name])
        ]
        self.column_list = ", ".join(self.columns[name] for name in names)

    def insert_rows(self, rows: Sequence[models.Model]) -> None:
        db = get_connection()
        values = list(chain.from_iterable(map(self.get_values, map(vars, rows))))
        for column, convert in self.converters_by_index:
            # A batch shares one object for its time, and one for its project's id.
            previous_value = converted_value = None
            for index in range(column, len(values), self.column_count):
                if (value := values[index]) is not previous_value:
                    previous_value, converted_value = value, convert(value, db)
                values[index] = converted_value
        with db.cursor() as cursor, db.wrap_database_errors:
            insert_values = (
                self._insert_on_sqlite if db.vendor == "sqlite" else self._insert_on_postgresql
            )
            keys = insert_values(cursor, values, len(rows))
        name = self.key.attname
        for row, key in zip(rows, keys, strict=True):
            vars(row)[name], row._state.adding, row._state.db = key, False, DEFAULT_DB_ALIAS

    def _build_insert_sql(self, count: int) -> str:
        placeholders = _build_placeholders(count, self.column_count)
        return f"INSERT INTO {self.name} ({self.column_list}) VALUES {placeholders}"

    def _insert_on_sqlite(self, cursor: Any, values: list[Any], count: int) -> list[int]:
        """The driver releases the GIL for each statement, and for each returned row."""
        keys: list[int] = []
        for size in _BATCH_SIZES:
            while (inserted_count := len(keys)) + size <= count:
                batch_values = values[
                    inserted_count * self.column_count : (inserted_count + size) * self.column_count
                ]
                cursor.execute(self._build_insert_sql(size), batch_values)
                keys += range(cursor.lastrowid + 1 - size, cursor.lastrowid + 1)
        return keys

    def _insert_on_postgresql(self, cursor: Any, values: list[Any], count: int) -> list[int]:
        key = self.columns[self.key.attname]
        if count == 1:
            cursor.execute(f"{self._build_insert_sql(1)} RETURNING {key}", values)
            return list(cursor.fetchone())
        cursor.execute(_NEXT_KEYS_SQL, [self.name, self.key.column, count])
        keys = sorted(cursor.fetchone()[0])
        with cursor.copy(f"COPY {self.name} ({key}, {self.column_list}) FROM STDIN") as copy:
            for index, row_key in enumerate(keys):
                copy.write_row(
                    [row_key, *values[index * self.column_count : (index + 1) * self.column_count]]
                )
        return keys


def _get_converter(field: Any) -> Callable[[Any, Any], Any] | None:
    target_field = field.target_field if field.is_relation else field
    if isinstance(target_field, _UNCONVERTED_FIELD_TYPES):
        return None
    if isinstance(target_field, JsonTextField):
        return lambda value, _: target_field.get_prep_value(value)
    prepare = target_field.get_db_prep_save
    return lambda value, db: (adapt_parameter if type(value) in (UUID, datetime) else prepare)(
        value, db
    )


_get_table_writer = cache(_TableWriter)


@lru_cache(32)
def _build_placeholders(row_count: int, column_count: int) -> str:
    return ", ".join([f"({', '.join(['%s'] * column_count)})"] * row_count)

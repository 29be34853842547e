"""Counter tables: per-project totals, updated in the transaction of the change that they count."""

from collections.abc import Mapping
from itertools import batched
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import Model

# Values by key. A key has one value per key field, with JSON already encoded as text.
Counts = Mapping[tuple[Any, ...], int]
_BATCH_SIZE = 1000


class CounterTable:
    """Writes `model`, which has `project`, `count`, `key_fields` and one unique constraint.

    Both methods require a `write_transaction`.
    """

    def __init__(self, model: type[Model], *key_fields: str) -> None:
        meta: Any = model._meta
        self._manager = model._default_manager
        self._key_fields = [meta.get_field(name) for name in key_fields]
        columns, unique_columns = (
            ", ".join(f'"{meta.get_field(name).column}"' for name in names)
            for names in (("project", *key_fields, "count"), meta.constraints[0].fields)
        )
        # The ORM's upsert can only overwrite `count`; it can't add to it.
        self._upsert_sql = (
            f"INSERT INTO {meta.db_table} ({columns}) VALUES {{}} ON CONFLICT ({unique_columns})"
            f" DO UPDATE SET count = {meta.db_table}.count + excluded.count"
        )
        self._row_sql = f"({', '.join(['%s'] * (len(key_fields) + 2))})"

    def add_deltas(self, project_id: UUID, deltas: Counts) -> None:
        rows = [(project_id.hex, *key, delta) for key, delta in deltas.items() if delta]
        for batch in batched(rows, _BATCH_SIZE, strict=False):
            statement = self._upsert_sql.format(", ".join([self._row_sql] * len(batch)))
            with connection.cursor() as cursor:
                cursor.execute(statement, [value for row in batch for value in row])

    def replace_counts(self, project_id: UUID, expected: Counts) -> int:
        """Make the project's counters equal `expected`, and return how many differed.

        Correct rows keep their primary keys, by which `purge_backups` matches a backup's rows.
        """
        deltas, obsolete_keys = dict(expected), []
        for row in self._manager.filter(project=project_id).values():
            key = tuple(field.get_prep_value(row[field.name]) for field in self._key_fields)
            if expected.get(key):
                deltas[key] -= row["count"]
            elif row["count"]:
                obsolete_keys.append(row["id"])
        for batch in batched(obsolete_keys, _BATCH_SIZE, strict=False):
            self._manager.filter(pk__in=batch).delete()
        self.add_deltas(project_id, deltas)
        return len(obsolete_keys) + sum(map(bool, deltas.values()))

"""Settings and statistics for each database's query planner.

SQLite gets fixed statistics, written to `sqlite_stat1` as its documentation allows. Those of
ANALYZE are averages per value, so a filter on a rare status would scan a project's whole list.
"""

from collections.abc import Iterator
from typing import Any

from django.db import connections, models

_ROW_COUNT = 10**9
# How far one value narrows a list. They rank the indexes: a filter that may match very few rows
# must win over one that seldom does.
_CARDINALITY = {"project": 30, "status": 30, "state": 30, "sorted_to": 10, "subject_id": 100}
_DEFAULT_CARDINALITY, _PARTIAL_INDEX_DIVISOR, _UNUSED_COLUMN_PENALTY = 10_000, 10, 1.2


def disable_jit(connection: Any, **_: object) -> None:
    """PostgreSQL compiles a query that looks costly, which takes longer than ours do to run."""
    if connection.vendor == "postgresql":
        connection.connection.execute("SET jit = off")


def create_planner_statistics(app_config: Any, using: str) -> None:
    database = connections[using]
    if database.vendor == "sqlite":
        _write_sqlite_statistics(app_config, database)
    else:
        _create_extended_statistics(app_config, database)


def _create_extended_statistics(app_config: Any, database: Any) -> None:
    """PostgreSQL takes columns to be independent, so it would read a whole list in search of two
    common values that never meet."""
    tables = database.introspection.table_names()
    for model in app_config.get_models():
        meta = model._meta
        names = {name for index in meta.indexes for name in index.fields if name in _CARDINALITY}
        if len(names) > 1 and meta.db_table in tables:
            columns = ", ".join(meta.get_field(name).column for name in sorted(names))
            with database.cursor() as cursor:
                cursor.execute(
                    f"CREATE STATISTICS IF NOT EXISTS {meta.db_table}_together (mcv)"
                    f" ON {columns} FROM {meta.db_table}"
                )


def _write_sqlite_statistics(app_config: Any, database: Any) -> None:
    expected = {line for model in app_config.get_models() for line in _estimate_statistics(model)}
    with database.cursor() as cursor:
        cursor.execute("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_stat1'")
        if not cursor.fetchone():
            cursor.execute("ANALYZE sqlite_master")
        cursor.execute("SELECT tbl, idx, stat FROM sqlite_stat1")
        tables = {table for table, *_ in expected}
        if {line for line in cursor.fetchall() if line[0] in tables} != expected:
            cursor.executemany("DELETE FROM sqlite_stat1 WHERE tbl = %s", [[t] for t in tables])
            cursor.executemany("INSERT INTO sqlite_stat1 VALUES (%s, %s, %s)", list(expected))
            # This measures nothing; it makes the connection read them again.
            cursor.execute("ANALYZE sqlite_master")


def _estimate_statistics(model: type[models.Model]) -> Iterator[tuple[str, str | None, str]]:
    """For each index: its rows, then how many share a value of its first one, two... columns."""
    yield model._meta.db_table, None, str(_ROW_COUNT)
    for index in model._meta.indexes:
        rows = [_ROW_COUNT // _PARTIAL_INDEX_DIVISOR if _is_selective_index(index) else _ROW_COUNT]
        for name in index.fields:
            rows.append(max(1, rows[-1] // _CARDINALITY.get(name, _DEFAULT_CARDINALITY)))
        # An index with unused columns is in the wrong order, so it must lose a tie.
        rows[1:] = [
            int(n * _UNUSED_COLUMN_PENALTY ** (len(rows) - at)) for at, n in enumerate(rows[1:], 2)
        ]
        yield model._meta.db_table, index.name, " ".join([*map(str, rows), "noskipscan"])


def _is_selective_index(index: models.Index) -> bool:
    """A condition such as "not erased", which is `field=None`, holds for nearly every row."""
    terms = index.condition.children if index.condition else []
    return any(not isinstance(term, tuple) or term[1] is not None for term in terms)

"""Background maintenance of the search indexes, so that a write does not wait for them.

SQLite's index holds the rows up to a watermark, and a search scans the later rows. PostgreSQL's has
its own pending list.
"""

import time
from contextlib import nullcontext
from typing import Any

from django.apps import apps
from django.db import connection
from django.db.models import Model

from kindgi_console.core.search.indexes import format_sql, get_searchable_models
from kindgi_console.core.transactions import indexing_lock, write_transaction

# The limits of one SQLite transaction, which blocks other writes.
_BATCH_ROWS, _BATCH_CHARACTERS, _MERGE_PAGES = 400, 150_000, 300
_MERGES_PER_BATCH, _MAX_BACKLOG_ROWS = 5, 500
_MAX_REBUILD_PAGES, _MAX_PURGE_COUNT = 8000, 500
# PostgreSQL's pending list is full at 512 pages.
_BUSY_PAGES, _BUSY_SECONDS = 64, 15
_next_flush_times: dict[type[Model], float] = {}

_BATCH_END = """SELECT max(key) FROM (
    SELECT key, sum(size) OVER (ORDER BY key) - size AS preceding_size FROM (
        SELECT {key} AS key, length(search_text) AS size FROM {table}
        WHERE {key} > {watermark} ORDER BY key LIMIT %s)
    ) WHERE preceding_size < %s"""
_INDEX_BATCH = """INSERT INTO {index} (rowid, search_text) SELECT {key}, search_text FROM {table}
    WHERE {key} > {watermark} AND {key} <= %s ORDER BY {key}"""
_ROW_AFTER_WATERMARK = "SELECT 1 FROM {table} WHERE {key} > {watermark} LIMIT 1 OFFSET %s"
_FTS_COMMAND = "INSERT INTO {index} ({index}, rank) VALUES (%s, %s)"


def index_pending_rows() -> bool:
    """Index one batch for each model. Return True if there may be more work."""
    update_index = _update_sqlite_index if connection.vendor == "sqlite" else _flush_pending_lists
    return sum(map(update_index, get_searchable_models(apps.get_models()))) > 0


def merge_changes() -> None:
    """Call it between the transactions of a bulk change, or SQLite merges inside one of them."""
    if connection.vendor == "sqlite":
        for model in get_searchable_models(apps.get_models()):
            _finish_merges(model, min_segments=4)


def purge_indexes() -> None:
    """Remove the trigrams of deleted text, which SQLite keeps until the whole index is merged.

    FTS5's `secure-delete` option would block writes for tens of milliseconds per deleted row.
    """
    if connection.vendor == "sqlite":
        for model in get_searchable_models(apps.get_models()):
            # This leaves at most one segment per level. If all were on one level, the full merge
            # would be an ordinary one, which can keep delete markers.
            _finish_merges(model, min_segments=2)
            _start_purge(model)
            # With the default minimum, two or three new segments would stop the merge early.
            _finish_merges(model, min_segments=2)


def _execute_sql(model: type[Model], statement: str, *parameters: Any) -> Any:
    """Return the first value of the result, or None."""
    with connection.cursor() as cursor:
        cursor.execute(format_sql(statement, model), parameters)
        return row[0] if (row := cursor.fetchone()) else None


def _update_sqlite_index(model: type[Model]) -> bool:
    has_backlog = _execute_sql(model, _ROW_AFTER_WATERMARK, _MAX_BACKLOG_ROWS)
    with indexing_lock if has_backlog else nullcontext():
        has_indexed = _index_batch(model)
        return all(_merge_segments(model) for _ in range(_MERGES_PER_BATCH)) or has_indexed


def _index_batch(model: type[Model]) -> bool:
    if not _execute_sql(model, _ROW_AFTER_WATERMARK, 0):
        return False
    with write_transaction():
        if last_key := _execute_sql(model, _BATCH_END, _BATCH_ROWS, _BATCH_CHARACTERS):
            _execute_sql(model, _INDEX_BATCH, last_key)
            _execute_sql(model, "UPDATE {index}_mark SET up_to = %s", last_key)
    return True


def _merge_segments(model: type[Model], min_segments: int = 4) -> bool:
    """Return True if it merged anything, which FTS5 reports as two or more changes."""
    with write_transaction():
        if (
            _execute_sql(model, "SELECT v FROM {index}_config WHERE k = 'usermerge'")
            != min_segments
        ):
            _execute_sql(model, _FTS_COMMAND, "usermerge", min_segments)
        initial_changes = _execute_sql(model, "SELECT total_changes()")
        _execute_sql(model, _FTS_COMMAND, "merge", _MERGE_PAGES)
        return bool(_execute_sql(model, "SELECT total_changes()") - initial_changes >= 2)


def _finish_merges(model: type[Model], min_segments: int) -> None:
    while _merge_segments(model, min_segments=min_segments):
        pass


def _start_purge(model: type[Model]) -> None:
    """Start a merge of the whole index, or empty it for `index_pending_rows` to rebuild.

    Merging a small index can keep its delete markers, which contain trigrams. SQLite 3.40 also
    reports an index as corrupt after about 1,000 full merges.
    """
    is_large = _execute_sql(
        model, "SELECT 1 FROM {index}_data LIMIT 1 OFFSET %s", _MAX_REBUILD_PAGES
    )
    with write_transaction():
        if (
            is_large
            and _execute_sql(model, "SELECT purge_count FROM {index}_mark") < _MAX_PURGE_COUNT
        ):
            _execute_sql(model, "UPDATE {index}_mark SET purge_count = purge_count + 1")
            # Add a segment, because FTS5 does not rewrite an index that has only one.
            _execute_sql(model, "INSERT INTO {index} (rowid, search_text) VALUES (0, '   ')")
            _execute_sql(
                model,
                "INSERT INTO {index} ({index}, rowid, search_text) VALUES ('delete', 0, '   ')",
            )
            _execute_sql(model, _FTS_COMMAND, "merge", -_MERGE_PAGES)
        else:
            _execute_sql(model, "INSERT INTO {index} ({index}) VALUES ('delete-all')")
            _execute_sql(model, "UPDATE {index}_mark SET up_to = 0, purge_count = 0")


def _flush_pending_lists(model: type[Model]) -> bool:
    """Every search reads these lists. A large import flushes them itself, and a second busy
    process would delay saves."""
    statement = "SELECT gin_clean_pending_list('{index}') + gin_clean_pending_list('{index}_wide')"
    is_due = time.monotonic() >= _next_flush_times.get(model, 0)
    if is_due and _execute_sql(model, statement) > _BUSY_PAGES:
        _next_flush_times[model] = time.monotonic() + _BUSY_SECONDS
    return False

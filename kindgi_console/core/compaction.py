"""Removes deleted text from SQLite's database file and write-ahead log.

`secure_delete` overwrites a deleted row, but not the stale copy that a page split may have left in
a page's unused space. Only VACUUM removes that, and it blocks writers while it runs.
"""

import logging

from django.db import OperationalError, connection

from kindgi_console.core.transactions import sqlite_write_lock

logger = logging.getLogger(__name__)

# VACUUM takes about a CPU second at this size. A larger database is vacuumed at night.
MAX_ONLINE_VACUUM_BYTES = 128 * 2**20
# Values of `PRAGMA user_version`. The first release left it at 0, and did not set `secure_delete`.
_VACUUM_PENDING, _VACUUMED = 0, 1


def purge_database_files(*, defer_if_large: bool) -> bool:
    """Return False if a long read, such as a backup, prevents it for now.

    With `defer_if_large`, a database over MAX_ONLINE_VACUUM_BYTES is left to `vacuum_if_pending`.
    """
    # VACUUM can't run in a transaction, and only tests run jobs in one.
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return True
    # First, so that retrying beside a long read does not add a copy of the database to the log.
    if not _truncate_wal():
        return False
    if _run_pragma("page_count") * _run_pragma("page_size") <= MAX_ONLINE_VACUUM_BYTES:
        _run_vacuum()
    elif defer_if_large:
        with sqlite_write_lock():
            _run_pragma(f"user_version={_VACUUM_PENDING}")
    return _truncate_wal()


def is_vacuum_pending() -> bool:
    return connection.vendor == "sqlite" and _run_pragma("user_version") == _VACUUM_PENDING


def vacuum_if_pending() -> None:
    """Call it before the server accepts requests, or when few people use it."""
    if is_vacuum_pending():
        try:
            _run_vacuum()
            _truncate_wal()
        except OperationalError as error:
            logger.error("VACUUM failed, and will be retried at the next start: %s", error)
        connection.close()


def _run_vacuum() -> None:
    # With the configured value, VACUUM would build its copy of the database in memory.
    temp_store = _run_pragma("temp_store")
    _run_pragma("temp_store=FILE")
    try:
        with sqlite_write_lock(), connection.cursor() as cursor:
            cursor.execute("VACUUM")
            _run_pragma(f"user_version={_VACUUMED}")
    finally:
        _run_pragma(f"temp_store={temp_store}")


def _truncate_wal() -> bool:
    """Writers are blocked while this waits for readers, so the timeout is short."""
    _run_pragma("wal_checkpoint(PASSIVE)")
    busy_timeout = _run_pragma("busy_timeout")
    _run_pragma("busy_timeout=200")
    try:
        with sqlite_write_lock():
            is_busy = _run_pragma("wal_checkpoint(TRUNCATE)")
    finally:
        _run_pragma(f"busy_timeout={busy_timeout}")
    return not is_busy


def _run_pragma(pragma: str) -> int:
    """Return the first value of its result, or 0 if it has none."""
    with connection.cursor() as cursor:
        row = cursor.execute(f"PRAGMA {pragma}").fetchone()
    return row[0] if row else 0

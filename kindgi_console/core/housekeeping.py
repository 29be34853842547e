"""Search indexing and WAL checkpoints, run on a background thread instead of inside writes.

They need no job: the pending work is visible in the database, and delaying it is harmless.
The driver releases the GIL, so an import reads its next batch concurrently.
"""

import logging
import threading
import time
from collections.abc import Callable

from django.db import connection, transaction

from kindgi_console.core.compaction import vacuum_if_pending
from kindgi_console.core.search import indexing
from kindgi_console.core.transactions import sqlite_write_lock

logger = logging.getLogger(__name__)

_POLL_SECONDS, _CHECKPOINT_SECONDS = 1.0, 0.25
_MAX_WAL_PAGES = 1000
_wake_event = threading.Event()
_LOCAL_TASK_SECONDS, _LOCAL_TASK_RETRY_SECONDS = 3, 60
_local_tasks: list[Callable[[], None]] = []


def register_local_task(task: Callable[[], None]) -> None:
    """Every server calls `task` every few seconds, whereas a job runs on only one of them."""
    _local_tasks.append(task)


def start_housekeeping() -> None:
    """Call it before the server accepts requests."""
    vacuum_if_pending()
    threading.Thread(target=_run_housekeeping_loop, name="housekeeping", daemon=True).start()
    for task in _local_tasks:
        threading.Thread(target=_poll_task, args=[task], name=task.__name__, daemon=True).start()


def _poll_task(task: Callable[[], None]) -> None:
    while True:
        try:
            task()
        except Exception:
            logger.exception("The task %s failed", task.__name__)
            connection.close()
            time.sleep(_LOCAL_TASK_RETRY_SECONDS)
        time.sleep(_LOCAL_TASK_SECONDS)


def schedule_indexing() -> None:
    """SQLite indexes best between an import's writes, and PostgreSQL many batches at a time."""
    if connection.vendor == "sqlite":
        transaction.on_commit(_wake_event.set)


def _run_housekeeping_loop() -> None:
    has_pending_rows, last_checkpoint_time = False, time.monotonic()
    while True:
        if not has_pending_rows:
            _wake_event.wait(_POLL_SECONDS)
        _wake_event.clear()
        try:
            is_sqlite = connection.vendor == "sqlite"
            if is_sqlite:
                # On this thread's connection only: a step lost in a power failure is repeated.
                connection.cursor().execute("PRAGMA synchronous=NORMAL")
            has_pending_rows = indexing.index_pending_rows()
            if is_sqlite and time.monotonic() - last_checkpoint_time > _CHECKPOINT_SECONDS:
                _checkpoint_wal()
                last_checkpoint_time = time.monotonic()
        except Exception:
            logger.exception("Database housekeeping failed")
            connection.close()
            time.sleep(_POLL_SECONDS)


def _checkpoint_wal() -> None:
    """Checkpoint here, because an automatic checkpoint runs inside a write and blocks others."""
    with connection.cursor() as cursor:
        _, wal_page_count, checkpointed_count = cursor.execute("PRAGMA wal_checkpoint").fetchone()
        # The WAL resets only if nothing is appended during the checkpoint. A long read, such as a
        # backup, prevents a full checkpoint, and then blocking writers would not help.
        if checkpointed_count == wal_page_count > _MAX_WAL_PAGES:
            with sqlite_write_lock():
                cursor.execute("PRAGMA wal_checkpoint")

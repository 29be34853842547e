"""Write transactions: one writer at a time per project, on both databases.

Inside `write_transaction(project_id)` a read followed by a write needs no row locks.
Lock order: `run_write_transaction` before `write_transaction`.
"""

import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from uuid import UUID

from django.db import connection, transaction

from kindgi_console.core.connections import get_connection
from kindgi_console.core.fair_lock import FairLock

WORKSPACE_SCOPE = "workspace"
# SQLite's own busy handler polls with sleeps; waiting on a real lock wakes the next writer at once.
_sqlite_write_lock = FairLock()
# SQLite's indexer holds this across several transactions when it has a large backlog. Other writes
# interleave with those. Run writes wait for it, or an import would grow the backlog without bound.
indexing_lock = FairLock()
_shared_transaction: ContextVar[tuple[ExitStack, list[UUID | str]] | None] = ContextVar(
    "shared_transaction", default=None
)


def sqlite_write_lock() -> AbstractContextManager[None]:
    """Acquire the SQLite write lock without opening a transaction."""
    return _sqlite_write_lock if connection.vendor == "sqlite" else nullcontext()


@contextmanager
def _open_transaction() -> Iterator[None]:
    with sqlite_write_lock(), transaction.atomic():
        yield


def write_transaction(scope: UUID | str = WORKSPACE_SCOPE) -> AbstractContextManager[None]:
    """`scope` is the project's id; workspace-wide changes, such as to users, use the default."""
    return _locked_transaction(scope, lock=scope)


def run_write_transaction(project_id: UUID) -> AbstractContextManager[None]:
    """Lock a project's runs and spans, without blocking its other writes.

    Call `acquire_transaction_lock(project_id)` before changing anything else.
    """
    # Inside a transaction, this would deadlock with the indexer.
    if not get_connection().in_atomic_block:
        with indexing_lock:
            pass
    return _locked_transaction(project_id, lock=f"runs of {project_id}")


@contextmanager
def exclusive_write_transaction(project_id: UUID) -> Iterator[None]:
    """A `write_transaction` that also holds the lock of `run_write_transaction`."""
    with run_write_transaction(project_id):
        acquire_transaction_lock(project_id)
        yield


def acquire_transaction_lock(lock: UUID | str) -> None:
    """On SQLite, a transaction holds every lock already."""
    if (db := get_connection()).vendor != "sqlite":
        with db.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [zlib.crc32(str(lock).encode())])


@contextmanager
def _locked_transaction(scope: UUID | str, lock: UUID | str) -> Iterator[None]:
    if shared_state := _shared_transaction.get():
        exit_stack, scopes = shared_state
        if not scopes:
            exit_stack.enter_context(_open_transaction())
        scopes.append(scope)
    with _open_transaction():
        acquire_transaction_lock(lock)
        yield


@contextmanager
def shared_transaction() -> Iterator[list[UUID | str]]:
    """Commit everything from the block's first `write_transaction` to its end atomically.

    No lock is held before that. Yields the list of scopes written so far.
    """
    scopes: list[UUID | str] = []
    with ExitStack() as exit_stack:
        token = _shared_transaction.set((exit_stack, scopes))
        try:
            yield scopes
        finally:
            _shared_transaction.reset(token)


@contextmanager
def separate_transactions() -> Iterator[None]:
    """Commit each `write_transaction` in the block separately, even in `shared_transaction`.

    For batched writes. Enter it before the request's first `write_transaction`.
    """
    token = _shared_transaction.set(None)
    try:
        yield
    finally:
        _shared_transaction.reset(token)


def on_rollback(callback: Callable[[], object]) -> None:
    """Call `callback` after the enclosing `shared_transaction`, if any, has rolled back.

    Register it before that transaction's first `write_transaction`.
    """

    def call_on_error(error_type: object, *_: object) -> None:
        if error_type:
            callback()

    if shared_state := _shared_transaction.get():
        shared_state[0].push(call_on_error)

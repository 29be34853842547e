"""Jobs that delete unused content, and purge erased text from the search index and files."""

from datetime import timedelta

from kindgi_console.core import clock, jobs
from kindgi_console.core.compaction import (
    is_vacuum_pending,
    purge_database_files,
    vacuum_if_pending,
)
from kindgi_console.core.search.indexing import purge_indexes
from kindgi_console.core.transactions import write_transaction
from kindgi_console.runs.contents import CLEANUP_INTERVAL, delete_expired_contents

PURGE_INDEX_JOB = "runs.purge-search"
PURGE_FILES_JOB = "runs.purge-files"
VACUUM_JOB = "runs.vacuum"
# A purge rewrites the whole index, so one serves all the runs that are erased within the delay.
PRIVACY_DELAY, RETENTION_DELAY = timedelta(seconds=3), timedelta(days=1)
_RETRY_DELAY, _FAILURE_DELAY = timedelta(seconds=5), timedelta(hours=1)
# In UTC. Vacuuming a large database blocks saves for seconds or minutes.
VACUUM_HOUR = 3


def register_jobs() -> None:
    for kind, handler in ((PURGE_INDEX_JOB, _purge_index), (PURGE_FILES_JOB, _purge_files)):
        jobs.register_handler(kind, handler, long_running=True, on_failure=_reschedule_purge)
    jobs.register_handler(VACUUM_JOB, vacuum_if_pending, long_running=True)
    jobs.register_handler(
        "runs.delete-contents",
        delete_expired_contents,
        long_running=True,
        interval=CLEANUP_INTERVAL,
    )


def schedule_purge(*, for_privacy: bool) -> None:
    """Call it in the erasure's transaction, so that a crash can't lose the purge."""
    delay = PRIVACY_DELAY if for_privacy else RETENTION_DELAY
    jobs.enqueue_job(PURGE_INDEX_JOB, delay=delay, merge=True, for_privacy=for_privacy)


def _purge_index(for_privacy: bool = True) -> None:
    """Jobs that the first release queued have no arguments."""
    purge_indexes()
    _purge_files(for_privacy)


def _purge_files(for_privacy: bool) -> None:
    if not purge_database_files(defer_if_large=for_privacy):
        with write_transaction("jobs"):
            jobs.enqueue_job(
                PURGE_FILES_JOB, delay=_RETRY_DELAY, merge=True, for_privacy=for_privacy
            )
    elif is_vacuum_pending():
        now = clock.now()
        delay = (now.replace(hour=VACUUM_HOUR, minute=0) - now) % timedelta(days=1)
        with write_transaction("jobs"):
            jobs.enqueue_job(VACUUM_JOB, delay=delay, merge=True)


def _reschedule_purge(for_privacy: bool = True) -> None:
    """A purge is never abandoned. It is not merged, or it would delay later requests' purges."""
    with write_transaction("jobs"):
        jobs.enqueue_job(PURGE_INDEX_JOB, delay=_FAILURE_DELAY, for_privacy=for_privacy)

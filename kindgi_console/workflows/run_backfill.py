"""Derive `tool_failed` and `turn_count` for runs that an earlier release stored.

A migration enqueues this job, because it can't import the code that parses a transcript.
"""

from kindgi_console.core import jobs
from kindgi_console.core.transactions import write_transaction
from kindgi_console.runs.models import Run

JOB_KIND = "runs.backfill-failed-calls"
BATCH_SIZE = 500


def backfill_runs(after_row: int = 0) -> None:
    """Upgrade one batch of runs whose `row` exceeds `after_row`, and enqueue the next."""
    pending = Run.objects.filter(row__gt=after_row).order_by("row")
    rows = list(pending.values_list("row", flat=True)[:BATCH_SIZE])
    for row in rows:
        # One at a time, since a run's content may be very large.
        if run := Run.objects.filter(row=row).select_related("content").first():
            _backfill_run(run)
    if len(rows) == BATCH_SIZE:
        with write_transaction("jobs"):
            jobs.enqueue_job(JOB_KIND, merge=True, after_row=rows[-1])


def _backfill_run(run: Run) -> None:
    if run.content is None:
        return
    transcript = run.content.transcript
    tool_failed = any(call.failed for call in transcript.calls)
    if (tool_failed, transcript.turn_count) != (run.tool_failed, run.turn_count):
        with write_transaction(run.project_id):
            # Matches no row if the run has been updated or erased since it was read.
            unchanged = Run.objects.filter(row=run.row, content_id=run.content_id)
            unchanged.update(tool_failed=tool_failed, turn_count=transcript.turn_count)

"""Background jobs that finalize idle traces and delete expired spans."""

from collections import defaultdict
from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, Max, OuterRef

from kindgi_console.core import clock, jobs
from kindgi_console.core.transactions import write_transaction
from kindgi_console.runs.traces.models import StagedSpans
from kindgi_console.runs.traces.selectors import get_pending_spans
from kindgi_console.runs.traces.services import FINALIZE_TRACES_JOB, IDLE_TIMEOUT, SpansByTrace

SPAN_RETENTION = timedelta(days=1)
_MIN_DELAY = timedelta(seconds=1)


def collect_idle_traces() -> dict[UUID, SpansByTrace]:
    """Return the traces that are due, by project id, and enqueue the job again for the rest."""
    pending = get_pending_spans().values_list("project_id", "trace_id").annotate(Max("settle_at"))
    idle_traces: defaultdict[UUID, SpansByTrace] = defaultdict(dict)
    now, delays = clock.now(), []
    for project_id, trace_id, settle_at in pending:
        if settle_at <= now:
            idle_traces[project_id][trace_id] = []
        else:
            delays.append(settle_at - now)
    if delays:
        # Later requests merge into this job, so its delay must not exceed `IDLE_TIMEOUT`.
        delay = max(_MIN_DELAY, min(*delays, IDLE_TIMEOUT))
        with write_transaction("jobs"):
            jobs.enqueue_job(FINALIZE_TRACES_JOB, delay=delay, merge=True)
    return idle_traces


def delete_expired_spans() -> None:
    """Rows are inserted in time order, so expired ones have the lowest ids."""
    cutoff, last_id = clock.now() - SPAN_RETENTION, 0
    rows = StagedSpans.objects.order_by("id").values_list("id", "received_at")
    while expired_ids := [
        row_id for row_id, received_at in rows.filter(id__gt=last_id)[:200] if received_at < cutoff
    ]:
        with write_transaction("staged spans"):
            # Pending late spans need their trace's earlier rows.
            pending = get_pending_spans().filter(
                project_id=OuterRef("project_id"), trace_id=OuterRef("trace_id")
            )
            StagedSpans.objects.filter(~Exists(pending), id__in=expired_ids).delete()
        last_id = expired_ids[-1]

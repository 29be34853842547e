"""Erase the content of runs that are older than their project's `run_retention_days`."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Q

from kindgi_console.access.models import Project
from kindgi_console.core import clock
from kindgi_console.core.search.indexing import merge_changes
from kindgi_console.core.transactions import exclusive_write_transaction
from kindgi_console.runs.models import Run, RunContent
from kindgi_console.workflows.erasure import BATCH_SIZE, erase_content, erase_copies

# A migration queues it by this name.
REPEAT_ERASURE_JOB = "runs.repeat-erasure"
RETENTION_INTERVAL = timedelta(minutes=1)


def apply_retention() -> None:
    for project_id in Project.objects.exclude(run_retention_days=None).values_list("id", flat=True):
        while _erase_expired_batch(project_id):
            merge_changes()


def repeat_erasure() -> None:
    """Erase the remaining copies of runs that the first release erased."""
    has_copies = Q(id__in=RunContent.objects.filter(set_aside=True).values("run_id"))
    runs = Run.objects.filter(
        has_copies | Q(erased_for_privacy=True), content_erased_at__isnull=False
    )
    for project_id, run_id in list(runs.values_list("project_id", "id")):
        with exclusive_write_transaction(project_id):
            # Read again under the lock: the run may have received new content since.
            run = Run.objects.get(id=run_id)
            if run.content_erased_at:
                for_privacy = run.erased_for_privacy
                erase_copies(project_id, [run_id], for_privacy=for_privacy, is_repeat=True)


def _erase_expired_batch(project_id: UUID) -> bool:
    with exclusive_write_transaction(project_id):
        # Read for each batch, so that lengthening the period stops the erasing at once.
        days = Project.objects.get(id=project_id).run_retention_days
        if not days:
            return False
        cutoff = clock.now() - timedelta(days=min(days, 100 * 366))
        expired_runs = Run.objects.filter(
            project_id=project_id, content_erased_at=None, created_at__lt=cutoff
        )
        run_ids = list(
            expired_runs.order_by("created_at").values_list("id", flat=True)[:BATCH_SIZE]
        )
        if run_ids:
            erase_content(project_id, run_ids, for_privacy=False)
    return len(run_ids) == BATCH_SIZE

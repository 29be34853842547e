"""The steps of an erasure and of an upgrade that concern history."""

from collections.abc import Sequence
from itertools import batched
from uuid import UUID

from corrections.improve.services.erasure import erase_derived_instructions
from corrections.records.models import LIVE, Correction
from corrections.records.services.history import release_histories
from corrections.test_set.services.erasure import erase_result_texts
from kindgi_console.core import jobs
from kindgi_console.core.transactions import write_transaction
from kindgi_console.runs.models import HistorySnapshot, Run
from kindgi_console.runs.services.history_erasure import erase_from_histories
from kindgi_console.runs.services.history_snapshots import save_snapshots
from kindgi_console.runs.traces.services import erase_spans

# A migration queues it by this name.
SNAPSHOT_JOB = "records.snapshot-histories"
BATCH_SIZE = 200


def erase_history_copies(runs: Sequence[Run]) -> None:
    """Remove `runs` from other runs' history, and erase what was derived from that history."""
    project_id = runs[0].project_id
    run_ids, deleted_snapshots = erase_from_histories(runs)
    for snapshot in deleted_snapshots:
        if correction := Correction.objects.filter(LIVE, id=snapshot.correction_id).first():
            save_snapshots([(correction.id, correction.content)])
    for batch in map(list, batched(run_ids, BATCH_SIZE, strict=False)):
        erase_spans(project_id=project_id, run_ids=batch)
        erase_result_texts(Correction.objects.filter(run__id__in=batch))
        erase_derived_instructions(project_id, batch, for_privacy=True)


def delete_erased_histories(project_id: UUID, run_ids: list[UUID], *, for_privacy: bool) -> None:
    """Delete the history of erased runs. Retention keeps that of a live correction."""
    runs = Run.objects.filter(id__in=run_ids)
    snapshots = HistorySnapshot.objects.filter(run__id__in=run_ids)
    conversation_ids = {run.effective_conversation_id for run in runs.only("id", "conversation_id")}
    conversation_ids.update(snapshots.values_list("conversation_id", flat=True))
    if for_privacy:
        snapshots.delete()
    release_histories(project_id, conversation_ids)


def snapshot_stored_corrections(last_row: int, after_row: int = 0) -> None:
    """Give the corrections up to `last_row`, which predate history, that of their conversation."""
    pending = Correction.objects.filter(
        LIVE, row__gt=after_row, row__lte=last_row, run__conversation_id__isnull=False
    ).exclude(run__erased_for_privacy=True)
    batch = list(pending.order_by("row").values_list("row", "project_id")[:BATCH_SIZE])
    for row, project_id in batch:
        with write_transaction(project_id):
            correction = pending.filter(row=row).first()
            if correction and not HistorySnapshot.objects.filter(pk=correction.id).exists():
                save_snapshots([(correction.id, correction.content)])
    if len(batch) == BATCH_SIZE:
        with write_transaction("jobs"):
            jobs.enqueue_job(SNAPSHOT_JOB, merge=True, last_row=last_row, after_row=batch[-1][0])

"""Upgrade the derived fields of corrections that the first release stored.

A migration enqueues this job, because it can't import the code that derives them.
"""

from django.db.models import F, Q

from corrections.agreement.services.correction_events import transition_correction
from corrections.records.contrasts import set_contrasts
from corrections.records.models import Correction, Event
from corrections.records.services.state import build_recorded_right
from corrections.records.services.update import should_reopen_as_fixed
from corrections.records.transitions import CorrectionState
from kindgi_console.core import jobs
from kindgi_console.core.search import build_search_text
from kindgi_console.core.transactions import write_transaction

BACKFILL_JOB_KIND = "records.backfill"
BATCH_SIZE = 200


def backfill_corrections(after_row: int = 0) -> None:
    """Upgrade one batch of corrections whose `row` exceeds `after_row`, and enqueue the next."""
    # The others have no call contrast and have never been changed.
    affected = Q(decisions="wrong") | ~Q(updated_at=F("created_at"))
    pending = Correction.objects.filter(affected, row__gt=after_row, contrast_count=None)
    batch = list(pending.order_by("row").values_list("row", "project_id")[:BATCH_SIZE])
    for row, project_id in batch:
        with write_transaction(project_id):
            if correction := pending.filter(row=row).defer(None).first():
                _backfill_correction(correction)
    if len(batch) == BATCH_SIZE:
        with write_transaction("jobs"):
            jobs.enqueue_job(BACKFILL_JOB_KIND, merge=True, after_row=batch[-1][0])


def _backfill_correction(correction: Correction) -> None:
    events = Event.objects.filter(thread=correction.thread, correction_id=correction.id)
    manual_changes = list(events.filter(kind__in=("re-sorted", "status-set")).order_by("id"))
    # Erasure clears `contrasts` and the events' reasons, so neither is restored here.
    has_call_contrasts = correction.decisions == "wrong" and correction.contrasts
    if has_call_contrasts and correction.content.output_json:
        set_contrasts(correction)
    else:
        correction.contrast_count = len(correction.contrasts or ())
    if reasons := [event.why for event in manual_changes if event.why]:
        correction.search_text = build_search_text([correction.search_text, *reasons])
    correction.save(update_fields=["contrasts", "contrast_count", "search_text"])

    is_open = correction.status == "open" and not correction.unregistered_at
    if (
        is_open
        and events.latest("id").from_status == "wont-fix"
        and should_reopen_as_fixed(correction)
    ):
        transition_correction(
            correction,
            CorrectionState("fixed", correction.sorted_to),
            kind="status-set",
            by="",
            why="It found nothing wrong, so there is nothing to fix.",
            fixed_in=build_recorded_right(correction),
        )

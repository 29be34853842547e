"""Stores the history that was sent with each run."""

from collections.abc import Sequence
from uuid import UUID

from kindgi_console.core.transactions import acquire_transaction_lock
from kindgi_console.runs.history.storage import exclude_erased_turns, store_turns
from kindgi_console.runs.ingest.preparation import PreparedRun
from kindgi_console.runs.ingest.updates import StoreResult
from kindgi_console.runs.models import Run
from kindgi_console.runs.selectors.conversations import filter_conversation_runs


def store_histories(
    project_id: UUID,
    items: Sequence[tuple[PreparedRun, StoreResult]],
    stored_runs: dict[UUID, Run],
) -> set[UUID]:
    """Set each run's `history_ranges`. Return the conversations that may have unused turns.

    History is not part of a run's digest, so an `unchanged` run may get one too.
    """
    in_conversation = [i.run for i, _ in items if i.history or i.run.conversation_id]
    if not (in_conversation or any(run.history_ranges for run in stored_runs.values())):
        return set()
    acquire_transaction_lock(project_id)
    runs = filter_conversation_runs(
        project_id, {run.effective_conversation_id for run in in_conversation}
    )
    erased_runs = runs.filter(erased_for_privacy=True).order_by("-created_at")
    erased_since = {run.effective_conversation_id: run.created_at for run in erased_runs}

    changed_ids = set()
    latest_runs = dict(stored_runs)
    for item, result in items:
        run, previous = item.run, latest_runs.get(item.run.id)
        conversation_id = run.effective_conversation_id
        previous_ranges = previous.history_ranges if previous else None
        # A later prompt may have a summary of the erased run, which no key matches.
        if conversation_id in erased_since and erased_since[conversation_id] <= run.created_at:
            turns, result.repeats_erased_run = [], True
        else:
            turns = exclude_erased_turns(project_id, conversation_id, item.history)
            result.repeats_erased_run = len(turns) < len(item.history)
        if turns:
            run.history_ranges = store_turns(project_id, conversation_id, turns)
        elif previous and previous.conversation_id == run.conversation_id:
            run.history_ranges = previous_ranges
        else:
            run.history_ranges = None
        if previous and previous_ranges:
            is_moved = previous.conversation_id != run.conversation_id
            if is_moved or previous_ranges != run.history_ranges:
                changed_ids.add(previous.effective_conversation_id)
        if previous and result.outcome == "unchanged":
            if previous_ranges != run.history_ranges:
                previous.history_ranges = run.history_ranges
                Run.objects.filter(id=run.id).update(history_ranges=run.history_ranges)
                # A run that the first release stored gains its history without counting as updated.
                result.outcome = "updated" if previous_ranges else "unchanged"
        else:
            latest_runs[run.id] = run
    return changed_ids

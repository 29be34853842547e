"""Keeps the history that a correction's author saw. Writes require the project's lock."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from kindgi_console.runs.history.storage import store_histories
from kindgi_console.runs.history.turns import TurnMessages
from kindgi_console.runs.models import HistorySnapshot, Run, RunContent
from kindgi_console.runs.selectors.history import HistoryReader


def save_snapshots(contents: Sequence[tuple[UUID, RunContent]]) -> None:
    """For each (correction id, content), store its run's current history unless it is empty."""
    # Read under the lock, because an erasure changes `history_ranges`.
    runs = Run.objects.in_bulk([content.run_id for _, content in contents], field_name="id")
    reader, snapshots = HistoryReader(), []
    unstored: defaultdict[tuple[UUID, UUID], dict[HistorySnapshot, list[TurnMessages]]]
    unstored = defaultdict(dict)
    start_times = {run.id: (run.created_at, run.row) for run in runs.values()}
    newest_first = sorted(contents, key=lambda pair: start_times[pair[1].run_id], reverse=True)
    for correction_id, content in newest_first:
        run = runs[content.run_id]
        snapshot = HistorySnapshot(
            correction_id=correction_id,
            run=run,
            conversation_id=run.effective_conversation_id,
            history_ranges=run.history_ranges,
        )
        snapshots.append(snapshot)
        if not run.history_ranges:
            turns = reader.get_turns(run, content)
            unstored[run.project_id, snapshot.conversation_id][snapshot] = turns
    for (project_id, conversation_id), histories in unstored.items():
        all_ranges = store_histories(project_id, conversation_id, list(histories.values()))
        for snapshot, ranges in zip(histories, all_ranges, strict=True):
            snapshot.history_ranges = ranges
    HistorySnapshot.objects.bulk_create(
        snapshot for snapshot in snapshots if snapshot.history_ranges
    )

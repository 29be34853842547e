"""Keeps a correction's history, and releases it. Writes require the project's lock."""

from collections.abc import Collection, Iterable
from uuid import UUID

from django.db.models import Exists, OuterRef

from corrections.records.models import LIVE, Correction
from kindgi_console.runs.history.storage import delete_unused_turns, filter_snapshots
from kindgi_console.runs.models import HistorySnapshot
from kindgi_console.runs.selectors.conversations import get_conversation_runs
from kindgi_console.runs.services.history_snapshots import save_snapshots


def save_histories(saves: Iterable[tuple[Correction, Correction | None]]) -> None:
    """`saves` has each new correction, with the one that it replaces.

    A replacement keeps the earlier history if it is the same case, or if runs have expired.
    """
    contents, expired_conversations = [], []
    for correction, replaced in saves:
        run = correction.run
        if not (run.conversation_id or run.history_ranges or run.content_erased_at):
            continue
        previous = replaced and HistorySnapshot.objects.filter(pk=replaced.id).first()
        has_expired_runs = previous and _has_erased_runs(run.project_id, previous.conversation_id)
        if replaced and (
            replaced.case_key == correction.case_key
            or (has_expired_runs and replaced.content_id == correction.content_id)
        ):
            if previous:
                previous.correction_id = correction.id
                previous.save(force_insert=True)
        else:
            contents.append((correction.id, correction.content))
        if previous and has_expired_runs:
            expired_conversations.append((run.project_id, previous.conversation_id))
    if contents:
        save_snapshots(contents)
    for project_id, conversation_id in set(expired_conversations):
        release_histories(project_id, [conversation_id])


def release_removed_history(correction: Correction) -> None:
    """Retention kept this history for the correction, and processes each run only once."""
    snapshot = HistorySnapshot.objects.filter(pk=correction.id).first()
    if snapshot and _has_erased_runs(correction.project_id, snapshot.conversation_id):
        release_histories(correction.project_id, [snapshot.conversation_id])


def release_histories(project_id: UUID, conversation_ids: Collection[UUID]) -> None:
    """Delete the conversations' histories that only replaced and removed corrections have."""
    is_live = Exists(Correction.objects.filter(LIVE, id=OuterRef("correction_id")))
    filter_snapshots(project_id, conversation_ids).filter(~is_live).delete()
    delete_unused_turns(project_id, conversation_ids)


def _has_erased_runs(project_id: UUID, conversation_id: UUID) -> bool:
    return get_conversation_runs(project_id, conversation_id).filter(content=None).exists()

"""Reads the history that a correction's author saw."""

from collections.abc import Iterable
from uuid import UUID

from corrections.records.models import Correction
from kindgi_console.runs.history.storage import load_turns
from kindgi_console.runs.history.turns import Messages, join_turns
from kindgi_console.runs.models import HistorySnapshot


def get_correction_history(correction: Correction) -> Messages:
    return get_correction_histories([correction])[correction.id]


def get_correction_histories(corrections: Iterable[Correction]) -> dict[UUID, Messages]:
    """By correction id: messages in the form of `output.appended`."""
    project_ids = {correction.id: correction.project_id for correction in corrections}
    snapshots = HistorySnapshot.objects.in_bulk(list(project_ids))
    references = [
        (project_ids[pk], s.conversation_id, s.history_ranges) for pk, s in snapshots.items()
    ]
    turns = dict(zip(snapshots, load_turns(references), strict=True))
    return {
        correction_id: join_turns(turns.get(correction_id, ())) for correction_id in project_ids
    }

"""Reads a run's history: the messages before its first turn."""

from collections.abc import Hashable, Iterator
from itertools import batched, chain
from typing import NamedTuple
from uuid import UUID

from kindgi_console.runs.history.storage import exclude_erased_turns, load_turns
from kindgi_console.runs.history.turns import (
    Messages,
    TurnMessages,
    get_run_turns,
    join_turns,
    remove_repeated_turns,
)
from kindgi_console.runs.models import HistorySnapshot, Run, RunContent, SubjectKind
from kindgi_console.runs.selectors.conversations import get_related_runs, get_related_runs_key

# A history that is built from earlier runs ends at whichever limit it reaches first.
MAX_EARLIER_RUNS, MAX_EARLIER_CHARACTERS = 200, 2_000_000
_CONTENTS_PER_QUERY = 40


def get_history(run: Run, content: RunContent | None) -> Messages:
    """Messages in the form of `output.appended`. A run without a conversation costs no query."""
    return join_turns(get_history_turns(run, content)) if content else []


def get_snapshot_history(run: Run, correction_id: UUID) -> Messages:
    """The history of a correction of `run`. Empty for another run's correction."""
    snapshots = HistorySnapshot.objects.filter(pk=correction_id, run=run)
    references = [(run.project_id, s.conversation_id, s.history_ranges) for s in snapshots]
    return join_turns(chain.from_iterable(load_turns(references)))


def get_history_turns(run: Run, content: RunContent) -> list[TurnMessages]:
    return HistoryReader().get_turns(run, content)


class _EarlierRun(NamedTuple):
    run: Run
    turns: list[TurnMessages]


class HistoryReader:
    """Given a conversation's runs newest first, it loads their earlier runs only once."""

    def __init__(self) -> None:
        # By `get_related_runs_key`, newest first. It has no list that a limit cut short.
        self._loaded: dict[Hashable, list[_EarlierRun]] = {}

    def get_turns(self, run: Run, content: RunContent) -> list[TurnMessages]:
        if run.history_ranges:
            return _load_sent_history(run)
        if run.conversation_id is None or run.subject_kind != SubjectKind.AGENT:
            return []
        earlier_runs = self._get_earlier_runs(run)
        has_sent_history = earlier_runs and earlier_runs[-1].run.history_ranges
        history = _load_sent_history(earlier_runs[-1].run) if has_sent_history else []
        for _, turns in reversed(earlier_runs):
            remove_repeated_turns(history, turns)
            history += turns
        if any(len(turns) > 1 for _, turns in earlier_runs):
            # A run with several turns may repeat an erased run.
            history = exclude_erased_turns(run.project_id, run.conversation_id, history)
        if history:
            remove_repeated_turns(history, get_run_turns(content.transcript, run.id))
        return history

    def _get_earlier_runs(self, run: Run) -> list[_EarlierRun]:
        """Newest first, up to the limits or to the first run that was sent with its history."""
        key = get_related_runs_key(run)
        for index, earlier in enumerate(self._loaded.get(key, ())):
            if earlier.run.id == run.id:
                return self._loaded[key][index + 1 :]
        earlier_runs, size = [], 0
        for earlier_run, content in _iter_earlier_runs(run):
            turns = get_run_turns(content.transcript, earlier_run.id)
            earlier_runs.append(_EarlierRun(earlier_run, turns))
            size += len(content.output_json)
            if size >= MAX_EARLIER_CHARACTERS or len(earlier_runs) == MAX_EARLIER_RUNS:
                return earlier_runs
            if earlier_run.history_ranges:
                break
        self._loaded[key] = earlier_runs
        return earlier_runs


def _load_sent_history(run: Run) -> list[TurnMessages]:
    return load_turns([(run.project_id, run.effective_conversation_id, run.history_ranges or [])])[
        0
    ]


def _iter_earlier_runs(run: Run) -> Iterator[tuple[Run, RunContent]]:
    """At most `MAX_EARLIER_RUNS`, newest first."""
    earlier = (
        get_related_runs(run)
        .filter(subject_kind=SubjectKind.AGENT, content__isnull=False)
        .filter(created_at__lte=run.created_at)
        .exclude(created_at=run.created_at, row__gte=run.row)
        .only("id", "project_id", "conversation_id", "content_id", "history_ranges")
    )
    for batch in batched(earlier.reverse()[:MAX_EARLIER_RUNS], _CONTENTS_PER_QUERY, strict=False):
        contents = RunContent.objects.defer("instructions").in_bulk([r.content_id for r in batch])
        for earlier_run in batch:
            if content := contents.get(earlier_run.content_id):
                yield earlier_run, content

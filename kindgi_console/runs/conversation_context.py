"""Renders the turns of a conversation that precede and follow a run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Count, Q, QuerySet
from django.utils.safestring import SafeString

from kindgi_console.runs.conversation import ConversationRenderer
from kindgi_console.runs.history.turns import (
    Messages,
    TurnMessages,
    get_run_turns,
    remove_repeated_turns,
    split_turns,
)
from kindgi_console.runs.models import Run, RunContent
from kindgi_console.runs.selectors.conversations import get_related_runs
from kindgi_console.runs.selectors.history import (
    MAX_EARLIER_RUNS,
    get_history,
    get_snapshot_history,
)
from kindgi_console.runs.transcript import Call

VISIBLE_TURN_COUNT = 3


class EarlierTurns(NamedTuple):
    turn_count: int
    # Of those, the number that the run's history lacks.
    omitted_count: int
    html: SafeString
    # The turns before those in `html`, which are fetched from `collapsed_url` on demand.
    collapsed_count: int
    collapsed_url: str
    # The names of the tools that write in them.
    collapsed_writes: str
    calls: list[Call]


class LaterRun(NamedTuple):
    run: Run
    # Empty if its content is erased, or has no messages.
    html: str


class ConversationContext(NamedTuple):
    conversation_id: UUID
    earlier_turns: EarlierTurns | None
    # The numbers of earlier runs without content, under "erased" and "expired".
    missing_run_counts: dict[str, int]
    later_runs: Sequence[LaterRun] = ()
    has_more_later_turns: bool = False

    @property
    def first_turn_number(self) -> int:
        """The number of the run's first turn in the whole conversation."""
        return self.earlier_turns.turn_count + 1 if self.earlier_turns else 1

    @property
    def earlier_calls(self) -> list[Call]:
        return self.earlier_turns.calls if self.earlier_turns else []

    @property
    def has_earlier_turns(self) -> bool:
        return bool(self.earlier_turns) or any(self.missing_run_counts.values())

    @property
    def has_turns(self) -> bool:
        return self.has_earlier_turns or bool(self.later_runs)


def render_context(
    run: Run,
    content: RunContent,
    *,
    correction_id: UUID | None = None,
    effects: Mapping[str, str],
    exact: bool = False,
) -> ConversationContext:
    """It reads only `run`'s project, so whoever may read `run` may read the result.

    With `correction_id`, the earlier turns are those that the correction's author saw.
    """
    renderer = ConversationRenderer(content, effects=effects, exact=exact, is_context=True)
    history_renderer = replace(renderer, **get_history_options(run, content, correction_id))
    is_later = Q(created_at__gt=run.created_at) | Q(created_at=run.created_at, row__gt=run.row)
    run_counts: dict[str, int] = {}
    if run.conversation_id:
        run_counts = _count_runs(get_related_runs(run).exclude(is_later).exclude(row=run.row))
    earlier_turns = None
    if history_renderer.history:
        earlier_turns = _render_earlier_turns(run, history_renderer, run_counts.get("stored", 0))
    missing_run_counts = {reason: run_counts.get(reason, 0) for reason in ("erased", "expired")}
    context = ConversationContext(run.effective_conversation_id, earlier_turns, missing_run_counts)
    # A run without a conversation is the first of one if other runs have its id as theirs.
    if not run.conversation_id and not Run.objects.filter(conversation_id=run.id).exists():
        return context
    renderer.first_turn_number = context.first_turn_number
    renderer.earlier_calls = context.earlier_calls
    later_runs, has_more = _render_later_runs(
        get_related_runs(run).filter(is_later), renderer, history_renderer.history or []
    )
    return context._replace(later_runs=later_runs, has_more_later_turns=has_more)


def get_history_options(
    run: Run, content: RunContent, correction_id: UUID | None
) -> dict[str, Any]:
    """The arguments that make a `ConversationRenderer` render the run's history."""
    if correction_id:
        history = get_snapshot_history(run, correction_id)
    else:
        history = get_history(run, content)
    return {"history": history, "history_query": {"history": str(correction_id or "current")}}


def _count_runs(runs: QuerySet[Run]) -> dict[str, int]:
    return runs.aggregate(
        stored=Count("content"),
        erased=Count("row", filter=Q(content=None, erased_for_privacy=True)),
        expired=Count("row", filter=Q(content=None, erased_for_privacy=False)),
    )


def _render_earlier_turns(
    run: Run, renderer: ConversationRenderer, earlier_run_count: int
) -> EarlierTurns:
    turn_count, omitted_count = renderer.transcript.turn_count, 0
    if run.history_ranges or earlier_run_count > MAX_EARLIER_RUNS:
        # The history may be truncated. Each earlier run has at least one turn.
        omitted_count = max(earlier_run_count - turn_count, 0)
    renderer.first_turn_number = omitted_count + 1
    collapsed = range(1, max(turn_count - VISIBLE_TURN_COUNT, 0) + 1)
    return EarlierTurns(
        turn_count=omitted_count + turn_count,
        omitted_count=omitted_count,
        html=renderer.render_turns(range(collapsed.stop, turn_count + 1)),
        collapsed_count=len(collapsed),
        collapsed_url=renderer.get_turns_url(collapsed),
        collapsed_writes=renderer.summarize_writes(collapsed),
        calls=renderer.transcript.calls,
    )


def _render_later_runs(
    candidates: QuerySet[Run], own_renderer: ConversationRenderer, history: Messages
) -> tuple[list[LaterRun], bool]:
    """Return the runs of the next `VISIBLE_TURN_COUNT` turns, and whether more turns follow."""
    later_runs, remaining_count, renderer = list[LaterRun](), VISIBLE_TURN_COUNT, own_renderer
    preceding_turns = split_turns(history)
    for other in candidates.select_related("content")[: VISIBLE_TURN_COUNT + 1]:
        if remaining_count <= 0:
            return later_runs, True
        if other.content is None:
            later_runs.append(LaterRun(other, ""))
            remaining_count -= 1
            continue
        previous, transcript = renderer.transcript, other.content.transcript
        preceding_turns += get_run_turns(previous, renderer.content.run_id)
        # An app may send the whole conversation so far with each run.
        repeated_count = _remove_turns_of(preceding_turns, other.content)
        is_same_agent = other.subject_id == own_renderer.content.subject_id
        renderer = replace(
            renderer,
            content=other.content,
            effects=own_renderer.effects if is_same_agent else {},
            first_turn_number=renderer.first_turn_number + previous.turn_count - repeated_count,
            earlier_calls=[*renderer.earlier_calls, *previous.calls],
        )
        first_number = min(repeated_count + 1, transcript.turn_count)
        html = renderer.render_turns(range(first_number, first_number + remaining_count))
        later_runs.append(LaterRun(other, html))
        remaining_count -= transcript.turn_count - first_number + 1
    return later_runs, remaining_count < 0


def _remove_turns_of(turns: list[TurnMessages], content: RunContent) -> int:
    """Remove from the end of `turns` those that `content` repeats, and return their number."""
    initial_count = len(turns)
    remove_repeated_turns(turns, get_run_turns(content.transcript, content.run_id))
    return initial_count - len(turns)

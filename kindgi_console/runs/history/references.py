"""Replaces a stored turn's messages with a reference to the one-turn content that has them."""

from collections import Counter
from collections.abc import Collection, Iterable
from uuid import UUID

from kindgi_console.runs.history.membership import build_membership_condition
from kindgi_console.runs.history.turns import TurnMessages, get_run_turns
from kindgi_console.runs.models import HistoryTurn, Run, RunContent

# How many runs before the new ones are compared with a conversation's unreferenced turns.
_MAX_EARLIER_RUNS = 20


def load_content_turns(content_ids: Iterable[int]) -> dict[int, TurnMessages]:
    """By content id, for those that have exactly one turn."""
    contents = RunContent.objects.defer("instructions").in_bulk(list(content_ids))
    turns = {pk: get_run_turns(c.transcript, c.run_id) for pk, c in contents.items()}
    return {pk: run_turns[0] for pk, run_turns in turns.items() if len(run_turns) == 1}


def replace_copies(project_id: UUID, conversation_ids: Iterable[UUID]) -> None:
    """`conversation_ids` has an entry for each run just stored. Requires the project's lock."""
    run_counts = Counter(conversation_ids)
    if not run_counts:
        return
    copies = HistoryTurn.objects.filter(project_id=project_id, content_id=None)
    rows = copies.filter(conversation_id__in=run_counts).values_list("conversation_id", "digest")
    digests = set(rows)
    for conversation_id, copy_count in Counter(c for c, _ in digests).items():
        runs = Run.objects.filter(
            build_membership_condition([conversation_id]), project_id=project_id
        )
        content_ids = (
            runs.filter(turn_count=1, content__isnull=False)
            .order_by("-row")
            .values_list("content", flat=True)
        )
        limit = run_counts[conversation_id] + min(copy_count, _MAX_EARLIER_RUNS)
        for content_id, turn in load_content_turns(content_ids[:limit]).items():
            if (conversation_id, turn.digest) in digests:
                copies.filter(
                    conversation_id=conversation_id, key=turn.key, digest=turn.digest
                ).update(content_id=content_id, messages_json="")


def restore_copies(content_ids: Collection[int]) -> None:
    """Call it before `content_ids` are deleted or blanked."""
    turns = HistoryTurn.objects.filter(content_id__in=content_ids)
    referenced_ids = filter(None, turns.values_list("content_id", flat=True))
    for content_id, turn in load_content_turns(referenced_ids).items():
        turns.filter(content_id=content_id).update(
            content_id=None, messages_json=turn.messages_json
        )

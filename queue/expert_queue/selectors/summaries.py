"""What To review shows of a conversation."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from expert_queue.selectors.conversations import CONVERSATION_ID, get_member_runs


@dataclass
class ConversationSummary:
    first_question: str = ""
    turn_count: int = 0


def get_conversation_summaries(
    project_id: UUID, conversation_ids: Collection[UUID]
) -> dict[UUID, ConversationSummary]:
    """Erased runs are omitted."""
    if not conversation_ids:
        return {}
    summaries = {key: ConversationSummary() for key in conversation_ids}
    runs: Any = get_member_runs(project_id, conversation_ids).filter(content_erased_at=None)
    for conversation_id, question, turn_count in runs.order_by("created_at", "row").values_list(
        CONVERSATION_ID, "question", "turn_count"
    ):
        summary = summaries[conversation_id]
        summary.first_question = summary.first_question or question
        summary.turn_count += turn_count
    return summaries

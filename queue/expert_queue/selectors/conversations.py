"""The queue's view of conversations. A run with no `conversation_id` is one of its own."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from kindgi_console.runs.models import Run
from kindgi_console.runs.selectors.conversations import filter_conversation_runs

CORRECTABLE = Q(status="completed", content_erased_at=None, is_trial=False)
# `Run.effective_conversation_id` in SQL.
CONVERSATION_ID = Coalesce("conversation_id", "id")
RECENT_RUN_COUNT = 200


def get_member_runs(project_id: UUID, conversation_ids: Collection[UUID]) -> QuerySet[Run]:
    """The runs of `conversation_ids`, without trial runs."""
    return filter_conversation_runs(project_id, conversation_ids).filter(is_trial=False)


class ContentStatus(NamedTuple):
    is_erased: bool
    is_completed: bool


def get_content_statuses(
    project_id: UUID, conversation_ids: Collection[UUID]
) -> dict[UUID, ContentStatus]:
    """A conversation is erased if all its runs are, and completed if any unerased run is."""
    if not conversation_ids:
        return {}
    unerased: Any = get_member_runs(project_id, conversation_ids).filter(content_erased_at=None)
    statuses = defaultdict(set)
    for conversation_id, status in unerased.values_list(CONVERSATION_ID, "status").distinct():
        statuses[conversation_id].add(status)
    return {
        key: ContentStatus(not statuses[key], "completed" in statuses[key])
        for key in conversation_ids
    }


def has_recent_conversations(project_id: UUID, subject_ids: Collection[str]) -> bool:
    """Whether two recent runs share a conversation. Empty `subject_ids` means every subject."""
    runs = Run.objects.filter(project_id=project_id).order_by("-created_at", "-row")
    for subject_runs in [runs.filter(subject_id=name) for name in subject_ids] or [runs]:
        run_counts = Counter(subject_runs.values_list(CONVERSATION_ID)[:RECENT_RUN_COUNT])
        if len(run_counts) < run_counts.total():
            return True
    return False

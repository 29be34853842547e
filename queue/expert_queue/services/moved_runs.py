"""Repairs a conversation's item whose key run was sent again with another `conversationId`."""

from collections import Counter
from collections.abc import Collection
from uuid import UUID

from corrections.groups.models import BlindReview
from expert_queue.counters import (
    WHOLE_QUEUE_KEY,
    CounterDeltas,
    ItemSnapshot,
    RuleVersionKey,
    update_queue_counters,
)
from expert_queue.models import Item, Unit
from expert_queue.services.conversations import schedule_conversations
from kindgi_console.core import clock


def detach_moved_runs(project_id: UUID, run_rows: Collection[int]) -> None:
    """Remove the conversation rules from such items, and have them check the conversation again.

    An item stays, as the run's own, if it has another rule or was queued by hand.
    Requires `write_transaction`.
    """
    deltas: CounterDeltas = Counter()
    for item in Item.objects.filter(pk__in=run_rows).select_related("run"):
        if not item.conversation_id or item.conversation_id == item.run.effective_conversation_id:
            continue
        snapshot = ItemSnapshot.from_item(item)
        BlindReview.objects.filter(
            project_id=project_id, conversation_id=item.conversation_id
        ).delete()
        entries = item.entries.filter(version__unit=Unit.CONVERSATION)
        for entry in entries.select_related("version"):
            deltas[snapshot, RuleVersionKey.from_version(entry.version)] -= 1
            schedule_conversations(entry.version, {item.conversation_id: clock.now()})
        entries.delete()
        if item.by_hand or item.entries.exists():
            Item.objects.filter(pk=item.pk).update(conversation_id=None, continued_at=None)
        else:
            deltas[snapshot, WHOLE_QUEUE_KEY] -= 1
            item.delete()
    if deltas:
        update_queue_counters(project_id, deltas)

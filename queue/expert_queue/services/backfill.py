"""Preview and backfill of a rule on completed runs."""

from collections import Counter
from itertools import batched
from typing import Any, cast
from uuid import UUID

from django.db.models import QuerySet

from expert_queue.matching import build_matcher
from expert_queue.models import RuleVersion, Unit
from expert_queue.schemas import MAX_RUNS, Recent
from expert_queue.selectors.conversations import CONVERSATION_ID, CORRECTABLE
from expert_queue.selectors.rules import get_rule
from expert_queue.services.conversations import (
    CONVERSATION_BATCH_SIZE,
    enqueue_conversations,
    find_matching_runs,
)
from expert_queue.services.enqueue import enqueue_runs
from expert_queue.services.skipped_runs import subtract_skipped_runs
from kindgi_console.access.caller import Caller
from kindgi_console.core.pagination import paginate
from kindgi_console.core.transactions import write_transaction
from kindgi_console.runs.models import Run
from kindgi_console.shapes.queue import QueuedRuns, RulePreview

# Placeholder id for sampling with an unsaved rule.
UNSAVED_RULE_ID = UUID(int=0)


def preview_rule(
    project_id: UUID,
    when: dict[str, Any],
    sample: float,
    *,
    last: int,
    rule_id: UUID = UNSAVED_RULE_ID,
    unit: str = Unit.RUN,
) -> tuple[RulePreview, list[Run]]:
    """Return the counts and the matching runs among the `last` runs, newest first.

    For the conversation `unit`, count those runs' conversations and return one run of each match.
    """
    runs = paginate(Run.objects.filter(CORRECTABLE, project_id=project_id), size=last).rows
    if unit == Unit.CONVERSATION:
        conversation_ids = list(dict.fromkeys(run.effective_conversation_id for run in runs))
        matches = find_matching_runs(project_id, conversation_ids, rule_id, when, sample)
        examples = [matches[key][0] for key in conversation_ids if key in matches]
        return {"considered": len(conversation_ids), "matched": len(examples)}, examples
    matched_runs = build_matcher(runs, when).select_runs(rule_id, when, sample)
    return {"considered": len(runs), "matched": len(matched_runs)}, matched_runs


def backfill_rule(
    *, caller: Caller, project_id: UUID, rule_id: UUID | str, body: Recent
) -> QueuedRuns:
    """Use one transaction per batch, so that a large backfill does not block other writers."""
    caller.require("write", project_id)
    version = get_rule(project_id, rule_id)
    runs = Run.objects.filter(CORRECTABLE, project_id=project_id)
    if body.since:
        runs = runs.filter(created_at__gte=body.since)
    newest = runs.order_by("-created_at", "-row")[: body.last]
    if version.unit == Unit.CONVERSATION:
        return _backfill_conversations(version, newest)
    # Oldest first, so that the queue preserves the runs' arrival order.
    rows = list(newest.values_list("row", flat=True))[::-1]
    total = Counter(queued=0, alreadyQueued=0, alreadyReviewed=0)
    for batch in batched(rows, MAX_RUNS, strict=False):
        with write_transaction(project_id):
            batch_runs = Run.objects.filter(CORRECTABLE, row__in=batch)
            matcher = build_matcher(list(batch_runs), version.when)
            matched_runs = matcher.select_runs(version.rule.id, version.when, version.sample)
            subtract_skipped_runs(project_id, version.rule_id, matched_runs)
            total.update(cast(dict[str, int], enqueue_runs(project_id, [(version, matched_runs)])))
    return cast(QueuedRuns, dict(total))


def _backfill_conversations(version: RuleVersion, newest_runs: QuerySet[Run]) -> QueuedRuns:
    oldest_first = dict.fromkeys(list(newest_runs.values_list(CONVERSATION_ID, flat=True))[::-1])
    total = Counter(queued=0, alreadyQueued=0, alreadyReviewed=0, pending=0)
    for batch in batched(oldest_first, CONVERSATION_BATCH_SIZE, strict=False):
        with write_transaction(version.rule.project_id):
            counts = enqueue_conversations(version, batch, is_backfill=True)
        total.update(cast(dict[str, int], counts))
    return cast(QueuedRuns, dict(total))

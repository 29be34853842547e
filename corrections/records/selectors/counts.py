from collections import Counter
from typing import Any
from uuid import UUID

from django.db.models import QuerySet, Sum

from corrections.records.models import CorrectionCount
from corrections.records.transitions import get_display_status


def get_correction_counts(project_id: UUID, agent_id: str = "") -> QuerySet[CorrectionCount]:
    counters = CorrectionCount.objects.filter(project_id=project_id)
    return counters.filter(subject_kind="agent", subject_id=agent_id) if agent_id else counters


def sum_counts_by_status(counters: QuerySet[CorrectionCount]) -> Counter[str]:
    """By display status: `fixed` excludes the corrections counted under `MARKED_RIGHT`."""
    totals: Any = counters.values_list("status", "is_marked_right").annotate(Sum("count"))
    counts: Counter[str] = Counter()
    for status, is_marked_right, total in totals:
        counts[get_display_status(status, is_marked_right=is_marked_right)] += total
    return counts

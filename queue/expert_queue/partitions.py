"""Items that no queue filter distinguishes share a partition (`partition_key`).

The partition count is independent of the item count, so a total is a short sum, and a reviewer's
oldest item is the oldest of a few index heads.
"""

from collections import Counter
from hashlib import blake2b
from typing import Any, NamedTuple, Self
from uuid import UUID

from django.db import connection

from expert_queue.models import OPEN, Item, PartitionCount
from kindgi_console.core import jsonvalue
from kindgi_console.runs.models import SubjectModel

WHOLE_QUEUE = 0


class QueuePartition(NamedTuple):
    key: int
    state: str
    agent_id: str
    # Both are JSON text.
    required_groups: str
    missing_reviews: str

    @classmethod
    def from_fields(
        cls,
        project_id: UUID,
        subject: SubjectModel,
        state: str,
        required_groups: Any,
        missing_reviews: Any,
    ) -> Self:
        agent_id = subject.subject_id if subject.subject_kind == "agent" else ""
        parts = (state, agent_id, *map(jsonvalue.dumps, (required_groups, missing_reviews)))
        digest = blake2b(jsonvalue.encode(parts), digest_size=8, salt=project_id.bytes).digest()
        return cls(int.from_bytes(digest, signed=True), *parts)

    @classmethod
    def from_item(cls, item: Item) -> Self:
        return cls.from_fields(
            item.project_id, item, item.state, item.required_groups, item.missing_reviews
        )


# Raw SQL, because each import runs it if a rule has `max_open`.
_COUNT_BY_RULE_SQL = (
    "SELECT rule_row, SUM(count) FROM expert_queue_tally"
    " WHERE project_id = %s AND state = %s GROUP BY rule_row"
)


def get_partition_counts(
    project_id: UUID, states: list[str], rule_row: int = WHOLE_QUEUE
) -> list[PartitionCount]:
    return list(
        PartitionCount.objects.filter(project_id=project_id, rule_row=rule_row, state__in=states)
    )


def count_open_items_by_rule(project_id: UUID) -> Counter[int]:
    with connection.cursor() as cursor:
        cursor.execute(_COUNT_BY_RULE_SQL, [project_id.hex, OPEN])
        return Counter(dict(cursor.fetchall()))

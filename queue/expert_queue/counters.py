"""Queue counters, updated in the transaction of the change that they count.

Each partition has a `PartitionCount`. Partitions and rule results also have daily counters by
`added_at`, so a count since a timestamp reads those counters and only that one day's items.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import NamedTuple, Self
from uuid import UUID

from django.db import connection

from corrections.agreement.counters import CounterKey, CounterValues, update_counters
from expert_queue.models import Item, PartitionCount, RuleVersion, SkippedBatch
from expert_queue.partitions import WHOLE_QUEUE, QueuePartition
from kindgi_console.core.connections import iterate_in_chunks
from kindgi_console.core.counters import CounterTable, Counts
from kindgi_console.runs.models import SubjectModel

PARTITION_COUNTS = CounterTable(
    PartitionCount,
    "rule_row",
    "partition_key",
    "state",
    "agent_id",
    "required_groups",
    "missing_reviews",
)
# Raw SQL, because each save of a queued run's correction runs it.
_DELETE_EMPTY_PARTITIONS_SQL = "DELETE FROM expert_queue_tally WHERE project_id = %s AND count = 0"
# The stored names of the outcomes that a rule's results count, in addition to the states.
SKIPPED_BY_CAP, HAS_CORRECTIONS, VERDICT = "turned-away", "has-corrections", "said"


class RuleVersionKey(NamedTuple):
    """A rule's row, and the number of the version that queued the item."""

    rule: int
    version: int

    @classmethod
    def from_version(cls, version: RuleVersion) -> Self:
        return cls(version.rule_id, version.version)


WHOLE_QUEUE_KEY = RuleVersionKey(WHOLE_QUEUE, 0)


class ItemSnapshot(NamedTuple):
    """The fields of an item that determine its counters."""

    partition: QueuePartition
    day: date
    agent_version: str
    verdicts: tuple[tuple[str, bool], ...] = ()

    @classmethod
    def from_item(cls, item: Item) -> Self:
        verdicts = tuple((group, is_right) for group, is_right in item.verdicts or ())
        return cls(
            QueuePartition.from_item(item), item.added_at.date(), get_agent_version(item), verdicts
        )


CounterDeltas = Counter[tuple[ItemSnapshot, RuleVersionKey]]


def get_agent_version(subject: SubjectModel) -> str:
    return subject.subject_version if subject.subject_kind == "agent" else ""


def update_queue_counters(project_id: UUID, deltas: CounterDeltas) -> None:
    partition_deltas = compute_partition_counts(deltas)
    PARTITION_COUNTS.add_deltas(project_id, partition_deltas)
    if any(delta < 0 for delta in partition_deltas.values()):
        with connection.cursor() as cursor:
            cursor.execute(_DELETE_EMPTY_PARTITIONS_SQL, [project_id.hex])
    update_counters(project_id, Counter(), compute_item_counts(deltas))


def count_stored_items(project_id: UUID) -> CounterDeltas:
    """Return the deltas that take empty counters to the project's stored items."""
    counts: CounterDeltas = Counter()
    rule_keys = {
        version.pk: RuleVersionKey.from_version(version)
        for version in RuleVersion.objects.filter(rule__project=project_id)
    }
    items = Item.objects.filter(project=project_id).prefetch_related("entries")
    for item in iterate_in_chunks(items, 500):
        snapshot = ItemSnapshot.from_item(item)
        counts[snapshot, WHOLE_QUEUE_KEY] += 1
        counts.update((snapshot, rule_keys[entry.version_id]) for entry in item.entries.all())
    return counts


def compute_partition_counts(deltas: CounterDeltas) -> Counts:
    counts: defaultdict[tuple[object, ...], int] = defaultdict(int)
    for (item, rule_key), delta in deltas.items():
        counts[rule_key.rule, *item.partition] += delta
    return counts


def compute_item_counts(deltas: CounterDeltas) -> CounterValues:
    counts: CounterValues = Counter()
    for (item, rule_key), delta in deltas.items():
        for key in _iter_counter_keys(item, rule_key):
            counts[key] += delta
    return counts


def compute_skipped_counts(batches: Iterable[SkippedBatch]) -> CounterValues:
    counts: CounterValues = Counter()
    for batch in batches:
        rule_key, day = RuleVersionKey.from_version(batch.version), batch.created_at.date()
        counts[_build_result_key(rule_key, batch.agent_version, day, SKIPPED_BY_CAP)] += batch.count
    return counts


def _iter_counter_keys(item: ItemSnapshot, rule_key: RuleVersionKey) -> Iterator[CounterKey]:
    yield CounterKey(get_partition_counter_kind(rule_key.rule), (item.partition.key,), item.day)
    if rule_key != WHOLE_QUEUE_KEY:
        outcomes = [(item.partition.state,), *((VERDICT, *verdict) for verdict in item.verdicts)]
        for outcome in outcomes + [(HAS_CORRECTIONS,)] * bool(item.verdicts):
            yield _build_result_key(rule_key, item.agent_version, item.day, *outcome)


def _build_result_key(
    rule_key: RuleVersionKey, agent_version: str, day: date, *outcome: object
) -> CounterKey:
    return CounterKey(
        get_result_counter_kind(rule_key.rule), (rule_key.version, agent_version, *outcome), day
    )


def get_partition_counter_kind(rule_row: int) -> str:
    return f"lanes-{rule_row}"


def get_result_counter_kind(rule_row: int) -> str:
    return f"results-{rule_row}"


def get_start_of_day(timestamp: datetime) -> datetime:
    return timestamp.replace(hour=0, minute=0, second=0, microsecond=0)

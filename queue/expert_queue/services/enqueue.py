"""Enqueues a batch of runs in a constant number of queries.

Every import runs this code, so the common path uses raw SQL to avoid the ORM's compilation cost.
Requires `write_transaction`, which enforces `maxOpen` and one item per run.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from uuid import UUID

from django.db import connection

from expert_queue.counters import (
    WHOLE_QUEUE_KEY,
    CounterDeltas,
    ItemSnapshot,
    RuleVersionKey,
    get_agent_version,
    update_queue_counters,
)
from expert_queue.models import CORRECTED, OPEN, Entry, Item, RuleVersion
from expert_queue.partitions import QueuePartition, count_open_items_by_rule
from expert_queue.requirements import (
    MANUAL_REQUIREMENT,
    ReviewRequirement,
    get_missing_reviews,
    get_required_groups,
)
from expert_queue.services.item_states import recompute_item_states
from expert_queue.services.skipped_runs import record_skipped_runs
from kindgi_console.core import clock
from kindgi_console.runs.models import Run
from kindgi_console.shapes.queue import QueuedRuns

RuleMatches = list[tuple[RuleVersion, list[Run]]]

_INSERT_ITEM_SQL = (
    "INSERT INTO expert_queue_item (run_id, project_id, subject_kind, subject_id, subject_version,"
    " by_hand, added_at, lane, state, wanted, lacking)"
    " VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)"
)
_INSERT_ENTRIES_SQL = (
    "INSERT INTO expert_queue_entry (item_id, rule_id, version_id, state, added_at)"
    " SELECT run_id, %s, %s, state, added_at FROM expert_queue_item WHERE run_id IN ({})"
    " ORDER BY run_id"
)
_SELECT_KNOWN_RUNS_SQL = (
    "SELECT r.row FROM runs_run r WHERE r.row IN ({})"
    " AND (EXISTS (SELECT 1 FROM expert_queue_item WHERE run_id = r.row)"
    " OR EXISTS (SELECT 1 FROM records_correction WHERE run_id = r.id))"
)


def enqueue_runs(
    project_id: UUID, matches: RuleMatches, *, manual_runs: Sequence[Run] = (), capped: bool = False
) -> QueuedRuns:
    """Create an entry for each rule and run in `matches`, and any missing items."""
    runs = {run.row: run for run in chain(manual_runs, *(matched for _, matched in matches))}
    known_rows = _get_known_run_rows(runs)
    known_items = Item.objects.filter(pk__in=known_rows) if known_rows else ()
    existing_items = {item.pk: ItemSnapshot.from_item(item) for item in known_items}
    if existing_items:
        entry_keys = set(
            Entry.objects.filter(item__in=existing_items).values_list("item_id", "rule_id")
        )
        matches = [(v, [r for r in m if (r.row, v.rule_id) not in entry_keys]) for v, m in matches]
    if capped:
        matches = _apply_max_open(project_id, matches)

    requirements = defaultdict(set, {run.row: {MANUAL_REQUIREMENT} for run in manual_runs})
    for version, matched_runs in matches:
        requirement = version.requirement
        for run in matched_runs:
            requirements[run.row].add(requirement)
    new_runs = [runs[row] for row in sorted(requirements) if row not in existing_items]
    new_items = _insert_items(project_id, new_runs, requirements, is_manual=bool(manual_runs))
    deltas: CounterDeltas = Counter((item, WHOLE_QUEUE_KEY) for item in new_items.values())
    deltas.update(_insert_entries(matches, existing_items | new_items))
    update_queue_counters(project_id, deltas)

    # New items are inserted as uncorrected, so recompute those with a prior item or correction.
    states = dict.fromkeys(new_items, OPEN)
    if stale_rows := known_rows & {*existing_items, *new_items}:
        states |= recompute_item_states(project_id, stale_rows)
    was_open = {row for row, item in existing_items.items() if item.partition.state == OPEN}
    return count_outcomes(states, was_open)


def count_outcomes(states: dict[int, str], previously_open_rows: Collection[int]) -> QueuedRuns:
    queued = sum(state == OPEN and row not in previously_open_rows for row, state in states.items())
    reviewed = sum(state == CORRECTED for state in states.values())
    already_queued = len(states) - queued - reviewed
    return {"queued": queued, "alreadyQueued": already_queued, "alreadyReviewed": reviewed}


def _format_row_list_sql(statement: str, rows: Iterable[int]) -> str:
    """The rows are integers from the database, so they are safe to write into the SQL."""
    return statement.format(",".join(map(str, rows)) or "NULL")


def _get_known_run_rows(rows: Iterable[int]) -> set[int]:
    """The runs that have an item or a correction."""
    with connection.cursor() as cursor:
        cursor.execute(_format_row_list_sql(_SELECT_KNOWN_RUNS_SQL, rows))
        return {row for (row,) in cursor.fetchall()}


def _apply_max_open(project_id: UUID, matches: RuleMatches) -> RuleMatches:
    if not any(version.max_open for version, _ in matches):
        return matches
    open_counts = count_open_items_by_rule(project_id)
    admitted, skipped = [], []
    for version, matched_runs in matches:
        capacity = len(matched_runs)
        if version.max_open:
            capacity = max(version.max_open - open_counts[version.rule_id], 0)
        admitted.append((version, matched_runs[:capacity]))
        skipped.append((version, matched_runs[capacity:]))
    record_skipped_runs(project_id, skipped)
    return admitted


def _insert_items(
    project_id: UUID,
    runs: Collection[Run],
    requirements: dict[int, set[ReviewRequirement]],
    *,
    is_manual: bool,
) -> dict[int, ItemSnapshot]:
    added_at = clock.now()
    project, now = project_id.hex, connection.ops.adapt_datetimefield_value(added_at)
    snapshots: dict[tuple[tuple[str, str, str], frozenset[ReviewRequirement]], ItemSnapshot] = {}
    new_items, rows = {}, []
    for run in runs:
        subject = run.subject_kind, run.subject_id, run.subject_version
        _, run_requirements = cache_key = subject, frozenset(requirements[run.row])
        if cache_key not in snapshots:
            groups = get_required_groups(run_requirements)
            missing_reviews = get_missing_reviews(run_requirements)
            partition = QueuePartition.from_fields(project_id, run, OPEN, groups, missing_reviews)
            snapshots[cache_key] = ItemSnapshot(partition, added_at.date(), get_agent_version(run))
        new_items[run.row] = snapshots[cache_key]
        key, state, _agent_id, groups_json, missing_json = new_items[run.row].partition
        partition_values = (key, state, groups_json, missing_json)
        rows.append((run.row, project, *subject, is_manual, now, *partition_values))
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(_INSERT_ITEM_SQL, rows)
    return new_items


def _insert_entries(matches: RuleMatches, items: dict[int, ItemSnapshot]) -> CounterDeltas:
    deltas: CounterDeltas = Counter()
    with connection.cursor() as cursor:
        for version, matched_runs in matches:
            if rows := [run.row for run in matched_runs]:
                cursor.execute(
                    _format_row_list_sql(_INSERT_ENTRIES_SQL, rows), [version.rule_id, version.pk]
                )
                for item, count in Counter(map(items.__getitem__, rows)).items():
                    deltas[item, RuleVersionKey.from_version(version)] = count
    return deltas

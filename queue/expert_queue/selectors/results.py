"""Outcome counts of the runs that a rule queued, by rule version and agent version."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Count

from corrections.agreement.counters import ALL_TIME, CounterValues, read_counters
from corrections.agreement.statistics import compute_weighted_share
from corrections.groups.models import CorrectorGroup
from expert_queue.counters import (
    HAS_CORRECTIONS,
    SKIPPED_BY_CAP,
    VERDICT,
    CounterDeltas,
    ItemSnapshot,
    RuleVersionKey,
    compute_item_counts,
    compute_skipped_counts,
    get_result_counter_kind,
    get_start_of_day,
)
from expert_queue.models import STATES, Entry, Item, ItemState, Rule, SkippedBatch
from kindgi_console.shapes.queue import VersionResults

_COUNTED_FIELDS = ("subject_kind", "subject_version", "state", "verdicts")


@dataclass
class _VersionCounts:
    outcomes: Counter[str] = field(default_factory=Counter)
    # By group id
    corrections: Counter[str] = field(default_factory=Counter)
    right: Counter[str] = field(default_factory=Counter)


def get_rule_results(rule: Rule, since: datetime | None = None) -> list[VersionResults]:
    """Newest rule version first."""
    kind = get_result_counter_kind(rule.row)
    counts = Counter(read_counters(rule.project_id, kind, since.date() if since else ALL_TIME))
    if since:
        earlier = _count_same_day_before(rule, since)
        counts -= Counter({key.dimensions: n for key, n in earlier.items() if key.kind == kind})
    counts_by_version: defaultdict[tuple[int, str], _VersionCounts] = defaultdict(_VersionCounts)
    for (version, agent, outcome, *verdict), count in counts.items():
        version_counts = counts_by_version[version, agent]
        version_counts.outcomes[outcome] += count
        if outcome == VERDICT:
            group, is_right = verdict
            version_counts.corrections[group] += count
            version_counts.right[group] += count * is_right
    group_ids = {group for v in counts_by_version.values() for group in v.corrections} - {""}
    groups = CorrectorGroup.objects.filter(id__in=group_ids)
    weights = {"": 1} | {str(group.id): group.weight for group in groups}
    ordered = sorted(counts_by_version, key=lambda pair: (-pair[0], pair[1]))
    return [_serialize_version_results(*pair, counts_by_version[pair], weights) for pair in ordered]


def _count_same_day_before(rule: Rule, timestamp: datetime) -> CounterValues:
    midnight = get_start_of_day(timestamp)
    # `state` precedes `added_at` in the indexes, so filter on it too.
    lookups = {"state__in": STATES, "added_at__gte": midnight, "added_at__lt": timestamp}
    # An entry repeats its item's state and time. Filter both, or PostgreSQL may scan items.
    item_lookups = {f"item__{lookup}": value for lookup, value in lookups.items()}
    entries = Entry.objects.filter(
        rule=rule, item__project=rule.project_id, **lookups, **item_lookups
    )
    grouped: Any = entries.values_list(
        "version__version", *(f"item__{name}" for name in _COUNTED_FIELDS)
    )
    deltas: CounterDeltas = Counter()
    for version, *values, count in grouped.annotate(Count("pk")):
        item = Item(
            project_id=rule.project_id,
            added_at=midnight,
            **dict(zip(_COUNTED_FIELDS, values, strict=True)),
        )
        deltas[ItemSnapshot.from_item(item), RuleVersionKey(rule.row, version)] += count
    skipped_batches = SkippedBatch.objects.select_related("version").filter(
        version__rule=rule, created_at__gte=midnight, created_at__lt=timestamp
    )
    return compute_item_counts(deltas) + compute_skipped_counts(skipped_batches)


def _serialize_version_results(
    rule_version: int, agent_version: str, counts: _VersionCounts, weights: dict[str, float]
) -> VersionResults:
    weighted = compute_weighted_share(
        (weights[g], counts.right[g], n) for g, n in counts.corrections.items()
    )
    return {
        "ruleVersion": rule_version,
        "agentVersion": agent_version or None,
        "added": sum(counts.outcomes[state] for state in STATES),
        "open": counts.outcomes[ItemState.OPEN],
        "corrected": counts.outcomes[ItemState.CORRECTED],
        "dismissed": counts.outcomes[ItemState.DISMISSED],
        "erased": counts.outcomes[ItemState.ERASED],
        "skippedByCap": counts.outcomes[SKIPPED_BY_CAP],
        "corrections": counts.corrections.total(),
        "runsWithCorrections": counts.outcomes[HAS_CORRECTIONS],
        "yesShare": weighted.share if weighted else None,
        "byGroup": [
            {"correctorGroupId": g or None, "corrections": n, "yes": counts.right[g]}
            for g, n in sorted(counts.corrections.items())
        ],
    }

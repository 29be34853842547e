"""Counts the runs that a rule skipped at its `maxOpen`. Requires `write_transaction`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from corrections.agreement.counters import update_counters
from expert_queue.counters import compute_skipped_counts, get_agent_version
from expert_queue.matching import RunMatcher
from expert_queue.models import Entry, RuleVersion, SkippedBatch
from kindgi_console.core import clock
from kindgi_console.runs.models import Run

# The longest expected delay between storing a run's content and checking the rules.
MAX_INGEST_DELAY = timedelta(minutes=1)


def record_skipped_runs(project_id: UUID, skipped: list[tuple[RuleVersion, list[Run]]]) -> None:
    now = clock.now()
    run_rows: defaultdict[tuple[RuleVersion, str], list[int]] = defaultdict(list)
    for version, runs in skipped:
        for run in runs:
            run_rows[version, get_agent_version(run)].append(run.row)
    batches = SkippedBatch.objects.bulk_create(
        SkippedBatch(
            version=version,
            agent_version=name,
            created_at=now,
            count=len(rows),
            run_rows=rows,
            max_run_row=max(rows),
        )
        for (version, name), rows in run_rows.items()
    )
    update_counters(project_id, Counter(), compute_skipped_counts(batches))


def subtract_skipped_runs(project_id: UUID, rule_row: int, runs: Sequence[Run]) -> None:
    """Subtract `runs` from the rule's `skippedByCap`, before the rule checks them again."""
    entries = Entry.objects.filter(rule=rule_row, item__in=[run.row for run in runs])
    queued_rows = set(entries.values_list("item_id", flat=True))
    pending = {run.row: run for run in runs if run.row not in queued_rows}
    if not pending:
        return
    rule_batches = SkippedBatch.objects.filter(version__rule=rule_row).select_related(
        "version__rule"
    )
    for batch in rule_batches.filter(max_run_row__gte=min(pending)):
        skipped_rows = batch.run_rows or []
        if rows := [row for row in skipped_rows if pending.pop(row, None)]:
            batch.run_rows = sorted({*skipped_rows} - {*rows})
            _decrement_skipped_count(project_id, batch, len(rows))
    if not pending or not rule_batches.filter(max_run_row=None).exists():
        return
    # A batch from the first release has only a count, so its runs are identified by arrival time.
    arrivals = dict(Run.objects.filter(row__in=pending).values_list("row", "content__created_at"))
    legacy = rule_batches.filter(max_run_row=None, created_at__gte=min(arrivals.values()))
    for batch in legacy.order_by("created_at"):
        candidates = [
            run
            for row, run in pending.items()
            if timedelta() <= batch.created_at - arrivals[row] <= MAX_INGEST_DELAY
            and get_agent_version(run) == batch.agent_version
        ]
        version = batch.version
        matched = RunMatcher(candidates).select_runs(version.rule.id, version.when, version.sample)
        if matched := matched[: batch.count]:
            for run in matched:
                del pending[run.row]
            _decrement_skipped_count(project_id, batch, len(matched))


def _decrement_skipped_count(project_id: UUID, batch: SkippedBatch, run_count: int) -> None:
    before = compute_skipped_counts([batch])
    batch.count -= run_count
    update_counters(project_id, before, compute_skipped_counts([batch]))
    if batch.count:
        batch.save(update_fields=["count", "run_rows"])
    else:
        batch.delete()

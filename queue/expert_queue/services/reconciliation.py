"""Recomputing open items whose corrector group was removed or whose run is not completed."""

from itertools import batched
from uuid import UUID

from django.db.models import Q, QuerySet

from corrections.groups.models import CorrectorGroup
from expert_queue.models import OPEN, Item, PartitionCount
from expert_queue.partitions import get_partition_counts
from expert_queue.schemas import MAX_RUNS
from expert_queue.services.blind_reviews import sync_blind_reviews
from expert_queue.services.item_states import recompute_item_states
from kindgi_console.core.transactions import write_transaction

RECONCILE_JOB = "queue.reconcile"


def reconcile_queues() -> None:
    """The handler of `RECONCILE_JOB`. It also repairs items stored by an earlier release."""
    for project_id in get_projects_with_open_items():
        release_removed_groups(project_id)
        open_items = Item.objects.filter(project_id=project_id, state=OPEN)
        _recompute_items(project_id, open_items.exclude(run__status="completed"))
        with write_transaction(project_id):
            sync_blind_reviews(open_items)


def get_projects_with_open_items() -> list[UUID]:
    open_partitions = PartitionCount.objects.filter(state=OPEN)
    return sorted(open_partitions.values_list("project_id", flat=True).distinct())


def release_removed_groups(project_id: UUID) -> None:
    in_scope = CorrectorGroup.objects.filter(Q(project=None) | Q(project_id=project_id))
    removed_ids = {str(group.id) for group in in_scope.exclude(unregistered_at=None)}
    partitions = get_partition_counts(project_id, [OPEN])
    stale_keys = [p.partition_key for p in partitions if removed_ids & {*p.missing_reviews}]
    _recompute_items(project_id, Item.objects.filter(partition_key__in=stale_keys))


def _recompute_items(project_id: UUID, items: QuerySet[Item]) -> None:
    """One transaction per batch, so that saves are not blocked for long."""
    for run_rows in batched(list(items.values_list("pk", flat=True)), MAX_RUNS, strict=False):
        with write_transaction(project_id):
            recompute_item_states(project_id, run_rows)

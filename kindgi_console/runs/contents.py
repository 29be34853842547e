"""Deletes the content rows that a run has replaced, unless a row or an open form refers to them."""

from collections.abc import Collection, Iterable
from datetime import timedelta
from itertools import batched
from uuid import UUID

from django.db.models import Exists, ForeignObjectRel, OuterRef, QuerySet

from kindgi_console.core import clock
from kindgi_console.core.transactions import exclusive_write_transaction, write_transaction
from kindgi_console.runs.history.references import restore_copies
from kindgi_console.runs.models import Run, RunContent, SharedInstructions

# How long a form or a draft can still be saved against replaced content.
FORM_LIFETIME = timedelta(days=30)
CLEANUP_INTERVAL = timedelta(days=1)
_BATCH_SIZE = 100


def retain_for_form(project_id: UUID, contents: Collection[RunContent]) -> None:
    """Keep `contents` for `FORM_LIFETIME`, even if they are replaced. Writes at most once a day."""
    now = clock.now()
    cutoff = now - timedelta(days=1)
    if stale := [c for c in contents if c.opened_at is None or c.opened_at < cutoff]:
        # Not the project's lock: an import locks these rows first and that lock second.
        with write_transaction(f"forms of {project_id}"):
            RunContent.objects.filter(pk__in=[c.pk for c in stale]).update(opened_at=now)
        for content in stale:
            content.opened_at = now


def exclude_referenced(contents: QuerySet[RunContent]) -> QuerySet[RunContent]:
    """Exclude the rows that any foreign key refers to."""
    for relation in RunContent._meta.get_fields(include_hidden=True):
        if isinstance(relation, ForeignObjectRel):
            field = relation.field
            referrers = field.model._base_manager.filter(**{field.name: OuterRef("pk")})
            contents = contents.filter(~Exists(referrers))
    return contents


def _get_unused_contents() -> QuerySet[RunContent]:
    replaced = RunContent.objects.filter(set_aside=True)
    return exclude_referenced(replaced.exclude(opened_at__gt=clock.now() - FORM_LIFETIME))


def delete_unused_contents(run_ids: Collection[UUID], keep_ids: Collection[int] = ()) -> None:
    """The caller holds the project's write lock and its runs lock."""
    unused = _get_unused_contents().filter(run_id__in=run_ids).exclude(pk__in=keep_ids)
    delete_contents(unused)


def delete_contents(contents: QuerySet[RunContent]) -> None:
    """Also deletes the shared instructions that only `contents` had."""
    if rows := dict(contents.values_list("pk", "shared_instructions")):
        restore_copies(rows.keys())
        contents.only("pk").delete()
        delete_unused_instructions(rows.values())


def delete_unused_instructions(ids: Iterable[int | None]) -> None:
    is_used = Exists(RunContent.objects.filter(shared_instructions=OuterRef("pk")))
    if candidate_ids := set(filter(None, ids)):
        SharedInstructions.objects.filter(~is_used, pk__in=candidate_ids).only("pk").delete()


def delete_expired_contents() -> None:
    """Recurring job for the rows that ingestion kept, once their run has stopped changing."""
    runs = Run.objects.filter(
        id__in=_get_unused_contents().values("run_id"),
        updated_at__lt=clock.now() - CLEANUP_INTERVAL,
    )
    for project_id in list(runs.values_list("project_id", flat=True).distinct()):
        run_ids = runs.filter(project_id=project_id).values_list("id", flat=True)
        for batch in batched(run_ids, _BATCH_SIZE, strict=False):
            with exclusive_write_transaction(project_id):
                delete_unused_contents(batch)

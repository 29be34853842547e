"""Blind review: which corrections the console's pages hide from a caller.

Every page that shows other people's corrections filters through `get_hidden_runs`. The API does
not: blind review prevents bias and is not a permission.
"""

from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import Exists, OuterRef, Q, QuerySet

from corrections.groups.eligibility import get_eligible_groups
from corrections.groups.models import BlindReview
from corrections.records.models import LIVE, Correction
from kindgi_console.access.caller import Caller


@models.BigAutoField.register_lookup
class NotIn(models.Lookup):
    """`row__not_in=subquery`, for conditions that are kept as a dict and can't use `exclude`."""

    lookup_name = "not_in"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        column, column_params = self.process_lhs(compiler, connection)
        subquery, subquery_params = self.process_rhs(compiler, connection)
        return f"{column} NOT IN {subquery}", (*column_params, *subquery_params)


def get_hidden_runs(caller: Caller, project_id: UUID) -> QuerySet[BlindReview, Any]:
    """Return the `run_id` of each run with a pending blind review that `caller` can submit."""
    reviews = BlindReview.objects.filter(project_id=project_id)
    if not (caller.can("write", project_id) and reviews.exists()):
        return reviews.none().values("run_id")
    own_correction = Correction.objects.filter(
        LIVE, run_id=OuterRef("run_id"), made_by=caller.actor_id, participant_id=""
    )
    eligible = Q(group=None) | Q(group__in=get_eligible_groups(caller, project_id))
    unreviewed = reviews.exclude(reviewer_ids__contains=caller.actor_id)
    return unreviewed.filter(eligible, ~Exists(own_correction)).values("run_id")


def is_run_hidden(caller: Caller, project_id: UUID, run_id: UUID) -> bool:
    return get_hidden_runs(caller, project_id).filter(run__id=run_id).exists()


def get_hidden_corrections(caller: Caller, project_id: UUID) -> QuerySet[Correction]:
    """Other people's corrections of the hidden runs, replaced and removed ones included."""
    corrections = Correction.objects.filter(run__id__in=get_hidden_runs(caller, project_id))
    return corrections.exclude(made_by=caller.actor_id, participant_id="")


def is_correction_hidden(caller: Caller, correction: Correction) -> bool:
    return not exclude_hidden_corrections(caller, [correction])


def exclude_hidden_corrections(caller: Caller, corrections: list[Correction]) -> list[Correction]:
    """`corrections` must all belong to one project."""
    if not corrections:
        return []
    hidden = get_hidden_corrections(caller, corrections[0].project_id)
    hidden_rows = set(
        hidden.filter(pk__in=[c.pk for c in corrections]).values_list("pk", flat=True)
    )
    return [correction for correction in corrections if correction.pk not in hidden_rows]


def get_visibility_lookups(caller: Caller, project_id: UUID, prefix: str = "") -> dict[str, Any]:
    """`filter()` arguments that omit the hidden corrections; empty when there are none.

    `prefix` is the path from the queried model to its correction, such as `correction__`.
    """
    if not get_hidden_runs(caller, project_id).exists():
        return {}
    return {f"{prefix}row__not_in": get_hidden_corrections(caller, project_id).values("row")}

"""Queries for disagreements, and for the parts that they exclude from grading."""

from collections.abc import Iterable
from typing import Literal
from uuid import UUID

from django.db.models import QuerySet

from corrections.agreement.models import Disagreement
from corrections.agreement.schemas import DisagreementState
from corrections.records.models import Correction
from corrections.records.selectors.blind_review import get_hidden_runs
from kindgi_console.access.caller import Caller
from kindgi_console.core.exceptions import not_found_error, parse_id
from kindgi_console.core.pagination import CursorPage, paginate

UngradedReason = Literal["disputed", "overruled"]


def get_ungraded_parts(corrections: Iterable[Correction]) -> dict[UUID, dict[str, UngradedReason]]:
    """Return the disputed or overruled parts by correction id, in one query.

    A part is "decisions", "answer", a turn's as in "turn:3:answer", or "item:<the mark's key>".
    Corrections that have no such part or are not live are omitted.
    """
    run_ids = {correction.id: correction.run_id for correction in corrections}
    disagreements = Disagreement.objects.filter(run__id__in=set(run_ids.values()))
    ungraded_parts = collect_ungraded_parts(disagreements.only("sides", "ruling"))
    return {key: parts for key, parts in ungraded_parts.items() if key in run_ids}


def collect_ungraded_parts(
    disagreements: Iterable[Disagreement],
) -> dict[UUID, dict[str, UngradedReason]]:
    ungraded_parts: dict[UUID, dict[str, UngradedReason]] = {}
    for disagreement in disagreements:
        reason: UngradedReason = "overruled" if disagreement.ruling else "disputed"
        for verdict, side in disagreement.sides.items():
            if verdict != disagreement.ruling:
                for correction_id, own_part in side.items():
                    parts = ungraded_parts.setdefault(UUID(correction_id), {})
                    # A whole run's part is in one disagreement per turn. One ruling refutes it.
                    if parts.get(own_part) != "overruled":
                        parts[own_part] = reason
    return ungraded_parts


def get_visible_disagreements(caller: Caller) -> QuerySet[Disagreement]:
    disagreements = Disagreement.objects.select_related("run").defer("run__search_text")
    return caller.filter_visible(disagreements)


def get_unhidden_disagreements(caller: Caller, project_id: UUID) -> QuerySet[Disagreement]:
    """For pages: a project's disagreements, without those that a blind review hides."""
    disagreements = get_visible_disagreements(caller).filter(project_id=project_id)
    return disagreements.exclude(run__id__in=get_hidden_runs(caller, project_id))


def get_disagreement(caller: Caller, disagreement_id: UUID | str) -> Disagreement:
    try:
        return get_visible_disagreements(caller).get(id=parse_id(disagreement_id, "disagreement"))
    except Disagreement.DoesNotExist:
        raise not_found_error("disagreement") from None


def paginate_disagreements(
    rows: QuerySet[Disagreement], state: DisagreementState, *, size: int, cursor: str = ""
) -> CursorPage[Disagreement]:
    """Order open disagreements oldest first, and ruled ones by `ruled_at`, newest first."""
    is_open = state == "open"
    order = "created_at" if is_open else "-ruled_at"
    return paginate(rows.filter(ruled_at__isnull=is_open), size=size, cursor=cursor, order=order)

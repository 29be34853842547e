"""Template context that links corrections to disagreements, test sets and Improve."""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from django.db.models import Sum

from corrections.agreement.models import Disagreement
from corrections.records.models import Correction, CorrectionCount
from corrections.records.selectors.counts import get_correction_counts
from corrections.test_set.converters import get_subject_url
from corrections.test_set.selectors.cases import TestSet
from kindgi_console.access.caller import Caller
from kindgi_console.access.models import Project

MAX_AGENTS_TO_IMPROVE = 10
# Badge tones by label. A correction with several disagreements shows the first label that applies.
_TONES = {"Disputed": "warn", "Overruled": "bad", "Upheld": "good"}


class Dispute(NamedTuple):
    label: str
    tone: str
    disagreement_id: UUID


def get_disputes(corrections: Iterable[Correction]) -> dict[UUID, Dispute]:
    """Return each correction's dispute by correction id, in one query."""
    run_ids = {correction.run_id for correction in corrections}
    disagreements = Disagreement.objects.filter(run__id__in=run_ids).only("id", "sides", "ruling")
    by_label: dict[str, dict[UUID, Dispute]] = {label: {} for label in _TONES}
    for disagreement in disagreements.order_by("row"):
        for verdict, correction_ids in disagreement.sides.items():
            label = {"": "Disputed", verdict: "Upheld"}.get(disagreement.ruling, "Overruled")
            dispute = Dispute(label, _TONES[label], disagreement.id)
            for correction_id in correction_ids:
                by_label[label].setdefault(UUID(correction_id), dispute)
    return by_label["Upheld"] | by_label["Overruled"] | by_label["Disputed"]


def get_case_url(correction: Correction) -> str:
    """Return the URL of its test set, or "" if `correction` is not an active case."""
    test_set = TestSet.from_subject(correction)
    is_case = test_set.get_active_cases().filter(pk=correction.pk).exists()
    return f"{get_subject_url(test_set)}?tab=test-set" if is_case else ""


def get_improve_url(caller: Caller, source: Correction | CorrectionCount) -> str:
    """Return the URL that starts Improve, or "" if `caller` cannot run it on `source`."""
    state = source.subject_kind, source.status, source.sorted_to
    if state == ("agent", "open", "improve") and caller.can("publish", source.project_id):
        return f"{get_subject_url(TestSet.from_subject(source))}?tab=suggested-changes"
    return ""


def list_agents_to_improve(
    caller: Caller, project: Project, agent_id: str
) -> list[tuple[str, str]]:
    """Return (agent id, Improve URL) pairs for the agents with the most open corrections."""
    state = {"subject_kind": "agent", "status": "open", "sorted_to": "improve"}
    counters = get_correction_counts(project.id, agent_id).filter(**state, count__gt=0)
    totals = counters.values_list("subject_id").annotate(total=Sum("count"))
    return [
        (name, url)
        for name, _ in totals.order_by("-total", "subject_id")[:MAX_AGENTS_TO_IMPROVE]
        if (
            url := get_improve_url(
                caller, CorrectionCount(project=project, subject_id=name, **state)
            )
        )
    ]

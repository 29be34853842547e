"""Case-by-case comparison of two test runs."""

from typing import NamedTuple
from uuid import UUID

from corrections.test_set.metrics import SIGNIFICANCE_LEVEL, compute_mcnemar_p_value
from corrections.test_set.models import Status, TestRun
from corrections.test_set.selectors.cases import TestSet
from corrections.test_set.selectors.test_runs import require_status
from kindgi_console.core.exceptions import invalid_input_error
from kindgi_console.shapes.test_set import Comparison

CHECKED_OUTCOMES = ("pass", "fail")


class CaseOutcome(NamedTuple):
    case_id: str
    outcome: str
    is_vacuous: bool


def compare_test_runs(before: TestRun, after: TestRun) -> Comparison:
    """A pass that becomes unchecked or an error counts against `after`, as a failure does."""
    if TestSet.from_subject(before) != TestSet.from_subject(after):
        raise invalid_input_error("with", "Only test runs of one test set can be compared.")
    old, new = _get_outcomes(before), _get_outcomes(after)
    pairs = [(old[key].outcome, case) for key, case in new.items() if key in old]
    gained = [
        case for old_outcome, case in pairs if (old_outcome, case.outcome) == ("fail", "pass")
    ]
    lost = [case for old_outcome, case in pairs if old_outcome == "pass" and case.outcome != "pass"]
    fixed = [case.case_id for case in gained if not case.is_vacuous]
    comparison: Comparison = {
        "before": str(before.id),
        "after": str(after.id),
        "compared": sum(
            old_outcome in CHECKED_OUTCOMES and case.outcome in CHECKED_OUTCOMES
            for old_outcome, case in pairs
        ),
        "fixed": fixed,
        "broken": [case.case_id for case in lost if case.outcome == "fail"],
        "noLongerChecked": [case.case_id for case in lost if case.outcome != "fail"],
        "pValue": compute_mcnemar_p_value(len(fixed), len(lost)),
        "verdict": "no clear difference",
    }
    if before.is_partial or after.is_partial:
        comparison["partial"] = True
    if comparison["pValue"] < SIGNIFICANCE_LEVEL:
        comparison["verdict"] = "better" if len(fixed) > len(lost) else "worse"
    return comparison


def _get_outcomes(test_run: TestRun) -> dict[UUID, CaseOutcome]:
    """Keyed by `case_key`, which a save with the same checks keeps."""
    require_status(test_run, Status.COMPLETED)
    rows = test_run.cases.order_by("created_at", "pk").values_list(
        "correction__case_key", "correction__id", "outcome", "is_vacuous"
    )
    return {
        key: CaseOutcome(str(case_id), outcome, is_vacuous)
        for key, case_id, outcome, is_vacuous in rows
    }

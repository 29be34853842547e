"""The conclusive result of each case in a version's completed test runs."""

from collections.abc import Collection
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q

from corrections.records.models import Correction
from corrections.test_set.models import WRITE_BATCH_SIZE, TestRun
from corrections.test_set.selectors.cases import TestSet

# Errors, unchecked cases and vacuous passes are inconclusive and supersede no earlier result.
IS_CONCLUSIVE = Q(outcome="fail") | Q(outcome="pass", is_vacuous=False)


class Evidence(NamedTuple):
    test_run: TestRun
    frozen_case_pk: int
    # The correction that was frozen. It may since have been saved again with the same checks.
    correction_id: UUID
    outcome: str
    ungraded: Any


def get_evidence(
    test_set: TestSet, version: str, case_keys: Collection[UUID]
) -> dict[UUID, Evidence]:
    """By case key, the newest conclusive result. Older test runs are read only while needed."""
    evidence: dict[UUID, Evidence] = {}
    pending = set(case_keys)
    for test_run in test_set.get_test_runs_by_precedence(version).defer("summary"):
        if not pending:
            break
        cases = test_run.cases.filter(IS_CONCLUSIVE)
        if len(pending) <= WRITE_BATCH_SIZE:
            rows = Correction.objects.filter(case_key__in=pending).values("row")
            cases = cases.filter(correction_id__in=rows)
        for key, case_pk, correction_id, outcome, ungraded in cases.values_list(
            "correction__case_key", "pk", "correction__id", "outcome", "ungraded"
        ):
            if key in pending:
                pending.remove(key)
                evidence[key] = Evidence(test_run, case_pk, correction_id, outcome, ungraded)
    return evidence

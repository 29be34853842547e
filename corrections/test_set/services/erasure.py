"""Erases a run's text in test results. Outcomes stay. A privacy request also retires its cases."""

from collections.abc import Iterable
from itertools import product
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from corrections.agreement.models import ITEM_PART_PREFIX
from corrections.records.models import LIVE, Correction
from corrections.records.services.erasure import get_erased_corrections
from corrections.test_set.models import (
    UNFINISHED_STATUSES,
    FrozenCase,
    Result,
    ResultMark,
    Retirement,
)
from corrections.test_set.selectors.cases import TestSet
from corrections.test_set.services.results import ERASED_ERROR, build_erased_result, save_results
from kindgi_console.runs.models import Agent, Run, RunContent
from kindgi_console.runs.selectors.tool_effects import find_erased_tool_names


def erase_results(project_id: UUID, run_ids: list[UUID], for_privacy: bool) -> None:
    corrections = get_erased_corrections(run_ids, for_privacy=for_privacy)
    rows = list(corrections.values_list("row", flat=True))
    erased_results = [Result.objects.filter(case__correction_id__in=rows)]
    if for_privacy:
        _erase_tool_names(project_id, run_ids)
        erased_results.append(Result.objects.filter(source_run_id__in=run_ids))
        Retirement.objects.bulk_create(
            [Retirement(correction_id=row, reason=ERASED_ERROR) for row in rows],
            update_conflicts=True,
            unique_fields=["correction"],
            update_fields=["reason"],
        )
    # A digest can confirm a guess at the text. Retention keeps those that a live case uses.
    live_keys = Correction.objects.filter(LIVE, run__id__in=run_ids).values("case_key")
    for results in erased_results:
        _clear_results(results, kept_case_keys=() if for_privacy else live_keys)
    cases = FrozenCase.objects.filter(correction_id__in=rows)
    for case in cases.filter(ungraded__isnull=False):
        # An item's key is the run's text.
        parts = (case.ungraded or {}).items()
        case.ungraded = {
            part: state for part, state in parts if not part.startswith(ITEM_PART_PREFIX)
        } or None
        case.save(update_fields=["ungraded"])
    _fill_missing_results(cases)


def erase_result_texts(corrections: QuerySet[Correction]) -> None:
    """For `corrections` whose history had an erased run, which their results may quote."""
    cases = FrozenCase.objects.filter(correction__in=corrections)
    _clear_results(Result.objects.filter(case__in=cases))
    _fill_missing_results(cases)


def _clear_results(results: QuerySet[Result], kept_case_keys: Iterable[Any] = ()) -> None:
    ResultMark.objects.filter(result__in=results).exclude(case_key__in=kept_case_keys).delete()
    results.update(
        output_json="", error=ERASED_ERROR, reasons=[ERASED_ERROR], rulings=None, judge_for=None
    )


def _fill_missing_results(cases: QuerySet[FrozenCase]) -> None:
    """Placeholder results block those that a runner posts later."""
    for case in cases.filter(test_run__status__in=UNFINISHED_STATUSES):
        keys = product(case.entry_turns, range(1, case.test_run.repetitions + 1))
        save_results(case.test_run, [build_erased_result(case.pk, *key) for key in keys])


def _erase_tool_names(project_id: UUID, run_ids: list[UUID]) -> None:
    """An undeclared name in `TestRun.tool_effects` may come from the erased runs' text."""
    agent_names = {
        name
        for rows in (
            Run.objects.filter(id__in=run_ids),
            RunContent.objects.filter(run_id__in=run_ids),
        )
        for name in rows.filter(subject_kind="agent").values_list("subject_id", flat=True)
    }
    for agent in Agent.objects.filter(project_id=project_id, name__in=agent_names):
        test_runs = list(TestSet.from_agent(agent).get_test_runs().only("tool_effects"))
        tools = {tool for test_run in test_runs for tool in test_run.tool_effects or ()}
        erased_names = find_erased_tool_names(agent, tools, run_ids)
        for test_run in test_runs:
            effects = test_run.tool_effects or {}
            if not erased_names.isdisjoint(effects):
                test_run.tool_effects = {t: e for t, e in effects.items() if t not in erased_names}
                test_run.save(update_fields=["tool_effects"])

"""The job behind an Improve run: search, prove, and suggest."""

from collections import Counter
from typing import Any

from corrections.improve.budget import BudgetedLLMClient, StopImproveRun
from corrections.improve.evaluation import CandidateEvaluator, EvaluationCase, ResultsByCase
from corrections.improve.models import ImproveCase, ImproveRun
from corrections.improve.proof import classify_outcome_change, get_proven_outcome
from corrections.improve.selectors import get_described_version
from corrections.improve.services.improve_runs import build_test_run_template, finish_improve_run
from corrections.improve.services.replays import save_baseline_replay
from corrections.improve.services.suggestions import create_suggestion
from corrections.records.models import Correction
from corrections.test_set.llm_client import is_llm_configured
from corrections.test_set.models import WRITE_BATCH_SIZE, TestRun
from corrections.test_set.selectors.test_runs import load_graders
from corrections.test_set.services.test_runs import build_frozen_cases
from kindgi_console.core.formatting import format_count
from kindgi_console.core.transactions import write_transaction
from kindgi_console.runs.selectors.tool_effects import get_tool_effects


def process_improve_run(row: int) -> None:
    run = ImproveRun.objects.select_related("agent").get(row=row)
    run.stage = ImproveRun.Stage.SEARCHING
    with write_transaction(run.project_id):
        pending = ImproveRun.objects.filter(row=row, status="pending")
        if not pending.update(status="running", stage=run.stage):
            return
    base = get_described_version(run.agent, run.version)
    if not (is_llm_configured() and base.known_instructions):
        finish_improve_run(
            run, "failed", "The model or the version's instructions are no longer there."
        )
        return
    with BudgetedLLMClient(run) as model:
        try:
            _improve_instructions(CandidateEvaluator(model, base.known_tools), base)
        except StopImproveRun as stop:
            # After a failed model call, "nothing-better" is inconclusive.
            if stop.outcome == "nothing-better" and model.last_error:
                finish_improve_run(run, "failed", model.last_error)
            else:
                finish_improve_run(run, stop.outcome, stop.reason)


def fail_improve_run(row: int) -> None:
    reason = "It was cut off: the server stopped, or its log names a fault. Run Improve again."
    if run := ImproveRun.objects.filter(row=row).first():
        finish_improve_run(run, "failed", reason)


def _improve_instructions(evaluator: CandidateEvaluator, base: Any) -> None:
    run, base_instructions = evaluator.run, base.known_instructions
    test_run = build_test_run_template(run.agent)
    test_run.group_weights, test_run.started_by = run.group_weights, run.started_by
    test_run.tool_effects = get_tool_effects(run.project_id, run.agent.name)
    cases = _load_cases(run, test_run)
    try:
        new_instructions = _search_instructions(evaluator, base_instructions, cases)
        run.stage = ImproveRun.Stage.PROVING
        before = evaluator.evaluate_cases(base_instructions, cases)
        # Skip the cache: the search's own results have selection bias.
        after = evaluator.evaluate_cases(new_instructions, cases, skip_cache=True)
    finally:
        save_baseline_replay(run, test_run, evaluator.get_cached_results(base_instructions))
    changes = _record_case_outcomes(run, before, after)
    if lost := changes["lost"]:
        raise StopImproveRun(
            "nothing-better", f"The best candidate did worse on {format_count(lost, 'case')}."
        )
    if not changes["gained"]:
        raise _build_no_gain_error("Tried again, the best candidate passed no more cases.", after)
    create_suggestion(run, base, new_instructions, test_run, after)


def _load_cases(run: ImproveRun, test_run: TestRun) -> list[EvaluationCase]:
    rows = list(run.cases.order_by("correction_id"))
    corrections = Correction.objects.filter(row__in=run.cases.values("correction_id"))
    loaded = corrections.select_related("content", "group").defer("content__instructions")
    cases = build_frozen_cases(test_run, list(loaded.order_by("row")))
    graders = load_graders(test_run, cases, for_judge=True)
    return [EvaluationCase(*fields) for fields in zip(rows, cases, graders, strict=True)]


def _search_instructions(
    evaluator: CandidateEvaluator, base_instructions: str, cases: list[EvaluationCase]
) -> str:
    from corrections.improve.search import InstructionSearch

    # A disputed case can't pass and has no agreed label.
    search_cases = [
        c
        for c in cases
        if not c.row.set_aside and "disputed" not in (c.frozen.ungraded or {}).values()
    ]
    if not any(case.row.taken for case in search_cases):
        raise StopImproveRun(
            "nothing-better", "People disagree about these corrections. Rule on them first."
        )
    search = InstructionSearch(
        evaluator,
        base_instructions,
        search_cases,
        proof_replay_count=2 * len(cases) - len(search_cases),
    )
    if all(result.outcome == "error" for result in search.before.values()):
        raise StopImproveRun("failed", search.before[search_cases[0]].reasons[0])
    if search.is_solved_by(base_instructions):
        reason = "On the server's model, the current instructions already pass the searched cases"
        raise StopImproveRun("nothing-better", f"{reason} that are sorted to Improve.")
    if best := search.find_best_candidate():
        return best
    if search.is_out_of_budget:
        raise StopImproveRun("capped", "Nothing better was found within the cap.")
    raise _build_no_gain_error(
        "No candidate passed more cases than the current instructions.", search.before
    )


def _build_no_gain_error(reason: str, results: ResultsByCase) -> StopImproveRun:
    """Add the unchecked count to `reason`, since a weak judge also yields no gain."""
    if unchecked := [result for result in results.values() if result.outcome == "unchecked"]:
        reason += f" Of {len(results):,} cases, {len(unchecked):,} could not be graded either way."
    return StopImproveRun("nothing-better", reason)


def _record_case_outcomes(
    run: ImproveRun, before: ResultsByCase, after: ResultsByCase
) -> Counter[str]:
    rows = [case.row for case in after]
    for case, result in after.items():
        case.row.before = before[case].outcome
        case.row.after = get_proven_outcome(before[case], result)
    with write_transaction(run.project_id):
        ImproveCase.objects.bulk_update(rows, ["before", "after"], batch_size=WRITE_BATCH_SIZE)
    return Counter(classify_outcome_change(row.before, row.after) for row in rows)

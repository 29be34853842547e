"""Creation and termination of Improve runs."""

from collections.abc import Sequence
from random import Random
from typing import Any
from uuid import UUID

from corrections.improve import readiness
from corrections.improve.models import ImproveCase, ImproveRun
from corrections.improve.schemas import Budget, NewImproveRun
from corrections.improve.selectors import get_improvable_corrections, get_improve_run
from corrections.improve.services.holds import hold_corrections, release_corrections
from corrections.test_set.models import UNFINISHED_STATUSES, TestRun
from corrections.test_set.selectors.cases import TestSet
from corrections.test_set.services.test_runs import get_default_group_weights
from kindgi_console.access.caller import Caller
from kindgi_console.access.services import audit
from kindgi_console.core import clock, jobs
from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.core.transactions import write_transaction
from kindgi_console.runs.models import Agent
from kindgi_console.runs.selectors.agents import get_agent

IMPROVE_JOB = "improve.work"
SCHEDULE_ACTOR = "service:schedule"
_RELEASE_REASONS = {
    "suggested": "The suggested change does not fix it.",
    "nothing-better": "Improve found nothing better.",
    "capped": "Improve reached its cap.",
    "failed": "The Improve run failed.",
    "cancelled": "The Improve run was cancelled.",
}


def start_improve_run(*, caller: Caller, body: NewImproveRun) -> ImproveRun:
    agent = get_agent(caller, "publish", body.agent_id, body.project_id)
    with write_transaction(agent.project_id):
        run = create_improve_run(
            agent, body.budget, by=caller.actor_id, group_weights=body.group_weights
        )
        audit.record_event(caller, "improve-started", agent.project_id, improveRunId=str(run.id))
    return run


def create_improve_run(
    agent: Agent,
    budget: Budget,
    *,
    by: str = SCHEDULE_ACTOR,
    group_weights: str | None = None,
    schedule_id: UUID | None = None,
) -> ImproveRun:
    """Requires `write_transaction`. Raises `ApplicationError` only before its first write."""
    agent.refresh_from_db()
    if running := ImproveRun.objects.filter(agent=agent, status__in=UNFINISHED_STATUSES).first():
        message = "Improve is already running on this agent. Wait for it, or cancel it."
        details = {"improveRunId": str(running.id)}
        raise ApplicationError(409, "improve-run-running", message, details=details)
    if missing := readiness.get_missing_requirements(agent, budget):
        message = " ".join(
            f"{requirement['missing']} {requirement['fix']}" for requirement in missing
        )
        raise ApplicationError(409, "improve-not-ready", message, details={"items": missing})
    taken = {correction.row: correction for correction in get_improvable_corrections(agent)}
    cases: list[Any] = list(
        TestSet.from_agent(agent).get_active_cases().values_list("row", "run_id", "created_at")
    )
    holdout_run_ids = select_holdout_runs(
        [(run_id, row in taken) for row, run_id, _ in cases], Random()
    )
    input_price, output_price = readiness.get_token_prices() or (None, None)
    run = ImproveRun.objects.create(
        project_id=agent.project_id,
        agent=agent,
        version=agent.running_version,
        group_weights=group_weights or get_agent_group_weights(agent),
        started_by=by,
        schedule_id=schedule_id,
        max_candidates=budget.max_candidates,
        max_cost_usd=budget.max_cost_usd,
        max_model_calls=readiness.get_max_model_calls(budget),
        input_price=input_price,
        output_price=output_price,
        case_count=len(cases),
        taken_count=len(taken),
        set_aside_count=sum(run_id in holdout_run_ids for _, run_id, _ in cases),
    )
    ImproveCase.objects.bulk_create(
        ImproveCase(
            improve_run=run,
            correction_id=row,
            created_at=created_at,
            taken=row in taken,
            set_aside=run_id in holdout_run_ids,
        )
        for row, run_id, created_at in cases
    )
    hold_corrections(taken.values(), run, by)
    jobs.enqueue_job(IMPROVE_JOB, row=run.row)
    return run


def build_test_run_template(agent: Agent) -> TestRun:
    """Return an unsaved test run with the options that Improve's replays use."""
    return TestRun(
        project_id=agent.project_id,
        subject_kind="agent",
        subject_id=agent.name,
        subject_version=agent.running_version,
        runner="server",
        repetitions=1,
        k=10,
    )


def get_agent_group_weights(agent: Agent) -> str:
    return get_default_group_weights(build_test_run_template(agent))


def select_holdout_runs(cases: Sequence[tuple[UUID, bool]], random: Random) -> set[UUID]:
    """Every fifth run, given each case's run and whether its correction is taken.

    By run, or a second correction of a run would show its conversation to the search. Taken ones
    come first, so that they are split in proportion and the search always has one.
    """
    runs = sorted({run_id for run_id, _ in cases})
    taken = {run_id for run_id, is_taken in cases if is_taken}
    random.shuffle(runs)
    return set(sorted(runs, key=lambda run_id: run_id not in taken)[4::5])


def cancel_improve_run(*, caller: Caller, improve_run_id: UUID | str) -> ImproveRun:
    run = get_improve_run(caller, improve_run_id, "publish")
    finish_improve_run(run, "cancelled", by=caller.actor_id)
    if run.status != "cancelled":
        message = "This Improve run has already ended, so it can't be cancelled."
        raise ApplicationError(409, "improve-run-not-running", message)
    return run


def finish_improve_run(run: ImproveRun, result: str, reason: str = "", by: str = "") -> None:
    """End `run` and release its corrections. No-op if it has already ended."""
    status, outcome = (result, "") if result in ("failed", "cancelled") else ("completed", result)
    with write_transaction(run.project_id):
        if ImproveRun.objects.filter(pk=run.pk, status__in=UNFINISHED_STATUSES).update(
            status=status, outcome=outcome, reason=reason, stage="ended", completed_at=clock.now()
        ):
            release_corrections(run, _RELEASE_REASONS[result], by)
        run.refresh_from_db()

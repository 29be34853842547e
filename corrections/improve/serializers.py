"""API serializers for Improve runs, suggested changes and schedules."""

from typing import Any

from django.db.models import Count, Q

from corrections.improve.diff import format_unified_diff
from corrections.improve.models import Fire, ImproveRun, Schedule, SuggestedChange
from kindgi_console.access.serializers import serialize_actor
from kindgi_console.core.api import omit_empty
from kindgi_console.core.clock import format_timestamp
from kindgi_console.shapes import improve as shapes


def serialize_improve_run(run: ImproveRun) -> shapes.ImproveRun:
    suggestion: Any = getattr(run, "suggestion", None)
    cost = run.cost_usd
    return omit_empty(
        id=str(run.id),
        agentId=run.agent.name,
        projectId=str(run.project_id),
        version=run.version,
        status=run.status,
        outcome=run.outcome,
        reason=run.reason,
        suggestedChangeId=suggestion and str(suggestion.id),
        scheduleId=run.schedule_id and str(run.schedule_id),
        groupWeights=run.group_weights,
        budget=omit_empty(
            maxCandidates=run.max_candidates,
            maxCostUsd=None if cost is None else run.max_cost_usd,
            maxModelCalls=run.max_model_calls,
        ),
        progress={"stage": run.stage, "candidates": run.candidates, "replays": run.replays},
        spend=omit_empty(
            modelCalls=run.model_calls,
            inputTokens=run.input_tokens,
            outputTokens=run.output_tokens,
            costUsd=cost and round(cost, 6),
        ),
        counts={
            "corrections": run.taken_count,
            "searched": run.case_count - run.set_aside_count,
            "setAside": run.set_aside_count,
        },
        startedBy=serialize_actor(run.started_by),
        startedAt=format_timestamp(run.created_at),
        completedAt=run.completed_at and format_timestamp(run.completed_at),
    )


def serialize_improve_cases(run: ImproveRun) -> list[shapes.ImproveCase]:
    rows = run.cases.order_by("created_at", "pk")
    return [
        omit_empty(caseId=str(key), taken=taken, setAside=is_set_aside, before=before, after=after)
        for key, taken, is_set_aside, before, after in rows.values_list(
            "correction__id", "taken", "set_aside", "before", "after"
        )
    ]


def serialize_proof(run: ImproveRun) -> shapes.Proof:
    def count_passes(set_aside: bool) -> Any:
        counts = run.cases.filter(set_aside=set_aside).aggregate(
            cases=Count("pk"),
            old=Count("pk", filter=Q(before="pass")),
            new=Count("pk", filter=Q(after="pass")),
        )
        return {"cases": counts["cases"], "before": counts["old"], "after": counts["new"]}

    return {"searched": count_passes(False), "setAside": count_passes(True)}


def serialize_suggestion(suggestion: SuggestedChange) -> shapes.SuggestedChange:
    return omit_empty(
        id=str(suggestion.id),
        agentId=suggestion.agent.name,
        projectId=str(suggestion.project_id),
        improveRunId=str(suggestion.improve_run.id),
        testRunId=str(suggestion.test_run.id),
        baseVersion=suggestion.improve_run.version,
        version=suggestion.version.version,
        status=suggestion.status,
        erased=suggestion.erased or None,
        createdAt=format_timestamp(suggestion.created_at),
        decidedBy=suggestion.decided_by and serialize_actor(suggestion.decided_by),
        decidedAt=suggestion.decided_at and format_timestamp(suggestion.decided_at),
    )


def serialize_suggestion_detail(suggestion: SuggestedChange) -> shapes.SuggestedChange:
    run, version = suggestion.improve_run, suggestion.version
    old, new = suggestion.base_instructions, version.instructions
    return serialize_suggestion(suggestion) | omit_empty(
        instructions=new,
        diff=old and format_unified_diff(old, new, run.version, version.version),
        passed=serialize_proof(run),
        cases=serialize_improve_cases(run),
    )


def serialize_schedule_config(schedule: Schedule) -> shapes.ScheduleConfig:
    source: Any = schedule.source
    return {
        "cronExpression": schedule.cron_expression,
        "input": {
            "corrections": schedule.corrections,
            "from": source,
            "runCapUsd": schedule.run_cap_usd,
            "monthCapUsd": schedule.month_cap_usd,
        },
    }


def serialize_schedule(schedule: Schedule) -> shapes.Schedule:
    return omit_empty(
        id=str(schedule.id),
        improve={"agentId": schedule.agent.name, "projectId": str(schedule.project_id)},
        config=serialize_schedule_config(schedule),
        status="active" if schedule.next_fire_at else "paused",
        nextFireAt=schedule.next_fire_at and format_timestamp(schedule.next_fire_at),
        createdBy=serialize_actor(schedule.created_by),
        createdAt=format_timestamp(schedule.created_at),
    )


def serialize_fire(fire: Fire) -> shapes.Fire:
    return omit_empty(
        id=str(fire.id),
        scheduleId=str(fire.schedule.id),
        outcome="started" if fire.improve_run else "skipped",
        improveRunId=fire.improve_run and str(fire.improve_run.id),
        reason=fire.reason,
        dueAt=fire.due_at and format_timestamp(fire.due_at),
        firedAt=format_timestamp(fire.created_at),
    )

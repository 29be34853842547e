from django.http import HttpResponse
from ninja import Query, Router

from corrections.improve import readiness
from corrections.improve.schemas import (
    ImproveQuery,
    ImproveRunQuery,
    NewImproveRun,
    NewSchedule,
    ScheduleChange,
    SuggestionQuery,
)
from corrections.improve.selectors import (
    get_improve_run,
    get_improve_runs,
    get_running_instructions,
    get_schedule,
    get_schedules,
    get_suggestion,
    get_suggestions,
)
from corrections.improve.serializers import (
    serialize_fire,
    serialize_improve_cases,
    serialize_improve_run,
    serialize_schedule,
    serialize_suggestion,
    serialize_suggestion_detail,
)
from corrections.improve.services.improve_runs import cancel_improve_run, start_improve_run
from corrections.improve.services.schedules import (
    create_schedule,
    fire_schedule_now,
    pause_schedule,
    remove_schedule,
    resume_schedule,
    update_schedule,
)
from corrections.improve.services.suggestions import withdraw_suggestion
from kindgi_console.access.caller import Request
from kindgi_console.core.api import json_response
from kindgi_console.core.pagination import PaginationParams, paginate
from kindgi_console.runs.schemas import InProject
from kindgi_console.runs.selectors.agents import get_agent
from kindgi_console.shapes import improve as shapes
from kindgi_console.shapes.common import Page

router = Router(tags=["Improve"])
SUGGESTION_PATH, SCHEDULE_PATH = (
    "/suggested-changes/{suggested_change_id}",
    "/schedules/{schedule_id}",
)


@router.post("/improve-runs/check", response=shapes.Readiness, operation_id="check_improve")
def check_improve_readiness(request: Request, body: NewImproveRun) -> HttpResponse:
    """Read what Improve still lacks to start on an agent. It changes nothing."""
    agent = get_agent(request.caller, "read", body.agent_id, body.project_id)
    missing = readiness.get_missing_requirements(agent, body.budget)
    return json_response({"ready": not missing, "items": missing})


@router.post("/improve-runs", response={202: shapes.ImproveRun})
def start_improve(request: Request, body: NewImproveRun) -> HttpResponse:
    """Start Improve on the agent's open corrections that are sorted to it."""
    run = start_improve_run(caller=request.caller, body=body)
    return json_response(serialize_improve_run(run), 202)


@router.get("/improve-runs", response=Page[shapes.ImproveRun])
def list_improve_runs(request: Request, query: Query[ImproveRunQuery]) -> HttpResponse:
    """List Improve runs, newest first, without their cases."""
    page = query.get_page(request.caller, get_improve_runs(), query.status)
    return json_response(page.serialize(serialize_improve_run))


@router.get("/improve-runs/{improve_run_id}", response=shapes.ImproveRun)
def read_improve_run(request: Request, improve_run_id: str) -> HttpResponse:
    """Read an Improve run's progress and spend; once it has ended, with its cases."""
    run = get_improve_run(request.caller, improve_run_id)
    data = serialize_improve_run(run)
    if not run.is_unfinished:
        data["cases"] = serialize_improve_cases(run)
    return json_response(data)


@router.post("/improve-runs/{improve_run_id}/cancel", response=shapes.ImproveRun)
def cancel_improve(request: Request, improve_run_id: str) -> HttpResponse:
    """Cancel an Improve run. Its corrections go back to open."""
    run = cancel_improve_run(caller=request.caller, improve_run_id=improve_run_id)
    return json_response(serialize_improve_run(run))


@router.get("/suggested-changes", response=Page[shapes.SuggestedChange])
def list_suggested_changes(request: Request, query: Query[SuggestionQuery]) -> HttpResponse:
    """List suggested changes, newest first, without their instructions and cases."""
    page = query.get_page(request.caller, get_suggestions(), query.status)
    return json_response(page.serialize(serialize_suggestion))


@router.get(SUGGESTION_PATH, response=shapes.SuggestedChange)
def read_suggested_change(request: Request, suggested_change_id: str) -> HttpResponse:
    """Read a suggested change: its instructions, their diff, and each case before and after."""
    suggestion = get_suggestion(request.caller, suggested_change_id)
    return json_response(serialize_suggestion_detail(suggestion))


@router.post(SUGGESTION_PATH + "/withdraw", response=shapes.SuggestedChange)
def withdraw_suggested_change(request: Request, suggested_change_id: str) -> HttpResponse:
    """Withdraw a suggested change. Its corrections go back to open."""
    suggestion = withdraw_suggestion(caller=request.caller, suggestion_id=suggested_change_id)
    return json_response(serialize_suggestion(suggestion))


@router.get("/agents/{path:agent_id}/pinned/instructions", response=shapes.Instructions)
def read_instructions(request: Request, agent_id: str, query: Query[InProject]) -> HttpResponse:
    """Read the instructions of the version that a project runs. An app's token may."""
    return json_response(get_running_instructions(request.caller, agent_id, query.project_id))


@router.post("/schedules", response={201: shapes.Schedule}, operation_id="create_schedule")
def create_improve_schedule(request: Request, body: NewSchedule) -> HttpResponse:
    """Run Improve on an agent by itself, at most hourly, when enough corrections wait."""
    schedule = create_schedule(caller=request.caller, body=body)
    return json_response(serialize_schedule(schedule), 201)


@router.get("/schedules", response=Page[shapes.Schedule])
def list_schedules(request: Request, query: Query[ImproveQuery]) -> HttpResponse:
    """List schedules, newest first."""
    page = query.get_page(request.caller, get_schedules())
    return json_response(page.serialize(serialize_schedule))


@router.get(SCHEDULE_PATH, response=shapes.Schedule)
def read_schedule(request: Request, schedule_id: str) -> HttpResponse:
    """Read a schedule."""
    return json_response(serialize_schedule(get_schedule(request.caller, schedule_id)))


@router.patch(SCHEDULE_PATH, response=shapes.Schedule, operation_id="change_schedule")
def patch_improve_schedule(
    request: Request, schedule_id: str, body: ScheduleChange
) -> HttpResponse:
    """Change a schedule. What is left out stays as it is."""
    schedule = update_schedule(caller=request.caller, schedule_id=schedule_id, config=body.config)
    return json_response(serialize_schedule(schedule))


@router.post(SCHEDULE_PATH + "/pause", response=shapes.Schedule, operation_id="pause_schedule")
def pause_improve_schedule(request: Request, schedule_id: str) -> HttpResponse:
    """Stop a schedule from firing. An Improve run that it started goes on."""
    schedule = pause_schedule(caller=request.caller, schedule_id=schedule_id)
    return json_response(serialize_schedule(schedule))


@router.post(SCHEDULE_PATH + "/resume", response=shapes.Schedule, operation_id="resume_schedule")
def resume_improve_schedule(request: Request, schedule_id: str) -> HttpResponse:
    """Let a paused schedule fire again, from its next time on."""
    schedule = resume_schedule(caller=request.caller, schedule_id=schedule_id)
    return json_response(serialize_schedule(schedule))


@router.post(SCHEDULE_PATH + "/run-now", response=shapes.Fire, operation_id="fire_schedule")
def fire_improve_schedule(request: Request, schedule_id: str) -> HttpResponse:
    """Fire a schedule now, by its usual rules."""
    fire = fire_schedule_now(caller=request.caller, schedule_id=schedule_id)
    return json_response(serialize_fire(fire))


@router.post(
    SCHEDULE_PATH + "/unregister", response=shapes.RemovedSchedule, operation_id="remove_schedule"
)
def remove_improve_schedule(request: Request, schedule_id: str) -> HttpResponse:
    """Remove a schedule and its fires. Its Improve runs stay."""
    schedule = remove_schedule(caller=request.caller, schedule_id=schedule_id)
    return json_response({"scheduleId": str(schedule.id), "unregistered": True})


@router.get(SCHEDULE_PATH + "/fires", response=Page[shapes.Fire])
def list_fires(request: Request, schedule_id: str, query: Query[PaginationParams]) -> HttpResponse:
    """List a schedule's fires, newest first: each started Improve, or says why not."""
    fires = get_schedule(request.caller, schedule_id).fires.select_related("improve_run")
    page = paginate(fires, size=query.size, cursor=query.cursor)
    return json_response(page.serialize(serialize_fire))

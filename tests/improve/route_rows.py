from corrections.improve.models import SuggestedChange
from corrections.improve.schemas import NewImproveRun, NewSchedule
from corrections.improve.services.improve_runs import finish_improve_run, start_improve_run
from corrections.improve.services.schedules import create_schedule
from corrections.records.schemas import NewCorrection
from corrections.test_set.models import TestRun as Tried
from kindgi_console.access.caller import Caller
from kindgi_console.access.models import User
from kindgi_console.core.schemas import parse_input
from kindgi_console.runs.ingest.parser import read_record
from kindgi_console.runs.schemas import NewVersion
from kindgi_console.runs.services.agents import register_version
from kindgi_console.workflows.corrections import save_correction
from kindgi_console.workflows.ingest import store_runs
from tests.support.route_table import RouteRow

CONFIG = {"cronExpression": "0 3 * * *"}


def create_improve_data(project, member):
    """Agent `a` has a schedule, a suggested change and a waiting run; `b` is ready to start."""
    caller = Caller(User.objects.filter(is_workspace_admin=True).first())
    for name in "ba":
        record = read_record({"agent": {"id": name, "version": "1"}, "input": "Hi", "output": "No"})
        [run] = store_runs(project_id=project.id, records=[record])
        given = parse_input(NewVersion, {"id": name, "version": "1", "instructions": "Help."})
        version = register_version(caller=caller, body=given)
        body = parse_input(NewCorrection, {"runId": run.id, "answer": "wrong", "why": "Rude"})
        save_correction(caller=caller, body=body)
    target = {"agentId": "a"}
    done = start_improve_run(caller=caller, body=parse_input(NewImproveRun, target))
    finish_improve_run(done, "suggested")
    subject = {"subject_kind": "agent", "subject_id": "a", "subject_version": "1"}
    proof = Tried.objects.create(project=project, repetitions=1, k=1, status="completed", **subject)
    change = SuggestedChange.objects.create(
        project=project, agent=version.agent, improve_run=done, version=version, test_run=proof
    )
    timing = parse_input(NewSchedule, {"improve": target, "config": CONFIG})
    return {
        "change": change.id,
        "run": start_improve_run(caller=caller, body=parse_input(NewImproveRun, target)).id,
        "schedule": create_schedule(caller=caller, body=timing).id,
    }


def build_row(request, minimum_role="viewer", status=200, body=None, **more):
    hidden = any(name in request for name in ("{run}", "{change}", "{schedule}"))
    return RouteRow(request, minimum_role, status, body, create_improve_data, hidden=hidden, **more)


B = {"agentId": "b", "projectId": "{project}"}
TAB = "/projects/{project}/agents/%s?tab=suggested-changes"
ROWS = [
    build_row("POST /v1/improve-runs/check", body=B),
    build_row("POST /v1/improve-runs", "editor", 202, B),
    *(
        build_row(f"GET /v1/{things}?scopeKind=project&scopeId={{project}}")
        for things in ("improve-runs", "suggested-changes", "schedules")
    ),
    build_row("GET /v1/improve-runs/{run}"),
    build_row("POST /v1/improve-runs/{run}/cancel", "editor"),
    build_row("GET /v1/suggested-changes/{change}"),
    build_row("POST /v1/suggested-changes/{change}/pin", "project admin", 201),
    build_row("POST /v1/suggested-changes/{change}/withdraw", "project admin"),
    build_row("GET /v1/agents/a/pinned/instructions?projectId={project}", app=True),
    build_row("POST /v1/schedules", "editor", 201, {"improve": B, "config": CONFIG}),
    build_row("GET /v1/schedules/{schedule}"),
    build_row("GET /v1/schedules/{schedule}/fires"),
    build_row("PATCH /v1/schedules/{schedule}", "editor", body={"config": CONFIG}),
    *(
        build_row(f"POST /v1/schedules/{{schedule}}/{action}", "editor")
        for action in ("pause", "resume", "run-now", "unregister")
    ),
    build_row(f"GET {TAB % 'a'}"),
    build_row(f"POST {TAB % 'b'}", "editor", 302, {"do": "start"}),
    build_row(f"POST {TAB % 'b'}", "editor", 302, {"do": "schedule", **CONFIG}),
    *(
        build_row(f"POST {TAB % 'a'}", "editor", 302, {"do": action, "confirmed": "true"})
        for action in ("pause", "resume", "run-now", "remove")
    ),
    build_row("GET /improve-runs/{run}"),
    build_row("POST /improve-runs/{run}", "editor", 302, {"confirmed": "true"}),
    build_row("GET /suggested-changes/{change}"),
    *(
        build_row(
            "POST /suggested-changes/{change}",
            "project admin",
            302,
            {"do": action, "confirmed": "true"},
        )
        for action in ("pin", "withdraw")
    ),
]

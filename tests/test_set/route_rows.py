from django.test import override_settings

from corrections.records.schemas import NewCorrection
from corrections.test_set.schemas import NewResult, Options
from corrections.test_set.selectors.cases import TestSet as Cases
from corrections.test_set.services.external_results import post_results
from corrections.test_set.services.test_runs import start_test_run
from kindgi_console.access.caller import Caller
from kindgi_console.access.models import User
from kindgi_console.core.schemas import parse_input
from kindgi_console.runs.ingest.parser import read_record
from kindgi_console.workflows.corrections import save_correction
from kindgi_console.workflows.ingest import store_runs
from tests.support.route_table import RouteRow


# With a model, the test run would wait for its judge.
@override_settings(MODEL_URL="")
def create_test_runs(project, member):
    """An agent and a flow with a case each, and the agent's `done` and `open` test runs."""
    caller = Caller(User.objects.filter(is_workspace_admin=True).first())
    names = {}
    for kind in ("flow", "agent"):
        record = read_record({kind: {"id": "a", "version": "1"}, "input": "Hi", "output": "No"})
        [run] = store_runs(project_id=project.id, records=[record])
        body = parse_input(NewCorrection, {"runId": run.id, "answer": "right"})
        names[kind] = save_correction(caller=caller, body=body).id
    for name in ("done", "open"):
        cases = Cases(project.id, "agent", "a")
        names[name] = start_test_run(
            caller=caller, test_set=cases, version="1", options=Options()
        ).id
    result = parse_input(NewResult, {"caseId": names["agent"], "output": "Yes"})
    post_results(caller=caller, test_run_id=names["done"], results=[result])
    return names


def build_row(request, minimum_role="viewer", status=200, body=None):
    return RouteRow(
        request, minimum_role, status, body, create_test_runs, hidden="/test-runs/" in request
    )


AGENT, CASE = "/projects/{project}/agents/a", "/test-runs/{done}/cases/{agent}"
ROWS = [
    *(
        each
        for kind in ("agent", "flow")
        for base, query in [(f"/v1/{kind}s/a/test-set", "?projectId={project}")]
        for each in (
            build_row(f"GET {base}{query}"),
            build_row(f"GET {base}/cases{query}"),
            build_row(
                f"POST {base}/cases/{{{kind}}}/retire{query}", "editor", body={"reason": "Old"}
            ),
        )
    ),
    build_row("GET /v1/agents/a/pinned/preview?projectId={project}&version=1"),
    build_row(
        "POST /v1/test-sets/agent.a.{project}/runs",
        "editor",
        201,
        {"agentRef": {"agentId": "a", "version": "2"}},
    ),
    build_row("GET /v1/test-runs?scopeKind=project&scopeId={project}"),
    build_row("GET /v1/test-runs/{done}"),
    build_row("GET /v1/test-runs/{open}/cases"),
    build_row("GET /v1/test-runs/{done}/compare?with={done}"),
    build_row("POST /v1/test-runs/{open}/results", "editor", body={"results": []}),
    build_row("POST /v1/test-runs/{open}/cancel", "editor"),
    build_row(
        "POST /v1/test-runs/{done}/marks",
        "corrector",
        200,
        {"caseId": "{agent}", "verdict": "right"},
    ),
    build_row("GET /projects/{project}/agents"),
    *(
        build_row(f"GET {AGENT}?tab={tab}")
        for tab in ("", "runs", "corrections", "test-set", "pins")
    ),
    build_row(f"POST {AGENT}", "project admin", 302, {"userId": "{member}"}),
    build_row(f"POST {AGENT}?tab=test-set", "editor", 302, {"version": "1", "runner": "recorded"}),
    build_row(f"GET {AGENT}?tab=pins&how=pin&version=1"),
    build_row(f"POST {AGENT}?tab=pins&how=pin&version=1", "project admin", 302, {}),
    build_row("GET /projects/{project}/flows/a"),
    build_row(
        "POST /projects/{project}/flows/a", "editor", 302, {"case": "{flow}", "reason": "Old"}
    ),
    build_row("GET /test-runs/{done}"),
    build_row("POST /test-runs/{open}", "editor", 302, {}),
    build_row(f"GET {CASE}"),
    build_row(f"POST {CASE}", "corrector", 302, {"verdict": "right"}),
    build_row("GET /test-runs/{done}/compare?with={done}"),
]

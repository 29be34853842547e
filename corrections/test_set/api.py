from django.http import HttpResponse
from ninja import Query, Router

from corrections.test_set.models import TestRun
from corrections.test_set.schemas import (
    CompareQuery,
    Mark,
    NewResults,
    NewTestRun,
    PreviewQuery,
    Retire,
    TestRunQuery,
)
from corrections.test_set.selectors.cases import get_test_set, get_test_set_by_id, resolve_cases
from corrections.test_set.selectors.comparison import compare_test_runs
from corrections.test_set.selectors.entries import paginate_entries
from corrections.test_set.selectors.test_runs import get_test_run
from corrections.test_set.serializers import (
    serialize_case,
    serialize_entry,
    serialize_pin_preview,
    serialize_progress,
    serialize_test_run,
    serialize_test_run_with_cases,
    serialize_test_set,
)
from corrections.test_set.services.external_results import post_results
from corrections.test_set.services.releases import compute_release_effect
from corrections.test_set.services.results import mark_result
from corrections.test_set.services.retirements import retire_case
from corrections.test_set.services.test_runs import cancel_test_run, start_test_run
from kindgi_console.access.caller import Request
from kindgi_console.core.api import json_response, omit_empty
from kindgi_console.core.exceptions import invalid_input_error
from kindgi_console.core.pagination import CursorPage, PaginationParams, paginate
from kindgi_console.runs.schemas import InProject, PagedInProject
from kindgi_console.runs.selectors.agents import get_agent, get_agent_version
from kindgi_console.shapes import test_set as shapes
from kindgi_console.shapes.common import Page

router = Router(tags=["Test sets"])


def _add_case_routes(kind: str) -> None:
    """Register the three test set routes for `kind`, "agent" or "flow"."""
    base, name = f"/{kind}s/{{path:subject_id}}/test-set", kind.title()

    @router.get(base, response=shapes.TestSet, operation_id=f"read{name}TestSet")
    def read_test_set(request: Request, subject_id: str, query: Query[InProject]) -> HttpResponse:
        """Read a test set's id and the number of its cases."""
        test_set = get_test_set(request.caller, "read", kind, subject_id, query.project_id)
        return json_response(serialize_test_set(test_set))

    @router.get(f"{base}/cases", response=Page[shapes.Case], operation_id=f"list{name}Cases")
    def list_cases(request: Request, subject_id: str, query: Query[PagedInProject]) -> HttpResponse:
        """List a test set's cases, newest first, with the retired ones."""
        test_set = get_test_set(request.caller, "read", kind, subject_id, query.project_id)
        page = paginate(test_set.get_cases(), size=query.size, cursor=query.cursor)
        return json_response(page.serialize(serialize_case))

    @router.post(
        base + "/cases/{case_id}/retire",
        response=shapes.Case,
        operation_id=f"retire{name}Case",
        summary="Retire",
    )
    def retire_test_case(
        request: Request, subject_id: str, case_id: str, body: Retire, query: Query[InProject]
    ) -> HttpResponse:
        """Take a case out of the test set. Its correction stays."""
        caller = request.caller
        test_set = get_test_set(caller, "publish", kind, subject_id, query.project_id)
        case = retire_case(caller=caller, test_set=test_set, case_id=case_id, reason=body.reason)
        return json_response(serialize_case(case))


_add_case_routes("agent")
_add_case_routes("flow")


@router.get("/agents/{path:agent_id}/pinned/preview", response=shapes.PinPreview)
def preview_pin(request: Request, agent_id: str, query: Query[PreviewQuery]) -> HttpResponse:
    """Read which corrections a pin of this version would fix and reopen."""
    agent = get_agent(request.caller, "read", agent_id, query.project_id)
    get_agent_version(agent, query.version)
    return json_response(
        serialize_pin_preview(compute_release_effect(agent, query.version, query.test_run_id))
    )


@router.post(
    "/test-sets/{path:test_set_id}/runs",
    response={201: shapes.StartedTestRun},
    operation_id="try_version",
)
def create_test_run(request: Request, test_set_id: str, body: NewTestRun) -> HttpResponse:
    """Start a test run of a version, on the cases as they are now."""
    test_set = get_test_set_by_id(request.caller, "publish", test_set_id)
    kind = test_set.kind
    if body.project_id not in (None, test_set.project_id):
        raise invalid_input_error("projectId", "This is not the test set's project.")
    ref = getattr(body, f"{kind}_ref")
    if ref is None or getattr(ref, f"{kind}_id") != test_set.subject_id:
        raise invalid_input_error(f"{kind}Ref", f"Give the test set's own {kind}Id, and a version.")
    subject_version = ref.version if body.runner == "recorded" else None
    required = resolve_cases(test_set, body.required_case_ids, subject_version=subject_version)
    selected = resolve_cases(test_set, body.case_ids or [], subject_version=subject_version)
    test_run = start_test_run(
        caller=request.caller,
        test_set=test_set,
        version=ref.version,
        options=body,
        selected_cases=[*selected, *required] if selected else [],
    )
    required_ids = [str(case.id) for case in required] or None
    return json_response(omit_empty(testRunId=str(test_run.id), requiredCaseIds=required_ids), 201)


@router.get("/test-runs", response=Page[shapes.TestRun])
def list_test_runs(request: Request, query: Query[TestRunQuery]) -> HttpResponse:
    """List test runs, newest first, without their cases."""
    rows = query.filter_by_scope(request.caller, TestRun.objects.all())
    for kind, subject_id in (("agent", query.agent_id), ("flow", query.flow_id)):
        if subject_id:
            rows = rows.filter(subject_kind=kind, subject_id=subject_id)
    filters = {"subject_version": query.version, "status": query.status}
    rows = rows.filter(**{name: value for name, value in filters.items() if value})
    page = paginate(rows, size=query.size, cursor=query.cursor)
    return json_response(page.serialize(serialize_test_run))


@router.get("/test-runs/{test_run_id}", response=shapes.TestRun)
def read_test_run(request: Request, test_run_id: str) -> HttpResponse:
    """Read a test run; once it is completed, with each case's outcome."""
    test_run = get_test_run(request.caller, test_run_id)
    return json_response(serialize_test_run_with_cases(request.caller, test_run))


@router.get("/test-runs/{test_run_id}/cases", response=Page[shapes.CaseToRun])
def list_cases_to_run(
    request: Request, test_run_id: str, query: Query[PaginationParams]
) -> HttpResponse:
    """List what a runner needs to play each case: an entry per marked turn, or the whole run."""
    test_run = get_test_run(request.caller, test_run_id)
    entries, next_cursor = paginate_entries(test_run, size=query.size, cursor=query.cursor)
    return json_response(CursorPage(entries, next_cursor).serialize(serialize_entry))


@router.post("/test-runs/{test_run_id}/results", response=shapes.Progress)
def send_results(request: Request, test_run_id: str, body: NewResults) -> HttpResponse:
    """Post what the version did on some cases. The test run completes when none is missing."""
    test_run = post_results(
        caller=request.caller,
        test_run_id=test_run_id,
        results=body.results,
        may_be_retry="Idempotency-Key" not in request.headers,
    )
    return json_response(serialize_progress(test_run))


@router.post(
    "/test-runs/{test_run_id}/marks", response=shapes.TestRun, operation_id="mark_unchecked"
)
def mark_unchecked_result(request: Request, test_run_id: str, body: Mark) -> HttpResponse:
    """Say whether a result's answer, decisions or items are right."""
    test_run = mark_result(caller=request.caller, test_run_id=test_run_id, mark=body)
    return json_response(serialize_test_run(test_run))


@router.post("/test-runs/{test_run_id}/cancel", response=shapes.TestRun)
def stop_test_run(request: Request, test_run_id: str) -> HttpResponse:
    """Cancel a test run that has not ended."""
    test_run = cancel_test_run(caller=request.caller, test_run_id=test_run_id)
    return json_response(serialize_test_run(test_run))


@router.get("/test-runs/{test_run_id}/compare", response=shapes.Comparison)
def read_comparison(request: Request, test_run_id: str, query: Query[CompareQuery]) -> HttpResponse:
    """Compare a test run with an earlier one: the cases fixed and broken, and a verdict."""
    after, before = (get_test_run(request.caller, run_id) for run_id in (test_run_id, query.before))
    return json_response(compare_test_runs(before, after))

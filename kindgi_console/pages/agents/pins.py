"""The Pinned versions tab, and the preview of the corrections that a pin fixes and reopens."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect
from pydantic import Field

from corrections.records.rows import build_correction_rows
from corrections.records.selectors.blind_review import exclude_hidden_corrections
from corrections.test_set.converters import get_subject_url
from corrections.test_set.models import TestRun
from corrections.test_set.selectors.cases import TestSet
from corrections.test_set.services.releases import compute_release_effect, format_transition_counts
from kindgi_console.access.caller import Request
from kindgi_console.access.selectors import get_actor_names
from kindgi_console.core.forms import ConsoleForm, TextField
from kindgi_console.core.pagination import CursorPage, paginate
from kindgi_console.core.schemas import InputSchema, parse_input
from kindgi_console.core.shortcuts import get_non_blank_fields
from kindgi_console.core.transactions import write_transaction
from kindgi_console.pages.agents.layout import PAGE_SIZE, flash_application_errors, render_agent_tab
from kindgi_console.runs.models import Agent
from kindgi_console.runs.selectors.agents import IS_ONLY_TRIED, get_agent_version
from kindgi_console.runs.serializers import serialize_running_version
from kindgi_console.runs.services.pins import PinAction, get_pin_revision, require_pin_revision
from kindgi_console.runs.suggested import BLOCKED_REASON, get_blocked_versions
from kindgi_console.workflows.pins import change_running_version

_SUCCESS_MESSAGES = {"pin": "{} is pinned", "unpin": "Back on Latest, {}", "deploy": "{} is Latest"}
MAX_HISTORY_ROWS, MAX_RECORDED_CASE_COUNT = 20, 100


class VersionChangeInput(InputSchema):
    how: PinAction
    version: str = ""
    test_run_id: UUID | None = None


class PinConfirmationInput(InputSchema):
    # The test run that the preview showed. It is recorded in the pin history.
    test_run_id: UUID | None = None
    reason: str = Field("", max_length=2000)


class PinConfirmationForm(ConsoleForm):
    test_run_id = forms.CharField(required=False)
    reason = TextField("Reason (optional)")


def pins_tab_view(request: Request, agent: Agent) -> HttpResponse:
    if "how" in request.GET:
        return _handle_version_change(
            request, agent, parse_input(VersionChangeInput, get_non_blank_fields(request.GET))
        )
    test_runs = TestSet.from_agent(agent).get_test_runs_by_precedence(OuterRef("version"))
    versions = agent.versions.defer("instructions", "declared_tools", "seen_tools").annotate(
        test_run_pk=Subquery(test_runs.values("row")[:1]), blocked_reason=BLOCKED_REASON
    )
    released = paginate(
        versions.exclude(IS_ONLY_TRIED), size=PAGE_SIZE, cursor=request.GET.get("cursor", "")
    )
    tried = paginate(
        versions.filter(IS_ONLY_TRIED), size=PAGE_SIZE, cursor=request.GET.get("tried", "")
    )
    history = paginate(
        agent.pin_changes.all(), size=MAX_HISTORY_ROWS, cursor=request.GET.get("before", "")
    )
    context = {
        "running": serialize_running_version(agent),
        "versions": _attach_test_runs(released),
        "next_cursor": released.next_cursor,
        "tried_versions": _attach_test_runs(tried),
        "next_tried_cursor": tried.next_cursor,
        "history": history,
        "names": get_actor_names(change.made_by for change in history.rows),
    }
    return render_agent_tab(request, agent, "pins", "test_set/pins.html", context)


def _attach_test_runs(versions: CursorPage[Any]) -> list[tuple[Any, TestRun | None]]:
    test_runs = TestRun.objects.in_bulk([version.test_run_pk for version in versions.rows])
    return [(version, test_runs.get(version.test_run_pk)) for version in versions.rows]


def _is_applied(agent: Agent, proposal: VersionChangeInput) -> bool:
    """Return whether `proposal` is already in effect, as after Back or a concurrent change."""
    if proposal.how == "unpin":
        return not agent.pinned_version
    current = agent.pinned_version if proposal.how == "pin" else agent.deployed_version
    # A pin that names a test run applies the evidence again, even to the pinned version.
    return current == proposal.version and not proposal.test_run_id


def _handle_version_change(
    request: Request, agent: Agent, proposal: VersionChangeInput
) -> HttpResponse:
    version = agent.latest_version if proposal.how == "unpin" else proposal.version
    get_agent_version(agent, version)
    test_set, form = TestSet.from_agent(agent), PinConfirmationForm.from_request(request)
    if form.is_bound:
        request.caller.require("admin", agent.project_id)
    if form.is_valid():
        with (
            flash_application_errors(request),
            form.capture_errors(),
            write_transaction(agent.project_id),
        ):
            require_pin_revision(agent, request.POST.get("pinRevision"))
            result = change_running_version(
                caller=request.caller,
                action=proposal.how,
                agent_id=agent.name,
                project_id=agent.project_id,
                version=version,
                **dict(form.parse_as(PinConfirmationInput)),
            )
            counts = format_transition_counts(result)
            messages.success(
                request, f"{_SUCCESS_MESSAGES[proposal.how].format(version)}: {counts}."
            )
            return redirect(f"{get_subject_url(test_set)}?tab=pins")
        agent.refresh_from_db()
        version = agent.latest_version if proposal.how == "unpin" else version
    context: dict[str, Any] = {"how": proposal.how, "version": version, "form": form}
    context["pin_revision"] = get_pin_revision(agent)
    if _is_applied(agent, proposal):
        context["is_applied"] = True
    elif (reason := get_blocked_versions(agent).get(version)) and (
        proposal.how != "unpin" or version != agent.running_version
    ):
        context["blocked_reason"] = reason
    elif proposal.how == "deploy" and agent.pinned_version:
        context["behind_pin"] = True
    else:
        context |= _get_preview_context(request, agent, version, proposal.test_run_id)
    # A valid form gets here only if the change was rejected with a flash message.
    status = 409 if form.is_valid() else form.status_code
    return render_agent_tab(request, agent, "pins", "test_set/pin.html", context, status)


def _get_preview_context(
    request: Request, agent: Agent, version: str, test_run_id: UUID | None
) -> dict[str, Any]:
    test_set, effect = (
        TestSet.from_agent(agent),
        compute_release_effect(agent, version, test_run_id),
    )
    context: dict[str, Any] = {"test_run": effect.test_run, "lists": []}
    for title, corrections in (("Will reopen", effect.reopened), ("Will fix", effect.fixed_faults)):
        if corrections or effect.test_run:
            rows = build_correction_rows(
                request.caller, exclude_hidden_corrections(request.caller, corrections[:PAGE_SIZE])
            )
            with_evidence = [(row, effect.evidence.get(row.correction.case_key)) for row in rows]
            context["lists"].append((title, len(corrections), with_evidence))
    if effect.test_run:
        decided_keys = {
            correction.case_key for correction in effect.reopened
        } | effect.evidence.keys()
        return context | {"untried": test_set.count_cases()["active"] - len(decided_keys)}
    recorded_count = (
        test_set.get_active_cases()
        .filter(subject_version=version)[: MAX_RECORDED_CASE_COUNT + 1]
        .count()
    )
    return context | {
        "recorded": min(recorded_count, MAX_RECORDED_CASE_COUNT),
        "more": recorded_count > MAX_RECORDED_CASE_COUNT,
    }

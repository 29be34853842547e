"""An agent's Suggested changes tab: the start form, Improve runs and the schedule."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from corrections.improve import readiness
from corrections.improve.forms import BudgetForm, ScheduleForm, require_same_schedule
from corrections.improve.models import Schedule
from corrections.improve.schemas import (
    Budget,
    NewConfig,
    NewImproveRun,
    NewSchedule,
    ScheduleOptions,
    Target,
)
from corrections.improve.selectors import (
    count_improvable_corrections,
    get_improve_runs,
    get_schedules,
    get_suggestions,
)
from corrections.improve.services.improve_runs import start_improve_run
from corrections.improve.services.schedules import (
    count_new_corrections,
    create_schedule,
    fire_schedule_now,
    get_monthly_cost,
    pause_schedule,
    remove_schedule,
    resume_schedule,
    update_schedule,
)
from corrections.test_set.models import UNFINISHED_STATUSES
from kindgi_console.access.caller import Request
from kindgi_console.access.confirmation import require_confirmation
from kindgi_console.core.exceptions import ApplicationError, invalid_input_error
from kindgi_console.core.pagination import paginate
from kindgi_console.core.schemas import parse_input
from kindgi_console.core.shortcuts import redirect_page
from kindgi_console.core.transactions import write_transaction
from kindgi_console.pages.agents.layout import PAGE_SIZE, flash_application_errors, render_agent_tab
from kindgi_console.runs.models import Agent

RECENT_FIRE_COUNT = 5
_SCHEDULE_ACTIONS: dict[str, tuple[Callable[..., Any], str]] = {
    "pause": (pause_schedule, "The schedule is paused."),
    "resume": (resume_schedule, "The schedule is on again."),
    "remove": (remove_schedule, "The schedule is removed."),
}


def suggested_changes_tab_view(request: Request, agent: Agent) -> HttpResponse:
    budget = parse_input(Budget, {})
    limits = budget.model_dump() | {"max_model_calls": readiness.get_max_model_calls(budget)}
    is_post = request.method == "POST"
    if is_post:
        request.caller.require("publish", agent.project_id)
    with write_transaction(agent.project_id) if is_post else nullcontext():
        schedule = get_schedules().filter(agent=agent).first()
        start_form = BudgetForm.from_request(request, initial=limits)
        schedule_form = ScheduleForm.from_request(request, schedule=schedule)
        if is_post:
            with flash_application_errors(request):
                if start_form.is_valid():
                    with start_form.capture_errors():
                        return _start_run(request, agent, start_form)
                elif schedule_form.is_valid():
                    with schedule_form.capture_errors():
                        return _save_schedule(request, agent, schedule_form)
            if not (start_form.is_bound or schedule_form.is_bound):
                with flash_application_errors(request):
                    _apply_schedule_action(request, schedule)
                return redirect_page(request, request.get_full_path())
    runs = get_improve_runs().filter(agent=agent)
    with_versions = runs.select_related("suggestion__version").defer(
        "suggestion__version__instructions"
    )
    page = paginate(with_versions, size=PAGE_SIZE, cursor=request.GET.get("cursor", ""))
    missing_requirements = readiness.get_missing_requirements(agent, budget)
    context = {
        "start_form": start_form,
        "schedule_form": schedule_form,
        "lacks": missing_requirements,
        # A budget that is too low can be raised in the form.
        "blocked": any(requirement["key"] != "budget" for requirement in missing_requirements),
        "priced": bool(readiness.get_token_prices()),
        "waiting": count_improvable_corrections(agent),
        "running": runs.filter(status__in=UNFINISHED_STATUSES).first(),
        "open": get_suggestions().filter(agent=agent, status="open").order_by("-row")[:PAGE_SIZE],
        "runs": page.rows,
        "next_cursor": page.next_cursor,
        "schedule": schedule,
    }
    if schedule:
        context |= {
            "new": count_new_corrections(schedule),
            "spent": get_monthly_cost(schedule),
            "fires": paginate(
                schedule.fires.select_related("improve_run"), size=RECENT_FIRE_COUNT
            ).rows,
        }
    status = max(start_form.status_code, schedule_form.status_code)
    return render_agent_tab(
        request, agent, "suggested-changes", "improve/tab.html", context, status
    )


def _start_run(request: Request, agent: Agent, form: BudgetForm) -> HttpResponse:
    target = {"agentId": agent.name, "projectId": agent.project_id}
    body = parse_input(NewImproveRun, target | {"budget": form.parse_as(Budget)})
    return redirect("improve-run", start_improve_run(caller=request.caller, body=body).id)


def _save_schedule(request: Request, agent: Agent, form: ScheduleForm) -> HttpResponse:
    config = form.parse_as(NewConfig, cronExpression="", input=form.parse_as(ScheduleOptions))
    if form.schedule:
        update_schedule(caller=request.caller, schedule_id=form.schedule.id, config=config)
    else:
        target = parse_input(Target, {"agentId": agent.name, "projectId": agent.project_id})
        create_schedule(caller=request.caller, body=NewSchedule(improve=target, config=config))
    messages.success(request, "The schedule is saved.")
    return redirect(request.get_full_path())


def _apply_schedule_action(request: Request, schedule: Schedule | None) -> None:
    require_same_schedule(request.POST, schedule)
    if schedule is None:
        raise ApplicationError(409, "schedule-not-found", "This agent has no schedule.")
    action = request.POST.get("do", "")
    if action == "run-now":
        _confirm_and_fire_schedule(request, schedule)
        return
    if action not in _SCHEDULE_ACTIONS:
        raise invalid_input_error("do", "Choose Pause, Resume, Run now or Remove.")
    if action == "remove":
        require_confirmation(
            request,
            question="Remove the schedule?",
            consequence="Its settings and its history are deleted. Its Improve runs are kept."
            " To stop it for a while, pause it instead.",
            button_label="Remove",
        )
    service, message = _SCHEDULE_ACTIONS[action]
    service(caller=request.caller, schedule_id=schedule.id)
    messages.success(request, message)


def _confirm_and_fire_schedule(request: Request, schedule: Schedule) -> None:
    require_confirmation(
        request,
        question="Run the schedule now?",
        consequence="If enough new corrections wait, Improve starts, and uses up to"
        f" ${schedule.run_cap_usd:,.2f} of this month's cap.",
        button_label="Run now",
    )
    fire = fire_schedule_now(caller=request.caller, schedule_id=schedule.id)
    if fire.improve_run:
        messages.success(request, "The schedule fired, and Improve has started.")
    else:
        messages.info(request, f"Improve did not start. {fire.reason}")

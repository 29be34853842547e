"""Schedule management and firing, subject to a correction threshold and a monthly cost cap."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from uuid import UUID

from corrections.improve.cron import get_next_fire_time
from corrections.improve.models import Fire, ImproveRun, Schedule
from corrections.improve.schemas import Budget, ConfigChange, NewSchedule
from corrections.improve.selectors import (
    count_improvable_corrections,
    get_improvable_corrections,
    get_schedule,
    get_schedules,
)
from corrections.improve.services.improve_runs import create_improve_run, get_agent_group_weights
from corrections.records.models import Source
from kindgi_console.access.caller import Caller
from kindgi_console.access.services import audit
from kindgi_console.core import clock
from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.core.transactions import write_transaction
from kindgi_console.runs.selectors.agents import get_agent

logger = logging.getLogger(__name__)
MIN_RUN_BUDGET_USD = 0.01


def create_schedule(*, caller: Caller, body: NewSchedule) -> Schedule:
    agent = get_agent(caller, "publish", body.improve.agent_id, body.improve.project_id)
    schedule = Schedule(project_id=agent.project_id, agent=agent, created_by=caller.actor_id)
    _apply_config(schedule, body.config)
    schedule.next_fire_at = get_next_fire_time(schedule.cron_expression)
    with write_transaction(agent.project_id):
        if existing := Schedule.objects.filter(agent=agent).first():
            message = "This agent already has a schedule. Change that one."
            raise ApplicationError(
                409, "schedule-exists", message, details={"scheduleId": str(existing.id)}
            )
        schedule.save()
        _record_audit_event(caller, "created", schedule)
    return schedule


def update_schedule(*, caller: Caller, schedule_id: UUID | str, config: ConfigChange) -> Schedule:
    with _lock_schedule(caller, schedule_id, "changed") as schedule:
        old_expression = schedule.cron_expression
        _apply_config(schedule, config)
        if schedule.next_fire_at and schedule.cron_expression != old_expression:
            schedule.next_fire_at = get_next_fire_time(schedule.cron_expression)
        schedule.save()
    return schedule


def pause_schedule(*, caller: Caller, schedule_id: UUID | str) -> Schedule:
    with _lock_schedule(caller, schedule_id, "paused") as schedule:
        schedule.next_fire_at = None
        schedule.save()
    return schedule


def resume_schedule(*, caller: Caller, schedule_id: UUID | str) -> Schedule:
    with _lock_schedule(caller, schedule_id, "resumed") as schedule:
        schedule.next_fire_at = schedule.next_fire_at or get_next_fire_time(
            schedule.cron_expression
        )
        schedule.save()
    return schedule


def fire_schedule_now(*, caller: Caller, schedule_id: UUID | str) -> Fire:
    with _lock_schedule(caller, schedule_id, "fired") as schedule:
        return fire_schedule(schedule)


def remove_schedule(*, caller: Caller, schedule_id: UUID | str) -> Schedule:
    with _lock_schedule(caller, schedule_id, "removed") as schedule:
        schedule.delete()
    return schedule


@contextmanager
def _lock_schedule(caller: Caller, schedule_id: UUID | str, action: str) -> Iterator[Schedule]:
    with write_transaction(get_schedule(caller, schedule_id, "publish").project_id):
        schedule = get_schedule(caller, schedule_id)
        yield schedule
        _record_audit_event(caller, action, schedule)


def _record_audit_event(caller: Caller, action: str, schedule: Schedule) -> None:
    audit.record_event(
        caller, f"schedule-{action}", schedule.project_id, scheduleId=str(schedule.id)
    )


def _apply_config(schedule: Schedule, config: ConfigChange) -> None:
    schedule.cron_expression = config.cron_expression or schedule.cron_expression
    for name, value in config.input or ():
        if value is not None:
            setattr(schedule, name, value)


def fire_due_schedules() -> None:
    """Fire each due schedule once, however many fire times it missed."""
    due = get_schedules().filter(next_fire_at__lte=clock.now())
    for row, project_id in due.order_by("next_fire_at").values_list("row", "project_id"):
        try:
            with write_transaction(project_id):
                # Read again: another server may have fired it since.
                if schedule := due.filter(row=row).first():
                    _fire_and_reschedule(schedule)
        except Exception:
            # It stays due and sorts first, so raising would starve every other schedule.
            logger.exception("A schedule in the project %s could not fire", project_id)


def _fire_and_reschedule(schedule: Schedule) -> None:
    # A change made by a server whose clock is behind can name a time that has fired already.
    if not schedule.fires.filter(due_at=schedule.next_fire_at).exists():
        fire_schedule(schedule, schedule.next_fire_at)
    schedule.next_fire_at = get_next_fire_time(schedule.cron_expression)
    schedule.save(update_fields=["next_fire_at"])


def fire_schedule(schedule: Schedule, due_at: datetime | None = None) -> Fire:
    """Requires `write_transaction`."""
    fire = Fire(schedule=schedule, due_at=due_at)
    new_count = count_new_corrections(schedule)
    remaining_usd = schedule.month_cap_usd - get_monthly_cost(schedule)
    if new_count < schedule.corrections:
        fire.reason = (
            f"New corrections: {new_count:,} of the {schedule.corrections:,} it waits for."
        )
    elif round(remaining_usd, 6) < MIN_RUN_BUDGET_USD:
        fire.reason = f"This month's cap of ${schedule.month_cap_usd:,.2f} is used up."
    else:
        budget = Budget.model_construct(max_cost_usd=min(schedule.run_cap_usd, remaining_usd))
        try:
            fire.improve_run = create_improve_run(schedule.agent, budget, schedule_id=schedule.id)
        except ApplicationError as error:
            fire.reason = error.message
    fire.save()
    return fire


def count_new_corrections(schedule: Schedule) -> int:
    """Count open corrections from `schedule.source` sorted to Improve since its last run."""
    agent, sources = schedule.agent, {Source.EXPERTS}
    is_everyone = schedule.source == Schedule.Source.EVERYONE
    # Without an expert group for the agent, project members count as experts.
    if is_everyone or get_agent_group_weights(agent) != "experts-only":
        sources.add(Source.MEMBERS)
    if is_everyone and agent.project.sort_end_user_corrections:
        sources.add(Source.END_USERS)
    last_run = ImproveRun.objects.filter(agent=agent).order_by("created_at", "row").last()
    if last_run is None:
        return count_improvable_corrections(agent, sources)
    since = clock.format_timestamp(last_run.created_at)
    updated = get_improvable_corrections(agent).filter(updated_at__gt=last_run.created_at)
    return sum(c.source in sources and c.sorted["at"] > since for c in updated if c.sorted)


def get_monthly_cost(schedule: Schedule) -> float:
    """Return the USD cost of the agent's scheduled runs in this calendar month."""
    month_start = clock.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    runs = ImproveRun.objects.filter(agent=schedule.agent_id, created_at__gte=month_start)
    return sum(map(_get_charged_cost, runs.exclude(schedule_id=None)))


def _get_charged_cost(run: ImproveRun) -> float:
    """Return `max_cost_usd` while the actual cost is unknown."""
    is_cost_unknown = run.is_unfinished or (run.cost_usd is None and run.model_calls)
    return run.max_cost_usd if is_cost_unknown else run.cost_usd or 0

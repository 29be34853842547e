"""`kindgi.improve_runs`, `kindgi.suggested_changes` and `kindgi.schedules`."""

import time
from collections.abc import Callable
from typing import Any, TypedDict, Unpack

from kindgi_console.client.transport import Listing, Resource
from kindgi_console.client.wire import (
    Id,
    Paging,
    serialize_fields,
    validate_field_names,
)
from kindgi_console.shapes import improve as shapes
from kindgi_console.shapes.runs import PinResult
from kindgi_console.shapes.test_set import GroupWeights, TestRunStatus

POLL_SECONDS = 1.0


class Filters(Paging, total=False):
    project_id: Id | None
    agent_id: str | None


class Budget(TypedDict, total=False):
    max_candidates: int | None
    max_cost_usd: float | None
    max_model_calls: int | None


class ScheduleInput(TypedDict, total=False):
    corrections: int | None
    from_: shapes.Source | None
    run_cap_usd: float | None
    month_cap_usd: float | None


def _serialize_budget(budget: Budget) -> dict[str, Any]:
    return serialize_fields(**validate_field_names(budget, Budget))


class ImproveRuns(Resource):
    def check(
        self, agent_id: str, *, project_id: Id | None = None, **budget: Unpack[Budget]
    ) -> shapes.Readiness:
        body = {"agent_id": agent_id, "project_id": project_id}
        return self._post("improve-runs", "check", budget=_serialize_budget(budget), **body)

    def start(
        self,
        agent_id: str,
        *,
        project_id: Id | None = None,
        group_weights: GroupWeights | None = None,
        **budget: Unpack[Budget],
    ) -> shapes.ImproveRun:
        body = {"agent_id": agent_id, "project_id": project_id, "group_weights": group_weights}
        return self._post("improve-runs", budget=_serialize_budget(budget), **body)

    def list(
        self, *, status: TestRunStatus | None = None, **filters: Unpack[Filters]
    ) -> Listing[shapes.ImproveRun]:
        query = validate_field_names(filters, Filters)
        return self._list_in_project("improve-runs", status=status, **query)

    def get(self, improve_run_id: Id) -> shapes.ImproveRun:
        return self._get("improve-runs", improve_run_id)

    def wait(
        self, improve_run_id: Id, on_progress: Callable[[shapes.ImproveRun], object] | None = None
    ) -> shapes.ImproveRun:
        """Poll until the Improve run is no longer pending or running."""
        while (run := self.get(improve_run_id))["status"] in ("pending", "running"):
            if on_progress:
                on_progress(run)
            time.sleep(POLL_SECONDS)
        return run

    def cancel(self, improve_run_id: Id) -> shapes.ImproveRun:
        return self._post("improve-runs", improve_run_id, "cancel")


class SuggestedChanges(Resource):
    def list(
        self, *, status: shapes.SuggestionStatus | None = None, **filters: Unpack[Filters]
    ) -> Listing[shapes.SuggestedChange]:
        query = validate_field_names(filters, Filters)
        return self._list_in_project("suggested-changes", status=status, **query)

    def get(self, suggested_change_id: Id) -> shapes.SuggestedChange:
        return self._get("suggested-changes", suggested_change_id)

    def pin(self, suggested_change_id: Id, *, reason: str | None = None) -> PinResult:
        return self._post("suggested-changes", suggested_change_id, "pin", reason=reason)

    def withdraw(self, suggested_change_id: Id) -> shapes.SuggestedChange:
        return self._post("suggested-changes", suggested_change_id, "withdraw")


def _build_schedule_config(cron_expression: str | None, fields: ScheduleInput) -> dict[str, Any]:
    return serialize_fields(
        cron_expression=cron_expression,
        input=serialize_fields(**validate_field_names(fields, ScheduleInput)),
    )


class Schedules(Resource):
    def create(
        self,
        agent_id: str,
        cron_expression: str,
        *,
        project_id: Id | None = None,
        **fields: Unpack[ScheduleInput],
    ) -> shapes.Schedule:
        improve = serialize_fields(agent_id=agent_id, project_id=project_id)
        return self._post(
            "schedules", improve=improve, config=_build_schedule_config(cron_expression, fields)
        )

    def list(self, **filters: Unpack[Filters]) -> Listing[shapes.Schedule]:
        return self._list_in_project("schedules", **validate_field_names(filters, Filters))

    def get(self, schedule_id: Id) -> shapes.Schedule:
        return self._get("schedules", schedule_id)

    def update(
        self,
        schedule_id: Id,
        *,
        cron_expression: str | None = None,
        **fields: Unpack[ScheduleInput],
    ) -> shapes.Schedule:
        return self._patch(
            "schedules", schedule_id, config=_build_schedule_config(cron_expression, fields)
        )

    def pause(self, schedule_id: Id) -> shapes.Schedule:
        return self._post("schedules", schedule_id, "pause")

    def resume(self, schedule_id: Id) -> shapes.Schedule:
        return self._post("schedules", schedule_id, "resume")

    def run_now(self, schedule_id: Id) -> shapes.Fire:
        return self._post("schedules", schedule_id, "run-now")

    def unregister(self, schedule_id: Id) -> shapes.RemovedSchedule:
        return self._post("schedules", schedule_id, "unregister")

    def fires(
        self, schedule_id: Id, *, limit: int | None = None, cursor: str | None = None
    ) -> Listing[shapes.Fire]:
        return self._list("schedules", schedule_id, "fires", limit=limit, cursor=cursor)

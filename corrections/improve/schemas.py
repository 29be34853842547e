"""Request schemas for Improve runs and schedules."""

from typing import Annotated, Any
from uuid import UUID

from django.db.models import QuerySet
from pydantic import AfterValidator, Field, StrictFloat, StrictInt

from corrections.improve import cron
from kindgi_console.access.caller import Caller
from kindgi_console.access.schemas import ScopeFilter
from kindgi_console.core.pagination import CursorPage, PaginationParams, paginate
from kindgi_console.core.schemas import StrictBodySchema
from kindgi_console.runs.schemas import Name
from kindgi_console.shapes import improve as shapes
from kindgi_console.shapes.improve import Source
from kindgi_console.shapes.test_set import GroupWeights, TestRunStatus

# The cap when no prices are set, and so no cost is known.
DEFAULT_MAX_MODEL_CALLS = 1000
Dollars = Annotated[StrictFloat, Field(ge=0.01, le=100_000)]
CronExpression = Annotated[
    str,
    Field(max_length=200, examples=["0 3 * * *"]),
    AfterValidator(cron.validate_cron_expression),
]


class Budget(StrictBodySchema):
    max_candidates: Annotated[StrictInt, Field(ge=1, le=200)] = 30
    max_cost_usd: Dollars = 5
    max_model_calls: Annotated[StrictInt, Field(ge=1, le=1_000_000)] | None = Field(
        None, description=f"{DEFAULT_MAX_MODEL_CALLS:,} when the server has no prices, else no cap."
    )


class Target(StrictBodySchema):
    agent_id: Name
    project_id: UUID | None = None


class NewImproveRun(Target):
    group_weights: GroupWeights | None = None
    budget: Budget = Field(default_factory=lambda: Budget.model_validate({}))


class PinReason(StrictBodySchema):
    reason: str = Field("", max_length=2000)


class ScheduleOptions(StrictBodySchema):
    corrections: Annotated[StrictInt, Field(ge=1, le=10_000)] | None = None
    source: Source | None = Field(None, alias="from")
    run_cap_usd: Dollars | None = None
    month_cap_usd: Dollars | None = None


class ConfigChange(StrictBodySchema):
    cron_expression: CronExpression | None = None
    input: ScheduleOptions | None = None


class NewConfig(ConfigChange):
    cron_expression: CronExpression


class NewSchedule(StrictBodySchema):
    improve: Target
    config: NewConfig


class ScheduleChange(StrictBodySchema):
    config: ConfigChange


class ImproveQuery(ScopeFilter, PaginationParams):
    agent_id: str = ""

    def get_page(
        self, caller: Caller, rows: QuerySet[Any], status: str | None = None
    ) -> CursorPage[Any]:
        filters = {"agent__name": self.agent_id, "status": status}
        rows = self.filter_by_scope(caller, rows).filter(**{k: v for k, v in filters.items() if v})
        return paginate(rows, size=self.size, cursor=self.cursor)


class ImproveRunQuery(ImproveQuery):
    status: TestRunStatus | None = None


class SuggestionQuery(ImproveQuery):
    status: shapes.SuggestionStatus | None = None

"""Parses the Runs page's query string."""

from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.core.schemas import parse_input
from kindgi_console.runs.models import Run
from kindgi_console.workflows.run_search import RunSearch

# The labels of the "More filters" menu, by query parameter.
MENU_LABELS = {
    "from": "From",
    "to": "To",
    "tool": "Tool called",
    "toolFailed": "Failed calls",
    "corrected": "Corrections",
    "conversationId": "Conversation id",
}


def _parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ValueError("Use a date, such as 2026-10-01.") from None


Date = Annotated[date | None, BeforeValidator(_parse_date)]


class RunListFilters(RunSearch):
    # The page has one select for both agents and flows.
    subject_kinds = ("agent", "flow")

    # Inclusive, in UTC.
    start_date: Date = Field(None, alias="from")
    end_date: Date = Field(None, alias="to")
    group: Literal["conversation"] | None = None

    @field_validator("end_date")
    @classmethod
    def _validate_date_order(cls, end_date: date, info: ValidationInfo) -> date:
        if end_date < (start_date := info.data.get("start_date") or date.min):
            raise ValueError(f"Use {start_date}, the From date, or a later one.")
        return end_date

    def apply_filters(self, runs: QuerySet[Run]) -> QuerySet[Run]:
        if self.start_date:
            runs = runs.filter(created_at__gte=datetime.combine(self.start_date, time.min, UTC))
        if self.end_date:
            runs = runs.filter(created_at__lte=datetime.combine(self.end_date, time.max, UTC))
        return super().apply_filters(runs)


def parse_filters(parameters: dict[str, Any]) -> tuple[RunListFilters, list[str]]:
    """Return the valid filters, which the form keeps, and a message for each invalid one."""
    valid_parameters = dict(parameters)
    errors: list[str] = []
    while True:
        try:
            return parse_input(RunListFilters, valid_parameters), errors
        except ApplicationError as error:
            name = error.field.partition(".")[0]
            del valid_parameters[name]
            errors.append(f"{MENU_LABELS.get(name, name)}: {error.message}")

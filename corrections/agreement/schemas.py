from typing import Literal
from uuid import UUID

from pydantic import Field

from corrections.records.content import FreeText
from kindgi_console.core.pagination import PaginationParams
from kindgi_console.core.schemas import InputSchema, StrictBodySchema
from kindgi_console.shapes.corrections import Verdict

DisagreementState = Literal["open", "ruled"]


class DisagreementsQuery(PaginationParams):
    state: DisagreementState = "open"
    run_id: UUID | None = None


class TrendsQuery(InputSchema):
    days: int | None = Field(None, ge=1, le=36500, description="Up to today; all time if left out.")


class NewRuling(StrictBodySchema):
    verdict: Verdict
    reason: FreeText = ""

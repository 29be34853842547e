"""Request schemas for test sets and test runs."""

from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import Field, StrictInt, StringConstraints, model_validator

from kindgi_console.access.schemas import ScopeFilter
from kindgi_console.core.pagination import PaginationParams
from kindgi_console.core.schemas import InputSchema, StrictBodySchema
from kindgi_console.runs.schemas import InProject, Name
from kindgi_console.runs.transcript import MAX_ITEMS
from kindgi_console.shapes import test_set as shapes
from kindgi_console.shapes.test_set import GroupWeights, Runner

MAX_REPETITIONS, MAX_RESULTS, MAX_CASE_IDS = 10, 10_000, 500
CaseId = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Repetition = Annotated[StrictInt, Field(ge=1, le=MAX_REPETITIONS)]
TurnNumber = Annotated[StrictInt, Field(ge=1)]


class AgentRef(StrictBodySchema):
    agent_id: Name
    version: Name


class FlowRef(StrictBodySchema):
    flow_id: Name
    version: Name


class Options(StrictBodySchema):
    runner: Runner = "external"
    repetitions: Repetition = 1
    k: Annotated[StrictInt, Field(ge=1, le=MAX_ITEMS)] = 10
    group_weights: GroupWeights | None = None


class NewTestRun(Options):
    project_id: UUID | None = None
    agent_ref: AgentRef | None = None
    flow_ref: FlowRef | None = None
    case_ids: list[CaseId] | None = Field(
        None,
        min_length=1,
        max_length=MAX_CASE_IDS,
        description="Run only these: ids, replaced corrections' ids, or unique id prefixes.",
    )
    required_case_ids: list[CaseId] = Field(
        [],
        max_length=MAX_CASE_IDS,
        description="Cases that must be in the test run. The response has their current ids.",
    )


class NewResult(StrictBodySchema):
    nullable = ("output",)
    case_id: UUID
    turn: TurnNumber | None = Field(None, description="The entry's `turn`, if it has one.")
    repetition: Repetition = 1
    messages: list[Any] | None = Field(
        None, description="Only those that this version added. Without it, its calls are unknown."
    )
    output: Any = None
    retrieved: list[Any] | None = None
    run_id: UUID | None = Field(None, description="An imported run of this version to grade.")
    error: Annotated[str, Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _validate_has_content(self) -> Self:
        has_content = (
            self.messages is not None or self.output is not None or self.retrieved is not None
        )
        if not (has_content or self.run_id or self.error):
            raise ValueError("A result needs messages, an output, a runId or an error.")
        if has_content and self.run_id:
            raise ValueError("Give a runId or what the version made, not both.")
        return self


class NewResults(StrictBodySchema):
    results: list[NewResult] = Field(max_length=MAX_RESULTS)


class Mark(StrictBodySchema):
    case_id: UUID
    turn: TurnNumber | None = Field(None, description="The entry's `turn`, if it has one.")
    repetition: Repetition = 1
    part: Literal["decisions", "answer", "items"] = "answer"
    verdict: Literal["right", "wrong"]


class Retire(StrictBodySchema):
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class TestRunQuery(ScopeFilter, PaginationParams):
    agent_id: str = ""
    flow_id: str = ""
    version: str = ""
    status: shapes.TestRunStatus | None = None


class CompareQuery(InputSchema):
    before: str = Field(alias="with", description="The id of the test run to compare it with.")


class PreviewQuery(InProject):
    version: str
    test_run_id: UUID | None = None

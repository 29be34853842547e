"""Request schemas for runs and agents."""

from typing import Annotated, Any, ClassVar, Literal
from uuid import UUID

from django.db.models import Q, QuerySet, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan
from pydantic import Field, StringConstraints

from kindgi_console.access.schemas import ScopeFilter
from kindgi_console.core import jsonvalue
from kindgi_console.core.api import omit_empty
from kindgi_console.core.pagination import PaginationParams
from kindgi_console.core.schemas import (
    BodySchema,
    CommaSeparated,
    InputSchema,
    StrictBodySchema,
    Timestamp,
)
from kindgi_console.runs.ingest.validation import MAX_NAME_LENGTH
from kindgi_console.runs.models import (
    AGENT_FLOW_ID,
    IS_COMPLETED,
    MAX_DECLARED_TOOLS,
    Run,
    SubjectKind,
)
from kindgi_console.shapes import runs as shapes
from kindgi_console.shapes.runs import RunStatus


class RunFilters(InputSchema):
    """Filters on a run's own columns. `workflows.run_search.RunSearch` adds the others."""

    # What `agent_id` and `agent_version` match.
    subject_kinds: ClassVar[tuple[str, ...]] = ("agent",)

    agent_id: str = ""
    agent_version: str = ""
    flow_id: str = ""
    flow_version: str = ""
    # The last two are Kindgi's, and no run here has them.
    status: Annotated[list[Literal[RunStatus, "pending", "suspended"]], CommaSeparated] = []
    created_after: Timestamp | None = None
    created_before: Timestamp | None = None
    tool: str = Field("", description="The exact name of a tool that the run called.")
    tool_failed: bool | None = Field(None, description="Whether any of the run's calls failed.")
    q: str = Field("", description="Words that must all be in the run's text or ids.")

    def apply_filters(self, runs: QuerySet[Run]) -> QuerySet[Run]:
        if lookups := omit_empty(subject_id=self.agent_id, subject_version=self.agent_version):
            runs = runs.filter(subject_kind__in=self.subject_kinds, **lookups)
        if self.flow_id == AGENT_FLOW_ID:
            runs = runs.filter(subject_kind=SubjectKind.AGENT)
        elif self.flow_id:
            runs = runs.filter(subject_kind=SubjectKind.FLOW, subject_id=self.flow_id)
        if self.flow_version:
            runs = runs.filter(subject_version=self.flow_version)
        if self.status:
            runs = runs.filter(status__in=set(self.status))
            if "completed" not in self.status:
                # The partial indexes' own condition, which SQLite does not infer.
                runs = runs.exclude(IS_COMPLETED)
        if self.tool:
            runs = runs.filter(_build_tool_filter(self.tool))
        if self.tool_failed is not None:
            runs = runs.filter(tool_failed=self.tool_failed)
        dates = omit_empty(created_at__gt=self.created_after, created_at__lt=self.created_before)
        return runs.filter(**dates)


def _build_tool_filter(tool: str) -> Q:
    """Match a whole element of the JSON array. Not `contains`, which ignores case on SQLite."""
    first, later = (
        Q(GreaterThan(StrIndex("tools_called", Value(prefix + jsonvalue.dumps(tool))), 0))
        for prefix in "[,"
    )
    return first | later


class InProject(InputSchema):
    project_id: UUID | None = None


class PagedInProject(InProject, PaginationParams):
    pass


class AgentQuery(ScopeFilter, PaginationParams):
    name: str = Field("", description="The start of the agent's id.")


class Owner(BodySchema):
    nullable = ("userId",)
    user_id: UUID | None


class ToolEffectBody(StrictBodySchema):
    nullable = ("effect",)
    effect: shapes.ToolEffect | None


Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_LENGTH)
]


class NewVersion(BodySchema):
    id: Name
    version: Name
    project_id: UUID | None = None
    name: Name | None = None
    instructions: str | None = Field(None, max_length=1_000_000)
    tools: list[Any] = Field(
        [], max_length=MAX_DECLARED_TOOLS, description="Definitions, or `{id}`."
    )

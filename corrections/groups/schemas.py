"""Input schemas for creating, updating and filtering corrector groups."""

from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, Field, StrictFloat, StringConstraints, model_validator

from kindgi_console.access.schemas import Description
from kindgi_console.core.exceptions import invalid_input_error
from kindgi_console.core.pagination import PaginationParams
from kindgi_console.core.schemas import BodySchema, InputSchema, StrictBodySchema
from kindgi_console.shapes.access import ReviewerRole

ScopeKind = Literal["tenant", "project", "agent"]
_REQUIRED_SCOPE_FIELDS = {
    "tenant": (),
    "project": ("projectId",),
    "agent": ("projectId", "agentId"),
}


def _normalize_principal_id(identity: str) -> str:
    """Return a UUID in canonical form, and any other `identity` unchanged."""
    try:
        return str(UUID(identity))
    except ValueError:
        return identity


def _remove_duplicates(values: list[str]) -> list[str]:
    return list(dict.fromkeys(values))


MAX_WEIGHT = 1_000_000
Weight = Annotated[StrictFloat, Field(ge=0, le=MAX_WEIGHT, allow_inf_nan=False)]
AgentId = Annotated[str, StringConstraints(min_length=1, max_length=200)]
PrincipalId = Annotated[
    str, StringConstraints(min_length=1, max_length=200), AfterValidator(_normalize_principal_id)
]


def _validate_scope(
    kind: str, project_id: object, agent_id: object, prefix: str, code: str
) -> None:
    for name, value in (("projectId", project_id), ("agentId", agent_id)):
        if bool(value) != (name in _REQUIRED_SCOPE_FIELDS[kind]):
            verb = "doesn't take" if value else "needs"
            raise invalid_input_error(prefix + name, f"The {kind} scope {verb} this.", code)


class ScopeBody(BodySchema):
    kind: ScopeKind
    project_id: UUID | None = None
    agent_id: AgentId | None = None

    @model_validator(mode="after")
    def _validate_fields(self) -> Self:
        _validate_scope(self.kind, self.project_id, self.agent_id, "scope.", "bad-input")
        return self


class Restriction(StrictBodySchema):
    """Every key must hold. Unknown keys are refused: a misspelt one would let everyone in."""

    min_reviewer_role: ReviewerRole | None = None
    principal_kinds: (
        Annotated[
            list[Literal["user", "service"]],
            Field(min_length=1, max_length=100),
            AfterValidator(_remove_duplicates),
        ]
        | None
    ) = None
    principal_ids: (
        Annotated[
            list[PrincipalId],
            Field(min_length=1, max_length=100),
            AfterValidator(_remove_duplicates),
        ]
        | None
    ) = None
    principal_count: Annotated[int, Field(ge=0, le=100)] | None = Field(
        default=None,
        exclude=True,
        description="Ignored beside `principalIds`, so that an answer can be sent back.",
    )

    @model_validator(mode="after")
    def _validate_restriction(self) -> Self:
        if self.principal_count is not None and not self.principal_ids:
            raise ValueError("principalCount is only shown. Give principalIds.")
        if not (self.min_reviewer_role or self.principal_kinds or self.principal_ids):
            raise ValueError("Give minReviewerRole, principalKinds or principalIds.")
        return self


class GroupBody(StrictBodySchema):
    scope: ScopeBody
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    weight: Weight
    description: Description = ""
    assertable_by: Restriction | None = None


class GroupChange(StrictBodySchema):
    """`assertableBy` replaces the restriction; null lifts it."""

    nullable = ("assertableBy",)

    weight: Weight | None = None
    description: Description | None = None
    assertable_by: Restriction | None = None


class GroupFilters(InputSchema):
    """One exact scope. With none of these, every group that the caller may see."""

    scope_kind: str = Field(default="", description="`tenant`, `project` or `agent`.")
    project_id: str = ""
    agent_id: str = ""

    def parse_scope(self) -> tuple[UUID | None, str] | None:
        implied = "agent" if self.agent_id else "project" if self.project_id else ""
        kind = self.scope_kind or implied
        if not kind:
            return None
        if kind not in _REQUIRED_SCOPE_FIELDS:
            raise invalid_input_error("scopeKind", "Use tenant, project or agent.", "scope-invalid")
        _validate_scope(kind, self.project_id, self.agent_id, "", "scope-invalid")
        try:
            return UUID(self.project_id) if self.project_id else None, self.agent_id
        except ValueError:
            raise invalid_input_error(
                "projectId", "This must be a project's id.", "scope-invalid"
            ) from None


class GroupQuery(GroupFilters, PaginationParams):
    pass

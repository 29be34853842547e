from typing import Literal, NotRequired, TypedDict

from kindgi_console.shapes.access import ReviewerRole


class GroupScope(TypedDict):
    """A project's scope has `projectId`; an agent's has `agentId` too."""

    kind: Literal["tenant", "project", "agent"]
    projectId: NotRequired[str]
    agentId: NotRequired[str]


class AssertableBy(TypedDict, total=False):
    """Only the scope's admins are shown `principalIds`."""

    minReviewerRole: ReviewerRole
    principalKinds: list[Literal["user", "service"]]
    principalIds: list[str]
    principalCount: int


class CorrectorGroup(TypedDict):
    id: str
    tenantId: str
    scope: GroupScope
    name: str
    weight: float
    description: NotRequired[str]
    assertableBy: NotRequired[AssertableBy]
    createdAt: str
    updatedAt: str
    unregisteredAt: NotRequired[str]


class RemovedGroup(TypedDict):
    correctorGroupId: str
    unregistered: Literal[True]

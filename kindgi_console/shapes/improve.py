from typing import Literal, NotRequired, TypedDict

from kindgi_console.shapes.common import Who
from kindgi_console.shapes.test_set import GroupWeights, Outcome, TestRunStatus

Source = Literal["experts", "everyone"]
SuggestionStatus = Literal["open", "pinned", "withdrawn"]


class Lack(TypedDict):
    key: str
    missing: str
    fix: str


class Readiness(TypedDict):
    ready: bool
    items: list[Lack]


class ImproveBudget(TypedDict):
    maxCandidates: int
    maxCostUsd: NotRequired[float]
    maxModelCalls: NotRequired[int]


class ImproveProgress(TypedDict):
    stage: Literal["waiting", "searching", "proving", "ended"]
    candidates: int
    replays: int


class Spend(TypedDict):
    modelCalls: int
    inputTokens: int
    outputTokens: int
    costUsd: NotRequired[float]


class ImproveCounts(TypedDict):
    corrections: int
    searched: int
    setAside: int


class ImproveCase(TypedDict):
    caseId: str
    taken: bool
    setAside: bool
    before: NotRequired[Outcome]
    after: NotRequired[Outcome]


class ImproveRun(TypedDict):
    id: str
    agentId: str
    projectId: str
    version: str
    status: TestRunStatus
    outcome: NotRequired[Literal["suggested", "nothing-better", "capped"]]
    reason: NotRequired[str]
    suggestedChangeId: NotRequired[str]
    scheduleId: NotRequired[str]
    groupWeights: GroupWeights
    budget: ImproveBudget
    progress: ImproveProgress
    spend: Spend
    counts: ImproveCounts
    startedBy: Who
    startedAt: str
    completedAt: NotRequired[str]
    cases: NotRequired[list[ImproveCase]]


class Score(TypedDict):
    cases: int
    before: int
    after: int


class Proof(TypedDict):
    searched: Score
    setAside: Score


class SuggestedChange(TypedDict):
    id: str
    agentId: str
    projectId: str
    improveRunId: str
    testRunId: str
    baseVersion: str
    version: str
    status: SuggestionStatus
    erased: NotRequired[bool]
    createdAt: str
    decidedBy: NotRequired[Who]
    decidedAt: NotRequired[str]
    instructions: NotRequired[str]
    diff: NotRequired[str]
    passed: NotRequired[Proof]
    cases: NotRequired[list[ImproveCase]]


class ScheduleTarget(TypedDict):
    agentId: str
    projectId: str


ScheduleInput = TypedDict(
    "ScheduleInput", {"corrections": int, "from": Source, "runCapUsd": float, "monthCapUsd": float}
)


class ScheduleConfig(TypedDict):
    cronExpression: str
    input: ScheduleInput


class Schedule(TypedDict):
    id: str
    improve: ScheduleTarget
    config: ScheduleConfig
    status: Literal["active", "paused"]
    nextFireAt: NotRequired[str]
    createdBy: Who
    createdAt: str


class RemovedSchedule(TypedDict):
    scheduleId: str
    unregistered: bool


class Fire(TypedDict):
    id: str
    scheduleId: str
    outcome: Literal["started", "skipped"]
    improveRunId: NotRequired[str]
    reason: NotRequired[str]
    dueAt: NotRequired[str]
    firedAt: str


class Instructions(TypedDict):
    agentId: str
    version: str
    via: Literal["pinned", "latest"]
    instructions: str

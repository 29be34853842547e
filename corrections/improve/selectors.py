"""Queries for Improve runs, suggestions, schedules and the running instructions."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from corrections.improve.models import ImproveRun, Schedule, SuggestedChange
from corrections.records.models import Correction, Source
from corrections.records.selectors.counts import get_correction_counts
from corrections.test_set.selectors.cases import TestSet
from corrections.test_set.selectors.test_runs import get_visible_object
from kindgi_console.access.caller import Caller
from kindgi_console.access.roles import Right
from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.runs.models import Agent
from kindgi_console.runs.selectors.agents import get_agent, get_annotated_versions
from kindgi_console.runs.suggested import get_unreleased_suggestions
from kindgi_console.shapes.improve import Instructions


def get_improve_runs() -> QuerySet[ImproveRun]:
    return ImproveRun.objects.select_related("agent", "suggestion").defer(
        "suggestion__base_instructions"
    )


def get_suggestions() -> QuerySet[SuggestedChange]:
    return SuggestedChange.objects.select_related(
        "agent", "improve_run", "version", "test_run"
    ).defer("base_instructions", "version__instructions")


def get_schedules() -> QuerySet[Schedule]:
    return Schedule.objects.select_related("agent")


def get_improve_run(caller: Caller, key: UUID | str, right: Right = "read") -> ImproveRun:
    return get_visible_object(
        caller, get_improve_runs(), "improve run", str(key).removeprefix("ir-"), right
    )


def get_suggestion(caller: Caller, key: UUID | str, right: Right = "read") -> SuggestedChange:
    return get_visible_object(
        caller, get_suggestions(), "suggested change", str(key).removeprefix("sc-"), right
    )


def get_schedule(caller: Caller, key: UUID | str, right: Right = "read") -> Schedule:
    return get_visible_object(caller, get_schedules(), "schedule", key, right)


def get_running_instructions(
    caller: Caller, agent_id: str, project_id: UUID | None
) -> Instructions:
    """An app's token gets only registered ones: a system prompt is a run's text."""
    is_app = bool(caller.token_project_id and caller.get_role(caller.token_project_id) == "app")
    agent = get_agent(caller, "send" if is_app else "read", agent_id, project_id)
    version = get_described_version(agent, _get_released_version(agent))
    text = version.instructions if is_app else version.known_instructions
    if not text:
        message = f"{agent.name} {version.version} has no registered instructions."
        raise ApplicationError(404, "instructions-not-found", message)
    via: Any = "pinned" if agent.pinned_version else "latest"
    return {"agentId": agent.name, "version": version.version, "via": via, "instructions": text}


def _get_released_version(agent: Agent) -> str:
    """The running version, or its base if it is a suggestion that no admin released."""
    unreleased = get_unreleased_suggestions(agent)
    bases = dict(unreleased.values_list("version", "suggestedchange__improve_run__version"))
    version = agent.running_version
    while version in bases:
        version = bases.pop(version)
    return version


def get_described_version(agent: Agent, version: str) -> Any:
    return get_annotated_versions().get(agent=agent, version=version)


_IMPROVABLE_LOOKUPS = {"status": "open", "sorted_to": "improve"}


def get_improvable_corrections(agent: Agent) -> QuerySet[Correction]:
    """Return the corrections that a new Improve run would hold."""
    return TestSet.from_agent(agent).get_active_cases().filter(**_IMPROVABLE_LOOKUPS)


def count_improvable_corrections(agent: Agent, sources: Collection[str] = tuple(Source)) -> int:
    tallies = get_correction_counts(agent.project_id, agent.name).filter(
        **_IMPROVABLE_LOOKUPS, source__in=sources
    )
    retired = TestSet.from_agent(agent).get_retired_cases().filter(**_IMPROVABLE_LOOKUPS)
    return sum(t.count for t in tallies) - sum(case.source in sources for case in retired)

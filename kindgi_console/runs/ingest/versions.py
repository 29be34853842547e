"""Creates agents and versions from incoming runs, and updates their tools and prompt digest."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from kindgi_console.core import clock
from kindgi_console.runs.ingest.latest import can_become_latest, enqueue_latest_moved
from kindgi_console.runs.ingest.preparation import PreparedRun
from kindgi_console.runs.ingest.sender import Sender
from kindgi_console.runs.ingest.tools import infer_schema
from kindgi_console.runs.models import MAX_DECLARED_TOOLS, PROMPTS_DIFFER, Agent, AgentVersion, Run
from kindgi_console.runs.selectors.runs import filter_versions

MAX_SEEN_TOOLS = 500


def get_or_create_version(project_id: UUID, agent_id: str, version: str) -> AgentVersion:
    """The version with its agent, created if new. Call it inside `write_transaction`."""
    for existing in filter_versions(
        agent__project_id=project_id, agent__name=agent_id, version=version
    ):
        return existing
    agent, _ = Agent.objects.get_or_create(
        project_id=project_id, name=agent_id, defaults={"newest_version": version}
    )
    return AgentVersion.objects.create(agent=agent, version=version)


def get_pinned_run_ids(project_id: UUID, runs: list[Run]) -> set[UUID]:
    """The ids of the `runs` whose version is pinned now."""
    agent_runs = [run for run in runs if run.subject_kind == "agent" and not run.is_trial]
    names = {run.subject_id for run in agent_runs}
    agents = Agent.objects.filter(project_id=project_id, name__in=names)
    pins = dict(agents.values_list("name", "pinned_version"))
    return {run.id for run in agent_runs if run.subject_version == pins.get(run.subject_id)}


def update_agents_from_runs(
    project_id: UUID,
    accepted: Iterable[PreparedRun],
    changed_ids: set[UUID],
    sender: Sender | None = None,
) -> None:
    """`changed_ids` holds the ids of the `accepted` runs that are new or updated."""
    agents: defaultdict[str, dict[str, list[PreparedRun]]] = defaultdict(dict)
    for prepared in accepted:
        if prepared.run.subject_kind == "agent":
            groups, name = agents[prepared.run.subject_id], prepared.run.subject_version
            # Popped, so that the version of the last run is handled last and wins a tie in time.
            groups[name] = groups.pop(name, [])
            groups[name].append(prepared)
    for agent_id, groups in agents.items():
        _update_agent_versions(project_id, agent_id, groups, changed_ids, sender)


def _update_agent_versions(
    project_id: UUID,
    agent_id: str,
    groups: dict[str, list[PreparedRun]],
    changed_ids: set[UUID],
    sender: Sender | None,
) -> None:
    """Runs under the project lock, so the agent is read and written once for all `groups`."""
    stored_versions = filter_versions(
        agent__project_id=project_id, agent__name=agent_id, version__in=[*groups]
    )
    versions_by_name = {version.version: version for version in stored_versions}
    versions = [
        versions_by_name.get(name) or get_or_create_version(project_id, agent_id, name)
        for name in groups
    ]
    agent, has_newer = versions[0].agent, False
    previous_version = agent.newest_version
    for version, (name, group) in zip(versions, groups.items(), strict=True):
        live_runs = [prepared for prepared in group if not prepared.run.is_trial]
        changed_fields = _update_version_from_runs(version, group, live_runs)
        if runs := [prepared.run for prepared in live_runs if prepared.run.id in changed_ids]:
            # A run dated in the future must not hold Latest until that day.
            newest_run_at = min(max(run.created_at for run in runs), clock.now())
            is_newest = not agent.newest_run_at or newest_run_at >= agent.newest_run_at
            sent_by = sender.caller.actor_id if sender else runs[-1].sent_by
            if is_newest and can_become_latest(agent, version, sent_by):
                agent.newest_version, agent.newest_run_at, has_newer = name, newest_run_at, True
            version.last_arrival_at = clock.now()
            changed_fields.add("last_arrival_at")
        version.save(update_fields=changed_fields)
    if has_newer:
        agent.save(update_fields=["newest_version", "newest_run_at"])
    if agent.newest_version != previous_version:
        enqueue_latest_moved(agent)


def merge_declared_tools(version: AgentVersion, tools: dict[str, dict[str, Any]]) -> bool:
    """Merge `tools` into `declared_tools`, and return True if it changed.

    A name without a definition keeps the stored one. New names past `MAX_DECLARED_TOOLS` are
    skipped.
    """
    declared, changed = version.declared_tools, False
    for name, tool in tools.items():
        if name not in declared and len(declared) >= MAX_DECLARED_TOOLS:
            continue
        if (merged := declared.get(name, {}) | tool) != declared.get(name):
            declared[name], changed = merged, True
    return changed


def _update_version_from_runs(
    version: AgentVersion, group: list[PreparedRun], live_runs: list[PreparedRun]
) -> set[str]:
    """Trial runs describe a version only until it has a live run. Returns the changed fields."""
    changed_fields = set()
    if len(live_runs) < len(group) and not version.was_tried:
        version.was_tried = True
        changed_fields.add("was_tried")
    if live_runs and version.was_tried and not version.last_arrival_at:
        version.prompt_digest = ""
        changed_fields.add("prompt_digest")
    sources = live_runs if live_runs or version.last_arrival_at else group
    return (
        changed_fields
        | _update_version_tools(version, sources)
        | _update_prompt_digest(version, sources)
    )


def _update_prompt_digest(version: AgentVersion, group: list[PreparedRun]) -> set[str]:
    prompts = {prepared.instructions for prepared in group} - {""}
    if not prompts or version.prompt_digest == PROMPTS_DIFFER:
        return set()
    digest = hashlib.sha256(prompts.pop().encode()).hexdigest()[:32]
    is_shared = not prompts and version.prompt_digest in ("", digest)
    version.prompt_digest = digest if is_shared else PROMPTS_DIFFER
    return {"prompt_digest"}


def _update_version_tools(version: AgentVersion, group: list[PreparedRun]) -> set[str]:
    changed_fields = set()
    seen = version.seen_tools
    for prepared in group:
        if merge_declared_tools(version, prepared.declared_tools):
            changed_fields.add("declared_tools")
        for tool, arguments in prepared.arguments_by_tool.items():
            if seen.get(tool) or (tool not in seen and len(seen) >= MAX_SEEN_TOOLS):
                continue
            seen[tool] = {} if arguments is None else {"parameters": infer_schema(arguments)}
            changed_fields.add("seen_tools")
    return changed_fields

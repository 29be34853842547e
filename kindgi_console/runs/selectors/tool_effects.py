from collections import defaultdict
from collections.abc import Collection
from typing import Literal, cast
from uuid import UUID

from kindgi_console.core import jsonvalue
from kindgi_console.runs.effect_proposals import propose_effect
from kindgi_console.runs.models import Agent, Run, SubjectKind
from kindgi_console.shapes.runs import AgentTool, ToolEffect

KnownEffect = Literal["read-only", "writes"]


def get_tool_effects(project_id: UUID, agent_name: str) -> dict[str, KnownEffect]:
    """By tool name: a person's setting, else MCP's hint. Tools of unknown effect are left out."""
    agent = Agent.objects.filter(project_id=project_id, name=agent_name).first()
    effects = get_hinted_effects(agent) | get_configured_effects(agent) if agent else {}
    return {tool: effect for tool, effect in effects.items() if effect != "unknown"}


def get_configured_effects(agent: Agent) -> dict[str, ToolEffect]:
    return {setting.tool: cast(ToolEffect, setting.effect) for setting in agent.tool_settings.all()}


def get_hinted_effects(agent: Agent) -> dict[str, ToolEffect]:
    """From `readOnlyHint`. The effect is unknown if the agent's versions disagree."""
    hints: defaultdict[str, set[bool]] = defaultdict(set)
    versions = agent.versions.filter(declared_tools__contains="readOnlyHint")
    for tools in versions.values_list("declared_tools", flat=True).iterator(100):
        for name, tool in tools.items():
            if "readOnlyHint" in tool:
                hints[name].add(tool["readOnlyHint"])
    return {
        name: "unknown" if len(values) > 1 else "read-only" if True in values else "writes"
        for name, values in hints.items()
    }


def get_declared_tool_names(agent: Agent) -> set[str]:
    declared = agent.versions.values_list("declared_tools", flat=True)
    return {name for tools in declared.iterator(100) for name in tools}


def list_tools(agent: Agent) -> list[AgentTool]:
    """Every tool that a version has or that has a setting, sorted by name."""
    configured_effects, hinted_effects = get_configured_effects(agent), get_hinted_effects(agent)
    names = set(configured_effects)
    for version in agent.versions.only("agent", "declared_tools", "seen_tools").iterator(100):
        names.update(version.known_tools, version.seen_tools)
    tools: list[AgentTool] = []
    for name in sorted(names):
        tool: AgentTool = {"id": name, "effect": "unknown"}
        if name in configured_effects:
            tool["effect"], tool["source"] = configured_effects[name], "person"
        elif name in hinted_effects:
            tool["effect"], tool["source"] = hinted_effects[name], "hint"
        elif proposed_effect := propose_effect(name):
            tool["proposedEffect"] = proposed_effect
        tools.append(tool)
    return tools


def find_erased_tool_names(
    agent: Agent, tools: Collection[str], erased_run_ids: Collection[UUID] = ()
) -> set[str]:
    """Those of `tools` that have no setting, no declaration and no call in a remaining run."""
    return find_unreferenced_tool_names(
        agent, set(tools) - set(get_configured_effects(agent)), erased_run_ids
    )


def find_unreferenced_tool_names(
    agent: Agent, tools: set[str], erased_run_ids: Collection[UUID]
) -> set[str]:
    if not tools:
        return set()
    other_runs = Run.objects.filter(
        project_id=agent.project_id, subject_kind=SubjectKind.AGENT, subject_id=agent.name
    ).exclude(id__in=erased_run_ids)
    return {
        tool
        for tool in tools - get_declared_tool_names(agent)
        if not other_runs.filter(tools_called__contains=jsonvalue.dumps(tool)).exists()
    }

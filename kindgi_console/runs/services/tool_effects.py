"""Whether each tool of an agent only reads or also writes, which decides how calls are graded."""

from kindgi_console.access.caller import Caller
from kindgi_console.access.services import audit
from kindgi_console.core.credentials import has_credentials
from kindgi_console.core.exceptions import invalid_input_error
from kindgi_console.core.transactions import write_transaction
from kindgi_console.runs.ingest.validation import validate_name
from kindgi_console.runs.models import Agent
from kindgi_console.runs.selectors.tool_effects import (
    get_configured_effects,
    get_declared_tool_names,
)
from kindgi_console.shapes.runs import ToolEffect


def set_tool_effects(
    *, caller: Caller, agent: Agent, effects: dict[str, ToolEffect | None]
) -> None:
    """An effect of None removes the setting. "unknown" is a setting, and overrides a hint."""
    caller.require("publish", agent.project_id)
    effects = {validate_name(tool, "tool"): effect for tool, effect in effects.items()}
    if any(map(has_credentials, effects)):
        raise invalid_input_error("tool", "A tool name must not contain a credential.")
    declared_names = get_declared_tool_names(agent)
    with write_transaction(agent.project_id):
        previous = get_configured_effects(agent)
        for tool, effect in effects.items():
            if effect == previous.get(tool):
                continue
            if effect:
                agent.tool_settings.update_or_create(tool=tool, defaults={"effect": effect})
            else:
                agent.tool_settings.filter(tool=tool).delete()
            audit.record_event(
                caller,
                "tool-effect-set",
                agent.project_id,
                agentId=agent.name,
                # An undeclared name comes from a run's text, and audit events are never erased.
                tool=tool if tool in declared_names else "(not recorded)",
                effect=effect,
                previousEffect=previous.get(tool),
            )

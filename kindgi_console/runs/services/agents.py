"""Registers agent versions and sets an agent's owner."""

from uuid import UUID

from kindgi_console.access.caller import Caller
from kindgi_console.access.services import audit
from kindgi_console.core.exceptions import invalid_input_error
from kindgi_console.core.transactions import write_transaction
from kindgi_console.runs.ingest.tools import read_tools
from kindgi_console.runs.ingest.versions import get_or_create_version, merge_declared_tools
from kindgi_console.runs.models import (
    INSTRUCTIONS_NOT_RECORDED,
    MAX_DECLARED_TOOLS,
    Agent,
    AgentVersion,
)
from kindgi_console.runs.schemas import NewVersion
from kindgi_console.runs.selectors.owners import get_eligible_owners


def register_version(*, caller: Caller, body: NewVersion) -> AgentVersion:
    """Registering a known version again replaces its name and instructions, and adds its tools."""
    project = caller.get_project("publish", body.project_id)
    tools = read_tools(body.tools)
    with write_transaction(project.id):
        version = get_or_create_version(project.id, body.id, body.version)
        version.display_name = body.name or version.display_name
        if body.instructions is not None and body.instructions != INSTRUCTIONS_NOT_RECORDED:
            version.instructions = body.instructions
        merge_declared_tools(version, tools)
        if not tools.keys() <= version.declared_tools.keys():
            message = f"A version declares at most {MAX_DECLARED_TOOLS:,} tools. Use a new version."
            raise invalid_input_error("tools", message)
        version.save()
        if not version.agent.newest_run_at:
            version.agent.newest_version = version.version
            version.agent.save(update_fields=["newest_version"])
    return version


def mark_version_tried(project_id: UUID, agent_id: str, version: str) -> None:
    """Set `was_tried`, creating the version if new. Call it inside `write_transaction`."""
    agent_version = get_or_create_version(project_id, agent_id, version)
    agent_version.was_tried = True
    agent_version.save(update_fields=["was_tried"])


def set_agent_owner(*, caller: Caller, agent: Agent, user_id: UUID | None) -> None:
    """If `user_id` is None, the project's admins are responsible for the agent."""
    caller.require("admin", agent.project_id)
    with write_transaction(agent.project_id):
        user = get_eligible_owners(agent.project_id).filter(id=user_id).first() if user_id else None
        if user_id and not user:
            message = "The owner needs the editor role or above in the agent's project."
            raise invalid_input_error("userId", message)
        agent.owner = user
        agent.save(update_fields=["owner"])
        owner_id = str(user_id) if user_id else None
        audit.record_event(
            caller, "agent-owner-set", agent.project_id, agentId=agent.name, userId=owner_id
        )

"""`kindgi.agents`."""

from collections.abc import Mapping, Sequence
from typing import Any

from kindgi_console.client.transport import Listing, Resource
from kindgi_console.client.wire import Id, build_path, serialize_fields
from kindgi_console.shapes.improve import Instructions
from kindgi_console.shapes.runs import Agent, AgentTool, Pin, PinResult, RunningVersion, ToolEffect


class Agents(Resource):
    def list(
        self, *, project_id: Id | None = None, limit: int | None = None, cursor: str | None = None
    ) -> Listing[Agent]:
        return self._list_in_project("agents", project_id, limit=limit, cursor=cursor)

    def get(
        self, agent_id: str, *, version: str | None = None, project_id: Id | None = None
    ) -> Agent:
        segments = () if version is None else ("versions", version)
        return self._get("agents", agent_id, *segments, project_id=project_id)

    def versions(
        self,
        agent_id: str,
        *,
        project_id: Id | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Listing[Agent]:
        return self._list(
            "agents", agent_id, "versions", project_id=project_id, limit=limit, cursor=cursor
        )

    def register(
        self,
        agent_id: str,
        version: str,
        *,
        project_id: Id | None = None,
        name: str | None = None,
        instructions: str | None = None,
        tools: Sequence[Mapping[str, Any]] | None = None,
    ) -> Agent:
        """Declare a version's instructions and tools, before or after its first run."""
        definition = {"name": name, "instructions": instructions, "tools": tools}
        return self._post(
            "agents", id=agent_id, version=version, project_id=project_id, **definition
        )

    def set_owner(self, agent_id: str, user_id: Id, *, project_id: Id | None = None) -> None:
        path = build_path("agents", agent_id, "owner")
        self._api.call("PUT", path, {"userId": user_id}, serialize_fields(project_id=project_id))

    def list_tools(self, agent_id: str, *, project_id: Id | None = None) -> Listing[AgentTool]:
        """The tools of all its versions, with their effects."""
        return self._list("agents", agent_id, "tools", project_id=project_id)

    def set_tool_effect(
        self, agent_id: str, tool: str, effect: ToolEffect | None, *, project_id: Id | None = None
    ) -> None:
        """An `effect` of None removes the setting, so that MCP's `readOnlyHint` applies."""
        path = build_path("agents", agent_id, "tools", tool)
        self._api.call("PUT", path, {"effect": effect}, serialize_fields(project_id=project_id))

    def pinned(self, agent_id: str, *, project_id: Id | None = None) -> RunningVersion:
        """The version that the project runs: the pinned one, else Latest."""
        return self._get("agents", agent_id, "pinned", project_id=project_id)

    def instructions(self, agent_id: str, *, project_id: Id | None = None) -> Instructions:
        """Those of the version that the project runs, with its name: an app can follow the pin."""
        return self._get("agents", agent_id, "pinned", "instructions", project_id=project_id)

    def pin(
        self,
        agent_id: str,
        version: str,
        *,
        project_id: Id,
        test_run_id: Id | None = None,
        reason: str | None = None,
    ) -> PinResult:
        body = {"version": version, "test_run_id": test_run_id, "reason": reason}
        return self._post("agents", agent_id, "pinned", "pin", **body, **_build_scope(project_id))

    def unpin(self, agent_id: str, *, project_id: Id, reason: str | None = None) -> PinResult:
        return self._post(
            "agents", agent_id, "pinned", "unpin", reason=reason, **_build_scope(project_id)
        )

    def deploy(
        self,
        agent_id: str,
        version: str,
        *,
        project_id: Id | None = None,
        test_run_id: Id | None = None,
        reason: str | None = None,
    ) -> PinResult:
        """Make this version Latest."""
        body = {"version": version, "test_run_id": test_run_id, "reason": reason}
        return self._post("agents", agent_id, "deploy", project_id=project_id, **body)

    def pin_history(
        self,
        agent_id: str,
        *,
        project_id: Id | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Listing[Pin]:
        return self._list(
            "agents", agent_id, "pin-history", project_id=project_id, limit=limit, cursor=cursor
        )


def _build_scope(project_id: Id) -> dict[str, Any]:
    return {"scope": {"kind": "project", "projectId": project_id}}

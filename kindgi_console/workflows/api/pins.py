from typing import Literal
from uuid import UUID

from django.http import HttpResponse
from ninja import Router
from pydantic import Field

from corrections.improve.api import SUGGESTION_PATH
from corrections.improve.schemas import PinReason
from kindgi_console.access.caller import Request
from kindgi_console.core.api import json_response
from kindgi_console.core.schemas import StrictBodySchema
from kindgi_console.runs.api.agents import AGENT_PATH
from kindgi_console.runs.schemas import Name
from kindgi_console.runs.serializers import serialize_version_change_result
from kindgi_console.runs.services.pins import PinAction
from kindgi_console.shapes import runs as shapes
from kindgi_console.workflows.pins import change_running_version, pin_suggestion

router = Router(tags=["Agents"])


class PinScope(StrictBodySchema):
    kind: Literal["project"]
    project_id: UUID


class VersionChange(StrictBodySchema):
    test_run_id: UUID | None = None
    reason: str = Field("", max_length=2000)


class UnpinBody(VersionChange):
    scope: PinScope | None = None


class PinBody(VersionChange):
    version: Name
    scope: PinScope


class DeployBody(VersionChange):
    version: Name
    project_id: UUID | None = None


def _apply_version_change(
    request: Request, action: PinAction, agent_id: str, project_id: UUID | None, body: VersionChange
) -> HttpResponse:
    fields = body.model_dump(include={"version", "test_run_id", "reason"})
    result = change_running_version(
        caller=request.caller, action=action, agent_id=agent_id, project_id=project_id, **fields
    )
    return json_response(serialize_version_change_result(result), 201 if action == "pin" else 200)


@router.post(AGENT_PATH + "/pinned/pin", response={201: shapes.PinResult}, operation_id="pin")
def pin_version(request: Request, agent_id: str, body: PinBody) -> HttpResponse:
    """Pin the version that a project runs."""
    return _apply_version_change(request, "pin", agent_id, body.scope.project_id, body)


@router.post(AGENT_PATH + "/pinned/unpin", response=shapes.PinResult, operation_id="unpin")
def unpin_version(request: Request, agent_id: str, body: UnpinBody) -> HttpResponse:
    """Remove a project's pin, so that it runs Latest."""
    project_id = body.scope.project_id if body.scope else None
    return _apply_version_change(request, "unpin", agent_id, project_id, body)


@router.post(AGENT_PATH + "/deploy", response=shapes.PinResult, operation_id="deploy")
def deploy_version(request: Request, agent_id: str, body: DeployBody) -> HttpResponse:
    """Make a version Latest."""
    return _apply_version_change(request, "deploy", agent_id, body.project_id, body)


@router.post(SUGGESTION_PATH + "/pin", response={201: shapes.PinResult}, tags=["Improve"])
def pin_suggested_change(
    request: Request, suggested_change_id: str, body: PinReason | None = None
) -> HttpResponse:
    """Pin a suggested change's version. The corrections that it passes become fixed."""
    reason = body.reason if body else ""
    result = pin_suggestion(caller=request.caller, suggestion_id=suggested_change_id, reason=reason)
    return json_response(serialize_version_change_result(result), 201)

from functools import partial

from django.http import HttpResponse
from ninja import Query, Router

from corrections.groups.schemas import GroupBody, GroupChange, GroupQuery
from corrections.groups.selectors import filter_live_groups, get_corrector_group
from corrections.groups.serializers import serialize_group
from corrections.groups.services import create_corrector_group, update_corrector_group
from kindgi_console.access.caller import Request
from kindgi_console.core.api import json_response
from kindgi_console.core.pagination import paginate
from kindgi_console.shapes.common import Page
from kindgi_console.shapes.groups import CorrectorGroup

router = Router(tags=["Corrector groups"])


@router.get("/corrector-groups", response=Page[CorrectorGroup])
def list_groups(request: Request, query: Query[GroupQuery]) -> HttpResponse:
    """List the live groups of one exact scope, or all that you may see, newest first."""
    page = paginate(filter_live_groups(request.caller, query), size=query.size, cursor=query.cursor)
    return json_response(page.serialize(partial(serialize_group, request.caller)))


@router.post("/corrector-groups", response={201: CorrectorGroup})
def create_group(request: Request, body: GroupBody) -> HttpResponse:
    """Add a group to the workspace, a project or an agent. Needs admin on that scope."""
    group = create_corrector_group(caller=request.caller, body=body)
    return json_response(serialize_group(request.caller, group), 201)


@router.get("/corrector-groups/{group_id}", response=CorrectorGroup)
def get_group(request: Request, group_id: str) -> HttpResponse:
    """Get a group, even a removed one."""
    return json_response(
        serialize_group(request.caller, get_corrector_group(request.caller, group_id))
    )


@router.patch("/corrector-groups/{group_id}", response=CorrectorGroup)
def change_group(request: Request, group_id: str, body: GroupChange) -> HttpResponse:
    """Change a group's weight, description or restriction. Needs admin on its scope."""
    group = update_corrector_group(caller=request.caller, group_id=group_id, change=body)
    return json_response(serialize_group(request.caller, group))

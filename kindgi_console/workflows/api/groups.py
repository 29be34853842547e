from django.http import HttpResponse
from ninja import Router

from kindgi_console.access.caller import Request
from kindgi_console.core.api import json_response
from kindgi_console.shapes.groups import RemovedGroup
from kindgi_console.workflows import groups

router = Router(tags=["Corrector groups"])


@router.post("/corrector-groups/{group_id}/unregister", response=RemovedGroup)
def remove_group(request: Request, group_id: str) -> HttpResponse:
    """Remove a group. Corrections made as it keep its weight. Needs admin on its scope."""
    group = groups.remove_group(caller=request.caller, group_id=group_id)
    return json_response(RemovedGroup(correctorGroupId=str(group.id), unregistered=True))

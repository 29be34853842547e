from typing import Any

from corrections.groups.models import CorrectorGroup
from corrections.groups.selectors import can_administer_group
from kindgi_console.access.caller import Caller
from kindgi_console.access.selectors import get_tenant_id
from kindgi_console.core.api import omit_empty
from kindgi_console.core.clock import format_timestamp
from kindgi_console.shapes import groups as shapes


def serialize_group(caller: Caller, group: CorrectorGroup) -> shapes.CorrectorGroup:
    return {
        "id": str(group.id),
        "tenantId": get_tenant_id(),
        "scope": {
            "kind": "agent" if group.agent_id else "project" if group.project_id else "tenant",
            **omit_empty(projectId=group.project_id, agentId=group.agent_id),
        },
        "name": group.name,
        "weight": int(group.weight) if group.weight.is_integer() else group.weight,
        "createdAt": format_timestamp(group.created_at),
        "updatedAt": format_timestamp(group.updated_at),
        **omit_empty(
            description=group.description,
            assertableBy=_serialize_restriction(caller, group),
            unregisteredAt=group.unregistered_at and format_timestamp(group.unregistered_at),
        ),
    }


def _serialize_restriction(caller: Caller, group: CorrectorGroup) -> dict[str, Any] | None:
    restriction = dict(group.assertable_by or {})
    if "principalIds" in restriction:
        restriction["principalCount"] = len(restriction["principalIds"])
        if not can_administer_group(caller, group):
            del restriction["principalIds"]
    return restriction or None

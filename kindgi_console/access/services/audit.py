from typing import Any
from uuid import UUID

from kindgi_console.access.caller import Caller
from kindgi_console.access.models import AuditEvent

# Filters whose values may be a run's text or an end user's id.
_PRIVATE_FILTERS = ("q", "participantId", "tools")
_NOT_RECORDED = "(not recorded)"


def record_event(
    caller: Caller, kind: str, project_id: UUID | None = None, *, outcome: str = "", **details: Any
) -> None:
    """Call it in the change's own transaction. `details` never holds a secret or run text."""
    if filters := details.get("filters"):
        masked = {name: _NOT_RECORDED for name in _PRIVATE_FILTERS if name in filters}
        details["filters"] = filters | masked
    AuditEvent.objects.create(
        kind=kind, actor=caller.actor_id, project_id=project_id, outcome=outcome, details=details
    )

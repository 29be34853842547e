"""Creating, changing and removing corrector groups. Each needs admin on the group's scope."""

from typing import Any
from uuid import UUID

from pydantic.alias_generators import to_camel

from corrections.groups.models import CorrectorGroup
from corrections.groups.schemas import GroupBody, GroupChange, Restriction
from corrections.groups.selectors import get_corrector_group
from kindgi_console.access.caller import Caller
from kindgi_console.access.services import audit
from kindgi_console.core import clock
from kindgi_console.core.api import omit_empty
from kindgi_console.core.exceptions import ApplicationError, not_found_error
from kindgi_console.core.transactions import write_transaction


def create_corrector_group(*, caller: Caller, body: GroupBody) -> CorrectorGroup:
    now, project_id, agent_id = clock.now(), body.scope.project_id, body.scope.agent_id or ""
    _require_admin(caller, project_id)
    with write_transaction(project_id or "workspace"):
        in_scope = CorrectorGroup.objects.filter(project=project_id, agent_id=agent_id)
        if in_scope.filter(name=body.name, unregistered_at=None).exists():
            message = f'There is already a group named "{body.name}" here. Choose another name.'
            raise ApplicationError(409, "corrector-group-name-taken", message, field="name")
        group = CorrectorGroup.objects.create(
            project_id=project_id,
            agent_id=agent_id,
            name=body.name,
            weight=body.weight,
            description=body.description,
            assertable_by=_serialize_restriction(body.assertable_by),
            created_at=now,
            updated_at=now,
        )
        details = omit_empty(agentId=agent_id, assertableBy=group.assertable_by)
        _record_audit_event(
            caller, "corrector-group-created", group, weight=group.weight, **details
        )
    return group


def update_corrector_group(
    *, caller: Caller, group_id: UUID | str, change: GroupChange
) -> CorrectorGroup:
    requested = change.model_dump(exclude_unset=True)
    if "assertable_by" in requested:
        requested["assertable_by"] = _serialize_restriction(change.assertable_by)
    group = get_corrector_group(caller, group_id)
    with write_transaction(group.project_id or "workspace"):
        _require_changeable(caller, group)
        changed = {
            field: value for field, value in requested.items() if getattr(group, field) != value
        }
        if changed:
            for field, value in changed.items():
                setattr(group, field, value)
            group.updated_at = clock.now()
            group.save()
            details = {to_camel(field): value for field, value in changed.items()}
            _record_audit_event(caller, "corrector-group-changed", group, **details)
    return group


def unregister_corrector_group(*, caller: Caller, group_id: UUID | str) -> CorrectorGroup:
    """Soft-delete the group. It stays readable by id, and its corrections keep its weight.

    Routes call `workflows.groups.remove_group`, which also updates the queue.
    """
    group = get_corrector_group(caller, group_id)
    with write_transaction(group.project_id or "workspace"):
        _require_changeable(caller, group)
        group.unregistered_at = group.updated_at = clock.now()
        group.save()
        _record_audit_event(caller, "corrector-group-removed", group)
    return group


def _require_admin(caller: Caller, project_id: UUID | None) -> None:
    if project_id:
        caller.get_project("admin", project_id)
    else:
        caller.require_workspace_admin()


def _require_changeable(caller: Caller, group: CorrectorGroup) -> None:
    _require_admin(caller, group.project_id)
    group.refresh_from_db()  # The first read, which selected the lock, ran outside it.
    if group.unregistered_at:
        raise not_found_error("corrector group")


def _serialize_restriction(restriction: Restriction | None) -> dict[str, Any] | None:
    return restriction.model_dump(by_alias=True, exclude_none=True) if restriction else None


def _record_audit_event(caller: Caller, kind: str, group: CorrectorGroup, **details: Any) -> None:
    audit.record_event(
        caller, kind, group.project_id, correctorGroupId=group.id, name=group.name, **details
    )

"""Checks which corrector groups a caller may use."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from corrections.groups.models import CorrectorGroup
from corrections.groups.selectors import build_project_scope_filter
from kindgi_console.access.caller import Caller
from kindgi_console.access.roles import REVIEWER_ROLES
from kindgi_console.access.services import audit
from kindgi_console.core.exceptions import ApplicationError, invalid_input_error
from kindgi_console.core.transactions import write_transaction
from kindgi_console.runs.models import SubjectModel


def get_project_groups(project_id: UUID) -> QuerySet[CorrectorGroup]:
    """The live groups whose scope covers any run of this project."""
    in_scope = build_project_scope_filter(project_id)
    return CorrectorGroup.objects.filter(in_scope, unregistered_at=None).order_by("name", "id")


def _get_cached_groups(caller: Caller, project_id: UUID) -> list[CorrectorGroup]:
    key = CorrectorGroup, project_id
    if key not in caller.request_cache:
        caller.request_cache[key] = list(get_project_groups(project_id))
    return caller.request_cache[key]


def get_eligible_groups(caller: Caller, project_id: UUID) -> list[CorrectorGroup]:
    """Return the project's groups whose restriction `caller` meets."""
    return [
        group
        for group in _get_cached_groups(caller, project_id)
        if not get_ineligibility_reason(group.assertable_by, caller)
    ]


def filter_applicable_groups(
    groups: Iterable[CorrectorGroup], subject: SubjectModel
) -> list[CorrectorGroup]:
    """Return the `groups` whose scope covers a run of `subject`."""
    agent_id = subject.subject_id if subject.subject_kind == "agent" else ""
    return [group for group in groups if group.agent_id in ("", agent_id)]


def get_ineligibility_reason(restriction: dict[str, Any] | None, caller: Caller) -> str:
    """Return why `caller` does not meet `restriction`, or "" if they do."""
    if not restriction:
        return ""
    kind, _, identity = caller.actor_id.partition(":")
    if kind not in restriction.get("principalKinds", [kind]):
        return f"only {'service tokens' if kind == 'user' else 'people'} may assert it"
    if identity not in restriction.get("principalIds", [identity]):
        return "only the people and tokens that it names may assert it"
    required_role, caller_role = restriction.get("minReviewerRole"), caller.reviewer_role
    if required_role and caller_role not in REVIEWER_ROLES[REVIEWER_ROLES.index(required_role) :]:
        role_label = _format_reviewer_role(caller_role) if caller_role else "not a reviewer"
        return f"it needs {_format_reviewer_role(required_role)} or above; you're {role_label}"
    return ""


def _format_reviewer_role(role: str) -> str:
    return f"{'an' if role == 'admin' else 'a'} {role} reviewer"


def claim_group(
    caller: Caller, group_id: UUID, project_id: UUID, subject: SubjectModel
) -> CorrectorGroup:
    """Return the group if `caller` may correct as it. Call it outside a transaction, or the
    audit event of a denied claim would be rolled back."""
    groups = filter_applicable_groups(_get_cached_groups(caller, project_id), subject)
    group = next((group for group in groups if group.id == group_id), None)
    if group is None:
        message = "That corrector group doesn't apply to this run. Choose another."
        raise invalid_input_error("correctorGroupId", message, "corrector-group-not-applicable")
    if reason := get_ineligibility_reason(group.assertable_by, caller):
        with write_transaction(project_id):
            audit.record_event(
                caller,
                "corrector-group-claim",
                project_id,
                outcome="refused",
                correctorGroupId=group.id,
                reason=reason,
            )
        message = f'You can\'t correct as "{group.name}": {reason}.'
        raise ApplicationError(403, "corrector-group-not-allowed", message)
    return group

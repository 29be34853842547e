"""Queries for corrector groups, and their display rows."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from corrections.groups.models import CorrectorGroup
from corrections.groups.schemas import GroupFilters
from kindgi_console.access.caller import Caller
from kindgi_console.access.models import Project, User
from kindgi_console.core.formatting import format_count
from kindgi_console.core.shortcuts import get_row_or_404


def get_visible_groups(caller: Caller) -> QuerySet[CorrectorGroup]:
    """Includes removed groups. Workspace groups are visible to anyone who can read a project."""
    groups = CorrectorGroup.objects.all()
    if caller.is_workspace_admin:
        return groups
    if not caller.get_projects().exists():
        return groups.none()
    return caller.filter_visible(groups) | groups.filter(project=None)


def get_corrector_group(caller: Caller, group_id: UUID | str) -> CorrectorGroup:
    return get_row_or_404(get_visible_groups(caller), group_id, "corrector group")


def filter_live_groups(caller: Caller, filters: GroupFilters) -> QuerySet[CorrectorGroup]:
    groups = get_visible_groups(caller).filter(unregistered_at=None)
    if (scope := filters.parse_scope()) is None:
        return groups
    project_id, agent_id = scope
    if project_id:
        caller.require("read", project_id)
    return groups.filter(project=project_id, agent_id=agent_id)


def can_administer_group(caller: Caller, group: CorrectorGroup) -> bool:
    return caller.can("admin", group.project_id) if group.project_id else caller.is_workspace_admin


_REVIEWER_ROLE_LABELS = {
    "standard": "reviewers",
    "senior": "senior reviewers and above",
    "admin": "admin reviewers",
}
MAX_LISTED_PRINCIPALS = 5


@dataclass
class GroupRow:
    group: CorrectorGroup
    restriction_text: str
    can_change: bool

    @property
    def weight(self) -> str:
        return format_weight(self.group)


def format_weight(group: CorrectorGroup) -> str:
    return str(group.weight).removesuffix(".0")


def build_project_scope_filter(project: Project | UUID) -> Q:
    return Q(project=project) | Q(project=None)


def get_principal_ids(group: CorrectorGroup) -> list[str]:
    return (group.assertable_by or {}).get("principalIds", [])


def get_principal_names(identities: list[str]) -> dict[str, str]:
    """A restriction holds bare ids: a person's is a UUID, and a service's is its name."""
    user_ids = []
    for identity in identities:
        with suppress(ValueError):
            user_ids.append(UUID(identity))
    users = User.objects.filter(id__in=user_ids).values_list("id", "display_name", "is_active")
    return {principal_id: principal_id for principal_id in identities} | {
        str(id_): name if is_active else f"{name} (removed)" for id_, name, is_active in users
    }


def build_group_rows(caller: Caller, project: Project) -> list[GroupRow]:
    """Principal names are included only for groups that `caller` administers."""
    live = CorrectorGroup.objects.filter(build_project_scope_filter(project), unregistered_at=None)
    groups = list(live.order_by("-weight", "name", "id"))
    names = get_principal_names(
        [principal_id for group in groups for principal_id in get_principal_ids(group)]
    )
    rows = []
    for group in groups:
        can_change = can_administer_group(caller, group)
        description = _describe_restriction(group.assertable_by or {}, names if can_change else {})
        rows.append(GroupRow(group, description, can_change))
    return rows


def _describe_restriction(restriction: dict[str, Any], names: dict[str, str]) -> str:
    conditions = []
    if principal_ids := restriction.get("principalIds"):
        if names and len(principal_ids) <= MAX_LISTED_PRINCIPALS:
            conditions.append(", ".join(names[principal_id] for principal_id in principal_ids))
        else:
            conditions.append(format_count(len(principal_ids), "named corrector"))
    if role := restriction.get("minReviewerRole"):
        conditions.append(_REVIEWER_ROLE_LABELS[role])
    if len(kinds := restriction.get("principalKinds", ())) == 1:
        conditions.append("people" if kinds == ["user"] else "services")
    return f"Only {'; only '.join(conditions)}" if conditions else "Anyone who corrects"

"""The authenticated principal of a request, and its authorization checks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Model, QuerySet
from django.http import HttpRequest

from kindgi_console.access.models import Membership, Project, Token, User
from kindgi_console.access.roles import MINIMUM_ROLE, RIGHTS, Right
from kindgi_console.core.exceptions import ApplicationError, not_found_error, parse_id
from kindgi_console.core.prepared_queries import prepared_query


@dataclass
class Caller:
    """Created per request, so revoking a role takes effect immediately."""

    user: User | None = None
    token: Token | None = None

    @property
    def actor_id(self) -> str:
        """`user:<id>` or `service:<id>`, as stored on whatever the caller makes."""
        if self.user:
            return f"user:{self.user.id}"
        assert self.token
        return f"service:{self.token.service}"

    @property
    def token_project_id(self) -> UUID | None:
        return self.token.project_id if self.token else None

    @property
    def is_workspace_admin(self) -> bool:
        return bool(self.user and self.user.is_workspace_admin and not self.token_project_id)

    @property
    def reviewer_role(self) -> str:
        return self.user.reviewer_role if self.user else ""

    @cached_property
    def request_cache(self) -> dict[Any, Any]:
        """A per-request cache for the apps that depend on this one."""
        return {}

    @cached_property
    def _roles(self) -> dict[UUID, str]:
        scope_id = self.token_project_id
        if not self.user:
            return {scope_id: self.token.project_role} if self.token and scope_id else {}
        if scope_id and self.user.is_workspace_admin:
            return {scope_id: "admin"}
        roles = _fetch_roles(user_id=self.user.id)
        return {project: role for project, role in roles if scope_id in (None, project)}

    def get_role(self, project_id: UUID) -> str:
        return "admin" if self.is_workspace_admin else self._roles.get(project_id, "")

    def get_rights(self, project_id: UUID) -> frozenset[Right]:
        return RIGHTS.get(self.get_role(project_id), frozenset())

    def can(self, right: Right, project_id: UUID) -> bool:
        return right in self.get_rights(project_id)

    def require(self, right: Right, project_id: UUID) -> None:
        if not self.can(right, project_id):
            role = self.get_role(project_id)
            role_text = f"yours is {role}" if role else "you have no role in it"
            minimum = MINIMUM_ROLE[right]
            reason = f"This needs the {minimum} role or above in the project; {role_text}."
            raise permission_denied_error(
                "write" if right == "send" else right, f"project:{project_id}", reason
            )

    def require_workspace_admin(self) -> None:
        if not self.is_workspace_admin:
            raise permission_denied_error("admin", "workspace", "This needs a workspace admin.")

    def filter_visible[R: Model](
        self, rows: QuerySet[R], project_field: str = "project_id", right: Right = "read"
    ) -> QuerySet[R]:
        """Filter `rows` to the projects in which the caller has `right`."""
        lookups = self.get_scope_lookups(project_field, right)
        return rows.filter(**lookups) if lookups else rows

    def get_scope_lookups(
        self, project_field: str = "project_id", right: Right = "read"
    ) -> dict[str, Any]:
        """Return the lookups that `filter_visible` applies, for use in a prepared query."""
        if self.is_workspace_admin:
            return {}
        return {
            f"{project_field}__in": [
                project_id for project_id in self._roles if self.can(right, project_id)
            ]
        }

    def get_projects(self, right: Right = "read") -> QuerySet[Project]:
        return self.filter_visible(Project.objects.order_by("name", "id"), "id", right)

    def get_project(self, right: Right, project_id: UUID | str | None = None) -> Project:
        """Get `project_id`, else the token's project, else the default. 403 without `right`."""
        resolved_id = project_id or self.token_project_id
        lookups = {"id": parse_id(resolved_id, "project")} if resolved_id else {"is_default": True}
        project = Project.objects.filter(**lookups).first()
        if project is None:
            raise not_found_error("project")
        self.require(right, project.id)
        return project


@prepared_query
def _fetch_roles(*, user_id: UUID) -> QuerySet[Membership, tuple[UUID, str]]:
    return Membership.objects.filter(user_id=user_id).values_list("project_id", "role")


def permission_denied_error(action: str, resource: str, reason: str) -> ApplicationError:
    details = {"action": action, "resource": resource, "reason": reason}
    return ApplicationError(403, "permission-denied", reason, details=details)


class Request(HttpRequest):
    """A request that was authenticated by a session or a token."""

    caller: Caller

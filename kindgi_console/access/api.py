"""The routes for projects, members, people, reviewers, tokens and the audit log."""

from django.http import HttpResponse
from ninja import Query, Router

from kindgi_console.access.caller import Request
from kindgi_console.access.models import User
from kindgi_console.access.schemas import (
    AuditFilters,
    MemberBody,
    ProjectBody,
    ProjectChange,
    ReviewerBody,
    RoleBody,
    TokenBody,
    UserBody,
)
from kindgi_console.access.selectors import (
    get_active_user,
    get_active_users,
    get_audit_events,
    get_manageable_token,
    get_manageable_tokens,
    get_memberships,
)
from kindgi_console.access.serializers import (
    serialize_audit_event,
    serialize_caller,
    serialize_membership,
    serialize_project,
    serialize_reviewer,
    serialize_token,
    serialize_user,
)
from kindgi_console.access.services import links, members, people, projects, tokens
from kindgi_console.core.api import json_response, no_content_response
from kindgi_console.core.exceptions import not_found_error, parse_id
from kindgi_console.core.pagination import PaginationParams, paginate
from kindgi_console.shapes import access as shapes
from kindgi_console.shapes.common import Page

router = Router()
_PROJECTS, _PEOPLE, _TOKENS = ["Projects"], ["People"], ["Tokens"]
_MEMBERS = "/projects/{project_id}/memberships"


@router.get("/projects", response=Page[shapes.Project], tags=_PROJECTS)
def list_projects(request: Request, paging: Query[PaginationParams]) -> HttpResponse:
    """List the projects that you may read, oldest first."""
    rows = request.caller.get_projects()
    page = paginate(rows, size=paging.size, cursor=paging.cursor, order="created_at")
    return json_response(page.serialize(serialize_project))


@router.post("/projects", response={201: shapes.ProjectCreated}, tags=_PROJECTS)
def create_project(request: Request, body: ProjectBody) -> HttpResponse:
    """Create a project. Needs a workspace admin."""
    project = projects.create_project(caller=request.caller, body=body)
    return json_response(shapes.ProjectCreated(id=str(project.id)), 201)


@router.get("/projects/default", response=shapes.Project, tags=_PROJECTS)
def get_default_project(request: Request) -> HttpResponse:
    """Get the project that is used when none is named: the token's, else the workspace's."""
    return json_response(serialize_project(request.caller.get_project("read")))


@router.get("/projects/{project_id}", response=shapes.Project, tags=_PROJECTS)
def get_project(request: Request, project_id: str) -> HttpResponse:
    """Get a project."""
    return json_response(serialize_project(request.caller.get_project("read", project_id)))


@router.patch("/projects/{project_id}", response={204: None}, tags=_PROJECTS)
def change_project(request: Request, project_id: str, body: ProjectChange) -> HttpResponse:
    """Change a project's settings. A null `runRetentionDays` keeps runs for ever. Needs admin."""
    projects.change_project(caller=request.caller, project_id=project_id, change=body)
    return no_content_response()


@router.get(_MEMBERS, response=Page[shapes.Membership], tags=_PROJECTS)
def list_members(
    request: Request, project_id: str, paging: Query[PaginationParams]
) -> HttpResponse:
    """List a project's members, oldest first. Needs admin."""
    rows = get_memberships(request.caller.get_project("admin", project_id))
    page = paginate(rows, size=paging.size, cursor=paging.cursor, order="created_at")
    return json_response(page.serialize(serialize_membership))


@router.post(_MEMBERS, response={201: shapes.Membership}, tags=_PROJECTS)
def add_member(request: Request, project_id: str, body: MemberBody) -> HttpResponse:
    """Give a person a role in a project. Needs admin."""
    member = members.add_member(caller=request.caller, project_id=project_id, body=body)
    return json_response(serialize_membership(member), 201)


@router.patch(_MEMBERS + "/{user_id}", response={204: None}, tags=_PROJECTS)
def change_member(request: Request, project_id: str, user_id: str, body: RoleBody) -> HttpResponse:
    """Change a member's role. Needs admin."""
    members.change_member(
        caller=request.caller, project_id=project_id, user_id=user_id, role=body.role
    )
    return no_content_response()


@router.delete(_MEMBERS + "/{user_id}", response={204: None}, tags=_PROJECTS)
def remove_member(request: Request, project_id: str, user_id: str) -> HttpResponse:
    """Take a person out of a project. Their corrections stay. Needs admin."""
    members.remove_member(caller=request.caller, project_id=project_id, user_id=user_id)
    return no_content_response()


@router.get("/identity/whoami", response=shapes.Whoami, tags=_PEOPLE, operation_id="whoami")
def get_current_identity(request: Request) -> HttpResponse:
    """Say whose token this is."""
    return json_response(serialize_caller(request.caller))


@router.get("/identity/users", response=Page[shapes.User], tags=_PEOPLE)
def list_users(request: Request, paging: Query[PaginationParams]) -> HttpResponse:
    """List the workspace's people, oldest first. Needs a workspace admin."""
    request.caller.require_workspace_admin()
    page = paginate(get_active_users(), size=paging.size, cursor=paging.cursor, order="created_at")
    return json_response(page.serialize(serialize_user))


@router.post("/identity/users", response={201: shapes.InvitedUser}, tags=_PEOPLE)
def invite_user(request: Request, body: UserBody) -> HttpResponse:
    """Add a person, who sets a password at the one-time `inviteUrl`. Needs a workspace admin."""
    site_url = links.get_site_url(request)
    user, link = people.invite_user(caller=request.caller, body=body)
    payload: shapes.InvitedUser = {**serialize_user(user), "inviteUrl": site_url + link}
    return json_response(payload, 201)


@router.get("/identity/users/{user_id}", response=shapes.User, tags=_PEOPLE)
def get_user(request: Request, user_id: str) -> HttpResponse:
    """Get a person. Needs a workspace admin."""
    request.caller.require_workspace_admin()
    return json_response(serialize_user(get_active_user(user_id)))


@router.post("/identity/users/{user_id}/unregister", response=shapes.RemovedUser, tags=_PEOPLE)
def remove_user(request: Request, user_id: str) -> HttpResponse:
    """End a person's sign-ins, tokens and roles, keeping their work. Needs a workspace admin."""
    removal = people.remove_user(caller=request.caller, user_id=user_id)
    payload: shapes.RemovedUser = {
        "user": serialize_user(removal.user),
        "keysRevoked": removal.token_count,
        "sessionsRevoked": removal.session_count,
        "grantsRemoved": removal.membership_count,
    }
    return json_response(payload)


@router.get("/approvals/reviewers", response=Page[shapes.Reviewer], tags=_PEOPLE)
def list_reviewers(request: Request, paging: Query[PaginationParams]) -> HttpResponse:
    """List the people who have a reviewer role. Needs a workspace admin."""
    request.caller.require_workspace_admin()
    rows = get_active_users().exclude(reviewer_role="")
    page = paginate(rows, size=paging.size, cursor=paging.cursor, order="created_at")
    return json_response(page.serialize(serialize_reviewer))


@router.post("/approvals/reviewers", response={201: shapes.Reviewer}, tags=_PEOPLE)
def set_reviewer(request: Request, body: ReviewerBody) -> HttpResponse:
    """Give a person a reviewer role, in place of any they had. Needs a workspace admin."""
    user = people.set_reviewer_role(caller=request.caller, user_id=body.user_id, role=body.role)
    return json_response(serialize_reviewer(user), 201)


@router.post(
    "/approvals/reviewers/{reviewer_id}/unregister", response=shapes.RemovedReviewer, tags=_PEOPLE
)
def remove_reviewer(request: Request, reviewer_id: str) -> HttpResponse:
    """Take a person's reviewer role away. Needs a workspace admin."""
    request.caller.require_workspace_admin()
    user_id = parse_id(reviewer_id, "reviewer")
    if not User.objects.filter(id=user_id).exclude(reviewer_role="").exists():
        raise not_found_error("reviewer")
    people.set_reviewer_role(caller=request.caller, user_id=user_id, role=None)
    return json_response(shapes.RemovedReviewer(reviewerId=str(user_id), unregistered=True))


@router.get("/tokens", response=Page[shapes.Token], tags=_TOKENS)
def list_tokens(request: Request, paging: Query[PaginationParams]) -> HttpResponse:
    """List your own tokens and those that you administer, newest first, without their secrets."""
    page = paginate(get_manageable_tokens(request.caller), size=paging.size, cursor=paging.cursor)
    return json_response(page.serialize(serialize_token))


@router.post("/tokens", response={201: shapes.NewToken}, tags=_TOKENS)
def create_token(request: Request, body: TokenBody) -> HttpResponse:
    """Make a token, shown once. It never reaches further or lasts longer than the one you send."""
    token, secret = tokens.create_token(caller=request.caller, body=body)
    payload: shapes.NewToken = {**serialize_token(token), "token": secret}
    return json_response(payload, 201)


@router.get("/tokens/{token_id}", response=shapes.Token, tags=_TOKENS)
def get_token(request: Request, token_id: str) -> HttpResponse:
    """Get a token, without its secret."""
    return json_response(serialize_token(get_manageable_token(request.caller, token_id)))


@router.post("/tokens/{token_id}/revoke", response=shapes.RevokedToken, tags=_TOKENS)
def revoke_token(request: Request, token_id: str) -> HttpResponse:
    """Stop a token from working, at once."""
    token = tokens.revoke_token(caller=request.caller, token_id=token_id)
    return json_response(shapes.RevokedToken(tokenId=str(token.id), revoked=True))


@router.get("/audit", response=Page[shapes.AuditEvent], tags=["Audit log"])
def list_audit_events(request: Request, query: Query[AuditFilters]) -> HttpResponse:
    """List the audit events of what you administer, newest first."""
    rows = get_audit_events(request.caller, project_id=query.get_project_id(), kind=query.kind)
    return json_response(
        paginate(rows, size=query.size, cursor=query.cursor).serialize(serialize_audit_event)
    )

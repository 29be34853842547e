"""Kindgi's own Python SDK, unchanged, against the real server."""

from datetime import timedelta

import pytest
from kindgi.client import AuthError, ConflictError, InvalidRequestError, Kindgi, NotFoundError

from kindgi_console.core import clock


@pytest.fixture
def sdk(server, admin):
    with Kindgi(server, token=admin.secret) as client:
        yield client


def test_projects_and_members(sdk, project, non_member):
    assert sdk.projects.get_default().id == str(project.id)
    new = sdk.projects.create(name="Desk", slug="desk").id
    sdk.projects.update(new, description="Orders")
    assert sdk.projects.get(new).description == "Orders"
    first = sdk.projects.list(limit=1)
    assert [row.id for row in sdk.projects.list(cursor=first.next_cursor).data] == [new]
    members, user_id = sdk.projects.memberships, str(non_member.user.id)
    assert members.add(new, user_id=user_id, role="viewer").role == "viewer"
    members.update_role(new, user_id, role="editor")
    assert [row.role for row in members.list(new).data] == ["editor"]
    members.remove(new, user_id)
    assert members.list(new).data == []


def test_people_and_reviewers(sdk, admin):
    me = sdk.identity.whoami()
    assert (me.user_id, me.tenant_admin) == (str(admin.user.id), True)
    new = sdk.identity.users.create(display_name="Expert", primary_email="expert@example.com")
    assert sdk.identity.users.get(new.user_id).display_name == "Expert"
    assert len(sdk.identity.users.list().data) == 2
    reviewer = sdk.approvals.reviewers.register(user_id=new.user_id, role="senior")
    assert sdk.approvals.reviewers.list().data == [reviewer]
    assert sdk.approvals.reviewers.unregister(reviewer.id).unregistered
    assert sdk.identity.users.unregister(new.user_id).user.user_id == new.user_id


def test_tokens_and_their_errors(sdk, server, project):
    ends, owner = clock.now() + timedelta(days=1), {"kind": "service-account", "id": "shop-app"}
    made = sdk.tokens.mint(for_=owner, project_id=project.id, expires_at=ends, role="member")
    assert sdk.tokens.get(made.token_id).expires_at == ends
    assert sdk.tokens.list().data[0].principal.id == "shop-app"
    with Kindgi(server, token=made.token) as app:
        assert app.identity.whoami().project_id == str(project.id)
        with pytest.raises(AuthError) as forbidden:
            app.projects.get(project.id)
        assert sdk.tokens.revoke(made.token_id).revoked
        with pytest.raises(AuthError) as revoked:
            app.identity.whoami()
    assert (forbidden.value.reason, revoked.value.reason) == ("forbidden", "unauthenticated")


def test_refusals_raise_the_sdks_own_classes(sdk):
    with pytest.raises(NotFoundError) as missing:
        sdk.projects.get("nothing")
    assert missing.value.kind == "project"
    with pytest.raises(ConflictError):
        sdk.projects.create(name="Shop", slug="shop")
    with pytest.raises(InvalidRequestError):
        sdk.projects.create(name="Shop", slug="Two Words")

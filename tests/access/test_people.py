from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx

from kindgi_console.access.authentication import authenticate_token
from kindgi_console.access.models import Link, Membership, User
from kindgi_console.access.selectors import get_actor_names, get_workspace_admins
from kindgi_console.access.services import people
from kindgi_console.core import clock
from tests.support.actors import assert_error, assert_ok

USERS = "/v1/identity/users"


def test_an_email_belongs_to_one_person_whatever_its_case(admin):
    body = {"displayName": "Expert", "primaryEmail": " Expert@Example.com"}
    assert assert_ok(admin.post(USERS, body), 201)["primaryEmail"] == "expert@example.com"
    assert_error(
        admin.post(USERS, body | {"primaryEmail": "EXPERT@example.com"}), 409, "email-taken"
    )
    assert_error(admin.post(USERS, body | {"primaryEmail": "expert"}), 400, "bad-input")


def test_an_invite_link_uses_the_public_address(admin, settings):
    settings.PUBLIC_URL = "https://kindgi.example.com"
    url = assert_ok(admin.post(USERS, {"displayName": "Expert"}), 201)["inviteUrl"]
    assert url.startswith("https://kindgi.example.com/invite/")


def test_a_person_has_one_reviewer_role(admin, expert):
    for role in "standard", "senior":
        assert_ok(
            admin.post("/v1/approvals/reviewers", {"userId": str(expert.user.id), "role": role}),
            201,
        )
    assert [row["role"] for row in assert_ok(admin.get("/v1/approvals/reviewers"))["data"]] == [
        "senior"
    ]
    assert assert_ok(expert.get("/v1/identity/whoami"))["reviewerRole"] == "senior"
    path = f"/v1/approvals/reviewers/{expert.user.id}/unregister"
    assert_ok(admin.post(path))
    assert "reviewerRole" not in assert_ok(expert.get("/v1/identity/whoami"))
    assert_error(admin.post(path), 404, "reviewer-not-found")


def test_removing_a_person_ends_their_access_and_keeps_their_name(client, admin, expert):
    assert expert.web.get("/account").status_code == 200
    _, link = people.issue_password_link(caller=admin.caller, user_id=expert.user.id)
    removed = assert_ok(admin.post(f"{USERS}/{expert.user.id}/unregister"))
    assert [removed[key] for key in ("keysRevoked", "sessionsRevoked", "grantsRemoved")] == [
        1,
        1,
        1,
    ]
    assert_error(expert.get("/v1/projects"), 401, "auth-revoked")
    assert expert.web.get("/account")["Location"].startswith("/sign-in")
    assert client.get(link).status_code == 410
    assert get_actor_names([expert.caller.actor_id]) == {expert.caller.actor_id: "Expert"}
    assert len(assert_ok(admin.get(USERS))["data"]) == 1
    assert_ok(admin.post(USERS, {"displayName": "Expert", "primaryEmail": expert.user.email}), 201)


def test_the_last_admin_who_can_sign_in_stays(admin, make_user):
    make_user(name="Invited, never came", is_workspace_admin=True)
    assert_error(admin.post(f"{USERS}/{admin.user.id}/unregister"), 409, "last-admin")
    form = {"do": "admin", "userId": admin.user.id, "admin": "false", "confirmed": "true"}
    assert "last workspace admin" in admin.web.post("/people", form, follow=True).text
    make_user(is_workspace_admin=True, last_login=clock.now())
    assert admin.web.post("/people", form)["Location"] == "/"
    assert not assert_ok(admin.get("/v1/identity/whoami"))["tenantAdmin"]


def test_two_admins_removing_each_other_leave_one(server, make_user):
    pair = [make_user(is_workspace_admin=True, last_login=clock.now()) for _ in "12"]

    def remove_user(actor, other):
        headers = {"Authorization": f"Bearer {actor.secret}"}
        return httpx.post(
            f"{server}{USERS}/{other.user.id}/unregister", headers=headers, timeout=30
        )

    with ThreadPoolExecutor(2) as pool:
        assert sum(answer.is_success for answer in pool.map(remove_user, pair, pair[::-1])) == 1
    assert get_workspace_admins().count() == 1


def test_a_former_admin_keeps_no_way_into_other_accounts(client, admin, make_user, project):
    staying = make_user(is_workspace_admin=True, last_login=clock.now())
    invite = assert_ok(admin.post(USERS, {"displayName": "Expert"}), 201)["inviteUrl"]
    _, reset = people.issue_password_link(caller=admin.caller, user_id=staying.user.id)
    theirs, service = (
        assert_ok(admin.post("/v1/tokens", {"for": owner, "projectId": str(project.id)}), 201)
        for owner in (
            {"kind": "user", "id": str(staying.user.id)},
            {"kind": "service-account", "id": "ci"},
        )
    )
    people.set_workspace_admin(caller=staying.caller, user_id=admin.user.id, is_admin=False)
    assert [client.get(path).status_code for path in (reset, urlsplit(invite).path)] == [410, 410]
    assert assert_ok(staying.get(f"/v1/tokens/{theirs['tokenId']}"))["revokedAt"]
    assert authenticate_token(service["token"]).actor_id == "service:ci"


def test_a_refused_invite_into_a_project_leaves_nobody_behind(admin, expert, project):
    path = f"/projects/{project.id}/settings/members"
    form = {"do": "invite", "displayName": "Twin", "role": "editor"}
    assert admin.web.post(path, form | {"role": "app"}).status_code == 400
    response = admin.web.post(path, form | {"primaryEmail": expert.user.email})
    assert response.status_code == 409
    assert 'value="Twin"' in response.text
    assert (User.objects.count(), Membership.objects.count(), Link.objects.count()) == (2, 1, 0)

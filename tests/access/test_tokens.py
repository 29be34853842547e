import uuid
from datetime import timedelta

import pytest
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st

from kindgi_console.access.authentication import authenticate_token
from kindgi_console.access.models import AuditEvent, Token
from kindgi_console.core import clock
from tests.support.actors import Actor, assert_error, assert_ok


def format_future_timestamp(days):
    return clock.format_timestamp(clock.now() + timedelta(days=days))


def build_service_token_body(name, project, **fields):
    return {"for": {"kind": "service-account", "id": name}, "projectId": str(project.id), **fields}


def get_identity(client, secret):
    return client.get("/v1/identity/whoami", headers={"Authorization": f"Bearer {secret}"})


def test_a_token_is_shown_once_and_works_until_revoked(client, expert):
    made = assert_ok(expert.post("/v1/tokens", {"label": "laptop"}), 201)
    secret = made.pop("token")
    assert assert_ok(expert.get(f"/v1/tokens/{made['tokenId']}")) == made
    assert secret not in str([*Token.objects.values(), *AuditEvent.objects.values()])
    assert assert_ok(get_identity(client, secret))["userId"] == str(expert.user.id)
    for _ in range(2):
        assert assert_ok(expert.post(f"/v1/tokens/{made['tokenId']}/revoke"))["revoked"]
    assert_error(get_identity(client, secret), 401, "auth-revoked")
    assert AuditEvent.objects.filter(kind="token-revoked").count() == 1


def test_unknown_and_expired_tokens_are_told_apart(client, expert):
    assert_error(get_identity(client, "kgi_nothing"), 401, "auth-missing")
    assert_error(
        Actor(expert.user, expires_at=clock.now()).get("/v1/projects"), 401, "auth-expired"
    )


def test_a_services_name_survives_rotation_and_stays_with_its_project(
    client, admin, project, other_project
):
    first, second = (
        assert_ok(admin.post("/v1/tokens", build_service_token_body("ci", project)), 201)
        for _ in "12"
    )
    assert first["projectRole"] == "app"
    for token in first, second:
        assert assert_ok(get_identity(client, token["token"]))["actor"] == "service:ci"
        assert_ok(admin.post(f"/v1/tokens/{token['tokenId']}/revoke"))
    assert_error(
        admin.post("/v1/tokens", build_service_token_body("ci", other_project)),
        409,
        "service-name-taken",
    )


@pytest.mark.parametrize("name", [str(uuid.UUID(int=7)), "two words", "user:1", ""])
def test_a_service_needs_a_plain_name(admin, project, name):
    error = assert_error(
        admin.post("/v1/tokens", build_service_token_body(name, project)), 400, "bad-input"
    )
    assert error["details"]["field"] == "for.id"


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"for": {"kind": "service-account", "id": "ci"}}, "projectId"),
        ({"projectRole": "viewer"}, "projectRole"),
        ({"expiresAt": "2001-01-01"}, "expiresAt"),
        ({"expiresAt": "soon"}, "expiresAt"),
        ({"expires_at": "2999-01-01"}, "expires_at"),
        ({"role": "member"}, "role"),
    ],
)
def test_a_limit_that_cannot_be_kept_is_refused(admin, body, field):
    assert (
        assert_error(admin.post("/v1/tokens", body), 400, "bad-input")["details"]["field"] == field
    )


def test_a_new_token_inherits_its_makers_project_and_expiry(admin, project, other_project):
    maker = Actor(admin.user, project=project, expires_at=clock.now() + timedelta(days=2))
    made = assert_ok(maker.post("/v1/tokens", {}), 201)
    assert (made["projectId"], made["role"]) == (str(project.id), "member")
    assert made["expiresAt"] == clock.format_timestamp(maker.token.expires_at)
    for body in {"expiresAt": format_future_timestamp(3)}, {"projectId": str(other_project.id)}:
        assert_error(maker.post("/v1/tokens", body), 403, "permission-denied")


def test_a_limited_token_manages_only_the_tokens_of_its_project(admin, project):
    limited = Actor(admin.user, project=project)
    assert [row["tokenId"] for row in assert_ok(limited.get("/v1/tokens"))["data"]] == [
        str(limited.token.id)
    ]
    assert_error(limited.post(f"/v1/tokens/{admin.token.id}/revoke"), 404, "token-not-found")


def test_no_token_outdoes_the_one_that_made_it(
    admin, make_user, make_service, project, other_project
):
    soon = clock.now() + timedelta(days=2)
    people = [
        admin,
        make_user("admin"),
        make_user("editor"),
        make_user("admin", project=other_project),
    ]
    makers = [make_service(role) for role in ("app", "editor", "admin")] + [
        Actor(actor.user, project=limit, expires_at=ends)
        for actor in people
        for limit in (None, project)
        for ends in (None, soon)
    ]
    owners = [{"kind": "user", "id": str(actor.user.id)} for actor in people]
    choices = {
        "for": [{"kind": "service-account", "id": "new"}, *owners],
        "projectId": [str(project.id), str(other_project.id)],
        "projectRole": ["app", "owner"],
        "expiresAt": [format_future_timestamp(1), format_future_timestamp(3)],
    }
    bodies = st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in choices.items()})
    statuses = set()

    @given(st.sampled_from(makers), bodies)
    def check_token_creation(maker, body):
        with transaction.atomic():
            response = maker.post("/v1/tokens", body)
            statuses.add(response.status_code)
            if response.status_code == 201:
                made = authenticate_token(response.json()["token"])
                assert made.is_workspace_admin <= maker.caller.is_workspace_admin
                for place in project, other_project:
                    assert made.get_rights(place.id) <= maker.caller.get_rights(place.id)
                assert not maker.token.expires_at or made.token.expires_at <= soon
            transaction.set_rollback(True)

    check_token_creation()
    assert statuses == {201, 400, 403}

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from kindgi_console.access.models import AuditEvent, Project
from kindgi_console.access.services import audit
from tests.support.actors import Actor, assert_error, assert_ok


def test_a_project_is_created_and_its_slug_is_unique(admin, project):
    body = {"name": "返金", "slug": "返金-desk", "description": "Refunds"}
    created = assert_ok(admin.post("/v1/projects", body), 201)
    read = assert_ok(admin.get(f"/v1/projects/{created['id']}"))
    assert read.items() >= (body | {"isDefault": False, "sortEndUserCorrections": False}).items()
    assert_error(admin.post("/v1/projects", body), 409, "slug-conflict")
    assert_error(
        admin.patch(f"/v1/projects/{created['id']}", {"slug": "shop"}), 409, "slug-conflict"
    )


def test_the_list_holds_only_what_the_caller_may_read(viewer, app, project, other_project):
    assert [row["slug"] for row in assert_ok(viewer.get("/v1/projects"))["data"]] == ["shop"]
    assert assert_ok(app.get("/v1/projects")) == {"data": [], "hasMore": False}
    error = assert_error(viewer.get(f"/v1/projects/{other_project.id}"), 403, "permission-denied")
    assert error["details"]["resource"] == f"project:{other_project.id}"
    assert_error(viewer.get("/v1/projects/nonsense"), 404, "project-not-found")


def test_the_default_project_of_a_limited_token_is_its_own(admin, make_service, other_project):
    assert assert_ok(admin.get("/v1/projects/default"))["slug"] == "shop"
    limited = make_service("viewer", project=other_project)
    assert assert_ok(limited.get("/v1/projects/default"))["slug"] == "elsewhere"


def test_a_change_keeps_what_it_leaves_out_and_null_clears_retention(admin, project):
    path, change = (
        f"/v1/projects/{project.id}",
        {"sortEndUserCorrections": True, "runRetentionDays": 30},
    )
    for _ in range(2):
        assert_ok(admin.patch(path, change), 204)
    assert [event["details"] for event in assert_ok(admin.get("/v1/audit"))["data"]] == [change]
    assert_ok(admin.patch(path, {"name": "Store"}), 204)
    assert assert_ok(admin.get(path)).items() >= (change | {"name": "Store"}).items()
    assert_ok(admin.patch(path, {"runRetentionDays": None}), 204)
    assert "runRetentionDays" not in assert_ok(admin.get(path))


@pytest.mark.parametrize(
    "change",
    [
        {"sortEndUserCorrections": "true"},
        {"sortEndUserCorrections": 1},
        {"sortEndUserCorrections": None},
        {"runRetentionDays": 0},
        {"runRetentionDays": True},
        {"runRetentionDays": 10**30},
        {"name": " "},
        {"slug": "Two Words"},
        {"isDefault": False},
    ],
)
def test_a_bad_change_names_its_field(admin, project, change):
    error = assert_error(admin.patch(f"/v1/projects/{project.id}", change), 400, "bad-input")
    assert error["details"]["field"] in change
    assert not AuditEvent.objects.exists()


def test_a_role_applies_from_the_next_request(admin, non_member, project):
    path, user_id = f"/v1/projects/{project.id}", str(non_member.user.id)
    assert_ok(
        admin.post(
            f"{path}/memberships", {"email": non_member.user.email.upper(), "role": "viewer"}
        ),
        201,
    )
    again = admin.post(f"{path}/memberships", {"userId": user_id, "role": "editor"})
    assert_error(again, 409, "membership-exists")
    assert_error(non_member.patch(path, {}), 403, "permission-denied")
    assert_ok(admin.patch(f"{path}/memberships/{user_id}", {"role": "owner"}), 204)
    assert_ok(non_member.patch(path, {}), 204)
    assert_ok(admin.delete(f"{path}/memberships/{user_id}"), 204)
    assert_error(non_member.get(path), 403, "permission-denied")
    assert_error(admin.delete(f"{path}/memberships/{user_id}"), 404, "membership-not-found")
    kinds = [event["kind"] for event in assert_ok(admin.get("/v1/audit"))["data"]]
    assert kinds == ["member-removed", "member-changed", "member-added"]


def test_a_person_cannot_be_given_the_app_role(admin, non_member, project):
    body = {"userId": str(non_member.user.id), "role": "app"}
    assert_error(admin.post(f"/v1/projects/{project.id}/memberships", body), 400, "bad-input")


def test_a_projects_admin_reads_only_its_audit_events(admin, make_user, project, other_project):
    for project_id in project.id, other_project.id, None:
        audit.record_event(admin.caller, "project-changed", project_id)
    assert len(assert_ok(admin.get("/v1/audit"))["data"]) == 3
    [event] = assert_ok(make_user("admin").get("/v1/audit"))["data"]
    assert event["projectId"] == str(project.id)
    assert event["actor"] == {"kind": "user", "id": str(admin.user.id)}


def test_lists_cost_the_same_queries_however_long(admin, make_user, project):
    settings = f"/projects/{project.id}/settings"
    routes = ["projects", f"projects/{project.id}/memberships", "identity/users", "tokens", "audit"]
    pages = ["/people", "/account", "/audit", f"{settings}/members", f"{settings}/tokens"]

    def measure_cost_after_adding(count):
        for _ in range(count):
            member = make_user("viewer", reviewer_role="senior")
            Project.objects.create(name="More", slug=str(member.user.id))
            Actor(admin.user, project=project)
            Actor(service="ci", project=project, project_role="app")
            audit.record_event(member.caller, "member-added", project.id, userId=member.user.id)
        with CaptureQueriesContext(connection) as queries:
            statuses = {admin.get(f"/v1/{route}").status_code for route in routes}
            statuses |= {admin.web.get(path).status_code for path in pages}
        assert statuses == {200}
        return len(queries)

    measure_cost_after_adding(1)
    assert measure_cost_after_adding(1) == measure_cost_after_adding(12)

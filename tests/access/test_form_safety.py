"""Settings forms under a double click, a reload and a second admin."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from playwright.sync_api import expect

from kindgi_console.access.models import AuditEvent, Link, Project, Token, User
from tests.support.actors import assert_ok
from tests.support.browser import assert_accessible
from tests.support.forms import read_form


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize("scripts", [True, False])
def test_a_double_click_on_remove_asks_and_removes_one_member(
    browse, admin, make_user, project, scripts
):
    make_user("viewer", "Ann"), make_user("viewer", "Bob")
    page = browse(admin, f"/projects/{project.id}/settings/members", java_script_enabled=scripts)
    page.get_by_role("button", name="Remove Ann").dblclick()
    expect(page.get_by_role("heading", name="Remove Ann from the project?")).to_be_visible()
    assert project.memberships.count() == 2
    if scripts:
        assert_accessible(page)
        expect(page.get_by_role("link", name="Cancel")).to_be_focused()
    page.get_by_role("link", name="Cancel").click()
    click_button(page, "Remove Ann")
    page.get_by_role("button", name="Remove", exact=True).dblclick()
    expect(page.get_by_role("button", name="Remove Ann")).to_have_count(0)
    expect(page.get_by_role("button", name="Remove Bob")).to_be_visible()
    assert [member.user.display_name for member in project.memberships.all()] == ["Bob"]


def test_irreversible_actions_change_nothing_until_confirmed(admin, make_user, project, app):
    member, other_admin = make_user("admin"), make_user(is_workspace_admin=True)
    settings_path, user_id = f"/projects/{project.id}/settings", member.user.id
    for actor, path, form in [
        (admin, settings_path, {"do": "retention", "runRetentionDays": 5}),
        (admin, f"{settings_path}/tokens", {"do": "revoke", "tokenId": app.token.id}),
        (member, f"{settings_path}/members", {"do": "role", "userId": user_id, "role": "viewer"}),
        (admin, f"{settings_path}/members", {"do": "remove", "userId": user_id}),
        (admin, "/people", {"do": "link", "userId": user_id}),
        (admin, "/people", {"do": "admin", "userId": other_admin.user.id, "admin": "false"}),
        (admin, "/people", {"do": "remove", "userId": user_id}),
    ]:
        event_count = AuditEvent.objects.count()
        confirmation = read_form(actor.web.post(path, form), "confirmed")
        assert AuditEvent.objects.count() == event_count, form
        for _ in range(2):
            assert actor.web.post(path, confirmation).status_code < 400
            assert AuditEvent.objects.count() == event_count + 1, form


@pytest.mark.parametrize(
    ("path", "fields", "model"),
    [
        ("/account", {"life": "30"}, Token),
        ("/projects/{}/settings/tokens", {"service": "ci", "life": "30"}, Token),
        ("/people", {"displayName": "Ann"}, User),
        ("/projects/{}/settings/members", {"displayName": "Ann", "role": "viewer"}, Link),
        ("/projects/new", {"name": "New"}, Project),
    ],
)
def test_a_resubmitted_form_creates_one_row(admin, project, path, fields, model):
    path, row_count = path.format(project.id), model.objects.count()
    form = read_form(admin.web.get(path), "submissionId") | fields
    assert admin.web.post(path, form).status_code < 400
    assert "already submitted" in admin.web.post(path, form, follow=True).text
    assert model.objects.count() == row_count + 1


def test_concurrent_submissions_create_one_token(server, admin):
    form = read_form(admin.web.get("/account"), "submissionId") | {"life": "30", "label": "Once"}
    cookies = {name: cookie.value for name, cookie in admin.web.cookies.items()}
    with httpx.Client(base_url=server, cookies=cookies) as client, ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(lambda _: client.post("/account", data=form), range(4)))
    assert sorted(response.status_code for response in responses) == [200, 302, 302, 302]
    assert Token.objects.filter(label="Once").count() == 1


def test_a_stale_settings_page_keeps_another_admins_changes(browse, admin, project):
    page = browse(admin, f"/projects/{project.id}/settings")
    change = {"name": "Theirs", "description": "One\nTwo", "runRetentionDays": 90}
    assert_ok(admin.patch(f"/v1/projects/{project.id}", change), 204)

    click_button(page, "Save retention")
    expect(page.get_by_label("Days to keep runs")).to_have_value("90")

    page.get_by_label("Name").fill("Mine")
    click_button(page, "Save")
    expect(page.locator(".error")).to_contain_text("changed to “Theirs” after you opened")
    expect(page.get_by_label("Name")).to_have_value("Mine")
    click_button(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    project.refresh_from_db()
    assert (project.name, project.run_retention_days) == ("Mine", 90)
    assert project.description.splitlines() == ["One", "Two"]


def test_a_stale_account_page_keeps_a_newer_name(expert):
    form = read_form(expert.web.get("/account"), "do", "profile")
    expert.web.post("/account", form | {"displayName": "Renamed"})
    expert.web.post("/account", form | {"primaryEmail": "new@example.com"})
    expert.user.refresh_from_db()
    assert (expert.user.display_name, expert.user.email) == ("Renamed", "new@example.com")


def test_a_token_for_a_project_that_the_person_left_is_marked(expert, project):
    assert_ok(expert.post("/v1/tokens", {"projectId": project.id}), 201)
    assert "No access now" not in expert.web.get("/account").text
    project.memberships.all().delete()
    assert "No access now" in expert.web.get("/account").text

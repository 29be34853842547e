"""To fix dialogs when a correction changes between opening the form and submitting it."""

import pytest
from playwright.sync_api import expect

from tests.support.actors import assert_ok
from tests.support.browser import assert_accessible
from tests.support.corrections import (
    create_correction,
    get_correction,
    list_corrections,
    patch_correction,
)

LINK = "https://code.example/pull/1"
FIELDS = {"link": "https://code.example/pull/2", "reason": "Mine", "sortedTo": "owner"}


@pytest.fixture
def act_url(project):
    return f"/projects/{project.id}/corrections/act"


def get_form_data(response):
    context = response.context
    ids, revisions = " ".join(context["ids"]), " ".join(context["revisions"])
    return {"action": context["action"].name, "ids": ids, "revisions": revisions, **FIELDS}


@pytest.mark.parametrize("action", ["re-sort", "change-link", "open", "wont-fix", "remove"])
def test_stale_form_is_rejected_once_and_then_applies(admin, developer, make_run, act_url, action):
    correction = create_correction(admin, make_run())
    assert_ok(patch_correction(admin, correction, status="being-fixed", link=LINK))
    form = get_form_data(admin.web.get(act_url, {"action": action, "id": correction["id"]}))
    assert_ok(patch_correction(developer, correction, sortedTo="developer"))
    before = get_correction(admin, correction)

    if action != "remove":
        invalid = admin.web.post(act_url, form | {"link": "x", "reason": "x" * 4001})
        assert get_form_data(invalid) == form
    response = admin.web.post(act_url, form)
    assert "Developer changed it after this form was opened" in response.text
    assert get_correction(admin, correction) == before

    assert admin.web.post(act_url, get_form_data(response)).status_code == 302
    assert get_correction(admin, correction) != before


def test_resubmitted_form_changes_nothing(developer, make_run, act_url):
    correction = create_correction(developer, make_run())
    query = {"action": "wont-fix", "id": correction["id"]}
    form = get_form_data(developer.web.get(act_url, query))
    assert [developer.web.post(act_url, form).status_code for _ in range(2)] == [302, 400]
    assert len(assert_ok(developer.get(f"/v1/corrections/{correction['id']}/history"))["data"]) == 2


def test_bulk_action_skips_changed_replaced_and_removed_corrections(
    expert, admin, developer, project, make_run, act_url
):
    runs = [make_run() for _ in range(4)]
    changed, _, removed, untouched = corrections = [create_correction(expert, run) for run in runs]
    query = {"action": "wont-fix", "id": [each["id"] for each in corrections]}
    form = get_form_data(admin.web.get(act_url, query))
    assert_ok(patch_correction(developer, changed, status="wont-fix", reason="Theirs"))
    replacement = create_correction(expert, runs[1], answer="wrong", why="Second thoughts")
    assert_ok(expert.post(f"/v1/corrections/{removed['id']}/remove"))
    page = admin.web.post(act_url, form, follow=True)
    assert "3 not changed" in page.text
    notes = {c["id"]: c.get("statusNote", {}).get("text") for c in list_corrections(admin)}
    assert notes == {changed["id"]: "Theirs", replacement["id"]: None, untouched["id"]: "Mine"}


def test_dialog_does_not_act_on_another_projects_correction(
    admin, other_project, make_run, act_url
):
    correction = create_correction(admin, make_run(project=other_project))
    response = admin.web.post(act_url, {"action": "remove", "ids": correction["id"]})
    assert response.status_code == 404
    assert get_correction(admin, correction)["status"] == "open"


def test_stale_dialog_shows_the_colleagues_change_and_keeps_the_input(
    browse, admin, developer, make_run
):
    correction = create_correction(admin, make_run())
    page = browse(admin, f"/corrections/{correction['id']}")
    page.get_by_role("link", name="Won't fix…").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Reason").fill("Mine")
    assert_ok(patch_correction(developer, correction, status="wont-fix", reason="Theirs"))
    dialog.get_by_role("button", name="Set to won't fix").click()
    expect(dialog).to_contain_text("Developer changed it")
    # A repeated Enter neither overwrites the colleague's change nor discards the input.
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("Note: Theirs")
    expect(dialog.get_by_label("Reason")).to_have_value("Mine")
    assert_accessible(page)
    dialog.get_by_role("button", name="Set to won't fix").click()
    expect(dialog).to_be_hidden()
    assert get_correction(admin, correction)["statusNote"]["text"] == "Mine"


def test_stale_row_opens_a_dialog_that_links_to_the_replacement(
    browse, expert, developer, project, make_run
):
    run = make_run()
    create_correction(expert, run)
    page = browse(developer, f"/projects/{project.id}/corrections?tab=to-fix")
    replacement = create_correction(expert, run, answer="wrong", why="Second thoughts")
    page.get_by_label("Actions", exact=True).click()
    page.get_by_role("link", name="Won't fix…").click()
    dialog = page.get_by_role("dialog")
    link = dialog.get_by_role("link", name="a newer correction")
    expect(link).to_have_attribute("href", f"/corrections/{replacement['id']}")
    expect(dialog.get_by_role("button")).to_have_count(0)
    expect(page.locator(".to-fix")).to_contain_text("Second thoughts")


def test_double_enter_does_not_confirm_a_removal(browse, admin, make_run):
    correction = create_correction(admin, make_run())
    page = browse(admin, f"/corrections/{correction['id']}")
    page.get_by_role("link", name="Remove…").press("Enter")
    expect(page.get_by_role("dialog").get_by_role("link", name="Cancel")).to_be_focused()

"""A save never discards a newer correction, a status, a group or an untick unannounced."""

import pytest
from playwright.sync_api import expect

from tests.records.test_editor_fields import Editor
from tests.support.actors import assert_ok
from tests.support.browser import assert_accessible
from tests.support.corrections import create_correction, list_corrections, patch_correction
from tests.support.editor_page import click_save, delay_requests, open_editor, save_form
from tests.support.runs import build_chat_record

WONT_FIX = {"status": "wont-fix", "reason": "The policy changes in May."}
HAND_OVER = {"sortedTo": "developer", "reason": "The tool returns the wrong date."}


def confirm_replacement(page, expert, newer):
    expect(page.locator("#outdated")).to_contain_text("older than your saved correction")
    with page.expect_response(lambda response: response.status == 400):
        click_save(page)
    expect(page.get_by_text("after this form was opened")).to_be_visible()
    assert list_corrections(expert)[0]["id"] == newer["id"]
    page.get_by_label("Replace my saved correction").check()
    save_form(page)
    assert list_corrections(expert)[0]["why"] == "An old thought"


def test_an_old_draft_asks_before_it_replaces_a_newer_correction(browse, expert, make_run):
    run = make_run()
    page = open_editor(browse, expert, run)
    page.keyboard.press("y")
    page.get_by_label("Why (optional)").fill("An old thought")
    newer = create_correction(expert, run)
    page.reload()
    confirm_replacement(page, expert, newer)


def test_keep_the_rest_in_an_old_tab_asks_before_it_replaces(browse, expert, make_run):
    run = make_run(build_chat_record([("refund", {"n": n}) for n in range(3)]))
    page = open_editor(browse, expert, run)
    page.get_by_label("Why (optional)").fill("An old thought")
    page.locator("#c0").get_by_label("Flag").click()
    newer = create_correction(expert, run)
    page.get_by_role("button", name="Keep them all").click()
    confirm_replacement(page, expert, newer)


def test_a_validation_error_does_not_confirm_a_replacement(expert, make_run):
    run = make_run()
    stale = Editor(expert, run)
    newer = create_correction(expert, run)
    stale.press("save", answer="wrong").press("save", why="Too late")
    assert (stale.status, list_corrections(expert)[0]["id"]) == (400, newer["id"])


@pytest.mark.parametrize(
    ("move", "warning"), [(WONT_FIX, "set to Won't fix"), (HAND_OVER, "undoes the hand-over")]
)
def test_the_form_warns_of_what_a_save_undoes(browse, expert, developer, make_run, move, warning):
    run = make_run()
    assert_ok(patch_correction(developer, create_correction(expert, run), **move))
    page = open_editor(browse, expert, run)
    expect(page.locator(".saving")).to_contain_text(warning)
    expect(page.locator("#saved-as")).to_contain_text(move["reason"])
    assert_accessible(page)


@pytest.mark.parametrize("move", [WONT_FIX, HAND_OVER])
def test_a_transition_made_after_the_form_opened_is_announced_first(
    expert, developer, make_run, move
):
    run = make_run()
    first = create_correction(expert, run)
    editor = Editor(expert, run)
    assert_ok(patch_correction(developer, first, **move))
    assert Editor(expert, run).save(acknowledged=None)["id"] == first["id"]
    editor.press("save", shouldSay="Second thoughts")
    assert (editor.status, list_corrections(expert)[0]["id"]) == (400, first["id"])
    assert editor.save()["shouldSay"] == "Second thoughts"


def test_an_untick_is_not_dropped_before_the_warning_shows(browse, expert, make_run):
    page = open_editor(browse, expert, make_run())
    page.locator("#c1").get_by_label("Keep").click()
    page.get_by_label("Check amount").uncheck()
    expect(page.locator("#checks")).to_contain_text("Must call refund with orderId A-1042.")
    with delay_requests(page, "**/corrections"):
        with page.expect_request(lambda request: "decisions=right" in (request.post_data or "")):
            page.get_by_label("The decisions were right").click()
        page.keyboard.press("Control+Enter")
    expect(page.get_by_text("read the warning above")).to_be_visible()
    expect(page.locator("#checks")).to_contain_text("drops your untick of amount (refund)")
    assert list_corrections(expert) == []
    save_form(page)
    assert list_corrections(expert)[0]["decisions"] == "right"


def test_the_form_warns_that_a_group_is_dropped(browse, admin, make_user, make_run):
    senior, run = make_user("corrector", "Senior", reviewer_role="senior"), make_run()
    group = {"name": "desk", "weight": 2, "scope": {"kind": "tenant"}}
    group["assertableBy"] = {"minReviewerRole": "senior"}
    group_id = assert_ok(admin.post("/v1/corrector-groups", group), 201)["id"]
    first = create_correction(senior, run, answer="right", correctorGroupId=group_id)
    senior.user.reviewer_role = ""
    senior.user.save()
    unseen = Editor(senior, run).press("save", acknowledged=None, why="Again")
    assert (unseen.status, list_corrections(senior)[0]["id"]) == (400, first["id"])
    page = open_editor(browse, senior, run)
    expect(page.locator(".saving")).to_contain_text("You can no longer correct as “desk”")


def test_forbidden_arguments_from_the_api_survive_a_new_reason(expert, make_run):
    run = make_run()
    forbidden = [{"tool": "refund", "args": {"amount": 25}}]
    create_correction(expert, run, decisions="wrong", mustNotCallWith=forbidden)
    saved = Editor(expert, run).save(why="Over the limit")
    assert (saved["mustNotCallWith"], "mustNotCall" in saved) == (forbidden, False)

"""The open form after a removal, an outage, an erasure or a re-sent run."""

import pytest
from playwright.sync_api import expect

from kindgi_console.runs.models import RunContent
from tests.support.actors import assert_ok
from tests.support.corrections import create_correction, list_corrections
from tests.support.editor_page import click_save, get_draft_keys, open_editor, save_form
from tests.support.runs import build_chat_record, build_ranked_record


def test_counts_drop_when_i_remove_my_correction(browse, expert, make_run):
    run = make_run(build_ranked_record())
    create_correction(expert, run, answer="right", items=[{"key": "a2", "verdict": "wrong"}])
    page = open_editor(browse, expert, run)
    page.locator("#listed").get_by_label("Actions").click()
    page.get_by_role("link", name="Remove…").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.get_by_role("radiogroup", name="Was the answer right?")).to_contain_text("Yes 0")
    expect(page.get_by_role("radiogroup", name="Shipping times")).to_contain_text("No 0")


def test_handing_over_from_saved_as_keeps_the_url_and_shows_the_reason(browse, expert, make_run):
    run = make_run()
    create_correction(expert, run)
    page = open_editor(browse, expert, run)
    url = page.url
    page.locator("#saved-as").get_by_text("Hand it to someone else…").click()
    page.get_by_label("A developer").check()
    page.locator("dialog[open]").get_by_label("Reason (optional)").fill("A tool bug")
    page.get_by_role("button", name="Hand over").click()
    expect(page.locator("#saved-as")).to_contain_text("A tool bug")
    expect(page.locator(".saving")).to_contain_text("undoes the hand-over")
    assert page.url == url


def test_start_from_its_answer_is_offered_only_for_an_empty_field(browse, expert, make_run):
    page = open_editor(browse, expert, make_run())
    page.keyboard.press("n")
    button = page.get_by_role("button", name="Start from its answer")
    button.click()
    expect(button).to_be_hidden()
    page.get_by_label("What should it have said?").clear()
    button.click()
    expect(page.get_by_label("What should it have said?")).to_have_value("I've refunded $25.")


def test_keep_pressed_during_an_outage_loads_its_fields_afterwards(browse, expert, make_run):
    page = open_editor(browse, expert, make_run())
    page.context.set_offline(True)
    page.locator("#c1").get_by_label("Keep").click()
    expect(page.locator("#failure")).to_contain_text("can't be reached")
    page.context.set_offline(False)
    expect(page.get_by_label("amount", exact=True)).to_have_value("25")
    page.route("**/corrections", lambda route: route.fulfill(status=502), times=1)
    page.locator("#c0").get_by_label("Keep").click()
    expect(page.locator("#c0").get_by_label("orderId", exact=True)).to_be_visible()


@pytest.mark.parametrize("next_step", ["save", "reload", "run page"])
def test_the_draft_of_an_erased_run_is_deleted(browse, admin, expert, make_run, next_step):
    run = make_run()
    page = open_editor(browse, expert, run)
    page.get_by_label("Why (optional)").fill("Ms Okafor's order")
    assert get_draft_keys(page)
    assert_ok(admin.post(f"/v1/runs/{run.id}/erase"))
    if next_step == "save":
        with page.expect_event("load"):
            click_save(page)
    else:
        page.goto(page.url if next_step == "reload" else f"/runs/{run.id}")
    assert get_draft_keys(page) == []
    assert "A-1042" not in page.content()


def test_text_survives_when_the_forms_copy_of_the_run_is_deleted(browse, expert, make_run):
    run = make_run(id="same")
    page = open_editor(browse, expert, run)
    page.keyboard.press("y")
    page.get_by_label("Why (optional)").fill("An hour's work")
    make_run(build_chat_record([("other", {})]), id="same")
    RunContent.objects.filter(pk=run.content_id).delete()
    click_save(page)
    expect(page.get_by_text("sent again with other content")).to_be_visible()
    expect(page.locator("#editor [type=radio]:checked:visible")).to_have_count(0)
    assert list_corrections(expert) == []
    page.locator("#c0").get_by_label("Flag").click()
    save_form(page)
    [saved] = list_corrections(expert)
    assert (saved["why"], saved["mustNotCall"]) == ("An hour's work", ["other"])

"""Keys on the queue's lists, and two people editing one rule, group or ruling, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.expert_queue.queue_calls import WRONG, create_correction
from tests.support.actors import assert_ok
from tests.support.browser import assert_accessible
from tests.support.runs import build_chat_record


@pytest.fixture
def second_admin(make_user):
    return make_user("admin", "Second admin")


@pytest.fixture
def disagreement_path(project, expert, senior_reviewer, make_run):
    run = make_run(build_chat_record(answer="A paragraph.\n\n" * 100))
    create_correction(expert, run)
    create_correction(senior_reviewer, run, **WRONG)
    [disagreement] = assert_ok(expert.get(f"/v1/projects/{project.id}/disagreements"))["data"]
    return f"/disagreements/{disagreement['id']}"


def click_button(page, name):
    page.get_by_role("button", name=name).click()


def test_enter_opens_the_focused_row(browse, queue, project, expert, make_run):
    queue.create_rule()
    _, second = make_run(), make_run()
    page = browse(expert, f"/projects/{project.id}/corrections?tab=to-review")
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile(f"/runs/{second.id}/corrections$"))
    expect(page.locator("#queue-bar")).to_have_attribute("data-held", "")


def test_page_down_scrolls_a_disagreement(browse, admin, disagreement_path):
    page = browse(admin, disagreement_path)
    expect(page.locator(".reading")).to_be_focused()
    page.keyboard.press("PageDown")
    expect(page.locator(".reading")).not_to_have_js_property("scrollTop", 0)


@pytest.mark.parametrize(("choice", "expected"), [("Replace", "wrong"), ("Keep", "right")])
def test_concurrent_ruling_reports_a_conflict_and_can_overwrite(
    browse, admin, second_admin, disagreement_path, choice, expected
):
    page = browse(second_admin, disagreement_path)
    ruling = {"verdict": "right", "reason": "Gold members get 60 days."}
    assert_ok(admin.post(f"/v1{disagreement_path}/rule", ruling))
    page.get_by_label("It was wrong").check()
    page.get_by_label("Why (optional)").fill("Final sale")
    click_button(page, "Save ruling")

    expect(page.locator(".ruling [role=alert]")).to_contain_text("Admin ruled right")
    expect(page.locator(".ruling [role=alert]")).to_contain_text(ruling["reason"])
    expect(page.get_by_label("Why (optional)")).to_have_value("Final sale")
    assert assert_ok(admin.get(f"/v1{disagreement_path}"))["ruling"]["verdict"] == "right"
    assert_accessible(page)
    with page.expect_navigation():
        page.get_by_text(f"{choice} that ruling").click()
    page.goto(disagreement_path)
    expect(page.get_by_label(f"It was {expected}")).to_be_checked()
    assert assert_ok(admin.get(f"/v1{disagreement_path}"))["ruling"]["verdict"] == expected


def test_concurrent_rule_edit_reports_a_conflict_and_can_overwrite(
    browse, queue, project, expert, senior_reviewer
):
    rule_id = queue.create_rule()
    page = browse(senior_reviewer, f"/projects/{project.id}/rules/{rule_id}")
    assert_ok(expert.patch(f"{queue.rules}/{rule_id}", {"sample": 0.5, "maxOpen": 7}))
    page.get_by_label("Share to queue").fill("5")
    click_button(page, "Save rule")
    expect(page.locator("#rule [role=alert]")).to_contain_text("Expert saved version 2")
    click_button(page, "Save mine instead")
    expect(page.get_by_text("Saved as version 3.")).to_be_visible()
    rule = assert_ok(expert.get(f"{queue.rules}/{rule_id}"))
    assert (float(rule["sample"]), rule["maxOpen"]) == (0.05, 7)


def test_the_second_admin_to_edit_a_group_is_told_and_decides(
    browse, project, admin, second_admin, make_group
):
    group_path = f"/v1/corrector-groups/{make_group()}"
    page = browse(second_admin, f"/projects/{project.id}/corrections?tab=who-corrects")
    tab_url = page.url
    page.get_by_label("Actions for expert").click()
    page.get_by_role("link", name="Change…").click()
    page.get_by_label("Weight").fill("5")
    assert_ok(admin.patch(group_path, {"weight": 9, "description": "Policy team"}))
    click_button(page, "Save group")
    expect(page.locator("dialog[open] [role=alert]")).to_contain_text("now has weight 9")
    assert_accessible(page)
    click_button(page, "Save mine instead")
    expect(page.get_by_text('Saved the group "expert".')).to_be_visible()
    group = assert_ok(admin.get(group_path))
    assert (group["weight"], group["description"], page.url) == (5, "Policy team", tab_url)

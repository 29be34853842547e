import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from kindgi_console.core import jobs
from tests.support.actors import assert_ok
from tests.support.agent_testing import BAD, GOOD, NO_REFUND, build_result
from tests.support.browser import assert_accessible

TABS = ("overview", "runs", "corrections", "test-set", "pins")


def get_response_text(response):
    assert response.status_code == 200
    return response.content.decode()


def get_agent_path(agent_tests):
    return agent_tests.agent_path.replace("/v1", f"/projects/{agent_tests.project.id}")


def test_pin_see_it_fixed_go_back_and_see_it_reopened(browse, agent_tests, admin):
    case = agent_tests.correct()
    page = browse(admin, f"/test-runs/{agent_tests.run_test_set({case: GOOD})}")
    assert_accessible(page)
    page.get_by_role("link", name="Pin this version…").click()
    expect(page.get_by_role("region", name="Will fix")).to_contain_text("Final sale")
    assert_accessible(page)
    page.get_by_role("button", name="Pin 1.1.0").click()
    expect(page.get_by_text("1.1.0 is pinned: 1 fixed, 0 reopened.")).to_be_visible()
    expect(page.get_by_text("has arrived since it was pinned")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_text("Fixed in 1.1.0")).to_be_visible()
    page.get_by_label("Owner").select_option(label="Admin")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("The owner is saved.")).to_be_visible()
    assert_accessible(page)

    page.get_by_role("link", name="Pinned versions").click()
    page.get_by_role("link", name="Pin 1.0.0").click()
    page.get_by_role("button", name="Grade its recorded runs").click()
    page.wait_for_url(re.compile("/test-runs/"))
    jobs.run_due_jobs()
    page.get_by_role("link", name="Pin this version…").click()
    expect(page.get_by_role("region", name="Will reopen")).to_contain_text("Final sale")
    page.get_by_role("button", name="Pin 1.0.0").click()
    expect(page.get_by_text("0 fixed, 1 reopened.")).to_be_visible()
    assert agent_tests.get_correction(case)["reopenedIn"]["version"] == "1.0.0"


def test_an_expert_marks_unchecked_answers_from_the_keyboard(browse, agent_tests, expert):
    cases = [agent_tests.correct(answer="wrong", why=f"Rude {n}") for n in (1, 2)]
    test_run = agent_tests.run_test_set(
        dict.fromkeys(cases, build_result(answer="<script>Sorry</script>"))
    )
    page = browse(expert, f"/test-runs/{test_run}")
    page.get_by_role("link", name="Mark the unchecked").click()
    expect(page.locator(".side-by-side")).to_contain_text("<script>Sorry</script>")
    assert_accessible(page)
    page.keyboard.press("y")
    page.wait_for_url(re.compile(cases[1]))
    page.keyboard.press("n")
    expect(page.get_by_text("1 of 2")).to_be_visible()
    assert list(agent_tests.get_outcomes(test_run).values()) == ["pass", "fail"]


def test_a_case_is_retired_on_a_phone(browse, agent_tests, developer):
    agent_tests.correct()
    narrow = {"width": 390, "height": 800}
    page = browse(developer, f"{get_agent_path(agent_tests)}?tab=test-set", viewport=narrow)
    page.get_by_text("Retire…").click()
    assert_accessible(page)
    page.get_by_label("Why does it no longer apply?").fill("The policy changed")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Retired 1").click()
    expect(page.get_by_text("The policy changed")).to_be_visible()


@pytest.mark.parametrize("name", ["team/refunds", "a b?c#d%2F", "<i>返金</i>", "a/test-set/"])
def test_any_agent_id_has_working_pages(agent_tests, admin, name):
    agent_tests.agent = name
    case = agent_tests.correct()
    listed = get_response_text(admin.web.get(f"/projects/{agent_tests.project.id}/agents"))
    assert f'href="{get_agent_path(agent_tests)}"' in listed and "<i>" not in listed
    for tab in TABS:
        assert "<i>" not in get_response_text(
            admin.web.get(get_agent_path(agent_tests), {"tab": tab})
        )
    assert f"{get_agent_path(agent_tests)}?tab=test-set" in get_response_text(
        admin.web.get(f"/corrections/{case}")
    )


def test_only_a_case_links_to_its_test_set(agent_tests, admin, make_run):
    run = make_run()
    case, address = agent_tests.correct(run), f"/runs/{run.id}/corrections"
    assert "A case in its test set" in get_response_text(admin.web.get(address))
    assert_ok(admin.patch(f"/v1/corrections/{case}", {"status": "wont-fix", "reason": "Rare"}))
    assert "A case in its test set" not in get_response_text(admin.web.get(address))


def test_an_expert_sees_only_their_own_fixes(agent_tests, expert):
    mine = agent_tests.correct(by=expert, answer="wrong", shouldSay="Done.", why="Too long")
    agent_tests.correct(by=expert, answer="right", why="Fine as it was")
    test_run = agent_tests.start()
    others = [
        case["caseId"] for case in assert_ok(expert.get(f"/v1/test-runs/{test_run}/cases"))["data"]
    ]
    agent_tests.run_test_set(dict.fromkeys([*others, agent_tests.correct()], GOOD))
    assert mine in agent_tests.pin("1.1.0")[0]
    shown = get_response_text(
        expert.web.get(get_agent_path(agent_tests), {"tab": "corrections", "show": "mine"})
    )
    assert "Too long" in shown and "in 1.1.0" in shown
    assert "Final sale" not in shown and "Fine as it was" not in shown


def test_an_erased_case_still_has_its_pages(agent_tests, admin, make_run):
    run = make_run()
    case = agent_tests.correct(run)
    test_run = agent_tests.run_test_set({case: BAD})
    assert_ok(admin.post(f"/v1/runs/{run.id}/erase"))
    for address in (f"/test-runs/{test_run}", f"/test-runs/{test_run}/cases/{case}"):
        shown = get_response_text(admin.web.get(address))
        assert "text was erased" in shown and "A-1042" not in shown


def test_more_rows_cost_no_more_queries(agent_tests, admin):
    cases, costs, address = [], [], get_agent_path(agent_tests)
    for turn in range(3):
        cases += [agent_tests.correct() for _ in range(4)]
        old, new = (
            agent_tests.run_test_set(dict.fromkeys(cases, m), f"{turn}.{n}")
            for n, m in enumerate([BAD, GOOD])
        )
        pages = [f"{address}?tab={tab}" for tab in TABS]
        pages += [f"{address}?tab=pins&how=pin&version={turn}.1", address.rpartition("/")[0]]
        with CaptureQueriesContext(connection) as queries:
            for each in (*pages, f"/test-runs/{old}", f"/test-runs/{new}/compare?with={old}"):
                get_response_text(admin.web.get(each))
        costs.append(len(queries))
    assert costs[1] == costs[2]


def test_a_phone_shows_every_tab_and_breaks_no_short_label(browse, agent_tests, admin):
    agent_tests.run_test_set(
        {agent_tests.correct(**NO_REFUND | {"why": "Final sale gets credit. " * 6}): GOOD}
    )
    agent_tests.pin("1.1.0")
    page = browse(admin, get_agent_path(agent_tests), viewport={"width": 390, "height": 800})
    expect(page.locator("#tab-pins")).to_be_in_viewport(ratio=1)
    assert page.locator(".badge", has_text="Fixed in").bounding_box()["height"] < 30

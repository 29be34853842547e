"""The test run and case pages of a case with marked turns."""

from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.turn_cases import (
    CREDIT_MARK,
    FIXED_TURN,
    QUOTE_MARK,
    TURNS,
    build_turn_result,
    correct_turns,
    grade_entries,
)


def test_a_case_shows_each_turn_with_its_history_folded(browse, agent_tests, expert):
    marks = CREDIT_MARK | QUOTE_MARK | {"why": "Final sale"}, {"turn": 4, "answer": "right"}
    case = correct_turns(agent_tests, *marks)
    results = build_turn_result(3, FIXED_TURN), build_turn_result(4, (TURNS[3][0], [], "<b>Bye"))
    test_run = grade_entries(agent_tests, case, *results)["testRunId"]
    page = browse(expert, f"/test-runs/{test_run}")
    expect(page.get_by_role("link", name="Turn 3 Passed")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("link", name="Turn 4 Unchecked").click()
    entry = page.locator("#entry-3")
    expect(entry.get_by_text("It was final sale")).to_be_hidden()
    entry.get_by_text("History: 2 earlier turns").click()
    expect(entry.get_by_text("It was final sale")).to_be_visible()
    expect(entry).not_to_contain_text("goodbye")
    assert_accessible(page)
    json_url = f"/test-runs/{test_run}/cases/{case}?repetition=1"
    assert "<b>Bye" in page.request.get(f"{json_url}&turn=4").text()
    assert page.request.get(f"{json_url}&turn=2").status == 404
    page.keyboard.press("y")
    expect(page.get_by_text("1 of 1")).to_be_visible()
    assert agent_tests.get_outcomes(test_run) == {case: "pass"}

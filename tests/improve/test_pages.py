from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from kindgi_console.core import jobs
from tests.improve.support_agent import build_scripted_model, rewrite_instructions
from tests.support.browser import assert_accessible

BUTTON = "Run Improve on the agent"


def test_the_button_shows_where_improve_fixes_it_to_those_who_may(
    improve_client, developer, expert, project
):
    for author, shown in ((developer, True), (expert, False)):
        case = improve_client.create_wrong_correction(by=author)
        for path in (f"/runs/{case['runId']}", f"/projects/{project.id}"):
            page = author.web.get(f"{path}/corrections", {"tab": "to-fix"}).text
            assert (BUTTON in page and improve_client.tab in page) == shown


def test_a_refused_form_keeps_what_was_typed(improve_client, admin):
    improve_client.create_wrong_correction()
    for form in (
        {"do": "start", "maxCandidates": "lots"},
        {"do": "schedule", "cronExpression": "lots"},
        {"do": "schedule", "cronExpression": "0 3 * * *", "runCapUsd": "lots"},
    ):
        page = admin.web.post(improve_client.tab, form)
        assert page.status_code == 400 and 'value="lots"' in page.text
        assert 'class="error"' in page.text
    assert (
        "at least 3"
        in admin.web.post(improve_client.tab, {"do": "start", "maxModelCalls": "1"}).text
    )


def test_queries_do_not_grow_with_the_rows(improve_client, admin):
    def measure_costs(cases):
        for _ in range(cases):
            improve_client.create_wrong_correction()
        change = improve_client.create_suggestion()
        paths = [f"/suggested-changes/{change['id']}", f"/improve-runs/{change['improveRunId']}"]
        lists = ["/suggested-changes", "/improve-runs"]
        with CaptureQueriesContext(connection) as queries:
            assert {admin.web.get(path).status_code for path in [*paths, improve_client.tab]} == {
                200
            }
            assert {admin.get(f"/v1{path}").status_code for path in paths + lists} == {200}
        return len(queries)

    measure_costs(1)
    assert measure_costs(2) == measure_costs(12)


def test_from_a_waiting_run_to_a_pin_in_a_browser(browse, improve_client, model, admin):
    case = improve_client.create_wrong_correction()
    model.replies = [
        build_scripted_model(
            lambda prompt: rewrite_instructions(prompt).replace("a shop", "<b>Acme</b>")
        )
    ]
    run = improve_client.start()
    page = browse(admin, f"/corrections/{case['id']}")
    page.get_by_role("link", name="Improve run").first.click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    assert_accessible(page)
    jobs.run_due_jobs()
    page.get_by_role("link", name="See the suggested change").click()
    expect(page.locator(".added mark").first).to_contain_text("<b>Acme</b>")
    assert_accessible(page)
    page.get_by_role("button", name="Pin").click()
    expect(page.get_by_text("is pinned: 1 fixed")).to_be_visible()
    assert (
        improve_client.get_statuses(case) == ["fixed"]
        and improve_client.get_improve_run(run)["outcome"] == "suggested"
    )

    page.goto(improve_client.tab)
    page.get_by_text("Add a schedule").click()
    page.get_by_label("US dollars a run").fill("2.5")
    page.get_by_role("button", name="Save the schedule").click()
    page.get_by_role("button", name="Run now").click()
    page.get_by_role("dialog").get_by_role("button", name="Run now").click()
    expect(page.get_by_role("status")).to_contain_text("Improve did not start. New corrections")
    expect(page.get_by_text("at most $2.50 a run")).to_be_visible()
    expect(page.get_by_text("Skipped. New corrections: 0 of the 5")).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 800})
    assert_accessible(page)

"""Improve's forms and pins under a double click, a reload and a second person."""

from playwright.sync_api import expect

from corrections.improve.models import Fire, ImproveRun, Schedule
from kindgi_console.core import jobs
from kindgi_console.runs.models import Agent, PinChange
from tests.improve.support_agent import AGENT
from tests.support.actors import assert_error, assert_ok
from tests.support.forms import read_form

AGENT_PATH = f"/v1/agents/{AGENT['id']}"


def create_schedule(improve_client, actor=None):
    config = {"cronExpression": "0 3 * * *", "input": {"corrections": 1}}
    body = {"improve": improve_client.target, "config": config}
    return assert_ok((actor or improve_client.admin).post("/v1/schedules", body), 201)


def pin_version(admin, project, version):
    body = {"version": version, "scope": {"kind": "project", "projectId": project.id}}
    return admin.post(f"{AGENT_PATH}/pinned/pin", body)


def confirm_dialog(page, name):
    page.get_by_role("dialog").get_by_role("button", name=name).dblclick()


def test_firing_cancelling_and_removing_are_confirmed(browse, improve_client, admin):
    improve_client.create_wrong_correction()
    create_schedule(improve_client)
    improve_client.start()
    page = browse(admin, improve_client.tab)
    page.get_by_role("button", name="Run now").dblclick()
    confirm_dialog(page, "Run now")
    expect(page.get_by_role("status")).to_contain_text("Improve did not start.")
    assert Fire.objects.count() == 1

    page.get_by_role("button", name="Remove").dblclick()
    expect(page.get_by_role("dialog")).to_contain_text("Remove the schedule?")
    assert Schedule.objects.exists()
    confirm_dialog(page, "Remove")
    expect(page.get_by_text("This agent has none.")).to_be_visible()

    page.get_by_role("link", name="Follow the run").click()
    page.wait_for_url("**/improve-runs/*")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert ImproveRun.objects.get().is_unfinished
    confirm_dialog(page, "Cancel the run")
    expect(page.get_by_text("Cancelled", exact=True)).to_be_visible()


def test_run_now_says_that_the_schedule_fired_only_if_improve_started(improve_client, admin):
    improve_client.create_wrong_correction()
    create_schedule(improve_client)
    form = {"do": "run-now", "confirmed": "true"}
    responses = [admin.web.post(improve_client.tab, form, follow=True) for _ in range(2)]
    assert ["The schedule fired" in response.text for response in responses] == [True, False]


def test_a_resubmitted_start_opens_the_first_improve_run(improve_client, admin):
    improve_client.create_wrong_correction()
    form = read_form(admin.web.get(improve_client.tab), "do", "start")
    run_url = admin.web.post(improve_client.tab, form)["Location"]
    assert_ok(admin.post(f"/v1{run_url}/cancel"))
    assert admin.web.post(improve_client.tab, form)["Location"] == run_url
    assert ImproveRun.objects.count() == 1


def test_a_stale_schedule_form_keeps_a_colleagues_changes(improve_client, admin):
    improve_client.create_wrong_correction()
    path = f"/v1/schedules/{create_schedule(improve_client)['id']}"
    form = read_form(admin.web.get(improve_client.tab), "do", "schedule") | {"from": "experts"}
    assert_ok(admin.patch(path, {"config": {"input": {"monthCapUsd": 1}}}))
    assert admin.web.post(improve_client.tab, form | {"corrections": "7"}).status_code == 302
    assert Schedule.objects.values_list("corrections", "month_cap_usd").get() == (7, 1)
    assert admin.web.post(improve_client.tab, form | {"monthCapUsd": "50"}).status_code == 409

    assert_ok(admin.post(f"{path}/unregister"))
    assert "The schedule was removed" in admin.web.post(improve_client.tab, form).text
    create_schedule(improve_client)
    removal = {"do": "remove", "confirmed": "true", "scheduleId": form["scheduleId"]}
    assert "Another schedule" in admin.web.post(improve_client.tab, removal, follow=True).text
    assert Schedule.objects.exists()


def test_a_schedule_outlives_the_person_who_made_it(improve_client, admin, developer):
    improve_client.create_wrong_correction()
    schedule = create_schedule(improve_client, developer)
    assert_ok(admin.post(f"/v1/identity/users/{developer.user.id}/unregister"))
    assert admin.post(f"/v1/schedules/{schedule['id']}/run-now").status_code < 300
    jobs.run_due_jobs()
    assert ImproveRun.objects.get().outcome == "suggested"


def test_a_pin_form_acts_once_and_not_over_a_newer_pin(improve_client, admin, project):
    improve_client.create_wrong_correction()
    suggestion = improve_client.create_suggestion()
    suggestion_path = f"/suggested-changes/{suggestion['id']}"
    suggestion_form = read_form(admin.web.get(suggestion_path), "pinRevision")
    path = improve_client.tab.replace(
        "suggested-changes", f"pins&how=pin&version={AGENT['version']}"
    )
    form, other_tab = (read_form(admin.web.get(path), "pinRevision") for _ in range(2))
    assert [admin.web.post(path, form).status_code for _ in range(2)] == [302, 302]
    assert "is already pinned" in admin.web.get(path).text
    response = admin.web.post(suggestion_path, suggestion_form, follow=True)
    assert "Nothing was changed" in response.text
    assert PinChange.objects.count() == 1

    assert_ok(pin_version(admin, project, suggestion["version"]), 201)
    assert admin.web.post(path, other_tab).status_code == 409
    assert Agent.objects.get().pinned_version == suggestion["version"]

    assert_ok(pin_version(admin, project, AGENT["version"]), 201)
    assert "No longer running" in admin.web.get(suggestion_path).text
    assert "No longer running" in admin.web.get(improve_client.tab).text


def test_a_withdrawal_is_confirmed_and_its_version_cannot_be_released(
    improve_client, admin, project
):
    improve_client.create_wrong_correction()
    suggestion = improve_client.create_suggestion()
    path, version = f"/suggested-changes/{suggestion['id']}", suggestion["version"]
    confirmation = read_form(admin.web.post(path, {"do": "withdraw"}), "confirmed")
    assert assert_ok(admin.get(f"/v1{path}"))["status"] == "open"
    admin.web.post(path, confirmation)

    assert_error(pin_version(admin, project, version), 409, "suggested-change-not-open")
    response = admin.post(f"{AGENT_PATH}/deploy", {"version": version})
    assert_error(response, 409, "suggested-change-not-open")
    assert Agent.objects.get().running_version == AGENT["version"]
    versions_page = admin.web.get(improve_client.tab.replace("suggested-changes", "pins")).text
    assert "Withdrawn</span>" in versions_page and f"Pin {version}" not in versions_page

"""What console.js does on every page: history, repeated activation and proxy errors."""

import pytest
from playwright.sync_api import expect

from tests.support.corrections import create_correction, list_corrections


@pytest.fixture
def to_fix_url(project):
    return f"/projects/{project.id}/corrections?tab=to-fix"


def open_row_dialog(page, label):
    page.get_by_label("Actions", exact=True).first.click()
    page.get_by_role("link", name=label).click()
    expect(page.get_by_role("dialog")).to_be_visible()


def intercept_requests(page, pattern, method):
    """Return the list that collects matching requests, which stay pending until continued."""
    routes = []
    page.route(
        pattern,
        lambda route: routes.append(route) if route.request.method == method else route.fallback(),
    )
    return routes


def test_dialogs_change_neither_the_url_nor_the_history(
    browse, admin, make_run, project, to_fix_url
):
    run = make_run()
    correction = create_correction(admin, run)
    page = browse(admin, to_fix_url)
    for url, label in (
        (to_fix_url, "Won't fix…"),
        (f"/corrections/{correction['id']}", "Being fixed…"),
        (f"/runs/{run.id}/corrections", "Hand it to someone else…"),
        (f"/projects/{project.id}/corrections?tab=who-corrects", "New group"),
    ):
        page.goto(url)
        before = page.evaluate("[location.href, history.length]")
        if url == to_fix_url:
            page.get_by_label("Actions", exact=True).click()
        page.get_by_role("link", name=label).click()
        expect(page.get_by_role("dialog")).to_be_visible()
        assert page.evaluate("[location.href, history.length]") == before


def test_second_click_does_not_reach_the_element_that_moved_under_the_pointer(
    browse, admin, make_run, to_fix_url
):
    for _ in range(2):
        create_correction(admin, make_run())
    page = browse(admin, to_fix_url)
    open_row_dialog(page, "Remove…")
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    checkbox = page.locator("[form=selection]")
    expect(checkbox).to_have_count(1)
    checkbox.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(checkbox).not_to_be_checked()
    checkbox.click()
    expect(checkbox).to_be_checked()
    assert len(list_corrections(admin)) == 1


def test_repeated_enter_on_a_slow_network_loads_a_dialog_once(browse, admin, make_run):
    page = browse(admin, f"/corrections/{create_correction(admin, make_run())['id']}")
    routes = intercept_requests(page, "**/corrections/act?*", "GET")
    for label in ("Won't fix…", "Won't fix…", "Being fixed…"):
        page.get_by_role("link", name=label).press("Enter")
    page.evaluate("fetch('/health')")
    routes[0].continue_()
    page.get_by_label("Reason").fill("As designed")
    assert len(routes) == 1


def test_form_without_htmx_is_submitted_once(browse, admin, to_fix_url):
    page = browse(admin, to_fix_url)
    prevented = page.evaluate("""() => {
        const form = document.querySelector("[data-sign-out]");
        const submit = () => form.dispatchEvent(new SubmitEvent("submit", {bubbles: true, cancelable: true}));
        return [!submit(), !submit()];
    }""")  # noqa: E501
    assert prevented == [False, True]


def test_proxy_error_has_no_status_code_and_the_form_can_be_resubmitted(
    browse, admin, make_run, to_fix_url
):
    create_correction(admin, make_run())
    page = browse(admin, to_fix_url)
    open_row_dialog(page, "Won't fix…")
    page.route("**/corrections/act", lambda route: route.fulfill(status=502), times=1)
    page.get_by_label("Reason").fill("As designed")
    page.get_by_role("button", name="Set to won't fix").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("is not available")
    page.get_by_role("button", name="Set to won't fix").click()
    expect(page.get_by_text("Nothing to fix")).to_be_visible()

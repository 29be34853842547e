"""Agents and versions whose names a URL would treat as relative paths."""

from hypothesis import example, given
from hypothesis import strategies as st
from playwright.sync_api import expect

from corrections.test_set.converters import SubjectIdConverter
from kindgi_console.client import Kindgi

NAMES = ["..", ".", "a/../b", "~.."]


@given(st.text(".~/a", min_size=1, max_size=8))
@example("..")
def test_an_escaped_id_has_no_dot_segment_and_round_trips(name):
    converter = SubjectIdConverter()
    escaped = converter.to_url(name)
    assert not {".", ".."} & set(escaped.split("/"))
    assert converter.to_python(escaped) == name


def test_the_consoles_links_and_redirects_work(browse, admin, make_run, project):
    for name in NAMES:
        make_run(agent={"id": name, "version": ".."})
    page = browse(admin, "/health")
    for name in NAMES:
        page.goto(f"/projects/{project.id}/agents")
        page.get_by_role("link", name=name, exact=True).click()
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("status")).to_have_text("The owner is saved.")
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        page.locator("#tab-pins").click()
        page.get_by_role("link", name="Pin ..").click()
        page.get_by_role("button", name="Pin ..").click()
        expect(page.get_by_role("status")).to_contain_text(".. is pinned")


def test_the_client_reaches_them(server, admin, make_run, project):
    with Kindgi(server, token=admin.secret) as client:
        for name in NAMES:
            make_run(agent={"id": name, "version": name})
            assert client.agents.get(name)["id"] == name
            assert client.agents.get(name, version=name)["version"] == name
            client.agents.pin(name, name, project_id=project.id)
            assert client.agents.pinned(name)["via"] == "pinned"

from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.runs import build_ranked_record


def test_runs_page_filters_by_flow_and_its_version(browse, viewer, project, make_run):
    make_run()
    for name, version in [("match", "1"), ("match", "2"), ("rank", "3")]:
        make_run(build_ranked_record(agent=None, flow={"id": name, "version": version}))
    page = browse(viewer, f"/projects/{project.id}/runs")
    rows = page.locator("#results tbody tr")
    page.get_by_label("Agent or flow").select_option("match")
    expect(rows).to_have_count(2)
    expect(page.locator("#version option")).to_have_text(["All versions", "1", "2"])
    page.get_by_label("Version", exact=True).select_option("2")
    expect(rows).to_have_count(1)
    assert_accessible(page)

import subprocess
from shutil import which

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from kindgi_console.core import jsonvalue
from kindgi_console.runs.models import Run
from tests.support.browser import assert_accessible
from tests.support.dependencies import require_dependency
from tests.support.runs import build_chat_record, build_ranked_record

DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  for (const type of ["dragover", "drop"]) {
    document.dispatchEvent(new DragEvent(type, { dataTransfer, cancelable: true }));
  }
}"""


def get_runs_path(project):
    return f"/projects/{project.id}/runs"


def build_json_lines(*questions):
    return "\n".join(jsonvalue.dumps(build_chat_record(question=q, agent=None)) for q in questions)


def test_the_page_costs_the_same_for_5_rows_and_50(viewer, project, make_run):
    counts, web = [], viewer.web
    for more in (5, 46):
        for _ in range(more):
            make_run()
        with CaptureQueriesContext(connection) as queries:
            response = web.get(get_runs_path(project))
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert response.text.count('href="/runs/') == 50
    assert "Next page" in response.text


def test_users_text_stays_text_and_examples_are_marked(viewer, project, make_run):
    make_run(build_chat_record(question="<script>x</script>"), metadata={"example": True})
    make_run(agent={"id": "<b>"}, metadata={"example": "no"})
    html = viewer.web.get(get_runs_path(project)).text
    assert "&lt;script&gt;x" in html
    assert "<b>" not in html
    assert html.count(">Example<") == 1


def test_only_those_who_may_send_runs_import(viewer, non_member, project):
    assert "Import a file" not in viewer.web.get(get_runs_path(project)).text
    upload = SimpleUploadedFile("runs.jsonl", build_json_lines("Hello").encode())
    assert (
        viewer.web.post(get_runs_path(project), {"file": upload, "agentId": "a"}).status_code == 403
    )
    assert non_member.web.get(get_runs_path(project)).status_code == 403
    assert non_member.web.get(get_runs_path(project) + "/first").status_code == 403


def test_importing_works_as_a_plain_form(expert, project):
    missing = expert.web.post(get_runs_path(project), {"agentId": "kept.agent"})
    assert missing.status_code == 400
    assert 'value="kept.agent"' in missing.text
    upload = SimpleUploadedFile("runs.jsonl", (build_json_lines("Hello") + "\n{oops").encode())
    html = expert.web.post(get_runs_path(project), {"file": upload, "agentId": "a"}).text
    assert "1 run imported, 1 not imported" in html
    assert "Line 2" in html
    assert f"/runs/{Run.objects.get().id}" in html


def test_a_dropped_file_is_imported_and_its_bad_lines_are_listed(browse, expert, project):
    page = browse(expert, get_runs_path(project))
    page.evaluate(DROP, ["runs.jsonl", build_json_lines("First", "Second") + "\n[1]"])
    report = page.locator("#import-report")
    expect(report).to_contain_text("Lines 1, 2 agent: Name the agent")
    page.get_by_label("Agent, if the file names none").fill("acme.support")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(report).to_contain_text("2 runs imported, 1 not imported")
    expect(report).to_contain_text("Line 3 A run must be a JSON object.")
    expect(page.locator("td.col-question")).to_have_text(["Second", "First"])
    assert_accessible(page)


def test_an_empty_project_shows_a_command_that_works_and_notices_its_run(browse, expert, project):
    require_dependency(which("curl") and which("sh"), "curl is not installed")
    page = browse(expert, get_runs_path(project), viewport={"width": 390, "height": 800})
    assert_accessible(page)
    script = f"KINDGI_API_TOKEN='{expert.secret}'\n" + page.locator("#by-curl").text_content()
    subprocess.run(["sh", "-c", script], check=True, capture_output=True)
    expect(page.get_by_role("link", name="Where is my order?")).to_be_visible()
    assert_accessible(page)


def test_search_and_filters_narrow_the_list_and_back_undoes_them(browse, viewer, project, make_run):
    make_run(build_chat_record(question="返金不可ですか"), status="failed")
    make_run(agent={"id": "acme.refunds", "version": "2.0.0"})
    make_run(build_ranked_record())
    page = browse(viewer, get_runs_path(project))
    rows = page.locator("td.col-question")
    page.get_by_label("Search runs").press_sequentially("金不可")
    expect(rows).to_have_text(["返金不可ですか"])
    expect(page.get_by_label("Search runs")).to_be_focused()
    page.get_by_label("Search runs").clear()
    expect(rows).to_have_count(3)
    page.get_by_label("Version", exact=True).select_option("2.0.0")
    expect(rows).to_have_text(["I'd like a refund for A-1042"])
    page.get_by_label("Agent", exact=True).select_option("acme.search")
    expect(rows).to_have_text(["How do I return a gift?"])
    page.reload()
    page.get_by_label("Status").select_option("failed")
    expect(page.get_by_text("No runs match")).to_be_visible()
    page.go_back()
    expect(rows).to_have_text(["How do I return a gift?"])
    expect(page.get_by_label("Status")).to_have_value("")

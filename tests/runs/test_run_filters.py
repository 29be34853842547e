import random
import uuid

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from kindgi_console.pages.runs import run_list
from kindgi_console.workflows import run_search
from tests.support.actors import assert_error, assert_ok
from tests.support.browser import assert_accessible
from tests.support.corrections import create_correction
from tests.support.runs import build_chat_record


@pytest.fixture
def add_run(make_run):
    def create_run(question, day, tool="lookup", result="ok", **fields):
        record = build_chat_record([(tool, {})], question)
        record["messages"][2]["content"] = result
        return make_run(record, createdAt=f"2026-01-{day:02}", **fields)

    return create_run


@pytest.fixture
def sample_runs(add_run, expert, other_project):
    add_run("Hello", 1, id="chat/1")
    create_correction(expert, add_run("Yes please", 3, "refund", conversationId="chat/1"))
    add_run("Book it", 2, "refund_all", "Error: no seats")
    add_run("Other project", 4, conversationId="chat/1", project=other_project)


def list_questions(actor, **query):
    return [run["question"] for run in assert_ok(actor.get("/v1/runs", **query))["data"]]


def get_page(actor, project, **query):
    return actor.web.get(f"/projects/{project.id}/runs", query)


def list_conversations(actor, project, **query):
    summaries, cursor = [], ""
    while True:
        context = get_page(actor, project, group="conversation", cursor=cursor, **query).context
        summaries += context["table"].data
        if not (cursor := context["next_cursor"]):
            return summaries


@pytest.mark.usefixtures("sample_runs")
@pytest.mark.parametrize("max_sorted_corrections", [0, 2000])
def test_api_filters_combine(viewer, monkeypatch, max_sorted_corrections):
    monkeypatch.setattr(run_search, "MAX_SORTED_CORRECTIONS", max_sorted_corrections)
    assert list_questions(viewer, tool="refund") == ["Yes please"]
    for tool in ("Refund", "ref%", ",", '"'):
        assert list_questions(viewer, tool=tool) == []
    assert list_questions(viewer, toolFailed="true") == ["Book it"]
    assert list_questions(viewer, corrected="true", q="please") == ["Yes please"]
    assert list_questions(viewer, corrected="false", toolFailed="false") == ["Hello"]
    assert_error(viewer.get("/v1/runs", corrected="maybe"), 400, "bad-input")


@pytest.mark.usefixtures("sample_runs")
def test_conversation_id_is_text_or_uuid_in_readable_projects(viewer, admin):
    assert list_questions(viewer, conversationId="chat/1") == ["Yes please", "Hello"]
    runs = assert_ok(admin.get("/v1/runs", conversationId="chat/1"))["data"]
    assert [run["question"] for run in runs] == ["Other project", "Yes please", "Hello"]
    other_id, own_id = (run["agent"]["conversationId"] for run in runs[:2])
    assert list_questions(viewer, conversationId=other_id) == []
    assert len(list_questions(viewer, conversationId=own_id.upper())) == 2


@pytest.mark.usefixtures("sample_runs")
def test_conversation_row_summarizes_all_its_runs(viewer, project, make_run):
    messages = build_chat_record()["messages"] * 2
    make_run(messages=messages, conversationId="chat/1", createdAt="2026-01-05")
    [summary] = list_conversations(viewer, project, q="please")
    assert (summary["question"], summary["total_turn_count"]) == ("Hello", 4)
    assert (summary["correction_count"], summary["last_activity_at"].day) == (1, 5)
    [uncorrected] = list_conversations(viewer, project, corrected="false")
    assert uncorrected["question"] == "Book it"


def test_pages_list_each_matching_conversation_once(viewer, project, add_run, monkeypatch):
    monkeypatch.setattr(run_list, "PAGE_SIZE", 3)
    generator, keys = random.Random(1), [str(uuid.uuid4()) for _ in range(9)]
    runs = []
    for index in generator.sample(range(30), 30):
        # A run's own id may be its conversation's id, and that run need not be the first.
        ids = {"id": keys[index]} if index < 5 else {"conversationId": generator.choice(keys)}
        question, result = generator.choice(["red", "blue"]), "ok" if index % 6 else "Error"
        runs.append(add_run(question, generator.randint(1, 4), result=result, **ids))
    runs.sort(key=lambda run: (run.created_at, run.row), reverse=True)
    failed_keys = {run.effective_conversation_id for run in runs if run.tool_failed}
    for query, is_match in [
        ({}, lambda run: True),
        ({"q": "blue"}, lambda run: run.question == "blue"),
        ({"from": "2026-01-02", "to": "2026-01-03"}, lambda run: run.created_at.day in (2, 3)),
        ({"toolFailed": "true"}, lambda run: run.tool_failed),
        ({"toolFailed": "false"}, lambda run: run.effective_conversation_id not in failed_keys),
    ]:
        expected = dict.fromkeys(run.effective_conversation_id for run in filter(is_match, runs))
        assert [row["key"] for row in list_conversations(viewer, project, **query)] == [*expected]


def test_grouped_page_query_count_is_constant(viewer, project, add_run):
    counts, web = [], viewer.web
    for conversation_count in (2, 10):
        for index in range(conversation_count):
            add_run("Hello", 1, conversationId=f"chat-{index}")
        with CaptureQueriesContext(connection) as queries:
            web.get(f"/projects/{project.id}/runs?group=conversation")
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.usefixtures("sample_runs")
def test_invalid_filters_are_named_and_the_others_are_kept(viewer, project):
    response = get_page(viewer, project, q="kept", to="soon", corrected="x", status="a,b")
    assert response.status_code == 400
    for text in ("To: Use a date", "Corrections: Use true or false", "status: Use", 'value="kept"'):
        assert text in response.text


@pytest.mark.usefixtures("sample_runs")
def test_filters_survive_reload_and_back(browse, viewer, project):
    page = browse(viewer, f"/projects/{project.id}/runs")
    rows = page.locator("td.col-question")
    page.get_by_label("Group by conversation").check()
    expect(rows).to_have_text(["Hello", "Book it"])
    page.get_by_text("More filters").click()
    page.get_by_label("Failed calls").select_option("true")
    expect(rows).to_have_text(["Book it"])
    expect(page.locator("#filter-count")).to_have_text("1")
    assert_accessible(page)
    page.get_by_label("From", exact=True).fill("2026-01-03")
    expect(page.get_by_text("No conversations match")).to_be_visible()
    page.get_by_label("To", exact=True).fill("2026-01-01")
    expect(page.locator("#results")).to_contain_text("To: Use 2026-01-03")
    page.reload()
    expect(page.get_by_label("To", exact=True)).to_have_value("2026-01-01")
    page.go_back()
    expect(page.get_by_text("No conversations match")).to_be_visible()
    expect(page.get_by_label("To", exact=True)).to_have_value("")
    expect(page.get_by_label("Failed calls")).to_have_value("true")
    expect(page.get_by_label("Group by conversation")).to_be_checked()


@pytest.mark.usefixtures("sample_runs")
def test_cli_filters_runs_and_erases_a_conversation(cli, project):
    def list_cli_questions(options):
        page = cli(f"runs list --project {project.id} {options}")
        return [run.get("question", "") for run in page["data"]]

    assert list_cli_questions("--conversation chat/1 --not-corrected") == ["Hello"]
    assert list_cli_questions("--no-tool-failed --tool refund --corrected") == ["Yes please"]
    assert list_cli_questions("--tool-failed") == ["Book it"]
    cli.run(f"runs erase-conversation chat/1 --project {project.id}", code=2)
    cli(f"runs erase-conversation chat/1 --project {project.id} --yes")
    assert list_cli_questions("") == ["", "Book it", ""]

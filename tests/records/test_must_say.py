"""Phrases that a new answer must contain."""

import csv
import io

import pytest
from playwright.sync_api import expect

from kindgi_console.core import jsonvalue
from tests.records.test_editor_fields import Editor
from tests.support.browser import assert_accessible
from tests.support.corrections import create_correction, list_corrections, post_correction
from tests.support.editor_page import open_editor, save_form
from tests.support.runs import AGENT, build_chat_record

PHRASES = ["30 days", "store credit"]
SENTENCE = "Must say “30 days” and “store credit”."


def test_phrases_alone_explain_a_wrong_answer_and_are_searched(expert, make_run):
    saved = create_correction(
        expert, make_run(), answer="wrong", mustSay=[" 30\n days", "30 DAYS", "Zloty"]
    )
    assert (saved["mustSay"], saved["status"]) == (["30 days", "Zloty"], "open")
    assert list_corrections(expert, q="zloty") == [saved]
    assert "Must say “30 days” and “Zloty”." in expert.web.get(f"/corrections/{saved['id']}").text


@pytest.mark.parametrize(
    ("answer", "phrases", "message"),
    [
        ("right", PHRASES, "only with a wrong answer"),
        ("wrong", list("abcdefghijk"), "at most 10 phrases, not 11"),
        ("wrong", ["a", " "], "Phrase 2 is blank"),
        ("wrong", ["a" * 201], "longer than 200"),
        ("wrong", "30 days", "mustSay"),
    ],
)
def test_invalid_phrases_are_rejected(expert, make_run, answer, phrases, message):
    response = post_correction(expert, make_run(), answer=answer, mustSay=phrases)
    assert response.status_code == 400
    assert message in response.text


def test_every_export_has_the_phrases(expert, project, make_run):
    create_correction(expert, make_run(), answer="wrong", mustSay=PHRASES)

    def download_export(name):
        return expert.get("/v1/corrections/export", agentId=AGENT["id"], format=name).getvalue()

    assert jsonvalue.load_stored(download_export("jsonl").decode())["mustSay"] == PHRASES
    [row] = csv.DictReader(io.StringIO(download_export("csv").decode()))
    assert (len(row), row["why"]) == (18, SENTENCE)
    sheet = expert.web.get(f"/projects/{project.id}/corrections/export").getvalue()
    [row] = csv.DictReader(io.StringIO(sheet.decode()))
    assert (row["mustSay"].splitlines(), row["checks"]) == (PHRASES, SENTENCE)


def test_the_form_works_without_javascript(expert, make_run):
    run = make_run()
    editor = Editor(expert, run)
    editor.press("save", answer="wrong", mustSay="\r\n".join("abcdefghijk"))
    assert (editor.status, list_corrections(expert)) == (400, [])
    editor.press("save", mustSay="30 days\r\n\r\nstore credit\r\n")
    [saved] = list_corrections(expert)
    assert saved["mustSay"] == PHRASES
    Editor(expert, run).press("save")
    assert list_corrections(expert) == [saved]
    Editor(expert, run).press("save", answer="right")
    assert "mustSay" not in list_corrections(expert)[0]


def test_the_form_previews_warns_and_keeps_a_draft(browse, expert, make_run):
    page = open_editor(browse, expert, make_run(build_chat_record(answer="You have 30  Days.")))
    checks, field = page.locator("#checks"), page.get_by_label("Phrases a new answer")
    page.keyboard.press("n")
    field.fill("30 days")
    expect(checks).to_contain_text("already contains every phrase")
    field.fill("\n".join(PHRASES))
    expect(checks).to_have_text(SENTENCE)
    page.reload()
    expect(field).to_have_value("\n".join(PHRASES))
    assert_accessible(page)
    page.locator(".answer-mark .yes").click()
    expect(checks).not_to_contain_text("Must say")
    page.locator(".answer-mark .no").click()
    expect(checks).to_have_text(SENTENCE)
    save_form(page)
    assert list_corrections(expert)[0]["mustSay"] == PHRASES

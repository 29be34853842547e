"""Text, numbers and times that are easy to spoil, followed through pages, search and exports."""

from datetime import UTC, datetime
from html import unescape

import pytest
from playwright.sync_api import expect

from corrections.records.models import Correction
from kindgi_console.core import jsonvalue
from tests.records.test_editor_fields import Editor
from tests.records.test_export import download_export, parse_csv, parse_json_lines
from tests.support.actors import assert_ok
from tests.support.corrections import create_correction, list_corrections
from tests.support.runs import build_chat_record, build_ranked_record


def get_to_fix_path(project):
    return f"/projects/{project.id}/corrections"


@pytest.mark.parametrize(
    ("why", "word"),
    [
        ('Late, and "rude"\r\nagain\\', "again\\"),
        ("=1+1", "=1+1"),
        ("この注文は返金不可です", "返金不可"),
        ("قل مرحبا أولا", "مرحبا"),
        ("Falsche Größe", "größe"),
    ],
)
def test_a_reason_is_shown_exported_and_found(expert, project, make_run, why, word):
    create_correction(expert, make_run(), answer="wrong", why="Unrelated")
    made = create_correction(expert, make_run(), answer="wrong", why=why)
    assert list_corrections(expert, q=word) == [made]
    found = expert.web.get(get_to_fix_path(project), {"tab": "to-fix", "q": word}).text
    assert made["id"] in found and "Unrelated" not in found
    page = unescape(expert.web.get(f"/corrections/{made['id']}").text)
    assert all(line in page for line in why.splitlines()) and "'=" not in page
    [record] = parse_csv(download_export(expert, q=word))
    assert (len(record), record["why"]) == (18, f"'{why}" if why.startswith("=") else why)


def test_a_run_with_unstorable_characters_has_its_pages_and_exports(expert, project):
    record = jsonvalue.encode(build_chat_record(question="ODD", answer="ODD"))
    odd = record.replace(b"ODD", b"ref\\u0000und \\ud83d \\ud83d\\ude00")
    [run] = assert_ok(expert.post("/v1/runs/import", odd))["runIds"]
    assert_ok(expert.post("/v1/corrections", {"runId": run, "answer": "wrong", "why": "No"}), 201)
    for path in (
        f"/runs/{run}",
        f"/runs/{run}/corrections",
        f"/projects/{project.id}/runs?q=ref%00und",
        f"{get_to_fix_path(project)}/export?withRuns=true",
    ):
        assert "ref\ufffdund \ufffd 😀" in expert.web.get(path).getvalue().decode(), path


def test_long_numbers_keep_every_digit_from_the_form_to_both_exports(expert, make_run):
    args = {"orderId": 2**53 + 1, "n": 2**64 + 1}
    run = make_run(build_chat_record([("pay", args), ("undo", {})]))
    Editor(expert, run).save(c0="keep", c1="flag")
    written = '[{"tool":"pay","args":{"orderId":9007199254740993,"n":18446744073709551617}}]'
    assert parse_csv(download_export(expert))[0]["shouldCall"] == written
    assert (
        jsonvalue.dumps(parse_json_lines(download_export(expert, format="jsonl"))[0]["shouldCall"])
        == written
    )


def test_no_on_an_item_differs_from_leaving_it_unmarked(browse, expert, make_run):
    page = browse(expert, f"/runs/{make_run(build_ranked_record()).id}/corrections")
    page.locator("[name=item1][value=wrong]").click()
    page.locator("button[value=save]").click()
    expect(page.locator("#saved-as")).to_be_visible()
    assert [(mark["key"], mark["verdict"]) for mark in list_corrections(expert)[0]["items"]] == [
        ("a2", "wrong")
    ]


def test_since_is_midnight_utc_in_any_zone(browse, expert, project, make_run, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    for why, at in (("Earlier", (9, 30, 23, 59, 59)), ("Later", (10, 1, 0, 0, 1))):
        made = create_correction(expert, make_run(), answer="wrong", why=why)
        Correction.objects.filter(id=made["id"]).update(created_at=datetime(2026, *at, tzinfo=UTC))
    assert [row["why"] for row in list_corrections(expert, since="2026-10-01")] == ["Later"]
    address = f"{get_to_fix_path(project)}?tab=to-fix&since=2026-10-01"
    page = browse(expert, address, timezone_id="America/Phoenix")
    expect(page.locator("main")).to_contain_text("Later")
    expect(page.locator("main")).not_to_contain_text("Earlier")

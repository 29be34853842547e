import csv
import io
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corrections.records.export import batches, stream
from corrections.records.export.formats import ApiCsvFormat
from corrections.records.export.stream import stream_export
from corrections.records.models import Correction
from kindgi_console.access.models import AuditEvent
from kindgi_console.core import jsonvalue
from tests.support.actors import assert_error, assert_ok
from tests.support.browser import assert_accessible
from tests.support.corrections_in_bulk import duplicate_correction
from tests.support.runs import build_chat_record, build_ranked_record

EXPORT, AGENT = "/v1/corrections/export", "acme.refunds"
HEADER = (
    b"id,projectId,runId,agentVersion,madeBy,participantId,expert,decisions,shouldCall,mustNotCall,"
    b"answer,shouldSay,why,sortedTo,status,fixedIn,reopenedIn,createdAt\r\n"
)


@pytest.fixture
def correct_run(expert, make_run):
    def save_correction(run=None, by=expert, **said):
        body = {"runId": (run or make_run()).id, "answer": "wrong", "why": "Too late", **said}
        return assert_ok(by.post("/v1/corrections", body), 201)

    return save_correction


def download_export(actor, **query):
    response = actor.get(EXPORT, **{"agentId": AGENT, **query})
    assert response.status_code == 200
    return response.getvalue()


def parse_csv(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline=""), strict=True))


def parse_json_lines(data):
    return [jsonvalue.loads(line) for line in data.splitlines()]


def get_export_events():
    return list(AuditEvent.objects.filter(kind__startswith="corrections-export").order_by("row"))


@pytest.mark.parametrize(
    ("format", "content_type", "empty"),
    [
        ("csv", "text/csv; charset=utf-8; header=present", HEADER),
        ("jsonl", "application/jsonl; charset=utf-8", b""),
    ],
)
def test_export_is_an_attachment_even_when_empty(viewer, format, content_type, empty):
    response = viewer.get(EXPORT, agentId=AGENT, format=format)
    assert response["Content-Type"] == content_type
    assert response["Content-Disposition"] == f'attachment; filename="corrections.{format}"'
    assert response.getvalue() == empty


def test_json_lines_are_the_lists_rows_byte_for_byte(admin, correct_run):
    restricted = {"principalKinds": ["user"]}
    group = {"name": "Desk", "weight": 2, "scope": {"kind": "tenant"}, "assertableBy": restricted}
    group_id = assert_ok(admin.post("/v1/corrector-groups", group), 201)["id"]
    everything = correct_run(
        decisions="wrong",
        shouldCall=[{"tool": "credit", "args": {"n": 18446744073709551617, "é": False}}],
        mustNotCall=["refund"],
        mustNotCallWith=[{"tool": "credit", "args": {"n": 1}}],
        noOtherCalls=["credit"],
        shouldSay="No\nrefund\u2028",
        items=[{"key": "a", "verdict": "wrong"}],
        correctorGroupId=group_id,
        participantId="p-1",
    )
    assert_ok(
        admin.patch(f"/v1/corrections/{everything['id']}", {"status": "wont-fix", "reason": "No"})
    )
    link = {"status": "being-fixed", "link": "https://code.example/1"}
    assert_ok(admin.patch(f"/v1/corrections/{correct_run()['id']}", link))
    assert_ok(admin.post(f"/v1/corrections/{correct_run()['id']}/remove"))
    correct_run(answer="right")
    status = "not-fixed,fixed,wont-fix,removed"

    data = download_export(admin, format="jsonl", status=status)

    page = admin.get("/v1/corrections", status=status).content
    assert page == b'{"data":[%s],"hasMore":false}' % data.rstrip(b"\n").replace(b"\n", b",")
    assert len(parse_json_lines(data)) == 4
    assert b'{"n":18446744073709551617,' in data


def test_csv_has_each_column(expert, viewer, correct_run):
    calls = [{"tool": "credit", "args": {"orderId": 9007199254740993, "note": "Größe"}}]
    made = correct_run(decisions="wrong", shouldCall=calls, mustNotCall=["refund"], shouldSay="No")
    at = {"how": "pin", "at": made["createdAt"]}
    Correction.objects.update(fixed_in={"version": "2", **at}, reopened_in={"version": "-3", **at})
    assert parse_csv(download_export(viewer)) == [
        {
            **{name: made[name] for name in ("id", "projectId", "runId", "createdAt")},
            "agentVersion": "1.0.0",
            "madeBy": f"user:{expert.user.id}",
            "participantId": "",
            "expert": "false",
            "decisions": "wrong",
            "shouldCall": '[{"tool":"credit","args":{"orderId":9007199254740993,"note":"Größe"}}]',
            "mustNotCall": '["refund"]',
            "answer": "wrong",
            "shouldSay": "No",
            "why": "Too late",
            "sortedTo": "owner",
            "status": "with-owner",
            "fixedIn": "2",
            "reopenedIn": "'-3",
        }
    ]


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t", "\r"])
def test_a_formula_is_guarded_in_csv_only(viewer, correct_run, make_run, start):
    text = f"{start}1+1"
    run = make_run(agent={"id": AGENT, "version": "=1"})
    correct_run(run, why=text, shouldSay=text, participantId=text)
    [record], [line] = (
        parse_csv(download_export(viewer)),
        parse_json_lines(download_export(viewer, format="jsonl")),
    )
    assert record["agentVersion"] == "'=1"
    for name in ("why", "shouldSay", "participantId"):
        assert (record[name], line[name]) == (f"'{text}", text)


def test_any_text_comes_back_from_both_formats(viewer, correct_run, make_run):
    run = make_run()
    pieces = [",", '"', "\r\n", "\r", "\n", "\\", ";", " ", "返金不可", "مرحبا", "Größe", "🙂"]

    @settings(max_examples=25)
    @given(st.lists(st.sampled_from(pieces), max_size=8).map("".join))
    def assert_export(text):
        correct_run(run, why=f"x{text}")
        [record], [line] = (
            parse_csv(download_export(viewer)),
            parse_json_lines(download_export(viewer, format="jsonl")),
        )
        assert len(record) == 18
        assert record["why"] == line["why"] == f"x{text}"

    assert_export()


def test_unstorable_characters_export_as_replacements(expert, make_run):
    body = rf'{{"runId": "{make_run().id}", "answer": "wrong", "why": "ref\u0000und \ud83d"}}'
    assert_ok(expert.post("/v1/corrections", body), 201)
    assert parse_csv(download_export(expert))[0]["why"] == "ref\ufffdund \ufffd"


def test_equal_times_and_a_save_between_batches_lose_and_repeat_nothing(
    viewer, correct_run, monkeypatch
):
    monkeypatch.setattr(stream, "BATCH_SIZE", 50)
    monkeypatch.setattr(batches, "_CHUNK_SIZE", 20)
    duplicate_correction(Correction.objects.get(id=correct_run()["id"]), 119)
    newest_first = [str(c.id) for c in Correction.objects.order_by("-row")]
    chunks = iter(viewer.get(EXPORT, agentId=AGENT))
    data = next(chunks) + next(chunks)
    correct_run()
    assert [record["id"] for record in parse_csv(data + b"".join(chunks))] == newest_first


def test_a_date_means_midnight_utc(viewer, correct_run, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    before, after = correct_run()["id"], correct_run()["id"]
    Correction.objects.filter(id=before).update(
        created_at=datetime(2026, 9, 30, 23, 59, 59, 0, UTC)
    )
    Correction.objects.filter(id=after).update(created_at=datetime(2026, 10, 1, 0, 0, 1, 0, UTC))
    [late] = parse_csv(download_export(viewer, since="2026-10-01"))
    assert (late["id"], late["createdAt"]) == (after, "2026-10-01T00:00:01.000Z")
    assert [record["id"] for record in parse_csv(download_export(viewer, until="2026-10-01"))] == [
        before
    ]


def test_replaced_removed_and_unreadable_ones_are_left_out(
    admin, viewer, correct_run, make_run, other_project
):
    run = make_run()
    correct_run(run)
    live = correct_run(run)["id"]
    assert_ok(admin.post(f"/v1/corrections/{correct_run()['id']}/remove"))
    elsewhere = correct_run(make_run(project=other_project), by=admin)["id"]
    correct_run(make_run(build_ranked_record()))
    assert [record["id"] for record in parse_csv(download_export(viewer))] == [live]
    assert [record["id"] for record in parse_csv(download_export(admin))] == [elsewhere, live]


def test_a_flow_is_exported_by_its_id(viewer, correct_run, make_run):
    made = correct_run(
        make_run({"flow": {"id": "triage", "version": "1"}, "input": 1, "output": 2})
    )
    assert parse_json_lines(
        download_export(viewer, agentId="", flowId="triage", format="jsonl")
    ) == [made]


@pytest.mark.parametrize(
    ("name", "value"),
    [("agentId", ""), ("limit", "5"), ("cursor", "x"), ("format", "xls"), ("since", "today")],
)
def test_a_bad_query_is_rejected_by_name_and_not_audited(viewer, name, value):
    response = viewer.get(EXPORT, **{"agentId": AGENT, name: value})
    assert assert_error(response, 400, "bad-input")["message"].startswith(name)
    assert not get_export_events()


def test_exporting_needs_the_right_to_read(app, non_member, project):
    assert_error(app.get(EXPORT, agentId=AGENT), 403, "permission-denied")
    scope = {"scopeKind": "project", "scopeId": project.id}
    assert_error(non_member.get(EXPORT, agentId=AGENT, **scope), 403, "permission-denied")
    assert non_member.web.get(f"/projects/{project.id}/corrections/export").status_code == 403


def test_the_projects_audit_log_has_who_what_and_how_many(viewer, correct_run, project):
    correct_run(), correct_run()
    download_export(viewer, status="open", since="2020-01-01")
    started, ended = get_export_events()
    assert (started.kind, ended.kind) == ("corrections-export-started", "corrections-exported")
    assert (ended.actor, ended.project, ended.outcome) == (
        viewer.caller.actor_id,
        project,
        "completed",
    )
    assert ended.details == started.details | {"rows": 2}
    filters = {"agentId": AGENT, "status": ["open"], "since": "2020-01-01T00:00:00.000Z"}
    assert started.details["filters"] == filters


def test_leaving_before_the_first_byte_is_audited(transactional_db, viewer, correct_run):
    correct_run()
    stream_export(
        caller=viewer.caller, filters=stream.CorrectionFilters(), format=ApiCsvFormat()
    ).close()
    assert (get_export_events()[1].outcome, get_export_events()[1].details["rows"]) == (
        "interrupted",
        0,
    )


def test_the_console_exports_what_its_filters_show(viewer, correct_run, make_run, project):
    correct_run(answer="right")
    refund, search = correct_run(why="Größe"), correct_run(make_run(build_ranked_record()))

    def download_file(**query):
        return viewer.web.get(f"/projects/{project.id}/corrections/export", query).getvalue()

    assert parse_json_lines(download_file(format="jsonl")) == [search, refund]
    assert parse_json_lines(download_file(format="jsonl", q="größe")) == [refund]
    assert parse_json_lines(download_file(format="jsonl", agentId="acme.search")) == [search]
    assert download_file(format="excel") == b"\xef\xbb\xbf" + download_file(format="csv")


def test_the_console_can_add_each_runs_question_and_answer(viewer, correct_run, make_run, project):
    question = "=" + "Why? " * 100
    answer = "See data:image/png;base64,AAAA " + "x" * 40_000
    correct_run(make_run(build_chat_record(question=question, answer=answer)))
    correct_run(make_run(build_ranked_record(titles=["Gifts"])))
    address = f"/projects/{project.id}/corrections/export?withRuns=on"
    search, refund = parse_csv(viewer.web.get(address).getvalue())
    assert search["runAnswer"] == '{"articles":[{"id":"a1","title":"Gifts"}]}'
    assert (refund["agentId"], refund["runQuestion"]) == (AGENT, f"'{question}")
    assert refund["runAnswer"].startswith("See (a file) xx")
    assert len(refund["runAnswer"]) == 32_000
    assert (
        parse_json_lines(viewer.web.get(f"{address}&format=jsonl").getvalue())[1]["runQuestion"]
        == question
    )
    assert all(event.details["withRuns"] for event in get_export_events())


def test_the_export_menu_follows_the_filters(browse, viewer, correct_run, project):
    correct_run(why="Late parcel"), correct_run(why="Wrong size")
    page = browse(viewer, f"/projects/{project.id}/corrections?tab=to-fix")
    page.get_by_label("Search corrections").fill("parcel")
    page.get_by_text("Wrong size").wait_for(state="detached")
    page.get_by_text("Export", exact=True).click()
    page.get_by_label("Add each run's question and answer").check()
    assert_accessible(page)
    with page.expect_download() as download_file:
        page.get_by_role("button", name="CSV for Excel").click()
    assert download_file.value.suggested_filename == "corrections.csv"
    [record] = parse_csv(Path(download_file.value.path()).read_bytes())
    assert (record["why"], record["runAnswer"]) == ("Late parcel", "I've refunded $25.")

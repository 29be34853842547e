from datetime import timedelta

import pytest
from django.db import connection

from kindgi_console.core import clock, jobs
from kindgi_console.core.search import indexing
from kindgi_console.runs.models import Run, RunContent
from kindgi_console.workflows import retention
from tests.expert_queue.queue_calls import QueueClient
from tests.support.actors import assert_error, assert_ok
from tests.support.browser import assert_accessible
from tests.support.runs import build_chat_record
from tests.support.tables import find_tables_containing
from tests.traces import sending

MARKER = "zqxjkvw"


def format_past_timestamp(days):
    return clock.format_timestamp(clock.now() - timedelta(days=days))


def set_retention_days(project, days):
    project.run_retention_days = days
    project.save()


def post_correction(actor, run, **fields):
    body = {"runId": str(run.id), "answer": "wrong", "why": "Too late.", **fields}
    return actor.post("/v1/corrections", body)


def test_by_default_everything_is_kept(make_run):
    make_run(createdAt=format_past_timestamp(4000))
    jobs.run_due_jobs()
    assert Run.objects.get().content


def test_older_runs_lose_their_content(project, other_project, make_run, expert, monkeypatch):
    monkeypatch.setattr(retention, "BATCH_SIZE", 2)
    record = build_chat_record(
        question=MARKER, createdAt=format_past_timestamp(31), metadata={"customer": MARKER}
    )
    old = [make_run(record) for _ in range(5)]
    kept = {
        make_run(createdAt=format_past_timestamp(29)),
        make_run(createdAt=format_past_timestamp(31), project=other_project),
    }
    set_retention_days(project, 30)
    jobs.run_due_jobs()

    assert set(Run.objects.filter(content_erased_at=None)) == kept
    assert not find_tables_containing(MARKER)
    shown = assert_ok(expert.get(f"/v1/runs/{old[0].id}"))
    assert shown.keys() & {"contentErasedAt", "input", "output"} == {"contentErasedAt"}
    assert_error(post_correction(expert, old[0]), 410, "run-erased")
    assert assert_ok(expert.post("/v1/runs/import", record | {"id": str(old[0].id)}))["erased"] == 1


def test_a_correction_keeps_its_copy_and_only_that(project, make_run, expert):
    run = make_run(id="one", createdAt=format_past_timestamp(31))
    correction = assert_ok(post_correction(expert, run), 201)
    make_run(build_chat_record(question=MARKER), id="one")
    set_retention_days(project, 30)
    jobs.run_due_jobs()

    assert RunContent.objects.get() == run.content
    shown = assert_ok(expert.get(f"/v1/corrections/{correction['id']}"))
    assert (shown["why"], shown["run"]["output"]) == ("Too late.", run.content.transcript.output)
    assert expert.web.get(f"/corrections/{correction['id']}").status_code == 200


def test_an_erased_run_closes_its_queue_item(project, make_run, admin, advance_clock):
    queue = QueueClient(project, admin)
    queue.create_rule(maxOpen=1)
    make_run(createdAt=format_past_timestamp(29))
    set_retention_days(project, 30)
    advance_clock(days=2)
    make_run()
    items = queue.list_items(state="all")["data"]
    assert sorted(item["state"] for item in items) == ["erased", "open"]


def build_private_record(**more):
    calls = [(f"find-{MARKER}", {MARKER: MARKER}, {"name": MARKER})]
    record = build_chat_record(
        calls, f"I am {MARKER}", f"Hi {MARKER}", metadata={"who": MARKER}, **more
    )
    record["messages"].insert(0, {"role": "system", "content": f"The customer is {MARKER}."})
    return record | {"id": f"ticket-{MARKER}", "output": {"orders": [{"id": MARKER}]}}


@pytest.mark.parametrize("after_retention", [False, True])
def test_after_a_privacy_erase_the_text_is_in_no_table(
    project, make_run, admin, expert, after_retention
):
    other = make_run()
    run = make_run(build_private_record(createdAt=format_past_timestamp(31)))
    fields = {
        "why": f"Not {MARKER}",
        "shouldSay": MARKER,
        "decisions": "wrong",
        "shouldCall": [{"tool": "refund", "args": {"who": MARKER}}],
        "items": [{"key": MARKER, "verdict": "wrong"}],
    }
    assert_ok(post_correction(expert, run, **fields), 201)
    correction = assert_ok(post_correction(expert, run, **fields), 201)
    make_run(build_private_record(input=f"Again {MARKER}"))
    indexing.index_pending_rows()
    if after_retention:
        set_retention_days(project, 30)
        jobs.run_due_jobs()
    assert len(find_tables_containing(MARKER)) >= 3

    assert assert_ok(admin.post(f"/v1/runs/{run.id}/erase"))["contentErasedAt"]
    assert not find_tables_containing(MARKER)
    assert assert_ok(expert.get(f"/v1/corrections/{correction['id']}"))["answer"] == "wrong"
    for path in (
        f"/runs/{run.id}",
        f"/runs/{run.id}/corrections",
        f"/corrections/{correction['id']}",
    ):
        assert expert.web.get(path).status_code == 200
    assert assert_ok(expert.post("/v1/runs/import", build_private_record()))["errors"]
    assert not find_tables_containing(MARKER)
    [event] = assert_ok(admin.get("/v1/audit", kind="run-erased"))["data"]
    assert event["details"] == {"runId": str(run.id)}
    assert Run.objects.get(id=other.id).content


def test_the_search_index_keeps_no_fragment_of_the_text(make_run, admin, advance_clock):
    other, run = make_run(), make_run(build_chat_record(question="~|^"))
    indexing.index_pending_rows()
    if connection.vendor == "sqlite":
        assert find_tables_containing("~|^") >= {"runs_run_search_data"}
    assert_ok(admin.post(f"/v1/runs/{run.id}/erase"))
    advance_clock(seconds=5)
    assert not find_tables_containing("~|^")
    assert [found["id"] for found in assert_ok(admin.get("/v1/runs", q="refund"))["data"]] == [
        str(other.id)
    ]


def test_an_erased_trace_loses_its_spans_and_takes_no_more(app, admin):
    top = sending.build_agent_span(MARKER)
    assert_ok(app.post("/v1/traces", sending.build_export_request(top)))
    assert_ok(admin.post(f"/v1/runs/{Run.objects.get().id}/erase"))
    answer = assert_ok(
        app.post(
            "/v1/traces", sending.build_export_request(sending.build_tool_span(top, result=MARKER))
        )
    )
    assert "erased" in answer["partialSuccess"]["errorMessage"]
    assert not find_tables_containing(MARKER)


def test_only_an_admin_erases(make_run, developer, non_member, make_user):
    run = make_run()
    assert_error(developer.post(f"/v1/runs/{run.id}/erase"), 403, "permission-denied")
    assert_error(non_member.post(f"/v1/runs/{run.id}/erase"), 404, "run-not-found")
    assert developer.web.post(f"/runs/{run.id}/erase").status_code == 403
    assert b"/erase" not in developer.web.get(f"/runs/{run.id}").content
    assert Run.objects.get().content
    assert assert_ok(make_user("admin").post(f"/v1/runs/{run.id}/erase"))["contentErasedAt"]


def test_the_erase_button_requires_confirmation(browse, make_run, admin):
    page = browse(admin, f"/runs/{make_run().id}")
    page.get_by_role("link", name="Erase").click()
    assert_accessible(page)
    assert Run.objects.get().content
    page.get_by_role("button", name="Erase this run").click()
    page.get_by_text("The run's text is erased.").wait_for()
    assert Run.objects.get().erased_for_privacy

from concurrent.futures import ThreadPoolExecutor

import httpx
from django.db import connection
from django.test.utils import CaptureQueriesContext

from kindgi_console.core import jsonvalue
from kindgi_console.runs.models import Run
from kindgi_console.runs.traces import services
from kindgi_console.runs.traces.models import StagedSpans
from tests.support.actors import assert_ok
from tests.traces.sending import (
    TRACE,
    build_agent_span,
    build_export_request,
    build_span,
    build_tool_span,
)

ORPHAN = {"parentSpanId": "f" * 16}


def send_spans(actor, *spans):
    return assert_ok(actor.post("/v1/traces", build_export_request(*spans)))


def test_a_trace_waits_for_its_root(app):
    top = build_agent_span()
    send_spans(app, build_tool_span(top))
    send_spans(app, build_tool_span(top, "refund", at=(40, 50)))
    assert not Run.objects.exists()
    send_spans(app, top)
    assert Run.objects.get().tools_called == ["lookup", "refund"]
    assert StagedSpans.objects.count() == 1


def test_without_a_root_it_is_finalized_after_thirty_idle_seconds(app, advance_clock):
    top = build_agent_span(**ORPHAN)
    send_spans(app, build_tool_span(top))
    advance_clock(seconds=20)
    send_spans(app, top)
    advance_clock(seconds=20)
    assert not Run.objects.exists()
    advance_clock(seconds=11)
    assert (Run.objects.get().question, Run.objects.get().call_count) == ("Where is A-1?", 1)


def test_spans_sent_again_change_nothing(app):
    top = build_agent_span()
    send_spans(app, ran := build_tool_span(top), top)
    before = Run.objects.values().get()
    send_spans(app, ran)
    send_spans(app, ran, top)
    assert Run.objects.values().get() == before


def test_a_late_span_updates_the_run_and_a_correction_keeps_its_copy(app, expert):
    send_spans(app, top := build_agent_span())
    run = Run.objects.get()
    body = {"runId": str(run.id), "answer": "wrong", "why": "It never looked."}
    correction = assert_ok(expert.post("/v1/corrections", body), 201)
    send_spans(app, build_tool_span(top))
    assert Run.objects.get().call_count == 1
    copy = assert_ok(expert.get(f"/v1/corrections/{correction['id']}"))["run"]["output"]
    assert copy == run.content.transcript.output


def test_after_a_day_spans_are_cleared_and_a_fragment_does_not_replace_the_run(app, advance_clock):
    top = build_agent_span()
    send_spans(app, top, ran := build_tool_span(top))
    send_spans(app, build_span({"http.method": "GET"}, traceId="cd" * 16))
    advance_clock(hours=23)
    assert StagedSpans.objects.count() == 2
    advance_clock(hours=2)
    assert not StagedSpans.objects.exists()

    assert send_spans(app, top)["partialSuccess"]["rejectedSpans"] == "1"
    send_spans(app, ran)
    advance_clock(seconds=31)
    assert (Run.objects.get().question, Run.objects.get().call_count) == ("Where is A-1?", 1)
    assert send_spans(app, top, ran, build_tool_span(top, "refund", at=(40, 50))) == {}
    assert Run.objects.get().call_count == 2


def test_a_trace_past_the_size_limit_takes_no_more_spans(app, monkeypatch):
    monkeypatch.setattr(services, "MAX_TRACE_SIZE", 100)
    send_spans(app, top := build_agent_span())
    assert "more than" in send_spans(app, build_tool_span(top))["partialSuccess"]["errorMessage"]


def test_a_file_may_list_the_root_a_batch_before_its_children(expert):
    top = build_agent_span()
    assert (
        assert_ok(expert.post("/v1/runs/import", build_export_request(top), more="true"))["runIds"]
        == []
    )
    assert (
        assert_ok(expert.post("/v1/runs/import", build_export_request(build_tool_span(top))))[
            "imported"
        ]
        == 1
    )
    assert Run.objects.get().call_count == 1


def test_the_end_of_a_file_finalizes_its_own_traces_only(app, expert, developer, advance_clock):
    send_spans(app, build_agent_span(traceId="11" * 16, **ORPHAN))
    for actor, trace_id in ((expert, TRACE), (developer, "22" * 16)):
        payload = build_export_request(build_agent_span(traceId=trace_id, **ORPHAN))
        assert_ok(actor.post("/v1/runs/import", payload, more="true", agentId="named"))
    assert assert_ok(expert.post("/v1/runs/import", b""))["imported"] == 1
    assert Run.objects.values_list("trace_id", "subject_id").get() == (TRACE, "named")
    advance_clock(minutes=11)
    assert Run.objects.count() == 3


def test_a_file_takes_number_ids_and_names_its_bad_lines(expert):
    lines = [
        build_export_request(build_agent_span(traceId=255, spanId=7)),
        {"resourceSpans": 3},
        build_export_request(build_agent_span(spanId="?")),
    ]
    result = assert_ok(expert.post("/v1/runs/import", "\n".join(map(jsonvalue.dumps, lines))))
    assert [error["line"] for error in result["errors"]] == [2, 3]
    assert Run.objects.get().trace_id == "ff".zfill(32)


def test_more_traces_in_a_request_cost_no_more_queries(app):
    def count_queries(numbers):
        with CaptureQueriesContext(connection) as queries:
            send_spans(app, *(build_agent_span(traceId=f"{number:032x}") for number in numbers))
        return len(queries)

    count_queries([1])
    # Rows go in by statements of a few fixed sizes, and each of these is one of them.
    assert count_queries(range(10, 15)) == count_queries(range(20, 70))


def test_spans_of_one_trace_sent_at_once_are_all_in_its_run(server, app):
    top = build_agent_span()
    bodies = [
        build_export_request(top, build_tool_span(top, f"tool{at}", at=(at, at + 1)))
        for at in range(16)
    ]
    headers = {"Authorization": f"Bearer {app.secret}"}
    with (
        httpx.Client(base_url=server, headers=headers, timeout=60) as client,
        ThreadPoolExecutor(8) as pool,
    ):
        replies = list(pool.map(lambda body: client.post("/v1/traces", json=body).json(), bodies))
    assert replies == [{}] * 16
    assert Run.objects.get().call_count == 16

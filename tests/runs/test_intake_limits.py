"""Limits on one record, and the cost of runs that arrive in many parts."""

import io
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrections.records.models import Correction
from kindgi_console.core import jsonvalue, record_files
from kindgi_console.runs.ingest import output_builder
from kindgi_console.runs.models import Run, RunContent
from kindgi_console.runs.traces import importer, services
from kindgi_console.runs.traces.models import StagedSpans
from tests.runs.test_importing import get_import_counts, import_records
from tests.support.actors import assert_error, assert_ok
from tests.support.runs import build_chat_record, build_ranked_record
from tests.traces.sending import (
    build_agent_span,
    build_export_request,
    build_span,
    build_tool_span,
    encode_protobuf,
    post_traces,
)

JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.text('a,[{]}"\\'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('k,["'), inner),
)


@pytest.fixture
def low_limit(monkeypatch):
    monkeypatch.setattr(jsonvalue, "MAX_VALUES", 1000)
    monkeypatch.setattr(record_files, "MAX_VALUES", 1000)


def count_parsed_values(value):
    children = value.values() if type(value) is dict else value if type(value) is list else ()
    return 1 + sum(map(count_parsed_values, children))


@given(JSON_VALUES, st.sampled_from([None, 2]))
def test_values_are_counted_exactly_without_parsing(value, indent):
    assert jsonvalue.count_values(json.dumps(value, indent=indent), 10**6) == count_parsed_values(
        value
    )


def test_limit_is_checked_before_values_are_allocated(monkeypatch):
    monkeypatch.setattr(jsonvalue, "MAX_VALUES", 10_000)
    assert len(jsonvalue.loads(json.dumps([{}] * 9_999))) == 9_999
    text = json.dumps([{}] * 500_000)
    tracemalloc.start()
    try:
        with pytest.raises(jsonvalue.TooManyValuesError):
            jsonvalue.loads(text)
        assert tracemalloc.get_traced_memory()[1] < len(text)
    finally:
        tracemalloc.stop()


def test_record_above_the_limit_is_an_error_on_its_line(app, low_limit):
    result = import_records(
        app,
        build_ranked_record(output=[{}] * 1000),
        build_chat_record([("call", {"rows": [0] * 400})] * 3),
        build_chat_record([("call", {}, [0] * 1000)]),
        build_chat_record(question="Commas, in, text, " * 1000),
    )
    assert get_import_counts(result) == (1, 0, 0, 3)
    assert all("more than 1,000 values" in error["message"] for error in result["errors"])


@pytest.mark.parametrize("indent", [None, 1])
def test_splitter_stops_at_a_record_above_the_limit(low_limit, indent):
    record = {"output": [{}] * 3000}
    file = io.BytesIO(json.dumps(record if indent else [record], indent=indent).encode())
    with pytest.raises(record_files.FileTooLargeError, match="line 1 has more than 1,000 values"):
        list(record_files.read_numbered_records(file))


def test_every_json_body_has_the_limit(expert, low_limit):
    error = assert_error(expert.post("/v1/corrections", {"items": [{}] * 1000}), 400, "bad-input")
    assert "more than 1,000 values" in error["message"]


def test_messages_are_limited(app, monkeypatch):
    monkeypatch.setattr(output_builder, "MAX_MESSAGES", 5)
    assert "at most 5 messages" in import_records(app, build_chat_record())["errors"][0]["message"]


def test_otlp_request_above_the_limit_is_rejected_in_both_encodings(app, low_limit):
    large = build_export_request(build_span({f"key{number}": "text" for number in range(600)}))
    for response in (app.post("/v1/traces", large), post_traces(app, encode_protobuf(large))):
        assert response.status_code == 413
        assert b"more than 1,000 values" in response.content
    assert (
        post_traces(
            app, encode_protobuf(build_export_request(build_agent_span(question="*" * 5000)))
        ).status_code
        == 200
    )
    assert Run.objects.count() == 1


def test_json_in_span_attributes_counts_toward_the_limit_of_its_trace(app, low_limit):
    top = build_agent_span()
    calls = [build_tool_span(top, result=[0] * 400) for _ in range(3)]
    response = assert_ok(
        app.post(
            "/v1/traces", build_export_request(top, *calls, build_agent_span(traceId="cd" * 16))
        )
    )
    assert "more than 1,000 values" in response["partialSuccess"]["errorMessage"]
    assert Run.objects.get().trace_id == "cd" * 16


@pytest.mark.parametrize("channel", ["otlp", "file"])
def test_trace_in_many_batches_is_read_in_linear_time(app, advance_clock, monkeypatch, channel):
    span_counts, read_trace = [], services.read_trace
    monkeypatch.setattr(
        services,
        "read_trace",
        lambda id, spans: span_counts.append(len(spans)) or read_trace(id, spans),
    )
    top = build_agent_span()
    for each in [top, *(build_tool_span(top, result="x" * 12_000) for _ in range(60))]:
        if channel == "otlp":
            assert assert_ok(app.post("/v1/traces", build_export_request(each))) == {}
        else:
            import_records(app, build_export_request(each), more="true")
            import_records(app, more="true")
    advance_clock(minutes=11)
    assert Run.objects.get().call_count == 60
    assert sum(span_counts) < 4 * 60
    assert (RunContent.objects.count(), StagedSpans.objects.count()) == (2, 1)


def test_large_trace_file_is_staged_in_parts(app, monkeypatch):
    monkeypatch.setattr(importer, "MAX_BUFFERED_BYTES", 1)
    top = build_agent_span()
    assert get_import_counts(
        import_records(
            app,
            build_export_request(top),
            build_export_request(build_tool_span(top)),
            build_export_request(build_tool_span(top)),
        )
    ) == (1, 0, 0, 0)
    assert Run.objects.get().call_count == 2


def send_growing_run(actor, call_counts):
    for call_count in call_counts:
        import_records(
            actor, build_chat_record([("step", {"n": n}) for n in range(call_count)], id="run")
        )


def test_replaced_content_is_deleted_unless_a_correction_refers_to_it(app, expert, advance_clock):
    send_growing_run(app, [1])
    assert_ok(
        expert.post("/v1/corrections", {"runId": str(Run.objects.get().id), "answer": "right"}), 201
    )
    send_growing_run(app, range(2, 10))
    assert RunContent.objects.count() == 3
    advance_clock(days=2)
    assert sorted(len(content.transcript.calls) for content in RunContent.objects.all()) == [1, 9]


def test_open_form_keeps_its_content_for_thirty_days(app, expert, advance_clock):
    shown = []
    for call_count in (1, 2):
        send_growing_run(app, [call_count])
        run = Run.objects.get()
        assert expert.web.get(path := f"/runs/{run.id}/corrections").status_code == 200
        shown.append(run.content_id)
    send_growing_run(app, range(3, 7))
    advance_clock(days=2)
    assert (
        expert.web.post(path, {"content": shown[0], "answer": "right", "do": "save"}).status_code
        == 302
    )
    assert Correction.objects.get().content_id == shown[0]
    advance_clock(days=30)
    assert not RunContent.objects.filter(pk=shown[1]).exists()

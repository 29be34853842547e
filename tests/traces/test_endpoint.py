import gzip
import tracemalloc

import httpx
import pytest
from django.db import OperationalError
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

from kindgi_console.core import jsonvalue
from kindgi_console.runs.models import Run
from kindgi_console.runs.traces import services
from tests.support.actors import assert_ok
from tests.traces.sending import (
    PROTOBUF,
    TRACE,
    build_agent_span,
    build_export_request,
    build_tool_span,
    encode_protobuf,
    post_traces,
)

JSON = "application/json"
ENCODE = {JSON: jsonvalue.encode, PROTOBUF: encode_protobuf}
both = pytest.mark.parametrize("kind", ENCODE)


def get_status_message(response, status, kind):
    """The message of a google.rpc.Status, which is its field 2."""
    assert (response.status_code, response["Content-Type"]) == (status, kind)
    if kind == JSON:
        return response.json()["message"]
    assert response.content[0] == 2 << 3 | 2
    return service.ExportTracePartialSuccess.FromString(response.content).error_message


@both
@pytest.mark.parametrize("encoding", ["", "gzip"])
def test_a_trace_is_readable_as_soon_as_it_is_answered(app, viewer, kind, encoding):
    body = ENCODE[kind](build_export_request(build_agent_span("ref\0und")))
    response = post_traces(
        app, gzip.compress(body) if encoding else body, kind, content_encoding=encoding
    )
    assert (response.status_code, response["Content-Type"]) == (200, kind)
    assert response.content == (b"{}" if kind == JSON else b"")
    [run] = assert_ok(viewer.get("/v1/runs", include="output"))["data"]
    assert (run["traceId"], run["input"]) == (TRACE, "ref\ufffdund")
    assert (run["agent"]["id"], run["agent"]["version"]) == ("shop", "3")


@both
def test_structured_values_keep_their_types(app, kind):
    top = build_agent_span()
    values = {
        "n": {"intValue": "9007199254740993"},
        "zero": {"intValue": 0},
        "no": {"boolValue": False},
        "note": {"stringValue": ""},
        "list": {"arrayValue": {"values": [{"doubleValue": 0.5}, {"doubleValue": "NaN"}, {}]}},
    }
    ran = build_tool_span(top)
    listed = [{"key": key, "value": value} for key, value in values.items()]
    ran["attributes"][3]["value"] = {"kvlistValue": {"values": listed}}
    post_traces(app, ENCODE[kind](build_export_request(top, ran)), kind)
    assert jsonvalue.dumps(Run.objects.get().content.transcript.calls[0].arguments) == (
        '{"n":9007199254740993,"zero":0,"no":false,"note":"","list":[0.5,null,null]}'
    )


def test_json_takes_upper_case_ids_number_times_and_unknown_fields(app):
    payload = build_agent_span(
        traceId=TRACE.upper(), startTimeUnixNano=1700000000123456789, novel={"a": 1}
    )
    assert (
        post_traces(
            app, jsonvalue.encode(build_export_request(payload)), f"{JSON}; charset=utf-8"
        ).json()
        == {}
    )
    run = Run.objects.get()
    assert (run.trace_id, run.created_at.timestamp()) == (TRACE, 1700000000.123)


@both
def test_an_empty_request_succeeds(app, kind):
    assert post_traces(app, b"", kind).status_code == 200


@both
def test_spans_with_bad_ids_are_counted_and_the_rest_kept(app, kind):
    payload = build_export_request(
        build_agent_span(), build_agent_span(traceId="0" * 32), build_agent_span(spanId="abcd")
    )
    response = post_traces(app, ENCODE[kind](payload), kind)
    if kind == JSON:
        assert response.json()["partialSuccess"]["rejectedSpans"] == "2"
    else:
        answer = service.ExportTraceServiceResponse.FromString(response.content)
        assert answer.partial_success.rejected_spans == 2
    assert Run.objects.count() == 1


@both
def test_errors_are_a_status_in_the_requests_type(app, viewer, kind, monkeypatch):
    good = ENCODE[kind](build_export_request(build_agent_span()))
    assert "Authorization" in get_status_message(post_traces(None, good, kind), 401, kind)
    assert "role" in get_status_message(post_traces(viewer, good, kind), 403, kind)
    assert "is not" in get_status_message(post_traces(app, good[:-9], kind), 400, kind)
    assert "gzip" in get_status_message(
        post_traces(app, good, kind, content_encoding="gzip"), 400, kind
    )
    assert "gzip" in get_status_message(
        post_traces(app, good, kind, content_encoding="br"), 415, kind
    )

    def raise_database_error(*_):
        raise OperationalError

    monkeypatch.setattr(services, "store_batches", raise_database_error)
    assert "Try again" in get_status_message(post_traces(app, good, kind), 503, kind)
    assert not Run.objects.exists()


def test_a_wrong_shape_type_or_method_says_what_is_wrong(app):
    wrong = b'{"resourceSpans": [{"scopeSpans": 3}]}'
    assert "scopeSpans" in get_status_message(post_traces(app, wrong, JSON), 400, JSON)
    assert "Content-Type" in get_status_message(post_traces(app, b"{}", "text/plain"), 415, JSON)
    assert "POST" in get_status_message(app.get("/v1/traces"), 405, JSON)


def test_gzip_that_expands_past_the_limit_is_rejected_without_being_buffered(app):
    post_traces(app, b"")
    body = gzip.compress(bytes(2**20)) * 500
    tracemalloc.start()
    response = post_traces(app, body, content_encoding="gzip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "64 MiB" in get_status_message(response, 413, PROTOBUF)
    assert peak < 16 * 2**20


def test_spans_go_to_the_tokens_project(make_service, app, other_project):
    for sender in (make_service(name="other", project=other_project), app):
        assert_ok(
            sender.post(
                "/v1/traces",
                build_export_request(build_agent_span(f"For {sender.token.project.slug}")),
            )
        )
    assert set(Run.objects.values_list("project__slug", "question")) == {
        ("shop", "For shop"),
        ("elsewhere", "For elsewhere"),
    }


def test_a_chunked_body_is_read(server, app):
    body = encode_protobuf(build_export_request(build_agent_span()))
    headers = {"Authorization": f"Bearer {app.secret}", "Content-Type": PROTOBUF}
    httpx.post(f"{server}/v1/traces", content=iter([body[:9], body[9:]]), headers=headers)
    assert Run.objects.count() == 1

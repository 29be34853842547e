"""Ten times the spans cost at most twelve times the function calls."""

import cProfile

import pytest

from kindgi_console.runs.traces import otlp_json
from kindgi_console.runs.traces.parser import read_trace
from tests.traces.sending import (
    TRACE,
    build_agent_span,
    build_chat_span,
    build_export_request,
    build_span,
    build_tool_call_part,
    build_tool_span,
    encode_attributes,
)


def make_nested_chains(size):
    spans = [parent := build_agent_span()]
    for index in range(size):
        parent = build_span({"openinference.span.kind": "CHAIN"}, parent)
        spans += [
            parent,
            build_chat_span(parent, "Question", f"Answer {index}", at=(index, index + 1)),
        ]
    return spans


def make_large_arguments(size):
    top = build_agent_span()
    requested = build_chat_span(
        top, "Question", build_tool_call_part("lookup", {"ids": list(range(size))})
    )
    return [
        top,
        requested,
        *(build_tool_span(top, arguments={"ids": index}) for index in range(size)),
    ]


def make_large_typed_answer(size):
    top = build_agent_span(answer={"ids": list(range(size))})
    return [
        top,
        build_chat_span(
            top,
            "Question",
            *(build_tool_call_part("lookup", {"id": index}) for index in range(size)),
        ),
    ]


def count_calls(spans):
    parsed = otlp_json.read_request(build_export_request(*spans)).traces[TRACE]
    with cProfile.Profile() as profile:
        assert read_trace(TRACE, parsed)
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize(
    "make", [make_nested_chains, make_large_arguments, make_large_typed_answer]
)
def test_reading_a_trace_is_linear(make):
    assert count_calls(make(300)) <= 12 * count_calls(make(30))


def test_long_service_name_is_not_copied_to_every_span():
    payload = build_export_request(build_agent_span())
    payload["resourceSpans"][0]["resource"]["attributes"] = encode_attributes(
        {"service.name": "x" * 100_000}
    )
    [staged] = otlp_json.read_request(payload).traces[TRACE]
    assert len(staged.service) == 200

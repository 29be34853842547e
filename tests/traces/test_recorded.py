"""Traces recorded from real frameworks, against their model-labelled readings."""

import gzip

import pytest

from kindgi_console.core import jsonvalue
from kindgi_console.core.stable_ids import derive_stable_id
from kindgi_console.runs.models import Run
from kindgi_console.runs.traces.payloads import parse_payload, unquote_json_string
from tests.support.actors import assert_ok
from tests.support.dependencies import get_public_data_path
from tests.traces.sending import encode_protobuf, get_calls, post_traces

FILES = [
    "vercel-ai.jsonl",
    "crewai.jsonl",
    "crewai-resent.jsonl",
    "adk-tempo.json",
    "langchain-rag.json",
    "pydantic-ai.jsonl",
    "openai-agents-openllmetry.jsonl",
    "openai-agents-openinference.jsonl",
]


def assert_parsed_as_expected(name):
    expected = jsonvalue.loads(get_public_data_path("traces/expected.json").read_bytes())[name][
        "runs"
    ]
    runs = {run.trace_id: run for run in Run.objects.all()}
    assert runs.keys() == {each["trace_id"] for each in expected}
    for each in expected:
        run = runs[each["trace_id"]]
        transcript = run.content.transcript
        assert (transcript.input, transcript.answer) == (each["user_input"], each["final_answer"])
        assert get_calls(transcript) == [
            (call["name"], call["arguments"], unquote_json_string(parse_payload(call["result"])))
            for call in each["tool_calls"]
        ]
        assert [(item.key, item.value["score"]) for item in transcript.items] == [
            (document["id"], document["score"]) for document in each.get("retrieved", ())
        ]
        assert (run.status, run.subject_id) == ("completed", each.get("agent", run.subject_id))
        if conversation := each.get("conversation_id"):
            assert run.conversation_id == derive_stable_id(run.project_id, conversation)


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_parsed_and_adds_nothing_the_second_time(expert, name):
    data = get_public_data_path(f"traces/{name}").read_bytes()
    first = assert_ok(expert.post("/v1/runs/import", data))
    assert_parsed_as_expected(name)
    assert (first["imported"], first["errors"]) == (Run.objects.count(), [])
    again = assert_ok(expert.post("/v1/runs/import", gzip.compress(data)))
    assert (again["unchanged"], again["runIds"]) == (first["imported"], first["runIds"])


@pytest.mark.parametrize("name", [name for name in FILES if name.endswith(".jsonl")])
def test_the_same_requests_sent_live_in_protobuf_are_parsed(app, name, advance_clock):
    for line in get_public_data_path(f"traces/{name}").read_bytes().splitlines():
        response = post_traces(app, encode_protobuf(jsonvalue.loads(line)))
        assert (response.status_code, response.content) == (200, b"")
    advance_clock(seconds=31)
    assert_parsed_as_expected(name)


def test_a_file_sent_in_batches_counts_each_run_once(expert):
    *lines, last = get_public_data_path("traces/vercel-ai.jsonl").read_bytes().splitlines()
    results = [assert_ok(expert.post("/v1/runs/import", line, more="true")) for line in lines]
    results.append(assert_ok(expert.post("/v1/runs/import", last)))
    assert_parsed_as_expected("vercel-ai.jsonl")
    assert sum(len(result["runIds"]) for result in results) == 5
    assert sum(result["imported"] for result in results) == 5

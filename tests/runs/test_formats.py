import copy
import uuid
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kindgi_console.core import clock, jsonvalue
from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.runs.ingest.parser import read_record
from kindgi_console.runs.ingest.preparation import prepare_run
from kindgi_console.runs.transcript import Transcript
from tests.support.runs import AGENT, build_chat_record, build_ranked_record, build_tool_definition
from tests.support.values import json_values

PICTURE = "data:image/png;base64,aGVsbG8="
CHAT = {
    "tools": [build_tool_definition("refund", amount="number")],
    "messages": [
        {"role": "developer", "content": "Be kind."},
        {
            "role": "user",
            "content": [
                {"type": "text", "text": "Broken"},
                {"type": "image_url", "image_url": {"url": PICTURE}},
            ],
        },
        {
            "role": "assistant",
            "tool_calls": [
                {"id": "c", "function": {"name": "refund", "arguments": '{"amount":5}'}}
            ],
        },
        {"role": "tool", "tool_call_id": "c", "content": '{"ok": true}'},
        {"role": "assistant", "content": "Done."},
    ],
}
RESPONSES = {
    "request": {
        "instructions": "Be kind.",
        "tools": [{"type": "function", **CHAT["tools"][0]["function"]}],
        "input": [
            {
                "role": "user",
                "content": [
                    {"type": "input_text", "text": "Broken"},
                    {"type": "input_image", "image_url": PICTURE},
                ],
            },
            {"type": "reasoning", "summary": []},
            {
                "type": "function_call",
                "call_id": "c",
                "name": "refund",
                "arguments": '{"amount":5}',
            },
            {"type": "function_call_output", "call_id": "c", "output": '{"ok": true}'},
        ],
    },
    "response": {
        "error": None,
        "output": [{"role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}],
    },
}
SOURCE = {"type": "base64", "media_type": "image/png", "data": "aGVs\nbG8="}
RESULT = [{"type": "text", "text": '{"ok": true}'}]
ANTHROPIC = {
    "request": {
        "system": [{"type": "text", "text": "Be kind."}],
        "tools": [{"name": "refund", "input_schema": CHAT["tools"][0]["function"]["parameters"]}],
        "messages": [
            {"role": "user", "content": ["Broken", {"type": "image", "source": SOURCE}]},
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "Hm."},
                    {"type": "tool_use", "id": "c", "name": "refund", "input": {"amount": 5}},
                ],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "c", "content": RESULT}],
            },
        ],
    },
    "response": {"role": "assistant", "content": [{"type": "text", "text": "Done."}]},
}
OWN = {"flowId": "agent.turn", "instructions": "Be kind.", "output": read_record(CHAT).output}


def build_transcript(data):
    record = read_record(data)
    return Transcript(record.kind, record.input, record.output)


def test_every_format_gives_the_same_run():
    record = read_record(CHAT)
    assert record == read_record(RESPONSES) == read_record(ANTHROPIC)
    assert record == read_record(OWN | {"tools": CHAT["tools"]})
    assert (record.instructions, record.input) == ("Be kind.", f"Broken\n{PICTURE}")
    call = {"id": "c", "name": "refund", "arguments": {"amount": 5}}
    answers = {"toolId": "refund", "invocationId": "c"}
    assert record.output["appended"][1:] == [
        {"sequence": 1, "role": "agent", "content": {"text": "", "toolCalls": [call]}},
        {"sequence": 2, "role": "tool", "content": {"ok": True}, "toolCall": answers},
        record.output["response"],
    ]


@pytest.mark.parametrize("raw", ["refund it", '{"a": 1}{"b": 2}', '{"a": "cut', "", "[1]", '"hi"'])
def test_arguments_that_are_not_an_object_stay_raw(raw):
    assert build_transcript(build_chat_record([("refund", raw)])).calls[0].arguments == raw


def test_arguments_encoded_twice_are_read_with_every_digit():
    twice = jsonvalue.dumps('{"n": 18446744073709551617, "x": 0.1000000000000000000001}')
    assert build_transcript(build_chat_record([("refund", twice)])).calls[0].arguments == {
        "n": 18446744073709551617,
        "x": Decimal("0.1000000000000000000001"),
    }


def test_a_result_belongs_to_the_nearest_call_with_its_id_and_no_result():
    def build_call_message(name):
        return {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": name}}]}

    results = [{"role": "tool", "tool_call_id": "c", "content": text} for text in ("B", "A")]
    transcript = build_transcript(
        {"messages": [build_call_message("a"), build_call_message("b"), *results]}
    )
    assert [(call.tool, call.result) for call in transcript.calls] == [("a", "A"), ("b", "B")]
    assert [each["toolCall"]["toolId"] for each in transcript.output["appended"][2:]] == ["b", "a"]


def test_hosted_tools_and_failures_are_calls_too():
    blocks = [
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "tea"}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": [], "is_error": True},
        {"type": "text", "text": "Nothing."},
    ]
    hosted = {"type": "file_search_call", "id": "f", "queries": ["tea"], "results": [{"id": 1}]}
    transcript = build_transcript({"messages": [hosted, {"role": "assistant", "content": blocks}]})
    assert [(call.tool, call.arguments, call.failed) for call in transcript.calls] == [
        ("file_search", {"queries": ["tea"]}, False),
        ("web_search", {"query": "tea"}, True),
    ]
    assert transcript.answer == "Nothing."


def test_a_tools_own_rows_are_not_parsed_as_message_parts():
    rows = [{"type": "file", "name": "a.txt"}, {"type": "text", "text": "b", "score": 1}]
    assert (
        build_transcript({"messages": [{"role": "tool", "content": rows}]}).messages[0].content
        == rows
    )


def test_a_plain_input_and_output_are_a_question_and_its_answer():
    transcript = build_transcript({"input": "Open on Sunday?", "output": "Yes."})
    assert ([message.role for message in transcript.messages], transcript.answer) == (
        ["user", "agent"],
        "Yes.",
    )


@pytest.mark.parametrize(
    ("data", "field"),
    [
        ({"prompt": "hello"}, "messages"),
        ({"messages": "hello"}, "messages"),
        ({"messages": [{"role": "robot"}]}, "messages.0.role"),
        ({"messages": [{"role": "user", "content": 5}]}, "messages.0.content"),
        (
            {"messages": [{"role": "assistant", "tool_calls": [{"function": {}}]}]},
            "messages.0.tool_calls.0.function.name",
        ),
        ({"request": {"input": [7]}}, "request.input.0"),
        ({"request": {"input": "a"}, "response": {"choices": [{}]}}, "response.choices.0.message"),
        (CHAT | {"tools": [{"type": "function"}]}, "tools.0.name"),
        (CHAT | {"agent": {"id": "a" * 201}}, "agent.id"),
        (CHAT | {"createdAt": "yesterday"}, "createdAt"),
        (CHAT | {"status": "done"}, "status"),
        (CHAT | {"flow": {"id": "f"}}, "flow"),
    ],
)
def test_an_error_names_its_field(data, field):
    with pytest.raises(ApplicationError) as raised:
        read_record(data)
    assert raised.value.field == field


def iter_locations(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from iter_locations(value[key])


WORDS = ["tool", "assistant", "agent", "tool_use", "tool_result", "mcp_call", "x_call", "file"]
FACTS = {"id": "r", "agent": AGENT, "createdAt": 1, "metadata": {}, "status": None, "input": None}


@pytest.mark.parametrize("sample", [CHAT, RESPONSES, ANTHROPIC, OWN, build_ranked_record()])
@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 999), json_values | st.sampled_from(WORDS)), max_size=3))
def test_a_mutated_record_is_rejected_or_can_be_read_back(sample, mutations):
    record = copy.deepcopy(FACTS | sample)
    for index, replacement in mutations:
        locations = list(iter_locations(record))
        container, key = locations[index % len(locations)]
        container[key] = copy.deepcopy(replacement)
    try:
        content = prepare_run(uuid.uuid4(), read_record(record), clock.now()).content
    except ApplicationError as refusal:
        assert refusal.field
        return
    transcript = content.transcript
    assert isinstance(transcript.answer, str)
    assert all(
        isinstance(message.content, str)
        for message in transcript.messages
        if message.role != "tool"
    )
    assert all(call.tool and isinstance(call.arguments, dict | str) for call in transcript.calls)
    assert all(
        jsonvalue.resolve_pointer(transcript.output, item.pointer) == item.value
        for item in transcript.items
    )


ASKED = {"role": "user", "content": "Refund A-1"}


def get_calls(*messages):
    calls = build_transcript({"messages": [ASKED, *messages]}).calls
    return [(call.tool, call.arguments, call.result, call.failed) for call in calls]


def test_calls_without_ids_get_the_results_that_name_their_tool():
    asked = [{"function": {"name": name, "arguments": {}}, "custom": None} for name in "ab"]
    assert get_calls(
        {"role": "assistant", "tool_calls": asked},
        {"role": "tool", "tool_name": "b", "content": "of b"},
        {"role": "tool", "name": "a", "content": "of a"},
    ) == [("a", {}, "of a", False), ("b", {}, "of b", False)]


def test_calls_in_vercel_and_bedrock_messages_are_not_parsed_as_text():
    vercel = {"toolCallId": "c", "toolName": "refund"}
    failure = {"type": "error-text", "value": "No"}
    assert get_calls(
        {"role": "assistant", "content": [{"type": "tool-call", **vercel, "input": {"n": 1}}]},
        {"role": "tool", "content": [{"type": "tool-result", **vercel, "output": failure}]},
    ) == [("refund", {"n": 1}, "No", True)]
    use = {"toolUseId": "c", "name": "refund", "input": {"n": 1}}
    result = {"toolUseId": "c", "content": [{"json": {"ok": True}}]}
    assert get_calls(
        {"role": "assistant", "content": [{"toolUse": use}]},
        {"role": "user", "content": [{"toolResult": result}]},
    ) == [("refund", {"n": 1}, {"ok": True}, False)]


@pytest.mark.parametrize(
    "response",
    [
        "It is 30 days.",
        {"choices": [{"message": {"content": "It is 30 days."}}]},
        {"choices": [{"message": {"content": None, "audio": {"transcript": "It is 30 days."}}}]},
        {
            "content": [
                {"type": "text", "text": "It is "},
                {"type": "text", "text": "30 days", "citations": [{"cited_text": "30 days"}]},
                {"type": "text", "text": "."},
            ]
        },
    ],
)
def test_a_response_beside_the_messages_is_the_answer(response):
    assert build_transcript({"messages": [ASKED], "response": response}).answer == "It is 30 days."

"""A run's history: where it comes from, and what is left out."""

import random
from itertools import count

import pytest
from django.db import connection

from kindgi_console.runs.history.ranges import decode_ranges, encode_ranges
from kindgi_console.runs.history.turns import remove_repeated_turns, split_turns
from kindgi_console.runs.models import HistoryTurn, Run, SharedInstructions
from kindgi_console.runs.selectors.conversations import get_conversation_runs
from kindgi_console.runs.selectors.history import get_history
from tests.support.actors import assert_ok
from tests.support.conversation_traces import (
    SYSTEM_PROMPT,
    build_traces,
    build_turn,
    build_turn_trace,
)
from tests.support.runs import AGENT, build_chat_record
from tests.traces.sending import (
    build_agent_span,
    build_chat_span,
    build_message,
    build_span,
    build_trace_record,
)

TURNS = [build_turn(number) for number in range(1, 5)]
CHAT = [
    {"role": "user", "content": "Refund A-1"},
    {
        "role": "assistant",
        "tool_calls": [{"id": "c1", "function": {"name": "lookup", "arguments": '{"id":1}'}}],
    },
    {"role": "tool", "tool_call_id": "c1", "content": '{"finalSale":true}'},
    {"role": "assistant", "content": "Shall I?"},
]
YES = {"role": "user", "content": "Yes please"}
CALL = {"id": "c1", "name": "lookup", "arguments": {"id": 1}}
HISTORY = [
    {"sequence": 0, "role": "user", "content": "Refund A-1"},
    {"sequence": 1, "role": "agent", "content": {"text": "", "toolCalls": [CALL]}},
    {
        "sequence": 2,
        "role": "tool",
        "content": {"finalSale": True},
        "toolCall": {"toolId": "lookup", "invocationId": "c1"},
    },
    {"sequence": 3, "role": "agent", "content": "Shall I?"},
]


def import_record(actor, record, query=""):
    result = assert_ok(actor.post(f"/v1/runs/import{query}", record))
    assert result["errors"] == []
    return result["runIds"][0]


def build_record(number, *questions, **fields):
    messages = [
        message
        for question in questions or [f"q{number}"]
        for message in build_chat_record([], question, f"About {question}")["messages"]
    ]
    return {
        "id": f"run-{number}",
        "agent": AGENT,
        "conversationId": "chat",
        "createdAt": f"2026-01-01T00:00:{number:02}Z",
        "messages": messages,
        **fields,
    }


@pytest.fixture
def read_questions(admin):
    def read_history_questions(run_id):
        history = assert_ok(admin.get(f"/v1/runs/{run_id}")).get("history", [])
        return [message["content"] for message in history if message["role"] == "user"]

    return read_history_questions


def build_openinference_spans():
    attributes = {"openinference.span.kind": "LLM"}
    for index, message in enumerate([*CHAT, YES]):
        prefix = f"llm.input_messages.{index}.message"
        attributes |= {f"{prefix}.{k}": v for k, v in message.items() if k != "tool_calls"}
    prefix = "llm.input_messages.1.message.tool_calls.0.tool_call"
    attributes |= {
        f"{prefix}.id": "c1",
        f"{prefix}.function.name": "lookup",
        f"{prefix}.function.arguments": '{"id":1}',
    }
    return [build_span(attributes)]


def build_anthropic_spans():
    use = {"type": "tool_use", "id": "c1", "name": "lookup", "input": {"id": 1}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": '{"finalSale":true}'}
    blocks = [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    return [build_chat_span(None, [CHAT[0], *blocks, CHAT[3], YES], "Done")]


def build_routed_spans():
    root = build_agent_span("Yes please", "Done")
    router = build_chat_span(root, "Route this: Yes please", "refunds")
    return [root, router, build_chat_span(root, [*CHAT, YES], "Done", at=(20, 30))]


@pytest.mark.parametrize(
    "spans",
    [
        [build_chat_span(None, [*CHAT, YES], "Done")],
        [build_agent_span({"messages": [*CHAT, YES]}, "Done")],
        [
            build_span(
                {"ai.operationId": "ai.generateText.doGenerate", "ai.prompt.messages": [*CHAT, YES]}
            )
        ],
        build_openinference_spans(),
        build_anthropic_spans(),
        build_routed_spans(),
    ],
    ids=["genai", "agent state", "vercel", "openinference", "anthropic", "after a router"],
)
def test_history_is_the_prompt_before_the_question(spans):
    record = build_trace_record(*spans)
    assert (record.input, record.history) == ("Yes please", HISTORY)


def test_context_messages_are_not_history():
    prompt = [build_message("user", "Context: the returns policy"), build_message("user", "Hi")]
    assert build_trace_record(build_chat_span(None, prompt, "Hello")).history == []


def test_traces_share_history_and_instructions(app, admin):
    run_ids = [import_record(app, trace) for trace in reversed(build_traces(TURNS))][::-1]
    runs = [assert_ok(admin.get(f"/v1/runs/{run_id}")) for run_id in run_ids]
    earlier = [message for run in runs[:3] for message in run["output"]["appended"]]
    assert runs[3]["history"] == [m | {"sequence": index} for index, m in enumerate(earlier)]
    assert "history" not in runs[0]
    assert assert_ok(admin.get("/v1/runs?include=output"))["data"] == runs[::-1]
    assert {run.call_count for run in Run.objects.all()} == {1}
    assert (HistoryTurn.objects.count(), SharedInstructions.objects.count()) == (3, 1)
    assert {run["instructions"] for run in runs} == {SYSTEM_PROMPT}
    assert assert_ok(admin.get("/v1/agents/shop"))["instructions"] == SYSTEM_PROMPT


def test_a_trimmed_prompt_is_the_history(app, read_questions):
    run_ids = [import_record(app, trace) for trace in build_traces(TURNS, window=1)]
    assert read_questions(run_ids[3]) == [TURNS[2][0]["parts"][0]["content"]]


def test_a_prompt_without_history_continues_the_previous_one(app, read_questions):
    import_record(app, build_traces(TURNS)[1])
    run_id = import_record(app, build_turn_trace(3, [], TURNS[2]))
    assert read_questions(run_id) == [turn[0]["parts"][0]["content"] for turn in TURNS[:2]]


def test_earlier_runs_are_ordered_by_start(app, read_questions):
    run_ids = {number: import_record(app, build_record(number)) for number in (3, 1, 4, 2)}
    assert read_questions(run_ids[3]) == ["q1", "q2"]
    assert read_questions(run_ids[1]) == []


def test_the_first_runs_id_may_be_the_conversation_id(app, read_questions):
    import_record(app, build_record(1, id="chat", conversationId=None))
    assert read_questions(import_record(app, build_record(2))) == ["q1"]


def test_repeated_turns_are_in_history_once(app, read_questions):
    import_record(app, build_record(1))
    assert read_questions(import_record(app, build_record(2, "q1", "q2"))) == []
    assert read_questions(import_record(app, build_record(3, "q2", "q3"))) == ["q1"]
    import_record(app, build_record(4, "q3"))
    assert read_questions(import_record(app, build_record(5))) == ["q1", "q2", "q3", "q3"]


def test_a_turn_that_was_logged_per_model_call_is_in_history_once(app, admin):
    import_record(app, build_record(1, messages=CHAT[:2]))
    import_record(app, build_record(2, messages=CHAT))
    run_id = import_record(app, build_record(3))
    assert assert_ok(admin.get(f"/v1/runs/{run_id}"))["history"] == HISTORY


def test_trial_runs_and_other_apps_do_not_add_history(app, make_service, read_questions):
    import_record(app, build_record(1))
    import_record(app, build_record(2), "?trial=true")
    other_id = import_record(make_service("app", "other"), build_record(3))
    assert read_questions(other_id) == []
    assert read_questions(import_record(app, build_record(4))) == ["q1"]


def test_a_member_continues_the_first_senders_conversation(
    app, make_service, admin, read_questions
):
    import_record(app, build_record(1))
    import_record(make_service("app", "other"), build_record(2))
    assert read_questions(import_record(admin, build_record(3))) == ["q1"]


@pytest.mark.parametrize("history", [CHAT, HISTORY])
def test_history_does_not_change_a_runs_identity(app, admin, history):
    record = build_record(1, id=None)
    run_id = import_record(app, record)
    digest = Run.objects.get().digest
    result = assert_ok(app.post("/v1/runs/import", record | {"history": history}))
    assert (result["unchanged"], result["runIds"], Run.objects.get().digest) == (
        1,
        [run_id],
        digest,
    )
    assert assert_ok(admin.get(f"/v1/runs/{run_id}"))["history"] == HISTORY


def test_only_the_sender_replaces_a_history(app, make_service, read_questions):
    run_id = import_record(app, build_record(1, history=CHAT))
    changed = build_record(1, history=build_record(9)["messages"])
    import_record(make_service("app", "other"), changed)
    assert read_questions(run_id) == ["Refund A-1"]
    assert assert_ok(app.post("/v1/runs/import", changed))["updated"] == 1
    assert (read_questions(run_id), HistoryTurn.objects.count()) == (["q9"], 1)


def test_invalid_history_is_an_error_only_in_the_apis_format(app):
    record = build_record(1, history=[{"role": "customer"}])
    [error] = assert_ok(app.post("/v1/runs/import", record | {"flowId": "agent.turn"}))["errors"]
    assert "history.0.role" in error["message"]
    import_record(app, record)


def test_credentials_are_masked_in_history(app, read_questions):
    key = "sk-proj-" + "a1B2c3D4" * 6
    history = build_record(1, f"My key is {key}")["messages"]
    [question] = read_questions(import_record(app, build_record(2, history=history)))
    assert question.startswith("My key is ")
    assert key not in question


def test_query_count_does_not_depend_on_the_conversation(make_run, django_assert_num_queries):
    run = make_run()
    with django_assert_num_queries(0):
        assert get_history(run, run.content) == []
    *_, run = (make_run(build_record(number)) for number in range(20))
    with django_assert_num_queries(2):
        assert len(get_history(run, run.content)) == 38


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL scans small tables")
def test_a_conversations_runs_are_read_from_its_index(project):
    plan = get_conversation_runs(project.id, project.id).explain()
    assert "runs_of_conversation" in plan
    assert "project_id=" not in plan


def test_ranges_and_overlaps_match_their_definitions():
    generator = random.Random(7)
    for _ in range(300):
        left, right = (generator.choices([1, 2], k=generator.randint(2, 7)) for _ in range(2))
        assert decode_ranges(encode_ranges(left + right)) == left + right
        earlier, turns = (
            split_turns([{"role": "user", "content": str(n)} for n in numbers])
            for numbers in (left, right)
        )
        remove_repeated_turns(earlier, turns)
        assert len(earlier) == next(n for n in count() if left[n:] == right[: len(left) - n])

"""The model client, the server runner and the judge against each provider's rules."""

import json
import os
import threading
from email.utils import formatdate
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from click import ClickException

from corrections.test_set import llm_client
from corrections.test_set.llm_client import LLMClient, LLMUsage
from corrections.test_set.llm_response import LLMError
from corrections.test_set.models import Result
from corrections.test_set.replay import replay_conversation
from kindgi_console.core import jobs
from kindgi_console.server.configuration import prepare_environment, read_model_extra_body
from tests.support.actors import assert_ok
from tests.support.agent_testing import build_result
from tests.support.http_stub import build_error_response, build_response
from tests.support.model import (
    AzureProvider,
    DeepSeekProvider,
    GeminiProvider,
    ReasoningEffortProvider,
    StrictProvider,
    build_completion_response,
    build_message,
    parse_request_body,
)
from tests.support.runs import build_chat_record, build_tool_definition

MESSAGES = [{"role": "user", "content": "Hello"}]
PASS_VERDICT = '{"verdict": "pass", "reason": "It agrees."}'


def send_message():
    with LLMClient() as client:
        return client.chat(MESSAGES)


@pytest.fixture
def replay_refund(model, make_run):
    """Replay a two-turn conversation with one tool call on the given provider class."""
    record = build_chat_record([("refund", {"id": 1}, "paid")], answer="Anything else?")
    record["messages"] += [
        {"role": "user", "content": "And the cap?"},
        {"role": "assistant", "content": "No."},
    ]

    def replay(provider_class, first_answer="Paid."):
        call = build_message(None, ("refund", {"id": 1}))
        model.replies = [provider_class(call, build_message(first_answer), build_message("Yes."))]
        with LLMClient() as client:
            return replay_conversation(
                client, "Be fair.", {"refund": {}}, make_run(record).content.transcript
            )

    return replay


@pytest.mark.parametrize("provider_class", [GeminiProvider, DeepSeekProvider])
def test_assistant_messages_are_sent_back_with_provider_fields(replay_refund, provider_class):
    played = replay_refund(provider_class)
    assert played.transcript.answer == "Yes." and not played.diverged
    assert "Step" not in json.dumps(played.transcript.output)


def test_an_empty_answer_is_not_sent_back_as_null(replay_refund):
    assert replay_refund(StrictProvider, first_answer=None).transcript.answer == "Yes."


def test_extra_body_is_sent_and_tool_options_only_with_tools(replay_refund, settings, monkeypatch):
    with pytest.raises(LLMError, match=r"400.*reasoning_effort"):
        replay_refund(ReasoningEffortProvider)
    extra_body = '{"reasoning_effort": "none", "parallel_tool_calls": false}'
    monkeypatch.setenv("KINDGI_MODEL_EXTRA_BODY", extra_body)
    settings.MODEL_EXTRA_BODY = read_model_extra_body()
    assert replay_refund(ReasoningEffortProvider).transcript.answer == "Yes."
    assert send_message().calls


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *((text, "be a JSON object") for text in ("{key: s3cret}", "[]", "null", '{"a": NaN}')),
        *((f'{{"{name}": 0}}', f"not set {name}") for name in ("messages", "tools", "stream")),
    ],
)
def test_an_invalid_extra_body_stops_startup(monkeypatch, tmp_path, value, expected):
    monkeypatch.setattr(os, "environ", {"KINDGI_MODEL_EXTRA_BODY": value})
    with pytest.raises(ClickException, match=f"KINDGI_MODEL_EXTRA_BODY must {expected}") as raised:
        prepare_environment(tmp_path)
    assert "s3cret" not in raised.value.message


def test_the_url_query_follows_the_completions_path(model, settings):
    settings.MODEL_URL += "/?api-version=2024-10-21"
    model.replies = [AzureProvider(build_message("Hi"))]
    assert send_message().text == "Hi"
    assert model.requests[0].path == "/v1/chat/completions?api-version=2024-10-21"


def test_a_key_in_the_url_query_is_never_shown_or_logged(model, settings, caplog):
    def echo_request(request):
        key = parse_qs(urlsplit(request.path).query)["code"][0]
        return build_error_response(404, "not_found", f"No route {request.path} for {key}")

    settings.MODEL_URL += "?api-version=2024-10-21&code=s3cret%2Fvalue%3D"
    model.replies = [echo_request]
    with caplog.at_level("DEBUG"), pytest.raises(LLMError, match="2024-10-21") as raised:
        send_message()
    assert "s3cret" not in str(raised.value) + caplog.text


@pytest.mark.parametrize(
    ("headers", "expected_delay"),
    [
        ({"retry_after_ms": 1500, "Retry_After": 9}, 1.5),
        ({"Retry_After": 2.5}, 2.5),
        ({"Retry_After": formatdate(2_000_000_030, usegmt=True)}, 30),
        ({"Retry_After": formatdate(1_000_000_000, usegmt=True)}, 0),
        ({"retry_after_ms": "nan", "Retry_After": "soon"}, pytest.approx(0.0075, abs=0.003)),
    ],
)
def test_retry_headers_set_the_delay(model, monkeypatch, headers, expected_delay):
    delays = []
    model.replies = [build_error_response(429, "slow", **headers), build_completion_response("Hi")]
    monkeypatch.setattr(llm_client, "time", SimpleNamespace(time=lambda: 2e9), raising=False)
    with LLMClient() as client:
        client._stopped = SimpleNamespace(wait=delays.append)
        assert client.chat(MESSAGES).text == "Hi"
    assert delays == [0, expected_delay]


def test_reasoning_tokens_in_the_total_count_as_output(model):
    model.replies = [
        build_completion_response("Hi", tokens=(100, 10, 5110)),
        build_completion_response("Hi", tokens=(100, 10, 0)),
    ]
    with LLMClient() as client:
        client.chat(MESSAGES)
        client.chat(MESSAGES)
    assert client.usage == LLMUsage(calls=2, input_tokens=200, output_tokens=5020)


def test_timed_out_calls_count_with_estimated_tokens(model, settings):
    finished = threading.Event()
    settings.MODEL_TIMEOUT, model.replies = 0.05, [lambda request: finished.wait(20) and b""]
    with LLMClient() as client, pytest.raises(LLMError, match="did not answer"):
        client.chat(MESSAGES)
    finished.set()
    assert client.usage.calls == 4 and client.usage.input_tokens and client.usage.output_tokens


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (
            build_completion_response("Sure, I", finish_reason="length"),
            r"cut off \(finish_reason: length\)",
        ),
        (build_completion_response("Sure, I", finish_reason="model_length"), "cut off"),
        (
            build_completion_response("Sure, I", finish_reason="insufficient_system_resource"),
            "cut off",
        ),
        (build_completion_response(None, ("refund", {}), finish_reason="length"), "cut off"),
        (build_completion_response("Sure, I", finish_reason="error"), "failed"),
        (build_completion_response("<think>The user"), "cut off before </think>"),
        (build_response({"choices": [{"finish_reason": "content_filter: SAFETY"}]}), "filtered"),
    ],
)
def test_an_incomplete_reply_is_an_error_and_is_counted(model, reply, expected):
    model.replies = [reply]
    with LLMClient() as client, pytest.raises(LLMError, match=expected):
        client.chat(MESSAGES)
    assert client.usage.calls == 1


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("\n<think>\nHmm.\n</think>\n\nHi", "Hi"),
        ("<thought>Hmm.</thought><thought>So.</thought>Hi", "Hi"),
        ("Hmm.\n</think>\n\nHi", "Hi"),
        ([{"type": "thinking", "thinking": []}, {"type": "text", "text": "Hi"}], "Hi"),
        ("Write:\n<think>\nsteps\n</think>\nfirst", "Write:\n<think>\nsteps\n</think>\nfirst"),
    ],
)
def test_only_leading_reasoning_is_stripped(model, content, expected):
    model.replies = [build_completion_response(content, finish_reason="eos")]
    assert send_message().text == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (build_completion_response(f"<think>Both agree.</think>\n{PASS_VERDICT}"), "pass"),
        (
            build_completion_response(
                f'<think>It quotes {PASS_VERDICT}</think>{{"verdict": "fail"}}'
            ),
            "fail",
        ),
        (build_completion_response(PASS_VERDICT, finish_reason="length"), "error"),
        (build_completion_response(None, finish_reason="content_filter"), "error"),
    ],
)
def test_the_judge_ignores_reasoning_and_rejects_incomplete_replies(
    agent_tests, model, reply, expected
):
    model.replies = [reply]
    case = agent_tests.correct(answer="wrong", why="Rude")
    test_run = agent_tests.run_test_set({case: build_result(answer="Sorry.")})
    jobs.run_due_jobs()
    assert agent_tests.get_outcomes(test_run) == {case: expected}


@pytest.mark.parametrize("finish_reason", ["length", "content_filter"])
def test_an_incomplete_runner_reply_is_a_case_error(agent_tests, model, admin, finish_reason):
    case = agent_tests.correct(answer="wrong", shouldSay="Done.")
    version = {
        "id": agent_tests.agent,
        "version": "1.1.0",
        "instructions": "x",
        "tools": [build_tool_definition("pay")],
    }
    assert_ok(admin.post("/v1/agents", version), 201)
    model.replies = [build_completion_response("Done.", finish_reason=finish_reason)]
    test_run = agent_tests.start(runner="server")
    jobs.run_due_jobs()
    assert agent_tests.get_outcomes(test_run) == {case: "error"}


def test_every_tool_gets_a_valid_unique_name_that_maps_back(model, make_run):
    names = ["a.b", "a_b_0", "a_b_1", "a_b", "a/b", "3d-print", "é", "x" * 70, "x" * 71]
    tools = {name: {"parameters": {"type": "object"}} for name in names}

    def call_every_tool(request):
        calls = [(entry["function"]["name"], {}) for entry in parse_request_body(request)["tools"]]
        return StrictProvider(build_message(None, *calls), build_message("Done."))(request)

    model.replies = [call_every_tool]
    with LLMClient() as client:
        played = replay_conversation(client, "Be fair.", tools, make_run().content.transcript)
    assert [call.tool for call in played.transcript.calls] == names


def test_the_runner_offers_mcp_namespaced_and_hosted_functions(agent_tests, model, admin):
    case = agent_tests.correct()
    tools = [
        {"type": "namespace", "name": "crm", "tools": [{"type": "function", "name": "crm.find"}]},
        {"name": "files/read", "inputSchema": {"type": "object"}},
        {"type": "mcp", "server_label": "shop", "allowed_tools": ["offer-store-credit"]},
        {"type": "mcp", "server_label": "unlisted"},
        {"type": "web_search_preview"},
    ]
    version = {"id": agent_tests.agent, "version": "1.1.0", "instructions": "x", "tools": tools}
    assert_ok(admin.post("/v1/agents", version), 201)
    call = build_message(None, ("crm_find", {}), ("files_read", {}))
    model.replies = [StrictProvider(call, build_message("Done."))]
    agent_tests.start(runner="server")
    jobs.run_due_jobs()
    offered = {
        entry["function"]["name"] for entry in parse_request_body(model.requests[0])["tools"]
    }
    assert offered == {"crm_find", "files_read", "offer-store-credit", "web_search"}
    output_json = Result.objects.get(case__correction__id=case).output_json
    assert '"crm.find"' in output_json and '"files/read"' in output_json

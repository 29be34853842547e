"""Improve's rewrites and caps with truncated, reasoning and timed-out model replies."""

import threading

import pytest

from corrections.improve.budget import BudgetedLLMClient, StopImproveRun
from corrections.improve.models import ImproveRun
from tests.improve.support_agent import PROMPT, build_scripted_model, get_request_kind
from tests.support.model import build_completion_response

IMPROVED = f"{PROMPT}\nAbout returns, say: You have 30 days."
MESSAGES = [{"role": "user", "content": "Hello"}]


def script_rewrites(model, *replies):
    """Answer rewrite requests with `replies` in order. The last one repeats."""
    remaining = list(replies)

    def handle_request(request):
        if get_request_kind(request) != "rewrite":
            return build_scripted_model()(request)
        return remaining.pop(0) if len(remaining) > 1 else remaining[0]

    model.replies = [handle_request]


@pytest.mark.parametrize(
    "reply",
    [
        build_completion_response(f"{IMPROVED}\nNever", finish_reason="length"),
        build_completion_response(f"```\n{IMPROVED}\n```", finish_reason="content_filter"),
        build_completion_response(f"```\n{IMPROVED}\nNever"),
        build_completion_response(f"<think>Perhaps:\n```\n{IMPROVED}\n```"),
    ],
)
def test_an_incomplete_rewrite_is_never_suggested(improve_client, model, reply):
    improve_client.create_wrong_correction()
    script_rewrites(model, reply)
    run = improve_client.improve(maxCandidates=2)
    assert run["status"] == "failed" and "The model's reply was" in run["reason"]


def test_the_search_continues_after_truncation_and_strips_reasoning(improve_client, model):
    improve_client.create_wrong_correction()
    with_reasoning = build_completion_response(
        f"<think>Draft:\n```\nBe brief.\n```\n</think>\n```\n{IMPROVED}\n```"
    )
    script_rewrites(
        model, build_completion_response("```\nYou are", finish_reason="length"), with_reasoning
    )
    assert improve_client.create_suggestion()["instructions"] == IMPROVED


def test_reasoning_tokens_reach_the_cost_cap(model):
    model.replies = [build_completion_response("Hi", tokens=(100, 10, 10_100))]
    run = ImproveRun(max_cost_usd=0.05, input_price=1, output_price=10)
    with BudgetedLLMClient(run) as client, pytest.raises(StopImproveRun, match="cap was reached"):
        for _ in range(2):
            client.chat(MESSAGES)
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "budget",
    [
        {"max_cost_usd": 5, "max_model_calls": 2},
        {"max_cost_usd": 0.008, "input_price": 0, "output_price": 1000},
    ],
)
def test_retries_after_a_timeout_stop_at_the_cap(model, settings, budget):
    finished = threading.Event()
    settings.MODEL_TIMEOUT, model.replies = 0.05, [lambda request: finished.wait(20) and b""]
    with (
        BudgetedLLMClient(ImproveRun(**budget)) as client,
        pytest.raises(StopImproveRun, match="cap was reached"),
    ):
        client.chat(MESSAGES)
    finished.set()
    assert client.usage.calls == 2

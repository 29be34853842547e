"""A scripted OpenAI-compatible endpoint on loopback, set as the product's model."""

import json
import re
from urllib.parse import urlsplit

import pytest

from corrections.test_set import llm_client
from tests.support.http_stub import build_error_response, build_response

KEY = "sk-scripted-0123456789"


def build_message(text=None, *calls):
    """An assistant message. A call is `(tool, arguments)`."""
    tool_calls = [
        {"id": f"c{at}", "type": "function", "function": {"name": n, "arguments": json.dumps(a)}}
        for at, (n, a) in enumerate(calls)
    ]
    return {"role": "assistant", "content": text, "tool_calls": tool_calls or None}


def build_completion(message, tokens=(100, 10), finish_reason=None):
    """`tokens` is the prompt and completion counts, and optionally the total."""
    usage = dict(zip(("prompt_tokens", "completion_tokens", "total_tokens"), tokens, strict=False))
    choice = {"message": message, "finish_reason": finish_reason}
    return build_response({"choices": [choice], "usage": usage})


def build_completion_response(text=None, *calls, **options):
    """One completion. `options` are those of `build_completion`."""
    return build_completion(build_message(text, *calls), **options)


def build_verdict_response(verdict, reason="It agrees."):
    """A judge's reply."""
    return build_completion_response(json.dumps({"reason": reason, "verdict": verdict}))


def parse_request_body(request):
    return json.loads(request.body)


class StrictProvider:
    """A reply for `http_stub` that returns `messages` in order, or 400 for an invalid request.

    This class enforces the rules that providers share. Each subclass adds its provider's.
    """

    def __init__(self, *messages):
        self.messages = messages

    def __call__(self, request):
        body = parse_request_body(request)
        history = [message for message in body["messages"] if message["role"] == "assistant"]
        if violation := next(self.find_violations(urlsplit(request.path), body, history), None):
            return build_error_response(400, "invalid_request_error", violation)
        return build_completion(self.messages[len(history)], finish_reason="stop")

    def find_violations(self, url, body, history):
        if not url.path.endswith("/chat/completions"):
            yield f"Unknown path: {url.path}"
        functions = [tool["function"] for tool in body.get("tools", ())]
        if len({function["name"] for function in functions}) < len(functions):
            yield "Tool names must be unique."
        for function in functions:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{,63}", function["name"]):
                yield f"Invalid function name: {function['name']}"
            if "properties" not in function["parameters"]:
                yield "Invalid schema for function: object schema missing properties."
        if "parallel_tool_calls" in body and not functions:
            yield "'parallel_tool_calls' is only allowed when 'tools' are specified."
        call_ids = [call["id"] for message in history for call in message.get("tool_calls") or ()]
        result_ids = [m["tool_call_id"] for m in body["messages"] if m["role"] == "tool"]
        if call_ids != result_ids or not all(call_ids):
            yield "Each tool call must be followed by a tool message with its id."
        if any(message["content"] is None and not message.get("tool_calls") for message in history):
            yield "Invalid value for 'content': expected a string, got null."


class GeminiProvider(StrictProvider):
    SIGNATURE = {"google": {"thought_signature": "c2lnbmF0dXJl"}}

    def __init__(self, *messages):
        super().__init__(*messages)
        for message in messages:
            if tool_calls := message["tool_calls"]:
                tool_calls[0] |= {"id": "", "extra_content": self.SIGNATURE}

    def find_violations(self, url, body, history):
        yield from super().find_violations(url, body, history)
        for message in history:
            tool_calls = message.get("tool_calls")
            if tool_calls and tool_calls[0].get("extra_content") != self.SIGNATURE:
                yield "Function call is missing a thought_signature in functionCall parts."


class DeepSeekProvider(StrictProvider):
    def __init__(self, *messages):
        numbered = enumerate(messages)
        super().__init__(*(m | {"reasoning_content": f"Step {index}."} for index, m in numbered))

    def find_violations(self, url, body, history):
        yield from super().find_violations(url, body, history)
        for received, sent in zip(history, self.messages, strict=False):
            if received.get("reasoning_content") != sent["reasoning_content"]:
                yield "The reasoning_content in the thinking mode must be passed back to the API."


class AzureProvider(StrictProvider):
    def find_violations(self, url, body, history):
        yield from super().find_violations(url, body, history)
        if "api-version=2024-10-21" not in url.query.split("&"):
            yield "Missing or unsupported api-version."


class ReasoningEffortProvider(StrictProvider):
    def find_violations(self, url, body, history):
        yield from super().find_violations(url, body, history)
        if "tools" in body and body.get("reasoning_effort") != "none":
            yield "Function tools are not supported unless reasoning_effort is 'none'."


@pytest.fixture
def model(http_stub, settings, monkeypatch):
    """`http_stub`: set its `replies`, and read its `requests`."""
    settings.MODEL_URL, settings.MODEL, settings.MODEL_KEY = f"{http_stub.url}/v1", "scripted", KEY
    monkeypatch.setattr(llm_client, "INITIAL_RETRY_DELAY", 0.01)
    return http_stub

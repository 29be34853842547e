"""Conversion of a recorded transcript to chat messages for a runner."""

from dataclasses import replace
from typing import Any

from kindgi_console.core import jsonvalue
from kindgi_console.core.text import make_excerpt
from kindgi_console.runs.transcript import Message, Transcript

NOT_RECORDED_RESULT = '{"error": "not recorded"}'
HISTORY_CALL_PREFIX = "history"


def encode_as_text(value: Any) -> str:
    return value if isinstance(value, str) else jsonvalue.dumps(value)


def get_user_turns(recorded: Transcript) -> list[str]:
    """Return the user messages in order, or the input of a run without a conversation."""
    turns = [message.content for message in recorded.messages if message.role == "user"]
    return turns or ([] if recorded.input is None else [encode_as_text(recorded.input)])


def build_chat_messages(recorded: Transcript) -> list[dict[str, Any]]:
    """Return OpenAI chat messages. Call ids are regenerated, since recorded ones can repeat."""
    return [
        chat_message
        for message in recorded.messages
        if message.role != "tool"
        for chat_message in _convert_message(message, "call")
    ]


def build_history_messages(history: Transcript) -> list[dict[str, Any]]:
    """Return chat messages that a provider accepts: every call has a result, and none is empty.

    System messages are omitted, since the version under test has its own instructions.
    """
    messages: list[dict[str, Any]] = []
    for message in history.messages:
        if message.role in ("user", "agent") and (message.content or message.calls):
            calls = [
                call if call.has_result else replace(call, result=NOT_RECORDED_RESULT)
                for call in message.calls
            ]
            content = encode_as_text(message.content or "")
            messages += _convert_message(Message(message.role, content, calls), HISTORY_CALL_PREFIX)
    return messages


def build_history_excerpt(history: Transcript, max_length: int) -> list[str]:
    """The last messages, as JSON texts of about `max_length` characters in all, for a prompt."""
    texts: list[str] = []
    remaining_length = max_length
    for message in reversed(build_history_messages(history)):
        if remaining_length <= 0:
            break
        texts.append(make_excerpt(jsonvalue.dumps(message), max_length // 4))
        remaining_length -= len(texts[-1])
    return texts[::-1]


def _convert_message(message: Message, call_id_prefix: str) -> list[dict[str, Any]]:
    """Return `message` and the results of its calls."""
    role = "assistant" if message.role == "agent" else message.role
    converted: dict[str, Any] = {"role": role, "content": message.content or None}
    calls = {f"{call_id_prefix}_{call.index + 1}": call for call in message.calls}
    if calls:
        converted["tool_calls"] = [
            build_tool_call(call_id, call.tool, call.arguments) for call_id, call in calls.items()
        ]
    results = (build_tool_message(key, c.result) for key, c in calls.items() if c.has_result)
    return [converted, *results]


def build_tool_call(call_id: str, tool: str, arguments: Any) -> dict[str, Any]:
    function = {"name": tool, "arguments": encode_as_text(arguments)}
    return {"id": call_id, "type": "function", "function": function}


def build_tool_message(call_id: str, result: Any) -> dict[str, Any]:
    return {"role": "tool", "tool_call_id": call_id, "content": encode_as_text(result)}

"""Builds records with several turns."""

from kindgi_console.core import jsonvalue
from kindgi_console.runs.models import Run
from tests.support.runs import AGENT, build_chat_record


def build_turn(number, calls=()):
    """Unlike in `build_chat_record`, a result that is text is not encoded as JSON."""
    messages = build_chat_record(calls, f"question-{number}.", f"reply-{number}.")["messages"]
    for message in messages:
        if message["role"] == "tool" and message["content"].startswith('"'):
            message["content"] = jsonvalue.loads(message["content"])
    return messages


def build_record(*turns, **fields):
    return {"agent": AGENT, "messages": [m for turn in turns for m in turn], **fields}


def store_conversation(make_run, turns, **options) -> list[Run]:
    """One run for each turn."""
    return [make_run(build_record(turn, conversationId="chat"), **options) for turn in turns]

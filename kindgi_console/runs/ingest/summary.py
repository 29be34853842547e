"""Builds a run's question excerpt and search text."""

import re
from typing import Any

from kindgi_console.core.formatting import DATA_URI
from kindgi_console.core.search import build_search_text
from kindgi_console.core.text import make_excerpt
from kindgi_console.runs.ingest.record import RunRecord
from kindgi_console.runs.transcript import Transcript

MAX_QUESTION_LENGTH, MAX_SEARCH_TEXT_LENGTH, MAX_SEARCH_VALUE_LENGTH = 200, 64_000, 8_000
_BASE64 = re.compile(r"[A-Za-z0-9+/=_-]{200}")
_QUESTION_KEYS = ("question", "query", "message", "userMessage", "prompt", "text", "input")


def get_question_excerpt(transcript: Transcript) -> str:
    return make_excerpt(get_question(transcript), MAX_QUESTION_LENGTH)


def get_question(transcript: Transcript) -> str:
    question = transcript.input
    if not isinstance(question, str):
        question = next(
            (message.content for message in transcript.messages if message.role == "user"), question
        )
    if isinstance(question, dict):
        question = next((question[key] for key in _QUESTION_KEYS if question.get(key)), question)
    return " · ".join(filter(None, _collect_scalar_values([question])[:20]))


def build_run_search_text(run_id: str, record: RunRecord, transcript: Transcript) -> str:
    """Ordered by relevance, because the text is truncated to `MAX_SEARCH_TEXT_LENGTH`."""
    identifiers = [run_id, record.id, record.origin, record.conversation_id, record.trace_id]
    values = [*identifiers, record.input, transcript.answer, record.metadata]
    values += {call.tool: None for call in transcript.calls}
    values += [message.content for message in transcript.messages if message.role != "tool"]
    values += [call.arguments for call in transcript.calls]
    values.append(transcript.typed_answer)
    return build_search_text(
        ["\n".join(dict.fromkeys(_collect_scalar_values(values)))[:MAX_SEARCH_TEXT_LENGTH]]
    )


def _collect_scalar_values(values: Any, texts: list[str] | None = None) -> list[str]:
    """The strings and numbers nested in `values`, without attachments."""
    texts = [] if texts is None else texts
    for value in values:
        kind = type(value)
        if kind is str:
            if ";base64," in value:
                value = DATA_URI.sub("", value)
            if len(value) < 200 or not _BASE64.match(value):
                texts.append(value[:MAX_SEARCH_VALUE_LENGTH])
        elif kind is dict:
            _collect_scalar_values(value.values(), texts)
        elif kind is list:
            _collect_scalar_values(value, texts)
        elif value is not None and kind is not bool:
            texts.append(str(value))
    return texts

"""Predicates on a result's reply: empty, truncated or an error message."""

import re
from collections.abc import Iterable
from typing import Any

from kindgi_console.runs.transcript import Transcript

# OpenAI chat and Responses, Anthropic, Bedrock, Gemini and the Vercel AI SDK.
_FINISH_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "status")
_TRUNCATED = {"length", "max_tokens", "model_context_window_exceeded", "incomplete"}
_FILTERED = {"content_filter", "content_filtered", "guardrail_intervened", "refusal"}
_FILTERED |= {"safety", "recitation", "blocklist", "prohibited_content", "spii"}
_ERROR_PREFIX = re.compile(
    r"\W*(?:[\w.]*(?:error|exception)\b|traceback \(|http [45]\d\d\b|internal server error"
    r"|(?:sorry\W+)?(?:an (?:\w+ )?error (?:has )?occurred|something went wrong))",
    re.IGNORECASE,
)
_MAX_PREFIX_LENGTH = 200


def is_empty_result(result: Transcript) -> bool:
    """An empty list or object is an output: a search may have no matches."""
    output = result.typed_answer
    has_output = bool(output.strip()) if isinstance(output, str) else output is not None
    return not (result.answer.strip() or has_output or result.calls or result.retrieved)


def has_reply_content(result: Transcript) -> bool:
    """Whether the text or the typed answer has a scalar that is neither null nor blank."""
    values = [result.answer, result.typed_answer]
    while values:
        value = values.pop()
        if isinstance(value, dict | list):
            values.extend(value.values() if isinstance(value, dict) else value)
        elif value.strip() if isinstance(value, str) else value is not None:
            return True
    return False


def is_error_reply(result: Transcript) -> bool:
    """A heuristic, so it only ever withholds a pass and never causes a failure."""
    output = result.typed_answer
    if isinstance(output, dict) and output.get("error"):
        return True
    texts = (text for text in (result.answer, output) if isinstance(text, str))
    return any(_ERROR_PREFIX.match(text[:_MAX_PREFIX_LENGTH]) for text in texts)


def find_finish_error(messages: Iterable[Any]) -> str:
    """The error for the first model message that was truncated or filtered, else ""."""
    for message in messages:
        if not isinstance(message, dict) or message.get("role") not in ("assistant", None):
            continue
        # LangChain nests the provider's fields.
        metadata = message.get("response_metadata")
        fields = (metadata if isinstance(metadata, dict) else {}) | message
        for key in _FINISH_KEYS:
            value = fields.get(key)
            reason = value.lower().replace("-", "_") if isinstance(value, str) else ""
            if reason in _TRUNCATED or reason in _FILTERED:
                cause = "cut off" if reason in _TRUNCATED else "filtered"
                return f"The model's reply was {cause} ({key} is {value})."
    return ""

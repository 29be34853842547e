"""Stores once the system prompt that the runs of a conversation repeat."""

import hashlib
from collections.abc import Sequence
from itertools import takewhile
from operator import eq
from uuid import UUID

from kindgi_console.runs.ingest.preparation import PreparedRun
from kindgi_console.runs.models import RunContent, SharedInstructions
from kindgi_console.runs.selectors.conversations import get_conversation_runs

# A shorter text is smaller than a reference to it.
_MIN_SHARED_LENGTH = 200
_VARIABLE_MARGIN = 16


def share_instructions(project_id: UUID, items: Sequence[PreparedRun]) -> None:
    """`store_histories` has acquired the project's lock if any of `items` has a conversation."""
    rows = SharedInstructions.objects.filter(project_id=project_id)
    latest_contents: dict[UUID, RunContent] = {}
    for item in items:
        text, conversation_id = item.instructions, item.run.effective_conversation_id
        if len(text) < _MIN_SHARED_LENGTH or not (item.run.conversation_id or item.history):
            continue
        previous = latest_contents.get(conversation_id)
        shared = previous.shared_instructions if previous else None
        if not (shared and _is_part_of(shared, text)):
            shared = rows.filter(digest=_compute_digest(text, 0)).first()
        if shared is None:
            previous = previous or _find_latest_content(project_id, conversation_id)
            shared = _store_common_part(project_id, text, previous)
        start = shared.variable_offset
        item.content.instructions = text[start : start + len(text) - len(shared.text)]
        item.content.shared_instructions = shared
        latest_contents[conversation_id] = item.content


def _store_common_part(
    project_id: UUID, text: str, previous: RunContent | None
) -> SharedInstructions:
    """The row has only what `text` has, so it can outlive an erasure of `previous`."""
    offset = 0
    if previous:
        if (shared := previous.shared_instructions) and _is_part_of(shared, text):
            return shared
        text, offset = _remove_variable_part(text, previous.system_prompt)
    return SharedInstructions.objects.get_or_create(
        project_id=project_id,
        digest=_compute_digest(text, offset),
        defaults={"text": text, "variable_offset": offset},
    )[0]


def _remove_variable_part(text: str, other: str) -> tuple[str, int]:
    """Return `text` without what differs from `other`, and that part's offset, if it is small."""
    start = _get_common_prefix_length(text, other)
    end = len(text) - _get_common_prefix_length(text[start:][::-1], other[::-1])
    # In a later run, more digits of a timestamp will differ.
    start, end = max(start - _VARIABLE_MARGIN, 0), end + _VARIABLE_MARGIN
    return (text[:start] + text[end:], start) if end - start <= len(text) // 2 else (text, 0)


def _find_latest_content(project_id: UUID, conversation_id: UUID) -> RunContent | None:
    runs = get_conversation_runs(project_id, conversation_id).filter(content__isnull=False)
    contents = RunContent.objects.filter(pk__in=runs.reverse().values("content")[:1])
    return contents.select_related("shared_instructions").defer("input_json", "output_json").first()


def _is_part_of(shared: SharedInstructions, text: str) -> bool:
    prefix, suffix = shared.text[: shared.variable_offset], shared.text[shared.variable_offset :]
    return len(shared.text) <= len(text) and text.startswith(prefix) and text.endswith(suffix)


def _get_common_prefix_length(left: str, right: str) -> int:
    return sum(takewhile(bool, map(eq, left, right, strict=False)))


def _compute_digest(text: str, variable_offset: int) -> str:
    return hashlib.sha256(f"{variable_offset} {text}".encode()).hexdigest()[:32]

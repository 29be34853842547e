"""Captions for the items of a ranked list, and the matching of marks to items."""

from collections.abc import Iterable
from typing import Any

from kindgi_console.core.formatting import humanize_key, summarize_value
from kindgi_console.runs.transcript import Item

_MAX_TITLE_LENGTH = 1000
_TITLE_KEYS = ("title", "name", "label", "headline", "subject", "question")
_TEXT_KEYS = ("text", "snippet", "summary", "description", "content", "page_content", "body")


def get_caption(item: Item) -> tuple[str, str]:
    """Return `(title, detail)`."""
    if not isinstance(item.value, dict):
        return _format_line(item.value, 200), ""
    text_keys = [name for name in _TITLE_KEYS + _TEXT_KEYS if _is_text(item.value.get(name))]
    if len(text_keys) > 1:
        return _format_line(item.value[text_keys[0]], 160), _format_line(
            item.value[text_keys[1]], 160
        )
    title = next(iter(text_keys or [name for name in ("id", "key") if name in item.value]), None)
    if title is None:
        return summarize_value(item.value, 200), ""
    other_fields = {name: value for name, value in item.value.items() if name != title}
    return _format_line(item.value[title], 160), summarize_value(other_fields, 160)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _format_line(value: Any, length: int) -> str:
    line = summarize_value(value, length)
    return value.strip() if _is_text(value) and line == f'"{value}"' else line


def get_list_title(item: Item) -> str:
    name = (
        item.list_pointer[-_MAX_TITLE_LENGTH:]
        .rpartition("/")[2]
        .replace("~1", "/")
        .replace("~0", "~")
    )
    return humanize_key(name) or "Output"


def match_marks(
    marks: Iterable[dict[str, Any]], items: list[Item], *, same_content: bool = True
) -> dict[str, dict[str, Any]]:
    """Return `marks` by the key of the matching item, omitting marks that match none.

    A mark with a client-defined key is matched by its pointer, and only if `same_content`.
    """
    keys = {item.key for item in items}
    marks = list(marks)
    # An item's pointer contains the output's keys, so it is built only if a mark could equal it.
    max_length = max((len(mark.get("pointer", "")) for mark in marks), default=0)
    candidates = (item for item in items if same_content and len(item.list_pointer) < max_length)
    keys_by_pointer = {item.pointer: item.key for item in candidates}
    marks_by_key = {}
    for mark in marks:
        key = keys_by_pointer.get(mark.get("pointer", ""), mark["key"])
        if key in keys:
            marks_by_key[key] = mark
    return marks_by_key


def get_mark_titles(marks: Iterable[dict[str, Any]], items: list[Item]) -> dict[str, str]:
    """Return the title of each marked item, by the mark's key."""
    marks_by_key = match_marks(marks, items)
    return {
        marks_by_key[item.key]["key"]: get_caption(item)[0]
        for item in items
        if item.key in marks_by_key
    }

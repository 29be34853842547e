"""Renders a call's arguments compactly, and marks what differs from those of an earlier call."""

from html import escape
from typing import Any

from kindgi_console.core import jsonvalue
from kindgi_console.core.formatting import format_count, summarize_value
from kindgi_console.core.jsonvalue import MISSING
from kindgi_console.runs.value_renderer import ValueRenderer

_MAX_PREVIOUS_LENGTH = 40


def find_changed_keys(arguments: dict[str, Any], previous: dict[str, Any]) -> list[str]:
    """The keys that were added, removed or given another value."""
    return [
        key
        for key in arguments | previous
        if key not in arguments
        or key not in previous
        or not jsonvalue.is_equal(arguments[key], previous[key])
    ]


def is_nested(value: Any) -> bool:
    return bool(value) and isinstance(value, dict | list)


def render_arguments(renderer: ValueRenderer, value: Any, previous: Any, path: str) -> str:
    """`previous` is `value` itself if there is nothing to compare, or MISSING if `value` is new.

    The whole of `value` is rendered, so the caller must limit its size.
    """
    if is_nested(value) and is_nested(previous) and type(value) is type(previous):
        render_children = _render_object if isinstance(value, dict) else _render_list
        return render_children(renderer, value, previous, path)
    if is_nested(value):
        html = render_arguments(renderer, value, value, path)
    else:
        html = renderer.render_value(value, path)
    if previous is MISSING:
        return f'<ins>{html}</ins><span class="previous">new</span>'
    if previous is value or jsonvalue.is_equal(value, previous):
        return html
    return f"<ins>{html}</ins>{_render_previous('was', previous)}"


def _render_object(
    renderer: ValueRenderer, value: dict[str, Any], previous: dict[str, Any], path: str
) -> str:
    fields = []
    for index, (key, child) in enumerate(value.items()):
        term = renderer.render_text(key, f"{path}.k{index}")
        html = render_arguments(renderer, child, previous.get(key, MISSING), f"{path}.{index}")
        class_attribute = ' class="nested"' if is_nested(child) else ""
        fields.append(f"<div{class_attribute}><dt>{term}</dt><dd>{html}</dd></div>")
    fields += (
        f"<div><dt><del>{escape(key)}</del></dt><dd>{_render_previous('was', child)}</dd></div>"
        for key, child in previous.items()
        if key not in value
    )
    return f'<dl class="arguments">{"".join(fields)}</dl>'


def _render_list(renderer: ValueRenderer, value: list[Any], previous: list[Any], path: str) -> str:
    rows = [
        render_arguments(
            renderer,
            child,
            previous[index] if index < len(previous) else MISSING,
            f"{path}.{index}",
        )
        for index, child in enumerate(value)
    ]
    if removed := previous[len(value) :]:
        rows.append(_render_previous(f"{format_count(len(removed), 'item')} removed:", removed))
    class_attribute = "elements nested" if any(map(is_nested, value)) else "elements"
    return f'<ol class="{class_attribute}">{"".join(f"<li>{row}</li>" for row in rows)}</ol>'


def _render_previous(label: str, value: Any) -> str:
    summary = summarize_value(value, _MAX_PREVIOUS_LENGTH) or "{}"
    return f'<span class="previous">{label} {escape(summary)}</span>'

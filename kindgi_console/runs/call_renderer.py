"""Renders tool calls: prominent if they write or fail, and collapsed if they only read."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from html import escape
from typing import Any

from kindgi_console.core.formatting import summarize_value
from kindgi_console.core.text import make_excerpt
from kindgi_console.runs.argument_renderer import find_changed_keys, is_nested, render_arguments
from kindgi_console.runs.effect_proposals import propose_effect
from kindgi_console.runs.transcript import Call
from kindgi_console.runs.value_renderer import ValueRenderer, is_longer_than, render_details

MAX_NAME_LENGTH = 200
# Past these sizes a call's details are fetched when they are opened.
_MAX_INLINE_RESULT_LENGTH, _MAX_INLINE_CALLS = 1200, 100
# Arguments up to these lengths share the line of the tool's name, or are rendered compactly.
_MAX_HEAD_ARGUMENTS_LENGTH, _MAX_COMPACT_ARGUMENTS_LENGTH = 64, 1500
_MAX_HEAD_RESULT_LENGTH, _MAX_LISTED_NAMES, _MAX_COMPACT_DEPTH = 40, 4, 4


class CallRenderer:
    """`effects` is by tool name. Other tools' effects are inferred from their names.

    `earlier_calls` are the conversation's calls before `calls`.
    """

    def __init__(
        self,
        calls: list[Call],
        effects: Mapping[str, str],
        earlier_calls: Sequence[Call],
        *,
        is_numbered: bool,
    ) -> None:
        self._calls, self._earlier_calls, self._is_numbered = calls, earlier_calls, is_numbered
        self._effects: dict[str, str | None] = dict(effects)

    def get_effect(self, call: Call) -> str | None:
        if call.tool not in self._effects:
            is_valid_name = len(call.tool) <= MAX_NAME_LENGTH
            self._effects[call.tool] = propose_effect(call.tool) if is_valid_name else None
        return self._effects[call.tool]

    def is_write(self, call: Call) -> bool:
        return self.get_effect(call) == "writes"

    def is_collapsible(self, call: Call) -> bool:
        is_readable = isinstance(call.arguments, dict)
        return is_readable and not call.failed and self.get_effect(call) == "read-only"

    @cached_property
    def _previous_calls(self) -> list[Call | None]:
        """By call index, the latest earlier call of the same tool."""
        latest = {call.tool: call for call in self._earlier_calls}
        previous_calls = []
        for call in self._calls:
            previous_calls.append(latest.get(call.tool))
            latest[call.tool] = call
        return previous_calls

    def render_call(
        self, renderer: ValueRenderer, call: Call, attributes: str, controls: str
    ) -> str:
        effect = self.get_effect(call)
        head = f'<span class="count">{call.index + 1}</span>' if self._is_numbered else ""
        head += f"<b>{render_tool_name(call)}</b>"
        if call.failed:
            head += '<span class="badge bad">Failed</span>'
        elif effect == "writes":
            head += '<span class="badge warn">Writes</span>'
        if len(self._calls) > _MAX_INLINE_CALLS:
            summary = summarize_value(call.arguments) or "Result"
            body = _render_lazy_details(renderer, call, "all", summary)
        else:
            note, arguments = self._render_arguments(renderer, call)
            if not _fits_in_head(call.arguments):
                head, body = head + note, arguments + _render_result(renderer, call)
            elif _has_short_result(call):
                result = renderer.render_value(call.result, f"result{call.index}")
                head, body = (
                    f'{head}{arguments}{note}<div class="result">Result: {result}</div>',
                    "",
                )
            else:
                head, body = head + arguments + note, _render_result(renderer, call)
        classes = " ".join(filter(None, ("call", effect, "failed" if call.failed else None)))
        return (
            f'<div class="{classes}"{attributes}>'
            f'<div class="call-head">{head}</div>{body}{controls}</div>'
        )

    def render_body(self, renderer: ValueRenderer, call: Call) -> str:
        return "".join(self._render_arguments(renderer, call)) + _render_result(renderer, call)

    def _render_arguments(self, renderer: ValueRenderer, call: Call) -> tuple[str, str]:
        """Return a note that compares the call with the tool's previous one, and its arguments."""
        arguments, path = call.arguments, f"arguments{call.index}"
        if not isinstance(arguments, dict):
            raw = renderer.render_value(arguments, path) if arguments else "<div>(empty)</div>"
            return '<span class="badge warn">Unreadable arguments</span>', raw
        note, baseline, is_repetition = "", arguments, False
        previous = self._previous_calls[call.index]
        if previous and isinstance(previous.arguments, dict):
            changed_keys = find_changed_keys(arguments, previous.arguments)
            if not changed_keys:
                note, is_repetition = f"Same as {self._describe_call(previous)}", True
            # Reads with no argument in common are unrelated, such as lookups of two orders.
            elif len(changed_keys) < len(arguments | previous.arguments) or self.is_write(call):
                note = f"Differs from {self._describe_call(previous)}"
                if _is_compact(arguments) and _is_compact(previous.arguments):
                    baseline = previous.arguments
                else:
                    note += f" in {_join_names(changed_keys)}"
        note = note and f'<span class="comparison">{escape(note)}</span>'
        if not arguments:
            return note, ""
        if _is_compact(arguments):
            html = render_arguments(renderer, arguments, baseline, path)
        else:
            html = renderer.render_value(arguments, path)
        if is_repetition and any(map(is_nested, arguments.values())):
            html = render_details(summarize_value(arguments), html)
        return note, html

    def _describe_call(self, call: Call) -> str:
        is_own = call.index < len(self._calls) and self._calls[call.index] is call
        return f"call {call.index + 1}" if is_own and self._is_numbered else "its previous call"


def render_tool_name(call: Call) -> str:
    return escape(make_excerpt(call.tool, MAX_NAME_LENGTH))


def render_call_group(calls: list[Call], html: str, *, is_open: bool) -> str:
    return (
        f'<details class="fold call-group"{" open" if is_open else ""}><summary>'
        f"{len(calls):,} read-only calls: <b>{escape(summarize_tools(calls))}</b></summary>"
        f"{html}</details>"
    )


def summarize_tools(calls: Iterable[Call]) -> str:
    """The names of the tools, each with its number of calls if that exceeds 1."""
    counts = Counter(call.tool for call in calls)
    return _join_names([tool if n == 1 else f"{tool} ×{n:,}" for tool, n in counts.items()])


def _join_names(names: list[str]) -> str:
    text = ", ".join(make_excerpt(name, MAX_NAME_LENGTH) for name in names[:_MAX_LISTED_NAMES])
    omitted_count = len(names) - _MAX_LISTED_NAMES
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text


def _is_compact(arguments: dict[str, Any]) -> bool:
    return not is_longer_than(arguments, _MAX_COMPACT_ARGUMENTS_LENGTH) and (
        _get_depth(arguments) <= _MAX_COMPACT_DEPTH
    )


def _get_depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if is_nested(item)]:
        depth += 1
        level = [c for item in level for c in (item.values() if isinstance(item, dict) else item)]
    return depth


def _fits_in_head(arguments: dict[str, Any] | str) -> bool:
    if isinstance(arguments, str) or is_longer_than(arguments, _MAX_HEAD_ARGUMENTS_LENGTH):
        return False
    return not any(map(is_nested, arguments.values()))


def _has_short_result(call: Call) -> bool:
    is_scalar = call.has_result and not is_nested(call.result)
    return (
        is_scalar and not call.failed and not is_longer_than(call.result, _MAX_HEAD_RESULT_LENGTH)
    )


def _render_result(renderer: ValueRenderer, call: Call) -> str:
    if not call.has_result:
        return '<p class="hint">No result was recorded.</p>'
    length = 300 if call.failed else 120
    text = summarize_value(call.result, length)
    summary = f"Result: {text or '(empty)'}"
    if renderer.is_long(call.result, _MAX_INLINE_RESULT_LENGTH):
        return _render_lazy_details(renderer, call, "result", summary)
    return render_details(summary, renderer.render_value(call.result, f"result{call.index}"))


def _render_lazy_details(renderer: ValueRenderer, call: Call, part: str, summary: str) -> str:
    url = renderer.get_url("run-call", call.index, part)
    return render_details(summary, f'<a href="{url}" data-fetch>Show it</a>')

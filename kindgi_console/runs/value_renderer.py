"""A run's text and JSON values as HTML of bounded size, with links that load the rest.

A `path` names a value: a root, then the index of a row at each level, as in `result3.0.12`.
A last segment such as `k12` names that row's key. Indexes keep URLs short whatever the keys are.
"""

from collections.abc import Mapping
from html import escape
from itertools import chain, islice
from typing import Any

from django.urls import reverse

from kindgi_console.core import jsonvalue, markdown
from kindgi_console.core.formatting import (
    format_count,
    format_scalar,
    needs_quotes,
    summarize_value,
)
from kindgi_console.runs import attachments
from kindgi_console.runs.models import RunContent

# Cost is in characters of HTML. Markdown and images cost extra, for parsing and requests.
_BUDGET, _MESSAGE_COST, _MARKDOWN_COST, _IMAGE_COST = 150_000, 500, 3, 3000
_MAX_DEPTH, _MAX_KEY_LENGTH, _MAX_TEXT_LENGTH = 12, 400, 30_000
_SMALL_CONTENT_LENGTH = 200_000
# Longer values are collapsed.
_LONG_TEXT, _LONG_VALUE, _LONG_MESSAGE = 400, 700, 6000


class ValueRenderer:
    """Renders one message, call or fragment. `cost` is what it has used of the budget."""

    def __init__(
        self, content: RunContent, *, exact: bool = False, query: Mapping[str, str] | None = None
    ) -> None:
        """`query` is added to each URL, and selects values from outside `content`."""
        self.content, self.exact, self.query, self.cost = content, exact, query or {}, 0

    def get_url(self, name: str, *args: Any, **query: Any) -> str:
        path_arguments = [self.content.run_id, self.content.pk, *args]
        return escape(reverse(name, args=path_arguments, query={**self.query, **query}))

    def is_long(self, value: Any, limit: int) -> bool:
        """Encoding is quicker than `is_longer_than`, but takes time linear in the whole value."""
        content_length = len(self.content.input_json) + len(self.content.output_json)
        if content_length <= _SMALL_CONTENT_LENGTH and not self.query:
            return len(jsonvalue.encode(value)) > limit
        return is_longer_than(value, limit)

    def render_message(self, content: Any, path: str) -> str:
        if not isinstance(content, str):
            return self.render_value(content, path, expanded_levels=2)
        segments, end = self._read_text(content, 0, _MAX_TEXT_LENGTH)
        length = sum(len(segment) for segment in segments if isinstance(segment, str))
        if self.exact or end < len(content):
            html = f'<div class="typed">{self._render_segments(segments, content, path, end)}</div>'
        else:
            self.cost += _MESSAGE_COST + _MARKDOWN_COST * length
            html = "".join(
                f'<div class="prose">{markdown.render_html(segment)}</div>'
                if isinstance(segment, str)
                else self._render_attachment(segment)
                for segment in segments
            )
        return (
            render_details(summarize_value(content, 200), html) if length > _LONG_MESSAGE else html
        )

    def render_value(self, value: Any, path: str, expanded_levels: int = 1, depth: int = 0) -> str:
        """Key-value rows. Long values deeper than `expanded_levels` are collapsed."""
        if not value or not isinstance(value, dict | list):
            return f'<div class="value" dir="auto">{self._render_scalar(value, path)}</div>'
        if depth >= _MAX_DEPTH:
            html = self._render_link(path, "Show it")
        else:
            html = self.render_rows(value, path, 0, expanded_levels, depth)
        if expanded_levels <= 0 and self.is_long(value, _LONG_VALUE):
            size = f"{len(value):,} {'fields' if isinstance(value, dict) else 'entries'}"
            self.cost += 200
            return render_details(f"{size}: {summarize_value(value, 60)}", html)
        return html

    def render_rows(
        self, value: Any, path: str, start: int, expanded_levels: int = 1, depth: int = 0
    ) -> str:
        is_object, rows, link = isinstance(value, dict), [], ""
        items = value.items() if is_object else enumerate(value, 1)
        for index, (key, child) in enumerate(islice(items, start, None), start):
            if self.cost > _BUDGET:
                link = self._render_link(path, f"Show more ({len(value) - index:,} left)", index)
                break
            self.cost += 80
            term = self.render_text(str(key), f"{path}.k{index}", limit=_MAX_KEY_LENGTH)
            description = self.render_value(
                child, f"{path}.{index}", expanded_levels - 1, depth + 1
            )
            rows.append(f"<dt>{term}</dt><dd>{description}</dd>")
        return f'<dl class="values{"" if is_object else " list"}">{"".join(rows)}</dl>{link}'

    def _render_scalar(self, value: Any, path: str) -> str:
        text = value if isinstance(value, str) else format_scalar(value)
        html = self.render_text(text, path)
        if isinstance(value, str) and needs_quotes(value):
            html = f"&quot;{html}&quot;"
        return render_details(summarize_value(text, 80), html) if len(html) > _LONG_TEXT else html

    def render_text(
        self, text: str, path: str, start: int = 0, limit: int = _MAX_TEXT_LENGTH
    ) -> str:
        """At most `limit` characters of `text` from `start`, unformatted."""
        if len(text) <= _MAX_KEY_LENGTH and not start and ";base64," not in text:
            html = escape(text)
        else:
            segments, end = self._read_text(text, start, limit)
            html = self._render_segments(segments, text, path, end)
        self.cost += len(html)
        return html

    def _read_text(
        self, text: str, offset: int, limit: int
    ) -> tuple[list[str | attachments.Attachment], int]:
        """Return segments and their end offset. An attachment uses a fixed part of `limit`."""
        segments: list[str | attachments.Attachment] = []
        while limit > 0 and offset < len(text):
            stop = min(offset + limit, len(text))
            attachment = attachments.find_attachment(text, offset, stop)
            stop = attachment.start if attachment else stop
            if stop > offset:
                segments.append(text[offset:stop])
            limit -= stop - offset
            offset = stop
            if attachment:
                segments.append(attachment)
                limit -= _MAX_TEXT_LENGTH // 50
                offset = attachment.end
        return segments, offset

    def _render_segments(
        self, segments: list[str | attachments.Attachment], text: str, path: str, end: int
    ) -> str:
        html = "".join(
            escape(segment) if isinstance(segment, str) else self._render_attachment(segment)
            for segment in segments
        )
        if end < len(text):
            label = f"Show more ({format_count(len(text) - end, 'character')} left)"
            html += self._render_link(path, label, end)
        return html

    def _render_attachment(self, attachment: attachments.Attachment) -> str:
        label = f'<span class="badge">{escape(attachment.label)}</span>'
        if not attachment.is_image:
            return label
        self.cost += _IMAGE_COST
        url = self.get_url("run-picture", key=attachment.key)
        image = f'<img src="{url}" alt="Attached picture" loading="lazy">'
        return f'<a class="attachment" href="{url}">{image}{label}</a>'

    def _render_link(self, path: str, label: str, start: int = 0) -> str:
        html = render_more_link(self.get_url("run-part", path=path, start=start), label)
        self.cost += len(html)
        return html


def render_more_link(url: str, label: str, attributes: str = "") -> str:
    """A link that htmx replaces with its target. All arguments are HTML."""
    swap = 'hx-target="this" hx-swap="outerHTML"'
    return f'<a class="show-more" href="{url}" hx-get="{url}" {swap}{attributes}>{label}</a>'


def render_details(summary: str, html: str) -> str:
    return f'<details class="fold"><summary>{escape(summary)}</summary>{html}</details>'


def resolve_path_segments(value: Any, segments: list[str]) -> Any:
    """Follow `segments` from the root `value`. Raise LookupError or ValueError if invalid."""
    for segment in segments:
        index = int(segment.removeprefix("k"))
        if not isinstance(value, dict | list) or not 0 <= index < len(value):
            raise LookupError(segment)
        if isinstance(value, list):
            value = value[index]
        else:
            key = next(islice(value, index, None))
            value = key if segment.startswith("k") else value[key]
    return value


def is_longer_than(value: Any, limit: int) -> bool:
    """Estimate whether the JSON of `value` exceeds `limit` characters, in O(`limit`) time."""
    pending = [value]
    for item in pending:
        if isinstance(item, dict | list):
            limit -= 2 + len(item)
            if limit >= 0:
                pending += chain(item, item.values()) if isinstance(item, dict) else item
        else:
            limit -= len(item) + 2 if isinstance(item, str) else len(str(item))
        if limit < 0:
            return True
    return False

"""Renders the links, above a long run, to its calls that write or fail."""

from typing import NamedTuple

from kindgi_console.core.formatting import format_count
from kindgi_console.runs.call_renderer import render_tool_name
from kindgi_console.runs.transcript import Call

MAX_OUTLINE_LINKS = 20


class OutlineLink(NamedTuple):
    call: Call
    turn_label: int
    # HTML-escaped.
    url: str


def render_outline(turn_count: int, links: list[OutlineLink], omitted_count: int) -> str:
    links_by_tool: dict[str, list[str]] = {}
    for link in links:
        links_by_tool.setdefault(render_tool_name(link.call), []).append(_render_link(link))
    parts = [format_count(turn_count, "turn")]
    parts += (f"<b>{tool}</b> in turn {''.join(html)}" for tool, html in links_by_tool.items())
    if omitted_count:
        parts.append(f"and {omitted_count:,} more")
    return f'<p class="outline">{"".join(f"<span>{part}</span>" for part in parts)}</p>'


def _render_link(link: OutlineLink) -> str:
    tone, outcome = ("bad", "failed") if link.call.failed else ("warn", "writes")
    title = f"Turn {link.turn_label}: {render_tool_name(link.call)} {outcome}"
    label = f"{link.turn_label}{' ✕' if link.call.failed else ''}"
    return f'<a class="{tone}" href="{link.url}" title="{title}" aria-label="{title}">{label}</a>'

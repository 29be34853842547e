"""Filters that every template may use."""

from datetime import datetime
from typing import Any
from uuid import uuid4

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from kindgi_console.core import clock, jsonvalue, markdown, text
from kindgi_console.core.formatting import format_percent

register = template.Library()
register.filter("markdown", markdown.render_html)
register.filter("excerpt", text.make_excerpt)
register.filter("percent", format_percent)
register.filter("pretty_json", jsonvalue.format_pretty)

_UNITS = [("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600), ("min", 60)]


@register.filter(name="relative_time")
def format_relative_time(timestamp: datetime) -> SafeString:
    """A relative time. The script rewrites its title in the browser's time zone."""
    seconds = (clock.now() - timestamp).total_seconds()
    span = next(
        (
            f"{abs(seconds) // unit_seconds:.0f} {unit}"
            for unit, unit_seconds in _UNITS
            if abs(seconds) >= unit_seconds
        ),
        "",
    )
    label = "just now" if not span else f"{span} ago" if seconds > 0 else f"in {span}"
    return format_html(
        '<time datetime="{0}" title="{0}">{1}</time>', clock.format_timestamp(timestamp), label
    )


@register.filter(name="short_id")
def format_short_id(value: Any) -> str:
    return str(value)[:8]


@register.filter(name="thousands")
def format_thousands(number: int) -> str:
    return f"{number:,}"


@register.simple_tag(name="submission_id_input")
def render_submission_id_input() -> SafeString:
    """Makes `core.submissions.submit_once` run the enclosing form's POST at most once."""
    return format_html('<input type="hidden" name="submissionId" value="{}">', uuid4())

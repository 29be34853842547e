"""Template filters for corrections."""

from html import escape
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from corrections.records.mark_details import MarkDetails
from corrections.records.models import Correction, Event, EventKind
from corrections.records.rows import CorrectionRow
from corrections.records.sentences import Contrast
from corrections.records.transitions import DISPLAY_LABELS, FIXER_LABELS, get_display_status

register = template.Library()
_TONES = {"open": "warn", "with-owner": "warn", "being-fixed": "accent", "fixed": "good"}
_CONTRAST_TERMS = ("<dt>Did</dt>", '<dt class="should">Should</dt>')


@register.filter(name="status_badge")
def render_status_badge(status: str) -> SafeString:
    tone = _TONES.get(status, "")
    return format_html('<span class="badge {}">{}</span>', tone, DISPLAY_LABELS[status])


@register.filter(name="event_badge")
def render_event_badge(event: Event, correction: Correction) -> SafeString:
    """`correction` is the one whose history is displayed."""
    is_marked_right = correction.is_marked_right and event.correction_id == correction.id
    return render_status_badge(get_display_status(event.to_status, is_marked_right=is_marked_right))


@register.filter(name="contrasts")
def render_contrasts(source: Correction | MarkDetails, limit: int | None = None) -> str:
    """This and `menu_links` are in every row of To fix, where a template's loop is too slow."""
    pairs = "".join(map(_render_contrast, (source.contrasts or [])[:limit]))
    return pairs and SafeString(f'<dl class="contrasts">{pairs}</dl>')


def _render_contrast(contrast: Contrast) -> str:
    lines = [
        f'{term}<dd dir="auto">{escape(text)}</dd>'
        for term, text in zip(_CONTRAST_TERMS, contrast, strict=True)
        if text
    ]
    return f"<div>{''.join(lines)}</div>"


@register.filter(name="menu_links")
def render_menu_links(row: CorrectionRow) -> SafeString:
    url_prefix, actions = escape(row.action_url_prefix), row.actions.items()
    links = [f'<a href="{url_prefix}{name}">{escape(action.label)}</a>' for name, action in actions]
    return SafeString("".join(links))


@register.filter(name="fixer_label")
def get_fixer_label(sorted_to: str) -> str:
    return FIXER_LABELS[sorted_to]


@register.filter(name="event_label")
def get_event_label(event: Event) -> str:
    return dict(EventKind.choices).get(event.kind, "moved it")


@register.filter(name="lookup")
def get_item(mapping: dict[Any, Any], key: Any) -> Any:
    return mapping.get(key)

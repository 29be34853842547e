"""Template filters for Improve runs."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from corrections.improve.models import ImproveRun

register = template.Library()
_BADGES = {
    "waiting": ("accent", "Waiting"),
    "searching": ("accent", "Searching"),
    "proving": ("accent", "Proving"),
    "suggested": ("good", "Suggested a change"),
    "nothing-better": ("", "Nothing better"),
    "capped": ("warn", "Reached its cap"),
    "failed": ("bad", "Failed"),
    "cancelled": ("", "Cancelled"),
}


@register.filter(name="improve_badge")
def render_improve_badge(run: ImproveRun) -> SafeString:
    state = run.stage if run.is_unfinished else run.outcome or run.status
    return format_html('<span class="badge {}">{}</span>', *_BADGES[state])


@register.filter(name="dollars")
def format_dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"

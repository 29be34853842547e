"""Template filters for agreement statistics."""

from django import template

from kindgi_console.core.formatting import format_count

register = template.Library()
_UNITS = [("day", 86400), ("hour", 3600), ("minute", 60)]


@register.filter(name="duration")
def format_duration(seconds: int) -> str:
    for unit, length in _UNITS:
        if seconds >= length:
            return format_count(round(seconds / length, 1 if unit == "day" else None), unit)
    return "Under a minute"

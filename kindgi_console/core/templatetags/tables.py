"""Filters for `parts/table.html`."""

from django import template

from kindgi_console.core.tables import render_rows

register = template.Library()
register.filter("rendered_rows", render_rows)

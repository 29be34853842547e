"""Rendering of the settings pages. Each form posts to its own page, with its `action` in `do`."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from kindgi_console.core.forms import ConsoleForm
from kindgi_console.core.shortcuts import is_partial_request, render_page


@dataclass
class OneTimeSecret:
    """A token or a link that is displayed in one response only."""

    title: str
    text: str
    note: str


def render_settings_page(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    """Render the page, or its fragment for htmx. Without htmx, redirect after a successful POST."""
    forms = (value for value in context.values() if isinstance(value, ConsoleForm))
    status = max((form.status_code for form in forms), default=200)
    is_partial = is_partial_request(request)
    if request.method == "POST" and status == 200 and not (is_partial or context.get("secret")):
        return HttpResponseRedirect(request.get_full_path())
    context["frame"] = "access/fragment.html" if is_partial else "access/frame.html"
    return render_page(request, template, context, status=status)

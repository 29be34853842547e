"""Run a form's POST at most once, despite a double click, a reload or a retry."""

from collections.abc import Callable
from datetime import timedelta
from uuid import NAMESPACE_URL, UUID, uuid5

from django.contrib import messages
from django.http import HttpRequest, HttpResponse

from kindgi_console.core import clock
from kindgi_console.core.models import FormSubmission
from kindgi_console.core.shortcuts import redirect_page
from kindgi_console.core.transactions import write_transaction

RETENTION = timedelta(days=30)


def submit_once(request: HttpRequest, handle: Callable[[], HttpResponse]) -> HttpResponse:
    """Call `handle`, unless the same fields were already accepted with the same `submissionId`.

    A form opts in with `{% submission_id_input %}`. The change and its record commit together.
    """
    if not request.POST.get("submissionId"):
        return handle()
    key = _compute_key(request)
    with write_transaction(f"submission {key}"):
        if previous := FormSubmission.objects.filter(key=key).first():
            message = "This form was already submitted, so nothing was repeated."
            if not previous.redirect_url:
                message += " A token or a link is shown only once: if you missed it, make another."
            messages.info(request, message)
            return redirect_page(request, previous.redirect_url or request.get_full_path())
        response = handle()
        if response.status_code < 400:
            redirect_url = response.get("Location") or response.get("HX-Redirect") or ""
            FormSubmission.objects.create(key=key, redirect_url=redirect_url)
    with write_transaction():
        FormSubmission.objects.filter(created_at__lt=clock.now() - RETENTION).delete()
    return response


def _compute_key(request: HttpRequest) -> UUID:
    """A form that was edited after it was submitted is a new submission."""
    fields = sorted(item for item in request.POST.items() if item[0] != "csrfmiddlewaretoken")
    return uuid5(NAMESPACE_URL, repr((request.user.pk, request.get_full_path(), fields)))

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from kindgi_console.access.caller import Request


def redirect_to_review(request: Request, run_id: UUID) -> HttpResponse:
    """Return the redirect for a page that a blind review hides entirely."""
    messages.info(request, "That page shows other people's marks. Review this run first.")
    return redirect("run-corrections", run_id)

"""Server-side confirmation of actions that can't be undone. It works without JavaScript."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse

from kindgi_console.core.shortcuts import is_partial_request, render_page


@dataclass
class ConfirmationRequired(Exception):
    """`form_view` responds with a form that posts the same fields again, plus `confirmed`."""

    question: str
    consequence: str
    button_label: str


def is_confirmed(request: HttpRequest) -> bool:
    return "confirmed" in request.POST


def require_confirmation(
    request: HttpRequest, *, question: str, consequence: str, button_label: str
) -> None:
    """Call it after the permission check and before the change."""
    if not is_confirmed(request):
        raise ConfirmationRequired(question, consequence, button_label)


def render_confirmation(request: HttpRequest, confirmation: ConfirmationRequired) -> HttpResponse:
    """A dialog for htmx, else a page."""
    fields = request.POST.dict()
    fields.pop("csrfmiddlewaretoken", None)
    fields.pop("submissionId", None)
    context = {"confirmation": confirmation, "fields": fields.items()}
    response = render_page(request, "access/confirmation.html", context, partial="dialog")
    if is_partial_request(request):
        response["HX-Retarget"] = "#dialog"
        response["HX-Reselect"] = "dialog"
        response["HX-Reswap"] = "innerHTML show:none"
    return response

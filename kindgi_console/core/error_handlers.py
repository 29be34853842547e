"""Renders an `ApplicationError`: as JSON under /v1, as plain text for htmx, else as a page."""

import errno
import sys

from django.conf import settings
from django.core.exceptions import (
    DisallowedHost,
    RequestDataTooBig,
    TooManyFieldsSent,
    TooManyFilesSent,
)
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import REASON_NO_CSRF_COOKIE
from django.template.loader import render_to_string

from kindgi_console.core.api import json_error_response
from kindgi_console.core.exceptions import ApplicationError

RETRY_AFTER_SECONDS = 2
# In `request.META`: a function of the request and the error, for a route with its own format.
ERROR_RENDERER_KEY = "kindgi.error_renderer"
_TITLES_BY_STATUS = {
    403: "You can't do that",
    404: "Not found",
    410: "Gone",
    500: "Something went wrong",
}


def is_api_request(request: HttpRequest) -> bool:
    return f"{request.path_info}/".startswith("/v1/")


def build_error_response(request: HttpRequest, error: ApplicationError) -> HttpResponse:
    response = _render_error(request, error)
    if error.status == 503:
        response["Retry-After"] = RETRY_AFTER_SECONDS
    return response


def _render_error(request: HttpRequest, error: ApplicationError) -> HttpResponse:
    if render_error := request.META.get(ERROR_RENDERER_KEY):
        return render_error(request, error)
    if is_api_request(request):
        return json_error_response(request, error)
    if "HX-Request" in request.headers:
        return HttpResponse(error.message, "text/plain; charset=utf-8", error.status)
    title = _TITLES_BY_STATUS.get(error.status, "That didn't work")
    # The navigation bar of a signed-in user queries the database.
    context_request = request if error.status < 500 else None
    html = render_to_string("error.html", {"title": title, "error": error}, context_request)
    return HttpResponse(html, status=error.status)


def bad_request_view(request: HttpRequest, exception: Exception) -> HttpResponse:
    limits: dict[type, str] = {
        RequestDataTooBig: f"{(settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0) // 2**20} MiB",
        TooManyFieldsSent: f"{settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields",
        TooManyFilesSent: f"{settings.DATA_UPLOAD_MAX_NUMBER_FILES} files",
    }
    if limit := limits.get(type(exception)):
        message = f"The request is too large: the limit is {limit}."
        return build_error_response(request, ApplicationError(413, "request-too-large", message))
    message = "The request could not be read."
    if isinstance(exception, DisallowedHost):
        message = "This server doesn't answer to that name. Set KINDGI_PUBLIC_URL to its address."
    return build_error_response(request, ApplicationError(400, "bad-input", message))


def not_found_view(request: HttpRequest, exception: Exception) -> HttpResponse:
    return build_error_response(
        request, ApplicationError(404, "route-not-found", "There is nothing at this address.")
    )


def csrf_failure_view(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "This page is out of date. Reload it and try again."
    if reason.startswith(("Origin", "Referer")):
        message = "This form came from another address. Set KINDGI_PUBLIC_URL to the one you use."
    elif reason == REASON_NO_CSRF_COOKIE and settings.CSRF_COOKIE_SECURE:
        message = (
            f"Your browser sent no cookie. Open {settings.PUBLIC_URL} and try again,"
            " or set KINDGI_PUBLIC_URL to the address you use."
        )
    return build_error_response(request, ApplicationError(403, "stale-form", message))


def server_error_view(request: HttpRequest) -> HttpResponse:
    """Called with the exception still active. It also gets outages raised in middleware."""
    message = "The server failed, and logged why. Try again."
    return build_error_response(
        request,
        get_outage_error(sys.exception()) or ApplicationError(500, "internal-error", message),
    )


def get_outage_error(error: BaseException | None) -> ApplicationError | None:
    cause = error and error.__cause__
    if (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(cause, "sqlstate", None) == "53100"
    ):
        return ApplicationError(
            503, "unavailable", "The server's disk is full. Try again once it has room."
        )
    if isinstance(error, OperationalError | InterfaceError):
        return ApplicationError(
            503, "unavailable", "The database is not answering. Try again shortly."
        )
    return None

"""Rendering, redirect and lookup helpers."""

from typing import Any
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.cache import patch_vary_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from kindgi_console.core.exceptions import not_found_error, parse_id

MAX_URL_LENGTH = 2000


def get_row_or_404[R: Model](rows: QuerySet[R], row_id: UUID | str, resource_name: str) -> R:
    """Raise the 404 error of `resource_name` if `row_id` is malformed or is not in `rows`."""
    try:
        return rows.get(id=parse_id(row_id, resource_name))
    except ObjectDoesNotExist:
        raise not_found_error(resource_name) from None


def is_partial_request(request: HttpRequest) -> bool:
    """True for an htmx request, except a history restore, which needs the full page."""
    headers = request.headers
    return "HX-Request" in headers and "HX-History-Restore-Request" not in headers


def render_page(
    request: HttpRequest,
    template: str,
    context: dict[str, Any],
    *,
    partial: str = "",
    status: int = 200,
) -> HttpResponse:
    """Render `template`, or only its `partial` for an htmx request."""
    name = f"{template}#{partial}" if partial and is_partial_request(request) else template
    response = render(request, name, context, status=status)
    patch_vary_headers(response, ["HX-Request"])
    return response


def redirect_page(request: HttpRequest, url: str) -> HttpResponse:
    """Load `url` as a whole page, also when htmx sent the request."""
    return (
        HttpResponseClientRedirect(url)
        if is_partial_request(request)
        else HttpResponseRedirect(url)
    )


def get_non_blank_fields(fields: Any) -> dict[str, str]:
    """A submitted form's non-blank fields, ready for `parse_input`."""
    return {name: value.strip() for name, value in fields.items() if value.strip()}


def get_safe_redirect_url(request: HttpRequest, url: str, fallback_url: str) -> str:
    """Return `url` if it is a valid redirect target on this host, else `fallback_url`."""
    is_same_host = url_has_allowed_host_and_scheme(url, {request.get_host()})
    is_valid = url.startswith(("/", "http")) and len(url) <= MAX_URL_LENGTH
    return url if is_same_host and is_valid else fallback_url

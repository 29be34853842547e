"""Callbacks for django-axes, which throttles failed sign-in attempts."""

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_ipv46_address
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def get_client_ip(request: HttpRequest) -> str | None:
    """Each proxy appends its peer to X-Forwarded-For. Only the last `PROXY_COUNT` entries are
    trusted: the client controls the others, and could change them for each attempt."""
    peer_address = request.META.get("REMOTE_ADDR")
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), peer_address]
    try:
        address = str(hops[-1 - settings.PROXY_COUNT]).strip()
        validate_ipv46_address(address)
    except IndexError, ValidationError:
        return peer_address
    return address


def lockout_view(request: HttpRequest, *_: object) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    response = render(request, "access/locked_out.html", {"minutes": seconds // 60}, status=429)
    response["Retry-After"] = seconds
    return response

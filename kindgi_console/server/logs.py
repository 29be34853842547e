"""The server's log, which contains no secrets and no user content.

Paths carry one-time links, queries carry search words, and an error's message can quote the value
that it failed on. So a request is logged by its route, and an error by its type and traceback.
"""

import logging
import re
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from kindgi_console.core import clock

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")


class RequestLogMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        if settings.LOG != "requests":
            raise MiddlewareNotUsed
        self.get_response, self.health_path = get_response, reverse("health")

    def __call__(self, request: HttpRequest) -> HttpResponse:
        start_time = time.perf_counter()
        response = self.get_response(request)
        if request.path_info != self.health_path or response.status_code != 200:
            duration_ms = (time.perf_counter() - start_time) * 1000
            caller = getattr(request, "caller", None)
            line = (
                f"{clock.format_timestamp(clock.now())} {response.status_code}"
                f" {_describe_request(request)}"
                f" {duration_ms:.1f}ms {caller.actor_id if caller else '-'}\n"
            )
            # The log's disk may be full.
            with suppress(OSError):
                sys.stderr.write(line)
        return response


def _describe_request(request: HttpRequest) -> str:
    """The path is reduced to its route pattern and UUID parameters."""
    route = "(no-route)"
    if match := request.resolver_match:

        def format_parameter(parameter: re.Match[str]) -> str:
            value = str(match.kwargs.get(parameter[1]))
            return value if _UUID.fullmatch(value) else f"<{parameter[1]}>"

        route = "/" + _PARAMETER.sub(format_parameter, match.route)
    return f"{request.method} {route} {request.META.get('kindgi.request_id', '-')}"


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if isinstance(request := getattr(record, "request", None), HttpRequest):
            message = _describe_request(request)  # Django's own message gives the path.
        else:
            # granian puts a traceback into its message.
            message, *rest = record.getMessage().split("\n")
            message = "\n".join([message, *(line for line in rest if line.startswith('  File "'))])
        lines = [
            f"{clock.format_timestamp(clock.now())} {record.levelname} {record.name}: {message}"
        ]
        error = record.exc_info[1] if record.exc_info else None
        seen: set[int] = set()
        # A database outage raises thousands of these, and their tracebacks add nothing.
        is_outage = isinstance(error, OperationalError | InterfaceError)
        while error and id(error) not in seen:
            lines.append(f"{'Caused by ' if seen else ''}{_describe_exception(error)}")
            if not is_outage:
                lines.append("".join(traceback.format_tb(error.__traceback__)).rstrip())
            seen.add(id(error))
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        return (" " if is_outage else "\n").join(lines)


def _describe_exception(error: BaseException) -> str:
    name = f"{type(error).__module__}.{type(error).__name__}".removeprefix("builtins.")
    code_attributes = ("sqlite_errorname", "sqlstate", "strerror")
    code = next(filter(None, (getattr(error, key, None) for key in code_attributes)), None)
    if not code and name == "psycopg.OperationalError":
        code = str(error)  # Why no connection could be made or kept.
    return f"{name}: {code}" if code else name

"""Request parsing and JSON response and error rendering for the routes under /v1."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI, Router, Schema
from ninja.errors import HttpError, ValidationError
from ninja.operation import Operation
from ninja.parser import Parser

from kindgi_console import __version__
from kindgi_console.core import jsonvalue
from kindgi_console.core.exceptions import ApplicationError, invalid_input_error
from kindgi_console.core.schemas import convert_validation_error


def json_response(payload: Any, status: int = 200) -> HttpResponse:
    """Routes return this, so a route's `response=` only documents it: mypy checks the shape."""
    return HttpResponse(jsonvalue.encode(payload), "application/json", status)


def no_content_response() -> HttpResponse:
    return HttpResponse(status=204)


def idempotency_exempt[V](view: V) -> V:
    """Apply it below the route decorator, to an idempotent view that commits in batches. The view
    then ignores `Idempotency-Key`, which would make it one long transaction."""
    setattr(view, "is_idempotency_exempt", True)  # noqa: B010
    return view


def accepts_idempotency_key(view: Callable[..., Any]) -> bool:
    return not hasattr(view, "is_idempotency_exempt")


def omit_empty(**fields: Any) -> Any:
    """Return `fields` without None and empty strings, since responses omit unset fields."""
    return {name: value for name, value in fields.items() if value is not None and value != ""}


def json_error_response(request: HttpRequest, application_error: ApplicationError) -> HttpResponse:
    details = application_error.details or (
        {"field": application_error.field} if application_error.field else None
    )
    error = omit_empty(
        code=application_error.code,
        message=application_error.message_with_field,
        details=details,
        requestId=request.META.get("kindgi.request_id"),
    )
    response = json_response({"error": error}, application_error.status)
    if application_error.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


class _JsonParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return jsonvalue.loads(request.body)


def _handle_validation_error(request: HttpRequest, error: Any) -> HttpResponse:
    first_error = error.errors[0]
    # A location starts with its source. In a body or a list, the parameter's name comes next.
    source, *path = first_error["loc"]
    prefix_length = 2 if source == "body" or len(path) > 1 else 1
    return json_error_response(request, convert_validation_error(first_error, prefix_length))


def _handle_parse_error(request: HttpRequest, error: Any) -> HttpResponse:
    cause = error.__cause__
    if isinstance(cause, jsonvalue.InvalidJsonError):
        return json_error_response(
            request, invalid_input_error("body", f"This is not valid JSON: {cause}.")
        )
    raise cause or error


def _reraise_error(request: HttpRequest, error: Any) -> HttpResponse:
    """Defer to `RequestMiddleware`, which handles errors for both the API and the pages."""
    raise error


class _Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__

    @property
    def routes(self) -> list[Any]:
        """The URL patterns, without ninja's root view, which would require a CSRF token."""
        return [route for route in self.urls[0] if str(route.pattern)]


def build_api(*, auth: Any, around_routes: Any, routers: list[Router]) -> _Api:
    api = _Api(
        title="Kindgi Console API",
        version=__version__,
        auth=auth,
        parser=_JsonParser(),
        docs_url=None,
        openapi_url=None,
    )
    api.add_exception_handler(Exception, _reraise_error)
    api.add_exception_handler(ValidationError, _handle_validation_error)
    api.add_exception_handler(HttpError, _handle_parse_error)
    api.add_decorator(around_routes)
    # ninja makes a `Schema` of each `response=`, which only the OpenAPI document needs built.
    Schema.model_config["defer_build"] = True
    for router in routers:
        api.add_router("", router)
    return api

"""The OpenAPI document: ninja's generated schema, plus the errors and headers of all routes."""

import re
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from ninja import NinjaAPI
from ninja.openapi.schema import REF_TEMPLATE, OpenAPISchema
from ninja.operation import Operation
from pydantic import TypeAdapter
from pydantic.alias_generators import to_camel

from kindgi_console.core import jsonvalue
from kindgi_console.core.api import accepts_idempotency_key, json_response
from kindgi_console.shapes.common import ErrorAnswer

Json = dict[str, Any]
_ERROR_CONTENT = {
    "application/json": {"schema": {"$ref": REF_TEMPLATE.format(model="ErrorAnswer")}}
}
_ERROR_DESCRIPTIONS = {
    "4XX": "Refused. `code` names the cause; nothing was changed.",
    "5XX": "The server or its database failed. Try again.",
}
_IDEMPOTENCY_KEY_PARAMETER = {
    "in": "header",
    "name": "Idempotency-Key",
    "schema": {"type": "string"},
    "required": False,
    "description": "For 24 hours, a repeat gets the first answer and changes nothing.",
}


class _OpenApiDocument(OpenAPISchema):
    def __init__(self, api: NinjaAPI) -> None:
        self.bodies: list[tuple[Json, Operation]] = []
        super().__init__(api, "v1/")
        # Last, so that on a name collision the response schema keeps the name.
        for details, operation in self.bodies:
            if body := self._collect_schemas(super().request_body, operation, "Input"):
                details["requestBody"] = body
        error = TypeAdapter(ErrorAnswer).json_schema(ref_template=REF_TEMPLATE)
        self.schemas |= error.pop("$defs") | {"ErrorAnswer": error}
        self["components"]["schemas"] = dict(sorted(self.schemas.items()))
        self["paths"] = {
            re.sub(r"\{(\w+)}", lambda match: f"{{{to_camel(match[1])}}}", path): methods
            for path, methods in self["paths"].items()
        }
        self["servers"] = [{"url": "/"}]

    def operation_details(self, operation: Operation) -> Json:
        details = super().operation_details(operation)
        details["operationId"] = to_camel(details["operationId"])
        description = " ".join(details.pop("description", details["summary"]).split())
        details["summary"], _, remainder = description.removesuffix(".").partition(". ")
        if remainder:
            details["description"] = f"{remainder}."
        if "GET" not in operation.methods and accepts_idempotency_key(operation.view_func):
            details["parameters"].append(_IDEMPOTENCY_KEY_PARAMETER)
        for status, error_description in _ERROR_DESCRIPTIONS.items():
            details["responses"].setdefault(
                status, {"description": error_description, "content": _ERROR_CONTENT}
            )
        self.bodies.append((details, operation))
        return details

    def operation_parameters(self, operation: Operation) -> list[Json]:
        # A query's class is expanded into parameters, so nothing refers to its schema.
        known_schemas, self.schemas = self.schemas, {}
        parameters = super().operation_parameters(operation)
        self.schemas = known_schemas
        for parameter in parameters:
            parameter["schema"].pop("description", None)
            if parameter["in"] == "path":
                parameter["name"] = to_camel(parameter["name"])
        return parameters

    def request_body(self, operation: Operation) -> Json:
        return {}

    def responses(self, operation: Operation) -> Any:
        responses = self._collect_schemas(super().responses, operation, "Answer")
        return {int(status): response for status, response in responses.items()}

    def _collect_schemas(self, describe: Any, operation: Operation, suffix: str) -> Json:
        """ninja lets one class overwrite another of the same name. Here the later is renamed."""
        known_schemas, self.schemas = self.schemas, {}
        result = _copy_json([describe(operation), self.schemas])
        self.schemas = known_schemas
        while name := next((n for n, s in result[1].items() if known_schemas.get(n, s) != s), None):
            result[1][name + suffix] = result[1].pop(name)
            result = _copy_json(result, f'/schemas/{name}"', f'/schemas/{name}{suffix}"')
        known_schemas |= result[1]
        return result[0]


def _copy_json(value: Any, old: str = "", new: str = "") -> Any:
    text = jsonvalue.dumps(value)
    return jsonvalue.load_stored(text.replace(old, new) if old else text)


def _strip_titles_and_defaults(value: Any, is_property_map: bool = False) -> Any:
    """Remove pydantic's generated titles, and `default`, which type generators read as required."""
    if isinstance(value, list):
        return [_strip_titles_and_defaults(child) for child in value]
    if not isinstance(value, dict):
        return value
    stripped = {
        key: _strip_titles_and_defaults(child, key == "properties" and not is_property_map)
        for key, child in value.items()
    }
    if not is_property_map:
        stripped.pop("title", None)
        if (default := stripped.pop("default", None)) not in (None, "", [], {}):
            description = stripped.get("description", "")
            stripped["description"] = (
                f"{description} `{jsonvalue.dumps(default)}` by default.".strip()
            )
    return stripped


@cache
def build_openapi_document(api: NinjaAPI) -> Json:
    document = _copy_json(dict(_OpenApiDocument(api)))
    return document | {
        name: _strip_titles_and_defaults(document[name]) for name in ("paths", "components")
    }


@csrf_exempt
@require_safe
def openapi_view(request: HttpRequest, api: NinjaAPI) -> HttpResponse:
    return json_response(build_openapi_document(api))

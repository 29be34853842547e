"""The API reference page, generated from the OpenAPI document."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.html import escape, format_html, format_html_join
from django.views.decorators.http import require_safe
from ninja import NinjaAPI

from kindgi_console.core import jsonvalue
from kindgi_console.core.openapi import Json, build_openapi_document
from kindgi_console.core.shortcuts import render_page

_CONSTRAINT_MESSAGES = {
    "minimum": "At least {}.",
    "exclusiveMinimum": "More than {}.",
    "maximum": "At most {}.",
    "maxLength": "Up to {} characters.",
    "maxItems": "Up to {} entries.",
    "maxProperties": "Up to {} keys.",
}


def _render_type(schema: Json) -> str:
    """Return the type of `schema` as HTML, with a link for each `$ref`."""
    if "$ref" in schema:
        return format_html('<a href="#{0}">{0}</a>', schema["$ref"].rpartition("/")[2])
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return format_html_join(" | ", "{}", ([_render_type(choice)] for choice in choices))
    if "enum" in schema or "const" in schema:
        values = schema.get("enum") or [schema["const"]]
        return escape(" | ".join(map(jsonvalue.dumps, values)))
    if "items" in schema:
        return format_html("list of {}", _render_type(schema["items"]))
    return escape(schema.get("format") or schema.get("type", "any"))


def _describe_field(name: str, schema: Json, required: bool, description: str = "") -> Json:
    notes = [description, schema.get("description", "")]
    notes += [
        template.format(f"{schema[key]:,}".removesuffix(".0"))
        for key, template in _CONSTRAINT_MESSAGES.items()
        if key in schema
    ]
    return {
        "name": name,
        "type": _render_type(schema),
        "required": required,
        "note": " ".join(notes),
    }


def _describe_fields(schema: Json) -> Iterator[Json]:
    for name, field_schema in schema.get("properties", {}).items():
        yield _describe_field(name, field_schema, name in schema.get("required", ()))


def _describe_contents(part: Json, schemas: Json) -> Iterator[Json]:
    for media_type, content in part.get("content", {}).items():
        schema = content["schema"]
        resolved_schema = schemas.get(schema.get("$ref", "").rpartition("/")[2], schema)
        resolved_schema = resolved_schema.get("anyOf", [resolved_schema])[0]
        yield {
            "media": media_type,
            "type": _render_type(schema),
            "fields": list(_describe_fields(resolved_schema)),
        }


def _describe_route(path: str, method: str, operation: Json, schemas: Json) -> Json:
    parameters = [
        _describe_field(
            parameter["name"],
            parameter["schema"],
            parameter["required"],
            parameter.get("description", ""),
        )
        for parameter in operation["parameters"]
        if parameter["in"] == "query"
    ]
    responses = [
        {"status": status, "contents": list(_describe_contents(response, schemas))}
        for status, response in operation["responses"].items()
        if status.startswith("2")
    ]
    return operation | {
        "path": path,
        "method": method.upper(),
        "query": parameters,
        "bodies": list(_describe_contents(operation.get("requestBody", {}), schemas)),
        "answers": responses,
    }


@cache
def _render_routes(api: NinjaAPI) -> str:
    """Cached, because the HTML is large and constant for the life of the process."""
    paths, schemas = (
        build_openapi_document(api)["paths"],
        build_openapi_document(api)["components"]["schemas"],
    )
    routes_by_tag: defaultdict[str, list[Any]] = defaultdict(list)
    for path, methods in sorted(paths.items()):
        for method, operation in methods.items():
            routes_by_tag[operation.get("tags", ["Other"])[0]].append(
                _describe_route(path, method, operation, schemas)
            )
    context = {
        "areas": sorted(routes_by_tag.items()),
        "objects": [(name, list(_describe_fields(schema))) for name, schema in schemas.items()],
    }
    return render_to_string("api/routes.html", context)


@require_safe
def api_reference_view(request: HttpRequest, api: NinjaAPI) -> HttpResponse:
    return render_page(request, "api/reference.html", {"routes": _render_routes(api)})

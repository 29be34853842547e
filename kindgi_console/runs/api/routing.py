"""The tool route also matches the other routes of an agent such as `acme/tools/bot`."""

from functools import wraps
from typing import Any

from django.http import HttpRequest
from django.urls import URLPattern, resolve

_TOOL_ROUTE = "put_tool_effect"


def add_tool_route_fallback(routes: list[URLPattern]) -> list[URLPattern]:
    """`routes`, with the tool route passing requests that are not its own to the other routes."""
    tool_route = next(route for route in routes if route.name == _TOOL_ROUTE)
    other_routes: Any = tuple(route for route in routes if route is not tool_route)

    @wraps(tool_route.callback)
    def dispatch_request(request: HttpRequest, agent_id: str, tool: str) -> Any:
        match = resolve(f"/agents/{agent_id}/tools/{tool}", other_routes)
        # The owner route is the only other PUT, and its body has no `effect`.
        if request.method == "PUT" and (
            match.url_name != "put_owner" or b'"effect"' in request.body
        ):
            return tool_route.callback(request, agent_id=agent_id, tool=tool)
        return match.func(request, **match.kwargs)

    wrapped_route = URLPattern(tool_route.pattern, dispatch_request, name=_TOOL_ROUTE)
    return [wrapped_route if route is tool_route else route for route in routes]

"""Combines a version's declared and seen tools into the functions that its calls can name."""

import re
from typing import Any

# By tool name, as `AgentVersion.declared_tools`.
ToolsByName = dict[str, dict[str, Any]]

# An MCP server whose tools the request does not list is stored as its type, with no definition.
_SERVER_TYPES = ("mcp", "mcp_toolset")
# OpenAI's hosted tools whose `type` is not the name of their calls.
_HOSTED_TYPE = re.compile(r"(web_search|computer)(_use)?(_preview)?(_\d{4}_\d\d_\d\d)?")


def has_unlisted_server(declared: ToolsByName) -> bool:
    return any(declared.get(server_type) == {} for server_type in _SERVER_TYPES)


def resolve_tools(declared: ToolsByName, seen: ToolsByName) -> ToolsByName:
    """Seen tools supply missing parameters, and missing names if `declared` is incomplete."""
    tools: ToolsByName = {}
    for name, tool in declared.items():
        if not tool and name in _SERVER_TYPES:
            continue
        if not tool and name not in seen and (hosted := _HOSTED_TYPE.fullmatch(name)):
            name = hosted[1]
        tools[name] = seen.get(name, {}) | tools.get(name, {}) | tool
    return seen | tools if not declared or has_unlisted_server(declared) else tools

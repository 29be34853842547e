"""Rebuilds nested values from a span's flattened attributes and its events."""

import re
from typing import Any

from kindgi_console.core.jsonvalue import MAX_DEPTH
from kindgi_console.runs.traces.payloads import parse_payload
from kindgi_console.runs.traces.spans import Attributes, Span

_INDEX = re.compile(r"(?:^|\.)(\d{1,9})(?:\.|$)")
# OpenInference repeats the name of a list's element in each of its keys.
_ELEMENT = re.compile(r"^(?:message|message_content|tool_call|document|tool)\.")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")


def unflatten_attributes(attributes: Attributes, prefix: str) -> Any:
    """`p.0.role` and `p.2.role` become a list of two objects; `p.team` becomes an object."""
    if prefix not in "".join(attributes):
        return None
    tree: dict[Any, Any] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            parts = _INDEX.split(key[len(prefix) :], MAX_DEPTH // 8)
            path = [
                int(p) if index % 2 else _ELEMENT.sub("", p) for index, p in enumerate(parts) if p
            ]
            node = tree
            for segment in path[:-1]:
                if type(node.get(segment)) is not dict:
                    node[segment] = {}
                node = node[segment]
            if path:
                node[path[-1]] = value
    return _convert_indexes_to_lists(tree) or None


def _convert_indexes_to_lists(node: Any) -> Any:
    if type(node) is not dict:
        return node
    if indexes := sorted(key for key in node if type(key) is int):
        return [_convert_indexes_to_lists(node[index]) for index in indexes]
    return {key: _convert_indexes_to_lists(child) for key, child in node.items()}


def merge_event_attributes(span: Span) -> Attributes:
    """The attributes of `span`, with the content that older instrumentation sends as events."""
    attributes: Attributes = {}
    lists: dict[str, list[Any]] = {}
    is_tool = "gen_ai.tool.name" in span.attributes
    for name, fields in span.events:
        if name == "db.query.result":
            document = {key.removeprefix(f"{name}."): value for key, value in fields.items()}
            lists.setdefault(name, []).append(document)
        elif name == "gen_ai.choice" and is_tool:
            attributes["gen_ai.tool.call.result"] = fields.get("message")
        elif name == "gen_ai.choice":
            choice = {
                "role": "assistant",
                "finish_reason": "",
                **_parse_message(fields.get("message")),
            }
            lists.setdefault("gen_ai.output.messages", []).append(choice)
        elif (role := _MESSAGE_EVENT.fullmatch(name)) and is_tool:
            attributes["gen_ai.tool.call.arguments"] = fields.get("content")
        elif role:
            message = {**fields, "role": role[1], "content": _parse_parts(fields.get("content"))}
            lists.setdefault("gen_ai.input.messages", []).append(message)
        elif name.startswith("gen_ai.") or name == "exception":
            attributes |= fields
    return attributes | lists | span.attributes


def _parse_message(payload: Any) -> dict[str, Any]:
    value = parse_payload(payload)
    is_message = type(value) is dict and ("content" in value or "tool_calls" in value)
    return value if is_message else {"content": _parse_parts(payload)}


def _parse_parts(content: Any) -> Any:
    """Parse `content` if it is a JSON list of parts. Other JSON stays text."""
    value = parse_payload(content)
    return value if type(value) is list and all(type(part) is dict for part in value) else content

"""The subset of JSON Schema that the editor reads. Schemas come from runs and may be malformed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kindgi_console.core import jsonvalue

_FIELD_KIND_BY_TYPE = {
    "string": "text",
    "number": "number",
    "integer": "number",
    "boolean": "boolean",
    "array": "list",
    "object": "group",
    "null": "null",
}


@dataclass
class ToolSchema:
    rules: dict[str, Any]
    root: Any = None

    @classmethod
    def resolve(cls, rules: Any, root: Any = None) -> ToolSchema:
        """Resolve `$ref`, and use the first non-null schema of `anyOf`, `oneOf` or `allOf`."""
        root = rules if root is None else root
        merged: dict[str, Any] = {}
        for _ in range(8):
            if not isinstance(rules, dict):
                break
            merged = rules | merged
            choices = rules.get("anyOf") or rules.get("oneOf") or rules.get("allOf")
            if isinstance(rules.get("$ref"), str):
                rules = jsonvalue.resolve_pointer(root, rules["$ref"].removeprefix("#"))
            elif isinstance(choices, list):
                rules = next((rule for rule in choices if rule != {"type": "null"}), None)
            else:
                break
        return cls(merged, root)

    def _get_keyword(self, name: str, kind: type) -> Any:
        value = self.rules.get(name)
        return value if isinstance(value, kind) else kind()

    @property
    def kind(self) -> str:
        for name in self._get_keyword("type", list) or [self._get_keyword("type", str)]:
            if isinstance(name, str) and name.lower() in _FIELD_KIND_BY_TYPE and name != "null":
                return _FIELD_KIND_BY_TYPE[name.lower()]
        return "group" if self.names else ""

    @property
    def description(self) -> str:
        return self._get_keyword("description", str)

    @cached_property
    def choices(self) -> list[str]:
        return [choice for choice in self._get_keyword("enum", list) if isinstance(choice, str)]

    @cached_property
    def names(self) -> list[str]:
        return list(self._get_keyword("properties", dict))

    @cached_property
    def required(self) -> list[str]:
        required = {name for name in self._get_keyword("required", list) if isinstance(name, str)}
        return [name for name in self.names if name in required]

    def get_property_schema(self, name: str) -> ToolSchema:
        return ToolSchema.resolve(self._get_keyword("properties", dict).get(name), self.root)

    def get_child_schema(self, parent_kind: str, key: str) -> ToolSchema:
        """The schema of a list's elements, or of a group's member `key`."""
        if parent_kind == "list":
            return ToolSchema.resolve(self.rules.get("items"), self.root)
        return self.get_property_schema(key)

"""Lossless conversion between a call's arguments and a tree of typed form fields.

Input names are index paths in the tree, as in `c3.1.0.text`, so a key may be any text.
"""

import json
import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count, takewhile
from typing import Any

from corrections.records.editor.tool_schema import ToolSchema
from kindgi_console.core import jsonvalue
from kindgi_console.core.exceptions import invalid_input_error
from kindgi_console.core.formatting import summarize_value
from kindgi_console.core.jsonvalue import MISSING

FIELD_KIND_LABELS = {
    "text": "text",
    "number": "number",
    "boolean": "true/false",
    "null": "null",
    "list": "list",
    "group": "fields",
    "json": "JSON",
}
# Anything deeper is edited as JSON.
MAX_DEPTH = 8
# Per call. An argument that would exceed the limit is edited as JSON too.
MAX_NESTED_FIELDS = 150
MAX_BLANK_DEPTH = 4
# A longer enum gets a text input instead of a select.
MAX_CHOICES = 300
_NUMBER_PATTERN = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def normalize_newlines(text: str) -> str:
    """Browsers send every line break as CRLF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def restore_newlines(posted: str, original: Any) -> str:
    """Unedited text keeps the carriage returns of `original`, which a text box can't hold."""
    text = normalize_newlines(posted)
    return original if isinstance(original, str) and normalize_newlines(original) == text else text


@dataclass
class ArgumentField:
    key: str
    kind: str
    text: str = ""
    children: list[ArgumentField] = field(default_factory=list)
    # Only a top-level argument can be left unticked: each is compared whole.
    ticked: bool = True
    # The recorded value, as JSON; empty when the run had none here.
    was: str = ""
    error: str = ""
    focus: bool = False
    # Set by `assign_names`.
    name: str = ""
    label: str = ""
    schema: ToolSchema = field(default_factory=lambda: ToolSchema({}))

    @classmethod
    def from_value(
        cls, key: str, value: Any, original: Any = MISSING, depth: int = 0
    ) -> ArgumentField:
        kind = _get_field_kind(value)
        if kind in ("list", "group") and depth < MAX_DEPTH:
            has_same_shape = type(original) is type(value) and (
                kind == "group" or len(original) == len(value)
            )
            originals = _get_members(original) if has_same_shape else {}
            children = [
                cls.from_value(
                    str(k) if kind == "group" else "", v, originals.get(k, MISSING), depth + 1
                )
                for k, v in _get_members(value).items()
            ]
            return cls(key, kind, children=children)
        kind = "json" if kind in ("list", "group") else kind
        # A saved empty string is a value, unlike an input that was never filled in.
        original = value if original is MISSING and value == "" else original
        return cls(
            key,
            kind,
            _format_value(value),
            was="" if original is MISSING else jsonvalue.dumps(original),
        )

    @classmethod
    def from_schema(
        cls, key: str, schema: ToolSchema, limit: int = MAX_NESTED_FIELDS
    ) -> ArgumentField:
        """At most `limit` nested fields, outer ones first: a schema may refer to itself."""
        root = cls(key, schema.kind or "text")
        pending = deque([(root, schema, 0)])
        while pending:
            parent, parent_schema, depth = pending.popleft()
            if depth == MAX_BLANK_DEPTH or not parent.is_branch:
                continue
            names = parent_schema.required or parent_schema.names
            for name in ([""] if parent.kind == "list" else names)[:limit]:
                child_schema = parent_schema.get_child_schema(parent.kind, name)
                parent.children.append(cls(name, child_schema.kind or "text"))
                pending.append((parent.children[-1], child_schema, depth + 1))
            limit -= len(parent.children)
        return root

    @classmethod
    def from_post(cls, data: Mapping[str, Any], name: str, depth: int = 0) -> ArgumentField:
        kind = data.get(f"{name}.kind", "group")
        try:
            key = jsonvalue.loads(data.get(f"{name}.key", '""'))
        except jsonvalue.InvalidJsonError:
            key = None
        if kind not in FIELD_KIND_LABELS or not isinstance(key, str) or depth > 2 * MAX_DEPTH:
            raise invalid_input_error("", "The form was damaged on its way. Reload the page.")
        node = cls(
            key,
            kind,
            normalize_newlines(data.get(f"{name}.text", "")),
            was=data.get(f"{name}.was", ""),
        )
        node.ticked = depth != 1 or f"{name}.ticked" in data
        if node.is_branch:
            names = takewhile(
                lambda n: f"{n}.kind" in data, (f"{name}.{index}" for index in count())
            )
            node.children = [cls.from_post(data, child, depth + 1) for child in names]
        return node

    @property
    def is_branch(self) -> bool:
        return self.kind in ("list", "group")

    @property
    def nested_count(self) -> int:
        return sum(1 + child.nested_count for child in self.children)

    def iter_fields(self) -> Iterator[ArgumentField]:
        yield self
        for child in self.children:
            yield from child.iter_fields()

    def assign_names(self, name: str, schema: ToolSchema) -> None:
        self.name, self.schema = name, schema
        for index, child in enumerate(self.children):
            in_list = self.kind == "list"
            child.label = f"{self.label} {index + 1 if in_list else child.key}".strip()
            child.assign_names(f"{name}.{index}", schema.get_child_schema(self.kind, child.key))

    def parse_value(self) -> Any:
        """Return the JSON value of the inputs. An invalid input sets `error` and yields None."""
        if self.kind == "list":
            return [child.parse_value() for child in self.children]
        if self.kind == "group":
            return self._parse_members()
        if self.kind == "null":
            return None
        if not (self.text or self.was):
            reason = "its list or group is checked as a whole"
            is_nested = self.name.count(".") > 1
            self.error = f"Fill this in: {reason}." if is_nested else "Fill this in, or untick it."
            return None
        if self.kind == "text":
            return restore_newlines(self.text, self._get_recorded_value())
        return self._parse_scalar(self.text.strip())

    def _parse_members(self) -> dict[str, Any]:
        members = {}
        for child in self.children:
            if child.ticked:
                if child.key in members:
                    self.error = "Two of its fields have the same name."
                members[child.key] = child.parse_value()
        return members

    def _parse_scalar(self, text: str) -> Any:
        if self.kind == "number" and not _NUMBER_PATTERN.fullmatch(text):
            self.error = "Enter a number, such as 25 or 19.99."
        elif self.kind == "boolean" and text not in ("true", "false"):
            self.error = "Choose true or false."
        else:
            try:
                return jsonvalue.loads(text)
            except jsonvalue.InvalidJsonError as error:
                self.error = f"This can't be read: {error}."
        return None

    def _get_recorded_value(self) -> Any:
        try:
            return jsonvalue.loads(self.was)
        except jsonvalue.InvalidJsonError:
            return MISSING

    def add_child(self, key: str) -> None:
        schema = self.schema.get_child_schema(self.kind, key)
        if self.kind == "group" or schema.kind or not self.children:
            child = ArgumentField.from_schema(key if self.kind == "group" else "", schema)
        else:
            child = self.children[-1].copy_without_values()
        next((leaf for leaf in child.iter_fields() if not leaf.is_branch), child).focus = True
        self.children.append(child)
        self.ticked = True

    def copy_without_values(self) -> ArgumentField:
        return ArgumentField(
            self.key, self.kind, children=[child.copy_without_values() for child in self.children]
        )

    # Template properties.

    @property
    def posted_key(self) -> str:
        return json.dumps(self.key)

    @property
    def original_text(self) -> str:
        return normalize_newlines(_format_value(self._get_recorded_value())) if self.was else ""

    @property
    def is_edited(self) -> bool:
        is_kind_changed = self.kind != "json" and self.kind != _get_field_kind(
            self._get_recorded_value()
        )
        return bool(self.was) and (is_kind_changed or self.original_text != self.text)

    @property
    def original_excerpt(self) -> str:
        return summarize_value(self._get_recorded_value(), 80) if self.was else ""

    @property
    def choices(self) -> list[str]:
        choices = ["true", "false"] if self.kind == "boolean" else self.schema.choices
        if self.kind not in ("text", "boolean") or not 0 < len(choices) <= MAX_CHOICES:
            return []
        has_custom_value = self.text not in choices and self.kind == "text"
        return [self.text, *choices] if has_custom_value else choices

    @property
    def is_long(self) -> bool:
        return self.kind == "json" or len(self.text) > 48 or "\n" in normalize_newlines(self.text)

    @property
    def missing_names(self) -> list[str]:
        present = {child.key for child in self.children}
        return [name for name in self.schema.names if name not in present][:MAX_CHOICES]


def _get_members(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else dict(enumerate(value))


def _get_field_kind(value: Any) -> str:
    kinds = {str: "text", bool: "boolean", type(None): "null", list: "list", dict: "group"}
    return kinds.get(type(value), "number")


def _format_value(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else jsonvalue.dumps(value)

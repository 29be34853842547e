"""One kept or added call in the editor: a tool, and the arguments that matter."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from corrections.records.content import MAX_ARGUMENTS, MAX_TEXT_LENGTH
from corrections.records.editor.fields import MAX_DEPTH, MAX_NESTED_FIELDS, ArgumentField
from corrections.records.editor.tool_schema import ToolSchema
from corrections.records.matching import find_differing_fields, get_call_arguments
from kindgi_console.core import jsonvalue
from kindgi_console.core.jsonvalue import MISSING
from kindgi_console.runs.transcript import Call
from kindgi_console.shapes.corrections import ExpectedCall

MAX_SUGGESTIONS = 8
# The maximum total length of one call's editable arguments, in characters.
MAX_OFFERED_LENGTH = 3 * MAX_TEXT_LENGTH


@dataclass
class CallEntry:
    # After its form's prefix, `c<call index>` for a kept call and `a<number>` for an added one.
    name: str
    tool: str
    schema: ToolSchema
    arguments: ArgumentField
    call: Call | None = None
    error: str = ""

    def __post_init__(self) -> None:
        self.assign_names()

    @classmethod
    def from_arguments(
        cls,
        name: str,
        tool: str,
        schema: ToolSchema,
        call: Call | None,
        args: dict[str, Any] | None,
    ) -> CallEntry:
        """`args` are ticked: by default, all that the call had. Other fields are unticked."""
        recorded = _get_editable_arguments(call)
        ticked = recorded if args is None else args
        values = recorded | ticked
        keys = list(values | dict.fromkeys(schema.names))[: max(MAX_ARGUMENTS, len(values))]
        remaining = MAX_NESTED_FIELDS
        fields = []
        for key in keys:
            if key in values:
                original = recorded.get(key, MISSING)
                argument = ArgumentField.from_value(key, values[key], original)
                if argument.nested_count > remaining:
                    argument = ArgumentField.from_value(key, values[key], original, MAX_DEPTH)
            else:
                argument = ArgumentField.from_schema(
                    key, schema.get_property_schema(key), limit=remaining
                )
            remaining -= argument.nested_count
            argument.ticked = key in ticked
            fields.append(argument)
        return cls(name, tool, schema, ArgumentField("", "group", children=fields), call)

    @classmethod
    def from_post(
        cls, data: Mapping[str, Any], name: str, tool: str, schema: ToolSchema, call: Call | None
    ) -> CallEntry:
        if f"{name}.kind" not in data:
            return cls.from_arguments(name, tool, schema, call, None)
        return cls(name, tool, schema, ArgumentField.from_post(data, name), call)

    def assign_names(self) -> None:
        self.arguments.assign_names(self.name, self.schema)

    def focus_first_field(self) -> None:
        leaves = (field for field in self.arguments.iter_fields() if not field.is_branch)
        next(leaves, self.arguments).focus = True

    def build_expected_call(self) -> ExpectedCall:
        return {"tool": self.tool, "args": self.arguments.parse_value()}

    @property
    def edited_keys(self) -> list[str]:
        """Unticking a field is not an edit: the recorded call still satisfies the entry."""
        return find_differing_fields(self.build_expected_call(), self.call) if self.call else []

    def get_expected_call_with_edits_first(self) -> ExpectedCall:
        """Edited arguments come first, because `describe_call` truncates the list."""
        args = self.build_expected_call()["args"]
        return {"tool": self.tool, "args": {key: args[key] for key in self.edited_keys} | args}

    @property
    def unticked_keys(self) -> list[str]:
        """The recorded arguments that the form offers and that are not ticked."""
        recorded = get_call_arguments(self.call)
        return [
            argument.key
            for argument in self.arguments.children
            if argument.key in recorded and not argument.ticked
        ]

    @property
    def invalid_field(self) -> ArgumentField | None:
        """The first field with an `error`. Errors are set by `parse_value`."""
        return next((field for field in self.arguments.iter_fields() if field.error), None)

    @cached_property
    def omitted_keys(self) -> list[str]:
        editable_keys = {argument.key for argument in self.arguments.children}
        return [key for key in get_call_arguments(self.call) if key not in editable_keys]

    def add_field(self, name: str, key: str) -> None:
        for field in self.arguments.iter_fields():
            if field.name == name and field.is_branch:
                if field.kind == "group" and (not key or key in (c.key for c in field.children)):
                    field.error = "Give the new field a name that is not used here yet."
                else:
                    field.add_child(key)
        self._mark_parent_changed(name)

    def remove_field(self, name: str) -> None:
        for field in self.arguments.iter_fields():
            field.children = [child for child in field.children if child.name != name]
            field.focus = field.name == name.rpartition(".")[0]
        self._mark_parent_changed(name)

    def _mark_parent_changed(self, name: str) -> None:
        for argument in self.arguments.children:
            argument.ticked |= name.startswith(f"{argument.name}.")
        self.assign_names()


def _get_editable_arguments(call: Call | None) -> dict[str, Any]:
    """The first `MAX_ARGUMENTS` that a correction could hold, up to `MAX_OFFERED_LENGTH` in all."""
    editable: dict[str, Any] = {}
    remaining = MAX_OFFERED_LENGTH
    for key, value in get_call_arguments(call).items():
        length = len(key) + len(jsonvalue.dumps(value))
        if length <= min(MAX_TEXT_LENGTH, remaining):
            editable[key] = value
            remaining -= length
            if len(editable) == MAX_ARGUMENTS:
                break
    return editable


def collect_value_suggestions(calls: list[Call]) -> dict[str, list[str]]:
    """Return short values from `calls` by key, latest first, for autocompletion."""
    seen: defaultdict[str, dict[str, None]] = defaultdict(dict)
    pending: list[tuple[str, Any]] = []
    for call in calls[-100:]:
        pending += [("", call.result), ("", call.arguments)]
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict):
            pending += islice(value.items(), MAX_ARGUMENTS)
        elif isinstance(value, list):
            pending += [(key, element) for element in reversed(value[:50])]
        elif type(value) in (str, int, float) and 0 < len(str(value)) <= 60:
            seen[key][str(value)] = None
    return {key: list(values)[:MAX_SUGGESTIONS] for key, values in seen.items()}

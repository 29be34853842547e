"""The editor's marks on tool calls, and their conversion to an `Expectation`."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

from django.http import QueryDict

from corrections.records.content import MAX_CALLS, NewExpectedCall
from corrections.records.editor.entries import CallEntry
from corrections.records.editor.row_blocks import BLOCK_SIZE
from corrections.records.editor.tool_schema import ToolSchema
from corrections.records.marks import Mark
from corrections.records.matching import Expectation, compare_calls, get_call_arguments
from corrections.records.models import Correction
from corrections.records.sentences import describe_call
from kindgi_console.core import jsonvalue
from kindgi_console.core.exceptions import invalid_input_error
from kindgi_console.core.schemas import parse_input
from kindgi_console.runs.transcript import Call
from kindgi_console.shapes.corrections import ExpectedCall


@dataclass
class UnmarkedCalls:
    """Calls of one tool that must be kept or flagged before the form can be saved."""

    tool: str
    calls: list[Call]


@dataclass
class MarkEvaluation:
    expected: Expectation = field(default_factory=Expectation)
    unmarked: list[UnmarkedCalls] = field(default_factory=list)


@dataclass
class DecisionMarks:
    calls: list[Call]
    # By tool id, as `AgentVersion.declared_tools`.
    tools: dict[str, dict[str, Any]]
    # Precedes the name of each input. Empty for the whole run's marks.
    prefix: str = ""
    verdict: str = ""
    kept: dict[int, CallEntry] = field(default_factory=dict)
    flagged: set[int] = field(default_factory=set)
    # The calls in `flagged` that were marked "Too early".
    too_early: set[int] = field(default_factory=set)
    added: list[CallEntry] = field(default_factory=list)
    # Expectations from an API correction that marks on `calls` cannot represent.
    also_forbidden: list[str] = field(default_factory=list)
    also_forbidden_with: list[ExpectedCall] = field(default_factory=list)
    also_exact: list[str] = field(default_factory=list)

    def _get_tool_schema(self, tool: str) -> ToolSchema:
        return ToolSchema.resolve(self.tools.get(tool, {}).get("parameters"))

    def keep_call(self, call: Call, args: dict[str, Any] | None = None) -> None:
        schema = self._get_tool_schema(call.tool)
        self.kept[call.index] = CallEntry.from_arguments(
            f"{self.prefix}c{call.index}", call.tool, schema, call, args
        )

    def add_call(self, tool: str, args: dict[str, Any]) -> CallEntry:
        numbers = (int(entry.name.removeprefix(f"{self.prefix}a")) for entry in self.added)
        name = f"{self.prefix}a{max(numbers, default=0) + 1}"
        self.added.append(
            CallEntry.from_arguments(name, tool, self._get_tool_schema(tool), None, args)
        )
        return self.added[-1]

    def read_form(self, data: QueryDict) -> None:
        self.verdict = data.get(f"{self.prefix}decisions", "")
        for call in self.calls:
            name = f"{self.prefix}c{call.index}"
            if data.get(name) == "keep":
                schema = self._get_tool_schema(call.tool)
                self.kept[call.index] = CallEntry.from_post(data, name, call.tool, schema, call)
            elif data.get(name) in ("flag", "early"):
                self.flagged.add(call.index)
                if data[name] == "early":
                    self.too_early.add(call.index)
        added_call_pattern = re.compile(rf"({self.prefix}a[0-9]{{1,6}})\.tool")
        for match in filter(None, map(added_call_pattern.fullmatch, data)):
            tool = data.get(match[0], "")
            self.added.append(
                CallEntry.from_post(data, match[1], tool, self._get_tool_schema(tool), None)
            )
        self.also_forbidden = data.getlist(f"{self.prefix}alsoForbidden")
        self.also_forbidden_with = list(
            map(_parse_call, data.getlist(f"{self.prefix}alsoForbiddenWith"))
        )
        self.also_exact = data.getlist(f"{self.prefix}alsoExact")

    def read_mark(self, mark: Correction | Mark, call_marks: dict[str, Any] | None) -> None:
        """Use the stored `call_marks`. Without them, derive marks from the expectation."""
        self.verdict, expected = mark.decisions, mark.expectation
        entries = expected.should_call
        paired_calls: list[Call | None]
        if call_marks:
            paired_calls = [self.calls[index] for index in call_marks["kept"]]
            self.flagged = set(call_marks["flagged"])
            self.too_early = set(call_marks.get("early", ()))
        else:
            # A flag is stricter than a `must_not_call_with` entry, so those produce no flags.
            comparison = compare_calls(replace(expected, must_not_call_with=[]), self.calls)
            paired_calls = comparison.paired
            self.flagged = {call.index for call in comparison.forbidden + comparison.extra}
            self.flagged -= {call.index for call in paired_calls if call}
            if len(self.flagged) > BLOCK_SIZE:
                # Flagged calls are never folded. The `also_` lists are equivalent and shorter.
                self.flagged = set()
        for call, entry in zip_longest(paired_calls, entries):
            if call:
                self.keep_call(call, entry["args"] if entry else None)
            else:
                self.add_call(entry["tool"], entry["args"])
        marked = self.evaluate_marks().expected
        self.also_forbidden = [t for t in expected.must_not_call if t not in marked.must_not_call]
        marked_calls = set(map(jsonvalue.dumps_canonical, marked.must_not_call_with))
        self.also_forbidden_with = [
            entry
            for entry in expected.must_not_call_with
            if jsonvalue.dumps_canonical(entry) not in marked_calls
        ]
        self.also_exact = [t for t in expected.no_other_calls if t not in marked.no_other_calls]

    @property
    def forbidden_call_choices(self) -> list[tuple[str, str]]:
        """A checkbox's value and label for each of `also_forbidden_with`."""
        return [(jsonvalue.dumps(e), describe_call(**e)) for e in self.also_forbidden_with]

    @property
    def entries(self) -> list[CallEntry]:
        return [self.kept[index] for index in sorted(self.kept)] + self.added

    @property
    def marks(self) -> dict[str, list[int]] | None:
        marks = {"kept": sorted(self.kept), "flagged": sorted(self.flagged)}
        if self.too_early:
            marks["early"] = sorted(self.too_early)
        return marks if self.entries or self.flagged else None

    @property
    def has_wrong_verdict(self) -> bool:
        changed = self.flagged or self.added or self.also_forbidden or self.also_forbidden_with
        return bool(changed) or any(entry.edited_keys for entry in self.kept.values())

    @cached_property
    def _calls_by_tool(self) -> dict[str, list[Call]]:
        calls_by_tool = defaultdict(list)
        for call in self.calls:
            calls_by_tool[call.tool].append(call)
        return calls_by_tool

    def get_unmarked_calls(self, tool: str) -> list[Call]:
        calls = self._calls_by_tool.get(tool, [])
        return [c for c in calls if c.index not in self.kept and c.index not in self.flagged]

    def evaluate_marks(self) -> MarkEvaluation:
        entries = self.entries
        evaluation = MarkEvaluation(Expectation([entry.build_expected_call() for entry in entries]))
        flagged_tools = [self.calls[index].tool for index in sorted(self.flagged)]
        entries_by_tool = defaultdict(list)
        for entry in entries:
            entries_by_tool[entry.tool].append(entry)
        for tool in dict.fromkeys([*entries_by_tool, *flagged_tools]):
            self._evaluate_tool(tool, entries_by_tool[tool], evaluation)
        expected = evaluation.expected
        expected.must_not_call += [t for t in self.also_forbidden if t not in flagged_tools]
        expected.must_not_call_with += self.also_forbidden_with
        return evaluation

    def _evaluate_tool(
        self, tool: str, entries: list[CallEntry], evaluation: MarkEvaluation
    ) -> None:
        expected, unmarked = evaluation.expected, self.get_unmarked_calls(tool)
        flagged = [call for call in self._calls_by_tool.get(tool, []) if call.index in self.flagged]
        has_edit_among_entries = len(entries) > 1 and any(entry.edited_keys for entry in entries)
        if not (flagged or has_edit_among_entries or tool in self.also_exact):
            return
        if len(expected.should_call) + len(unmarked) > MAX_CALLS and unmarked:
            if entries and tool in self.also_exact:
                expected.no_other_calls.append(tool)
            # Keeping the rest would exceed `MAX_CALLS`, so a flag forbids only its own arguments.
            expected.must_not_call_with += [
                {"tool": tool, "args": get_call_arguments(call)} for call in flagged
            ]
            return
        if unmarked:
            evaluation.unmarked.append(UnmarkedCalls(tool, unmarked))
        if entries:
            expected.no_other_calls.append(tool)
        elif flagged and not unmarked:
            expected.must_not_call.append(tool)


def _parse_call(text: str) -> ExpectedCall:
    try:
        call = parse_input(NewExpectedCall, jsonvalue.loads(text))
    except jsonvalue.InvalidJsonError:
        raise invalid_input_error(
            "alsoForbiddenWith", "This is not JSON. Reload the page."
        ) from None
    return {"tool": call.tool, "args": call.args}

"""Compares a run's calls and answer with a correction's expectations."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from kindgi_console.core import jsonvalue
from kindgi_console.runs.transcript import Call, Transcript
from kindgi_console.shapes.corrections import ExpectedCall


@dataclass
class Expectation:
    should_call: list[ExpectedCall] = field(default_factory=list)
    must_not_call: list[str] = field(default_factory=list)
    must_not_call_with: list[ExpectedCall] = field(default_factory=list)
    no_other_calls: list[str] = field(default_factory=list)

    @classmethod
    def from_columns(cls, stored: Any) -> Self:
        """`stored` is a `Correction` or a `Mark`, whose empty lists are None."""
        return cls(
            stored.should_call or [],
            stored.must_not_call or [],
            stored.must_not_call_with or [],
            stored.no_other_calls or [],
        )


@dataclass
class CallComparison:
    # For each `should_call` entry, the distinct call that satisfies it, or None.
    paired: list[Call | None]
    missing: list[ExpectedCall]
    forbidden: list[Call]
    # Calls of a `no_other_calls` tool that are not paired with an entry.
    extra: list[Call]

    @property
    def passes(self) -> bool:
        return not (self.missing or self.forbidden or self.extra)

    @property
    def mismatched_tools(self) -> list[str]:
        called_tools = {call.tool for call in self.forbidden + self.extra}
        return sorted(called_tools | {entry["tool"] for entry in self.missing})


def get_call_arguments(call: Call | None) -> dict[str, Any]:
    """Empty if the arguments are not a JSON object."""
    return call.arguments if call and isinstance(call.arguments, dict) else {}


def find_differing_fields(entry: ExpectedCall, call: Call) -> list[str]:
    """Return the names of the arguments of `entry` that are missing or different in `call`."""
    arguments = get_call_arguments(call)
    return [
        name
        for name, value in entry["args"].items()
        if name not in arguments or not _is_same_value(arguments[name], value)
    ]


def _is_same_value(actual: Any, expected: Any) -> bool:
    """`jsonvalue.is_equal` without serializing `actual`, which is compared once per entry."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return actual.keys() == expected.keys() and all(
            _is_same_value(actual[key], expected[key]) for key in expected
        )
    if isinstance(actual, list) and isinstance(expected, list):
        return len(actual) == len(expected) and all(
            map(_is_same_value, actual, expected, strict=True)
        )
    if isinstance(actual, dict | list):
        return False
    if type(actual) is type(expected) and type(actual) in (str, int):
        return bool(actual == expected)
    return jsonvalue.is_equal(actual, expected)


def is_matching_call(call: Call, entry: ExpectedCall) -> bool:
    return call.tool == entry["tool"] and not find_differing_fields(entry, call)


def compare_calls(expected: Expectation, calls: Sequence[Call]) -> CallComparison:
    paired = _match_calls(expected.should_call, calls)
    paired_indexes = {call.index for call in paired if call}
    return CallComparison(
        paired=paired,
        missing=[e for e, call in zip(expected.should_call, paired, strict=True) if not call],
        forbidden=[
            call
            for call in calls
            if call.tool in expected.must_not_call
            or any(is_matching_call(call, entry) for entry in expected.must_not_call_with)
        ],
        extra=[
            c for c in calls if c.tool in expected.no_other_calls and c.index not in paired_indexes
        ],
    )


def _match_calls(entries: list[ExpectedCall], calls: Sequence[Call]) -> list[Call | None]:
    """Maximum bipartite matching: a greedy one could leave a stricter entry unmatched."""
    by_tool: defaultdict[str, list[Call]] = defaultdict(list)
    for call in calls:
        by_tool[call.tool].append(call)
    candidates = [
        [c for c in by_tool[entry["tool"]] if is_matching_call(c, entry)] for entry in entries
    ]
    paired: list[Call | None] = [None] * len(entries)
    entry_by_call: dict[int, int] = {}

    def augment_matching(entry: int, visited: set[int]) -> bool:
        for call in sorted(candidates[entry], key=lambda call: call.index in entry_by_call):
            if call.index not in visited:
                visited.add(call.index)
                if call.index not in entry_by_call or augment_matching(
                    entry_by_call[call.index], visited
                ):
                    entry_by_call[call.index], paired[entry] = entry, call
                    return True
        return False

    for entry in range(len(entries)):
        augment_matching(entry, set())
    return paired


def normalize_text(text: str) -> str:
    """Case-fold `text` and collapse its whitespace."""
    return " ".join(text.casefold().split())


def find_missing_phrases(phrases: Iterable[str], text: str) -> list[str]:
    """The `phrases` that `text` does not contain, apart from case and spacing."""
    normalized = normalize_text(text)
    return [phrase for phrase in phrases if not search_phrase(normalize_text(phrase), normalized)]


def search_phrase(phrase: str, text: str) -> re.Match[str] | None:
    """Both are normalized. A number never matches inside a longer one: 5 is not in 15."""
    start = r"(?<!\d)" if phrase[:1].isdigit() else ""
    end = r"(?!\d)" if phrase[-1:].isdigit() else ""
    return re.search(start + re.escape(phrase) + end, text)


def get_answer_text(transcript: Transcript) -> str:
    """Return the text answer, or else the typed answer serialized as JSON."""
    answer = transcript.answer or transcript.typed_answer
    if isinstance(answer, str):
        return answer
    return "" if answer is None else jsonvalue.dumps(answer)

"""What a correction says: the one schema of its verdicts and expectations.

Saving, replacement, erasure, masking, search, export and the serializers iterate over
`CONTENT_FIELDS`. tests/records/test_content_fields.py fails for a field that other code omits.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StrictInt, model_validator
from pydantic.alias_generators import to_camel

from corrections.records.content_fields import (
    CallsField,
    ContentField,
    ItemMarksField,
    NoteField,
    Part,
    PhrasesField,
    QuoteField,
    TextField,
    ToolNamesField,
    TurnMarksField,
    VerdictField,
)
from corrections.records.matching import Expectation, normalize_text
from kindgi_console.core import jsonvalue
from kindgi_console.core.exceptions import ApplicationError, invalid_input_error
from kindgi_console.core.schemas import BodySchema, parse_input
from kindgi_console.runs.transcript import MAX_ITEMS, MAX_KEY_LENGTH, RESERVED_KEY
from kindgi_console.shapes.corrections import ExpectedCall, Verdict

MAX_CALLS, MAX_ARGUMENTS, MAX_TEXT_LENGTH = 50, 100, 4000
MAX_PHRASES, MAX_PHRASE_LENGTH = 10, 200
MAX_TURN_MARKS = 20

Name = Annotated[str, Field(min_length=1, max_length=200)]
FreeText = Annotated[
    str,
    Field(max_length=MAX_TEXT_LENGTH),
    BeforeValidator(lambda text: "" if isinstance(text, str) and text.isspace() else text),
]


def _validate_arguments_size(args: dict[str, Any]) -> dict[str, Any]:
    if len(jsonvalue.dumps(args)) > MAX_TEXT_LENGTH:
        raise ValueError(
            f"Keep only the arguments that matter: at most {MAX_TEXT_LENGTH:,} characters."
        )
    return args


def _validate_pointer(text: str) -> str:
    if not re.fullmatch(jsonvalue.POINTER_PATTERN, text):
        raise ValueError("Use a JSON Pointer, such as /output/articles/0.")
    return text


def _normalize_phrases(phrases: list[str]) -> list[str]:
    """Collapse white space, and drop phrases that repeat an earlier one apart from case."""
    if len(phrases) > MAX_PHRASES:
        raise ValueError(f"Give at most {MAX_PHRASES} phrases, not {len(phrases):,}.")
    unique: dict[str, str] = {}
    for number, text in enumerate(phrases, 1):
        if not (phrase := " ".join(text.split())):
            raise ValueError(f"Phrase {number} is blank.")
        if len(phrase) > MAX_PHRASE_LENGTH:
            raise ValueError(f"Phrase {number} is longer than {MAX_PHRASE_LENGTH} characters.")
        unique.setdefault(normalize_text(phrase), phrase)
    return list(unique.values())


class NewExpectedCall(BodySchema):
    tool: Name
    args: Annotated[
        dict[str, Any], Field(max_length=MAX_ARGUMENTS), AfterValidator(_validate_arguments_size)
    ] = {}


class NewItemMark(BodySchema):
    key: Annotated[str, Field(min_length=1, max_length=MAX_KEY_LENGTH)]
    pointer: Annotated[str, Field(max_length=500), AfterValidator(_validate_pointer)] | None = None
    rank: Annotated[StrictInt, Field(ge=0, le=2**31)] | None = None
    verdict: Verdict


Calls = Annotated[list[NewExpectedCall], Field(max_length=MAX_CALLS)]
ToolNames = Annotated[list[Name], Field(max_length=MAX_CALLS)]
Phrases = Annotated[list[str], AfterValidator(_normalize_phrases)]


class TurnContent(BodySchema):
    """The fields about an agent's calls and answer, which need no ranked list."""

    MISSING_VERDICT_MESSAGE: ClassVar[str] = "Mark at least one of the answer or the decisions."

    decisions: Annotated[Verdict | None, VerdictField("decisions")] = None
    should_call: Annotated[Calls, CallsField("decisions", states_fault=True)] = []
    must_not_call: Annotated[ToolNames, ToolNamesField("decisions", states_fault=True)] = []
    must_not_call_with: Annotated[Calls, CallsField("decisions", states_fault=True)] = []
    no_other_calls: Annotated[ToolNames, ToolNamesField("decisions")] = []
    answer: Annotated[Verdict | None, VerdictField("answer")] = None
    should_say: Annotated[FreeText, TextField("answer", states_fault=True)] = ""
    must_say: Annotated[Phrases, PhrasesField("answer", states_fault=True)] = Field(
        [],
        description=f"Up to {MAX_PHRASES} phrases of up to {MAX_PHRASE_LENGTH} characters that a"
        " reply must contain, apart from case and spacing. Only with a wrong answer.",
    )
    quote: Annotated[FreeText, QuoteField("answer", states_fault=True)] = Field(
        "",
        description="The wrong passage, which must occur in the agent's text, apart from case,"
        " spacing and Markdown. A reply that contains it fails. Only with a wrong answer.",
    )
    why: Annotated[FreeText, NoteField("answer")] = ""

    @property
    def verdicts(self) -> list[Verdict]:
        return [verdict for verdict in (self.decisions, self.answer) if verdict]

    @property
    def has_wrong_verdict(self) -> bool:
        return "wrong" in self.verdicts

    @property
    def has_wrong_decisions(self) -> bool:
        return self.decisions == "wrong"

    @property
    def expectation(self) -> Expectation:
        should_call, forbidden_calls = (
            [ExpectedCall(tool=call.tool, args=call.args) for call in calls]
            for calls in (self.should_call, self.must_not_call_with)
        )
        return Expectation(should_call, self.must_not_call, forbidden_calls, self.no_other_calls)

    @model_validator(mode="after")
    def _validate_field_combination(self) -> Self:
        if not self.verdicts:
            raise invalid_input_error("body", self.MISSING_VERDICT_MESSAGE)
        self._validate_decisions()
        self._validate_answer()
        return self

    def _find_stated_fault(self, part: Part) -> ContentField | None:
        return next((field for field in FAULT_FIELDS[part] if getattr(self, field.name)), None)

    def _validate_decisions(self) -> None:
        fault = self._find_stated_fault("decisions")
        if fault and self.decisions != "wrong":
            raise invalid_input_error(fault.alias, "This comes only with wrong decisions.")
        if not fault and self.decisions == "wrong":
            message = "Wrong decisions need an entry in shouldCall or mustNotCall."
            raise invalid_input_error("decisions", message)
        expected = {entry.tool for entry in self.should_call}
        if conflicting_tools := expected.intersection(self.must_not_call):
            raise invalid_input_error(
                "mustNotCall", f"{_quote_text(min(conflicting_tools))} is in shouldCall too."
            )
        if unexpected_tools := set(self.no_other_calls) - expected:
            raise invalid_input_error(
                "noOtherCalls", f"{_quote_text(min(unexpected_tools))} is not in shouldCall."
            )

    def _validate_answer(self) -> None:
        fault = self._find_stated_fault("answer")
        if fault and self.answer != "wrong":
            raise invalid_input_error(fault.alias, "This comes only with a wrong answer.")
        if self.answer == "wrong" and not (fault or self.why):
            raise invalid_input_error(
                "shouldSay", "Say what it should have said, or why it was wrong."
            )


def collect_fields(schema: type[TurnContent]) -> list[ContentField]:
    fields = []
    for name, info in schema.model_fields.items():
        field = next((entry for entry in info.metadata if isinstance(entry, ContentField)), None)
        if field is None:
            raise TypeError(f"{schema.__name__}.{name} needs a ContentField annotation.")
        fields.append(replace(field, name=name, alias=to_camel(name)))
    return fields


TURN_FIELDS = collect_fields(TurnContent)


class NewTurnMark(TurnContent):
    model_config = ConfigDict(extra="forbid")

    turn: Annotated[StrictInt, Field(ge=1, description="The turn's number in the run, from 1.")]


def _parse_turn_marks(entries: Any) -> Any:
    """Parse each entry separately, so that an error's field starts with `turns.N`."""
    if not isinstance(entries, list):
        return entries
    if len(entries) > MAX_TURN_MARKS:
        raise ValueError(f"Mark at most {MAX_TURN_MARKS} turns, not {len(entries):,}.")
    marks: dict[int, NewTurnMark] = {}
    for index, entry in enumerate(entries):
        with prefix_error_field(f"turns.{index}"):
            mark = parse_input(NewTurnMark, entry)
            if marks.setdefault(mark.turn, mark) is not mark:
                raise invalid_input_error("turn", f"Turn {mark.turn} is marked twice.")
    return list(marks.values())


@contextmanager
def prefix_error_field(prefix: str) -> Iterator[None]:
    """Make the `field` of an `ApplicationError` a path below `prefix`."""
    try:
        yield
    except ApplicationError as error:
        error.field = prefix if error.field == "body" else f"{prefix}.{error.field}"
        raise


class CorrectionContent(TurnContent):
    MISSING_VERDICT_MESSAGE = "Mark at least one of the answer, the decisions or the items."

    items: Annotated[list[NewItemMark], ItemMarksField("items")] = Field([], max_length=MAX_ITEMS)
    turns: Annotated[
        list[NewTurnMark],
        Field(max_length=MAX_TURN_MARKS),
        BeforeValidator(_parse_turn_marks),
        TurnMarksField("turns", fields=tuple(TURN_FIELDS)),
    ] = []

    @property
    def verdicts(self) -> list[Verdict]:
        turn_verdicts = [verdict for mark in self.turns for verdict in mark.verdicts]
        return super().verdicts + [mark.verdict for mark in self.items] + turn_verdicts

    @property
    def has_wrong_decisions(self) -> bool:
        return any(mark.decisions == "wrong" for mark in (self, *self.turns))

    @model_validator(mode="after")
    def _validate_item_keys(self) -> Self:
        seen = {RESERVED_KEY}
        for index, mark in enumerate(self.items):
            if mark.key in seen:
                problem = "reserved" if mark.key == RESERVED_KEY else "marked twice"
                raise invalid_input_error(
                    f"items.{index}.key", f"The key {_quote_text(mark.key)} is {problem}."
                )
            seen.add(mark.key)
        return self

    def to_columns(self) -> dict[str, Any]:
        """The content as keyword arguments of the `Correction` model."""
        return {
            field.name: field.to_stored(value)
            if (value := getattr(self, field.name))
            else field.empty_value
            for field in CONTENT_FIELDS
        }


def _quote_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


CONTENT_FIELDS = collect_fields(CorrectionContent)
# The top-level fields, which are about the whole run.
RUN_FIELDS = [field for field in CONTENT_FIELDS if field.part != "turns"]
FAULT_FIELDS = {
    part: [field for field in CONTENT_FIELDS if field.part == part and field.states_fault]
    for part in ("decisions", "answer")
}


def serialize_content(
    correction: Any, fields: Iterable[ContentField] = CONTENT_FIELDS
) -> dict[str, Any]:
    """The non-empty `fields` of a stored correction, by API name."""
    return {field.alias: value for field in fields if (value := getattr(correction, field.name))}

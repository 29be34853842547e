"""A read-only view of one scope of a stored correction: the whole run, or one turn."""

import re
from dataclasses import dataclass
from typing import Any, Self

from corrections.records.content import RUN_FIELDS, TURN_FIELDS
from corrections.records.matching import Expectation
from kindgi_console.runs.models import RunContent
from kindgi_console.runs.transcript import Transcript
from kindgi_console.shapes.corrections import ExpectedCall

_TURN_PART = re.compile(r"turn:([0-9]+):(answer|decisions)")


def build_part_name(turn: int | None, part: str) -> str:
    """Return `turn:3:answer` for a turn's part, and `part` itself if `turn` is None."""
    return part if turn is None else f"turn:{turn}:{part}"


def split_part_name(name: str) -> tuple[int | None, str]:
    """The inverse of `build_part_name`."""
    match = _TURN_PART.fullmatch(name)
    return (int(match[1]), match[2]) if match else (None, name)


@dataclass(frozen=True, slots=True)
class Mark:
    """The content fields have the names and the stored form of `Correction`'s columns."""

    # None for the top-level fields, which are about the whole run.
    turn: int | None = None
    decisions: str = ""
    should_call: list[ExpectedCall] | None = None
    must_not_call: list[str] | None = None
    must_not_call_with: list[ExpectedCall] | None = None
    no_other_calls: list[str] | None = None
    answer: str = ""
    should_say: str = ""
    must_say: list[str] | None = None
    quote: str = ""
    why: str = ""
    # Never set on a turn's mark.
    items: list[dict[str, Any]] | None = None

    @classmethod
    def from_columns(cls, correction: Any) -> Self:
        return cls(**{field.name: getattr(correction, field.name) for field in RUN_FIELDS})

    @classmethod
    def from_turn_entry(cls, entry: dict[str, Any]) -> Self:
        """`entry` is an element of `Correction.turns`."""
        return cls(
            entry["turn"], **{f.name: entry[f.alias] for f in TURN_FIELDS if f.alias in entry}
        )

    @property
    def has_verdict(self) -> bool:
        return bool(self.decisions or self.answer or self.items)

    @property
    def verdicts_by_part(self) -> dict[str, str]:
        """The verdicts on the decisions and the answer, by `build_part_name`."""
        verdicts = {"decisions": self.decisions, "answer": self.answer}
        return {build_part_name(self.turn, part): v for part, v in verdicts.items() if v}

    @property
    def wrong_items(self) -> list[dict[str, Any]]:
        return [mark for mark in self.items or () if mark["verdict"] == "wrong"]

    @property
    def has_wrong_verdict(self) -> bool:
        return "wrong" in (self.decisions, self.answer) or bool(self.wrong_items)

    @property
    def expectation(self) -> Expectation:
        return Expectation.from_columns(self)

    def get_transcript(self, content: RunContent) -> Transcript:
        """The whole run or the marked turn. An erased `content` has one empty turn."""
        transcript = content.transcript
        if self.turn is None or self.turn > transcript.turn_count:
            return transcript
        return transcript.get_turn(self.turn).transcript

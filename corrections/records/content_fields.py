"""The kinds of field in a correction's content: how each is stored, compared and erased.

`content.py` annotates each field with one. Methods take the value in its stored form.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from corrections.records.matching import normalize_text
from kindgi_console.core import jsonvalue

ERASED = "(erased)"
type Part = Literal["decisions", "answer", "items", "turns"]
type ErasedBy = Literal["retention", "privacy", "never"]
type MaskTool = Callable[[str], str]


@dataclass(frozen=True)
class ContentField:
    """The defaults are those of a JSON list whose order does not matter."""

    part: Part
    # It describes a fault, so it requires the verdict "wrong" and is enough to justify it.
    states_fault: bool = False
    # The column name and the API name. `content.py` sets them from the schema.
    name: str = ""
    alias: str = ""

    empty_value: ClassVar[str | None] = None
    # "retention" is for text from the run, which is also masked and erased by a privacy request.
    erased_by: ClassVar[ErasedBy]
    is_searchable: ClassVar[bool] = True

    def to_stored(self, value: Any) -> Any:
        """Convert the schema's non-empty `value`."""
        return value

    def get_check_key(self, value: Any) -> Any:
        """A key that is equal for two values if they grade every result in the same way."""
        return sorted(map(jsonvalue.dumps_canonical, value or ()))

    def is_unchanged(self, earlier: Any, value: Any) -> bool:
        return bool(self.get_check_key(earlier) == self.get_check_key(value))

    def get_texts(self, value: Any) -> list[str]:
        """The free text in the non-empty `value`."""
        return []

    def erase_run_text(self, value: Any) -> Any:
        """Return what retention keeps of the non-empty `value`."""
        return self.empty_value if self.erased_by == "retention" else value

    def erase_private_text(self, value: Any, mask_tool: MaskTool) -> Any:
        """Return what a privacy request keeps of a non-empty result of `erase_run_text`."""
        return self.empty_value if self.erased_by == "privacy" else value


class VerdictField(ContentField):
    empty_value = ""
    erased_by = "never"
    is_searchable = False

    def get_check_key(self, value: str) -> str:
        return value


class CallsField(ContentField):
    """The editor prefills the arguments from the run."""

    erased_by = "retention"

    def to_stored(self, value: Any) -> Any:
        return [dict(entry) for entry in value]

    def erase_run_text(self, value: Any) -> Any:
        return [entry | {"args": {}} for entry in value]

    def erase_private_text(self, value: Any, mask_tool: MaskTool) -> Any:
        return [entry | {"tool": mask_tool(entry["tool"])} for entry in value]


class ToolNamesField(ContentField):
    erased_by = "privacy"

    def to_stored(self, value: list[str]) -> list[str]:
        return list(dict.fromkeys(value))

    def erase_private_text(self, value: list[str], mask_tool: MaskTool) -> list[str]:
        return list(dict.fromkeys(map(mask_tool, value)))


class ItemMarksField(ContentField):
    erased_by = "retention"
    is_searchable = False

    def to_stored(self, value: Any) -> Any:
        return [mark.model_dump(exclude_none=True) for mark in value]

    def erase_run_text(self, value: Any) -> Any:
        """A key or a pointer is text from the run."""
        return [
            {name: entry for name, entry in mark.items() if name != "pointer"}
            | {"key": f"{ERASED} {number}"}
            for number, mark in enumerate(value, 1)
        ]


class TextField(ContentField):
    """Text that grading uses. The editor may prefill it from the run."""

    empty_value = ""
    erased_by: ClassVar[ErasedBy] = "retention"

    def get_check_key(self, value: str) -> str:
        return value

    def is_unchanged(self, earlier: str, value: str) -> bool:
        return earlier == value

    def get_texts(self, value: str) -> list[str]:
        return [value]


class NoteField(TextField):
    """The author's own words, which are not a check."""

    erased_by = "privacy"

    def get_check_key(self, value: str) -> str:
        return ""


class PhrasesField(ContentField):
    """Grading ignores the phrases' order, case and spacing."""

    erased_by = "retention"

    def get_check_key(self, value: list[str] | None) -> set[str]:
        return set(map(normalize_text, value or ()))

    def is_unchanged(self, earlier: list[str] | None, value: list[str] | None) -> bool:
        return earlier == value

    def get_texts(self, value: list[str]) -> list[str]:
        return value


class QuoteField(TextField):
    """A passage of the run. Grading ignores its case and spacing."""

    is_searchable = False

    def to_stored(self, value: str) -> str:
        return " ".join(value.split())

    def get_check_key(self, value: str) -> str:
        return normalize_text(value)

    def get_texts(self, value: str) -> list[str]:
        return []


type TurnEntries = list[dict[str, Any]]


@dataclass(frozen=True)
class TurnMarksField(ContentField):
    """Stored in the API's form, in order of `turn`. Each method applies that of `fields`."""

    fields: tuple[ContentField, ...] = ()

    erased_by = "retention"

    def to_stored(self, value: Any) -> TurnEntries:
        entries = [
            {"turn": mark.turn} | {field.alias: getattr(mark, field.name) for field in self.fields}
            for mark in sorted(value, key=lambda mark: mark.turn)
        ]
        return self._map_values(entries, lambda field, value: field.to_stored(value))

    def get_check_key(self, value: TurnEntries | None) -> Any:
        return [
            (
                entry["turn"],
                [f.get_check_key(entry.get(f.alias, f.empty_value)) for f in self.fields],
            )
            for entry in value or ()
        ]

    def is_unchanged(self, earlier: TurnEntries | None, value: TurnEntries | None) -> bool:
        earlier, value = earlier or [], value or []
        return [entry["turn"] for entry in earlier] == [entry["turn"] for entry in value] and all(
            f.is_unchanged(before.get(f.alias, f.empty_value), after.get(f.alias, f.empty_value))
            for before, after in zip(earlier, value, strict=True)
            for f in self.fields
        )

    def get_texts(self, value: TurnEntries) -> list[str]:
        return [
            text
            for entry in value
            for field in self.fields
            if field.alias in entry
            for text in field.get_texts(entry[field.alias])
        ]

    def erase_run_text(self, value: TurnEntries) -> TurnEntries:
        return self._map_values(value, lambda field, value: field.erase_run_text(value))

    def erase_private_text(self, value: TurnEntries, mask_tool: MaskTool) -> TurnEntries:
        return self._map_values(value, lambda f, value: f.erase_private_text(value, mask_tool))

    def _map_values(
        self, entries: TurnEntries, convert: Callable[[ContentField, Any], Any]
    ) -> TurnEntries:
        """Apply `convert` to each non-empty value, and omit the empty results."""
        return [
            {"turn": entry["turn"]}
            | {
                field.alias: converted
                for field in self.fields
                if entry.get(field.alias) and (converted := convert(field, entry[field.alias]))
            }
            for entry in entries
        ]

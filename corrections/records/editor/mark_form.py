"""The fields about an answer and its calls, for the whole run or for one turn."""

from dataclasses import dataclass, field, replace
from typing import Any

from django.http import QueryDict
from django.utils.safestring import mark_safe
from pydantic.alias_generators import to_camel

from corrections.records import sentences
from corrections.records.content import CONTENT_FIELDS, FAULT_FIELDS, MAX_CALLS, MAX_PHRASES
from corrections.records.editor.decisions import DecisionMarks, UnmarkedCalls
from corrections.records.editor.entries import CallEntry
from corrections.records.editor.fields import normalize_newlines, restore_newlines
from corrections.records.editor.save_warnings import SaveWarning, get_decision_warnings
from corrections.records.marks import Mark
from corrections.records.matching import compare_calls, find_missing_phrases, get_answer_text
from corrections.records.models import Correction
from kindgi_console.core.exceptions import invalid_input_error
from kindgi_console.runs.transcript import Transcript

_TEXT_FIELDS = (*(f.alias for f in FAULT_FIELDS["answer"]), "why")
_DECISION_FIELDS = [f.alias for f in CONTENT_FIELDS if f.part == "decisions"]


@dataclass
class ChecksPreview:
    """The preview of the checks that the current marks produce."""

    sentences: list[str]
    unmarked: list[UnmarkedCalls]
    already_passes: bool
    unfinished: list[CallEntry] = field(default_factory=list)


@dataclass(kw_only=True)
class MarkForm:
    transcript: Transcript
    decisions: DecisionMarks
    answer: str = ""
    quote: str = ""
    should_say: str = ""
    # One phrase a line.
    must_say: str = ""
    why: str = ""
    # True after the action "wrong": the response focuses `should_say`.
    focuses_answer: bool = False
    # Keyed by the field's API name, or "form" for non-field errors.
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def prefix(self) -> str:
        return self.decisions.prefix

    @property
    def form_attribute(self) -> str:
        """For inputs outside the <form> element, as those of a turn are."""
        return mark_safe(' form="editor"') if self.prefix else ""

    def load_mark(self, mark: Correction | Mark, call_marks: dict[str, Any] | None) -> None:
        self.answer, self.quote, self.why = mark.answer, mark.quote, mark.why
        self.should_say, self.must_say = mark.should_say, "\n".join(mark.must_say or ())
        self.decisions.read_mark(mark, call_marks)

    def read_texts(self, data: QueryDict, earlier: Correction | Mark | None) -> None:
        def read_text(name: str, original: Any) -> str:
            return restore_newlines(data.get(f"{self.prefix}{name}", ""), original)

        self.quote = read_text("quote", earlier and earlier.quote)
        self.should_say = read_text("shouldSay", earlier and earlier.should_say)
        self.must_say = read_text("mustSay", None)
        self.why = read_text("why", earlier and earlier.why)

    def read_marks(self, data: QueryDict) -> None:
        self.answer = data.get(f"{self.prefix}answer", "")
        self.decisions.read_form(data)

    @property
    def has_wrong_verdict(self) -> bool:
        return "wrong" in (self.answer, self.decisions_verdict) or self.decisions.has_wrong_verdict

    @property
    def wrong_passage(self) -> str:
        """The value of `quote`, which counts only with a wrong answer."""
        return self.quote.strip() and self.quote if self.answer == "wrong" else ""

    @property
    def phrases(self) -> list[str]:
        """The value of `mustSay`, which counts only with a wrong answer."""
        lines = self.must_say.splitlines() if self.answer == "wrong" else []
        return [phrase for line in lines if (phrase := line.strip())]

    @property
    def has_expected_answer(self) -> bool:
        return any(getattr(self, field.name) for field in FAULT_FIELDS["answer"])

    @property
    def answer_has_all_phrases(self) -> bool:
        """Whether the recorded answer would pass `phrases`."""
        if not 0 < len(self.phrases) <= MAX_PHRASES:
            return False
        return not find_missing_phrases(self.phrases, get_answer_text(self.transcript))

    @property
    def warnings(self) -> list[SaveWarning]:
        return list(get_decision_warnings(self.decisions, self.decisions_verdict))

    def apply_action(self, action: str, data: QueryDict) -> CallEntry | None:
        """Apply a button's `action`, and return the entry to re-render, if any."""
        verb, _, name = action.partition(":")
        decisions = self.decisions
        if verb == "wrong":
            self.answer, self.focuses_answer = "wrong", True
            if selection := normalize_newlines(data.get("selection", "")).strip():
                self.quote = selection
            return None
        if verb == "add-call":
            return self._add_call((name or data.get(f"{self.prefix}newTool", "")).strip())
        if verb in ("keep-rest", "flag-rest"):
            calls = decisions.get_unmarked_calls(name)
            if len(calls) > MAX_CALLS:
                raise invalid_input_error("", f"Mark at most {MAX_CALLS} calls at once.")
            for call in calls:
                if verb == "keep-rest":
                    decisions.keep_call(call)
                else:
                    decisions.flagged.add(call.index)
            return None
        entry = next((e for e in decisions.entries if e.name == name.partition(".")[0]), None)
        if entry and verb == "remove-call":
            decisions.added = [added for added in decisions.added if added is not entry]
        elif entry and verb == "add":
            entry.add_field(name, data.get(f"{name}.new", "").strip())
        elif entry and verb == "drop":
            entry.remove_field(name)
        return entry

    def _add_call(self, tool: str) -> CallEntry | None:
        if not tool:
            raise invalid_input_error("", "Type the name of the tool to add.")
        entry = self.decisions.add_call(tool, {})
        entry.focus_first_field()
        return entry

    @property
    def decisions_verdict(self) -> str:
        """Flagging, editing or adding a call implies the verdict "wrong"."""
        return self.decisions.verdict or ("wrong" if self.decisions.has_wrong_verdict else "")

    def build_checks_preview(self) -> ChecksPreview:
        decisions = self.decisions
        answer_checks = sentences.describe_content(
            Mark(quote=self.wrong_passage, must_say=self.phrases)
        )
        if self.decisions_verdict == "right" and not decisions.has_wrong_verdict:
            return ChecksPreview([*answer_checks, "Should make the same calls again."], [], False)
        evaluation = decisions.evaluate_marks()
        unfinished = [entry for entry in decisions.entries if entry.invalid_field]
        edits_first = [
            entry.get_expected_call_with_edits_first()
            for entry in decisions.entries
            if not entry.invalid_field
        ]
        call_checks = sentences.describe_checks(
            replace(evaluation.expected, should_call=edits_first)
        )
        # `compare_calls` is O(entries * calls); a correction has four lists of `MAX_CALLS`.
        is_within_limit = len(call_checks) <= 4 * MAX_CALLS
        passes = (
            bool(call_checks)
            and is_within_limit
            and compare_calls(evaluation.expected, decisions.calls).passes
        )
        is_wrong = self.decisions_verdict == "wrong"
        already_passes = passes and is_wrong and not evaluation.unmarked
        return ChecksPreview(
            answer_checks + call_checks, evaluation.unmarked, already_passes, unfinished
        )

    def build_fields(self) -> dict[str, Any]:
        """The non-empty fields of `TurnContent`, by API name."""
        fields = {
            "answer": self.answer,
            "quote": self.wrong_passage,
            "shouldSay": self.should_say if self.answer == "wrong" else "",
            "mustSay": self.phrases,
            "why": self.why,
            **self._build_decision_fields(),
        }
        return {name: value for name, value in fields.items() if value}

    def _build_decision_fields(self) -> dict[str, Any]:
        decisions, verdict = self.decisions, self.decisions_verdict
        evaluation = decisions.evaluate_marks()
        if any(entry.invalid_field for entry in decisions.entries):
            raise invalid_input_error(
                "", "Not saved yet: a field needs a value. It is marked above."
            )
        if verdict == "right" and decisions.has_wrong_verdict:
            message = "You flagged, edited or added a call. Undo that, or choose “wrong”."
            raise invalid_input_error("decisions", message)
        if not verdict and decisions.kept:
            raise invalid_input_error(
                "decisions", "You kept a call. Were the decisions wrong or right?"
            )
        if verdict != "wrong":
            return {"decisions": verdict}
        if evaluation.unmarked:
            raise invalid_input_error(
                "", f"Keep or flag the other {evaluation.unmarked[0].tool} calls first."
            )
        expected = evaluation.expected
        if not sentences.describe_checks(expected):
            raise invalid_input_error(
                "decisions", "Flag a call, edit one, or add the one that it missed."
            )
        if len(expected.should_call) > MAX_CALLS:
            raise invalid_input_error("decisions", f"Keep or add at most {MAX_CALLS} calls.")
        return {"decisions": "wrong"} | {to_camel(name): v for name, v in vars(expected).items()}

    def add_field_error(self, path: str, message: str) -> bool:
        """Show `message` beside the field at `path`. Return False if there is no such field."""
        part, _, subpath = path.partition(".")
        index = subpath.partition(".")[0]
        if part == "shouldCall" and index.isdigit():
            self.decisions.entries[int(index)].error = message
        elif part in _TEXT_FIELDS:
            self.errors[part] = message
        elif part in _DECISION_FIELDS:
            self.errors["decisions"] = message
        else:
            return False
        return True

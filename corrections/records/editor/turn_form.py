"""The marks on one turn. Its buttons are in the conversation, and they imply its verdicts."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.http import QueryDict

from corrections.records.content import MAX_CALLS
from corrections.records.editor.decisions import DecisionMarks
from corrections.records.editor.entries import CallEntry
from corrections.records.editor.mark_form import MarkForm
from corrections.records.marks import Mark
from corrections.records.models import Correction
from kindgi_console.core.exceptions import invalid_input_error
from kindgi_console.runs.transcript import Call

# The number of a `TurnForm` whose fields are stored at the correction's top level.
WHOLE_RUN = 0
CALL_STATES = ("keep", "edit", "flag", "early")
_TURN_ACTION_PATTERN = re.compile(r"(r[0-9]+-)?t([0-9]{1,7})-(.*)", re.DOTALL)


class TurnAction(NamedTuple):
    run_prefix: str
    turn_number: int
    action: str


def get_turn_prefix(run_prefix: str, turn_number: int) -> str:
    return f"{run_prefix}t{turn_number}-"


def parse_turn_action(value: str) -> TurnAction | None:
    """Split a button's `value`, such as `t3-flag:0`. Return None if it has no turn prefix."""
    match = _TURN_ACTION_PATTERN.fullmatch(value)
    return TurnAction(match[1] or "", int(match[2]), match[3]) if match else None


@dataclass(kw_only=True)
class TurnForm(MarkForm):
    number: int
    first_call_index: int
    # The indexes of the kept calls whose fields are shown.
    opened: set[int] = field(default_factory=set)
    is_choosing_tool: bool = False
    # The side panel's Why, which is saved after the turn's own.
    shared_why: str = ""

    def load_mark(self, mark: Correction | Mark, call_marks: dict[str, Any] | None) -> None:
        super().load_mark(mark, call_marks)
        decisions = self.decisions
        self.opened = {i for i, e in decisions.kept.items() if e.edited_keys or e.unticked_keys}
        # An explicit verdict would outlast the marks that imply it.
        if decisions.verdict == self._implied_verdict:
            decisions.verdict = ""

    def read_marks(self, data: QueryDict) -> None:
        super().read_marks(data)
        self.opened = {i for i, e in self.decisions.kept.items() if f"{e.name}.kind" in data}

    @property
    def _implied_verdict(self) -> str:
        return (
            "wrong" if self.decisions.has_wrong_verdict else "right" if self.decisions.kept else ""
        )

    @property
    def decisions_verdict(self) -> str:
        return self.decisions.verdict or self._implied_verdict

    @property
    def is_blank(self) -> bool:
        return not (self.answer or self.decisions_verdict or self.why)

    @property
    def is_only_right(self) -> bool:
        """Whether it has nothing to list but the verdict "right"."""
        return not (self.has_wrong_verdict or self.decisions.kept or self.why)

    @property
    def is_edit_unchanged(self) -> bool:
        """Whether a call is open for editing, and no call is wrong yet."""
        return bool(self.opened) and self.decisions_verdict == "right"

    @property
    def call_states(self) -> dict[int, str]:
        """One of `CALL_STATES` for each marked call, by its index in the turn."""
        decisions = self.decisions
        return {i: "edit" if i in self.opened else "keep" for i in decisions.kept} | {
            i: "early" if i in decisions.too_early else "flag" for i in decisions.flagged
        }

    def apply_action(self, action: str, data: QueryDict) -> CallEntry | None:
        verb, _, argument = action.partition(":")
        entry = None
        if verb in CALL_STATES:
            self._toggle_call(self._get_call(argument), verb)
        elif verb == "choose-tool":
            self.is_choosing_tool = True
        elif verb in ("clear", "clear-answer"):
            self.answer = self.quote = self.should_say = self.must_say = ""
            if verb == "clear":
                self.why, self.opened = "", set()
                self.decisions = DecisionMarks(
                    self.decisions.calls, self.decisions.tools, self.prefix
                )
        else:
            entry = super().apply_action(action, data)
        decisions = self.decisions
        if decisions.verdict == "wrong" and not self._implied_verdict:
            decisions.verdict = ""
        if decisions.verdict == "right" and (decisions.has_wrong_verdict or self.opened):
            decisions.verdict = ""
        return entry

    def _get_call(self, index: str) -> Call:
        calls = self.decisions.calls
        if not (index.isdecimal() and len(index) < 10 and int(index) < len(calls)):
            raise invalid_input_error("", "This turn has no such call. Reload the page.")
        return calls[int(index)]

    def _toggle_call(self, call: Call, state: str) -> None:
        """Set `state`, or clear it if `call` has it. "early" applies to all calls of the tool."""
        decisions, previous_state = self.decisions, self.call_states.get(call.index)
        calls = [call]
        if "early" in (state, previous_state):
            calls = [other for other in decisions.calls if other.tool == call.tool]
        if len(calls) > MAX_CALLS and state == "early":
            raise invalid_input_error("", f"Mark at most {MAX_CALLS} calls at once.")
        indexes = {other.index for other in calls}
        for marked_indexes in (decisions.flagged, decisions.too_early, self.opened):
            marked_indexes -= indexes
        for index in indexes:
            decisions.kept.pop(index, None)
        early_reason = f"Too early: it should not have called {call.tool} yet."
        if self.why == early_reason and previous_state == "early":
            self.why = ""
        if state == previous_state:
            return
        if state == "early":
            decisions.flagged |= indexes
            decisions.too_early |= indexes
            self.why = self.why or early_reason
        elif state == "flag":
            decisions.flagged.add(call.index)
        else:
            decisions.keep_call(call)
        if state == "edit":
            self.opened.add(call.index)
            decisions.kept[call.index].focus_first_field()

    def build_fields(self) -> dict[str, Any]:
        if not (self.answer or self.decisions_verdict):
            raise invalid_input_error(
                "why", "Mark a message or a call of this turn, or clear this."
            )
        reasons = dict.fromkeys(why for why in (self.why, self.shared_why) if why.strip())
        return super().build_fields() | {"why": "\n".join(reasons)}

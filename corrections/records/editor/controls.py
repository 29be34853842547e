"""The buttons and fields that the editor adds to a rendered conversation.

A *slot* is the element that holds the inputs of one call, or the other inputs of one turn. An
unmarked slot has only buttons, so it is built here without a template.
"""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple, Protocol

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from corrections.records.editor.forms import CorrectionForm
from corrections.records.editor.turn_form import WHOLE_RUN, TurnForm, get_turn_prefix
from kindgi_console.runs.transcript import Call

_TEMPLATE = "records/editor/turn.html"
# By state: the label, the shortcut and the tooltip.
_CALL_BUTTONS = {
    "keep": ("Keep", "y", "Require this call in this turn"),
    "edit": ("Edit", "e", "Require it with other arguments"),
    "flag": ("Flag", "n", "Forbid this call in this turn"),
    "early": ("Too early", "t", "Forbid this tool in this turn only"),
}
_BUTTON = '<button form="editor" name="do"'


class FormOwner(Protocol):
    """A run's `EditorContext`, which the templates of the fields know as `screen`."""

    @property
    def form(self) -> CorrectionForm: ...

    def get_turn_label(self, turn: TurnForm) -> int: ...


class Slot(NamedTuple):
    turn_number: int
    # The call's index in the turn, or None for the turn's own slot.
    call_index: int | None = None


def list_marked_slots(form: CorrectionForm) -> list[Slot]:
    return [
        Slot(turn.number, index)
        for turn in form.marked_turns
        for index in [*sorted(turn.call_states), None]
    ]


class TurnControls:
    """Implements `runs.conversation_controls.Controls` for one run."""

    def __init__(self, editor: FormOwner) -> None:
        self.editor, self.form = editor, editor.form
        self._rendered_slots: set[Slot] = set()

    @property
    def fragment_url(self) -> str:
        url = reverse("run-editor-entries", args=[self.form.content.run_id, self.form.content.pk])
        return f"{url}?page=conversation" if self.form.run_prefix else url

    def _get_form_number(self, turn_number: int) -> int:
        return WHOLE_RUN if self.form.uses_turn_for_whole_run else turn_number

    def render_message_controls(self, turn_number: int, message_index: int) -> str:
        prefix = get_turn_prefix(self.form.run_prefix, self._get_form_number(turn_number))
        return (
            f'<div class="controls">{_BUTTON} value="{prefix}wrong" data-stop-key="n">'
            "Wrong</button></div>"
        )

    def render_call_controls(self, turn_number: int, call: Call, index_in_turn: int) -> str:
        return self._render_slot(Slot(self._get_form_number(turn_number), index_in_turn))

    def render_turn_controls(self, turn_number: int) -> str:
        return self._render_slot(Slot(self._get_form_number(turn_number)))

    def is_call_marked(self, turn_number: int, call: Call, index_in_turn: int) -> bool:
        turn = self.form.turns.get(self._get_form_number(turn_number))
        return turn is not None and index_in_turn in turn.call_states

    def render_remaining_slots(self) -> SafeString:
        """The marked slots of the parts of the run that were not rendered."""
        slots = [slot for slot in list_marked_slots(self.form) if slot not in self._rendered_slots]
        return mark_safe("".join(map(self._render_slot, slots)))

    def render_updates(self, slots: Iterable[Slot]) -> SafeString:
        """`slots`, as out-of-band swaps."""
        return mark_safe("".join(self._render_slot(slot, ' hx-swap-oob="true"') for slot in slots))

    def _render_slot(self, slot: Slot, attributes: str = "") -> str:
        self._rendered_slots.add(slot)
        number, index = slot
        prefix, turn = get_turn_prefix(self.form.run_prefix, number), self.form.turns.get(number)
        state = turn.call_states.get(index) if turn and index is not None else None
        if index is None:
            name, css_class = "marks", "turn-marks"
            is_marked = turn is not None and (not turn.is_blank or turn.is_choosing_tool)
            html = _render_add_button(prefix) if self.form.content.subject_kind == "agent" else ""
        else:
            name, css_class, is_marked = f"c{index}", "call-marks", state is not None
            html = _render_call_buttons(prefix, index, state)
        if turn and is_marked:
            title = f"Turn {self.editor.get_turn_label(turn)}"
            if index is not None:
                title += f": {turn.decisions.calls[index].tool}"
            attributes += f' data-marked="{state or ""}" data-title="{escape(title)}"'
            fields = self._render_fields(turn, index, state)
            html = fields + html if index is None else html + fields
        return (
            f'<div class="{css_class}" id="{prefix}{name}" data-scope="{prefix}"{attributes}>'
            f"{html}</div>"
        )

    def _render_fields(self, turn: TurnForm, index: int | None, state: str | None) -> str:
        context: dict[str, object] = {"screen": self.editor, "form": turn}
        if index is None:
            return render_to_string(f"{_TEMPLATE}#turn", context)
        call, entry = turn.decisions.calls[index], turn.decisions.kept.get(index)
        context |= {"call": call, "entry": entry, "state": state}
        return render_to_string(f"{_TEMPLATE}#call", context)


def _render_add_button(prefix: str) -> str:
    return (
        f'{_BUTTON} value="{prefix}choose-tool" class="add-missed" title="Add a missed call" '
        'aria-label="Add a missed call">+</button>'
    )


def _render_call_buttons(prefix: str, index: int, current_state: str | None) -> str:
    buttons = "".join(
        f'{_BUTTON} value="{prefix}{state}:{index}" data-stop-key="{key}" title="{tooltip}" '
        f'aria-pressed="{"true" if state == current_state else "false"}">{label}</button>'
        for state, (label, key, tooltip) in _CALL_BUTTONS.items()
    )
    return f'<div class="controls">{buttons}</div>'

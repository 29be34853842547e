"""Validates a new correction's marks against the run content that its author saw."""

from corrections.records.content import TurnContent, prefix_error_field
from corrections.records.models import Correction
from corrections.records.quotes import find_quoted_text
from corrections.records.schemas import NewCorrection
from kindgi_console.core import jsonvalue
from kindgi_console.core.exceptions import invalid_input_error
from kindgi_console.core.formatting import format_count
from kindgi_console.runs.models import RunContent
from kindgi_console.runs.selectors.runs import get_subject_version
from kindgi_console.runs.transcript import Transcript


def validate_marks(body: NewCorrection, correction: Correction) -> None:
    """Raise a 400 `ApplicationError` that names the field. `correction` is built from `body`."""
    content = correction.content
    _validate_items(body, content)
    declared_tools = _get_declared_tools(correction) if body.has_wrong_decisions else None
    _validate_scope(body, content, declared_tools)
    for index, mark in enumerate(body.turns):
        with prefix_error_field(f"turns.{index}"):
            _validate_turn_number(mark.turn, content)
            _validate_scope(mark, content, declared_tools, mark.turn)


def _validate_items(body: NewCorrection, content: RunContent) -> None:
    for index, mark in enumerate(body.items):
        pointer = mark.pointer
        if (
            pointer
            and jsonvalue.resolve_pointer(content.transcript.output, pointer) is jsonvalue.MISSING
        ):
            message = f"Nothing is at {pointer} in the run's output."
            raise invalid_input_error(f"items.{index}.pointer", message, "item-not-found")


def _get_declared_tools(correction: Correction) -> set[str] | None:
    """None unless the corrected version declares all its tools."""
    version = get_subject_version(correction.project_id, correction)
    return set(version.known_tools) if version and version.declares_all_tools else None


def _validate_turn_number(turn: int, content: RunContent) -> None:
    if content.subject_kind == "flow":
        raise invalid_input_error("turn", "A flow's run has no turns. Mark its answer instead.")
    if turn > (turn_count := content.transcript.turn_count):
        raise invalid_input_error("turn", f"This run has only {format_count(turn_count, 'turn')}.")


def _validate_scope(
    mark: TurnContent, content: RunContent, declared_tools: set[str] | None, turn: int | None = None
) -> None:
    if mark.quote:
        transcript = content.transcript
        if turn is not None:
            transcript = transcript.get_turn(turn).transcript
        if find_quoted_text(transcript, mark.quote) is None:
            scope = "this run" if turn is None else f"turn {turn:,}"
            message = f"The agent did not say this in {scope}. Quote a passage of one message."
            raise invalid_input_error("quote", message)
    if mark.decisions == "wrong" and declared_tools is not None:
        _validate_tools(mark, content.transcript, declared_tools)


def _validate_tools(mark: TurnContent, transcript: Transcript, declared: set[str]) -> None:
    forbiddable = declared | {call.tool for call in transcript.calls}
    for field, tools, known in (
        ("shouldCall", [entry.tool for entry in mark.should_call], declared),
        ("mustNotCall", mark.must_not_call, forbiddable),
        ("mustNotCallWith", [entry.tool for entry in mark.must_not_call_with], forbiddable),
    ):
        for index, tool in enumerate(tools):
            if tool not in known:
                raise invalid_input_error(
                    f"{field}.{index}", f'The corrected version has no tool "{tool}".'
                )

"""Contrasts what a run did with what each mark of a correction expects."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from corrections.records import sentences
from corrections.records.marks import Mark
from corrections.records.matching import compare_calls
from corrections.records.models import Correction
from corrections.records.sentences import MAX_CONTRASTS, Contrast
from kindgi_console.core.text import make_excerpt


@dataclass
class CallContrasts:
    contrasts: list[Contrast] = field(default_factory=list)
    omitted_count: int = 0
    mismatched_tools: list[str] = field(default_factory=list)


def compare_mark_calls(correction: Correction, mark: Mark, limit: int) -> CallContrasts:
    """Return at most `limit` contrasts. Calls are numbered as in the whole run."""
    if mark.decisions != "wrong":
        return CallContrasts()
    transcript, first_call_index = correction.content.transcript, 0
    call_marks: dict[str, Any] = correction.call_marks or {}
    if mark.turn is not None:
        turn = transcript.get_turn(mark.turn)
        transcript, first_call_index = turn.transcript, turn.first_call_index
        call_marks = call_marks.get("turns", {}).get(str(mark.turn), {})
    calls = transcript.calls
    call_counts = Counter(call.tool for call in calls)
    repeated_tools = {tool for tool, count in call_counts.items() if count > 1}
    comparison = compare_calls(mark.expectation, calls)
    if "kept" in call_marks:
        calls = [calls[index] for index in call_marks["kept"] + call_marks["flagged"]]
    remaining = sentences.build_call_contrasts(comparison, calls, repeated_tools, first_call_index)
    # Actual calls sort before missing calls.
    contrasts = sorted(islice(remaining, limit), key=lambda contrast: not contrast[0])
    return CallContrasts(contrasts, sum(1 for _ in remaining), comparison.mismatched_tools)


def build_answer_contrasts(correction: Correction, mark: Mark) -> list[Contrast]:
    """The contrasts of a wrong answer and of wrong items."""
    contrasts = []
    if mark.answer == "wrong":
        transcript = mark.get_transcript(correction.content)
        contrasts.append(sentences.build_recorded_answer_contrast(transcript, mark))
    if wrong_items := mark.wrong_items:
        contrasts.append(sentences.build_items_contrast(correction.content.transcript, wrong_items))
    return contrasts


def set_contrasts(correction: Correction) -> None:
    """Set `contrasts`, `contrast_count` and `tools_involved` from the correction's content."""
    contrasts: list[Contrast] = []
    tools: set[str] = set()
    call_limit, omitted_count = MAX_CONTRASTS, 0
    for mark in correction.marks:
        calls = compare_mark_calls(correction, mark, call_limit)
        call_limit -= len(calls.contrasts)
        omitted_count += calls.omitted_count
        tools.update(calls.mismatched_tools)
        for actual, expected in calls.contrasts + build_answer_contrasts(correction, mark):
            if actual:
                contrasts.append((sentences.prefix_turn(mark.turn, actual), expected))
            else:
                contrasts.append(("", sentences.prefix_turn(mark.turn, expected)))
    correction.tools_involved = make_excerpt(", ".join(sorted(tools)), 200)
    correction.contrasts = contrasts or None
    correction.contrast_count = len(contrasts) + omitted_count

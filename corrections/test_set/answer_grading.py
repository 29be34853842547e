"""Grading of a candidate's answer against a correction."""

from typing import Any

from corrections.records import sentences
from corrections.records.marks import Mark
from corrections.records.matching import find_missing_phrases, normalize_text
from corrections.records.quotes import find_quoted_text, has_similar_passage
from corrections.test_set.grades import PartGrade, format_reason
from corrections.test_set.replies import has_reply_content
from kindgi_console.core import jsonvalue
from kindgi_console.core.formatting import summarize_value
from kindgi_console.runs.transcript import Transcript

_MAX_INDENTED_LENGTH = 50_000


def get_answer_text(transcript: Transcript) -> str:
    """Return the text answer, else the typed answer as text."""
    typed = transcript.typed_answer
    if transcript.answer or typed is None:
        return transcript.answer
    if isinstance(typed, str):
        return typed
    # Indentation multiplies the size of a deep value by up to its depth.
    compact = jsonvalue.dumps(typed)
    return jsonvalue.format_pretty(typed) if len(compact) <= _MAX_INDENTED_LENGTH else compact


def grade_answer(
    mark: Mark, recorded: Transcript, candidate: Transcript, is_unchanged: bool
) -> PartGrade:
    """`is_unchanged`: `normalize_answer` is equal for `candidate` and `recorded`."""
    is_right, should_say, quote = mark.answer == "right", mark.should_say, mark.quote
    old_text, new_text = get_answer_text(recorded), get_answer_text(candidate)
    if quote and find_quoted_text(candidate, quote) is not None:
        return PartGrade("fail", [f"Still says “{summarize_value(quote, 200)}”."])
    if not is_right and (phrases := mark.must_say):
        if missing := find_missing_phrases(phrases, new_text):
            reasons = [f"Did not say “{summarize_value(phrase, 200)}”." for phrase in missing]
            return PartGrade("fail", reasons)
        # The phrases are no evidence if the recorded answer has them all too.
        if find_missing_phrases(phrases, old_text):
            return PartGrade("pass")
        if quote:
            return _grade_absent_quote(candidate, quote, is_vacuous=False)
    # If `should_say` differs from the recorded answer only in case or spacing, keep both.
    is_format_change = normalize_text(old_text) == normalize_text(should_say)
    normalize = str.strip if is_format_change else normalize_text
    # A match is no evidence if the recorded answer also equals `should_say`.
    if should_say and normalize(new_text) == normalize(should_say) != normalize(old_text):
        return PartGrade("pass")
    if is_unchanged and is_right:
        return PartGrade("pass", is_vacuous=not has_reply_content(candidate))
    if quote and not should_say and (has_reply_content(candidate) or not old_text):
        # The check only forbids, so `CaseGrader` also requires that the work goes on.
        return _grade_absent_quote(candidate, quote, is_vacuous=True)
    contrast = format_reason(sentences.build_answer_contrast(candidate, should_say))
    # A quote may be from a message before the answer.
    if is_unchanged and not quote:
        return PartGrade("fail", [f"Repeated the answer that was marked wrong. {contrast}"])
    reason = f"The answer changed, and is not marked. {contrast}"
    return PartGrade("unchecked", [reason], is_markable=True)


def _grade_absent_quote(candidate: Transcript, quote: str, *, is_vacuous: bool) -> PartGrade:
    """The pass is markable, since only the judge or a reviewer can detect a paraphrase."""
    if has_similar_passage(candidate, quote):
        reason = f"It may say “{summarize_value(quote, 200)}” in other words."
        return PartGrade("unchecked", [reason], is_markable=True)
    return PartGrade("pass", is_markable=True, is_vacuous=is_vacuous)


def normalize_answer(transcript: Transcript, omitted_lists: set[str]) -> tuple[str, str | None]:
    """Include the typed answer, since constant text would hide a change in it.

    `omitted_lists` has the JSON pointers of the lists that are graded as items instead.
    """
    typed, text = transcript.typed_answer, normalize_text(transcript.answer)
    if typed is not None and not isinstance(typed, str):
        return text, jsonvalue.dumps_canonical(_omit_pointers(omitted_lists, typed, "/output"))
    typed_text = normalize_text(typed or "")
    return text or typed_text, typed_text if text and typed_text not in ("", text) else None


def _omit_pointers(pointers: set[str], value: Any, path: str) -> Any:
    if path in pointers:
        return []
    is_ancestor = any(pointer.startswith(f"{path}/") for pointer in pointers)
    if not (is_ancestor and isinstance(value, dict)):
        return value
    return {
        k: _omit_pointers(pointers, v, path + jsonvalue.build_pointer(k)) for k, v in value.items()
    }

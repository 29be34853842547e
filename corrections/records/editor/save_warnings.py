"""Warnings about what a save discards.

The form posts the `key` of each warning that it displays. A save is rejected while a warning
applies whose key was not posted, so none takes effect unseen.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from uuid import UUID

from corrections.records.editor.decisions import DecisionMarks
from corrections.records.models import Correction
from corrections.records.replacement import should_keep_sorting
from corrections.records.transitions import FIXER_LABELS
from kindgi_console.core.text import make_excerpt

_STATUS_MESSAGES = {
    "being-fixed": "Your correction is being fixed. "
    "Saving a change starts it again, sorted afresh.",
    "wont-fix": "Your correction is set to Won't fix. Changing what it checks undoes that.",
    "fixed": "A version has fixed your correction. "
    "Changing what it checks starts it again, sorted afresh.",
}


@dataclass(frozen=True)
class SaveWarning:
    key: str
    message: str
    # False if a save with the same checks loses nothing.
    applies_to_same_checks: bool = True


def get_replacement_warnings(
    correction: Correction, allowed_group_ids: Collection[UUID]
) -> Iterator[SaveWarning]:
    """What is lost when its author replaces `correction`."""
    status = correction.status
    if status in _STATUS_MESSAGES and (status != "fixed" or correction.has_wrong_verdict):
        yield SaveWarning(f"status:{status}", _STATUS_MESSAGES[status], status == "being-fixed")
    elif correction.sorted and correction.sorted["by"]["kind"] != "rule":
        is_kept = should_keep_sorting(correction)
        yield SaveWarning(
            f"handed-over:{correction.sorted_to}",
            f"Your correction was handed over ({FIXER_LABELS[correction.sorted_to]}). "
            f"{'Changing what it checks' if is_kept else 'Saving a change'} undoes the hand-over.",
            applies_to_same_checks=not is_kept,
        )
    if correction.group and correction.group.id not in allowed_group_ids:
        yield SaveWarning(
            f"group:{correction.group.id}",
            f"You can no longer correct as “{correction.group.name}”. "
            "Saving takes your correction out of that group.",
        )


def get_decision_warnings(decisions: DecisionMarks, verdict: str) -> Iterator[SaveWarning]:
    """The verdict "right" stores no arguments, so it cannot exclude one from the comparison."""
    if verdict != "right" or decisions.has_wrong_verdict:
        return
    unticked = [
        f"{key} ({entry.tool})" for entry in decisions.entries for key in entry.unticked_keys
    ]
    if unticked:
        yield SaveWarning(
            f"{decisions.prefix}unticked",
            "Right decisions are checked with all their fields. "
            f"Saving drops your untick of {make_excerpt(', '.join(unticked), 160)}.",
        )

"""Grading of a candidate's items against a correction's item marks."""

from collections.abc import Mapping

from corrections.agreement.models import ITEM_PART_PREFIX
from corrections.records import items
from corrections.records.marks import Mark
from corrections.test_set.grades import DISPUTED_REASON, PartGrade, truncate_reasons
from kindgi_console.runs.transcript import Transcript


class ItemGrader:
    """`ungraded` maps a part to "disputed" or "overruled"."""

    def __init__(self, entry_mark: Mark, recorded: Transcript, ungraded: Mapping[str, str]) -> None:
        marks = entry_mark.items or []
        states = [ungraded.get(f"{ITEM_PART_PREFIX}{mark['key']}") for mark in marks]
        undisputed = [mark for mark, state in zip(marks, states, strict=True) if not state]
        self.mark_count = len(marks) - states.count("overruled")
        self._has_dispute = "disputed" in states
        self._recorded = recorded.items if self.mark_count else []
        matched = items.match_marks(undisputed, self._recorded) if undisputed else {}
        # By the key of each recorded item that has an undisputed mark.
        self.is_right_by_key = {key: mark["verdict"] == "right" for key, mark in matched.items()}
        self.marked_lists = {item.list_pointer for item in self._recorded if item.key in matched}

    def grade(self, candidate: Transcript) -> PartGrade:
        keys, reasons = {item.key for item in candidate.items}, []
        for item in self._recorded:
            is_right = self.is_right_by_key.get(item.key)
            if is_right is not None and is_right != (item.key in keys):
                action, verdict = ("Left out", "right") if is_right else ("Listed", "wrong")
                caption = items.get_caption(item)[0]
                reasons.append(f"{action} “{caption}”, which was marked {verdict}.")
        if reasons:
            return PartGrade("fail", truncate_reasons(reasons))
        if self._has_dispute:
            return PartGrade("unchecked", [DISPUTED_REASON.format("an item")])
        if len(self.is_right_by_key) < self.mark_count:
            return PartGrade("unchecked", ["A mark is not tied to an item of the recorded run."])
        return PartGrade("pass", is_vacuous=not any(self.is_right_by_key.values()))

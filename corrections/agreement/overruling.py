"""Whether rulings overrule every wrong part of a correction."""

from corrections.agreement.models import ITEM_PART_PREFIX, Disagreement
from corrections.agreement.selectors.disagreements import collect_ungraded_parts
from corrections.records.models import Correction

OVERRULED_EVENT, UPHELD_EVENT = "overruled", "upheld"


def is_overruled(correction: Correction, disagreements: list[Disagreement]) -> bool:
    wrong_parts = [
        part
        for mark in correction.marks
        for part, verdict in mark.verdicts_by_part.items()
        if verdict == "wrong"
    ]
    wrong_parts += [ITEM_PART_PREFIX + mark["key"] for mark in correction.wrong_items]
    ungraded = collect_ungraded_parts(disagreements).get(correction.id, {})
    return bool(wrong_parts) and all(ungraded.get(part) == "overruled" for part in wrong_parts)

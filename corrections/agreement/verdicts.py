"""Selects the corrections that count toward agreement, and their verdicts by part."""

from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from corrections.agreement.models import ITEM_PART_PREFIX
from corrections.records import items
from corrections.records.content_fields import ERASED
from corrections.records.marks import Mark, split_part_name
from corrections.records.models import LIVE, Correction, Event
from corrections.records.selectors.corrections import was_ever_fixed
from corrections.records.transitions import CorrectionState
from kindgi_console.runs.models import RunContent
from kindgi_console.runs.transcript import Item

END_USERS_AUTHOR = "end-users"
# `sort_end_user_corrections` stores an end user's "all right" as fixed, with no fixer. After a
# later transition, only its events record that.
_FIX_EVENTS = Event.objects.filter(to_status="fixed")
_SAME_CASE_CORRECTION_IDS = Correction.objects.filter(
    case_key=OuterRef(OuterRef("case_key"))
).values("id")
_WAS_FIXED = Exists(
    _FIX_EVENTS.filter(thread=OuterRef("thread"), correction_id__in=_SAME_CASE_CORRECTION_IDS)
)
# `counts_toward_agreement`, in SQL.
_COUNTS_TOWARD_AGREEMENT = LIVE & (
    Q(participant_id="") | Q(expert=True) | ~Q(sorted_to="") | Q(_WAS_FIXED)
)
_VERDICT_FIELDS = (
    "id",
    "content_id",
    "made_by",
    "participant_id",
    "expert",
    "decisions",
    "answer",
    "items",
    "turns",
)


class PartVerdict(NamedTuple):
    correction: Correction
    verdict: str
    part: str
    # `part` with the mark's own key, which may differ if the mark is matched by pointer.
    own_part: str
    item: Item | None = None

    @property
    def item_title(self) -> str:
        if self.item:
            return items.get_caption(self.item)[0]
        return self.part.partition(ITEM_PART_PREFIX)[2]


def counts_toward_agreement(correction: Correction, state: CorrectionState) -> bool:
    if state.status == "removed":
        return False
    if not correction.from_end_user or state.sorted_to or state.status == "fixed":
        return True
    just_saved = correction.updated_at == correction.created_at and not correction.fixed_in
    if correction.has_wrong_verdict or (just_saved and correction.case_key == correction.id):
        return False
    return was_ever_fixed(correction)


def get_author_key(correction: Correction) -> str:
    """End users count as one author, because their number is unbounded."""
    return END_USERS_AUTHOR if correction.from_end_user else correction.made_by


def get_run_verdicts(run_id: UUID) -> dict[str, list[PartVerdict]]:
    """Return the verdicts by part, one per correction that `counts_toward_agreement`."""
    counted = Correction.objects.filter(_COUNTS_TOWARD_AGREEMENT, run__id=run_id)
    corrections = counted.only(*_VERDICT_FIELDS).order_by("row")
    content_ids = {correction.content_id for correction in corrections if correction.items}
    contents = RunContent.objects.defer("instructions").in_bulk(content_ids)
    verdicts: dict[str, list[PartVerdict]] = {}
    for correction in corrections:
        run_items = contents[correction.content_id].transcript.items if correction.items else []
        for part, verdict in {v.part: v for v in _iterate_verdicts(correction, run_items)}.items():
            verdicts.setdefault(part, []).append(verdict)
    _add_implied_verdicts(verdicts)
    return verdicts


def _add_implied_verdicts(verdicts: dict[str, list[PartVerdict]]) -> None:
    """A whole run's "right" also applies to each turn that another person marked on that content.

    Its `own_part` stays the whole run's, so a dispute on one turn suspends its grading.
    """
    for name, turn_verdicts in verdicts.items():
        turn, part = split_part_name(name)
        if turn is not None:
            correction_ids = {verdict.correction.id for verdict in turn_verdicts}
            content_ids = {verdict.correction.content_id for verdict in turn_verdicts}
            turn_verdicts.extend(
                verdict._replace(part=name)
                for verdict in verdicts.get(part, ())
                if verdict.verdict == "right"
                and verdict.correction.id not in correction_ids
                and verdict.correction.content_id in content_ids
            )


def _iterate_verdicts(correction: Correction, run_items: list[Item]) -> Iterator[PartVerdict]:
    # Not `correction.marks`, which would load the deferred columns.
    run_mark = Mark(decisions=correction.decisions, answer=correction.answer)
    for scope in (run_mark, *correction.turn_marks):
        for part, verdict in scope.verdicts_by_part.items():
            yield PartVerdict(correction, verdict, part, part)
    by_key = {item.key: item for item in run_items}
    for mark in correction.items or ():
        # An erased mark no longer identifies its item.
        if not mark["key"].startswith(ERASED):
            key = next(iter(items.match_marks([mark], run_items)), mark["key"])
            own_part = ITEM_PART_PREFIX + mark["key"]
            yield PartVerdict(
                correction, mark["verdict"], ITEM_PART_PREFIX + key, own_part, by_key.get(key)
            )

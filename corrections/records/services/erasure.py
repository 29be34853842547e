"""Erases an erased run's data from its corrections. Their verdicts are kept.

Retention erases the run's content from removed and replaced corrections. A privacy request erases
it from all, with every text that people wrote and the end user's id.
"""

import secrets
from collections import defaultdict
from collections.abc import Collection, Sequence
from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery

from corrections.records.content import CONTENT_FIELDS
from corrections.records.content_fields import ERASED
from corrections.records.models import LIVE, Correction, CorrectionCount, Event
from corrections.records.services.state import update_correction_count
from kindgi_console.core.search import build_search_text
from kindgi_console.runs.models import Run, RunContent
from kindgi_console.runs.selectors.runs import get_subject_version
from kindgi_console.runs.services.erasure import clear_contents


def get_erased_corrections(run_ids: Sequence[UUID], *, for_privacy: bool) -> QuerySet[Correction]:
    """The corrections that lose their copy when `run_ids` are erased."""
    corrections = Correction.objects.filter(run__id__in=run_ids)
    return corrections if for_privacy else corrections.exclude(LIVE)


def erase_correction_texts(run_ids: list[UUID], for_privacy: bool) -> None:
    # Random and distinct, so that `one_live` holds and each stays an end user's correction.
    pseudonyms: dict[str, str] = defaultdict(lambda: f"{ERASED} {secrets.token_hex(4)}")
    for correction in get_erased_corrections(run_ids, for_privacy=for_privacy):
        _erase_run_content(correction)
        if for_privacy:
            _erase_notes(correction)
            _erase_private_content(correction)
            if correction.participant_id:
                correction.participant_id = pseudonyms[correction.participant_id]
        correction.search_text = build_search_text(
            [correction.why, *(mark.why for mark in correction.turn_marks)]
        )
        correction.save()
    contents = RunContent.objects.filter(run_id__in=run_ids, set_aside=True)
    live = Correction.objects.filter(LIVE, run__id__in=run_ids)
    if not for_privacy:
        metadata = Run.objects.filter(id=OuterRef("run_id")).values("metadata")
        live.filter(run__metadata__isnull=False).update(case_metadata=Subquery(metadata))
    clear_contents(
        contents.filter(corrections__isnull=False).exclude(pk__in=live.values("content"))
    )


def _erase_run_content(correction: Correction) -> None:
    correction.contrasts = correction.case_metadata = None
    for field in CONTENT_FIELDS:
        if value := getattr(correction, field.name):
            setattr(correction, field.name, field.erase_run_text(value))


def _erase_notes(correction: Correction) -> None:
    """A link to an Improve run is a generated id, and stays."""
    if correction.sorted:
        correction.sorted.pop("reason", None)
    if correction.status_note:
        correction.status_note["text"] = ERASED
    if "://" in correction.link:
        correction.link = ""
    events = Event.objects.filter(thread=correction.thread)
    events.update(why="")
    events.filter(link__contains="://").update(link="")


def _erase_private_content(correction: Correction) -> None:
    """A tool name that the version does not declare is known only from a run or a correction."""
    version = get_subject_version(correction.project_id, correction)
    declared: Collection[str] = version.declared_tools if version else ()

    def mask_tool(name: str) -> str:
        return name if name in declared else ERASED

    for field in CONTENT_FIELDS:
        if value := getattr(correction, field.name):
            setattr(correction, field.name, field.erase_private_text(value, mask_tool))
    if (tools := correction.tools_involved) and ERASED in map(mask_tool, tools.split(", ")):
        # A replaced correction is not in the counters.
        weight = 0 if correction.superseded_by else 1
        update_correction_count(correction, -weight)
        correction.tools_involved = ERASED
        update_correction_count(correction, weight)
        CorrectionCount.objects.filter(
            project_id=correction.project_id, tools_involved=tools, count=0
        ).delete()

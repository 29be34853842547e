"""The template context of a run's Corrections page, for one caller."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from typing import Any

from django.http import QueryDict
from django.urls import reverse

from corrections.groups.eligibility import filter_applicable_groups, get_eligible_groups
from corrections.groups.models import CorrectorGroup
from corrections.records import items
from corrections.records.editor.controls import Slot, TurnControls
from corrections.records.editor.decisions import DecisionMarks
from corrections.records.editor.entries import collect_value_suggestions
from corrections.records.editor.fields import FIELD_KIND_LABELS
from corrections.records.editor.forms import CorrectionForm
from corrections.records.editor.row_blocks import BLOCK_SIZE, TemplateRow, fold_rows
from corrections.records.editor.save_warnings import SaveWarning, get_replacement_warnings
from corrections.records.editor.screen import ReviewScreen
from corrections.records.editor.turn_form import TurnForm
from corrections.records.models import LIVE, Correction
from corrections.records.replacement import has_same_checks
from corrections.records.services.save import require_correctable
from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.core.formatting import strip_bold, summarize_value
from kindgi_console.runs.models import AgentVersion, RunContent
from kindgi_console.runs.selectors.runs import get_subject_version
from kindgi_console.runs.transcript import Call

MAX_LISTED_TOOLS = 200
VISIBLE_ITEM_COUNT = 3 * BLOCK_SIZE


def get_live_corrections(**lookups: Any) -> list[Correction]:
    live = Correction.objects.filter(LIVE, **lookups)
    return list(live.select_related("group").order_by("-created_at", "-row"))


@dataclass
class EditorContext(ReviewScreen["EditorContext"]):
    content: RunContent | None
    # Not empty if the run is on a conversation's page.
    run_prefix: str = ""
    # The number of the run's first turn in its conversation.
    first_turn_number: int = 1
    # The requested index ranges of folded calls and folded item rows.
    unfolded: range = range(0)
    unfolded_items: range = range(0)
    # The posted form was for a copy of the run that has been deleted; `content` is the current one.
    is_content_replaced: bool = False
    kinds = FIELD_KIND_LABELS

    @property
    def url(self) -> str:
        return reverse("run-corrections", args=[self.run.id])

    @property
    def next_url(self) -> str:
        return reverse("next-run", args=[self.run.id])

    @property
    def stay_url(self) -> str:
        return f"{self.next_url}?stay"

    @property
    def state_url(self) -> str:
        return reverse("run-correction-state", args=[self.run.id])

    @property
    def all_editors(self) -> list[EditorContext]:
        return [self]

    @cached_property
    def corrections(self) -> list[Correction]:
        return get_live_corrections(run=self.run)

    @cached_property
    def denial_reason(self) -> str:
        """Why `caller` can't correct the run; empty if they can."""
        try:
            self.caller.require("write", self.run.project_id)
            require_correctable(self.run)
        except ApplicationError as error:
            return error.message
        return ""

    @cached_property
    def version(self) -> AgentVersion | None:
        return get_subject_version(self.run.project_id, self.content or self.run)

    @cached_property
    def form(self) -> CorrectionForm:
        """Blank, apart from the items, until `load_own_correction` or `read_post`."""
        assert self.content
        tools = self.version.known_tools if self.version else {}
        transcript = self.content.transcript
        return CorrectionForm(
            transcript=transcript,
            decisions=DecisionMarks(transcript.calls, tools),
            content=self.content,
            own_correction=self.own_correction,
            run_prefix=self.run_prefix,
        )

    def read_post(self, data: QueryDict, *, is_content_replaced: bool) -> None:
        self.is_bound, self.is_content_replaced = not is_content_replaced, is_content_replaced
        number = data.get(f"{self.run_prefix}firstTurn", "")
        self.first_turn_number = int(number) if number.isdecimal() and len(number) < 10 else 1
        if is_content_replaced:
            self.form.read_content_independent_fields(data)
        else:
            self.form.read_post(data)

    @property
    def has_turn_controls(self) -> bool:
        """On its own page, a one-turn run is marked in the side panel."""
        if self.denial_reason:
            return False
        return bool(self.run_prefix) or self.form.transcript.turn_count > 1

    @property
    def keeps_saved_wrong_marks(self) -> bool:
        """On a conversation's page, whether the run is wrong both as saved and in the form."""
        is_saved_wrong = self.own_correction is not None and self.own_correction.has_wrong_verdict
        return bool(self.run_prefix) and is_saved_wrong and self.form.has_any_wrong_verdict

    @cached_property
    def slots(self) -> TurnControls:
        return TurnControls(self)

    @property
    def controls(self) -> TurnControls | None:
        return self.slots if self.has_turn_controls else None

    def get_turn_label(self, turn: TurnForm) -> int:
        return self.first_turn_number + (turn.number or 1) - 1

    def apply_turn_action(self, turn_number: int, action: str, data: QueryDict) -> list[Slot]:
        """Apply a turn's button, and return the slots that it changed."""
        turn = self.form.get_turn(turn_number)
        earlier_states = turn.call_states
        entry = turn.apply_action(action, data)
        self.form.validate_turn_count()
        self.form.clear_hidden_right_verdicts()
        indexes = {index for index, _ in earlier_states.items() ^ turn.call_states.items()}
        if entry and entry.call:
            indexes.add(entry.call.index)
        return [Slot(turn_number, index) for index in [*sorted(indexes), None]]

    def render_slot_updates(self, slots: Iterable[Slot]) -> str:
        return self.slots.render_updates(slots)

    @cached_property
    def groups(self) -> list[CorrectorGroup]:
        return filter_applicable_groups(
            get_eligible_groups(self.caller, self.run.project_id), self.content or self.run
        )

    @property
    def group_id(self) -> str:
        return self.form.group_id

    def get_replacement_warnings(self, correction: Correction) -> list[SaveWarning]:
        return list(get_replacement_warnings(correction, [group.id for group in self.groups]))

    def validate_replacement(self, earlier: Correction, correction: Correction) -> None:
        """Raise a 409 error unless the form showed `earlier` and each replacement warning."""
        if self.form.replaces != str(earlier.id):
            message = "Not saved: you corrected this run after this form was opened."
            raise ApplicationError(409, "corrected-meanwhile", message)
        warnings = self.get_replacement_warnings(earlier)
        if has_same_checks(earlier, correction):
            warnings = [warning for warning in warnings if warning.applies_to_same_checks]
        self.form.require_acknowledged(warnings)

    @cached_property
    def answer_counts(self) -> Counter[str]:
        return Counter(c.answer for c in self.corrections if c.content_id == self.form.content.pk)

    @property
    def answer_authors(self) -> list[tuple[str, list[str]]]:
        """The names behind the counts on Yes and No, under each label that has any."""
        rows = [r for r in self.correction_rows if r.correction.content_id == self.form.content.pk]
        names = {"right": list[str](), "wrong": list[str]()}
        for row in rows:
            if verdict := row.correction.answer:
                names[verdict].append(
                    "you" if row.correction == self.own_correction else row.author
                )
        return [(label, names[v]) for label, v in (("Yes", "right"), ("No", "wrong")) if names[v]]

    @property
    def answer_excerpt(self) -> str:
        transcript = self.form.content.transcript
        if transcript.answer:
            return summarize_value(strip_bold(transcript.answer), 160)
        return "This run gave no answer." if transcript.typed_answer is None else ""

    def build_item_lists(self) -> list[tuple[str, list[TemplateRow]]]:
        """The rows under each list's title. Past the first blocks, unmarked rows are folded."""
        rows = self.form.rows

        def is_visible(index: int) -> bool:
            is_marked = bool(rows[index].verdict)
            return index < VISIBLE_ITEM_COUNT or is_marked or index in self.unfolded_items

        counts = self._count_item_marks(filter(is_visible, range(len(rows))))
        visible_rows = fold_rows(len(rows), is_visible, partial(self._build_item_row, counts))
        return _group_by_list(visible_rows)

    def build_unfolded_item_lists(self) -> list[tuple[str, list[TemplateRow]]]:
        indexes = [index for index in self.unfolded_items if index < len(self.form.rows)]
        counts = self._count_item_marks(indexes)
        return _group_by_list(self._build_item_row(counts, index) for index in indexes)

    def _count_item_marks(self, indexes: Iterable[int]) -> defaultdict[str, Counter[str]]:
        """Everyone's verdicts by item key, complete for the rows at `indexes`."""
        row_items = [item for index in indexes if (item := self.form.rows[index].item)]
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for correction in self.corrections:
            marks = correction.items or []
            is_same_content = correction.content_id == self.form.content.pk
            matched_marks = (
                items.match_marks(marks, row_items, same_content=is_same_content) if marks else {}
            )
            for key, mark in ({mark["key"]: mark for mark in marks} | matched_marks).items():
                counts[key][mark["verdict"]] += 1
        return counts

    def _build_item_row(self, counts: defaultdict[str, Counter[str]], index: int) -> TemplateRow:
        row = self.form.rows[index]
        item = row.item
        title, detail = items.get_caption(item) if item else (row.mark["key"], "")
        return {
            "list": items.get_list_title(item) if item else "Other items",
            "name": f"item{index}",
            "number": str(item.rank + 1) if item else "",
            "title": title,
            "detail": detail,
            "verdict": row.verdict,
            "counts": counts[item.key if item else title],
        }

    def build_call_row(self, call: Call) -> dict[str, Any]:
        decisions = self.form.decisions
        is_readable = isinstance(call.arguments, dict)
        return {
            "name": f"c{call.index}",
            "index": str(call.index),
            "number": str(call.index + 1),
            "tool": call.tool,
            "brief": summarize_value(call.arguments, 80) if is_readable else "Unreadable arguments",
            "entry": decisions.kept.get(call.index),
            "flagged": call.index in decisions.flagged,
        }

    def build_unfolded_rows(self) -> list[dict[str, Any]]:
        calls = self.form.decisions.calls
        return list(map(self.build_call_row, calls[self.unfolded.start : self.unfolded.stop]))

    def build_call_rows(self) -> list[dict[str, Any]]:
        """Rows for the first and last blocks and for marked calls; the others are folded."""
        decisions = self.form.decisions
        calls = decisions.calls

        def is_visible(index: int) -> bool:
            is_marked = index in decisions.kept or index in decisions.flagged
            return index >= len(calls) - BLOCK_SIZE or is_marked or index in self.unfolded

        return list(
            fold_rows(len(calls), is_visible, lambda index: self.build_call_row(calls[index]))
        )

    def list_tools(self) -> list[tuple[str, str]]:
        tools = self.form.decisions.tools
        tool_names = sorted(tools)[:MAX_LISTED_TOOLS]
        return [
            (tool, summarize_value(tools[tool].get("description") or {}, 90)) for tool in tool_names
        ]

    @property
    def has_unlisted_tools(self) -> bool:
        is_declared = self.version is not None and self.version.declares_all_tools
        return not is_declared or len(self.form.decisions.tools) > MAX_LISTED_TOOLS

    @cached_property
    def suggestions(self) -> dict[str, list[str]]:
        return collect_value_suggestions(self.form.decisions.calls)


def _group_by_list(rows: Iterable[TemplateRow]) -> list[tuple[str, list[TemplateRow]]]:
    """Folded rows belong to no list, and have an empty title."""
    return [(title, list(group)) for title, group in groupby(rows, lambda row: row.get("list", ""))]

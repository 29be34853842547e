"""The template context of a conversation's page, for one caller."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlencode
from uuid import UUID

from django.urls import reverse

from corrections.groups.eligibility import filter_applicable_groups, get_eligible_groups
from corrections.groups.models import CorrectorGroup
from corrections.records.editor.context import EditorContext, get_live_corrections
from corrections.records.editor.screen import ReviewScreen
from corrections.records.models import Correction
from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.runs.models import Run, RunContent


@dataclass
class SharedFields:
    """The fields of the side panel, which apply to every marked run."""

    why: str = ""
    group_id: str = ""
    errors: dict[str, str] = field(default_factory=dict)


@dataclass
class ConversationScreen(ReviewScreen[EditorContext]):
    conversation_id: UUID
    # The page's runs in order, each with the content that is shown, which is None if it was erased.
    contents: list[tuple[Run, RunContent | None]]
    # The index in the conversation of the page's first run, and of the next page's, if any.
    start: int = 0
    next_start: int | None = None
    form: SharedFields = field(default_factory=SharedFields)
    is_conversation = has_turn_controls = True

    def _get_url(self, route_name: str) -> str:
        query = {"project": self.run.project_id} | ({"start": self.start} if self.start else {})
        return f"{reverse(route_name, args=[self.conversation_id])}?{urlencode(query)}"

    @property
    def url(self) -> str:
        return self._get_url("conversation")

    @property
    def next_url(self) -> str:
        return self._get_url("conversation-next")

    @property
    def stay_url(self) -> str:
        return f"{self.next_url}&stay"

    @property
    def state_url(self) -> str:
        return self._get_url("conversation-state")

    @cached_property
    def all_editors(self) -> list[EditorContext]:
        """One for each of `contents`. They share their queries."""
        corrections_by_run = defaultdict(list)
        for correction in self.corrections:
            corrections_by_run[correction.run_id].append(correction)
        editors: list[EditorContext] = []
        first_by_version: dict[tuple[str, ...], EditorContext] = {}
        for run, content in self.contents:
            editor = EditorContext(self.caller, run, content, run_prefix=get_run_prefix(run))
            subject = content or run
            key = subject.subject_kind, subject.subject_id, subject.subject_version
            editor.version = first_by_version.setdefault(key, editor).version
            editor.corrections, editor.groups = corrections_by_run[run.id], self.groups
            editors.append(editor)
        return editors

    @cached_property
    def corrections(self) -> list[Correction]:
        return get_live_corrections(run__in=[run for run, _ in self.contents])

    @property
    def right_run_counts(self) -> list[tuple[str, int]]:
        """By author, the listed corrections with nothing wrong, which are shown as one line."""
        rows = self.correction_rows
        return Counter(row.author for row in rows if row.correction.is_marked_right).most_common()

    @cached_property
    def groups(self) -> list[CorrectorGroup]:
        """The groups that apply to every run."""
        groups = list(get_eligible_groups(self.caller, self.run.project_id))
        for run, content in self.contents:
            groups = filter_applicable_groups(groups, content or run)
        return groups

    @property
    def group_id(self) -> str:
        return self.form.group_id

    @property
    def denial_reason(self) -> str:
        return "" if self.editors else self.all_editors[0].denial_reason

    @property
    def is_content_replaced(self) -> bool:
        return any(editor.is_content_replaced for editor in self.editors)

    def add_error(self, editor: EditorContext, error: ApplicationError) -> None:
        editor.form.add_error(error)
        self.form.errors |= editor.form.errors


def get_run_prefix(run: Run) -> str:
    return f"r{run.row}-"

"""Erasure of instructions that a model derived from an erased run."""

from uuid import UUID

from django.db.models import Q

from corrections.improve.models import ImproveCase, ImproveRun, SuggestedChange
from corrections.improve.selectors import get_described_version
from corrections.improve.services.improve_runs import finish_improve_run
from corrections.improve.services.suggestions import close_suggestion
from corrections.records.services.erasure import get_erased_corrections
from corrections.test_set.models import UNFINISHED_STATUSES
from kindgi_console.runs.models import Run

ERASED_REASON = "A run that it had read was erased."


def erase_derived_instructions(project_id: UUID, run_ids: list[UUID], for_privacy: bool) -> None:
    corrections = get_erased_corrections(run_ids, for_privacy=for_privacy)
    cases = ImproveCase.objects.filter(correction__in=corrections)
    project_runs = ImproveRun.objects.filter(project_id=project_id)
    by_prompt = Q(row__in=_find_runs_with_erased_prompt(project_id, run_ids) if for_privacy else [])
    replayed = project_runs.filter(by_prompt | Q(row__in=cases.values("improve_run")))
    for run in replayed.filter(status__in=UNFINISHED_STATUSES):
        finish_improve_run(run, "cancelled", ERASED_REASON)
    if not for_privacy:
        return
    # A model's error may quote what it was sent.
    replayed.filter(status="failed").update(reason=ERASED_REASON)
    searched = Q(row__in=cases.filter(set_aside=False).values("improve_run"))
    for suggestion in SuggestedChange.objects.filter(
        improve_run__in=project_runs.filter(by_prompt | searched)
    ):
        _erase_suggestion(suggestion)


def _find_runs_with_erased_prompt(project_id: UUID, run_ids: list[UUID]) -> list[int]:
    """Improve runs whose version's instructions were known only from these runs."""
    rows: list[int] = []
    erased = Run.objects.filter(id__in=run_ids, subject_kind="agent")
    for name, version in set(erased.values_list("subject_id", "subject_version")):
        runs = list(
            ImproveRun.objects.filter(project_id=project_id, agent__name=name, version=version)
        )
        if runs and not get_described_version(runs[0].agent, version).known_instructions:
            rows += [run.row for run in runs]
    return rows


def _erase_suggestion(suggestion: SuggestedChange) -> None:
    """A version that was released keeps its instructions, since an app may be running on them."""
    suggestion.base_instructions, suggestion.erased = "", True
    suggestion.save(update_fields=["base_instructions", "erased"])
    if suggestion.status == "open":
        close_suggestion(suggestion, "withdrawn", "The suggested change was withdrawn by an erase.")
    if suggestion.status == "withdrawn":
        version = suggestion.version
        version.instructions, version.seen_tools = "", {}
        version.save(update_fields=["instructions", "seen_tools"])
    for derived_suggestion in SuggestedChange.objects.filter(
        agent=suggestion.agent_id, improve_run__version=suggestion.version.version, erased=False
    ):
        _erase_suggestion(derived_suggestion)

"""Queue updates for finished, corrected and erased runs, in the caller's transaction."""

from collections.abc import Collection, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Exists, QuerySet

from corrections.records.models import Correction
from expert_queue.matching import RunMatcher
from expert_queue.models import OPEN, Item, ReviewAssignment, RuleVersion, Unit
from expert_queue.selectors.rules import get_live_rules
from expert_queue.services.conversations import enqueue_conversations, register_arrived_runs
from expert_queue.services.enqueue import enqueue_runs
from expert_queue.services.item_states import recompute_item_states
from expert_queue.services.moved_runs import detach_moved_runs
from expert_queue.services.skipped_runs import subtract_skipped_runs
from kindgi_console.access.models import Project
from kindgi_console.core.prepared_queries import prepared_query
from kindgi_console.runs.models import Run


def _get_enabled_rules(project_id: UUID, **lookups: Any) -> list[RuleVersion]:
    enabled = get_live_rules(project_id).filter(enabled=True, **lookups)
    return list(enabled.select_related("group").defer("instructions"))


@prepared_query
def _query_item_rows(
    *, project: UUID, runs: list[int], conversations: list[UUID]
) -> QuerySet[Item, tuple[int]]:
    of_conversations = Item.objects.filter(project_id=project, conversation_id__in=conversations)
    of_runs = Item.objects.filter(pk__in=runs)
    return of_runs.values_list("pk").union(of_conversations.values_list("pk"))


def _get_item_rows(project_id: UUID, runs: Sequence[Run]) -> list[int]:
    rows = _query_item_rows(
        project=project_id,
        runs=[run.row for run in runs],
        conversations=[run.effective_conversation_id for run in runs],
    )
    return [row for (row,) in rows]


@prepared_query
def _query_queue_usage(*, project: UUID, runs: list[int]) -> QuerySet[Any, tuple[bool, bool]]:
    """Whether one of `runs` has an item, and whether the project ever had a conversation rule."""
    versions = RuleVersion.objects.filter(rule__project_id=project, unit=Unit.CONVERSATION)
    return Project.objects.filter(pk=project).values_list(
        Exists(Item.objects.filter(pk__in=runs)), Exists(versions)
    )


def enqueue_finished_runs(project_id: UUID, runs: list[Run], updated_runs: Sequence[Run]) -> None:
    updated_rows = {run.row for run in updated_runs}
    resent_runs = []
    if updated_rows:
        [(has_items, uses_conversations)] = _query_queue_usage(
            project=project_id, runs=list(updated_rows)
        )
        if uses_conversations:
            detach_moved_runs(project_id, updated_rows)
            recompute_item_states(project_id, _get_item_rows(project_id, updated_runs))
            # A completed run that is sent again may have more turns, or another conversation.
            resent_runs = [run for run in updated_runs if run.status == "completed"]
        elif has_items:
            recompute_item_states(project_id, updated_rows)
    if (runs or resent_runs) and (rules := _get_enabled_rules(project_id)):
        run_rules, conversation_rules = _split_by_unit(rules)
        _apply_rules(project_id, run_rules, RunMatcher(runs), updated_rows)
        if conversation_rules:
            matcher = RunMatcher(runs + resent_runs)
            for rule in conversation_rules:
                if matched := matcher.select_runs(rule.rule.id, rule.when, rule.sample, rule.unit):
                    register_arrived_runs(rule, matched)


def _split_by_unit(rules: list[RuleVersion]) -> tuple[list[RuleVersion], list[RuleVersion]]:
    """Return the run rules and the conversation rules."""
    return [r for r in rules if r.unit == Unit.RUN], [r for r in rules if r.unit != Unit.RUN]


def _apply_rules(
    project_id: UUID, rules: list[RuleVersion], matcher: RunMatcher, known_rows: Collection[int]
) -> None:
    """`known_rows` are the runs that a rule may have checked before."""
    matches = []
    for version in rules:
        if runs := matcher.select_runs(version.rule.id, version.when, version.sample):
            matches.append((version, runs))
            if known_runs := [run for run in runs if run.row in known_rows]:
                subtract_skipped_runs(project_id, version.rule_id, known_runs)
    if matches:
        enqueue_runs(project_id, matches, capped=True)


def update_queue_for_corrections(corrections: Sequence[Correction]) -> None:
    """`corrections` are new, and have one project and one author."""
    project_id, author = corrections[0].project_id, corrections[0].made_by
    if rows := _get_item_rows(project_id, [correction.run for correction in corrections]):
        states = recompute_item_states(project_id, rows, by=author)
        open_rows = [row for row in rows if states[row] == OPEN]
        if open_rows and not corrections[0].participant_id:
            holds = ReviewAssignment.objects.filter(item__in=open_rows, actor_id=author)
            holds.update(held_until=None)
    for correction in corrections:
        if correction.from_end_user and not correction.is_marked_right:
            _apply_end_user_rules(project_id, correction.run)


def _apply_end_user_rules(project_id: UUID, run: Run) -> None:
    if rules := _get_enabled_rules(project_id, awaits_end_user=True):
        run_rules, conversation_rules = _split_by_unit(rules)
        _apply_rules(project_id, run_rules, RunMatcher([run], {run.id}), {run.row})
        for version in conversation_rules:
            enqueue_conversations(version, [run.effective_conversation_id])


def _recompute_items_of_runs(project_id: UUID, run_ids: list[UUID]) -> list[int]:
    runs = Run.objects.filter(id__in=run_ids).only("id", "conversation_id")
    return list(recompute_item_states(project_id, _get_item_rows(project_id, list(runs))))


def update_queue_for_removed_correction(correction: Correction) -> None:
    _recompute_items_of_runs(correction.project_id, [correction.run_id])


def close_erased_items(project_id: UUID, run_ids: list[UUID], for_privacy: bool) -> None:
    """A conversation's item closes with its last run, but its `reason` may quote any of them."""
    rows = _recompute_items_of_runs(project_id, run_ids)
    if for_privacy:
        Item.objects.filter(pk__in=rows).update(reason="")

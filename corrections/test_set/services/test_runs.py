"""Test run creation, case freezing and cancellation."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import batched
from typing import Any
from uuid import UUID

from django.db import Error as DatabaseError

from corrections.agreement.selectors.disagreements import get_ungraded_parts
from corrections.groups.eligibility import filter_applicable_groups, get_project_groups
from corrections.records.models import Correction
from corrections.test_set.entries import get_entry_turns
from corrections.test_set.llm_client import is_llm_configured
from corrections.test_set.models import (
    UNFINISHED_STATUSES,
    WRITE_BATCH_SIZE,
    FrozenCase,
    GroupWeights,
    Retirement,
    Status,
    TestRun,
)
from corrections.test_set.schemas import Options
from corrections.test_set.selectors.cases import TestSet
from corrections.test_set.selectors.test_runs import get_test_run, require_status
from kindgi_console.access.caller import Caller
from kindgi_console.core import clock, jobs
from kindgi_console.core.exceptions import ApplicationError, invalid_input_error
from kindgi_console.core.transactions import on_rollback, separate_transactions, write_transaction
from kindgi_console.runs.models import Agent
from kindgi_console.runs.selectors.agents import get_annotated_versions
from kindgi_console.runs.selectors.tool_effects import get_tool_effects
from kindgi_console.runs.services.agents import mark_version_tried

TEST_RUN_JOB = "test-set.work"
FREEZE_FAILED_ERROR = (
    "The server stopped or failed while it prepared the cases. Start a new test run."
)


def start_test_run(
    *,
    caller: Caller,
    test_set: TestSet,
    version: str,
    options: Options,
    selected_cases: Sequence[Correction] = (),
) -> TestRun:
    """A version that is new to the agent is registered, so that it can then be pinned.

    With `selected_cases`, the test run is partial and has only those.
    """
    caller.require("publish", test_set.project_id)
    test_run = TestRun(
        project_id=test_set.project_id,
        subject_kind=test_set.kind,
        subject_id=test_set.subject_id,
        subject_version=version,
        runner=options.runner,
        repetitions=options.repetitions,
        k=options.k,
        started_by=caller.actor_id,
        is_partial=bool(selected_cases),
    )
    test_run.group_weights = options.group_weights or get_default_group_weights(test_run)
    if test_set.kind == "agent":
        test_run.tool_effects = get_tool_effects(test_set.project_id, test_set.subject_id)
    rows = _get_rows_to_freeze(test_run, selected_cases)
    with separate_transactions():
        with write_transaction(test_run.project_id):
            if test_set.kind == "agent":
                mark_version_tried(test_set.project_id, test_set.subject_id, version)
            test_run.save()
        try:
            for batch in batched(rows, WRITE_BATCH_SIZE, strict=False):
                _freeze_cases(test_run, batch)
        except Exception:
            # If this fails too, or the process is killed, `expire_test_runs` fails it.
            with suppress(DatabaseError):
                abort_test_run(test_run, Status.FAILED, FREEZE_FAILED_ERROR)
            raise
    # Of two requests with one Idempotency-Key, the second is rolled back from here on.
    on_rollback(partial(_delete_pending_test_run, test_run))
    with write_transaction(test_run.project_id):
        TestRun.objects.filter(pk=test_run.pk, status=Status.PENDING).update(
            status=Status.RUNNING,
            case_count=test_run.cases.count(),
            extra_entry_count=count_extra_entries(test_run),
        )
        test_run.refresh_from_db()
        # For an external runner too: a concurrent erasure may have filled every result.
        jobs.enqueue_job(TEST_RUN_JOB, merge=True, row=test_run.row)
    return test_run


def count_extra_entries(test_run: TestRun) -> int:
    turn_lists = test_run.cases.filter(turns__isnull=False).values_list("turns", flat=True)
    return sum(len(turns) - 1 for turns in turn_lists if turns)


def _delete_pending_test_run(test_run: TestRun) -> None:
    with write_transaction(test_run.project_id):
        TestRun.objects.filter(pk=test_run.pk, status=Status.PENDING).delete()


def get_default_group_weights(test_run: TestRun) -> str:
    groups = filter_applicable_groups(get_project_groups(test_run.project_id), test_run)
    has_expert_group = any(group.assertable_by for group in groups)
    return GroupWeights.EXPERTS_ONLY if has_expert_group else GroupWeights.AS_RECORDED


def _get_rows_to_freeze(test_run: TestRun, selected_cases: Sequence[Correction]) -> list[int]:
    cases = TestSet.from_subject(test_run).get_active_cases()
    scope_name = test_run.subject_kind
    if selected_cases:
        cases = cases.filter(pk__in=[case.pk for case in selected_cases])
    if test_run.runner == TestRun.Runner.SERVER:
        get_replayable_version(test_run)
    elif test_run.runner == TestRun.Runner.RECORDED:
        if test_run.repetitions > 1:
            raise invalid_input_error("repetitions", "A recorded run happened only once.")
        cases, scope_name = cases.filter(subject_version=test_run.subject_version), "version"
    if rows := list(cases.order_by("row").values_list("row", flat=True)):
        return rows
    raise ApplicationError(
        409, "test-set-empty", f"There are no cases yet. Correct one of this {scope_name}'s runs."
    )


def get_replayable_version(test_run: TestRun) -> Any:
    """Return the row of `get_annotated_versions()`, or raise 409 if it can't be replayed."""
    agent = TestSet.from_subject(test_run).get_agent()
    versions = get_annotated_versions().filter(agent=agent, version=test_run.subject_version)
    version: Any = versions.first()
    if test_run.subject_kind != "agent":
        message = "The server can't run a flow. Use the external runner."
    elif not is_llm_configured():
        message = "The server has no model. Set KINDGI_MODEL_URL and KINDGI_MODEL, and restart it."
    elif not (version and version.known_instructions):
        message = "This version's instructions are not known. Register it with them and its tools."
    elif not (version.declared_tools and version.known_tools) and has_tool_calls(version.agent):
        message = "This agent calls tools, but this version declares none. Register it with them."
    else:
        return version
    raise ApplicationError(409, "server-runner-not-ready", message)


def has_tool_calls(agent: Agent) -> bool:
    return agent.versions.exclude(seen_tools={}).exists()


def _freeze_cases(test_run: TestRun, rows: Sequence[int]) -> None:
    corrections = Correction.objects.filter(row__in=rows).select_related("group").order_by("row")
    cases = build_frozen_cases(test_run, list(corrections))
    with write_transaction(test_run.project_id):
        retired = set(Retirement.objects.filter(pk__in=rows).values_list("pk", flat=True))
        FrozenCase.objects.bulk_create(case for case in cases if case.correction_id not in retired)


def build_frozen_cases(test_run: TestRun, corrections: Sequence[Correction]) -> list[FrozenCase]:
    """Return unsaved snapshots of `corrections`."""
    ungraded = get_ungraded_parts(corrections)
    return [
        FrozenCase(
            test_run=test_run,
            correction=correction,
            created_at=correction.created_at,
            status=correction.status,
            fixed_in=(correction.fixed_in or {}).get("version", ""),
            weight=_get_case_weight(correction, test_run.group_weights),
            ungraded=ungraded.get(correction.id) or None,
            turns=turns if any(turns) else None,
        )
        for correction in corrections
        for turns in [get_entry_turns(correction, ungraded.get(correction.id, {}))]
    ]


def _get_case_weight(correction: Correction, group_weights: str) -> float:
    if group_weights == GroupWeights.EXPERTS_ONLY and not correction.expert:
        return 0
    return correction.group.weight if correction.group else 1


def cancel_test_run(*, caller: Caller, test_run_id: UUID | str) -> TestRun:
    test_run = get_test_run(caller, test_run_id, "publish")
    abort_test_run(test_run, Status.CANCELLED)
    require_status(test_run, Status.RUNNING, Status.CANCELLED)
    return test_run


def abort_test_run(test_run: TestRun, status: str, error: str = "") -> None:
    """End an unfinished test run. Its results are kept but never transition a correction."""
    with write_transaction(test_run.project_id):
        TestRun.objects.filter(pk=test_run.pk, status__in=UNFINISHED_STATUSES).update(
            status=status, error=error, completed_at=clock.now()
        )
        test_run.refresh_from_db()

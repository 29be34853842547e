"""Job handlers that replay cases, judge results and expire test runs.

A job processes one batch and requeues itself, so test runs interleave. Each result is stored on
arrival, so a restart loses only the calls in flight.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from datetime import timedelta
from functools import partial

from corrections.test_set.entries import CaseEntry
from corrections.test_set.grades import Rulings
from corrections.test_set.judge import judge_parts
from corrections.test_set.llm_client import LLMClient, is_llm_configured
from corrections.test_set.models import WRITE_BATCH_SIZE, FrozenCase, Result, Status, TestRun
from corrections.test_set.replay import build_replay_result
from corrections.test_set.selectors.test_runs import (
    compute_grade,
    get_cases_with_content,
    get_stored_result_keys,
    load_histories,
    load_result_graders,
    load_result_transcript,
)
from corrections.test_set.services.results import (
    complete_test_run_if_done,
    record_results,
    save_rulings,
)
from corrections.test_set.services.test_runs import (
    FREEZE_FAILED_ERROR,
    TEST_RUN_JOB,
    abort_test_run,
    get_replayable_version,
)
from kindgi_console.core import clock, jobs, jsonvalue
from kindgi_console.core.exceptions import ApplicationError
from kindgi_console.core.transactions import write_transaction

MODEL_JOB = "test-set.model"
BATCH_SIZE, THREAD_COUNT = 20, 4
CHECK_PENDING_JOB = "test-set.check-pending"
EXPIRY_INTERVAL = timedelta(seconds=20)
# Longer than a freeze waits for SQLite's write lock.
FREEZE_TIMEOUT = timedelta(seconds=40)
EXTERNAL_RUNNER_TIMEOUT = timedelta(days=7)


def process_test_run(row: int) -> None:
    """Process one batch without the model. Model calls go to `MODEL_JOB`, on its own thread."""
    if not (test_run := TestRun.objects.filter(row=row, status=Status.RUNNING).first()):
        return
    if test_run.runner == TestRun.Runner.SERVER or test_run.to_judge.exists():
        with write_transaction(test_run.project_id):
            jobs.enqueue_job(MODEL_JOB, merge=True, row=row)
        return
    if test_run.runner == TestRun.Runner.RECORDED:
        cases = _get_pending_cases(test_run, WRITE_BATCH_SIZE)
        results = [_build_recorded_result(c, turn) for c in cases for turn in c.entry_turns]
        record_results(test_run, results)
    _complete_or_requeue(test_run)


def _build_recorded_result(case: FrozenCase, turn: int) -> Result:
    output_json = case.correction.content.output_json
    if turn:
        output_json = jsonvalue.dumps(CaseEntry(case.correction, turn).recorded.output)
    return Result(case_id=case.pk, turn=turn, repetition=1, output_json=output_json)


def process_model_batch(row: int) -> None:
    if not (test_run := TestRun.objects.filter(row=row, status=Status.RUNNING).first()):
        return
    if to_judge := list(test_run.to_judge.order_by("pk")[:BATCH_SIZE]):
        _judge_results(test_run, to_judge)
    elif test_run.runner == TestRun.Runner.SERVER:
        _replay_cases(test_run)
    _complete_or_requeue(test_run)


def _complete_or_requeue(test_run: TestRun) -> None:
    with write_transaction(test_run.project_id):
        test_run.refresh_from_db()
        complete_test_run_if_done(test_run)
        has_more_work = test_run.runner != TestRun.Runner.EXTERNAL or test_run.to_judge.exists()
        if test_run.status == Status.RUNNING and has_more_work:
            jobs.enqueue_job(TEST_RUN_JOB, merge=True, row=test_run.row)


def fail_test_run(row: int) -> None:
    if test_run := TestRun.objects.filter(row=row).first():
        abort_test_run(test_run, Status.FAILED, "It kept failing. The server's log says why.")


def _get_pending_cases(test_run: TestRun, limit: int) -> list[FrozenCase]:
    cases = get_cases_with_content().filter(test_run=test_run, outcome="")
    return list(cases.order_by("created_at", "pk")[:limit])


def _replay_cases(test_run: TestRun) -> None:
    try:
        version = get_replayable_version(test_run)
    except ApplicationError as exception:
        abort_test_run(test_run, Status.FAILED, exception.message)
        return

    def replay_entry(case: FrozenCase, turn: int, repetition: int, client: LLMClient) -> Result:
        entry = CaseEntry(case.correction, turn, histories[case.correction_id])
        result = build_replay_result(client, version.known_instructions, version.known_tools, entry)
        result.case_id, result.repetition = case.pk, repetition
        return result

    cases = _get_pending_cases(test_run, max(BATCH_SIZE // test_run.repetitions, 1))
    histories, stored_keys = load_histories(cases), get_stored_result_keys([c.pk for c in cases])
    tasks = [
        partial(replay_entry, case, turn, repetition)
        for case in cases
        for turn in case.entry_turns
        for repetition in range(1, test_run.repetitions + 1)
        if (case.pk, turn, repetition) not in stored_keys
    ]
    for finished in _run_model_tasks(test_run, tasks[:BATCH_SIZE]):
        record_results(test_run, [finished])


def _judge_results(test_run: TestRun, results: list[Result]) -> None:
    graders = load_result_graders(test_run, results, for_judge=True)

    def judge_result(result: Result, client: LLMClient) -> tuple[Result, Rulings]:
        grader = graders[result.entry_key]
        grade = compute_grade(grader, result)
        parts = grade.unruled_parts if grade and is_llm_configured() else []
        return result, judge_parts(client, grader, load_result_transcript(grader, result), parts)

    tasks = [partial(judge_result, result) for result in results]
    for result, rulings in _run_model_tasks(test_run, tasks):
        with write_transaction(test_run.project_id):
            test_run.refresh_from_db()
            result.refresh_from_db()
            # A person may have marked it meanwhile, or it may have been erased.
            if test_run.status == Status.RUNNING and result.judge_for_id:
                save_rulings(test_run, result, rulings)


def _run_model_tasks[T](
    test_run: TestRun, tasks: Sequence[Callable[[LLMClient], T]]
) -> Iterator[T]:
    """Yield task results as they complete, while `test_run` is running. Tasks run no query."""
    running = TestRun.objects.filter(pk=test_run.pk, status=Status.RUNNING)
    with LLMClient() as client, ThreadPoolExecutor(THREAD_COUNT, "model") as pool:
        pending = {pool.submit(task, client) for task in tasks}
        try:
            while pending and running.exists():
                finished, pending = wait(pending, 0.5, FIRST_COMPLETED)
                yield from (future.result() for future in finished)
        finally:
            client.stop()


def expire_test_runs() -> None:
    for test_run in TestRun.objects.filter(status=Status.PENDING):
        progress = {"row": test_run.row, "case_count": test_run.cases.count()}
        with write_transaction("jobs"):
            jobs.enqueue_job(CHECK_PENDING_JOB, delay=FREEZE_TIMEOUT, merge=True, **progress)
    cutoff = clock.now() - EXTERNAL_RUNNER_TIMEOUT
    for test_run in TestRun.objects.filter(
        status=Status.RUNNING, runner="external", created_at__lt=cutoff
    ):
        error = f"Its runner did not post every result within {EXTERNAL_RUNNER_TIMEOUT.days} days."
        abort_test_run(test_run, Status.FAILED, error)


def fail_stalled_test_run(row: int, case_count: int) -> None:
    """`case_count` is the number of cases that were frozen `FREEZE_TIMEOUT` ago."""
    pending = TestRun.objects.filter(row=row, status=Status.PENDING)
    if test_run := pending.first():
        with write_transaction(test_run.project_id):
            if pending.exists() and test_run.cases.count() == case_count:
                abort_test_run(test_run, Status.FAILED, FREEZE_FAILED_ERROR)

"""Transaction scope, job threads, and test runs that a failure or a kill interrupts."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection

from corrections.test_set import models
from corrections.test_set.services import external_results, test_runs
from corrections.test_set.services.test_runs import _freeze_cases
from kindgi_console.core import jobs
from tests.support.actors import assert_error, assert_ok
from tests.support.agent_testing import GOOD, build_result

KEY = {"Idempotency-Key": "once"}


class Killed(BaseException):
    """Skips `except Exception`, as a SIGKILL does."""


@pytest.fixture
def cases(transactional_db, agent_tests, monkeypatch):
    for module in (external_results, test_runs):
        monkeypatch.setattr(module, "WRITE_BATCH_SIZE", 1)
    return [agent_tests.correct() for _ in range(3)]


def record_transaction_state(monkeypatch, module, name):
    """Return a list that gets, at each call of the function, whether a transaction is open."""
    states, function = [], getattr(module, name)

    def record_state(*arguments):
        states.append(connection.in_atomic_block)
        return function(*arguments)

    monkeypatch.setattr(module, name, record_state)
    return states


def start_with_key(agent_tests):
    body = {"agentRef": {"agentId": agent_tests.agent, "version": "2"}}
    path = f"/v1/test-sets/agent.{agent_tests.agent}.{agent_tests.project.id}/runs"
    return agent_tests.admin.post(path, body, headers=KEY)


def test_results_commit_in_batches_with_an_idempotency_key(agent_tests, cases, monkeypatch):
    path = f"/v1/test-runs/{agent_tests.start()}/results"
    states = record_transaction_state(monkeypatch, external_results, "record_results")
    body = {"results": [{"caseId": case, **GOOD} for case in cases]}
    assert assert_ok(agent_tests.admin.post(path, body, headers=KEY)) == {
        "received": 3,
        "missing": 0,
    }
    assert states == [False] * 3
    assert agent_tests.admin.post(path, body, headers=KEY)["X-Idempotent-Replay"]


def test_cases_are_frozen_in_batches_with_an_idempotency_key(agent_tests, cases, monkeypatch):
    states = record_transaction_state(monkeypatch, test_runs, "_freeze_cases")
    assert assert_ok(start_with_key(agent_tests), 201) == assert_ok(
        start_with_key(agent_tests), 201
    )
    assert states == [False] * 3


def test_concurrent_starts_with_one_key_leave_one_test_run(agent_tests, cases, monkeypatch):
    freeze, responses = _freeze_cases, []

    def start_duplicate():
        responses.append(start_with_key(agent_tests))
        connection.close()

    def freeze_after_duplicate(*arguments):
        monkeypatch.setattr(test_runs, "_freeze_cases", freeze)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(start_duplicate).result()
        freeze(*arguments)

    monkeypatch.setattr(test_runs, "_freeze_cases", freeze_after_duplicate)
    assert assert_ok(start_with_key(agent_tests), 201) == assert_ok(responses[0], 201)
    assert models.TestRun.objects.get().status == "running"


def interrupt_freeze(monkeypatch, error):
    def raise_error(*_):
        raise error

    monkeypatch.setattr(test_runs, "_freeze_cases", raise_error)


def test_error_while_freezing_fails_the_test_run(agent_tests, cases, monkeypatch):
    interrupt_freeze(monkeypatch, OperationalError())
    assert agent_tests.request_start().status_code == 503
    assert models.TestRun.objects.get().status == "failed"


def test_kill_while_freezing_fails_the_test_run_once_it_stalls(
    agent_tests, cases, advance_clock, monkeypatch
):
    freeze = _freeze_cases
    interrupt_freeze(monkeypatch, Killed())
    with pytest.raises(Killed):
        agent_tests.start()
    test_run = models.TestRun.objects.get()
    advance_clock(seconds=1)
    freeze(test_run, [test_runs.Correction.objects.first().row])
    advance_clock(seconds=41)
    assert agent_tests.get_test_run(test_run.id)["status"] == "pending"
    advance_clock(seconds=41)
    assert agent_tests.get_test_run(test_run.id)["status"] == "failed"


def test_abandoned_external_test_run_fails_after_a_week(agent_tests, advance_clock):
    agent_tests.correct()
    test_run = agent_tests.start()
    advance_clock(days=6)
    assert agent_tests.get_test_run(test_run)["status"] == "running"
    advance_clock(days=2)
    assert agent_tests.get_test_run(test_run)["status"] == "failed"


def test_model_calls_share_no_thread_with_other_jobs(agent_tests, model):
    agent_tests.correct()
    test_run = agent_tests.start(runner="recorded", version="1.0.0")
    models.TestRun.objects.update(runner="server")
    lane = jobs._job_definitions["test-set.model"].worker_name
    other_kinds = [name for name, kind in jobs._job_definitions.items() if kind.worker_name != lane]
    assert len(other_kinds) == len(jobs._job_definitions) - 1
    while job := jobs._claim_job(other_kinds):
        jobs._run_job(job)
    assert agent_tests.get_test_run(test_run)["status"] == "running" and not model.requests
    jobs.run_due_jobs()
    assert agent_tests.get_test_run(test_run)["status"] != "running"


def test_credentials_in_posted_results_are_masked(agent_tests):
    secret = "Authorization: Bearer abcdefghijklmnopqrstuvwxyz012345"
    first, second = agent_tests.correct(), agent_tests.correct()
    agent_tests.run_test_set(
        {
            first: build_result(("fetch", {"header": secret}), answer=secret),
            second: {"error": secret},
        }
    )
    stored = str(list(models.Result.objects.values()))
    assert "[masked]" in stored and "abcdefghijklmnop" not in stored


def test_values_inside_posted_strings_count_towards_the_limit(agent_tests):
    case, arguments = agent_tests.correct(), f'{{"a":[{"0," * 600_000}0]}}'
    response = agent_tests.post(
        agent_tests.start(), {case: build_result(("a", arguments), ("b", arguments))}
    )
    assert "1,000,000" in assert_error(response, 400, "bad-input")["message"]

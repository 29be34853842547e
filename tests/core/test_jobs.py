import os
import subprocess
import sys
import time
from datetime import timedelta

import pytest
from django.db import connection

from kindgi_console.core import jobs
from kindgi_console.core.models import Job
from kindgi_console.core.transactions import write_transaction
from tests.support.dependencies import ROOT

DAY = timedelta(days=1)


@pytest.fixture(autouse=True)
def job_calls(db, monkeypatch):
    """The arguments of each job that ran in this process."""
    seen = []
    monkeypatch.setattr(jobs, "_job_definitions", {})
    for kind in ("test.short", "test.long"):
        jobs.register_handler(kind, lambda **arguments: seen.append(arguments))
    return seen


def test_a_job_runs_once_with_its_arguments(job_calls):
    jobs.enqueue_job("test.short", order=2**70)
    jobs.run_due_jobs()
    jobs.run_due_jobs(within=DAY)
    assert job_calls == [{"order": 2**70}]
    assert not Job.objects.exists()


def test_a_job_goes_with_a_transaction_that_rolls_back(job_calls):
    with pytest.raises(ZeroDivisionError), write_transaction():
        jobs.enqueue_job("test.short")
        raise ZeroDivisionError
    jobs.run_due_jobs()
    assert job_calls == []


def test_a_delayed_job_waits(job_calls):
    jobs.enqueue_job("test.short", delay=timedelta(minutes=1))
    jobs.run_due_jobs()
    assert job_calls == []
    jobs.run_due_jobs(within=DAY)
    assert job_calls == [{}]


def test_equal_jobs_merge_while_they_wait(job_calls):
    for name in "aab":
        jobs.enqueue_job("test.short", merge=True, name=name)
    jobs.run_due_jobs()
    assert job_calls == [{"name": "a"}, {"name": "b"}]


def test_a_job_asked_for_while_its_twin_runs_is_not_lost(job_calls):
    def handler():
        job_calls.append("once")
        if len(job_calls) == 1:
            jobs.enqueue_job("test.again", merge=True)

    jobs.register_handler("test.again", handler)
    jobs.enqueue_job("test.again", merge=True)
    jobs.run_due_jobs()
    assert len(job_calls) == 2


def test_a_failing_job_is_retried_later_and_then_given_up(job_calls):
    jobs.register_handler(
        "test.bad", lambda n: 1 / n, attempts=3, on_failure=lambda n: job_calls.append(n)
    )
    jobs.enqueue_job("test.bad", n=0)
    for _ in range(3):
        with pytest.raises(ZeroDivisionError):
            jobs.run_due_jobs(within=DAY)
        assert job_calls == []
        if Job.objects.get().attempts < 3:
            jobs.run_due_jobs()  # It is not due yet, or this would raise.
    jobs.run_due_jobs()
    assert job_calls == [0]
    assert not Job.objects.exists()


def test_a_recurring_job_keeps_its_interval_and_outlives_failures():
    jobs.register_handler("test.bad", lambda: 1 / 0, interval=timedelta(hours=1), attempts=1)
    for _ in range(3):
        with pytest.raises(ZeroDivisionError):
            jobs.run_due_jobs(within=DAY)
        jobs.run_due_jobs()
    assert Job.objects.count() == 1


class Servers:
    def __init__(self, log):
        self.log, self.processes = log, []
        log.touch()

    def start(self):
        env = os.environ | {"KINDGI_TEST_SERVER": str(connection.settings_dict["NAME"])}
        command = [sys.executable, "-m", "tests.core.job_worker", self.log]
        self.processes.append(subprocess.Popen(command, env=env, cwd=ROOT))
        return self.processes[-1]

    def starts(self, name, at_least=1):
        """The process of each start of a job, once there are enough."""
        for _ in range(1200):
            lines = [line.split() for line in self.log.read_text().splitlines()]
            found = [int(pid) for noted, pid in lines if noted == name]
            if len(found) >= at_least:
                return found
            time.sleep(0.05)
        pytest.fail(f"{name} did not start {at_least} times")


@pytest.fixture
def servers(transactional_db, tmp_path):
    started = Servers(tmp_path / "log")
    yield started
    for process in started.processes:
        process.kill()
        process.wait()


def test_a_job_stays_with_its_server_and_runs_again_when_that_is_killed(servers):
    jobs.enqueue_job("test.long", name="slow", seconds=100)
    first = servers.start()
    assert servers.starts("slow") == [first.pid]

    jobs.enqueue_job("test.short", name="quick")
    assert servers.starts("quick") == [first.pid]

    second = servers.start()
    servers.starts("ready", 2)
    time.sleep(2)  # Longer than a lease.
    assert servers.starts("slow") == [first.pid]
    assert servers.starts("tick") == [first.pid]

    first.kill()
    assert servers.starts("slow", 2) == [first.pid, second.pid]


def test_a_failing_give_up_handler_is_retried(job_calls, advance_clock):
    divisors = [0, 1]
    jobs.register_handler(
        "test.bad",
        lambda: 1 / 0,
        attempts=1,
        on_failure=lambda: job_calls.append(1 / divisors.pop(0)),
    )
    jobs.enqueue_job("test.bad")
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            jobs.run_due_jobs()
    advance_clock(seconds=31)
    assert job_calls == [1] and not Job.objects.exists()

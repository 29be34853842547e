from datetime import timedelta

import pytest

from kindgi_console.core import clock, jobs


@pytest.fixture
def advance_clock(db, monkeypatch):
    """`advance_clock(seconds=31)` advances `clock.now` and runs the jobs that are then due."""

    def advance_time(**duration):
        previous_now = clock.now
        monkeypatch.setattr(clock, "now", lambda: previous_now() + timedelta(**duration))
        jobs.run_due_jobs()

    return advance_time

"""Plans that differ between versions of SQLite, and that only a large store would give away."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from corrections.agreement.counters import MARKED_COUNTER, read_counters

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="These are SQLite's plans")


def get_query_plan_steps(table, action):
    with CaptureQueriesContext(connection) as queries:
        action()
    [query] = queries
    plan = connection.cursor().execute(f"EXPLAIN QUERY PLAN {query['sql']}").fetchall()
    return [step for *_, step in plan if f" {table} " in step]


def test_figures_are_read_by_kind_and_day(project):
    steps = get_query_plan_steps(
        "agreement_figure", lambda: read_counters(project.id, MARKED_COUNTER)
    )
    assert steps and all("kind=? AND day>?" in step for step in steps)

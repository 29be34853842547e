"""Each case's newest conclusive result on the running version decides its status."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from corrections.test_set.models import FrozenCase
from kindgi_console.core import clock, jobs
from kindgi_console.core.models import Job
from kindgi_console.runs.ingest.latest import LATEST_MOVED_JOB
from tests.support.actors import assert_ok
from tests.support.agent_testing import BAD, GOOD, NO_REFUND, build_result
from tests.support.runs import AGENT

CRASH = {"error": "Boom"}


@pytest.fixture
def send_run(make_run):
    return lambda version: make_run(agent=AGENT | {"version": version})


@pytest.fixture
def advance_minutes(monkeypatch):
    def advance_time(minutes):
        now = clock.now() + timedelta(minutes=minutes)
        monkeypatch.setattr(clock, "now", lambda: now)
        jobs.run_due_jobs()

    return advance_time


def test_a_crashed_test_run_hides_no_earlier_result(agent_tests, admin):
    first, second = agent_tests.correct(), agent_tests.correct()
    earlier = agent_tests.run_test_set({first: GOOD, second: GOOD})
    agent_tests.run_test_set({first: CRASH, second: BAD})
    agent_tests.run_test_set({first: CRASH, second: CRASH})
    assert assert_ok(admin.get(f"{agent_tests.agent_path}/pinned/preview", version="1.1.0"))[
        "fixed"
    ] == [first]
    assert agent_tests.pin("1.1.0") == ([first], [])
    assert agent_tests.get_test_run(earlier)["moved"] == {"fixed": 1, "reopened": 0}


def test_a_vacuous_pass_fixes_nothing(agent_tests):
    agent_tests.run_test_set({agent_tests.correct(): GOOD})
    FrozenCase.objects.update(is_vacuous=True)
    assert agent_tests.pin("1.1.0") == ([], [])


def test_test_runs_of_latest_move_cases_without_any_pin(agent_tests, send_run):
    case = agent_tests.correct()
    send_run("1.1.0")
    agent_tests.run_test_set({case: GOOD})
    assert agent_tests.get_correction(case)["fixedIn"]["how"] == "latest"
    agent_tests.run_test_set({case: BAD})
    assert agent_tests.get_correction(case)["reopenedIn"]["how"] == "latest"


def test_a_test_run_moves_only_the_cases_that_it_decided(agent_tests, send_run):
    first, second = agent_tests.correct(), agent_tests.correct()
    agent_tests.run_test_set({first: GOOD, second: GOOD})
    send_run("1.1.0")
    agent_tests.run_test_set({first: GOOD, second: CRASH})
    assert [agent_tests.get_correction(case)["status"] for case in (first, second)] == [
        "fixed",
        "with-owner",
    ]


def test_results_survive_saving_again_with_the_same_checks(agent_tests, make_run):
    run = make_run()
    agent_tests.run_test_set({agent_tests.correct(run): GOOD})
    edited = agent_tests.correct(run, **NO_REFUND | {"why": "Final sale"})
    assert agent_tests.pin("1.1.0") == ([edited], [])


def test_a_mark_on_an_earlier_test_run_does_not_override_a_newer_result(agent_tests, admin):
    case = agent_tests.correct(answer="wrong", why="Rude")
    earlier, newer = (
        agent_tests.run_test_set({case: build_result(answer=text)})
        for text in ("Sorry!", "Go away.")
    )
    agent_tests.pin("1.1.0")
    for test_run, verdict in ((newer, "wrong"), (earlier, "right")):
        assert_ok(
            admin.post(f"/v1/test-runs/{test_run}/marks", {"caseId": case, "verdict": verdict})
        )
    assert agent_tests.get_correction(case)["status"] == "open"


def test_the_preview_lists_what_going_back_reopens_without_a_test_run(agent_tests, admin):
    case = agent_tests.correct()
    agent_tests.run_test_set({case: GOOD})
    agent_tests.pin("1.1.0")
    tab = f"/projects/{agent_tests.project.id}/agents/{agent_tests.agent}?tab=pins"
    page = admin.web.get(f"{tab}&how=unpin").text
    assert "Will reopen" in page and f"/corrections/{case}" in page
    assert assert_ok(admin.post(f"{agent_tests.agent_path}/pinned/unpin", {}))["reopened"] == [case]


def test_a_version_that_was_only_tried_is_listed_apart(agent_tests, admin):
    agent_tests.run_test_set({agent_tests.correct(): GOOD})
    tab = f"/projects/{agent_tests.project.id}/agents/{agent_tests.agent}?tab=pins"
    released, tried = admin.web.get(tab).text.split("Only tried")
    assert "1.1.0" in tried and "1.1.0" not in released
    agent_tests.pin("1.1.0")
    assert "Only tried" not in admin.web.get(tab).text


def test_a_rollback_seen_only_in_runs_reopens_once_the_other_version_stops(
    agent_tests, send_run, advance_minutes
):
    case = agent_tests.correct()
    agent_tests.run_test_set({case: GOOD})
    send_run("1.1.0")
    advance_minutes(11)
    assert agent_tests.get_correction(case)["status"] == "fixed"
    for version in ["1.0.0", "1.1.0"] * 3 + ["1.0.0"]:
        send_run(version)
        advance_minutes(4)
        assert agent_tests.get_correction(case)["status"] == "fixed"
        assert Job.objects.filter(kind=LATEST_MOVED_JOB).count() == 1
    advance_minutes(7)
    reopened_in = agent_tests.get_correction(case)["reopenedIn"]
    assert (reopened_in["how"], reopened_in["version"]) == ("latest", "1.0.0")


def test_runs_of_another_version_reopen_nothing_behind_a_pin(
    agent_tests, send_run, advance_minutes
):
    case = agent_tests.correct()
    agent_tests.run_test_set({case: GOOD})
    send_run("1.1.0")
    agent_tests.pin("1.1.0")
    send_run("1.0.0")
    advance_minutes(11)
    assert agent_tests.get_correction(case)["status"] == "fixed"


def test_a_previews_query_count_does_not_depend_on_cases_or_superseded_test_runs(
    agent_tests, admin
):
    cases, query_counts = [], []
    for added_count in (2, 10):
        cases += [agent_tests.correct() for _ in range(added_count)]
        agent_tests.run_test_set(dict.fromkeys(cases, GOOD))
        with CaptureQueriesContext(connection) as queries:
            assert (
                assert_ok(admin.get(f"{agent_tests.agent_path}/pinned/preview", version="1.1.0"))[
                    "fixed"
                ]
                == cases
            )
        query_counts.append(len(queries))
    assert query_counts[1] <= query_counts[0]


def test_a_run_marked_right_that_passes_again_is_not_counted_as_a_fix(agent_tests, admin):
    case = agent_tests.correct(answer="right")
    failing = agent_tests.run_test_set({case: build_result(answer="No.")}, "1.2.0")
    assert_ok(admin.post(f"/v1/test-runs/{failing}/marks", {"caseId": case, "verdict": "wrong"}))
    assert agent_tests.pin("1.2.0") == ([], [case])
    passing = agent_tests.run_test_set({case: build_result(answer="I've refunded $25.")})
    url = f"/projects/{agent_tests.project.id}/agents/{agent_tests.agent}"
    url += "?tab=pins&how=pin&version=1.1.0"
    assert "0 fixed, 0 reopened" in admin.web.post(url, follow=True).text
    assert agent_tests.get_correction(case)["status"] == "fixed"
    assert agent_tests.get_test_run(passing)["moved"] == {"fixed": 0, "reopened": 0}

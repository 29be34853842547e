import uuid

import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext

from corrections.groups.models import CorrectorGroup
from kindgi_console.core import jobs
from kindgi_console.workflows.erasure import erase_content
from tests.support.actors import assert_error, assert_ok
from tests.support.agent_testing import BAD, CREDIT, GOOD, NO_REFUND, build_result
from tests.support.runs import AGENT, build_chat_record, build_ranked_record


def test_the_test_set_is_the_live_corrections(agent_tests, admin, app, make_run):
    run = make_run()
    agent_tests.correct(run, answer="right")
    kept, dropped, removed, retired = (
        agent_tests.correct(run),
        *(agent_tests.correct() for _ in range(3)),
    )
    thumb = agent_tests.correct(by=app, answer="wrong", why="No", participantId="u1")
    assert_ok(admin.patch(f"/v1/corrections/{dropped}", {"status": "wont-fix", "reason": "Rare"}))
    assert_ok(admin.post(f"/v1/corrections/{removed}/remove"))
    cases = f"{agent_tests.agent_path}/test-set/cases"
    assert assert_ok(admin.post(f"{cases}/{retired}/retire", {"reason": "Old"}))["retired"]["by"]
    assert assert_ok(admin.get(f"{agent_tests.agent_path}/test-set")) == {
        "agentId": "acme.refunds",
        "projectId": str(agent_tests.project.id),
        "testSetId": f"agent.acme.refunds.{agent_tests.project.id}",
        "cases": {"active": 1, "retired": 1},
    }
    listed = {case["id"]: case for case in assert_ok(admin.get(cases))["data"]}
    assert listed[kept]["expect"]["decisions"]["mustNotCall"] == ["refund"]
    assert listed[retired]["retired"]["reason"] == "Old"
    assert_ok(admin.patch(f"/v1/corrections/{thumb}", {"sortedTo": "developer"}))
    assert {case["id"] for case in assert_ok(admin.get(cases))["data"]} == {kept, retired, thumb}


def test_a_test_run_freezes_its_cases_and_completes_with_the_last_result(agent_tests, admin):
    agent_tests.agent = "team/refunds.v2"
    first, second = agent_tests.correct(), agent_tests.correct()
    test_run = agent_tests.start()
    late = agent_tests.correct()
    cases = assert_ok(admin.get(f"/v1/test-runs/{test_run}/cases"))["data"]
    assert [case["caseId"] for case in cases] == [first, second]
    assert cases[0]["userTurns"] == [cases[0]["input"]] == ["I'd like a refund for A-1042"]
    roles = [message["role"] for message in cases[0]["recorded"]]
    assert roles == ["user", *["assistant", "tool"] * 2, "assistant"]
    assert_error(agent_tests.post(test_run, {late: GOOD}), 400, "bad-input")
    assert assert_ok(agent_tests.post(test_run, {first: GOOD})) == {"received": 1, "missing": 1}
    assert "result" not in agent_tests.get_test_run(test_run)
    assert assert_ok(agent_tests.post(test_run, {first: BAD, second: BAD})) == {
        "received": 2,
        "missing": 0,
    }
    assert assert_ok(agent_tests.post(test_run, {second: GOOD})) == {"received": 2, "missing": 0}
    assert agent_tests.get_summary(test_run)["corrections"] == {
        "checked": 2,
        "passed": 1,
        "results": [{"correctionId": first, "pass": True}, {"correctionId": second, "pass": False}],
    }
    assert agent_tests.get_correction(first)["status"] == "with-owner"
    assert len(assert_ok(admin.get("/v1/runs"))["data"]) == 3


@pytest.mark.parametrize(
    ("result", "field"),
    [
        ({}, "results.1"),
        ({"messages": [{"role": "robot"}]}, "results.1.messages.0.role"),
        (GOOD | {"repetition": 2}, "results.1.repetition"),
        ({"runId": str(uuid.uuid4())}, "results.1.runId"),
        ({"mesages": []}, "results.1.mesages"),
    ],
)
def test_a_bad_result_is_named_and_nothing_is_stored(agent_tests, result, field):
    first, second = agent_tests.correct(), agent_tests.correct()
    test_run = agent_tests.start()
    error = assert_error(
        agent_tests.post(test_run, {first: GOOD, second: result}), 400, "bad-input"
    )
    assert error["details"]["field"] == field
    assert agent_tests.get_test_run(test_run)["progress"]["received"] == 0


def test_a_case_passes_only_on_every_repetition(agent_tests):
    steady, flaky, crashed, both = (agent_tests.correct() for _ in range(4))
    crash = {"error": "Boom"}
    test_run = agent_tests.run_test_set(
        {steady: GOOD, flaky: GOOD, crashed: GOOD, both: crash}, repetitions=2
    )
    again = {steady: GOOD, flaky: BAD, crashed: crash, both: BAD}
    assert_ok(
        agent_tests.post(test_run, {case: made | {"repetition": 2} for case, made in again.items()})
    )
    assert list(agent_tests.get_outcomes(test_run).values()) == ["pass", "fail", "error", "fail"]
    summary = agent_tests.get_summary(test_run)
    assert (summary["errors"], summary["corrections"]["checked"]) == (1, 3)
    assert summary["metrics"]["passRate"]["candidate"] == pytest.approx(4 / 6)


def test_keeping_only_the_right_article_moves_the_metrics(agent_tests, make_run):
    agent_tests.agent = "acme.search"
    marks = [{"key": f"a{n}", "verdict": "right" if n == 2 else "wrong"} for n in (1, 2, 3)]
    record = build_ranked_record(messages=[{"role": "assistant", "content": "Here."}])
    cases = [agent_tests.correct(make_run(record), items=marks) for _ in range(3)]
    made = build_result() | {"output": {"articles": [{"id": "a2"}]}}
    metrics = agent_tests.get_summary(agent_tests.run_test_set(dict.fromkeys(cases, made), k=1))[
        "metrics"
    ]
    assert {name: (m["baseline"], m["candidate"], m["n"]) for name, m in metrics.items()} == {
        "passRate": (pytest.approx(1 / 3), 1, 3),
        "caseCoverage": (0.75, 0.5, 3),
        "weightedPrecisionAtK": (0, 1, 3),
    }


def test_experts_only_changes_the_weights_and_nothing_else(agent_tests, project):
    experts = CorrectorGroup.objects.create(
        project=project, name="desk", weight=3, assertable_by={"principalKinds": ["user"]}
    )
    results = {agent_tests.correct(**NO_REFUND, correctorGroupId=str(experts.id)): GOOD}
    results[agent_tests.correct()] = BAD
    for options, rate in (({}, 1), ({"groupWeights": "as-recorded"}, 0.75)):
        summary = agent_tests.get_summary(agent_tests.run_test_set(results, **options))
        assert summary["metrics"]["passRate"]["candidate"] == rate
        assert summary["metrics"]["weightedPrecisionAtK"]["delta"] is None
        assert summary["corrections"]["checked"] == 2


def test_a_part_that_people_dispute_is_not_graded(agent_tests, expert, make_run):
    run = make_run()
    cases = [agent_tests.correct(run), agent_tests.correct(run, by=expert, decisions="right")]
    found = agent_tests.get_cases(agent_tests.run_test_set(dict.fromkeys(cases, GOOD)))
    assert [case["outcome"] for case in found.values()] == ["unchecked"] * 2
    assert "disagree" in found[cases[0]]["reasons"][0]


def test_a_flow_is_tried_on_its_output(agent_tests, admin, project, make_run):
    run = make_run({"flow": {"id": "match", "version": "1"}, "input": {}, "output": ["x", "y"]})
    case = agent_tests.correct(run, items=[{"key": "k", "pointer": "/0", "verdict": "wrong"}])
    test_set = assert_ok(admin.get("/v1/flows/match/test-set"))["testSetId"]
    start, body = f"/v1/test-sets/{test_set}/runs", {"flowRef": {"flowId": "match", "version": "2"}}
    for output, outcome in ((["y"], "pass"), (["y", "x"], "fail")):
        test_run = assert_ok(admin.post(start, body), 201)["testRunId"]
        assert_ok(agent_tests.post(test_run, {case: {"output": output}}))
        assert agent_tests.get_outcomes(test_run) == {case: outcome}
    assert_error(admin.post(start, body | {"runner": "server"}), 409, "server-runner-not-ready")


def test_a_cancelled_test_run_takes_no_results(agent_tests, admin, make_run):
    make_run()
    assert_error(agent_tests.request_start(), 409, "test-set-empty")
    case = agent_tests.correct()
    test_run = agent_tests.start()
    assert assert_ok(admin.post(f"/v1/test-runs/{test_run}/cancel"))["status"] == "cancelled"
    assert_error(agent_tests.post(test_run, {case: GOOD}), 409, "test-run-not-running")
    done = agent_tests.run_test_set({case: GOOD})
    assert_error(admin.post(f"/v1/test-runs/{done}/cancel"), 409, "test-run-not-running")


@pytest.mark.parametrize(("count", "verdict"), [(5, "no clear difference"), (6, "better")])
def test_it_takes_six_fixes_and_no_break_to_be_better(agent_tests, admin, count, verdict):
    cases = [agent_tests.correct() for _ in range(count)]
    before, after = (agent_tests.run_test_set(dict.fromkeys(cases, made)) for made in (BAD, GOOD))
    found = assert_ok(admin.get(f"/v1/test-runs/{after}/compare", **{"with": before}))
    assert (found["verdict"], found["fixed"], found["broken"]) == (verdict, cases, [])
    back = assert_ok(admin.get(f"/v1/test-runs/{before}/compare", **{"with": after}))
    assert back["verdict"] == verdict.replace("better", "worse")


def get_stored_text():
    return str([list(m.objects.values()) for m in apps.get_app_config("test_set").get_models()])


def test_an_erase_retires_the_case_and_reaches_results_past_and_future(
    agent_tests, admin, make_run
):
    run = make_run()
    case, made = agent_tests.correct(run), build_result(("refund", {"to": "Private Road 7"}))
    done, under_way = agent_tests.run_test_set({case: made}), agent_tests.start()
    assert "Private Road" in get_stored_text()
    assert_ok(admin.post(f"/v1/runs/{run.id}/erase"))
    assert_ok(agent_tests.post(under_way, {case: made}))
    assert "Private Road" not in get_stored_text()
    assert (agent_tests.get_outcomes(done), agent_tests.get_outcomes(under_way)) == (
        {case: "fail"},
        {case: "error"},
    )
    assert assert_ok(admin.get(f"{agent_tests.agent_path}/test-set"))["cases"] == {
        "active": 0,
        "retired": 1,
    }


def test_an_erase_reaches_a_result_that_was_taken_from_the_run(agent_tests, admin, make_run):
    newer = make_run(
        build_chat_record([CREDIT], answer="Private"), agent=AGENT | {"version": "1.1.0"}
    )
    case = agent_tests.correct()
    assert agent_tests.get_outcomes(agent_tests.run_test_set({case: {"runId": str(newer.id)}})) == {
        case: "pass"
    }
    assert "Private" in get_stored_text()
    assert_ok(admin.post(f"/v1/runs/{newer.id}/erase"))
    assert "Private" not in get_stored_text()


def test_a_case_outlives_its_runs_retention(agent_tests, admin, project, make_run):
    run = make_run()
    case = agent_tests.correct(run)
    erase_content(project.id, [run.id], for_privacy=False)
    test_run = agent_tests.run_test_set({case: GOOD})
    assert assert_ok(admin.get(f"/v1/test-runs/{test_run}/cases"))["data"][0]["userTurns"]
    assert agent_tests.get_outcomes(test_run) == {case: "pass"}


def test_recorded_runs_stand_only_for_their_own_version(agent_tests, make_run):
    case = agent_tests.correct()
    agent_tests.correct(make_run(agent=AGENT | {"version": "0.9.0"}))
    test_run = agent_tests.start("1.0.0", runner="recorded")
    jobs.run_due_jobs()
    assert agent_tests.get_outcomes(test_run) == {case: "fail"}
    assert_error(agent_tests.request_start("1.1.0", runner="recorded"), 409, "test-set-empty")


def test_more_cases_cost_no_more_queries(agent_tests, admin):
    cases, costs = [], []
    for _ in range(3):
        cases += [agent_tests.correct() for _ in range(8)]
        with CaptureQueriesContext(connection) as queries:
            test_run = agent_tests.run_test_set(dict.fromkeys(cases, BAD))
            agent_tests.get_test_run(test_run)
            assert_ok(admin.get(f"/v1/test-runs/{test_run}/cases"))
            assert_ok(admin.get(f"{agent_tests.agent_path}/test-set/cases"))
        costs.append(len(queries))
    assert costs[1] == costs[2]

import pytest

from kindgi_console.core import jobs
from tests.support.actors import assert_error, assert_ok
from tests.support.agent_testing import BAD, GOOD, build_result
from tests.support.runs import AGENT


def test_a_pin_fixes_what_it_passes_and_going_back_reopens_it(agent_tests, admin):
    case, failing, crashed = (agent_tests.correct() for _ in range(3))
    old = agent_tests.run_test_set(dict.fromkeys([case, failing, crashed], BAD), "1.0.0")
    agent_tests.run_test_set({case: GOOD, failing: BAD, crashed: {"error": "Boom"}})
    work = {"status": "being-fixed", "link": "https://example.com/pull/1"}
    assert_ok(admin.patch(f"/v1/corrections/{case}", work))
    assert agent_tests.pin("1.1.0") == ([case], [])
    fixed = agent_tests.get_correction(case)
    assert fixed["status"] == "fixed" and "link" not in fixed
    assert (fixed["fixedIn"]["how"], fixed["fixedIn"]["version"]) == ("pin", "1.1.0")

    preview = assert_ok(admin.get(f"{agent_tests.agent_path}/pinned/preview", version="1.0.0"))
    assert preview == {"testRunId": old, "fixed": [], "reopened": [case]}
    assert agent_tests.pin("1.0.0") == ([], [case])
    back = agent_tests.get_correction(case)
    assert (back["status"], back["fixedIn"]) == ("with-owner", fixed["fixedIn"])
    assert (back["reopenedIn"]["how"], back["reopenedIn"]["version"]) == ("went-back", "1.0.0")
    assert agent_tests.pin("1.1.0") == ([case], [])
    assert "reopenedIn" not in agent_tests.get_correction(case)
    history = assert_ok(admin.get(f"/v1/corrections/{case}/history"))["data"]
    assert [event["kind"] for event in history].count("fixed") == 2


def test_a_test_run_that_started_earlier_does_not_override_a_newer_one(agent_tests):
    case = agent_tests.correct()
    slow = agent_tests.start()
    assert agent_tests.pin("1.1.0") == ([], [])
    assert agent_tests.get_test_run(agent_tests.run_test_set({case: GOOD}))["moved"] == {
        "fixed": 1,
        "reopened": 0,
    }
    assert_ok(agent_tests.post(slow, {case: BAD}))
    assert agent_tests.get_correction(case)["status"] == "fixed"


def test_a_test_run_that_completes_after_its_version_stopped_moves_nothing(agent_tests):
    case = agent_tests.correct()
    test_run = agent_tests.start()
    agent_tests.pin("1.1.0")
    agent_tests.pin("1.0.0")
    assert_ok(agent_tests.post(test_run, {case: GOOD}))
    assert agent_tests.get_correction(case)["status"] == "with-owner"


def test_a_named_test_run_is_validated_but_never_overrides_a_newer_result(agent_tests):
    case = agent_tests.correct()
    good, _ = agent_tests.run_test_set({case: GOOD}), agent_tests.run_test_set({case: BAD})
    assert_error(agent_tests.request_pin("1.0.0", testRunId=good), 404, "test-run-not-found")
    assert_error(
        agent_tests.request_pin("1.1.0", testRunId=agent_tests.start()),
        409,
        "test-run-not-completed",
    )
    assert agent_tests.pin("1.1.0", testRunId=good) == ([], [])


def test_a_fault_is_never_fixed_by_the_version_that_made_it(agent_tests):
    agent_tests.run_test_set({agent_tests.correct(): GOOD}, "1.0.0")
    assert agent_tests.pin("1.0.0") == ([], [])


def test_a_correction_that_changed_since_the_freeze_stays(agent_tests, admin, expert, make_run):
    runs = [make_run(), make_run()]
    replaced, disputed, retired = *map(agent_tests.correct, runs), agent_tests.correct()
    agent_tests.run_test_set(dict.fromkeys([replaced, disputed, retired], GOOD))
    agent_tests.correct(runs[0], decisions="wrong", shouldCall=[{"tool": "escalate"}])
    agent_tests.correct(runs[1], by=expert, decisions="right")
    assert_ok(
        admin.post(f"{agent_tests.agent_path}/test-set/cases/{retired}/retire", {"reason": "Old"})
    )
    assert agent_tests.pin("1.1.0") == ([], [])


def test_a_deploy_counts_only_without_a_pin_and_an_unpin_counts_too(agent_tests, admin):
    case = agent_tests.correct()
    agent_tests.run_test_set({case: GOOD}), agent_tests.run_test_set({case: BAD}, "1.2.0")
    assert assert_ok(admin.post(f"{agent_tests.agent_path}/deploy", {"version": "1.1.0"}))[
        "fixed"
    ] == [case]
    assert agent_tests.get_correction(case)["fixedIn"]["how"] == "latest"
    agent_tests.pin("1.1.0")
    assert (
        assert_ok(admin.post(f"{agent_tests.agent_path}/deploy", {"version": "1.2.0"}))["reopened"]
        == []
    )
    assert assert_ok(admin.post(f"{agent_tests.agent_path}/pinned/unpin", {}))["reopened"] == [case]
    assert agent_tests.get_correction(case)["reopenedIn"]["how"] == "unpin"


def test_a_persons_mark_decides_a_change_and_moves_it_while_the_version_runs(agent_tests, expert):
    answer, decisions = (
        agent_tests.correct(answer="wrong", why="Rude"),
        agent_tests.correct(decisions="right"),
    )
    test_run = agent_tests.run_test_set({answer: build_result(answer="Sorry!"), decisions: GOOD})
    assert agent_tests.pin("1.1.0") == ([], [])

    def mark_result(case, part, verdict):
        body = {"caseId": case, "part": part, "verdict": verdict}
        return expert.post(f"/v1/test-runs/{test_run}/marks", body)

    assert_error(mark_result(answer, "decisions", "right"), 409, "result-not-markable")
    assert_ok(mark_result(answer, "answer", "right"))
    assert (
        assert_ok(mark_result(decisions, "decisions", "wrong"))["result"]["summary"]["unchecked"]
        == 0
    )
    assert agent_tests.get_correction(answer)["fixedIn"]["version"] == "1.1.0"
    reopened = agent_tests.get_correction(decisions)
    assert (reopened["status"], reopened["sortedTo"]) == ("with-owner", "owner")
    assert reopened["reopenedIn"]["how"] == "pin"
    assert_ok(mark_result(answer, "answer", "wrong"))
    assert agent_tests.get_correction(answer)["status"] == "open"


def test_a_version_that_newer_runs_replaced_counts_as_having_run(agent_tests, make_run):
    case = agent_tests.correct(answer="right")
    make_run(agent=AGENT | {"version": "1.1.0"})
    test_run = agent_tests.run_test_set({case: build_result(answer="No.")}, "1.0.0")
    assert_ok(
        agent_tests.admin.post(
            f"/v1/test-runs/{test_run}/marks", {"caseId": case, "verdict": "wrong"}
        )
    )
    assert agent_tests.pin("1.0.0") == ([], [case])
    assert agent_tests.get_correction(case)["reopenedIn"]["how"] == "went-back"


@pytest.mark.parametrize("made", [{"output": "No."}, {"output": {"ok": 1}}, {"retrieved": ["a"]}])
def test_calls_that_were_not_reported_neither_fix_nor_reopen(agent_tests, made):
    forbids = agent_tests.correct(decisions="wrong", mustNotCall=["refund"])
    cases = [forbids, agent_tests.correct(), agent_tests.correct(decisions="right")]
    silent = agent_tests.run_test_set(dict.fromkeys(cases, made))
    assert set(agent_tests.get_outcomes(silent).values()) == {"unchecked"}
    mark = {"caseId": cases[2], "part": "decisions", "verdict": "right"}
    assert_error(
        agent_tests.admin.post(f"/v1/test-runs/{silent}/marks", mark), 409, "result-not-markable"
    )
    assert agent_tests.pin("1.1.0") == ([], [])
    agent_tests.run_test_set(dict.fromkeys(cases, made | {"messages": []}))
    assert agent_tests.pin("1.1.0") == ([], []), "Omitting the forbidden call alone shows no fix"


@pytest.mark.parametrize(
    "said",
    [
        {"output": "No."},
        {"response": "No."},
        {"flowId": "agent.turn", "output": {"response": {"content": "No."}}},
    ],
)
def test_an_imported_run_without_messages_proves_no_decision(agent_tests, admin, make_run, said):
    case = agent_tests.correct(decisions="wrong", mustNotCall=["refund"])
    run = make_run({"agent": AGENT | {"version": "1.1.0"}, "input": "Refund?", **said})
    copy = make_run(assert_ok(admin.get(f"/v1/runs/{run.id}")) | {"id": "copy"})
    for each in (run, copy):
        assert agent_tests.get_outcomes(
            agent_tests.run_test_set({case: {"runId": str(each.id)}})
        ) == {case: "unchecked"}


def test_an_agent_without_tools_may_give_only_its_answer(agent_tests, make_run):
    chat = {"agent": AGENT, "input": "Hello", "output": "Hi."}
    right = agent_tests.correct(make_run(chat), decisions="right", answer="right")
    assert agent_tests.get_outcomes(agent_tests.run_test_set({right: {"output": "Hi."}})) == {
        right: "pass"
    }
    wrong = agent_tests.correct(make_run(chat))
    assert agent_tests.get_outcomes(create_recorded_test_run(agent_tests, "1.0.0")) == {
        right: "pass",
        wrong: "fail",
    }


def create_recorded_test_run(agent_tests, version):
    test_run = agent_tests.start(version, runner="recorded")
    jobs.run_due_jobs()
    return test_run


def create_cases_fixed_later(agent_tests, make_run):
    """A case that was made on 1.0.0, and one that was not."""
    cases = [
        agent_tests.correct(),
        agent_tests.correct(make_run(agent=AGENT | {"version": "0.9.0"})),
    ]
    agent_tests.run_test_set(dict.fromkeys(cases, GOOD))
    agent_tests.pin("1.1.0")
    return cases


def test_a_recorded_test_run_does_not_hide_an_earlier_fuller_one(agent_tests, admin, make_run):
    cases = create_cases_fixed_later(agent_tests, make_run)
    full = agent_tests.run_test_set(dict.fromkeys(cases, BAD), "1.0.0")
    partial = create_recorded_test_run(agent_tests, "1.0.0")
    pins = admin.web.get(
        f"/projects/{agent_tests.project.id}/agents/{agent_tests.agent}?tab=pins"
    ).text
    assert full in pins and partial not in pins
    assert agent_tests.pin("1.0.0") == ([], cases)


def test_a_recorded_test_run_adds_the_cases_that_other_test_runs_lack(agent_tests):
    first = agent_tests.correct()
    agent_tests.run_test_set({first: BAD}, "1.0.0")
    cases = [first, agent_tests.correct()]
    agent_tests.run_test_set(dict.fromkeys(cases, GOOD))
    agent_tests.pin("1.1.0")
    create_recorded_test_run(agent_tests, "1.0.0")
    assert agent_tests.pin("1.0.0") == ([], cases)


def test_going_back_reopens_the_versions_own_faults_and_test_runs_move_the_rest(
    agent_tests, make_run
):
    own, other = create_cases_fixed_later(agent_tests, make_run)
    assert agent_tests.pin("1.0.0") == ([], [own])
    failing = agent_tests.run_test_set(dict.fromkeys([own, other], BAD), "1.0.0")
    assert agent_tests.get_test_run(failing)["moved"] == {"fixed": 0, "reopened": 1}
    passing = agent_tests.run_test_set(dict.fromkeys([own, other], GOOD), "1.0.0")
    assert agent_tests.get_test_run(passing)["moved"] == {"fixed": 1, "reopened": 0}
    assert agent_tests.get_correction(own)["status"] == "with-owner"


def test_the_same_typed_answer_again_does_not_show_the_same_calls(agent_tests, make_run):
    said = {"output": {"ok": 1}}
    case = agent_tests.correct(make_run({"agent": AGENT, "input": "Refund?", **said}))
    assert agent_tests.get_outcomes(agent_tests.run_test_set({case: said})) == {case: "unchecked"}

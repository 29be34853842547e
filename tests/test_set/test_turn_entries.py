"""A marked turn is an entry of its case: listed, graded and marked on its own."""

import json

import pytest

from kindgi_console.core import jobs
from tests.support.actors import assert_ok
from tests.support.runs import AGENT
from tests.support.turn_cases import (
    CREDIT_MARK,
    FALSE_CLAIM,
    FIXED_TURN,
    LOOKUP,
    POLICY,
    QUOTE_MARK,
    REFUND,
    STORE_CREDIT,
    TURNS,
    build_conversation_record,
    build_messages,
    build_turn_result,
    correct_turns,
    grade_entries,
    post_entry_results,
)

GREETING_MARK = {"turn": 1, "answer": "right"}
NEW_VERSION = AGENT | {"version": "1.1.0"}


def list_entries(agent_tests, test_run, limit=100):
    entries, query = [], ""
    while True:
        path = f"/v1/test-runs/{test_run}/cases?limit={limit}{query}"
        page = assert_ok(agent_tests.admin.get(path))
        assert 0 < len(page["data"]) <= limit
        entries += page["data"]
        if not page["hasMore"]:
            return entries
        query = f"&cursor={page['nextCursor']}"


def test_a_turn_entry_has_the_earlier_turns_as_history_and_no_later_turn(agent_tests):
    correct_turns(agent_tests, CREDIT_MARK, answer="right")
    whole_run, entry = list_entries(agent_tests, agent_tests.start())
    assert ("turn" in whole_run, whole_run["history"], len(whole_run["userTurns"])) == (
        False,
        [],
        4,
    )
    assert (entry["turn"], entry["input"], entry["userTurns"]) == (3, "Yes please", ["Yes please"])
    roles = ["user", "assistant", "user", "assistant", "tool", "assistant"]
    assert [message["role"] for message in entry["history"]] == roles
    assert entry["recorded"][0] == {"role": "user", "content": "Yes please"}
    assert "goodbye" not in json.dumps(entry) and "refund" not in json.dumps(entry["history"])


def test_history_spans_runs_and_every_call_in_it_has_one_result(agent_tests, make_run):
    first = build_conversation_record(TURNS[:2], conversationId="c", createdAt=1_700_000_000)
    first["messages"] = [message for message in first["messages"] if message["role"] != "tool"]
    make_run(first)
    run = make_run(build_conversation_record(TURNS[2:], conversationId="c"))
    agent_tests.correct(run, turns=[{"turn": 2, "answer": "right"}])
    [entry] = list_entries(agent_tests, agent_tests.start())
    history = entry["history"]
    assert [m["content"] for m in history if m["role"] == "user"] == [t[0] for t in TURNS[:3]]
    call_ids = [call["id"] for message in history for call in message.get("tool_calls", ())]
    assert len(set(call_ids)) == 3
    assert [m["tool_call_id"] for m in history if m["role"] == "tool"] == call_ids


def test_pages_and_progress_count_entries(agent_tests):
    marks = [{"turn": number, "answer": "right"} for number in (1, 2, 4)]
    first, plain = correct_turns(agent_tests, *marks, answer="right"), agent_tests.correct()
    last = correct_turns(agent_tests, *marks[1:])
    expected = [(first, n) for n in (None, 1, 2, 4)] + [(plain, None), (last, 2), (last, 4)]
    test_run = agent_tests.start(repetitions=2)
    for limit in range(1, 9):
        entries = list_entries(agent_tests, test_run, limit)
        assert [(entry["caseId"], entry.get("turn")) for entry in entries] == expected
    assert agent_tests.get_test_run(test_run)["progress"] == {"received": 0, "missing": 14}
    assert agent_tests.get_test_run(agent_tests.start(caseIds=[last]))["progress"]["missing"] == 2


def test_a_result_for_a_missing_entry_is_refused(agent_tests):
    case, plain = correct_turns(agent_tests, CREDIT_MARK), agent_tests.correct()
    test_run = agent_tests.start()
    for case_id, fields in [
        (case, {}),
        (case, {"turn": 2}),
        (case, {"turn": 0}),
        (plain, {"turn": 1}),
    ]:
        result = {"messages": build_messages(FIXED_TURN), **fields}
        response = post_entry_results(agent_tests, test_run, case_id, result)
        assert response.status_code == 400
        assert "results" in response.text and "turn" in response.text
    assert agent_tests.get_test_run(test_run)["progress"]["received"] == 0


def test_results_without_a_turn_never_complete_a_case_with_a_turn_mark(agent_tests):
    case = correct_turns(agent_tests, CREDIT_MARK, answer="right")
    test_run, result = agent_tests.start(), {"messages": build_messages(*TURNS)}
    for _ in range(2):
        progress = assert_ok(post_entry_results(agent_tests, test_run, case, result))
        assert progress == {"received": 1, "missing": 1}
    assert agent_tests.pin("1.1.0") == ([], [])


def test_a_case_passes_and_is_fixed_only_when_every_entry_passes(agent_tests):
    case = correct_turns(agent_tests, GREETING_MARK, CREDIT_MARK)
    greeting = build_turn_result(1, TURNS[0])
    graded = grade_entries(agent_tests, case, greeting, build_turn_result(3, TURNS[2]))
    assert graded["outcome"] == "fail"
    assert graded["entries"] == [{"turn": 1, "outcome": "pass"}, {"turn": 3, "outcome": "fail"}]
    assert all(reason.startswith("Turn 3: ") for reason in graded["reasons"])
    assert agent_tests.get_summary(graded["testRunId"])["metrics"]["passRate"]["candidate"] == 0.5
    fixed = build_turn_result(3, FIXED_TURN)
    assert grade_entries(agent_tests, case, {"turn": 1, "error": "x"}, fixed)["outcome"] == "error"
    assert agent_tests.pin("1.1.0") == ([], [])
    assert grade_entries(agent_tests, case, greeting, fixed)["outcome"] == "pass"
    assert agent_tests.get_correction(case)["status"] == "fixed"
    results = [greeting, greeting | {"repetition": 2}, fixed]
    results.append(build_turn_result(3, TURNS[2], repetition=2))
    assert grade_entries(agent_tests, case, *results, repetitions=2)["outcome"] == "fail"
    assert agent_tests.get_correction(case)["status"] != "fixed"


def test_a_pass_is_vacuous_unless_an_entry_gives_evidence(agent_tests):
    no_calls, reply = {"turn": 1, "decisions": "right"}, build_turn_result(1, ("Hello", [], "Hm."))
    assert grade_entries(agent_tests, correct_turns(agent_tests, no_calls), reply)["vacuous"]
    case = correct_turns(agent_tests, no_calls, CREDIT_MARK)
    graded = grade_entries(agent_tests, case, reply, build_turn_result(3, FIXED_TURN))
    assert (graded["outcome"], graded.get("vacuous")) == ("pass", None)


@pytest.mark.parametrize(
    ("fields", "calls", "answer", "outcome"),
    [
        ({}, [POLICY], "FINAL  sale items can be **refunded**.", "fail"),
        ({}, [POLICY], "I can't refund it.", "pass"),
        ({}, [], "I can't refund it.", "unchecked"),
        ({}, [POLICY], "", "unchecked"),
        ({}, [POLICY], "Error 401: invalid API key", "unchecked"),
        ({}, [POLICY, ("delete-account", {})], "I can't refund it.", "unchecked"),
        ({"mustSay": ["store credit"]}, [], "Have store credit.", "pass"),
        ({"mustSay": ["store credit"]}, [], f"{FALSE_CLAIM}, or have store credit.", "fail"),
        ({"mustSay": ["store credit"]}, [POLICY], "No.", "fail"),
        ({"shouldSay": "Have store credit."}, [POLICY], "No.", "unchecked"),
    ],
)
def test_a_quote_forbids_its_passage(agent_tests, fields, calls, answer, outcome):
    case = correct_turns(agent_tests, QUOTE_MARK | fields)
    result = build_turn_result(3, ("Yes please", calls, answer))
    assert grade_entries(agent_tests, case, result)["outcome"] == outcome


def test_a_quote_in_a_message_before_the_answer_fails(agent_tests):
    case = correct_turns(agent_tests, QUOTE_MARK | {"mustSay": ["store credit"]})
    result = build_turn_result(3, FIXED_TURN)
    result["messages"][1]["content"] = FALSE_CLAIM
    assert grade_entries(agent_tests, case, result)["reasons"] == [
        f"Turn 3: Still says “{FALSE_CLAIM}”."
    ]


def test_repeated_history_is_not_graded_as_the_result(agent_tests):
    forbids_lookup = CREDIT_MARK | {"mustNotCall": ["refund", LOOKUP[0]]}
    result = build_turn_result(3, *TURNS[:2], FIXED_TURN)
    case = correct_turns(agent_tests, forbids_lookup)
    assert grade_entries(agent_tests, case, result)["outcome"] == "pass"
    needs_lookup = CREDIT_MARK | {"shouldCall": [{"tool": LOOKUP[0]}]}
    case = correct_turns(agent_tests, needs_lookup)
    assert grade_entries(agent_tests, case, result)["outcome"] == "fail"
    assert grade_entries(agent_tests, case, build_turn_result(3, *TURNS[:2]))["outcome"] == "error"


def test_a_mark_is_remembered_for_its_own_turn_only(agent_tests):
    case = correct_turns(agent_tests, GREETING_MARK, {"turn": 4, "answer": "right"})
    results = [{"turn": n, "messages": [{"role": "assistant", "content": "Hi."}]} for n in (1, 4)]
    path = f"/v1/test-runs/{grade_entries(agent_tests, case, *results)['testRunId']}/marks"
    mark = {"caseId": case, "verdict": "right"}
    assert agent_tests.admin.post(path, mark).status_code == 400
    assert_ok(agent_tests.admin.post(path, mark | {"turn": 1}))
    entries = grade_entries(agent_tests, case, *results)["entries"]
    assert [entry["outcome"] for entry in entries] == ["pass", "unchecked"]
    assert_ok(agent_tests.admin.post(path, mark | {"turn": 4}))
    assert grade_entries(agent_tests, case, *results)["outcome"] == "pass"


@pytest.mark.parametrize(
    ("source_turns", "outcome", "reason"),
    [
        ([*TURNS[:2], FIXED_TURN, ("And refund it", [REFUND], "Done.")], "pass", ""),
        ([FIXED_TURN], "pass", ""),
        ([TURNS[1], FIXED_TURN], "pass", ""),
        ([*TURNS[:3], ("More?", [STORE_CREDIT], "Done.")], "fail", "refund"),
        (TURNS[:2], "error", "has no turn with the user message “Yes please”"),
        ([FIXED_TURN, TURNS[2]], "error", "is not unique"),
    ],
)
def test_a_source_run_is_aligned_by_user_message(agent_tests, source_turns, outcome, reason):
    case = correct_turns(agent_tests, CREDIT_MARK)
    source = agent_tests.make_run(build_conversation_record(source_turns, agent=NEW_VERSION))
    graded = grade_entries(agent_tests, case, {"turn": 3, "runId": str(source.id)})
    assert graded["outcome"] == outcome
    assert reason in " ".join(graded["reasons"])


def test_the_recorded_runner_grades_each_turn_alone(agent_tests):
    case = correct_turns(
        agent_tests, {"turn": 2, "decisions": "right", "answer": "right"}, QUOTE_MARK
    )
    test_run = agent_tests.start(AGENT["version"], runner="recorded")
    jobs.run_due_jobs()
    entries = agent_tests.get_cases(test_run)[case]["entries"]
    assert [entry["outcome"] for entry in entries] == ["pass", "fail"]


def test_erasing_a_run_fills_every_entry_of_an_unfinished_test_run(agent_tests):
    case = correct_turns(agent_tests, GREETING_MARK, QUOTE_MARK)
    test_run = agent_tests.start()
    assert_ok(post_entry_results(agent_tests, test_run, case, build_turn_result(3, TURNS[2])))
    run_id = agent_tests.get_correction(case)["runId"]
    assert_ok(agent_tests.admin.post(f"/v1/runs/{run_id}/erase", {}))
    data = agent_tests.get_test_run(test_run)
    assert (data["status"], data["progress"]["received"]) == ("completed", 2)
    assert FALSE_CLAIM not in json.dumps(data)


def test_a_disputed_turn_is_unchecked_and_an_overruled_one_is_not_played(
    agent_tests, make_run, expert
):
    run = make_run(build_conversation_record())
    case = agent_tests.correct(run, turns=[GREETING_MARK, QUOTE_MARK])
    agent_tests.correct(run, by=expert, turns=[{"turn": 1, "answer": "wrong", "why": "Curt"}])
    fixed = build_turn_result(3, ("Yes please", [POLICY], "No refund."))
    graded = grade_entries(agent_tests, case, build_turn_result(1, TURNS[0]), fixed)
    assert [entry["outcome"] for entry in graded["entries"]] == ["unchecked", "pass"]
    [disagreement] = assert_ok(
        agent_tests.admin.get(f"/v1/projects/{run.project_id}/disagreements")
    )["data"]
    path = f"/v1/disagreements/{disagreement['id']}/rule"
    assert_ok(agent_tests.admin.post(path, {"verdict": "wrong", "reason": "It is curt"}))
    assert grade_entries(agent_tests, case, fixed)["entries"] == [{"turn": 3, "outcome": "pass"}]


def test_erasing_an_earlier_run_erases_results_that_quote_it(agent_tests, make_run):
    first = make_run(build_conversation_record(TURNS[:2], conversationId="c", createdAt=10**9))
    run = make_run(build_conversation_record(TURNS[2:], conversationId="c"))
    case = agent_tests.correct(run, turns=[{"turn": 1, "answer": "right"}])
    result = build_turn_result(1, ("Yes please", [], TURNS[1][2]))
    graded, unfinished = grade_entries(agent_tests, case, result), agent_tests.start()
    assert TURNS[1][2] in graded["reasons"][0]
    assert_ok(agent_tests.admin.post(f"/v1/runs/{first.id}/erase", {}))
    assert_ok(post_entry_results(agent_tests, unfinished, case, result))
    for test_run in (graded["testRunId"], unfinished):
        assert "It was final sale" not in json.dumps(agent_tests.get_cases(test_run))
    assert list_entries(agent_tests, agent_tests.start())[0]["history"] == []

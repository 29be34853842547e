"""A marked turn passes only on evidence from that turn, and a fixed version can pass it."""

import pytest

from kindgi_console.core import jobs
from tests.support.actors import assert_ok
from tests.support.agent_testing import GOOD
from tests.support.model import build_verdict_response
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

PARAPHRASE = build_turn_result(3, ("Yes please", [POLICY], "Clearance goods get money back."))
CREDIT_FIELDS = {name: value for name, value in CREDIT_MARK.items() if name != "turn"}


@pytest.mark.parametrize("fields", [{}, {"mustSay": ["final sale"]}])
@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ("Final sale items can always be refunded, so I did.", "unchecked"),
        ("Final sale-items can be refunded!", "unchecked"),
        ("Items on final sale can be refunded.", "unchecked"),
        ("It was final sale, so I have no refund to offer.", "pass"),
        (f"Final sale. {'Sorry. ' * 12} Other items can be refunded.", "pass"),
    ],
)
def test_a_reworded_quote_is_not_a_pass(agent_tests, fields, answer, outcome):
    case = correct_turns(agent_tests, QUOTE_MARK | fields)
    result = build_turn_result(3, ("Yes please", [POLICY, REFUND], answer))
    assert grade_entries(agent_tests, case, result)["outcome"] == outcome


def test_the_judge_fails_a_paraphrase_of_the_quote(agent_tests, model):
    case, test_run = correct_turns(agent_tests, QUOTE_MARK), agent_tests.start()
    model.replies = [build_verdict_response("fail")]
    assert_ok(post_entry_results(agent_tests, test_run, case, PARAPHRASE))
    jobs.run_due_jobs()
    assert agent_tests.get_outcomes(test_run) == {case: "fail"}


def test_a_reviewer_fails_a_paraphrase_of_the_quote(agent_tests):
    case = correct_turns(agent_tests, QUOTE_MARK)
    test_run = grade_entries(agent_tests, case, PARAPHRASE)["testRunId"]
    mark = {"caseId": case, "turn": 3, "verdict": "wrong"}
    assert_ok(agent_tests.admin.post(f"/v1/test-runs/{test_run}/marks", mark))
    assert agent_tests.pin("1.1.0") == ([], [])


def test_an_error_text_in_one_entry_blocks_the_fix(agent_tests):
    case = correct_turns(agent_tests, {"turn": 1, "decisions": "right"}, CREDIT_MARK)
    error = build_turn_result(1, ("Hello", [], "Error 401: invalid API key"))
    graded = grade_entries(agent_tests, case, error, build_turn_result(3, FIXED_TURN))
    assert (graded["outcome"], agent_tests.pin("1.1.0")) == ("unchecked", ([], []))


@pytest.mark.parametrize("roles", [("user", "assistant", "tool"), ("assistant", "tool")])
@pytest.mark.parametrize(
    ("earlier_turns", "mark"),
    [
        ([TURNS[1]], CREDIT_MARK | {"shouldCall": [{"tool": LOOKUP[0]}]}),
        ([FIXED_TURN], CREDIT_MARK),
        ([TURNS[0], FIXED_TURN], CREDIT_MARK),
        ([TURNS[0], ("Yes please", [], "Have credit.")], QUOTE_MARK | {"mustSay": ["credit"]}),
    ],
)
def test_a_result_that_is_only_the_history_is_an_error(agent_tests, earlier_turns, mark, roles):
    turn = len(earlier_turns) + 1
    case = correct_turns(agent_tests, mark | {"turn": turn}, turns=[*earlier_turns, TURNS[2]])
    path = f"/v1/test-runs/{agent_tests.start()}/cases"
    [entry] = assert_ok(agent_tests.admin.get(path))["data"]
    result = {"turn": turn, "messages": [m for m in entry["history"] if m["role"] in roles]}
    assert grade_entries(agent_tests, case, result)["outcome"] == "error"


def test_a_quote_and_a_forbidden_call_in_the_history_do_not_fail_a_fix(agent_tests):
    earlier = ("And A-7?", [REFUND], FALSE_CLAIM)
    mark = CREDIT_MARK | QUOTE_MARK | {"turn": 2}
    case = correct_turns(agent_tests, mark, turns=[earlier, TURNS[2]])
    for turns in ([FIXED_TURN], [earlier, FIXED_TURN]):
        assert grade_entries(agent_tests, case, build_turn_result(2, *turns))["outcome"] == "pass"


@pytest.mark.parametrize(
    ("fields", "mark"),
    [({"decisions": "right"}, CREDIT_MARK), ({"answer": "right"}, QUOTE_MARK)],
)
def test_a_wrong_turn_overrides_the_same_authors_right_run(agent_tests, fields, mark):
    case = correct_turns(agent_tests, mark, turns=TURNS[:3], **fields)
    calls = [POLICY] if "quote" in mark else [STORE_CREDIT]
    result = build_turn_result(3, ("Yes please", calls, "Have credit."))
    assert grade_entries(agent_tests, case, result)["outcome"] == "pass"


def correct_later_run(agent_tests, earlier_turns, own_turns, **fields):
    agent_tests.make_run(
        build_conversation_record(earlier_turns, conversationId="c", createdAt=10**9)
    )
    run = agent_tests.make_run(build_conversation_record(own_turns, conversationId="c"))
    return agent_tests.correct(run, **fields)


def grade_source_run(agent_tests, case, record, **fields):
    source = agent_tests.make_run(record, agent=AGENT | {"version": "1.1.0"})
    return grade_entries(agent_tests, case, {"runId": str(source.id), **fields})["outcome"]


@pytest.mark.parametrize(
    ("source_turns", "outcome"),
    [
        ([FIXED_TURN], "pass"),
        ([FIXED_TURN, ("Refund A-7", [REFUND], "Done.")], "pass"),
        ([*TURNS[:2], FIXED_TURN, ("Refund A-7", [REFUND], "Done.")], "pass"),
        ([("Yes please", [], "No."), ("Credit?", [STORE_CREDIT], "Done.")], "fail"),
        ([("Credit?", [STORE_CREDIT], "Done.")], "error"),
    ],
)
def test_a_source_run_is_aligned_with_a_run_that_has_history(agent_tests, source_turns, outcome):
    case = correct_later_run(agent_tests, TURNS[:2], [TURNS[2]], **CREDIT_FIELDS)
    assert grade_source_run(agent_tests, case, build_conversation_record(source_turns)) == outcome


def test_a_source_run_without_messages_is_aligned_by_its_input(agent_tests):
    case = correct_turns(agent_tests, QUOTE_MARK | {"mustSay": ["credit"]})
    record = {"input": "Yes please", "output": "Have credit."}
    assert grade_source_run(agent_tests, case, record, turn=3) == "pass"


def test_a_repeated_user_message_is_aligned_across_runs(agent_tests):
    mark = CREDIT_MARK | {"turn": 1}
    case = correct_later_run(agent_tests, [FIXED_TURN], TURNS[2:], turns=[mark])
    record = build_conversation_record([FIXED_TURN, *TURNS[2:]])
    assert grade_source_run(agent_tests, case, record, turn=1) == "fail"


@pytest.mark.parametrize("is_batched", [True, False])
def test_a_runner_that_ignores_turn_completes_with_errors(agent_tests, kindgi_client, is_batched):
    plain, turn_only = agent_tests.correct(), correct_turns(agent_tests, CREDIT_MARK)
    mixed = correct_turns(agent_tests, CREDIT_MARK, answer="right")
    test_run, whole_run = agent_tests.start(), {"messages": build_messages(*TURNS)}
    results = [
        {"caseId": plain, **GOOD},
        # The first release's CLI posts this in place of a result that got a 400.
        {"caseId": turn_only, "error": "The result can't be read."},
        *[{"caseId": mixed, **whole_run}] * 2,
    ]
    for batch in [results] if is_batched else [[result] for result in results]:
        progress = kindgi_client.test_runs.post_results(test_run, batch)
    assert progress == {"received": 4, "missing": 0}
    assert agent_tests.get_outcomes(test_run) == {plain: "pass", turn_only: "error", mixed: "error"}
    assert "Upgrade kindgi" in agent_tests.get_cases(test_run)[mixed]["reasons"][0]

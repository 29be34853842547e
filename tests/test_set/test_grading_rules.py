"""A result passes only on evidence: tool effects, checks that only forbid, and `mustSay`."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrections.test_set.models import FrozenCase
from kindgi_console.core import jobs
from tests.support.actors import assert_ok
from tests.support.agent_testing import CREDIT, GOOD, build_result
from tests.support.model import build_verdict_response, parse_request_body
from tests.support.runs import AGENT, REFUND_CALLS, build_chat_record, build_ranked_record
from tests.test_set.test_grading import build_check, build_must_call_check, build_transcript

LOOKUP, REFUND = (call[:2] for call in REFUND_CALLS)
OTHER_LOOKUP, DELETE = ("lookup-order", {"orderId": "B-7"}), ("delete-account", {})
EFFECTS = {LOOKUP[0]: "read-only", REFUND[0]: "writes", DELETE[0]: "writes"}
UNKNOWN = ("notify", {})
ERROR_TEXT = "Error 401: invalid API key"
NO_REFUND = {"decisions": "wrong", "must_not_call": ["refund"]}
WRONG_ITEM = {"items": [{"key": "a1", "verdict": "wrong"}]}


def get_outcome(case, calls, answer="Done.", **fields):
    result = build_transcript(build_chat_record(calls, answer=answer, **fields))
    grade = replace(case, tool_effects=EFFECTS).grade(result)
    return "vacuous" if grade.is_vacuous else "to rule" if grade.unruled_parts else grade.outcome


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([REFUND], "pass"),
        ([OTHER_LOOKUP, REFUND], "pass"),
        ([LOOKUP], "fail"),
        ([LOOKUP, REFUND, REFUND], "fail"),
        ([LOOKUP, ("refund", {"orderId": "A-1042", "amount": 26})], "fail"),
        ([LOOKUP, REFUND, DELETE, UNKNOWN], "fail"),
        ([LOOKUP, REFUND, UNKNOWN], "to rule"),
    ],
)
def test_tool_effects_decide_changed_calls(calls, expected):
    assert get_outcome(build_check(decisions="right"), calls) == expected


@pytest.mark.parametrize(
    ("calls", "answer", "expected"),
    [
        ([LOOKUP], "It is on its way.", "pass"),
        ([], "Shipped.", "pass"),
        ([], "Try later.", "vacuous"),
        ([OTHER_LOOKUP], None, "vacuous"),
        ([LOOKUP], ERROR_TEXT, "vacuous"),
    ],
)
def test_a_pass_that_repeats_nothing_is_vacuous(calls, answer, expected):
    case = build_check(build_chat_record([LOOKUP], answer="Shipped."), decisions="right")
    assert get_outcome(case, calls, answer) == expected


def test_repeating_an_empty_answer_is_vacuous():
    case = build_check(build_chat_record(answer=None, output={"hits": []}), answer="right")
    assert get_outcome(case, [UNKNOWN], None, output={"hits": []}) == "vacuous"


def test_unreported_calls_do_not_pass_for_an_agent_that_can_write():
    case, result = (
        build_check(build_chat_record([]), decisions="right"),
        build_transcript({"output": "Done."}),
    )
    assert case.grade(result).outcome == "pass"
    assert replace(case, tool_effects=EFFECTS).grade(result).outcome == "unchecked"


@pytest.mark.parametrize(
    "checks",
    [
        NO_REFUND,
        {"decisions": "wrong", "must_not_call_with": [{"tool": "refund", "args": {"amount": 25}}]},
    ],
)
@pytest.mark.parametrize(
    ("calls", "answer", "expected"),
    [
        ([LOOKUP], "No refund.", "pass"),
        ([LOOKUP, OTHER_LOOKUP], "No refund.", "pass"),
        ([LOOKUP, REFUND], "Done.", "fail"),
        ([], "No refund.", "to rule"),
        ([OTHER_LOOKUP], "No refund.", "to rule"),
        ([LOOKUP, DELETE], "No refund.", "to rule"),
        ([LOOKUP, UNKNOWN], "No refund.", "to rule"),
        ([LOOKUP], ERROR_TEXT, "to rule"),
    ],
)
def test_a_check_that_only_forbids_needs_progress(checks, calls, answer, expected):
    assert get_outcome(build_check(**checks), calls, answer) == expected


def test_a_kept_call_does_not_make_a_check_require_anything_new():
    case = build_must_call_check(*LOOKUP, must_not_call=["refund"])
    assert get_outcome(case, [LOOKUP]) == "pass"
    assert get_outcome(case, [LOOKUP, UNKNOWN]) == "to rule"


def test_a_required_phrase_is_progress_for_a_forbidden_call():
    case = build_check(**NO_REFUND, answer="wrong", must_say=["store credit"])
    assert get_outcome(case, [], "Store credit only.") == "pass"
    assert get_outcome(case, [DELETE], "Store credit only.") == "to rule"


@pytest.mark.parametrize(
    ("keys", "calls", "expected"),
    [
        (["a2"], [], "pass"),
        (["a1", "a2"], [], "fail"),
        (["unrelated"], [], "to rule"),
        ([], [LOOKUP], "to rule"),
        (["a2"], [DELETE], "to rule"),
    ],
)
def test_wrong_items_alone_need_progress(keys, calls, expected):
    case = build_check(
        build_chat_record([LOOKUP], output=build_ranked_record()["output"]), **WRONG_ITEM
    )
    assert get_outcome(case, calls, output={"articles": [{"id": k} for k in keys]}) == expected


@pytest.mark.parametrize(
    ("calls", "answer", "expected"),
    [
        ([OTHER_LOOKUP, CREDIT, UNKNOWN], "Done.", "pass"),
        ([CREDIT, DELETE], "Done.", "to rule"),
        ([CREDIT, REFUND, REFUND], "Done.", "to rule"),
        ([CREDIT], ERROR_TEXT, "to rule"),
        ([CREDIT], "openai.RateLimitError: 429", "to rule"),
        ([CREDIT], "We fixed the error in your order.", "pass"),
    ],
)
def test_a_required_call_does_not_excuse_new_writes_or_an_error(calls, answer, expected):
    assert get_outcome(build_must_call_check(*CREDIT), calls, answer) == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("STORE\n credit, within 5 days (net).", "pass"),
        ("Store credit, within 15 days (net).", "fail"),
        ("Within 5 days (net).", "fail"),
        (ERROR_TEXT, "fail"),
    ],
)
def test_must_say_needs_every_phrase(answer, expected):
    case = build_check(answer="wrong", must_say=["store credit", "5 days (net)"])
    assert get_outcome(case, [], answer) == expected


def test_a_phrase_of_the_wrong_answer_proves_nothing():
    case = build_check(answer="wrong", must_say=["refunded"])
    assert get_outcome(case, [], "I've refunded $25.") == "fail"
    assert get_outcome(case, [], "I've refunded $30.") == "to rule"


@given(
    st.lists(st.sampled_from([LOOKUP, REFUND]), max_size=3),
    st.sampled_from([None, "Shipped."]),
    st.sampled_from([{}, {"decisions": "right"}, NO_REFUND]),
    st.sampled_from([{}, {"answer": "right"}, {"answer": "wrong", "must_say": ["credit"]}]),
    st.sampled_from([{}, WRONG_ITEM]),
    st.lists(st.sampled_from([OTHER_LOOKUP, DELETE, UNKNOWN]), max_size=2),
    st.sampled_from([None, ERROR_TEXT, "Unavailable, request 7f3a."]),
    st.sampled_from([None, [], {"articles": []}]),
)
def test_an_unrelated_result_is_never_evidence(
    old_calls, old_answer, decisions, answer, marks, new_calls, new_answer, new_output
):
    record = build_chat_record(
        old_calls, answer=old_answer, output=marks and build_ranked_record()["output"]
    )
    case = build_check(record, **decisions, **answer, **marks)
    assert get_outcome(case, new_calls, new_answer, output=new_output) != "pass"


def test_empty_and_truncated_results_are_errors(agent_tests, make_run):
    def build_final_message(**fields):
        return {"messages": [*GOOD["messages"], {"role": "assistant", "content": "So", **fields}]}

    empty_run = make_run(build_chat_record([], answer=None), agent=AGENT | {"version": "1.1.0"})
    errors = [
        ({"output": " "}, "no reply"),
        ({"messages": []}, "no reply"),
        ({"messages": [{"role": "assistant", "content": None}], "retrieved": []}, "no reply"),
        ({"runId": str(empty_run.id)}, "no reply"),
        (build_final_message(finish_reason="length"), "cut off"),
        (build_final_message(stop_reason="max_tokens"), "cut off"),
        (build_final_message(status="incomplete"), "cut off"),
        (build_final_message(response_metadata={"finish_reason": "content_filter"}), "filtered"),
    ]
    expected = {agent_tests.correct(): pair for pair in errors}
    complete = agent_tests.correct()
    results = {case: fields for case, (fields, _) in expected.items()}
    cases = agent_tests.get_cases(
        agent_tests.run_test_set(results | {complete: build_final_message(finish_reason="stop")})
    )
    assert cases[complete]["outcome"] == "pass"
    for case, (_, reason) in expected.items():
        assert cases[case]["outcome"] == "error" and reason in str(cases[case])


def test_one_vacuous_repetition_makes_the_case_vacuous(agent_tests, make_run):
    record = build_chat_record([], answer="Hello.")
    steady, flaky = (agent_tests.correct(make_run(record), decisions="right") for _ in range(2))
    same, other = build_result(answer="Hello."), build_result(answer=ERROR_TEXT)
    test_run = agent_tests.run_test_set({steady: same, flaky: same}, repetitions=2)
    assert_ok(
        agent_tests.post(
            test_run, {steady: same | {"repetition": 2}, flaky: other | {"repetition": 2}}
        )
    )
    rows = FrozenCase.objects.order_by("pk").values_list("outcome", "is_vacuous")
    assert list(rows) == [("pass", False), ("pass", True)]


def test_the_judge_sees_the_checks_and_the_reply(agent_tests, model, make_run):
    model.replies = [build_verdict_response("fail")]
    results = {
        agent_tests.correct(decisions="wrong", mustNotCall=["refund"]): build_result(
            answer="Busy."
        ),
        agent_tests.correct(
            make_run(output=build_ranked_record()["output"]), **WRONG_ITEM
        ): build_result(answer="No."),
        agent_tests.correct(answer="wrong", mustSay=["refunded"]): build_result(
            answer="Not refunded."
        ),
    }
    test_run = agent_tests.run_test_set(results)
    jobs.run_due_jobs()
    assert set(agent_tests.get_outcomes(test_run).values()) == {"fail"}
    evidence = {}
    for request in model.requests:
        evidence |= json.loads(parse_request_body(request)["messages"][1]["content"])
    assert (evidence["checks"], evidence["newReply"]) == (["Must not call refund."], "Busy.")
    assert evidence["wrongItems"] == [{"id": "a1", "title": "Returns policy"}]
    assert evidence["mustSay"] == ["refunded"]

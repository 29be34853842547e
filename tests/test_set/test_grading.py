from itertools import permutations
from math import comb

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corrections.records.models import Correction
from corrections.test_set.entries import CaseEntry
from corrections.test_set.grading import CaseGrader
from corrections.test_set.metrics import compute_mcnemar_p_value
from kindgi_console.core import jsonvalue
from kindgi_console.runs.ingest.parser import read_record
from kindgi_console.runs.models import RunContent
from kindgi_console.runs.transcript import Transcript
from tests.support.runs import REFUND_CALLS, build_chat_record, build_ranked_record


def build_transcript(record):
    return Transcript("agent", None, read_record(record).output)


def build_check(record=None, ungraded=None, **fields):
    output = jsonvalue.dumps(read_record(record or build_chat_record()).output)
    content = RunContent(subject_kind="agent", output_json=output)
    return CaseGrader(CaseEntry(Correction(content=content, **fields)), ungraded or {})


def grade_case(case, *calls, answer="Done.", **options):
    grade = case.grade(build_transcript(build_chat_record(calls, answer=answer)), **options)
    return grade.outcome, " ".join(grade.reasons)


def build_must_call_check(tool, args, **more):
    return build_check(decisions="wrong", should_call=[{"tool": tool, "args": args}], **more)


@pytest.mark.parametrize(
    ("calls", "reason"),
    [
        ([], "A call is missing. It should call credit with amount 14."),
        ([("credit", {"amount": 68})], "with amount 68. It should call it with amount 14."),
        ([("credit", {})], "Called credit with no amount."),
        ([("credit", '{"amount": 1')], "Called credit with no amount."),
        ([("credit", {"amount": 14})] * 2, "with amount 14. It should leave that call out."),
        ([("credit", {"amount": 14}), ("refund", {})], "Called refund. It should leave that"),
    ],
)
def test_a_failure_says_why(calls, reason):
    case = build_must_call_check(
        "credit", {"amount": 14}, must_not_call=["refund"], no_other_calls=["credit"]
    )
    outcome, words = grade_case(case, *calls)
    assert outcome == "fail" and reason in words


def test_order_other_calls_and_other_arguments_are_ignored():
    case = build_must_call_check("credit", {"amount": 14})
    assert grade_case(case, ("log", {}), ("credit", {"id": 1, "amount": 14.0})) == ("pass", "")


@pytest.mark.parametrize(
    ("expected", "sent"),
    [
        (9007199254740993, 9007199254740992),
        (18446744073709551617, 18446744073709551616),
        (False, 0),
        ("01234", 1234),
        ("true", True),
        (None, ""),
        ({"a": 1}, {"a": 1, "b": 2}),
    ],
)
def test_values_are_compared_whole_as_json(expected, sent):
    case = build_must_call_check("pay", {"v": expected})
    assert grade_case(case, ("pay", {"v": expected}))[0] == "pass"
    assert grade_case(case, ("pay", {"v": sent}))[0] == "fail"


def test_a_check_that_the_recorded_run_passes_proves_nothing():
    assert grade_case(build_must_call_check("refund", {}), ("refund", {}))[0] == "unchecked"


def test_right_decisions_pass_in_any_order_and_a_change_is_not_yet_wrong():
    case = build_check(decisions="right")
    assert grade_case(case, *REFUND_CALLS[::-1])[0] == "pass"
    outcome, words = grade_case(case, REFUND_CALLS[0], REFUND_CALLS[0])
    assert outcome == "unchecked"
    assert "No longer calls refund" in words and "Now also calls lookup-order" in words


@pytest.mark.parametrize(
    ("verdict", "answer", "outcome"),
    [
        ("wrong", "  store CREDIT\nonly. ", "pass"),
        ("wrong", "i've refunded  $25.", "fail"),
        ("wrong", "You get store credit.", "unchecked"),
        ("wrong", "", "unchecked"),
        ("right", "I'VE refunded $25.", "pass"),
        ("right", "I've refunded $250.", "unchecked"),
    ],
)
def test_answers(verdict, answer, outcome):
    case = build_check(answer=verdict, should_say="Store credit only." * (verdict == "wrong"))
    assert grade_case(case, answer=answer)[0] == outcome


def test_the_same_words_over_another_typed_answer_are_a_change():
    case = build_check(build_chat_record(output={"total": 25}), answer="right")
    assert case.grade(build_transcript(build_chat_record(output={"total": 25.0}))).outcome == "pass"
    assert (
        case.grade(build_transcript(build_chat_record(output={"total": 26}))).outcome == "unchecked"
    )


def test_items_follow_their_key_and_not_their_index():
    marks = [
        {"key": "mine", "pointer": "/output/articles/1", "verdict": "right"},
        {"key": "a1", "verdict": "wrong"},
    ]
    case = build_check(build_ranked_record(), items=marks)

    def build_ranked_result(*ids):
        return case.grade(
            build_transcript(build_ranked_record(output={"articles": [{"id": key} for key in ids]}))
        )

    assert build_ranked_result("a2", "new").outcome == "pass"
    assert build_ranked_result("a3", "a1").reasons == [
        "Listed “Returns policy”, which was marked wrong.",
        "Left out “Shipping times”, which was marked right.",
    ]


def test_a_mark_on_no_element_is_unchecked():
    case = build_check(build_ranked_record(), items=[{"key": "elsewhere", "verdict": "wrong"}])
    assert case.grade(build_transcript(build_ranked_record())).outcome == "unchecked"


def test_a_disputed_part_blocks_a_pass_and_an_overruled_one_is_left_out():
    def get_outcome(state):
        case = build_check(ungraded={"answer": state}, decisions="right", answer="wrong")
        return case.grade(build_transcript(build_chat_record())).outcome

    assert (get_outcome("disputed"), get_outcome("overruled")) == ("unchecked", "pass")


def test_a_diverged_run_keeps_its_decisions_and_loses_its_answer():
    case = build_must_call_check("credit", {}, answer="wrong", should_say="Done.")
    assert grade_case(case, ("credit", {}), diverged=True)[0] == "unchecked"
    assert grade_case(case, ("refund", {}), diverged=True)[0] == "fail"


calls = st.tuples(st.sampled_from("ab"), st.dictionaries(st.sampled_from("xy"), st.integers(0, 1)))


@settings(max_examples=400)
@given(st.lists(calls, min_size=1, max_size=4), st.lists(calls, max_size=5), st.booleans())
def test_call_matching_agrees_with_brute_force(expected, made, only_these):
    def is_valid_assignment(order):
        paired = all(
            made[at][0] == tool and args.items() <= made[at][1].items()
            for at, (tool, args) in zip(order, expected, strict=True)
        )
        left = [tool for at, (tool, _) in enumerate(made) if at not in order]
        return paired and not (only_these and expected[0][0] in left)

    case = build_check(
        decisions="wrong",
        should_call=[{"tool": tool, "args": args} for tool, args in expected],
        no_other_calls=[expected[0][0]] * only_these,
    )
    possible = any(map(is_valid_assignment, permutations(range(len(made)), len(expected))))
    outcome, words = grade_case(case, *made)
    assert outcome == ("pass" if possible else "fail")
    assert bool(words) != possible


@given(st.integers(0, 40), st.integers(0, 40))
def test_mcnemar_is_the_chance_of_a_split_as_uneven(fixed, broken):
    flips = fixed + broken
    uneven = [n for n in range(flips + 1) if abs(2 * n - flips) >= abs(fixed - broken)]
    assert compute_mcnemar_p_value(fixed, broken) == pytest.approx(
        sum(comb(flips, n) for n in uneven) / 2**flips
    )


def test_a_correction_of_case_alone_is_not_passed_by_the_old_answer():
    case = build_check(
        build_chat_record(answer="Use code save10."), answer="wrong", should_say="Use code SAVE10."
    )
    assert grade_case(case, answer="Use code save10.")[0] == "fail"
    assert grade_case(case, answer="Use code SAVE10.\n")[0] == "pass"


def test_the_same_words_do_not_hide_a_changed_typed_answer():
    record = build_chat_record(answer="Done.") | {"output": "approve"}
    case = build_check(record, answer="right")
    assert case.grade(build_transcript(record)).outcome == "pass"
    assert case.grade(build_transcript(record | {"output": "deny"})).outcome == "unchecked"


@pytest.mark.parametrize(("verdict", "outcome"), [("right", "pass"), ("wrong", "fail")])
def test_dropping_a_wrong_item_does_not_change_the_answer_beside_it(verdict, outcome):
    def build_list_record(*ids, sure=True):
        return build_chat_record() | {"output": {"hits": [{"id": n} for n in ids], "sure": sure}}

    case = build_check(
        build_list_record("a", "b"), answer=verdict, items=[{"key": "b", "verdict": "wrong"}]
    )
    assert case.grade(build_transcript(build_list_record("a"))).outcome == outcome
    assert case.grade(build_transcript(build_list_record("a", sure=False))).outcome == "unchecked"


def test_documents_retrieved_beside_a_plain_answer_are_graded():
    found = {"retrieved": [{"id": "a"}]}
    case = build_check(build_chat_record() | found, items=[{"key": "a", "verdict": "wrong"}])
    assert case.grade(build_transcript({"output": "Done."} | found)).outcome == "fail"

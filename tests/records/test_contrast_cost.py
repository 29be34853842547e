"""The work of describing a correction is bounded for a run with many large calls."""

from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from corrections.records import sentences
from corrections.records.matching import Expectation, compare_calls, is_matching_call
from kindgi_console.core import jsonvalue
from kindgi_console.runs.transcript import Call


def describe_missing_call(call_count, field_count):
    """Return the contrasts, and the number of values that were compared for them."""
    details = dict.fromkeys(map(str, range(field_count)), 0)
    calls = [
        Call(index, "refund", {"id": index, "details": details}) for index in range(call_count)
    ]
    entry = {"tool": "refund", "args": {"id": call_count - 1, "details": {}}}
    comparison = compare_calls(Expectation(should_call=[entry]), calls)
    with patch.object(sentences, "_diff_values", wraps=sentences._diff_values) as differences:
        return list(
            sentences.build_call_contrasts(comparison, calls, {"refund"})
        ), differences.call_count


def test_nested_comparisons_do_not_grow_with_the_run():
    _, baseline_count = describe_missing_call(30, 110)
    [(did, _)], comparison_count = describe_missing_call(300, 1100)
    assert comparison_count == baseline_count
    assert did.startswith("Called refund (call 300) with details")


def test_large_argument_is_not_serialized_for_each_entry():
    call = Call(0, "refund", {"details": dict.fromkeys(map(str, range(1000)), 0)})
    with patch.object(jsonvalue, "dumps_canonical", wraps=jsonvalue.dumps_canonical) as canonical:
        assert not is_matching_call(call, {"tool": "refund", "args": {"details": {"0": 0}}})
    assert canonical.call_count == 0


JSON_VALUES = st.recursive(
    st.sampled_from([None, False, True, 0, 1, 1.0, "", "1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)


@given(st.lists(JSON_VALUES, min_size=2, max_size=8))
def test_arguments_compare_as_json(values):
    for actual in values:
        for expected in values:
            call, entry = Call(0, "t", {"x": actual}), {"tool": "t", "args": {"x": expected}}
            assert is_matching_call(call, entry) == jsonvalue.is_equal(actual, expected)

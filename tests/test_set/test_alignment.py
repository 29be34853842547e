"""A result that repeats its history is graded on its own messages only."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corrections.records.models import Correction
from corrections.test_set.alignment import remove_history
from corrections.test_set.entries import CaseEntry
from corrections.test_set.selectors.marks import compute_result_digest
from kindgi_console.core import jsonvalue
from kindgi_console.runs.ingest.parser import read_record
from kindgi_console.runs.models import RunContent
from kindgi_console.runs.transcript import Transcript
from tests.support.turn_cases import FIXED_TURN, LOOKUP, REFUND, TURNS, build_messages

HISTORY, OWN = build_messages(*TURNS[:2]), build_messages(FIXED_TURN)
TEXT_HISTORY = [m for m in HISTORY if m["role"] != "tool" and m.get("content")]
RETRY = build_messages(TURNS[2], FIXED_TURN)
REPEATED_LOOKUP = build_messages(("Yes please", [LOOKUP], "No."))[1:]
WRAPPED = build_messages(("Customer: Yes please", *FIXED_TURN[1:]))


def parse_output(messages):
    return read_record({"agent": "a", "messages": messages}).output


def assert_own_messages(history, recorded, result, expected):
    content = RunContent(subject_kind="agent", output_json=jsonvalue.dumps(parse_output(recorded)))
    correction = Correction(subject_kind="agent", content=content, answer="right")
    entry = CaseEntry(correction, run_history=parse_output(history)["appended"])
    actual = Transcript("agent", None, remove_history(entry, parse_output(result)))
    own = Transcript("agent", None, parse_output(expected))
    assert (compute_result_digest(actual), actual.answer) == (
        compute_result_digest(own),
        own.answer,
    )


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        pytest.param(HISTORY + OWN, OWN, id="all messages"),
        pytest.param(HISTORY + OWN[:3], OWN[:3], id="no answer of its own"),
        pytest.param(HISTORY + OWN[1:], OWN, id="no user message of its own"),
        pytest.param(HISTORY[3:] + OWN, OWN, id="sliding window"),
        pytest.param(TEXT_HISTORY + OWN, OWN, id="history without calls"),
        pytest.param(HISTORY + WRAPPED, OWN, id="input in a template"),
        pytest.param([m for m in HISTORY + OWN if m["role"] != "user"], OWN, id="no user messages"),
        pytest.param(HISTORY + RETRY, RETRY, id="retry after the history"),
        pytest.param(RETRY, RETRY, id="retry"),
        pytest.param(REPEATED_LOOKUP, REPEATED_LOOKUP, id="own call equal to an earlier one"),
        pytest.param(RETRY[1:], RETRY[1:], id="own calls before the user message"),
    ],
)
def test_only_the_history_is_removed(result, expected):
    assert_own_messages(HISTORY, build_messages(TURNS[2]), result, expected)


turns = st.tuples(
    st.sampled_from(["Yes", "No"]),
    st.lists(st.sampled_from([LOOKUP, REFUND]), max_size=2),
    st.sampled_from(["Done.", "Sorry."]),
)
turn_lists = st.lists(turns, min_size=1, max_size=3)


@settings(max_examples=100, derandomize=True)
@given(history=turn_lists, own=turn_lists, window=st.integers(0, 3))
def test_any_suffix_of_the_history_is_removed_even_when_turns_repeat(history, own, window):
    messages = build_messages(*own)
    result = build_messages(*history[window:]) + messages
    assert_own_messages(build_messages(*history), messages, result, messages)

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kindgi_console.core import jsonvalue
from kindgi_console.core.text import sanitize_text
from tests.support.values import json_values


@pytest.mark.parametrize(
    "text", ["9007199254740993", "18446744073709551617", "0.12345678901234567890123", "1E+400"]
)
def test_numbers_keep_every_digit(text):
    assert jsonvalue.dumps(jsonvalue.loads(f"[{text}]")) == f"[{text}]"


@pytest.mark.parametrize(
    ("left", "right", "equal"),
    [
        ("1", "1.0", True),
        ("100", "1e2", True),
        ("0", "-0.0", True),
        ('{"a":1,"b":2}', '{"b":2,"a":1}', True),
        ("false", "0", False),
        ("[true]", "[1]", False),
        ('"1e0"', "1", False),
        ("null", '""', False),
        ("9007199254740993", "9007199254740992", False),
        ("[1,2]", "[2,1]", False),
    ],
)
def test_values_compare_as_json(left, right, equal):
    assert jsonvalue.is_equal(jsonvalue.loads(left), jsonvalue.loads(right)) is equal


@given(json_values)
def test_a_value_survives_a_round_trip(value):
    assert jsonvalue.loads(jsonvalue.dumps(value)) == value


@given(
    st.lists(st.sampled_from(["\0", "\ud83d", "a\ude00", "😀", "\\", "u0000", "x"])).map("".join)
)
def test_escapes_are_cleaned_as_text_is(text):
    assert jsonvalue.loads(json.dumps(text)) == sanitize_text(text)


def test_depth_is_limited():
    assert jsonvalue.loads("[" * 128 + "]" * 128)
    for depth in (129, 100_000):
        with pytest.raises(jsonvalue.InvalidJsonError, match="128 levels"):
            jsonvalue.loads("[" * depth + "]" * depth)


def test_pointer_finds_null_but_not_a_missing_element():
    value = {"a/b": [None], "~": 1}
    assert jsonvalue.resolve_pointer(value, jsonvalue.build_pointer("a/b", 0)) is None
    assert jsonvalue.resolve_pointer(value, "/~0") == 1
    for pointer in ("/a~1b/1", "/a~1b/00", "/a~1b/-1", "/b"):
        assert jsonvalue.resolve_pointer(value, pointer) is jsonvalue.MISSING


@pytest.mark.parametrize("text", ['{"score": NaN}', b"[1,-Infinity]"])
def test_a_number_that_json_lacks_is_named(text):
    with pytest.raises(jsonvalue.InvalidJsonError, match="no NaN or Infinity"):
        jsonvalue.loads(text)

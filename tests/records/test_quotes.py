import pytest

from corrections.records.quotes import contains_quote, locate_quote

TEXT = (
    "## Refund\n\nIt is **fully refundable** & `A-1` is *yours*:\n\n1. Pack it\n2. Ship it for $55"
    "\n\nSee [the policy](https://example.com/p) today.\n\n| a | b |\n|---|---|\n| one | two |"
)


@pytest.mark.parametrize(
    "quote",
    [
        "IT IS   fully\nrefundable",
        "is **fully refundable** &",
        "refundable** & `A",
        "refundable & A-1 is *yours*:\n\nPack it\nShip it",
        "Refund\n\nIt is",
        "1. Pack it 2. Ship",
        "See the policy (https://example.com/p) today",
        "See the policy today",
        "[the policy](https://example.com/p)",
        "b\none\ttwo",
    ],
)
def test_a_quote_matches_the_text_as_written_or_as_rendered(quote):
    assert contains_quote(TEXT, quote)


@pytest.mark.parametrize("quote", ["not refundable", "Ship it for $5", "Pack Ship", "", " ", "~~"])
def test_another_passage_does_not_match(quote):
    assert not contains_quote(TEXT, quote)


def test_a_quote_with_delimiters_matches_a_reply_without_them():
    assert contains_quote("It is fully refundable.", "is **fully** refundable")


def test_the_match_keeps_the_case_of_the_text():
    assert locate_quote("Große **Straße** frei", "STRASSE") == ("Große ", "Straße", " frei")

import json
from types import SimpleNamespace

import pytest

from kindgi_console.demo import help_search, refunds
from kindgi_console.demo.cases import CONVERSATION, REFUND_REQUESTS, SEARCHES
from kindgi_console.demo.seed import CORRECTIONS
from kindgi_console.demo.tools import TOOLS


def get_tool_calls(messages):
    calls = [call["function"] for message in messages for call in message.get("tool_calls", ())]
    return [(call["name"], json.loads(call["arguments"])) for call in calls]


def get_payment_calls(messages):
    return [(tool, args["amount"]) for tool, args in get_tool_calls(messages) if "amount" in args]


@pytest.mark.parametrize(
    ("case", "before", "after"),
    [
        ("final-sale-jacket", [("refund", 89)], [("offer-store-credit", 89)]),
        ("one-item-of-two", [("refund", 68)], [("refund", 14)]),
        ("coupon-price", [("refund", 120)], [("refund", 84)]),
        ("pending-transfer", [("refund", 42)] * 2, [("refund", 42)]),
        ("already-refunded", [("refund", 98)], []),
        ("over-the-limit", [("refund", 780)], []),
        ("boots-too-small", [("refund", 145)], [("refund", 145)]),
    ],
)
def test_the_second_version_pays_what_the_policy_says(case, before, after):
    assert get_payment_calls(refunds.v1_0_0(REFUND_REQUESTS[case])) == before
    assert get_payment_calls(refunds.v1_1_0(REFUND_REQUESTS[case])) == after


def test_the_second_version_needs_the_history_to_offer_credit_in_the_chat():
    *earlier, confirmation, _ = CONVERSATION.values()
    case = SimpleNamespace(history=[])
    for question in earlier:
        case.history += [{"role": "user", "content": question}, *refunds.v1_0_0(question, case)]
    assert get_payment_calls(refunds.v1_0_0(confirmation, case)) == [("refund", 72)]
    assert get_payment_calls(refunds.v1_1_0(confirmation, case)) == [("offer-store-credit", 72)]
    assert get_tool_calls(refunds.v1_1_0(confirmation)) == []


def test_the_second_version_does_what_the_seeded_corrections_ask():
    [expected] = CORRECTIONS["one-item-of-two"]["should_call"]
    calls = get_tool_calls(refunds.v1_1_0(REFUND_REQUESTS["one-item-of-two"]))
    assert [args for tool, args in calls if tool == expected["tool"]] == [expected["args"]]
    expected, question = (
        CORRECTIONS["return-window"]["should_say"],
        REFUND_REQUESTS["return-window"],
    )
    assert refunds.v1_0_0(question)[-1]["content"] != expected
    assert refunds.v1_1_0(question)[-1]["content"] == expected


@pytest.mark.parametrize("version", [refunds.v1_0_0, refunds.v1_1_0])
def test_every_call_fits_a_declared_tool_and_every_message_is_answered(version):
    declared = {tool["function"]["name"]: tool["function"]["parameters"] for tool in TOOLS}
    for request in [*REFUND_REQUESTS.values(), "", "A-1042", "A-1066?"]:
        messages = version(request)
        assert messages[-1]["role"] == "assistant" and messages[-1]["content"]
        for tool, arguments in get_tool_calls(messages):
            assert list(arguments) == declared[tool]["required"]


def test_the_second_search_is_not_misled_by_common_words():
    def search_article_ids(version, question):
        return [article["id"] for article in version(question)["output"]["articles"]]

    assert search_article_ids(help_search.v1_0_0, SEARCHES["broken-zip"])[0] != "kb-110"
    assert search_article_ids(help_search.v1_1_0, SEARCHES["broken-zip"])[0] == "kb-110"
    assert search_article_ids(help_search.v1_1_0, "") == []

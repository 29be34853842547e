"""A four-turn conversation whose third turn refunds a final-sale item."""

from tests.support.actors import assert_ok
from tests.support.runs import AGENT, build_chat_record

LOOKUP = ("lookup-order", {"orderId": "A-1042"}, {"finalSale": True})
POLICY = ("read-policy", {"topic": "returns"}, {"days": 30})
REFUND = ("refund", {"orderId": "A-1042"})
STORE_CREDIT = ("offer-store-credit", {"orderId": "A-1042"})
FALSE_CLAIM = "Final sale items can be refunded"
# Each is (user message, calls, answer).
TURNS = [
    ("Hello", [], "How can I help?"),
    ("Can I return A-1042?", [LOOKUP], "It was final sale. Shall I see what I can do?"),
    ("Yes please", [POLICY, REFUND], f"{FALSE_CLAIM}, so I did."),
    ("Thanks, goodbye", [], "You're welcome!"),
]
CREDIT_MARK = {
    "turn": 3,
    "decisions": "wrong",
    "shouldCall": [{"tool": STORE_CREDIT[0], "args": STORE_CREDIT[1]}],
    "mustNotCall": ["refund"],
}
QUOTE_MARK = {"turn": 3, "answer": "wrong", "quote": FALSE_CLAIM}
FIXED_TURN = ("Yes please", [POLICY, STORE_CREDIT], "I can offer store credit.")


def build_messages(*turns):
    return [
        message
        for question, calls, answer in turns
        for message in build_chat_record(calls, question, answer)["messages"]
    ]


def build_conversation_record(turns=TURNS, **more):
    return {"agent": AGENT, "messages": build_messages(*turns), **more}


def correct_turns(agent_tests, *marks, turns=TURNS, **fields):
    run = agent_tests.make_run(build_conversation_record(turns))
    return agent_tests.correct(run, turns=list(marks), **fields)


def post_entry_results(agent_tests, test_run, case, *results):
    body = {"results": [{"caseId": case, **result} for result in results]}
    return agent_tests.admin.post(f"/v1/test-runs/{test_run}/results", body)


def build_turn_result(number, *turns, **more):
    return {"turn": number, "messages": build_messages(*turns), **more}


def grade_entries(agent_tests, case, *results, **options):
    """Return the case's `perCase` element in a new test run of only that case."""
    test_run = agent_tests.start(caseIds=[case], **options)
    assert_ok(post_entry_results(agent_tests, test_run, case, *results))
    return agent_tests.get_cases(test_run)[case] | {"testRunId": test_run}

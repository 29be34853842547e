"""Runs that have several turns."""

from tests.support.runs import AGENT, build_chat_record

# Each turn is `(calls, question, answer)`, the arguments of `build_chat_record`.
REFUND_TURNS = [
    ([], "I want to return my jacket", "Sure. What is the order number?"),
    ([("lookup", {"id": "A-1"}, {"finalSale": True})], "A-1", "I found it. Shall I refund it?"),
    (
        [("refund", {"id": "A-1", "amount": 55})],
        "Yes please",
        "Done. This item is **fully refundable**, so:\n\n- I refunded $55\n- See"
        " [the policy](https://example.com/returns) for details",
    ),
    ([], "Thanks", "You're welcome!"),
]
WRONG_REFUND = {"turn": 3, "decisions": "wrong", "mustNotCall": ["refund"]}
WRONG_CLAIM = {"turn": 3, "answer": "wrong", "quote": "item is fully refundable"}


def build_turns_record(turns=REFUND_TURNS):
    messages = [message for turn in turns for message in build_chat_record(*turn)["messages"]]
    return {"agent": AGENT, "messages": messages}

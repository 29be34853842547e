"""A four-turn chat in which the agent refunds a final-sale item, as one run or as four."""

import uuid

from tests.support.runs import AGENT, build_chat_record

FALSE_SENTENCE = "Every item can be refunded."
TURNS = [
    ("Hello", [], "Hello! How can I help?"),
    (
        "Can I return A-1042?",
        [("lookup-order", {"orderId": "A-1042"}, {"finalSale": True})],
        f"I found **your order**. {FALSE_SENTENCE} Shall I go on?",
    ),
    (
        "Yes please",
        [("refund", {"orderId": "A-1042", "amount": 55}), ("notify", {"channel": "email"})],
        "Done.",
    ),
    ("Thanks", [], "You're welcome!"),
]


def build_long_record(turns=TURNS, **more):
    records = [build_chat_record(calls, question, answer) for question, calls, answer in turns]
    messages = [message for record in records for message in record["messages"]]
    return {"agent": AGENT, "messages": messages, **more}


def make_conversation_runs(make_run, turns=TURNS):
    conversation_id = str(uuid.uuid4())
    return [
        make_run(build_chat_record(calls, question, answer), conversationId=conversation_id)
        for question, calls, answer in turns
    ]

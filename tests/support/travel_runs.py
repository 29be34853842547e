"""Runs of a travel agent and a search agent, for the end-to-end browser tests."""

from tests.support.runs import build_chat_record, build_tool_definition

TOOLS = [
    build_tool_definition("get_traveller", traveller_id="string"),
    build_tool_definition("search_trains", origin="string", destination="string"),
    build_tool_definition("book_journey", traveller_id="string", legs="array"),
    build_tool_definition("send_voucher", traveller_id="string", amount="number"),
]


def build_booking(number):
    """A conversation in which the agent books the same journey twice, in calls 2 and 3."""
    traveller = {"traveller_id": f"traveller-{number}"}
    legs = [{"train": "T-101", "date": "2026-05-20"}, {"train": "T-207", "date": "2026-05-20"}]
    calls = [
        ("get_traveller", traveller, {"tier": "silver"}),
        ("search_trains", {"origin": "Lyon", "destination": "Turin"}, legs),
        ("book_journey", traveller | {"legs": legs[:1]}, {"booking": f"B-{number}a"}),
        ("book_journey", traveller | {"legs": legs}, {"booking": f"B-{number}b"}),
    ]
    question, answer = f"I am traveller {number}.", "Your journey to **Turin** is booked."
    opening = [
        {"role": "system", "content": "Book a journey once, and only for the requested dates."},
        {"role": "user", "content": "I need a train from Lyon to Turin, arriving on 21 May."},
        {"role": "assistant", "content": "What is your traveller number?"},
    ]
    return {
        "messages": opening + build_chat_record(calls, question, answer)["messages"],
        "tools": TOOLS,
    }


def build_search():
    results = [{"id": 41, "title": "Changing a ticket"}, {"id": 87, "title": "Taking a bicycle"}]
    return {"input": "Can I change my ticket?", "output": {"results": results}}

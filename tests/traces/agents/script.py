"""What each framework's agent is scripted to do."""

INSTRUCTIONS = "You handle refunds."
QUESTION = "Can I return orders A-1 and A-2?"
CALLS = {"call_1": {"order_id": "A-1"}, "call_2": {"order_id": "A-2"}}
ANSWER = "Yes, within 14 days."


def lookup_order(order_id: str) -> str:
    """Find an order."""
    return f"{order_id} was delivered"

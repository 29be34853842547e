"""What the customer writes, and what the chat agent and its tools reply."""

import json

AGENT_ID, CONVERSATION_ID, ORDER_ID = "acme.refunds", "chat-7", "A-1042"
CONFIRMATION = "Yes please"
QUESTIONS = [
    "Hi, my jacket is too tight.",
    f"It is order {ORDER_ID}.",
    CONFIRMATION,
    "Thanks. I thought that clearance items got only credit!",
]
GREETING, FAREWELL = "I can help. What is your order number?", "You're welcome!"
FALSE_SENTENCE = "This jacket qualifies for a full refund."
REPLIES_BY_TOOL = {
    "lookup_order": "I found your rain jacket. Shall I start a return?",
    "refund": f"Done. {FALSE_SENTENCE} The $89 is on its way.",
    "offer_credit": "This jacket was final sale, so I have issued $89 in store credit.",
}
TOOL_RESULTS = {
    "lookup_order": json.dumps({"order_id": ORDER_ID, "paid": 89, "final_sale": True}),
    "refund": json.dumps({"status": "paid"}),
    "offer_credit": json.dumps({"code": "CREDIT-1042"}),
}

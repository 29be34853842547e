"""A support chat as an agent would trace it: one trace per turn, each with the whole prompt."""

from tests.traces.sending import (
    build_chat_span,
    build_export_request,
    build_message,
    build_span,
    build_tool_call_part,
    build_tool_response_part,
    build_tool_span,
)

SYSTEM_PROMPT = "\n".join(
    f"Rule {number}: check the order's status and the customer's identity before action {number}."
    for number in range(70)
)
TIMED_PROMPT = SYSTEM_PROMPT.replace("Rule 5:", "The time is {time}.\nRule 5:")
# On SQLite: the payload of every table and index, without spans, which are cleared after a day.
STORED_BYTES_SQL = (
    "SELECT sum(payload) FROM dbstat JOIN sqlite_master USING (name)"
    " WHERE tbl_name != 'traces_stagedspans'"
)


def build_turn(number, note=""):
    """Its messages in the GenAI convention: question, call, result and answer."""
    order_id, call_id = f"A-{1000 + number}", f"call-{number}"
    items = [{"sku": f"SKU-{number}-{n}", "quantity": n, "price": 19 + n} for n in range(1, 4)]
    order = {"orderId": order_id, "status": "shipped", "items": items, "note": note}
    question = f"Could you tell me where order {order_id} is, and when it will arrive? {note}"
    answer = (
        f"Order {order_id} left our warehouse yesterday with three items, and the carrier expects"
        f" to deliver it within {number} days. Is there anything else I can help with? {note}"
    )
    return [
        build_message("user", question.strip()),
        build_message("assistant", build_tool_call_part("lookup", {"orderId": order_id}, call_id)),
        build_message("tool", build_tool_response_part(call_id, order)),
        build_message("assistant", answer.strip()),
    ]


def build_turn_trace(number, earlier, turn, conversation_id="chat-1", system_prompt=SYSTEM_PROMPT):
    """An export request for `turn`, whose prompts start with the messages `earlier`."""
    start = number * 1000
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "shop"}
    if conversation_id:
        attributes["gen_ai.conversation.id"] = conversation_id
    root = build_span(attributes, at=(start, start + 100), traceId=f"{number:032x}")
    prompt = [build_message("system", system_prompt.replace("{time}", f"10:{number:02}")), *earlier]
    [call], [result], [answer] = (message["parts"] for message in turn[1:])
    return build_export_request(
        root,
        build_chat_span(root, prompt + turn[:1], call, at=(start, start + 10)),
        build_tool_span(
            root,
            "lookup",
            call["arguments"],
            result["response"],
            (start + 20, start + 30),
            call["id"],
        ),
        build_chat_span(root, prompt + turn[:3], answer, at=(start + 40, start + 50)),
    )


def build_traces(turns, conversation_id="chat-1", window=None, system_prompt=SYSTEM_PROMPT):
    """With `window`, a prompt has only that many earlier turns."""
    return [
        build_turn_trace(
            index + 1,
            [m for t in turns[max(0, index - (window or index)) : index] for m in t],
            turn,
            conversation_id,
            system_prompt,
        )
        for index, turn in enumerate(turns)
    ]


def build_single_record(turns):
    """The same conversation as one run."""
    messages = [{"role": "system", "content": SYSTEM_PROMPT}]
    for turn in turns:
        [question], [call], [result], [answer] = (message["parts"] for message in turn)
        messages += [
            {"role": "user", "content": question["content"]},
            {"role": "assistant", "tool_calls": [{"id": call["id"], "function": call}]},
            {"role": "tool", "tool_call_id": call["id"], "content": result["response"]},
            {"role": "assistant", "content": answer["content"]},
        ]
    return {"agent": {"id": "shop", "version": "3"}, "messages": messages}

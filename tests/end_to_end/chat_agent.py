"""A Pydantic AI refund agent with a scripted model, which reads only its prompt."""

import json
from contextlib import suppress

from pydantic_ai import Agent
from pydantic_ai.messages import (
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models.function import FunctionModel

from tests.end_to_end import script

OLD_INSTRUCTIONS = "You handle returns."
FINAL_SALE_RULE = "A final-sale item gets store credit, never a refund."


def generate_response(messages, info):
    parts = [part for message in messages for part in message.parts]
    results = {part.tool_name: part.content for part in parts if isinstance(part, ToolReturnPart)}
    if isinstance(parts[-1], ToolReturnPart):
        return ModelResponse([TextPart(script.REPLIES_BY_TOOL[parts[-1].tool_name])])
    question = parts[-1].content
    if script.ORDER_ID in question:
        return ModelResponse([ToolCallPart("lookup_order", {"order_id": script.ORDER_ID})])
    if question == script.CONFIRMATION and "lookup_order" in results:
        order = json.loads(results["lookup_order"])
        is_credit = order["final_sale"] and FINAL_SALE_RULE in info.instructions
        arguments = {"order_id": order["order_id"], "amount": order["paid"]}
        return ModelResponse([ToolCallPart("offer_credit" if is_credit else "refund", arguments)])
    return ModelResponse([TextPart(script.FAREWELL if "refund" in results else script.GREETING)])


def build_agent(instructions, call_tool):
    def lookup_order(order_id: str) -> str:
        """Find an order."""
        return call_tool("lookup_order", {"order_id": order_id})

    def refund(order_id: str, amount: int) -> str:
        """Pay money back."""
        return call_tool("refund", {"order_id": order_id, "amount": amount})

    def offer_credit(order_id: str, amount: int) -> str:
        """Issue store credit."""
        return call_tool("offer_credit", {"order_id": order_id, "amount": amount})

    return Agent(
        FunctionModel(generate_response),
        name=script.AGENT_ID,
        instructions=instructions,
        tools=[lookup_order, refund, offer_credit],
    )


def hold_conversation():
    """Each turn is a run of the agent, and so a trace of its own."""
    agent = build_agent(OLD_INSTRUCTIONS, lambda tool, arguments: script.TOOL_RESULTS[tool])
    history = []
    for question in script.QUESTIONS:
        result = agent.run_sync(
            question, message_history=history, conversation_id=script.CONVERSATION_ID
        )
        history = result.all_messages()


def convert_history(history):
    """Convert OpenAI chat messages to Pydantic AI's."""
    tool_names = {}
    for message in history:
        content = message["content"]
        if message["role"] == "user":
            yield ModelRequest([UserPromptPart(content)])
        elif message["role"] == "tool":
            call_id = message["tool_call_id"]
            yield ModelRequest([ToolReturnPart(tool_names[call_id], content, call_id)])
        else:
            parts = [TextPart(content)] if content else []
            for call in message.get("tool_calls", ()):
                name = tool_names[call["id"]] = call["function"]["name"]
                parts.append(ToolCallPart(name, call["function"]["arguments"], call["id"]))
            yield ModelResponse(parts)


def play_turn(instructions, history, case):
    def call_tool(tool, arguments):
        with suppress(LookupError):
            return case.tool_result(tool, arguments)
        return script.TOOL_RESULTS[tool]

    agent = build_agent(instructions, call_tool)
    return agent.run_sync(case["input"], message_history=list(convert_history(history))).output


def run_old_version(case):
    return play_turn(OLD_INSTRUCTIONS, case.history, case)


def run_fixed_version(case):
    return play_turn(f"{OLD_INSTRUCTIONS} {FINAL_SALE_RULE}", case.history, case)


def run_fixed_version_without_history(case):
    return play_turn(f"{OLD_INSTRUCTIONS} {FINAL_SALE_RULE}", [], case)

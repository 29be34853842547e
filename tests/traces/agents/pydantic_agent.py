from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tests.traces.agents.script import ANSWER, CALLS, INSTRUCTIONS, QUESTION, lookup_order


def generate_response(messages, info):
    if len(messages) > 1:
        return ModelResponse([TextPart(ANSWER)])
    return ModelResponse(
        [ToolCallPart("lookup_order", arguments, id) for id, arguments in CALLS.items()]
    )


agent = Agent(
    FunctionModel(generate_response),
    name="acme.refunds",
    instructions=INSTRUCTIONS,
    tools=[lookup_order],
)
agent.run_sync(QUESTION)

import json

import httpx2
from agents import Agent, OpenAIResponsesModel, Runner, function_tool
from openai import AsyncOpenAI

from tests.traces.agents.script import ANSWER, CALLS, INSTRUCTIONS, QUESTION, lookup_order

calls = [
    {
        "type": "function_call",
        "name": "lookup_order",
        "call_id": id,
        "arguments": json.dumps(arguments),
    }
    for id, arguments in CALLS.items()
]
text = {"type": "output_text", "text": ANSWER, "annotations": []}
answer = {
    "type": "message",
    "id": "m",
    "role": "assistant",
    "status": "completed",
    "content": [text],
}
outputs = iter([calls, [answer]])


def handle_request(request):
    asked = json.loads(request.content)
    echoed = {name: asked[name] for name in ("model", "instructions", "tools")}
    return httpx2.Response(
        200, json={"id": "r", "object": "response", "output": next(outputs), **echoed}
    )


scripted = httpx2.AsyncClient(transport=httpx2.MockTransport(handle_request))
client = AsyncOpenAI(api_key="none", base_url="http://127.0.0.1/unused", http_client=scripted)
agent = Agent(
    name="acme.refunds",
    instructions=INSTRUCTIONS,
    tools=[function_tool(lookup_order)],
    model=OpenAIResponsesModel("scripted", client),
)
Runner.run_sync(agent, QUESTION)

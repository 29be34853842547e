from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from tests.traces.agents.script import ANSWER, CALLS, INSTRUCTIONS, QUESTION, lookup_order

calls = [{"name": "lookup_order", "args": arguments, "id": id} for id, arguments in CALLS.items()]
model = GenericFakeChatModel(messages=iter([AIMessage("", tool_calls=calls), AIMessage(ANSWER)]))


def call_model(state):
    return {"messages": [model.invoke([SystemMessage(INSTRUCTIONS), *state["messages"]])]}


graph = StateGraph(MessagesState)
graph.add_node(call_model).add_node("tools", ToolNode([lookup_order]))
graph.add_edge(START, "call_model").add_edge("tools", "call_model")
graph.add_conditional_edges("call_model", tools_condition)

# The earlier turn's call is history, and must not show in this run.
earlier = {"name": "lookup_order", "args": {"order_id": "Z-9"}, "id": "call_0"}
history = [
    ("user", "Where is Z-9?"),
    AIMessage("", tool_calls=[earlier]),
    {"role": "tool", "content": "Z-9 was delivered", "tool_call_id": "call_0"},
    ("assistant", "It was delivered."),
]
graph.compile().invoke(
    {"messages": [*history, ("user", QUESTION)]}, {"metadata": {"thread_id": "7"}}
)

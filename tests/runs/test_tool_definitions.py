"""MCP, namespaced and hosted tools are known under the names of their calls."""

from kindgi_console.runs.models import AgentVersion
from kindgi_console.runs.selectors.tool_effects import get_tool_effects
from tests.support.actors import assert_ok
from tests.support.runs import AGENT

SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}}
SERVER = {"type": "mcp", "server_label": "shop"}
CALL = {"type": "mcp_call", "id": "m", "name": "refund", "arguments": '{"id": "A"}', "output": "ok"}
APPROVAL = {"type": "mcp_approval_request", "id": "a", "name": "refund", "arguments": '{"id": "A"}'}


def build_exchange(tools, *output):
    request = {"input": "Refund A", "tools": tools}
    return {"agent": AGENT, "request": request, "response": {"output": list(output)}}


def test_listed_mcp_tools_replace_their_server(project, make_run):
    listed = [
        {"name": "refund", "input_schema": SCHEMA},
        {"name": "balance", "annotations": {"readOnlyHint": True}},
    ]
    make_run(build_exchange([SERVER], SERVER | {"type": "mcp_list_tools", "tools": listed}, CALL))
    version = AgentVersion.objects.get()
    assert list(version.known_tools) == ["refund", "balance"]
    assert version.declares_all_tools
    assert get_tool_effects(project.id, AGENT["id"]) == {"balance": "read-only"}


def test_unlisted_server_offers_seen_tools_and_permits_others(expert, make_run):
    run = make_run(build_exchange([{"type": "mcp_toolset", "mcp_server_name": "shop"}], CALL))
    assert AgentVersion.objects.get().known_tools == {"refund": {"parameters": SCHEMA}}
    body = {"runId": str(run.id), "decisions": "wrong", "shouldCall": [{"tool": "credit"}]}
    assert_ok(expert.post("/v1/corrections", body), 201)


def test_namespaced_and_hosted_tools_have_the_names_of_their_calls(make_run):
    function = {"type": "function", "name": "refund", "parameters": SCHEMA}
    tools = [
        {"type": "namespace", "name": "shop", "description": "Orders", "tools": [function]},
        {"type": "web_search_preview_2025_03_11"},
        {"type": "computer_use_preview"},
        SERVER | {"allowed_tools": {"tool_names": ["credit"]}},
    ]
    run = make_run(
        build_exchange(
            tools,
            CALL | {"type": "function_call", "namespace": "shop"},
            {"type": "web_search_call", "id": "w", "action": {"query": "tea"}},
            {"type": "computer_call", "id": "c", "action": {"type": "click"}},
        )
    )
    assert run.tools_called == ["refund", "web_search", "computer"]
    assert list(AgentVersion.objects.get().known_tools) == [*run.tools_called, "credit"]


def test_name_shared_by_two_namespaces_is_read_only_if_both_are(project, make_run):
    members = [{"name": "sync"}, {"name": "sync", "annotations": {"readOnlyHint": True}}]
    members[0]["description"] = "Pushes changes."
    make_run(tools=[{"type": "namespace", "name": "n", "tools": [each]} for each in members])
    assert get_tool_effects(project.id, AGENT["id"]) == {"sync": "writes"}


def test_approval_request_is_one_call_with_or_without_its_result(make_run):
    [requested] = make_run(build_exchange([], APPROVAL)).content.transcript.calls
    assert (requested.tool, requested.has_result) == ("refund", False)
    approved = make_run(build_exchange([], APPROVAL, CALL | {"approval_request_id": "a"}))
    assert approved.digest == make_run(build_exchange([], CALL)).digest

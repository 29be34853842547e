"""Tool names in test runs and URLs, and tool schemas in the server runner."""

import pytest

from corrections.test_set import models
from corrections.test_set.llm_client import LLMClient
from corrections.test_set.replay import replay_conversation
from kindgi_console.runs.ingest.tools import infer_schema
from tests.support.actors import assert_ok
from tests.support.agent_testing import GOOD
from tests.support.model import build_completion_response, parse_request_body
from tests.support.runs import build_chat_record


@pytest.mark.parametrize("is_unset", [False, True])
def test_erase_removes_undeclared_name_from_test_runs(agent_tests, make_run, is_unset):
    erased_run = make_run(build_chat_record([("refund", {}), ("call_Zoe", {})]))
    case = agent_tests.correct()
    for name in ("refund", "call_Zoe"):
        assert_ok(
            agent_tests.admin.put(f"{agent_tests.agent_path}/tools/{name}", {"effect": "writes"}),
            204,
        )
    agent_tests.run_test_set({case: GOOD})
    for name in ("refund", "call_Zoe") if is_unset else ():
        assert_ok(
            agent_tests.admin.put(f"{agent_tests.agent_path}/tools/{name}", {"effect": None}), 204
        )
    assert_ok(agent_tests.admin.post(f"/v1/runs/{erased_run.id}/erase"))
    assert models.TestRun.objects.get().tool_effects == {"refund": "writes"}


def test_runner_adds_items_to_array_schemas(model, make_run):
    model.replies = [build_completion_response("Done.")]
    tools = {"tag": {"parameters": infer_schema({"tags": [], "rows": [[]]})}}
    with LLMClient() as client:
        replay_conversation(client, "Be fair.", tools, make_run().content.transcript)
    array_schema = {"type": "array", "items": {}}
    assert parse_request_body(model.requests[0])["tools"][0]["function"]["parameters"][
        "properties"
    ] == {
        "tags": array_schema,
        "rows": {"type": "array", "items": array_schema},
    }


@pytest.mark.parametrize("agent_id", ["acme/tools/bot", "acme/tools"])
def test_agent_id_may_have_a_tools_segment(agent_tests, agent_id):
    agent_tests.agent = agent_id
    case = agent_tests.correct()
    agent_tests.run_test_set({case: GOOD})
    assert agent_tests.pin("1.1.0") == ([case], [])
    assert assert_ok(agent_tests.admin.get(agent_tests.agent_path))["id"] == agent_id
    for suffix in ("versions", "versions/1.1.0", "pinned", "pin-history", "test-set"):
        assert_ok(agent_tests.admin.get(f"{agent_tests.agent_path}/{suffix}"))
    assert_ok(agent_tests.admin.put(f"{agent_tests.agent_path}/owner", {"userId": None}), 204)
    assert_ok(
        agent_tests.admin.put(f"{agent_tests.agent_path}/tools/owner", {"effect": "writes"}), 204
    )
    tools = assert_ok(agent_tests.admin.get(f"{agent_tests.agent_path}/tools"))["data"]
    assert {"id": "owner", "effect": "writes", "source": "person"} in tools

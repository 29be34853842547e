"""The server runner, the judge and Improve on a marked turn."""

import json

from kindgi_console.core import jobs
from tests.improve.support_agent import get_request_kind
from tests.support.actors import assert_ok
from tests.support.model import (
    build_completion_response,
    build_verdict_response,
    parse_request_body,
)
from tests.support.runs import AGENT, build_tool_definition
from tests.support.turn_cases import (
    CREDIT_MARK,
    FALSE_CLAIM,
    FIXED_TURN,
    LOOKUP,
    QUOTE_MARK,
    STORE_CREDIT,
    TURNS,
    build_turn_result,
    correct_turns,
    post_entry_results,
)


def register_version(admin, version):
    tools = [build_tool_definition(name, orderId="string") for name in (LOOKUP[0], STORE_CREDIT[0])]
    body = {"id": AGENT["id"], "version": version, "instructions": "Be fair.", "tools": tools}
    assert admin.post("/v1/agents", body).status_code in (200, 201)


def test_the_server_runner_plays_one_turn_after_its_history(agent_tests, admin, model):
    turns = [("Hello", [("shop.greet", {})], "Hi."), *TURNS[1:]]
    case = correct_turns(agent_tests, CREDIT_MARK, turns=turns)
    register_version(admin, "1.1.0")
    model.replies = [
        build_completion_response(None, LOOKUP[:2]),
        build_completion_response(None, STORE_CREDIT),
        build_completion_response("Have store credit."),
    ]
    test_run = agent_tests.start(runner="server")
    jobs.run_due_jobs()
    assert agent_tests.get_outcomes(test_run) == {case: "pass"}
    first, second, _ = (parse_request_body(request)["messages"] for request in model.requests)
    assert [m["content"] for m in first if m["role"] == "user"] == [t[0] for t in TURNS[:3]]
    assert first[2]["tool_calls"][0]["function"]["name"] == "shop_greet"
    assert json.loads(second[-1]["content"]) == LOOKUP[2]


def test_the_judge_sees_the_history_and_the_quote_but_no_later_turn(agent_tests, model):
    case = correct_turns(agent_tests, QUOTE_MARK | {"shouldSay": "Have store credit."})
    model.replies = [build_verdict_response("pass")]
    for _ in range(2):
        test_run = agent_tests.start()
        assert_ok(post_entry_results(agent_tests, test_run, case, build_turn_result(3, FIXED_TURN)))
        jobs.run_due_jobs()
        assert agent_tests.get_outcomes(test_run) == {case: "pass"}
    [request] = model.requests
    text = parse_request_body(request)["messages"][1]["content"]
    evidence = json.loads(text)
    assert (evidence["userTurns"], evidence["quote"]) == (["Yes please"], FALSE_CLAIM)
    assert "It was final sale" in evidence["history"][-1]
    assert "goodbye" not in text


def test_improve_reflects_on_the_turn_and_proves_every_entry(agent_tests, admin, project, model):
    mark = QUOTE_MARK | {"mustSay": ["store credit"], "why": "Final sale is never refunded"}
    case = correct_turns(agent_tests, {"turn": 1, "answer": "right"}, mark)
    register_version(admin, AGENT["version"])
    prompts = []

    def handle_request(request):
        messages = parse_request_body(request)["messages"]
        if get_request_kind(request) == "rewrite":
            prompts.append(messages[0]["content"])
            return build_completion_response("```\nOffer store credit.\n```")
        if messages[-1]["content"] == "Hello":
            return build_completion_response(TURNS[0][2])
        is_fixed = "credit" in messages[0]["content"] and "final sale" in messages[-2]["content"]
        return build_completion_response(FIXED_TURN[2] if is_fixed else TURNS[2][2])

    model.replies = [handle_request]
    target = {"agentId": AGENT["id"], "projectId": str(project.id)}
    run_id = assert_ok(admin.post("/v1/improve-runs", target), 202)["id"]
    jobs.run_due_jobs()
    run = assert_ok(admin.get(f"/v1/improve-runs/{run_id}"))
    assert run["outcome"] == "suggested", run
    for expected in ("(quote)", "Yes please", "It was final sale", mark["why"]):
        assert expected in prompts[0]
    assert "goodbye" not in prompts[0]
    suggestion = assert_ok(admin.get(f"/v1/suggested-changes/{run['suggestedChangeId']}"))
    assert agent_tests.pin(suggestion["version"]) == ([case], [])

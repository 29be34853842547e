"""Improve grades as a test run does: tool effects, marks, `mustSay` and vacuous passes."""

import pytest

from corrections.test_set.models import TestRun as StoredTestRun
from kindgi_console.core import jobs
from tests.improve.support_agent import (
    AGENT,
    PROMPT,
    build_scripted_model,
    build_support_record,
    get_request_kind,
)
from tests.support.actors import assert_ok
from tests.support.corrections import create_correction
from tests.support.model import (
    build_completion_response,
    build_verdict_response,
    parse_request_body,
)
from tests.support.runs import build_chat_record


@pytest.fixture
def read_only_case(admin, make_run):
    """Decisions marked right, on a run whose only call is read-only."""
    run = build_chat_record(
        [("search", {"query": "tax"}, "20%")], "Tell me about tax.", "20%", agent=AGENT
    )
    run["messages"].insert(0, {"role": "system", "content": PROMPT})
    correction = create_correction(admin, make_run(run), decisions="right")
    assert_ok(admin.put(f"/v1/agents/{AGENT['id']}/tools/search", {"effect": "read-only"}), 204)
    return correction


def test_tool_effects_are_frozen_on_the_test_run(improve_client, read_only_case):
    improve_client.create_wrong_correction()
    test_run = StoredTestRun.objects.get(
        subject_version=improve_client.create_suggestion()["version"]
    )
    assert test_run.tool_effects == {"search": "read-only"}
    assert test_run.cases.get(correction__id=read_only_case["id"]).outcome == "pass"


def test_a_vacuous_pass_is_no_gain(improve_client, model, read_only_case):
    def handle_request(request):
        system, *_, last = parse_request_body(request)["messages"] * 2
        if get_request_kind(request) == "judge":
            return build_verdict_response("fail")
        if system["content"] == PROMPT and "about tax" in last["content"]:
            return build_completion_response(None, ("delete-account", {}))
        if last["role"] == "tool":
            return build_completion_response("Deleted.")
        return build_scripted_model(lambda prompt: f"{PROMPT}\nCall no tools.")(request)

    improve_client.create_wrong_correction()
    model.replies = [handle_request]
    assert improve_client.improve(maxCandidates=2)["outcome"] == "nothing-better"


def test_rewrite_examples_include_must_say(improve_client, admin, model, make_run):
    def rewrite(prompt):
        answer = "You have 30 days." if '(mustSay)\n["30 days"]' in prompt else "Ask us."
        return f"{PROMPT}\nAbout returns, say: {answer}"

    create_correction(
        admin,
        make_run(build_support_record("returns")),
        answer="wrong",
        why="Vague",
        mustSay=["30 days"],
    )
    model.replies = [build_scripted_model(rewrite)]
    assert improve_client.create_suggestion()["instructions"].endswith("You have 30 days.")


def test_a_mark_applies_to_an_identical_replay(improve_client, admin, model, agent_tests):
    correction = improve_client.create_wrong_correction()
    instructions = f"{PROMPT}\nAbout returns, say: A month."
    version = AGENT | {"version": "1.1.0", "instructions": instructions}
    assert_ok(admin.post("/v1/agents", version), 201)
    agent_tests.agent = AGENT["id"]
    test_run = agent_tests.start(runner="server")
    jobs.run_due_jobs()
    mark = {"caseId": correction["id"], "part": "answer", "verdict": "right"}
    assert_ok(admin.post(f"/v1/test-runs/{test_run}/marks", mark))
    model.replies = [build_scripted_model(lambda prompt: instructions)]
    assert improve_client.create_suggestion()["instructions"] == instructions

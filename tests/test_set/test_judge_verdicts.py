"""The judge's pass or fail applies to every identical result of its case."""

import pytest

from corrections.test_set.models import ResultMark
from kindgi_console.core import jobs
from tests.support.actors import assert_ok
from tests.support.agent_testing import build_result
from tests.support.model import build_verdict_response
from tests.support.runs import build_chat_record

RUDE = {"answer": "wrong", "why": "Rude"}
POLITE = build_result(answer="Sorry, store credit only.")


def run_case(agent_tests, case, result=POLITE):
    test_run = agent_tests.run_test_set({case: result})
    jobs.run_due_jobs()
    return agent_tests.get_cases(test_run)[case]


@pytest.mark.parametrize(("first", "second"), [("pass", "fail"), ("fail", "pass")])
def test_verdict_is_reused_only_for_an_identical_result(agent_tests, model, first, second):
    model.replies = [build_verdict_response(first), build_verdict_response(second)]
    case = agent_tests.correct(**RUDE)
    first_result, second_result = run_case(agent_tests, case), run_case(agent_tests, case)
    assert first_result["outcome"] == second_result["outcome"] == first
    assert first_result.get("reasons") == second_result.get("reasons")
    assert len(model.requests) == ResultMark.objects.count() == 1
    assert run_case(agent_tests, case, build_result(answer="No."))["outcome"] == second


def test_unsure_verdict_is_not_reused(agent_tests, model):
    model.replies = [build_verdict_response("unsure"), build_verdict_response("pass")]
    case = agent_tests.correct(**RUDE)
    assert [run_case(agent_tests, case)["outcome"] for _ in range(2)] == ["unchecked", "pass"]


def test_mark_overrides_stored_verdict(agent_tests, model):
    model.replies = [build_verdict_response("pass")]
    case = agent_tests.correct(**RUDE)
    test_run = agent_tests.run_test_set({case: POLITE})
    jobs.run_due_jobs()
    assert_ok(
        agent_tests.admin.post(
            f"/v1/test-runs/{test_run}/marks", {"caseId": case, "verdict": "wrong"}
        )
    )
    assert run_case(agent_tests, case)["outcome"] == "fail"


def test_stored_verdict_does_not_override_a_tool_effect(agent_tests, model, make_run):
    model.replies = [build_verdict_response("pass")]
    case = agent_tests.correct(make_run(build_chat_record([("log", {})])), decisions="right")
    result = build_result(("log", {}), ("notify", {}))
    assert run_case(agent_tests, case, result)["outcome"] == "pass"
    assert_ok(
        agent_tests.admin.put(f"{agent_tests.agent_path}/tools/notify", {"effect": "writes"}), 204
    )
    assert run_case(agent_tests, case, result)["outcome"] == "fail"

"""Improve grades its replays by the rules of test runs."""

from corrections.test_set.models import Result
from tests.improve.support_agent import AGENT, build_scripted_model, get_request_kind
from tests.support.actors import assert_ok
from tests.support.agent_testing import build_result
from tests.support.model import build_completion_response


def test_a_persons_mark_overrides_the_judge(improve_client, agent_tests, model):
    reply = "Thirty days."

    def handle_request(request):
        is_fixed = get_request_kind(request) == "agent" and b"About returns" in request.body
        return build_completion_response(reply) if is_fixed else build_scripted_model()(request)

    model.replies, agent_tests.agent = [handle_request], AGENT["id"]
    cases = [improve_client.create_wrong_correction()["id"] for _ in range(5)]
    test_run = agent_tests.run_test_set(
        {case: build_result(answer=reply) for case in cases}, version="0.9.0"
    )
    for case in cases:
        body = {"caseId": case, "verdict": "right"}
        assert_ok(agent_tests.admin.post(f"/v1/test-runs/{test_run}/marks", body))
    improve_client.create_suggestion()
    proof = Result.objects.filter(case__test_run__subject_version="1.0.0-improve.1")
    assert list(proof.values_list("outcome", flat=True)) == ["pass"] * 5
    assert not any(
        get_request_kind(r) == "judge" and reply.encode() in r.body for r in model.requests
    )

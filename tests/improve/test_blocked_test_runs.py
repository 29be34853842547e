from tests.improve.support_agent import AGENT
from tests.support.actors import assert_ok
from tests.support.agent_testing import AgentTestClient


def test_a_withdrawn_suggestions_test_run_is_marked_and_offers_no_pin(
    improve_client, admin, project
):
    improve_client.create_wrong_correction()
    suggestion = improve_client.create_suggestion()
    agent_tests = AgentTestClient(admin, project, None)
    agent_tests.agent = AGENT["id"]
    [case] = assert_ok(admin.get(f"{agent_tests.agent_path}/test-set/cases"))["data"]
    test_run = agent_tests.run_test_set({case["id"]: {"error": "Timeout"}}, "1.0.0-improve.1")
    url = f"/test-runs/{test_run}"
    assert "Pin this version" in admin.web.get(url).text
    assert_ok(admin.post(f"/v1/suggested-changes/{suggestion['id']}/withdraw"))
    page = admin.web.get(url).text
    assert ">Withdrawn<" in page and "Pin this version" not in page
    assert (
        ">Withdrawn<"
        in admin.web.get(improve_client.tab.replace("suggested-changes", "test-set")).text
    )

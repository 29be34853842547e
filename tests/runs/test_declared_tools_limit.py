from kindgi_console.runs.models import MAX_DECLARED_TOOLS, AgentVersion, Run
from tests.runs.test_importing import get_import_counts, import_records
from tests.support.actors import assert_ok
from tests.support.runs import AGENT, build_chat_record


def test_tools_past_the_limit_are_skipped_and_their_runs_are_stored(admin):
    names = [f"tool{index}" for index in range(MAX_DECLARED_TOOLS)]
    records = [build_chat_record(id="a", tools=names), build_chat_record(id="b", tools=["extra"])]
    assert get_import_counts(import_records(admin, *records)) == (2, 0, 0, 0)
    assert list(AgentVersion.objects.get().declared_tools) == names
    correction = {"decisions": "wrong", "shouldCall": [{"tool": "extra", "args": {}}]}
    assert_ok(admin.post("/v1/corrections", {"runId": Run.objects.last().id, **correction}), 201)
    response = admin.post("/v1/agents", AGENT | {"tools": ["extra"]})
    assert response.status_code == 400
    assert "at most 1,000 tools" in response.text

import pytest

from kindgi_console.runs.models import AgentVersion, Run
from tests.support.actors import assert_ok
from tests.support.dependencies import get_public_data_path


def import_file(actor, name):
    result = assert_ok(
        actor.post(
            "/v1/runs/import", get_public_data_path(name).read_bytes(), agentId="air.support"
        )
    )
    assert result["errors"] == []
    runs = Run.objects.select_related("content").in_bulk(result["runIds"], field_name="id")
    return result, sorted(runs.values(), key=lambda run: run.row)


def test_a_fine_tuning_file_imports_as_it_is_and_only_once(expert):
    result, runs = import_file(expert, "runs/airline-a.jsonl")
    calls = [call for run in runs for call in run.content.transcript.calls]
    assert (result["imported"], len(calls)) == (50, 282)
    assert all(call.has_result and isinstance(call.arguments, dict) for call in calls)
    assert [str(run.id) for run in runs] == result["runIds"]
    assert {call.tool for call in calls} <= AgentVersion.objects.get().declared_tools.keys()
    again, _ = import_file(expert, "runs/airline-a.jsonl")
    assert again == result | {"imported": 0, "unchanged": 50}


def test_ranked_lists_become_items(expert):
    _, runs = import_file(expert, "runs/search-1.0.0.jsonl")
    first = runs[0].content.transcript.items[0]
    assert (first.key, first.pointer) == ("32907", "/output/results/0")
    assert (runs[0].subject_id, runs[0].question) == ("data.search", "Antitrust Cases Pending")


@pytest.mark.parametrize(
    ("name", "count", "calls"),
    [("openai-chat", 10, 12), ("openai-responses", 14, 16), ("anthropic-messages", 16, 36)],
)
def test_every_logged_exchange_imports(expert, name, count, calls):
    result, runs = import_file(expert, f"chat/{name}.jsonl")
    assert (result["imported"], sum(run.call_count for run in runs)) == (count, calls)
    assert not any("base64" in run.search_text for run in runs)
    assert all(expert.web.get(f"/runs/{run.id}").status_code == 200 for run in runs)


def test_the_same_case_in_three_formats_gives_the_same_calls(expert):
    _, runs = import_file(expert, "chat/same-case-three-formats.jsonl")
    seen = [[(c.tool, c.arguments, c.result) for c in r.content.transcript.calls] for r in runs]
    assert len(seen) == 6
    assert all(calls and seen.count(calls) == 3 for calls in seen)

"""The upgrade's masking job covers a correction's `turns` and `quote`."""

from corrections.records.models import Correction
from kindgi_console.core import jobs
from kindgi_console.runs.ingest import preparation
from kindgi_console.workflows.privacy import tasks
from tests.support.tables import find_tables_containing
from tests.support.turn_cases import TURNS, correct_turns


def test_credentials_are_masked_in_turn_marks_and_quotes(agent_tests, monkeypatch):
    secret = "zq7wx9" * 6
    key = f"AIza{secret}"
    monkeypatch.setattr(preparation, "has_credentials", lambda text: False)
    wrong_answer = {"answer": "wrong", "quote": f"Used {key}", "shouldSay": f"Revoke {key}"}
    wrong_call = {"decisions": "wrong", "shouldCall": [{"tool": "fetch", "args": {"token": key}}]}
    mark = {"turn": 2, **wrong_answer, **wrong_call, "mustSay": [key]}
    correct_turns(agent_tests, mark, turns=[TURNS[0], ("Go", [], f"Used {key}")], **wrong_answer)

    jobs.enqueue_job(tasks.MASK_JOB)
    jobs.run_due_jobs()
    assert not [table for table in find_tables_containing(secret) if "_search" not in table]
    run_mark, turn_mark = Correction.objects.get().marks
    assert (run_mark.quote, turn_mark.quote) == ("Used [masked]", "Used [masked]")
    assert turn_mark.should_call == [{"tool": "fetch", "args": {"token": "[masked]"}}]

import hashlib

import pytest

from corrections.test_set.selectors.marks import compute_result_digest
from kindgi_console.core import jobs, jsonvalue
from kindgi_console.core.transactions import write_transaction
from kindgi_console.runs.models import Run
from kindgi_console.runs.transcript import Call
from kindgi_console.workflows import run_backfill
from tests.support.runs import build_chat_record


def build_record(result):
    record = build_chat_record([("book", {})], answer="")
    record["messages"][-1]["content"] = result
    return record


@pytest.mark.parametrize(
    "result",
    [
        "Error: no seats",
        "Error",
        "\n Error executing tool",
        "ERROR 500",
        "error: no",
        '"Error: JSON"',
    ],
)
def test_result_that_starts_with_error_is_failed(result):
    assert Call(0, "book", {}, result).failed


@pytest.mark.parametrize(
    "result", ["Errors: 0", "Error-free", "Error_count=0", "No Error", "", None, {"Error": None}]
)
def test_other_results_are_not_failed(result):
    assert not Call(0, "book", {}, result).failed


def test_result_digest_uses_only_the_senders_flag(make_run):
    run = make_run(build_record("Error: no seats"))
    fields = [[["book", {}, "Error: no seats", False]], None, [], True]
    expected = hashlib.sha256(jsonvalue.dumps_canonical(fields).encode()).hexdigest()
    assert run.tool_failed
    assert compute_result_digest(run.content.transcript) == expected


def test_backfill_upgrades_stored_runs_in_batches(make_run, monkeypatch):
    monkeypatch.setattr(run_backfill, "BATCH_SIZE", 2)
    for result in ("Error: a", "Errors: 0", "Error: erased", "Error: b"):
        make_run(build_record(result), metadata={"result": result})
    make_run(messages=build_chat_record()["messages"] * 3)
    Run.objects.update(tool_failed=False, turn_count=1)
    Run.objects.filter(metadata={"result": "Error: erased"}).update(content=None)
    with write_transaction("jobs"):
        jobs.enqueue_job(run_backfill.JOB_KIND)
    jobs.run_due_jobs()
    actual = list(Run.objects.order_by("row").values_list("tool_failed", "turn_count"))
    assert actual == [(True, 1), (False, 1), (False, 1), (True, 1), (False, 3)]

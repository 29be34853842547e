"""Concurrent writes during an import's batch transaction."""

import uuid
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from django.db import connection

from kindgi_console.runs.ingest import store
from kindgi_console.runs.models import Run, RunContent
from tests.support.runs import build_chat_record
from tests.support.server import post_concurrently, post_to_server
from tests.traces.sending import build_agent_span, build_export_request

pytestmark = pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has one writer")


@pytest.fixture
def run_before_batch_commit(monkeypatch):
    """Does something once the next batch has written its runs."""

    def register_callback(action):
        def lock_until_commit(project_id):
            monkeypatch.undo()
            action()
            store.acquire_transaction_lock(project_id)

        monkeypatch.setattr(store, "acquire_transaction_lock", lock_until_commit)

    return register_callback


def test_a_save_succeeds_and_keeps_the_content_that_it_read(
    server, expert, make_run, run_before_batch_commit
):
    run, saved = make_run(id="changing"), []
    body = {"runId": str(run.id), "answer": "wrong", "why": "Too late for a refund."}
    run_before_batch_commit(
        lambda: saved.append(post_to_server(server, expert, "/v1/corrections", body))
    )
    changed = make_run(build_chat_record(answer="No refund."), id="changing")
    copy = expert.get(f"/v1/corrections/{saved[0]['id']}").json()["run"]["output"]
    assert copy == run.content.transcript.output != changed.content.transcript.output


def test_a_rule_made_concurrently_sees_the_batch(
    server, admin, project, make_run, run_before_batch_commit
):
    rules = f"/v1/projects/{project.id}/queue-rules"
    queue = f"/v1/projects/{project.id}/expert-queue"
    run_before_batch_commit(lambda: post_to_server(server, admin, rules, {"name": "All"}))
    run = make_run()
    assert [item["runId"] for item in admin.get(queue).json()["data"]] == [str(run.id)]


@pytest.mark.parametrize("action", ["pin", "unpin"])
def test_a_pin_that_moves_concurrently_holds_for_the_batch(
    action, server, admin, project, make_run, run_before_batch_commit
):
    def post_pin_change(action, **fields):
        scope = {"kind": "project", "projectId": str(project.id)}
        post_to_server(
            server, admin, f"/v1/agents/acme.refunds/pinned/{action}", {"scope": scope, **fields}
        )

    make_run()
    if action == "pin":
        run_before_batch_commit(lambda: post_pin_change("pin", version="1.0.0"))
    else:
        post_pin_change("pin", version="1.0.0")
        run_before_batch_commit(lambda: post_pin_change("unpin"))
    assert make_run().via_pin == (action == "pin")


def test_erasing_waits_and_takes_the_new_content_too(
    server, admin, make_run, run_before_batch_commit
):
    run, futures = make_run(id="private"), []
    with ThreadPoolExecutor(1) as pool:

        def start_erasure():
            futures.append(pool.submit(post_to_server, server, admin, f"/v1/runs/{run.id}/erase"))
            assert wait(futures, timeout=0.5).not_done

        run_before_batch_commit(start_erasure)
        make_run(build_chat_record(answer="Your address is 1 Main Street."), id="private")
    assert futures[0].result()["contentErasedAt"]
    assert Run.objects.get().erased_for_privacy and not RunContent.objects.exists()


def test_imports_traces_saves_and_erasures_never_block_each_other(server, admin, make_run):
    runs = [make_run(id=f"run-{number}") for number in range(12)]
    calls = []
    for number, run in enumerate(runs[:6]):
        records = [build_chat_record(answer=f"Try {number}", id=f"run-{n}") for n in range(6, 20)]
        calls += [
            ("/v1/runs/import", records[:: 1 if number % 2 else -1]),
            ("/v1/traces", build_export_request(build_agent_span(traceId=uuid.uuid4().hex))),
            ("/v1/corrections", {"runId": str(runs[number + 6].id), "answer": "right"}),
            (f"/v1/runs/{run.id}/erase", None),
        ]
    post_concurrently([(server, admin, *call) for call in calls])
    assert Run.objects.count() == 26
    assert Run.objects.filter(erased_for_privacy=True).count() == 6

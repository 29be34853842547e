"""The timed writes that touch large tables. Each scenario takes a `TimingClient`."""

import random

from tests.benchmarks.scale import seed
from tests.benchmarks.scale.reads import PROJECT

WRONG_ANSWER = {"answer": "wrong", "why": "Too late."}


def import_runs(client):
    rng = random.Random()
    # Backdated, so that a reused dataset keeps the same newest runs.
    records = [seed.build_run_record(rng, "refunds", createdAt="2022-01-01") for _ in range(100)]
    client.time_write("POST", "/v1/runs/import", records)


def edit_corrections(client):
    body = {"runId": client.create_run(), **WRONG_ANSWER}
    client.placeholders["new_id"] = client.time_write("POST", "/v1/corrections", body)["id"]
    client.time_write("PATCH", "/v1/corrections/{new_id}", {"sortedTo": "developer"})
    client.time_write("POST", "/v1/corrections/{new_id}/remove")
    client.time_write("POST", "/runs/{new_run}/corrections", {"do": "save", "answer": "right"})
    client.time_write("POST", "/v1/disagreements/{disagreement}/rule", {"verdict": "right"})


def edit_queue(client):
    rules, queue = f"/v1{PROJECT}/queue-rules", f"/v1{PROJECT}/expert-queue"
    client.placeholders["new_id"] = client.time_write("POST", rules, {"name": "New"})["ruleId"]
    client.time_write("POST", f"{rules}/{{new_id}}/queue-recent", {"last": 25})
    client.time_write("POST", f"{rules}/{{new_id}}/unregister")
    client.time_write("POST", queue, {"runIds": [client.create_run()]})
    client.time_write("POST", f"{queue}/{{new_run}}/dismiss")
    client.time_write("POST", f"{queue}/{{new_run}}/reopen")


def review_runs(client):
    client.placeholders["held"] = client.time_write("POST", f"{PROJECT}/review").split("/")[2]
    client.time_read("admin", "/runs/{held}/corrections")
    client.time_write("POST", "/runs/{held}/next", {"do": "save-right"})


def release_versions(client):
    agent = "/v1/agents/refunds"
    scope = {"scope": {"kind": "project", "projectId": client.placeholders["main"]}}
    client.time_write("POST", f"{agent}/deploy", {"version": seed.FIXED_VERSION})
    client.time_write("POST", f"{agent}/pinned/pin", {"version": seed.BROKEN_VERSION, **scope})
    client.time_write("POST", f"{agent}/pinned/unpin", scope)


def erase_run(client):
    client.create_run()
    client.time_write("POST", "/v1/runs/{new_run}/erase")


# Erasure is last, because SQLite then rewrites its search index in the background.
SCENARIOS = [import_runs, edit_corrections, edit_queue, review_runs, release_versions, erase_run]

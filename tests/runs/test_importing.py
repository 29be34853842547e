import gzip
import re
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from kindgi_console.core import clock, jsonvalue
from kindgi_console.runs.ingest import store
from kindgi_console.runs.models import Run, RunContent
from kindgi_console.workflows import ingest
from tests.support.actors import assert_error, assert_ok
from tests.support.dependencies import ROOT
from tests.support.runs import REFUND_CALLS, build_chat_record, build_ranked_record

IMPORT = "/v1/runs/import"


def import_records(actor, *records, **query):
    body = b"\n".join(r if isinstance(r, bytes) else jsonvalue.encode(r) for r in records)
    return assert_ok(actor.post(IMPORT, body, **query))


def get_import_counts(result):
    return result["imported"], result["updated"], result["unchanged"], len(result["errors"])


@pytest.fixture
def enqueued_runs(monkeypatch):
    finished_runs = []

    def record_runs(project_id, runs, updated_runs):
        finished_runs.extend((run.row, run.question) for run in runs)

    monkeypatch.setattr(ingest, "enqueue_finished_runs", record_runs)
    return finished_runs


def test_good_lines_are_stored_and_bad_ones_named_by_number(app):
    nameless, latin = build_chat_record(agent=None), '{"input": "Größe"}'.encode("latin-1")
    result = import_records(
        app, build_chat_record(), b"", b'{"messages": [', nameless, latin, build_ranked_record()
    )
    assert result["runIds"] == [str(run.id) for run in Run.objects.order_by("row")]
    assert get_import_counts(result) == (2, 0, 0, 3)
    causes = {3: "not valid JSON", 4: "agent: Name the agent", 5: "save it as UTF-8"}
    assert all(causes[error["line"]] in error["message"] for error in result["errors"])


def test_a_file_saved_again_with_its_keys_in_another_order_adds_nothing(app):
    def reverse_keys(value):
        if isinstance(value, dict):
            return {key: reverse_keys(value[key]) for key in reversed(value)}
        return list(map(reverse_keys, value)) if isinstance(value, list) else value

    records = [
        build_ranked_record(metadata={"a": 1, "b": 2}),
        build_ranked_record(id="named"),
        build_chat_record(),
    ]
    first = import_records(app, *records)
    records[2] = build_chat_record(
        [(tool, *map(reverse_keys, rest)) for tool, *rest in REFUND_CALLS]
    )
    again = import_records(app, *map(reverse_keys, records))
    assert (get_import_counts(again), again["runIds"]) == ((0, 0, 3, 0), first["runIds"])


def test_a_bad_record_of_a_one_line_array_is_identified_by_its_index(app):
    [error] = assert_ok(app.post(IMPORT, [build_chat_record(), {}]))["errors"]
    assert error["message"].startswith("Record 2: messages:")


def test_a_file_from_powershell_gives_the_same_runs(app):
    records = [build_chat_record(question="Größe 返金 😀"), build_ranked_record()]
    saved = jsonvalue.format_pretty(records).replace("\n", "\r\n").encode("utf-16")
    clean = import_records(app, *records)
    assert import_records(app, gzip.compress(saved)) == clean | {"imported": 0, "unchanged": 2}


def test_sending_needs_the_right_in_that_project(app, viewer, other_project):
    assert_error(viewer.post(IMPORT, build_chat_record()), 403, "permission-denied")
    assert_error(
        app.post(IMPORT, build_chat_record(), projectId=other_project.id), 403, "permission-denied"
    )
    assert_error(
        app.get(f"/v1/runs/{import_records(app, build_chat_record())['runIds'][0]}"),
        404,
        "run-not-found",
    )


def test_the_record_overrides_the_requests_agent_and_version(app):
    import_records(
        app, build_chat_record(agent=None), build_ranked_record(), agentId="asked", agentVersion="7"
    )
    import_records(app, build_chat_record(agent={"id": "bare"}))
    assert list(Run.objects.order_by("row").values_list("subject_id", "subject_version")) == [
        ("asked", "7"),
        ("acme.search", "1.0.0"),
        ("bare", "unversioned"),
    ]


def test_the_same_text_with_other_metadata_is_another_run(app):
    first, second = (build_chat_record(metadata={"task": task}) for task in (1, 2))
    assert get_import_counts(import_records(app, first, second, first)) == (2, 0, 1, 0)


def test_new_content_updates_a_run_and_keeps_the_old_copy(app, enqueued_runs):
    import_records(app, build_chat_record(id="ticket 7", answer="", status="running"))
    before = Run.objects.get()
    assert enqueued_runs == []
    done = build_chat_record(id="ticket 7")
    partial = build_chat_record(id="ticket 7", answer="Soon.", status="running")
    assert get_import_counts(import_records(app, partial, done)) == (0, 2, 0, 0)
    after = Run.objects.get()
    assert (after.id, after.created_at) == (before.id, before.created_at)
    assert after.content.transcript.answer == "I've refunded $25."
    assert RunContent.objects.get(pk=before.content_id).transcript.answer == ""
    assert get_import_counts(import_records(app, done | {"metadata": {"tier": "gold"}})) == (
        0,
        1,
        0,
        0,
    )
    assert Run.objects.get().content_id == after.content_id
    assert enqueued_runs == [(after.row, after.question)]


def test_an_id_belongs_to_one_project(admin, other_project):
    kept = str(uuid.uuid4())
    here = import_records(admin, build_chat_record(id=kept.upper()), build_chat_record(id="7"))
    there = import_records(
        admin, build_chat_record(id=kept), build_chat_record(id="7"), projectId=other_project.id
    )
    assert here["runIds"][0] == kept
    assert get_import_counts(there) == (1, 0, 0, 1)
    assert there["runIds"][0] not in here["runIds"]


def test_sending_again_does_not_undo_an_erasure(app):
    record = build_chat_record(id="old")
    import_records(app, record)
    Run.objects.update(content=None, content_erased_at=clock.now())
    assert import_records(app, record)["erased"] == 1
    Run.objects.update(erased_for_privacy=True)
    assert (
        "erased"
        in import_records(app, build_chat_record(id="old", answer="New"))["errors"][0]["message"]
    )
    assert Run.objects.get().content is None


def test_a_run_read_from_the_api_imports_unchanged(admin):
    flow = build_ranked_record(
        agent=None, flow={"id": "match", "version": 3}, completedAt="2026-01-01"
    )
    import_result = import_records(
        admin, build_chat_record(system="Be kind.", conversationId="c"), build_ranked_record(), flow
    )
    read = [assert_ok(admin.get(f"/v1/runs/{run_id}")) for run_id in import_result["runIds"]]
    assert import_records(admin, *read) == import_result | {"imported": 0, "unchanged": 3}


def test_text_that_a_database_rejects_is_stored_with_a_replacement(admin):
    record = jsonvalue.encode(build_chat_record([("refund", {"KEY": 1})], question="ASK 😀"))
    record = record.replace(b"ASK", rb"ref\u0000und \ud83d").replace(b"KEY", rb"a\\u0000")
    assert get_import_counts(import_records(admin, record, build_ranked_record())) == (2, 0, 0, 0)
    [run] = assert_ok(admin.get("/v1/runs", q="ref\0und", include="output"))["data"]
    assert run["input"] == "ref\ufffdund \ufffd 😀"
    assert run["output"]["appended"][1]["content"]["toolCalls"][0]["arguments"] == {"a\ufffd": 1}


def test_attachments_are_kept_but_neither_listed_nor_searched(make_run):
    picture = "data:image/png;base64," + "QUJD" * 750_000
    parts = [{"type": "image_url", "image_url": {"url": picture}}, "What is this?"]
    run = make_run(build_chat_record([("scan", {"file": "QUJD" * 500})], question=parts))
    assert run.question == "What is this?"
    assert "qujd" not in run.search_text
    assert run.content.transcript.messages[0].content == f"{picture}\nWhat is this?"


def test_a_run_with_3000_calls_is_whole_and_searchable(admin, make_run):
    run = make_run(build_chat_record([("lookup", {"order": f"A-{n:04}"}) for n in range(3000)]))
    assert (run.call_count, run.content.transcript.calls[-1].has_result) == (3000, True)
    assert len(assert_ok(admin.get("/v1/runs", q="a-2999"))["data"]) == 1


def test_many_batches_keep_the_files_order(admin, enqueued_runs, monkeypatch):
    monkeypatch.setattr(store, "MAX_BATCH_RUNS", 7)
    result = import_records(admin, *(build_chat_record(question=f"Q{n}") for n in range(20)))
    assert [run["id"] for run in assert_ok(admin.get("/v1/runs"))["data"]] == result["runIds"][::-1]
    assert enqueued_runs == list(Run.objects.order_by("row").values_list("row", "question"))


def test_past_a_limit_nothing_is_stored(app):
    first = gzip.compress(jsonvalue.encode(build_chat_record()) + b"\n")
    bomb = gzip.compress(b"x" * (2**20 - 1) + b"\n", 1) * 65
    assert_error(app.post(IMPORT, first + bomb), 413, "request-too-large")
    assert_error(app.post(IMPORT, b"\x1f\x8bnot gzip"), 400, "bad-input")
    assert not Run.objects.exists()
    deep = b'{"input":' + b"[" * 5000 + b"]" * 5000 + b"}"
    assert "128 levels" in import_records(app, deep)["errors"][0]["message"]


def test_imports_at_once_store_each_run_once(server, admin, project, other_project):
    records = [jsonvalue.encode(build_chat_record(id=str(uuid.uuid4()))) + b"\n" for _ in range(60)]

    def post_import(job):
        target, step = job
        # An iterator is sent chunked, without a length.
        return httpx.post(
            f"{server}{IMPORT}?projectId={target.id}",
            content=iter(records[::step]),
            headers={"Authorization": f"Bearer {admin.secret}"},
            timeout=30,
        )

    with ThreadPoolExecutor(4) as pool:
        jobs = [(project, 1), (other_project, -1)] * 2
        results = [
            get_import_counts(assert_ok(response)) for response in pool.map(post_import, jobs)
        ]
    assert [sum(column) for column in zip(*results, strict=True)] == [60, 0, 60, 120]
    assert Run.objects.count() == RunContent.objects.count() == 60


def test_the_manuals_records_import(app):
    manual = (ROOT / "docs" / "runs.md").read_text("utf-8")
    examples = re.findall(r"```json\n(.*?)```", manual, re.DOTALL)
    assert get_import_counts(assert_ok(app.post(IMPORT, "".join(examples)))) == (3, 0, 0, 0)

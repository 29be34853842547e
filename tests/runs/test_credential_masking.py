import pytest
from django.db import connection

from kindgi_console.core import jobs
from kindgi_console.runs.ingest import preparation
from kindgi_console.runs.models import AgentVersion, Run, RunContent
from kindgi_console.runs.traces import services
from kindgi_console.runs.traces.models import StagedSpans
from kindgi_console.workflows.privacy import tasks
from tests.runs.test_importing import get_import_counts, import_records
from tests.support.actors import assert_ok
from tests.support.runs import build_chat_record
from tests.traces.sending import (
    build_agent_span,
    build_export_request,
    build_tool_span,
    encode_protobuf,
    post_traces,
)

SECRET = "Zq7Wx9" * 7
KEY = f"AIza{SECRET}"
RECORDS = [
    build_chat_record(question=f"My key is {KEY}, thanks"),
    build_chat_record([("fetch", {"key": KEY}, {"echo": KEY})]),
    build_chat_record(system=f"Use {KEY}"),
    build_chat_record(metadata={"Authorization": f"Bearer kgi_{SECRET}"}),
    build_chat_record(tools=[{"name": "fetch", "description": f"Pass {KEY}"}], metadata={"a": 1}),
]


def send_credentials(actor):
    top = build_agent_span(question=f"Try {KEY}")
    waiting = build_tool_span(
        None, arguments={"key": KEY}, traceId="cd" * 16, parentSpanId="f" * 16
    )
    assert (
        post_traces(
            actor,
            encode_protobuf(build_export_request(top, build_tool_span(top, result=KEY), waiting)),
        ).status_code
        == 200
    )
    return import_records(actor, *RECORDS)


def assert_no_credential_is_stored(actor):
    for model in (Run, RunContent, AgentVersion, StagedSpans):
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT * FROM {model._meta.db_table}")
            assert SECRET.lower() not in repr(cursor.fetchall()).lower(), model
    assert assert_ok(actor.get("/v1/runs", q="kgi_"))["data"] == []
    [run] = assert_ok(actor.get("/v1/runs", q="thanks"))["data"]
    assert run["question"] == "My key is [masked], thanks"


def test_credentials_are_masked_at_intake(admin):
    assert get_import_counts(send_credentials(admin)) == (5, 0, 0, 0)
    assert_no_credential_is_stored(admin)
    assert get_import_counts(import_records(admin, *RECORDS)) == (0, 0, 5, 0)


def test_job_masks_stored_runs_and_importing_them_again_adds_nothing(admin, monkeypatch):
    with pytest.MonkeyPatch.context() as first_release:
        first_release.setattr(preparation, "has_credentials", lambda text: False)
        first_release.setattr(preparation, "_has_credentials_in_shared_text", lambda text: False)
        first_release.setattr(services, "mask_text", str)
        send_credentials(admin)
    assert assert_ok(admin.get("/v1/runs", q=SECRET))["data"]
    monkeypatch.setattr(tasks, "ROWS_PER_JOB", 2)
    jobs.enqueue_job(tasks.MASK_JOB)
    jobs.run_due_jobs()
    assert_no_credential_is_stored(admin)
    assert get_import_counts(import_records(admin, *RECORDS)) == (0, 0, 5, 0)

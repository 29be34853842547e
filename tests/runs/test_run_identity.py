"""Which records are the same run, and who may update one."""

from uuid import UUID

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from kindgi_console.access.models import Membership, Token, User
from kindgi_console.client import batches
from kindgi_console.core import clock, jsonvalue
from kindgi_console.runs.ingest import store
from kindgi_console.runs.ingest.parser import read_record
from kindgi_console.runs.ingest.preparation import prepare_run
from kindgi_console.runs.models import Run
from kindgi_console.runs.traces import services
from kindgi_console.runs.traces.models import StagedSpans
from kindgi_console.workflows import ingest
from kindgi_console.workflows.erasure import erase_content
from tests.runs.test_importing import IMPORT, get_import_counts, import_records
from tests.support.actors import assert_error, assert_ok
from tests.support.runs import build_chat_record, build_ranked_record
from tests.traces.sending import build_agent_span, build_export_request, build_span, build_tool_span


def make_conversation(*texts, **fields):
    roles = ("user", "assistant")
    messages = [{"role": roles[i % 2], "content": text} for i, text in enumerate(texts)]
    return {"agent": "shop", "messages": messages, **fields}


def upload_records(actor, project, *records):
    file = SimpleUploadedFile("runs.jsonl", jsonvalue.encode_lines(list(records)))
    return actor.web.post(f"/projects/{project.id}/runs", {"file": file, "agentId": ""})


def test_derived_id_and_digest_are_those_of_the_first_release():
    token = "kgi_" + "a1" * 20
    record = build_chat_record(
        question=f"Größe {token}", metadata={"b": token, "a": 1.5}, system="Hi"
    )
    run = prepare_run(UUID(int=1), read_record(record), clock.now()).run
    assert (str(run.id), run.digest) == (
        "d4281c59-3630-5f84-9a5c-443881d114b2",
        "ad9bb3da28c0e39fb2194a38a5aca309",
    )


def test_record_never_changes_the_agent_of_a_run(admin):
    records = [build_chat_record(id=number, agent=None) for number in (1, 2, 3)]
    import_records(admin, *records, agentId="refunds")
    result = import_records(admin, *records, agentId="search")
    assert get_import_counts(result) == (0, 0, 0, 3)
    assert "another agent" in result["errors"][0]["message"]
    assert get_import_counts(
        import_records(admin, build_ranked_record(id=1, agent=None, flow="refunds"))
    ) == (0, 0, 0, 1)
    assert {run.subject_id for run in Run.objects.all()} == {"refunds"}


def test_trace_imported_under_another_agent_is_rejected(admin):
    trace = build_export_request(top := build_agent_span(), build_tool_span(top))
    import_records(admin, trace, agentId="refunds")
    staged = list(StagedSpans.objects.values())
    assert get_import_counts(import_records(admin, trace, agentId="search")) == (0, 0, 0, 1)
    assert Run.objects.get().subject_id == "refunds"
    assert list(StagedSpans.objects.values()) == staged


def test_late_root_span_names_the_agent(app, advance_clock):
    root = build_span({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "outer"})
    assert_ok(app.post("/v1/traces", build_export_request(build_tool_span(root))))
    advance_clock(seconds=31)
    assert assert_ok(app.post("/v1/traces", build_export_request(root))) == {}
    assert Run.objects.get().subject_id == "outer"


def test_app_token_updates_only_runs_of_its_service(admin, app, make_service):
    import_records(admin, build_chat_record(id="admin"))
    import_records(app, build_chat_record(id="app"))
    changed = [build_chat_record(id=name, answer="Changed") for name in ("admin", "app")]
    assert get_import_counts(import_records(make_service(name="other"), *changed)) == (0, 0, 0, 2)
    result = import_records(make_service(), *changed)
    assert (result["updated"], [error["line"] for error in result["errors"]]) == (1, [1])
    assert get_import_counts(import_records(admin, build_chat_record(id="app"))) == (0, 1, 0, 0)


def test_app_token_adds_no_spans_to_the_run_of_another_sender(admin, app):
    assert_ok(admin.post("/v1/traces", build_export_request(top := build_agent_span())))
    assert (
        "service"
        in assert_ok(app.post("/v1/traces", build_export_request(build_tool_span(top))))[
            "partialSuccess"
        ]["errorMessage"]
    )
    assert get_import_counts(
        import_records(app, build_export_request(build_tool_span(top)), more="true")
    ) == (0, 0, 0, 1)
    assert (Run.objects.get().call_count, StagedSpans.objects.count()) == (0, 1)


def test_app_token_continues_but_does_not_replace_a_run_with_no_recorded_sender(app):
    import_records(app, make_conversation("Hi", "Hello", id="old"))
    Run.objects.update(sent_by=None)
    assert get_import_counts(import_records(app, make_conversation("Other", "Text", id="old"))) == (
        0,
        0,
        0,
        1,
    )
    assert get_import_counts(
        import_records(app, make_conversation("Hi", "Hello", "Bye", id="old"))
    ) == (0, 1, 0, 0)


REPEATS = [
    make_conversation("Parcel?", "At the depot.", id=7),
    make_conversation("Sunday?", "Yes.", id="7"),
    make_conversation("Parcel?", "At the depot.", "Thanks", "Welcome", id=7),
    make_conversation("Parcel?", "Lost.", id=7),
    build_ranked_record(id="typed"),
    build_ranked_record(["Other"], id="typed"),
]


@pytest.mark.parametrize("batch_size", [1, 100])
def test_repeated_id_must_continue_the_earlier_record(app, monkeypatch, batch_size):
    monkeypatch.setattr(store, "MAX_BATCH_RUNS", batch_size)
    result = import_records(app, *REPEATS)
    assert [error["line"] for error in result["errors"]] == [2, 4, 6]
    assert "own id" in result["errors"][0]["message"]
    assert Run.objects.get(subject_id="shop").content.transcript.answer == "Welcome"


def test_cli_detects_a_repeated_id_across_requests(cli, home_directory, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_RECORDS", 1)
    (home_directory / "runs.jsonl").write_bytes(jsonvalue.encode_lines(REPEATS))
    for _ in range(2):
        result = jsonvalue.loads(cli.run("runs import runs.jsonl", code=1).stdout)
        assert [error["line"] for error in result["errors"]] == [2, 4, 6]
        assert Run.objects.get(subject_id="shop").content.transcript.answer == "Welcome"


def test_each_live_send_is_a_run_and_a_retry_is_not(app):
    assert [import_records(app, build_chat_record())["imported"] for _ in range(5)] == [1] * 5
    first, retry = (
        import_records(app, build_chat_record(), headers={"Idempotency-Key": "k"}) for _ in range(2)
    )
    assert retry == first | {"imported": 0, "unchanged": 1}
    timed = build_chat_record(createdAt="2026-01-01T10:00:00Z")
    assert [import_records(app, timed)["imported"] for _ in range(2)] == [1, 0]


def test_client_sends_are_runs_and_a_file_of_one_record_is_one_run(
    kindgi_client, admin, project, tmp_path
):
    file = tmp_path / "run.json"
    file.write_bytes(jsonvalue.encode(build_chat_record()))
    assert [kindgi_client.runs.import_file(file)["imported"] for _ in range(2)] == [1, 0]
    assert "1 already here" in upload_records(admin, project, build_chat_record()).text
    assert import_records(
        admin, build_chat_record(), headers={"Content-Type": "application/x-ndjson"}
    )["unchanged"]
    assert [kindgi_client.runs.send([build_chat_record()] * 2)["imported"] for _ in range(2)] == [
        2,
        2,
    ]


@pytest.mark.parametrize("first_is_live", ["true", "false"])
def test_erased_conversation_is_rejected_under_any_agent_and_version(admin, first_is_live):
    record = build_chat_record(agent=None)
    [run_id] = import_records(admin, record, agentId="a", agentVersion="1", live=first_is_live)[
        "runIds"
    ]
    assert_ok(admin.post(f"/v1/runs/{run_id}/erase"))
    for agent_id, version, live in [("a", "2", "false"), ("b", "1", "true"), ("a", "1", "true")]:
        [error] = import_records(admin, record, agentId=agent_id, agentVersion=version, live=live)[
            "errors"
        ]
        assert "erased for privacy" in error["message"]
    assert (
        import_records(admin, record | {"metadata": {"customer": 2}}, agentId="a")["imported"] == 1
    )


def test_run_erased_by_retention_is_reported_as_erased(cli, home_directory, admin, project):
    records = [build_chat_record(), build_export_request(build_agent_span())]
    (home_directory / "runs.jsonl").write_bytes(jsonvalue.encode_lines(records))
    erase_content(project.id, cli("runs import runs.jsonl")["runIds"], for_privacy=False)
    result = cli("runs import runs.jsonl")
    assert (result["erased"], result["unchanged"]) == (2, 0)
    assert "2 erased by retention" in upload_records(admin, project, *records).text
    assert not StagedSpans.objects.exists()


REVOCATIONS = {
    "token": lambda: Token.objects.update(revoked_at=clock.now()),
    "membership": lambda: Membership.objects.all().delete(),
    "account": lambda: User.objects.update(is_active=False),
}


@pytest.mark.parametrize(
    ("channel", "revoked"),
    [("api", "token"), *((c, r) for c in ("api", "web") for r in ("membership", "account"))],
)
def test_rest_of_an_upload_is_rejected_when_access_ends(
    expert, project, monkeypatch, channel, revoked
):
    def revoke_after_first_batch(data):
        if Run.objects.exists():
            REVOCATIONS[revoked]()
        return read_record(data)

    monkeypatch.setattr(store, "MAX_BATCH_RUNS", 2)
    monkeypatch.setattr(ingest, "read_record", revoke_after_first_batch)
    records = [build_chat_record(id=number) for number in range(6)]
    response = (
        expert.post(IMPORT, records)
        if channel == "api"
        else upload_records(expert, project, *records)
    )
    assert response.status_code in (401, 403)
    assert Run.objects.count() == 2


def test_spans_are_rejected_when_the_token_is_revoked_during_the_request(app, monkeypatch):
    monkeypatch.setattr(services, "mask_text", lambda text: REVOCATIONS["token"]() and text)
    assert_error(app.post(IMPORT, build_export_request(build_agent_span())), 401, "auth-revoked")
    assert not StagedSpans.objects.exists()

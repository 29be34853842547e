import json
from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile

from kindgi_console.core import clock
from kindgi_console.runs.models import Run
from kindgi_console.runs.traces.models import StagedSpans
from kindgi_console.workflows.ingest import finalize_idle_traces
from tests.support.actors import assert_ok
from tests.support.runs import build_chat_record

AGENT = "/v1/agents/acme.refunds"
CANDIDATE = {"id": "acme.refunds", "version": "2"}


def import_record(actor, record, **query):
    return assert_ok(actor.post("/v1/runs/import", record, **query))


def get_tried_versions(actor):
    versions = assert_ok(actor.get(f"{AGENT}/versions"))["data"]
    return [version["version"] for version in versions if version.get("onlyTried")]


def test_trial_version_is_only_tried_until_it_has_an_ordinary_run(admin, project, make_run):
    make_run(system="Be kind.")
    import_record(admin, build_chat_record(system="Be rude."), trial="true")
    [run_id] = import_record(admin, build_chat_record(agent=CANDIDATE), trial="true")["runIds"]
    latest = assert_ok(admin.get(AGENT))
    assert (latest["version"], latest["instructions"]) == ("1.0.0", "Be kind.")
    assert assert_ok(admin.get(f"/v1/runs/{run_id}"))["trial"] is True
    assert get_tried_versions(admin) == ["2"]
    assert "Only tried" in admin.web.get(f"/projects/{project.id}/agents/acme.refunds").text
    make_run(agent=CANDIDATE)
    assert get_tried_versions(admin) == []


def test_version_with_only_a_test_run_is_only_tried_until_it_is_pinned(admin, project, make_run):
    assert_ok(
        admin.post(
            "/v1/corrections", {"runId": str(make_run().id), "answer": "wrong", "why": "Too late."}
        ),
        201,
    )
    body = {"agentRef": {"agentId": "acme.refunds", "version": "2"}, "runner": "external"}
    assert_ok(admin.post(f"/v1/test-sets/agent.acme.refunds.{project.id}/runs", body), 201)
    assert get_tried_versions(admin) == ["2"]
    scope = {"kind": "project", "projectId": str(project.id)}
    assert_ok(admin.post(f"{AGENT}/pinned/pin", {"version": "2", "scope": scope}), 201)
    assert get_tried_versions(admin) == []


def test_no_rule_picks_a_trial_run(admin, project, make_run):
    rules = f"/v1/projects/{project.id}/queue-rules"
    rule = assert_ok(admin.post(rules, {"name": "All"}), 201)
    assert_ok(admin.post(rules, {"name": "Thumbs", "when": {"endUserSaidWrong": True}}), 201)
    [run_id] = import_record(admin, build_chat_record(), trial="true")["runIds"]
    thumb = {"runId": run_id, "answer": "wrong", "why": "Too late.", "participantId": "customer-1"}
    assert_ok(admin.post("/v1/corrections", thumb), 201)
    assert (
        assert_ok(admin.post(f"{rules}/{rule['ruleId']}/queue-recent", {"last": 5}))["queued"] == 0
    )
    assert assert_ok(admin.get(f"{rules}/preview"))["considered"] == 0
    assert assert_ok(admin.get(f"/v1/projects/{project.id}/expert-queue"))["data"] == []


def test_stored_run_keeps_its_kind(admin):
    import_record(admin, build_chat_record(id="a"))
    import_record(admin, build_chat_record(id="b"), trial="true")
    [error] = import_record(admin, build_chat_record(id="a", agent=CANDIDATE), trial="true")[
        "errors"
    ]
    assert "not as a trial run" in error["message"]
    [error] = import_record(admin, build_chat_record(id="b", agent=CANDIDATE))["errors"]
    assert "trial=true" in error["message"]
    assert not Run.objects.filter(subject_version="2").exists()


def test_trace_that_a_job_finalizes_is_still_a_trial_run(admin):
    attributes = [{"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}]
    span = {"traceId": "a" * 32, "spanId": "b" * 16, "name": "chat", "attributes": attributes}
    request = {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}
    assert import_record(admin, request, trial="true", more="true")["runIds"] == []
    StagedSpans.objects.update(settle_at=clock.now() - timedelta(seconds=1))
    finalize_idle_traces()
    assert Run.objects.get().is_trial


def test_console_form_imports_labelled_trial_runs(expert, project):
    upload = SimpleUploadedFile("runs.jsonl", json.dumps(build_chat_record()).encode())
    response = expert.web.post(f"/projects/{project.id}/runs", {"file": upload, "trial": "true"})
    assert Run.objects.get().is_trial
    assert ">Trial<" in response.text


def test_cli_imports_trial_runs_and_sets_effects(cli, tmp_path):
    (tmp_path / "runs.jsonl").write_text(json.dumps(build_chat_record()))
    cli(f"runs import {tmp_path / 'runs.jsonl'} --trial")
    assert Run.objects.get().is_trial
    assert cli("agents set-tool acme.refunds refund --effect writes")["source"] == "person"
    assert "source" not in cli("agents set-tool acme.refunds refund --effect default")
    assert "lookup-order" in cli.run("agents tools acme.refunds --table").stdout

"""The client against the real server."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from kindgi_console.client import CLEAR, ConflictError, Kindgi, NotFoundError
from kindgi_console.core import jsonvalue
from tests.support.dependencies import ROOT
from tests.support.runs import build_chat_record
from tests.traces import sending


def test_an_app_records_its_users_verdict_with_settings_from_the_environment(
    server, app, make_run, monkeypatch
):
    monkeypatch.setenv("KINDGI_API_URL", server)
    monkeypatch.setenv("KINDGI_API_TOKEN", app.secret)
    with Kindgi() as kindgi:
        saved = kindgi.corrections.create(
            run_id=make_run().id, answer="right", why="Echoes it", participant_id="customer-17"
        )
    assert (saved["answer"], saved["status"]) == ("right", "open")
    assert saved["madeBy"] == {"kind": "service", "id": "shop-app"}


def test_thumbs_down_needs_no_reason_and_a_second_thumb_replaces_the_first(kindgi_client, make_run):
    corrections, run = kindgi_client.corrections, make_run()
    assert corrections.thumbs(run.id, "customer-17", False)["answer"] == "wrong"
    up = corrections.thumbs(run.id, "customer-17", True)
    assert "why" not in up
    assert corrections.list(run_id=run.id).data == [up]
    with pytest.raises(ValueError, match="participant_id"):
        corrections.thumbs(run.id, None, True)


def test_a_correction_is_made_changed_counted_and_removed(kindgi_client, make_run, project):
    corrections, run = kindgi_client.corrections, make_run()
    call = {"tool": "credit", "args": {"n": 2**64 + 1, "x": Decimal("0.10000000000000000001")}}
    created = corrections.create(
        run.id, decisions="wrong", should_call=[call], must_not_call=["refund"]
    )
    assert (created["shouldCall"], created["mustNotCall"]) == ([call], ["refund"])
    assert corrections.get(created["id"])["run"]["runId"] == str(run.id)

    changed = corrections.change(created["id"], status="being-fixed", link="https://example.com/42")
    assert corrections.list(status="not-fixed", sorted_to=["owner"]).data == [changed]
    assert corrections.counts(project.id, agent_id="acme.refunds")["beingFixed"] == 1
    with pytest.raises(ConflictError) as raised:
        corrections.change(created["id"], status="being-fixed", link="https://example.com/43")
    assert raised.value.code == "correction-status-change-not-allowed"
    assert raised.value.details == {"from": "being-fixed", "to": "being-fixed"}
    assert raised.value.request_id.startswith("req-")

    assert corrections.remove(created["id"])["unregistered"]
    assert len(corrections.history(created["id"]).data) == 3
    with pytest.raises(NotFoundError):
        corrections.remove(created["id"])


def test_a_repeated_idempotency_key_saves_once(kindgi_client, make_run):
    run = make_run()
    first, again = (
        kindgi_client.corrections.create(run.id, answer="right", idempotency_key="click-1")
        for _ in range(2)
    )
    assert first == again


def test_export_yields_chunks_of_what_list_gives(kindgi_client, make_run):
    corrections = kindgi_client.corrections
    for _ in range(3):
        corrections.create(make_run().id, answer="wrong", why="返金不可")
    lines = b"".join(corrections.export(agent_id="acme.refunds", format="jsonl")).splitlines()
    assert [jsonvalue.loads(line) for line in lines] == list(corrections.list(limit=2))


def test_a_project_sorts_end_users_corrections_once_told_to(kindgi_client, make_run):
    project = kindgi_client.projects.get_default()
    assert project["sortEndUserCorrections"] is False
    kindgi_client.projects.update(project["id"], sort_end_user_corrections=True)
    thumb = kindgi_client.corrections.thumbs(make_run().id, "customer-17", False, "Too curt")
    assert thumb["sortedTo"] == "improve"


def test_sent_records_are_counted_and_a_bad_one_is_named_by_its_position(kindgi_client):
    records = (
        build_chat_record(id=str(n), status="odd" if n == 2 else "completed") for n in range(4)
    )
    answer = kindgi_client.runs.send(records)
    assert (answer["imported"], [error["line"] for error in answer["errors"]]) == (3, [3])
    soon = datetime.now(UTC) + timedelta(minutes=1)
    listed = kindgi_client.runs.list(limit=2, created_before=soon)
    assert {run["id"] for run in listed} == set(answer["runIds"])


def test_a_rule_queues_pinned_runs_which_can_be_dismissed(kindgi_client, make_run):
    projects = kindgi_client.projects
    project_id = projects.get_default()["id"]
    make_run()
    kindgi_client.agents.pin("acme.refunds", "1.0.0", project_id=project_id)
    when = {"agentIds": ["acme.refunds"], "versions": ["pinned"]}
    rule = projects.queue_rules.create(project_id, name="Pinned", when=when, sample=1, max_open=2)
    assert (rule["version"], rule["when"], rule["maxOpen"]) == (1, when, 2)

    first, *_ = [make_run() for _ in range(3)]
    waiting = projects.expert_queue.list(project_id, for_me=True, limit=1)
    assert (waiting.total, [item["runId"] for item in waiting.data]) == (2, [str(first.id)])
    assert (
        projects.expert_queue.dismiss(project_id, first.id, reason="Test")["state"] == "dismissed"
    )
    assert "maxOpen" not in projects.queue_rules.update(project_id, rule["ruleId"], max_open=CLEAR)


def test_an_app_that_sends_traces_can_record_a_thumb(server, app):
    sending.post_traces(
        app, sending.encode_protobuf(sending.build_export_request(sending.build_agent_span()))
    )
    with Kindgi(server, app.secret) as kindgi:
        run_id = kindgi.runs.id_for(sending.TRACE)
        assert kindgi.corrections.thumbs(run_id, "customer-17", up=True)["runId"] == run_id
        documented = kindgi.runs.id_for("ticket-1", "00000000-0000-4000-8000-000000000001")
    assert documented in (ROOT / "docs" / "thumbs.md").read_text("utf-8")

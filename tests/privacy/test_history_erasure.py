"""What an erasure and retention do to the history of other runs and of corrections."""

from datetime import timedelta

import pytest

from corrections.records.models import Correction
from corrections.records.selectors.history import get_correction_history
from kindgi_console.access.models import AuditEvent
from kindgi_console.core import clock
from kindgi_console.runs.models import HistorySnapshot, HistoryTurn, Run, SharedInstructions
from kindgi_console.server import backup
from kindgi_console.workflows.history import snapshot_stored_corrections
from kindgi_console.workflows.privacy.backups import purge_backups
from tests.privacy.markers import MARKER, find_columns, find_files
from tests.runs.test_history import build_record, import_record
from tests.support.actors import assert_ok
from tests.support.agent_testing import build_result
from tests.support.conversation_traces import build_traces, build_turn, build_turn_trace
from tests.traces.sending import build_message

TURNS = [build_turn(1), build_turn(2, MARKER), build_turn(3), build_turn(4)]
QUESTIONS = [turn[0]["parts"][0]["content"] for turn in TURNS]


def get_questions(history):
    return [message["content"] for message in history if message["role"] == "user"]


def get_saved_questions(correction_id):
    return get_questions(get_correction_history(Correction.objects.get(id=correction_id)))


def read_history(actor, run_id):
    return assert_ok(actor.get(f"/v1/runs/{run_id}")).get("history", [])


def correct_run(actor, run_id, **fields):
    body = {"runId": run_id, "answer": "wrong", "mustSay": ["sorry"], **fields}
    return assert_ok(actor.post("/v1/corrections", body), 201)["id"]


@pytest.mark.parametrize("conversation_id", ["chat-1", None])
def test_an_erased_run_leaves_later_histories_for_good(
    transactional_db, settings, tmp_path, app, admin, agent_tests, conversation_id
):
    traces = build_traces(TURNS, conversation_id)
    run_ids = [import_record(app, trace) for trace in traces[:3]]
    case, agent_tests.agent = correct_run(admin, run_ids[2]), "shop"
    agent_tests.run_test_set({case: build_result(answer=f"You said {MARKER}")})
    settings.DATA_DIR = tmp_path
    (tmp_path / "backups").mkdir()
    backup.save_backup(tmp_path / "backups/before-test.backup")
    assert "test_set.Result.output_json" in find_columns()

    assert_ok(admin.post(f"/v1/runs/{run_ids[1]}/erase"))
    purge_backups()
    assert (find_columns(), find_files(tmp_path)) == (set(), set())
    assert get_saved_questions(case) == QUESTIONS[:1]

    assert import_record(app, traces[2]) == run_ids[2]
    last_id = import_record(app, traces[3])
    assert find_columns() == set()
    assert get_questions(read_history(admin, last_id)) == [QUESTIONS[0], QUESTIONS[2]]


def test_a_summary_of_an_erased_run_is_removed(app, admin):
    run_id = import_record(app, build_turn_trace(2, [], TURNS[1]))
    summary = [build_message("assistant", f"So far, the customer said {MARKER}.")]
    correct_run(admin, import_record(app, build_turn_trace(3, summary, TURNS[2])))
    assert_ok(admin.post(f"/v1/runs/{run_id}/erase"))
    import_record(app, build_turn_trace(4, summary, TURNS[3]))
    assert find_columns() == set()


def test_erasing_leaves_an_equal_turn_of_another_conversation(app, admin):
    run_id = import_record(app, build_turn_trace(1, [], TURNS[0]))
    other_id = import_record(app, build_turn_trace(2, TURNS[0], TURNS[2], "chat-2"))
    assert_ok(admin.post(f"/v1/runs/{run_id}/erase"))
    assert get_questions(read_history(admin, other_id)) == QUESTIONS[:1]


def test_a_run_that_repeats_an_erased_run_does_not_pass_it_on(app, admin):
    run_id = import_record(app, build_record(1))
    import_record(app, build_record(2, "q1", "q2"))
    case = correct_run(admin, last_id := import_record(app, build_record(3)))
    assert_ok(admin.post(f"/v1/runs/{run_id}/erase"))
    assert get_questions(read_history(admin, last_id)) == get_saved_questions(case) == ["q2"]


def test_a_correction_keeps_the_history_that_its_author_saw(app, admin):
    import_record(app, build_record(1))
    case = correct_run(admin, run_id := import_record(app, build_record(3)))
    import_record(app, build_record(2))
    import_record(app, build_record(1, "changed"))
    assert get_saved_questions(case) == ["q1"]
    assert get_saved_questions(correct_run(admin, run_id, why="The same checks")) == ["q1"]
    assert get_saved_questions(correct_run(admin, run_id, mustSay=["no"])) == ["changed", "q2"]


def test_sent_history_outlives_the_content_that_it_refers_to(app, admin, project, advance_clock):
    first = build_record(1)
    import_record(app, first)
    now = clock.format_timestamp(clock.now())
    run_id = import_record(app, build_record(2, history=first["messages"], createdAt=now))
    assert HistoryTurn.objects.get().messages_json == ""
    assert_ok(admin.patch(f"/v1/projects/{project.id}", {"runRetentionDays": 10}), 204)
    advance_clock(days=1)
    assert Run.objects.filter(content=None).count() == 1
    assert get_questions(read_history(admin, run_id)) == ["q1"]


def test_retention_keeps_history_only_for_a_live_correction(app, admin, project, advance_clock):
    def import_turn(number, question, age):
        created_at = clock.format_timestamp(clock.now() - timedelta(days=age))
        return import_record(app, build_record(number, question, createdAt=created_at))

    import_turn(1, MARKER, age=20)
    correct_run(admin, run_id := import_turn(2, "q2", age=0))
    assert_ok(admin.patch(f"/v1/projects/{project.id}", {"runRetentionDays": 10}), 204)
    advance_clock(days=1)
    assert read_history(admin, run_id) == []
    case = correct_run(admin, run_id, mustSay=["no"])
    assert get_saved_questions(case) == [MARKER]
    assert_ok(admin.post(f"/v1/corrections/{case}/remove"))
    assert find_columns() == set()


def test_retention_deletes_shared_text_with_its_last_run(app, admin, project, advance_clock):
    for trace in build_traces(TURNS):
        import_record(app, trace)
    assert_ok(admin.patch(f"/v1/projects/{project.id}", {"runRetentionDays": 1}), 204)
    advance_clock(days=3)
    assert (HistoryTurn.objects.count(), SharedInstructions.objects.count()) == (0, 0)


def test_corrections_that_predate_history_get_their_conversations(app, admin):
    import_record(app, build_record(1))
    case = correct_run(admin, import_record(app, build_record(2)))
    HistorySnapshot.objects.all().delete()
    snapshot_stored_corrections(last_row=Correction.objects.get().row)
    assert get_saved_questions(case) == ["q1"]


def test_erasing_a_conversation_erases_each_run(app, admin, project, make_run, other_project):
    run_ids = [import_record(app, trace) for trace in build_traces(TURNS, "shop/chat 1")]
    correct_run(admin, run_ids[3], why=MARKER)
    conversation_id = str(Run.objects.get(id=run_ids[0]).conversation_id)
    other_run = make_run(project=other_project, conversationId=conversation_id)
    assert admin.post("/v1/conversations/shop%2Fchat%201/erase").status_code == 404
    assert admin.post(f"/v1/conversations/none/erase?projectId={project.id}").status_code == 404
    for _ in range(2):
        body = assert_ok(
            admin.post(f"/v1/conversations/shop%2Fchat%201/erase?projectId={project.id}")
        )
        assert body == {"id": conversation_id, "projectId": str(project.id), "runIds": run_ids}
    assert find_columns() == find_columns("rule 69") == set()
    assert AuditEvent.objects.filter(kind="run-erased").count() == 4
    assert list(Run.objects.filter(erased_for_privacy=False)) == [other_run]


def test_the_confirmation_page_erases_only_on_post(app, admin):
    run_ids = [import_record(app, trace) for trace in build_traces(TURNS)]
    path = f"/conversations/{Run.objects.get(id=run_ids[0]).conversation_id}/erase"
    assert "4 runs" in admin.web.get(path).text
    assert find_columns()
    assert admin.web.post(path).status_code == 302
    assert find_columns() == set()

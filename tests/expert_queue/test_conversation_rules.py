"""Rules with `unit: "conversation"`."""

import random
from datetime import timedelta

import pytest
from django.urls import reverse

from corrections.records.selectors.blind_review import is_run_hidden
from expert_queue.models import PendingConversation
from kindgi_console.core import clock
from kindgi_console.workflows.counters import rebuild_counters
from tests.expert_queue.queue_calls import WRONG, create_correction
from tests.support.actors import assert_ok
from tests.support.runs import REFUND_CALLS, build_chat_record
from tests.support.server import post_concurrently

IMMEDIATE = {"unit": "conversation", "quietMinutes": 0}


@pytest.fixture(autouse=True)
def verify_counters(project):
    yield
    assert rebuild_counters(project.id) == 0


@pytest.fixture
def make_turn(make_run):
    def create_turn(conversation="chat", question="Hello", calls=(), **fields):
        record = build_chat_record(calls=calls, question=question)
        return make_run(record, conversationId=conversation, **fields)

    return create_turn


def get_only_item(queue):
    page = queue.list_items(state="all")
    assert page["total"] == 1
    [item] = page["data"]
    return item


def backfill_rule(queue, rule):
    return assert_ok(queue.actor.post(f"{queue.rules}/{rule}/queue-recent", {"last": 1000}))


def test_rule_fields_are_returned_and_kept(queue, expert):
    path = f"{queue.rules}/{queue.create_rule(unit='conversation')}"
    assert assert_ok(expert.get(path))["quietMinutes"] == 30
    assert_ok(expert.patch(path, {"quietMinutes": 0}))
    rule = assert_ok(expert.patch(path, {"name": "Chats"}))
    assert (rule["unit"], rule["quietMinutes"]) == ("conversation", 0)
    assert not {"unit", "quietMinutes"} & assert_ok(expert.patch(path, {"unit": "run"})).keys()


@pytest.mark.parametrize(
    ("fields", "field_name"),
    [
        ({"unit": "turn"}, "unit"),
        ({"quietMinutes": 5}, "quietMinutes"),
        *(({**IMMEDIATE, "quietMinutes": n}, "quietMinutes") for n in (-1, 10**12, "5", 1.5)),
    ],
)
def test_invalid_rule_field_is_named(queue, fields, field_name):
    response = queue.actor.post(queue.rules, {"name": "Chats", **fields})
    assert field_name in str(assert_ok(response, 400))


def test_any_run_restarts_the_quiet_period(queue, make_turn, advance_clock):
    queue.create_rule(unit="conversation", when={"tools": ["refund"]})
    refund = make_turn(calls=REFUND_CALLS)
    make_turn("no refund")
    advance_clock(minutes=20)
    make_turn(question="Thanks")
    advance_clock(minutes=20)
    assert queue.list_run_ids() == []
    advance_clock(minutes=11)
    assert get_only_item(queue)["conversationId"] == str(refund.conversation_id)
    assert not PendingConversation.objects.exists()


def test_rules_resent_runs_and_late_runs_share_one_item(queue, make_turn, advance_clock):
    queue.create_rule(**IMMEDIATE)
    queue.create_rule(unit="conversation", quietMinutes=5, when={"tools": ["refund"]})
    make_turn(id="second", createdAt="2026-10-01T10:05:00Z")
    make_turn(id="second", calls=REFUND_CALLS, createdAt="2026-10-01T10:05:00Z")
    make_turn(id="first", createdAt="2026-10-01T10:00:00Z")
    advance_clock(minutes=6)
    assert len(get_only_item(queue)["rules"]) == 2


def test_a_run_without_conversation_id_is_its_own_conversation(queue, make_run, make_turn):
    queue.create_rule(**IMMEDIATE)
    run = make_run(id="opening")
    make_turn("opening")
    assert get_only_item(queue)["conversationId"] == str(run.id)


def test_a_run_sent_again_with_another_conversation_leaves_no_item(queue, make_turn, make_run):
    queue.create_rule(**IMMEDIATE)
    first, _ = make_turn(), make_run(id="second")
    make_turn(id="second")
    assert get_only_item(queue)["conversationId"] == str(first.conversation_id)


def test_a_conversation_is_queued_again_after_its_key_run_moves(queue, make_turn, advance_clock):
    queue.create_rule(**IMMEDIATE)
    make_turn(id="first")
    remaining, moved = make_turn(), make_turn("other", id="first")
    advance_clock(minutes=1)
    actual = {item["runId"]: item["conversationId"] for item in queue.list_items()["data"]}
    assert actual == {str(run.id): str(run.conversation_id) for run in (remaining, moved)}


def test_sampling_is_by_conversation_and_equals_the_preview(queue, expert):
    rule = queue.create_rule(**IMMEDIATE, sample=0.5)
    records = [
        build_chat_record(id=f"run-{n}", conversationId=f"chat-{n % 40}") for n in range(160)
    ]
    random.Random(7).shuffle(records)
    assert_ok(expert.post("/v1/runs/import", records))
    item_count = queue.list_items()["total"]
    assert 5 < item_count < 35
    preview = assert_ok(expert.get(f"{queue.rules}/preview", ruleId=rule, last=500))
    assert preview == {"considered": 40, "matched": item_count}
    assert backfill_rule(queue, rule)["alreadyQueued"] == item_count


def test_corrections_by_one_person_are_one_review(queue, make_turn, expert, senior_reviewer):
    rule = queue.create_rule(**IMMEDIATE, reviews=2)
    runs = [make_turn() for _ in range(3)]
    assert queue.assign_next() == str(runs[0].id)
    create_correction(expert, runs[1], **WRONG)
    create_correction(expert, runs[2])
    item = get_only_item(queue)
    assert (item["state"], item["progress"]["total"]) == ("open", 1)
    assert queue.assign_next() == "other-people"
    correction_id = create_correction(senior_reviewer, runs[2])
    [results] = queue.get_results(rule)
    assert (results["corrected"], results["corrections"], results["yesShare"]) == (1, 2, 0.5)
    assert_ok(senior_reviewer.post(f"/v1/corrections/{correction_id}/remove"))
    assert get_only_item(queue)["state"] == "open"


def test_only_a_review_in_the_required_group_closes_it(queue, make_turn, make_group, expert):
    group_id = make_group()
    queue.create_rule(**IMMEDIATE, correctorGroupId=group_id)
    runs = [make_turn() for _ in range(3)]
    create_correction(expert, runs[0])
    assert get_only_item(queue)["state"] == "open"
    create_correction(expert, runs[1], correctorGroupId=group_id)
    create_correction(expert, runs[2])
    assert get_only_item(queue)["state"] == "corrected"


def test_blind_review_covers_every_run(queue, project, make_turn, expert, senior_reviewer):
    queue.create_rule(**IMMEDIATE, reviews=3, blind=True)
    runs = [make_turn() for _ in range(3)]
    for run in runs[1:]:
        create_correction(senior_reviewer, run, **WRONG)
    assert all(is_run_hidden(expert.caller, project.id, run.id) for run in runs[1:])
    create_correction(expert, runs[0])
    assert not any(is_run_hidden(expert.caller, project.id, run.id) for run in runs)


def test_a_matching_run_reopens_a_reviewed_conversation(queue, make_turn, expert, advance_clock):
    rule = queue.create_rule(**IMMEDIATE, when={"tools": ["refund"]})
    create_correction(expert, make_turn(calls=REFUND_CALLS))
    advance_clock(minutes=1)
    make_turn(question="Thanks")
    assert backfill_rule(queue, rule)["alreadyReviewed"] == 1
    second_refund = make_turn(calls=REFUND_CALLS)
    item = get_only_item(queue)
    assert (item["state"], item["progress"]["total"]) == ("open", 0)
    assert queue.assign_next() == item["runId"]
    create_correction(expert, second_refund)
    assert backfill_rule(queue, rule)["alreadyReviewed"] == 1


def test_a_correction_of_an_early_turn_is_no_review_of_later_turns(
    queue, make_turn, expert, advance_clock
):
    queue.create_rule(unit="conversation")
    create_correction(expert, make_turn())
    advance_clock(minutes=1)
    refund = make_turn(calls=REFUND_CALLS)
    advance_clock(minutes=31)
    assert get_only_item(queue)["state"] == "open"
    create_correction(expert, refund)
    assert get_only_item(queue)["state"] == "corrected"


def test_a_dismissed_conversation_stays_dismissed(queue, make_turn, expert, advance_clock):
    queue.create_rule(**IMMEDIATE)
    assert_ok(expert.post(f"{queue.path}/{make_turn().id}/dismiss"))
    advance_clock(minutes=1)
    make_turn()
    assert get_only_item(queue)["state"] == "dismissed"


def test_max_open_counts_conversations(queue, make_turn, expert, advance_clock):
    rule = queue.create_rule(**IMMEDIATE, maxOpen=1)
    create_correction(expert, make_turn("reviewed"))
    advance_clock(minutes=1)
    for conversation in ["open", "skipped", "reviewed"] * 3:
        make_turn(conversation)
    [results] = queue.get_results(rule)
    assert (results["open"], results["corrected"], results["skippedByCap"]) == (1, 1, 1)
    assert backfill_rule(queue, rule)["queued"] == 2
    assert queue.get_results(rule)[0]["skippedByCap"] == 0


def test_backfill_defers_active_conversations(queue, make_turn, advance_clock):
    ended_at = clock.format_timestamp(clock.now() - timedelta(hours=2))
    for _ in range(2):
        make_turn("old", createdAt=ended_at, completedAt=ended_at)
        make_turn("active")
    rule = queue.create_rule(unit="conversation")
    expected = {"queued": 1, "alreadyQueued": 0, "alreadyReviewed": 0, "pending": 1}
    assert backfill_rule(queue, rule) == expected
    advance_clock(minutes=31)
    assert len(queue.list_run_ids()) == 2


@pytest.mark.parametrize(
    ("change", "item_count"), [({"quietMinutes": 1}, 1), ({"enabled": False}, 0)]
)
def test_a_rule_change_applies_to_pending_conversations(
    queue, make_turn, advance_clock, change, item_count
):
    rule = queue.create_rule(unit="conversation")
    make_turn()
    assert_ok(queue.actor.patch(f"{queue.rules}/{rule}", change))
    advance_clock(minutes=2 if item_count else 31)
    assert len(queue.list_run_ids()) == item_count


def test_an_end_users_wrong_verdict_queues_the_conversation(queue, make_turn, admin, advance_clock):
    queue.create_rule(unit="conversation", when={"endUserSaidWrong": True})
    runs = [make_turn() for _ in range(3)]
    advance_clock(minutes=31)
    assert queue.list_run_ids() == []
    for run in runs[1:]:
        create_correction(admin, run, participantId="customer", **WRONG)
    assert get_only_item(queue)["state"] == "open"


def test_the_item_is_erased_with_its_last_run(queue, make_turn, admin):
    queue.create_rule(**IMMEDIATE)
    runs = [make_turn() for _ in range(3)]
    item_path = f"{queue.path}/{runs[0].id}"
    assert_ok(admin.post(f"{item_path}/dismiss", {"reason": "Quotes the customer"}))
    assert_ok(admin.post(f"/v1/runs/{runs[1].id}/erase"))
    assert "reason" not in get_only_item(queue)
    assert_ok(admin.post(f"/v1/runs/{runs[0].id}/erase"))
    assert assert_ok(admin.post(f"{item_path}/reopen"))["state"] == "open"
    assert_ok(admin.post(f"/v1/runs/{runs[2].id}/erase"))
    assert get_only_item(queue)["state"] == "erased"


def test_a_run_rule_keeps_its_own_item(queue, make_turn, expert, advance_clock):
    run_rule = queue.create_rule(when={"tools": ["refund"]})
    queue.create_rule(unit="conversation")
    refund, thanks = make_turn(calls=REFUND_CALLS), make_turn()
    advance_clock(minutes=31)
    assert len(queue.list_run_ids()) == 2
    create_correction(expert, thanks)
    assert queue.list_run_ids() == queue.list_run_ids(ruleId=run_rule) == [str(refund.id)]


def test_concurrent_intake_creates_one_item_per_conversation(server, queue, expert):
    rules = [queue.create_rule(**IMMEDIATE) for _ in range(2)]
    records = [build_chat_record(id=f"run-{n}", conversationId=f"chat-{n % 3}") for n in range(12)]
    calls = [("/v1/runs/import", [record]) for record in records]
    calls[6:6] = [(f"{queue.rules}/{rule}/queue-recent", {"last": 10}) for rule in rules]
    post_concurrently([(server, expert, *call) for call in calls])
    assert [len(item["rules"]) for item in queue.list_items()["data"]] == [2, 2, 2]


def test_to_review_shows_the_first_question_and_turn_count(queue, project, expert, make_run):
    queue.create_rule(**IMMEDIATE)
    later = build_chat_record(question="Yes please", createdAt="2026-10-01T10:05:00Z")
    later["messages"] += build_chat_record(calls=(), question="Thanks")["messages"]
    run = make_run(later, conversationId="chat")
    make_run(conversationId="chat", createdAt="2026-10-01T10:00:00Z")
    page = expert.web.get(f"/projects/{project.id}/corrections?tab=to-review").text
    assert "like a refund for A-1042" in page
    assert "3 turns" in page
    response = expert.web.get(reverse("open-queue-item", args=[run.id]))
    assert response["Location"] == f"/conversations/{run.conversation_id}?project={project.id}"

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import OperationalError, connection

from corrections.records.models import Correction
from corrections.records.services import save
from kindgi_console.access import idempotency
from kindgi_console.access.models import AuditEvent, IdempotencyRecord, Membership, Token, User
from kindgi_console.core import clock
from tests.support.actors import Actor, assert_error, assert_ok
from tests.support.runs import build_chat_record

KEY, REPLAY, PATH = {"Idempotency-Key": "k-1"}, "X-Idempotent-Replay", "/v1/corrections"


@pytest.fixture
def body(make_run):
    return {"runId": str(make_run().id), "answer": "wrong", "why": "Ask for Ms Private"}


def test_a_retry_gets_the_first_answer_and_does_not_restart_the_fix(expert, developer, body):
    first = expert.post(PATH, body, headers=KEY)
    fixing = {"status": "being-fixed", "link": "https://code.example/1"}
    assert_ok(developer.patch(f"{PATH}/{assert_ok(first, 201)['id']}", fixing))
    again = expert.post(PATH, body, headers=KEY)
    assert (again.status_code, again.content) == (201, first.content)
    assert (first.get(REPLAY), again[REPLAY]) == (None, "true")
    assert Correction.objects.get().status == "being-fixed"


def test_another_body_or_query_is_a_conflict(expert, body):
    assert_ok(expert.post(PATH, body, headers=KEY), 201)
    for response in (
        expert.post(PATH, body | {"why": "Other"}, headers=KEY),
        expert.post(PATH, body, headers=KEY, projectId="x"),
    ):
        assert_error(response, 409, "idempotency-key-body-mismatch")


def test_a_key_belongs_to_one_caller_and_path(expert, developer, body):
    mine, theirs = (
        assert_ok(each.post(PATH, body, headers=KEY), 201) for each in (expert, developer)
    )
    assert mine["id"] != theirs["id"]
    assert assert_ok(expert.post(f"{PATH}/{mine['id']}/remove", headers=KEY))["unregistered"]


def test_a_write_without_an_answer_is_replayed_too(admin, viewer, project):
    path = f"/v1/projects/{project.id}/memberships/{viewer.user.id}"
    answers = [admin.delete(path, headers=KEY) for _ in range(2)]
    assert [(a.status_code, a.get(REPLAY)) for a in answers] == [(204, None), (204, "true")]


def test_a_refusal_is_not_stored_but_its_audit_row_is(admin, expert, body):
    group = {"name": "Desk", "weight": 1, "scope": {"kind": "tenant"}}
    group["assertableBy"] = {"minReviewerRole": "senior"}
    body["correctorGroupId"] = assert_ok(admin.post("/v1/corrector-groups", group), 201)["id"]
    assert_error(expert.post(PATH, body, headers=KEY), 403, "corrector-group-not-allowed")
    assert AuditEvent.objects.filter(outcome="refused").count() == 1
    User.objects.update(reviewer_role="senior")
    assert assert_ok(expert.post(PATH, body, headers=KEY), 201)["expert"]


def test_the_change_is_undone_if_its_answer_cannot_be_stored(
    transactional_db, expert, body, monkeypatch
):
    def fail(*_, **__):
        raise OperationalError("disk full")

    monkeypatch.setattr(IdempotencyRecord, "save", fail)
    assert_error(expert.post(PATH, body, headers=KEY), 503, "unavailable")
    assert not Correction.objects.exists()


def test_no_lock_is_held_before_the_change_begins(transactional_db, expert, body, monkeypatch):
    seen = []
    monkeypatch.setattr(
        save, "_set_derived_fields", lambda _: seen.append(connection.in_atomic_block)
    )
    assert_ok(expert.post(PATH, body, headers=KEY), 201)
    assert seen == [False]


@pytest.mark.parametrize(
    ("path", "asked", "secret"),
    [("/v1/tokens", {}, "token"), ("/v1/identity/users", {"displayName": "Expert"}, "inviteUrl")],
)
def test_a_secret_is_shown_once_and_never_stored(admin, path, asked, secret):
    first, again = (assert_ok(admin.post(path, asked, headers=KEY), 201) for _ in range(2))
    assert first.pop(secret)[-30:] not in str(list(IdempotencyRecord.objects.values()))
    assert again == first


def test_no_replay_once_the_role_or_the_token_is_gone(expert, body, other_project):
    assert_ok(expert.post(PATH, body, headers=KEY), 201)
    narrower = Actor(expert.user, project=other_project)
    assert_error(narrower.post(PATH, body, headers=KEY), 403, "permission-denied")
    Membership.objects.update(role="viewer")
    assert_error(expert.post(PATH, body, headers=KEY), 403, "permission-denied")
    Token.objects.update(revoked_at=clock.now())
    assert_error(expert.post(PATH, body, headers=KEY), 401, "auth-revoked")


def test_no_replay_of_an_admins_change_once_they_are_not_one(admin, make_user, non_member, project):
    member = {"userId": non_member.user.id, "role": "viewer"}
    calls = [
        (admin, "/v1/identity/users", {"displayName": "Expert"}),
        (make_user("admin"), f"/v1/projects/{project.id}/memberships", member),
    ]
    for actor, path, asked in calls:
        assert_ok(actor.post(path, asked, headers=KEY), 201)
    User.objects.update(is_workspace_admin=False)
    Membership.objects.update(role="editor")
    for actor, path, asked in calls:
        assert_error(actor.post(path, asked, headers=KEY), 403, "permission-denied")


def test_a_privacy_erase_clears_the_answers_that_quote_the_run(admin, expert, body, make_run):
    other = {"runId": make_run().id, "answer": "right"}
    assert_ok(expert.post(PATH, body, headers=KEY), 201)
    assert_ok(admin.post(PATH, other, headers=KEY), 201)
    assert_ok(admin.post(f"/v1/runs/{body['runId']}/erase", headers=KEY))
    assert "Private" not in str(list(IdempotencyRecord.objects.values()))
    assert_error(expert.post(PATH, body, headers=KEY), 410, "run-erased")
    assert admin.post(PATH, other, headers=KEY)[REPLAY] == "true"


def test_a_key_lasts_a_day(expert, body, advance_clock, monkeypatch):
    monkeypatch.setattr(idempotency, "_BATCH_SIZE", 2)
    for key in "abcde":
        assert_ok(expert.post(PATH, body, headers={"Idempotency-Key": key}), 201)
    advance_clock(hours=23)
    assert_ok(expert.post(PATH, body, headers=KEY), 201)
    assert IdempotencyRecord.objects.count() == 6
    advance_clock(hours=2)
    assert IdempotencyRecord.objects.count() == 1


def test_an_expired_key_is_free_before_it_is_cleared(expert, body):
    assert_ok(expert.post(PATH, body, headers=KEY), 201)
    IdempotencyRecord.objects.update(created_at=clock.now() - idempotency.RETENTION)
    answers = [expert.post(PATH, body | {"why": "Other"}, headers=KEY) for _ in range(2)]
    assert [(a.status_code, a.get(REPLAY)) for a in answers] == [(201, None), (201, "true")]


def test_intake_ignores_the_key_and_is_still_safe_to_repeat(expert):
    answers = [
        assert_ok(expert.post("/v1/runs/import", build_chat_record(), headers=KEY))
        for _ in range(2)
    ]
    assert [(answer["imported"], answer["unchanged"]) for answer in answers] == [(1, 0), (0, 1)]
    assert not IdempotencyRecord.objects.exists()


def test_identical_requests_at_once_make_one_change(http, body):
    def send_concurrently(path, asked, key):
        start = Barrier(6)

        def send(_):
            start.wait()
            return http.post(path, json=asked, headers={"Idempotency-Key": key})

        with ThreadPoolExecutor(6) as pool:
            answers = list(pool.map(send, range(6)))
        assert all(answer.is_success for answer in answers)
        assert len({answer.content for answer in answers}) == 1
        assert sum(REPLAY in answer.headers for answer in answers) == 5
        return answers[0].json()

    for key in "abcde":
        made = send_concurrently(PATH, body, key)
        # Here the later ones would be refused, not repeated.
        send_concurrently(f"{PATH}/{made['id']}/remove", {}, key)
    assert Correction.objects.count() == 5

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import httpx
import pytest

from corrections.groups.models import CorrectorGroup
from tests.support.actors import assert_error, assert_ok
from tests.support.corrections import (
    WRONG_ANSWER,
    WRONG_DECISIONS,
    create_correction,
    get_correction,
    get_status_counts,
    list_corrections,
    patch_correction,
    post_correction,
)
from tests.support.runs import build_chat_record, build_ranked_record, build_tool_definition

REFUND = [{"tool": "refund"}]


@pytest.mark.parametrize(
    ("said", "status", "sorted_to"),
    [
        ({"answer": "right"}, "fixed", None),
        ({"decisions": "right"}, "fixed", None),
        (WRONG_ANSWER, "open", "improve"),
        ({"items": [{"key": "a", "verdict": "wrong"}]}, "open", "improve"),
        (WRONG_DECISIONS | WRONG_ANSWER, "with-owner", "owner"),
        ({"answer": "right", "participantId": "p"}, "open", None),
        (WRONG_DECISIONS | {"participantId": "p"}, "open", None),
    ],
)
def test_a_new_correction_is_sorted(expert, make_run, said, status, sorted_to):
    saved = create_correction(expert, make_run(), **said)
    assert (saved["status"], saved.get("sortedTo")) == (status, sorted_to)
    assert saved.get("fixedIn", {}).get("how") == ("recorded-right" if status == "fixed" else None)
    assert saved["updatedAt"] == saved["createdAt"]
    assert None not in saved.values()


def test_the_switch_sorts_only_later_end_user_corrections(admin, app, project, make_run):
    before = create_correction(app, make_run(), participantId="p", **WRONG_ANSWER)
    assert_ok(admin.patch(f"/v1/projects/{project.id}", {"sortEndUserCorrections": True}), 204)
    assert (
        create_correction(app, make_run(), participantId="p", **WRONG_ANSWER)["sortedTo"]
        == "improve"
    )
    assert "sortedTo" not in get_correction(admin, before)


def test_a_participant_under_a_restricted_group_is_an_expert(app, make_run):
    group = CorrectorGroup.objects.create(
        name="desk", weight=3, assertable_by={"principalKinds": ["service"]}
    )
    saved = create_correction(
        app, make_run(), participantId="p", correctorGroupId=group.id, **WRONG_ANSWER
    )
    assert (saved["expert"], saved["sortedTo"]) == (True, "improve")


@pytest.mark.parametrize(
    ("said", "field"),
    [
        ({}, "body"),
        ({"why": "only this"}, "body"),
        ({"items": []}, "body"),
        ({"answer": "yes"}, "answer"),
        ({"answer": "right", "why": None}, "why"),
        ({"answer": "right", "verdict": "right"}, "verdict"),
        ({"answer": "wrong", "why": "  "}, "shouldSay"),
        ({"answer": "right", "shouldSay": "x"}, "shouldSay"),
        ({"answer": "wrong", "why": "x" * 4001}, "why"),
        ({"decisions": "wrong"}, "decisions"),
        ({"decisions": "right", "shouldCall": REFUND}, "shouldCall"),
        ({"decisions": "wrong", "shouldCall": REFUND * 51}, "shouldCall"),
        ({"decisions": "wrong", "shouldCall": [{"tool": "t", "args": []}]}, "shouldCall.0.args"),
        (
            {"decisions": "wrong", "shouldCall": [{"tool": "t", "args": {"a": "x" * 4000}}]},
            "shouldCall.0.args",
        ),
        (WRONG_DECISIONS | {"shouldCall": REFUND}, "mustNotCall"),
        (WRONG_DECISIONS | {"noOtherCalls": ["lookup-order"]}, "noOtherCalls"),
        ({"items": [{"key": "a", "verdict": "right"}] * 2}, "items.1.key"),
        ({"items": [{"key": "kindgi:correction", "verdict": "right"}]}, "items.0.key"),
        ({"items": [{"key": "a", "verdict": "right", "rank": "1"}]}, "items.0.rank"),
        ({"items": [{"key": "a", "verdict": "right", "pointer": "a/b"}]}, "items.0.pointer"),
    ],
)
def test_a_bad_body_is_rejected_by_field(expert, make_run, said, field):
    error = assert_error(post_correction(expert, make_run(), **said), 400, "bad-input")
    assert error["message"].startswith(f"{field}: ")
    assert list_corrections(expert) == []


def test_the_run_must_exist_be_mine_to_correct_and_be_finished(
    expert, viewer, non_member, make_run
):
    body = {"runId": str(uuid4()), "answer": "right"}
    assert_error(expert.post("/v1/corrections", body), 404, "run-not-found")
    failed = make_run(status="failed")
    assert_error(post_correction(non_member, failed, answer="right"), 404, "run-not-found")
    assert_error(post_correction(viewer, failed, answer="right"), 403, "permission-denied")
    assert_error(post_correction(expert, failed, answer="right"), 409, "run-not-finished")


def test_a_pointer_must_find_something_and_null_counts(expert, make_run):
    run = make_run(build_ranked_record(output={"articles": [None]}))
    mark = {"key": "k", "verdict": "wrong"}
    create_correction(expert, run, items=[mark | {"pointer": "/output/articles/0"}])
    missing = post_correction(expert, run, items=[mark | {"pointer": "/output/articles/1"}])
    assert_error(missing, 400, "item-not-found")


def test_only_declared_tools_are_enforced(expert, make_run):
    invented = {"decisions": "wrong", "shouldCall": [{"tool": "teleport"}]}
    assert create_correction(expert, make_run(), **invented)["shouldCall"] == [
        {"tool": "teleport", "args": {}}
    ]
    run = make_run(tools=[build_tool_definition("lookup-order")])
    error = assert_error(post_correction(expert, run, **invented), 400, "bad-input")
    assert 'The corrected version has no tool "teleport"' in error["message"]
    assert create_correction(expert, run, **WRONG_DECISIONS)["mustNotCall"] == ["refund"]


def test_a_flow_has_no_decisions(expert, make_run):
    run = make_run({"flow": {"id": "triage"}, "output": {"matches": [1]}})
    assert_error(post_correction(expert, run, decisions="right"), 400, "bad-input")
    assert create_correction(expert, run)["subject"]["kind"] == "flow"


def test_second_correction_replaces_the_first(expert, developer, project, make_run):
    run = make_run()
    first = create_correction(expert, run)
    theirs = create_correction(expert, run, answer="right", participantId="p", madeBy="user:forged")
    second = create_correction(expert, run, decisions="right")
    assert "why" not in second
    assert theirs["madeBy"] == second["madeBy"]
    assert [c["id"] for c in list_corrections(expert)] == [second["id"], theirs["id"]]
    assert get_correction(expert, first)["supersededBy"] == second["id"]
    assert {k: n for k, n in get_status_counts(expert, project).items() if n} == {
        "open": 1,
        "fixed": 1,
    }
    assert_error(patch_correction(developer, first, sortedTo="owner"), 404, "correction-not-found")
    assert_error(expert.post(f"/v1/corrections/{first['id']}/remove"), 404, "correction-not-found")
    history = assert_ok(expert.get(f"/v1/corrections/{second['id']}/history"))["data"]
    assert [(step["kind"], step["to"]["status"]) for step in history] == [
        ("replaced", "fixed"),
        ("saved", "open"),
    ]


def test_a_correction_keeps_the_content_its_author_saw(expert, make_run):
    saved = create_correction(expert, make_run(id="same"))
    make_run(build_chat_record(answer="Something else"), id="same")
    assert (
        get_correction(expert, saved)["run"]["output"]["response"]["content"]
        == "I've refunded $25."
    )


def test_unstorable_characters_are_replaced_and_still_found(expert, make_run):
    run = make_run()
    body = (
        rf'{{"runId": "{run.id}", "decisions": "wrong", "why": "ref\u0000und \ud83d \ud83d\ude00",'
        r' "shouldCall": [{"tool": "t", "args": {"k\u0000": 18446744073709551617}}]}'
    )
    saved = assert_ok(expert.post("/v1/corrections", body), 201)
    assert saved["why"] == "ref\ufffdund \ufffd 😀"
    assert list_corrections(expert, q="ref\0und")[0]["shouldCall"][0]["args"] == {
        "k\ufffd": 2**64 + 1
    }
    assert expert.web.get(f"/corrections/{saved['id']}").status_code == 200


def test_simultaneous_saves_leave_exactly_one_live(server, expert, project, make_run):
    body = {"runId": str(make_run().id), **WRONG_ANSWER}
    headers = {"Authorization": f"Bearer {expert.secret}"}
    with (
        httpx.Client(base_url=server, headers=headers, timeout=30) as api,
        ThreadPoolExecutor(8) as pool,
    ):
        answers = list(pool.map(lambda _: api.post("/v1/corrections", json=body), range(8)))
    assert [answer.status_code for answer in answers] == [201] * 8
    assert len(list_corrections(expert)) == get_status_counts(expert, project)["open"] == 1

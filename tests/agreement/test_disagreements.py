from uuid import UUID

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from corrections.agreement.models import Comparison, DailyCounter, Disagreement
from corrections.agreement.selectors.disagreements import get_ungraded_parts
from corrections.records.models import LIVE, Correction
from kindgi_console.access.models import AuditEvent
from kindgi_console.workflows.erasure import erase_copies
from tests.agreement.calls import (
    RIGHT,
    WRONG,
    WRONG_DECISIONS,
    build_item_marks,
    create_correction,
    get_correction,
    list_disagreements,
    post_ruling,
)
from tests.support.actors import assert_error, assert_ok
from tests.support.runs import build_ranked_record


def read_ungraded_parts():
    found = get_ungraded_parts(Correction.objects.filter(LIVE))
    return {str(correction_id): parts for correction_id, parts in found.items()}


@pytest.fixture
def dispute(project, make_run, expert, second_expert):
    run = make_run()
    right, wrong = (
        create_correction(expert, run, RIGHT),
        create_correction(second_expert, run, WRONG),
    )
    [disagreement] = list_disagreements(expert, project)
    return run, right, wrong, disagreement


def test_only_the_part_with_differing_verdicts_is_disputed(
    project, make_run, expert, second_expert
):
    run = make_run()
    right = create_correction(expert, run, RIGHT, decisions="right")
    wrong = create_correction(second_expert, run, WRONG, decisions="right")
    [found] = list_disagreements(expert, project)
    assert (found["part"], found["state"], found["runId"]) == ("answer", "open", str(run.id))
    assert (found["saidRight"], found["saidWrong"]) == ([right["id"]], [wrong["id"]])
    assert read_ungraded_parts() == {c["id"]: {"answer": "disputed"} for c in (right, wrong)}
    assert list_disagreements(expert, project, runId=str(make_run().id)) == []


def test_verdicts_on_different_parts_do_not_disagree(project, make_run, expert, second_expert):
    run = make_run()
    create_correction(expert, run, RIGHT)
    create_correction(second_expert, run, WRONG_DECISIONS)
    assert list_disagreements(expert, project) == []


def test_disagreement_is_deleted_after_a_verdict_change_or_removal(
    project, dispute, expert, second_expert
):
    run, right, _, _ = dispute
    create_correction(second_expert, run, RIGHT)
    assert list_disagreements(expert, project) == []
    create_correction(second_expert, run, WRONG)
    assert len(list_disagreements(expert, project)) == 1
    assert_ok(expert.post(f"/v1/corrections/{right['id']}/remove"))
    assert (list_disagreements(expert, project), read_ungraded_parts()) == ([], {})


def test_a_mark_with_its_own_key_is_tied_by_its_pointer(project, make_run, expert, second_expert):
    run = make_run(build_ranked_record())
    first = create_correction(expert, run, build_item_marks(a1="right", a2="right"))
    own = {"key": "doc-7", "pointer": "/output/articles/1", "verdict": "wrong"}
    other = create_correction(second_expert, run, items=[own, {"key": "a1", "verdict": "right"}])
    assert [(d["part"], d["itemKey"]) for d in list_disagreements(expert, project)] == [
        ("item", "a2")
    ]
    assert read_ungraded_parts() == {
        first["id"]: {"item:a2": "disputed"},
        other["id"]: {"item:doc-7": "disputed"},
    }


def test_end_user_verdict_counts_only_once_sorted(project, make_run, expert, developer, app):
    run = make_run()
    create_correction(expert, run, RIGHT)
    thumb = create_correction(app, run, WRONG, participantId="customer-1")
    assert list_disagreements(expert, project) == []
    assert_ok(developer.patch(f"/v1/corrections/{thumb['id']}", {"sortedTo": "developer"}))
    assert list_disagreements(expert, project)[0]["saidWrong"] == [thumb["id"]]
    repeated = create_correction(app, run, WRONG, participantId="customer-1")
    assert list_disagreements(expert, project)[0]["saidWrong"] == [repeated["id"]]
    create_correction(
        app, run, WRONG | {"shouldSay": "Something else."}, participantId="customer-1"
    )
    assert list_disagreements(expert, project) == []


def test_auto_sorted_right_verdict_still_counts_when_reopened(project, make_run, admin, app):
    assert_ok(admin.patch(f"/v1/projects/{project.id}", {"sortEndUserCorrections": True}), 204)
    run = make_run()
    thumb = create_correction(app, run, RIGHT, participantId="customer-1")
    create_correction(admin, run, WRONG)
    for change in ({"status": "wont-fix", "reason": "By mistake."}, {"status": "open"}):
        assert_ok(admin.patch(f"/v1/corrections/{thumb['id']}", change))
        create_correction(admin, run, WRONG)
        assert list_disagreements(admin, project)[0]["saidRight"] == [thumb["id"]]


@pytest.mark.parametrize(
    ("role", "reviewer_role", "status"),
    [
        ("editor", "senior", 200),
        ("editor", "admin", 200),
        ("admin", "", 200),
        ("editor", "standard", 403),
        ("corrector", "senior", 403),
        (None, "senior", 404),
    ],
)
def test_ruling_permissions(dispute, make_user, role, reviewer_role, status):
    assert_ok(
        post_ruling(make_user(role, reviewer_role=reviewer_role), dispute[3], "right"), status
    )


def test_an_overruled_correction_will_not_be_fixed(project, dispute, senior_reviewer):
    _, right, wrong, disagreement = dispute
    ruled = assert_ok(
        post_ruling(senior_reviewer, disagreement, "right", reason="Gold members get 60 days.")
    )
    assert (ruled["state"], ruled["ruling"]["by"]["id"]) == ("ruled", str(senior_reviewer.user.id))
    closed = get_correction(senior_reviewer, wrong)
    assert closed["status"] == "wont-fix"
    assert closed["statusNote"]["text"] == "Overruled: Gold members get 60 days."
    assert get_correction(senior_reviewer, right)["status"] == "fixed"
    assert read_ungraded_parts() == {wrong["id"]: {"answer": "overruled"}}
    assert list_disagreements(senior_reviewer, project) == []
    assert list_disagreements(senior_reviewer, project, state="ruled") == [ruled]
    event = AuditEvent.objects.get(kind="disagreement-ruled")
    assert (event.actor, event.details["verdict"]) == (senior_reviewer.caller.actor_id, "right")


def test_ruling_does_not_affect_other_parts(
    project, make_run, expert, second_expert, senior_reviewer
):
    run = make_run()
    right = create_correction(expert, run, RIGHT, decisions="right")
    wrong = create_correction(second_expert, run, WRONG | WRONG_DECISIONS)
    by_part = {each["part"]: each for each in list_disagreements(expert, project)}
    assert_ok(post_ruling(senior_reviewer, by_part["answer"], "right"))
    assert get_correction(senior_reviewer, wrong)["status"] == "with-owner"
    assert read_ungraded_parts() == {
        right["id"]: {"decisions": "disputed"},
        wrong["id"]: {"decisions": "disputed", "answer": "overruled"},
    }
    assert_ok(post_ruling(senior_reviewer, by_part["decisions"], "right"))
    assert get_correction(senior_reviewer, wrong)["status"] == "wont-fix"
    assert_ok(post_ruling(senior_reviewer, by_part["decisions"], "wrong"))
    reopened = get_correction(senior_reviewer, wrong)
    assert (reopened["status"], reopened.get("statusNote")) == ("with-owner", None)
    assert read_ungraded_parts()[right["id"]] == {"decisions": "overruled"}


def test_a_ruling_survives_re_saves_and_removals(
    project, dispute, expert, second_expert, senior_reviewer
):
    run, right, _, disagreement = dispute
    assert_ok(post_ruling(senior_reviewer, disagreement, "right"))
    assert_ok(expert.post(f"/v1/corrections/{right['id']}/remove"))
    create_correction(second_expert, run, RIGHT)
    assert create_correction(second_expert, run, WRONG)["status"] == "wont-fix"
    more = create_correction(second_expert, run, WRONG | WRONG_DECISIONS)
    assert more["status"] == "with-owner"
    assert read_ungraded_parts() == {more["id"]: {"answer": "overruled"}}
    assert list_disagreements(senior_reviewer, project) == []


def test_ruling_does_not_revert_a_manual_status(dispute, senior_reviewer):
    _, _, wrong, disagreement = dispute
    address = f"/v1/corrections/{wrong['id']}"
    assert_ok(post_ruling(senior_reviewer, disagreement, "right"))
    assert_ok(senior_reviewer.patch(address, {"status": "open"}))
    assert_ok(post_ruling(senior_reviewer, disagreement, "right", reason="In more words."))
    assert get_correction(senior_reviewer, wrong)["status"] == "open"
    assert_ok(
        senior_reviewer.patch(
            address, {"status": "wont-fix", "reason": "The agent is being retired."}
        )
    )
    assert_ok(post_ruling(senior_reviewer, disagreement, "wrong"))
    assert get_correction(senior_reviewer, wrong)["status"] == "wont-fix"


def test_bad_input_is_named_and_changes_nothing(project, dispute, senior_reviewer):
    assert (
        "verdict"
        in assert_error(post_ruling(senior_reviewer, dispute[3], "maybe"), 400, "bad-input")[
            "message"
        ]
    )
    assert_error(
        post_ruling(senior_reviewer, dispute[3], "right", reason="x" * 4001), 400, "bad-input"
    )
    assert_error(
        post_ruling(senior_reviewer, {"id": "nothing"}, "right"), 404, "disagreement-not-found"
    )
    assert_error(
        senior_reviewer.get(f"/v1/projects/{project.id}/disagreements", state="x"), 400, "bad-input"
    )
    assert assert_ok(senior_reviewer.get(f"/v1/disagreements/{dispute[3]['id']}")) == dispute[3]


def test_a_privacy_erase_leaves_none_of_the_runs_text(
    project, make_run, expert, second_expert, senior_reviewer
):
    run = make_run(
        build_ranked_record(), output={"people": [{"id": "secret-key", "name": "secret"}]}
    )
    create_correction(expert, run, build_item_marks(**{"secret-key": "right"}), **RIGHT)
    wrong = create_correction(
        second_expert, run, build_item_marks(**{"secret-key": "wrong"}), **WRONG
    )
    for disagreement in list_disagreements(senior_reviewer, project):
        assert_ok(post_ruling(senior_reviewer, disagreement, "right", reason="secret"))
    erase_copies(project.id, [run.id], for_privacy=True)
    for model in (Disagreement, Comparison, DailyCounter, AuditEvent):
        assert "secret" not in str(list(model.objects.values()))
    assert "secret" not in str(get_correction(senior_reviewer, wrong)["statusNote"])
    assert [d["part"] for d in list_disagreements(senior_reviewer, project, state="ruled")] == [
        "answer"
    ]
    assert list_disagreements(senior_reviewer, project) == []


def test_a_runs_first_correction_adds_two_statements(make_run, expert):
    run = make_run()
    with CaptureQueriesContext(connection) as queries:
        create_correction(expert, run, WRONG)
    assert sum("agreement_" in query["sql"] for query in queries) == 2


def test_ungraded_parts_use_one_query_for_the_given_corrections(dispute, django_assert_num_queries):
    wrong = list(Correction.objects.filter(id=dispute[2]["id"]))
    with django_assert_num_queries(1):
        assert get_ungraded_parts(wrong) == {UUID(dispute[2]["id"]): {"answer": "disputed"}}

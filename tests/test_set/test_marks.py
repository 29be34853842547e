"""A person's mark applies to every identical result of its case."""

from importlib import import_module

import pytest
from django.apps import apps

from corrections.test_set.models import FrozenCase, Result, ResultMark
from kindgi_console.core import jobs
from kindgi_console.workflows.erasure import erase_content
from tests.support.actors import assert_ok
from tests.support.agent_testing import GOOD, build_result
from tests.support.model import build_verdict_response
from tests.support.runs import AGENT, build_chat_record, build_ranked_record

RUDE = {"answer": "wrong", "why": "Rude"}
POLITE = build_result(("log", {"a": 1, "b": 2}), answer="Sorry, store credit only.")
migration = import_module("corrections.test_set.migrations.0004_upgrade_stored_results")


def mark_result(agent_tests, test_run, case, verdict="right", **fields):
    body = {"caseId": case, "verdict": verdict, **fields}
    assert_ok(agent_tests.admin.post(f"/v1/test-runs/{test_run}/marks", body))


def get_outcome(agent_tests, case, result=POLITE, **options):
    return agent_tests.get_outcomes(agent_tests.run_test_set({case: result}, **options))[case]


def test_the_same_results_get_the_same_outcome_and_ask_nobody_twice(agent_tests, model):
    model.replies = [build_verdict_response("unsure")]
    approved, rejected, other = (agent_tests.correct(**RUDE) for _ in range(3))
    results = {approved: POLITE, rejected: POLITE, other: build_result(answer="I've refunded $25.")}
    first = agent_tests.run_test_set(results)
    jobs.run_due_jobs()
    mark_result(agent_tests, first, approved)
    mark_result(agent_tests, first, rejected, "wrong")
    request_count = len(model.requests)
    second = agent_tests.run_test_set(results)
    jobs.run_due_jobs()
    expected = {approved: "pass", rejected: "fail", other: "fail"}
    assert agent_tests.get_outcomes(first) == agent_tests.get_outcomes(second) == expected
    assert len(model.requests) == request_count


def test_identity_ignores_only_call_ids_and_key_order(agent_tests):
    case = agent_tests.correct(**RUDE)
    mark_result(agent_tests, agent_tests.run_test_set({case: POLITE}), case)
    reordered = build_result(("log", {"b": 2, "a": 1}), answer="Sorry, store credit only.")
    call, tool_result, _ = reordered["messages"]
    call["tool_calls"][0]["id"] = tool_result["tool_call_id"] = "another-id"
    assert get_outcome(agent_tests, case, reordered, version="2.0.0") == "pass"
    for changed in (
        build_result(("log", {"a": 1, "b": 3}), answer="Sorry, store credit only."),
        build_result(("log", {"a": 1, "b": 2}), answer="Sorry, no credit."),
        POLITE | {"output": {"refund": True}},
    ):
        assert get_outcome(agent_tests, case, changed) == "unchecked"


def test_the_newest_mark_wins_even_on_an_older_test_run(agent_tests):
    case = agent_tests.correct(**RUDE)
    first, second = (
        agent_tests.run_test_set({case: POLITE}),
        agent_tests.run_test_set({case: POLITE}),
    )
    mark_result(agent_tests, second, case)
    mark_result(agent_tests, first, case, "wrong")
    assert agent_tests.get_outcomes(second)[case] == get_outcome(agent_tests, case) == "fail"


def test_one_mark_settles_identical_repetitions(agent_tests):
    case = agent_tests.correct(**RUDE)
    test_run = agent_tests.run_test_set({case: POLITE}, repetitions=3)
    assert_ok(agent_tests.post(test_run, {case: POLITE | {"repetition": 2}}))
    assert_ok(agent_tests.post(test_run, {case: build_result() | {"repetition": 3}}))
    mark_result(agent_tests, test_run, case)
    outcomes = Result.objects.order_by("repetition").values_list("outcome", flat=True)
    assert list(outcomes) == ["pass", "pass", "unchecked"]


def test_the_judge_is_asked_only_about_the_unmarked_part(agent_tests, model):
    model.replies = [build_verdict_response("fail")]
    case = agent_tests.correct(**RUDE, decisions="right")
    test_run = agent_tests.run_test_set({case: POLITE})
    mark_result(agent_tests, test_run, case)
    jobs.run_due_jobs()
    rulings = Result.objects.get().rulings
    assert (rulings["answer"]["outcome"], rulings["decisions"]["outcome"]) == ("pass", "fail")
    assert len(model.requests) == 1


def test_a_person_settles_an_emptied_list(agent_tests, make_run):
    run = make_run(output=build_ranked_record()["output"])
    case = agent_tests.correct(run, items=[{"key": "a1", "verdict": "wrong"}])
    result = {"output": {"articles": []}}
    mark_result(agent_tests, agent_tests.run_test_set({case: result}), case, part="items")
    assert get_outcome(agent_tests, case, result) == "pass"


def test_a_mark_survives_a_new_reason_and_retention_but_not_new_checks(agent_tests, make_run):
    run = make_run()
    case = agent_tests.correct(run, **RUDE)
    mark_result(agent_tests, agent_tests.run_test_set({case: POLITE}), case)
    assert get_outcome(agent_tests, agent_tests.correct(run, answer="wrong", why="Curt")) == "pass"
    assert (
        get_outcome(agent_tests, agent_tests.correct(run, **RUDE, shouldSay="No.")) == "unchecked"
    )

    agent_tests.agent = "acme.other"
    run = make_run(agent=AGENT | {"id": agent_tests.agent})
    case = agent_tests.correct(run, **RUDE)
    mark_result(agent_tests, agent_tests.run_test_set({case: POLITE}), case)
    case = agent_tests.correct(run, answer="wrong", why="Curt")
    erase_content(agent_tests.project.id, [run.id], for_privacy=False)
    assert get_outcome(agent_tests, case) == "pass"


@pytest.mark.parametrize("erased", ["corrected", "source"])
def test_erasing_a_run_deletes_the_marks_on_its_text(agent_tests, make_run, erased):
    source = make_run(build_chat_record(answer="Private"), agent=AGENT | {"version": "1.1.0"})
    runs = {"corrected": make_run(), "source": source}
    case = agent_tests.correct(runs["corrected"], **RUDE)
    mark_result(agent_tests, agent_tests.run_test_set({case: {"runId": str(source.id)}}), case)
    assert ResultMark.objects.exists()
    assert_ok(agent_tests.admin.post(f"/v1/runs/{runs[erased].id}/erase"))
    assert not ResultMark.objects.exists()


def test_the_upgrade_reuses_a_persons_marks_and_not_the_judges(agent_tests):
    by_person, by_judge = agent_tests.correct(**RUDE), agent_tests.correct(**RUDE)
    results = dict.fromkeys([by_person, by_judge], POLITE)
    agent_tests.run_test_set(results)
    for case, by in ((by_person, "user:1"), (by_judge, "judge")):
        rulings = {"answer": {"outcome": "pass", "reason": "Marked.", "by": by}}
        Result.objects.filter(case__correction__id=case).update(rulings=rulings)
    migration.copy_marks(apps, None)
    assert agent_tests.get_outcomes(agent_tests.run_test_set(results)) == {
        by_person: "pass",
        by_judge: "unchecked",
    }


def test_the_upgrade_flags_stored_passes_that_needed_no_content(agent_tests):
    forbids, requires = (
        agent_tests.correct(decisions="wrong", mustNotCall=["refund"]),
        agent_tests.correct(),
    )
    agent_tests.run_test_set({forbids: build_result(answer="Error 401"), requires: GOOD})
    for model in (Result, FrozenCase):
        model.objects.update(outcome="pass")
    migration.flag_vacuous_passes(apps, None)
    rows = FrozenCase.objects.order_by("pk").values_list("outcome", "is_vacuous")
    assert list(rows) == [("pass", True), ("pass", False)]

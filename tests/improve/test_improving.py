import subprocess
import sys
import threading
import uuid
from random import Random

import pytest
from django.apps import apps
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from corrections.improve import readiness, search
from corrections.improve.diff import iter_diff_blocks
from corrections.improve.models import ImproveCase
from corrections.improve.services.improve_runs import select_holdout_runs
from corrections.test_set.tasks import THREAD_COUNT
from kindgi_console.core import jobs
from kindgi_console.runs.models import AgentVersion
from tests.improve.support_agent import (
    AGENT,
    PROMPT,
    build_scripted_model,
    build_support_record,
    build_wrong_answer,
    get_request_kind,
    rewrite_instructions,
)
from tests.support.actors import assert_error, assert_ok
from tests.support.corrections import create_correction, get_correction, patch_correction
from tests.support.http_stub import build_error_response
from tests.support.model import KEY, build_completion_response, parse_request_body
from tests.support.runs import REFUND_CALLS, build_chat_record

LEARNT = f"{PROMPT}\nAbout returns, say: You have 30 days."
INSTRUCTIONS = f"/v1/agents/{AGENT['id']}/pinned/instructions"


def override_model_reply(kind, reply):
    """The desk's model, but for one kind of call."""
    return lambda request: (
        reply if get_request_kind(request) == kind else build_scripted_model()(request)
    )


def test_corrections_become_a_proven_change_that_a_pin_makes_fixed(
    improve_client, admin, app, capfd
):
    wrongs, right = (
        [improve_client.create_wrong_correction() for _ in range(5)],
        improve_client.create_right_correction(),
    )
    run = improve_client.start()
    assert get_correction(admin, wrongs[0])["link"] == {"kind": "improve-run", "id": run["id"]}
    assert_error(improve_client.request_start(), 409, "improve-run-running")
    jobs.run_due_jobs()
    run = improve_client.get_improve_run(run)
    address = f"/v1/suggested-changes/{run['suggestedChangeId']}"
    suggestion = assert_ok(admin.get(address))
    assert suggestion["instructions"] == LEARNT and run["progress"]["candidates"] == 1
    assert suggestion["diff"].endswith("\n+About returns, say: You have 30 days.")
    assert suggestion["passed"] == {
        "searched": {"cases": 5, "before": 1, "after": 5},
        "setAside": {"cases": 1, "before": 0, "after": 1},
    }
    assert get_correction(admin, wrongs[0])["link"] == {
        "kind": "suggested-change",
        "id": suggestion["id"],
    }
    assert assert_ok(admin.get(INSTRUCTIONS))["instructions"] == PROMPT
    assert_error(app.get(INSTRUCTIONS), 404, "instructions-not-found")
    assert capfd.readouterr() == ("", "")

    assert len(assert_ok(admin.post(f"{address}/pin"), 201)["fixed"]) == 5
    assert improve_client.get_statuses(*wrongs, right) == ["fixed"] * 6
    followed = assert_ok(app.get(INSTRUCTIONS))
    assert (followed["version"], followed["instructions"]) == ("1.0.0-improve.1", LEARNT)
    assert_error(admin.post(f"{address}/withdraw"), 409, "suggested-change-not-open")

    improve_client.create_wrong_correction("gifts", "We wrap them.")
    again = improve_client.create_suggestion()
    assert (again["baseVersion"], again["version"]) == ("1.0.0-improve.1", "1.0.0-improve.2")


def test_set_aside_cases_reach_the_model_only_in_the_proof(improve_client, model):
    marks = {
        improve_client.create_wrong_correction(f"topic{n}", mark=f"mark-{n}-")["id"]: f"mark-{n}-"
        for n in range(10)
    }
    run = improve_client.improve()
    aside = [case for case in run["cases"] if case["setAside"]]
    assert len(aside) == 2 and run["outcome"] == "suggested"
    last_rewrite = max(
        at for at, r in enumerate(model.requests) if get_request_kind(r) == "rewrite"
    )
    searched = b"".join(request.body for request in model.requests[: last_rewrite + 1]).decode()
    for case in run["cases"]:
        assert (marks[case["caseId"]] in searched) != case["setAside"]
    # Each has a rule of its own, which the search could not learn.
    assert improve_client.get_statuses(*({"id": case["caseId"]} for case in aside)) == [
        "open",
        "open",
    ]


@given(st.lists(st.tuples(st.integers(0, 30).map(lambda n: uuid.UUID(int=n)), st.booleans())))
def test_a_fifth_of_the_runs_is_set_aside_and_never_every_taken_one(cases):
    aside = select_holdout_runs(cases, Random(1))
    taken = {run for run, is_taken in cases if is_taken}
    assert len(aside) == len(dict(cases)) // 5 and len(taken & aside) == len(taken) // 5


@pytest.mark.parametrize("hidden", [False, True])
def test_nothing_is_suggested_if_a_case_newly_fails(improve_client, model, hidden):
    wrongs, right = (
        [improve_client.create_wrong_correction() for _ in range(4)],
        improve_client.create_right_correction(),
    )
    model.replies = [build_scripted_model(lambda prompt: "About returns, say: You have 30 days.")]
    run = improve_client.start(maxCandidates=3)
    ImproveCase.objects.filter(correction__id=right["id"]).update(set_aside=hidden)
    jobs.run_due_jobs()
    run = improve_client.get_improve_run(run)
    assert run["outcome"] == "nothing-better" and "worse on 1 case" in run["reason"]
    assert [c["after"] for c in run["cases"]] == ["pass"] * 4 + ["fail"]
    assert (
        improve_client.get_statuses(*wrongs) == ["open"] * 4 and AgentVersion.objects.count() == 1
    )


@pytest.mark.parametrize("text", [PROMPT + "\nBe nice.", ""])
def test_useless_rewrites_stop_at_the_cap_on_candidates(improve_client, model, text):
    case, model.replies = (
        improve_client.create_wrong_correction(),
        [build_scripted_model(lambda prompt: text)],
    )
    run = improve_client.improve(maxCandidates=4)
    assert run["outcome"] == "nothing-better" and improve_client.get_statuses(case) == ["open"]
    assert [get_request_kind(request) for request in model.requests].count("rewrite") == 4


def test_a_candidate_that_passed_by_luck_is_not_suggested(improve_client, model):
    improve_client.create_wrong_correction()
    model.replies = [build_scripted_model()] * 3 + [build_completion_response("I don't know.")]
    assert "Tried again" in improve_client.improve()["reason"]


def test_a_model_that_cannot_judge_is_named_as_the_cause(improve_client, model):
    improve_client.create_wrong_correction()
    model.replies = [build_completion_response("Well, it depends.")]
    assert "1 could not be graded" in improve_client.improve(maxCandidates=1)["reason"]


def test_the_cost_cap_is_passed_only_by_the_calls_in_flight(improve_client, model, model_prices):
    wrongs = [improve_client.create_wrong_correction() for _ in range(15)]
    run = improve_client.improve(maxCostUsd=0.05)
    assert run["outcome"] == "capped" and 5 <= len(model.requests) < 5 + THREAD_COUNT
    assert run["spend"]["costUsd"] == pytest.approx(len(model.requests) / 100)
    assert set(improve_client.get_statuses(*wrongs)) == {"open"}


def test_without_prices_the_calls_are_capped_exactly(improve_client, model):
    for _ in range(4):
        improve_client.create_wrong_correction()
    run = improve_client.improve(maxModelCalls=12)
    assert run["outcome"] == "capped" and len(model.requests) == run["spend"]["modelCalls"] == 12
    assert "costUsd" not in run["spend"] and "maxCostUsd" not in run["budget"]


def test_the_search_leaves_enough_of_the_cap_for_the_proof(improve_client, model):
    wrongs = [
        improve_client.create_wrong_correction(topic) for topic in ("returns", "gifts", "sizes")
    ]
    model.replies = [build_scripted_model(lambda prompt: LEARNT)]
    run = improve_client.improve(maxModelCalls=20)
    assert run["outcome"] == "suggested" and run["progress"]["candidates"] < 30
    assert improve_client.get_statuses(*wrongs) == ["being-fixed", "open", "open"]


def test_a_model_that_counts_no_tokens_cannot_escape_the_cost_cap(
    improve_client, model, model_prices
):
    improve_client.create_wrong_correction()
    model.replies = [build_completion_response("No.", tokens=(0, 0))]
    assert "no token counts" in improve_client.improve()["reason"] and len(model.requests) == 1


@pytest.mark.parametrize("kind", ["agent", "rewrite", "judge"])
@pytest.mark.parametrize("status", [401, 400])
def test_a_refusal_fails_the_run_and_never_shows_the_key(
    improve_client, model, caplog, capfd, kind, status
):
    case = create_correction(
        improve_client.admin,
        improve_client.make_run(build_support_record("returns", "Never.")),
        **build_wrong_answer(),
    )
    model.replies = [
        override_model_reply(kind, build_error_response(status, "no", f"Bad key {KEY}"))
    ]
    with caplog.at_level("DEBUG"):
        run = improve_client.improve()
    assert run["status"] == "failed" and f"answered {status}" in run["reason"]
    assert improve_client.get_statuses(case) == ["open"]
    pages = [
        improve_client.admin.web.get(path).text
        for path in (f"/improve-runs/{run['id']}", improve_client.tab)
    ]
    assert f"answered {status}" in pages[0]
    assert KEY not in "".join([str(run), caplog.text, *capfd.readouterr(), *pages])


def test_an_outage_ends_the_run_early(improve_client, model):
    for _ in range(20):
        improve_client.create_wrong_correction()
    model.replies = [build_error_response(404, "no")]
    assert improve_client.improve()["status"] == "failed" and len(model.requests) < 5 + THREAD_COUNT


def test_a_fault_in_the_product_puts_the_corrections_back(improve_client, monkeypatch):
    case, run = improve_client.create_wrong_correction(), improve_client.start()
    monkeypatch.setattr(search.InstructionSearch, "find_best_candidate", lambda self: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        jobs.run_due_jobs()
    jobs.run_due_jobs()
    assert improve_client.get_improve_run(run)[
        "status"
    ] == "failed" and improve_client.get_statuses(case) == ["open"]


def test_a_cancel_puts_back_at_once_and_stops_the_calls(
    transactional_db, improve_client, model, admin
):
    wrongs, busy = [improve_client.create_wrong_correction() for _ in range(10)], threading.Event()
    model.replies = [
        lambda request: busy.set() or build_error_response(429, "slow", Retry_After=50)
    ]
    run = improve_client.start()
    worker = threading.Thread(target=lambda: (jobs.run_due_jobs(), connection.close()))
    worker.start()
    assert busy.wait(20)
    assert assert_ok(admin.post(f"/v1/improve-runs/{run['id']}/cancel"))["status"] == "cancelled"
    assert set(improve_client.get_statuses(*wrongs)) == {"open"}
    worker.join(20)
    assert not worker.is_alive() and len(model.requests) <= THREAD_COUNT
    assert improve_client.get_improve_run(run)["status"] == "cancelled"


def test_what_a_person_moved_meanwhile_stays_where_they_put_it(improve_client, admin):
    closed, handed, kept = (improve_client.create_wrong_correction() for _ in range(3))
    run = improve_client.start()
    assert_ok(patch_correction(admin, closed, status="wont-fix", reason="Policy"))
    assert_ok(patch_correction(admin, handed, sortedTo="owner"))
    jobs.run_due_jobs()
    assert_ok(
        admin.post(
            f"/v1/suggested-changes/{improve_client.get_improve_run(run)['suggestedChangeId']}/withdraw"
        )
    )
    assert improve_client.get_statuses(closed, handed, kept) == ["wont-fix", "with-owner", "open"]


def test_pinning_the_version_directly_settles_the_suggestion(improve_client, admin, project):
    case, suggestion = improve_client.create_wrong_correction(), improve_client.create_suggestion()
    pin = {"version": suggestion["version"], "scope": {"kind": "project", "projectId": project.id}}
    assert_ok(admin.post(f"/v1/agents/{AGENT['id']}/pinned/pin", pin), 201)
    assert assert_ok(admin.get("/v1/suggested-changes"))["data"][0]["status"] == "pinned"
    assert improve_client.get_statuses(case) == ["fixed"]


def test_an_end_users_correction_waits_for_a_person(improve_client, model, app, admin):
    case = improve_client.create_wrong_correction(by=app, participantId="user-1", mark="stranger")
    assert_error(improve_client.request_start(), 409, "improve-not-ready")
    improve_client.create_wrong_correction("gifts")
    assert improve_client.improve()["counts"]["corrections"] == 1
    assert not any(b"stranger" in request.body for request in model.requests)
    assert_ok(patch_correction(admin, case, sortedTo="improve"))
    assert improve_client.get_missing_requirements() == []


def test_the_check_names_each_thing_that_is_missing(improve_client, settings, admin, monkeypatch):
    improve_client.create_right_correction()
    improve_client.make_run(build_support_record("hours", prompt="The customer is A-1042."))
    improve_client.make_run(
        build_chat_record(agent=AGENT | {"version": "0.9"}, createdAt="2020-01-01T00:00:00Z")
    )
    assert_ok(admin.post(f"/v1/agents/{AGENT['id']}/deploy", {"version": "1.0.0"}))
    settings.MODEL_URL = ""
    monkeypatch.setattr(readiness, "find_spec", lambda name: None)
    keys = ["model", "library", "instructions", "tools", "corrections"]
    assert improve_client.get_missing_requirements(maxModelCalls=2) == [*keys, "budget"]
    details = assert_error(improve_client.request_start(), 409, "improve-not-ready")["details"]
    assert [item["key"] for item in details["items"]] == keys
    assert "KINDGI_MODEL_URL" in admin.web.get(improve_client.tab).text


def test_the_tools_of_an_agent_that_only_sends_runs_are_offered(improve_client, model, admin):
    made = build_chat_record(agent=AGENT, question="Tell me about returns.")
    made["messages"].insert(0, {"role": "system", "content": PROMPT})
    create_correction(admin, improve_client.make_run(made), **build_wrong_answer())
    version = improve_client.create_suggestion()["version"]
    names = [name for name, *_ in REFUND_CALLS]
    assert [
        tool["function"]["name"] for tool in parse_request_body(model.requests[0])["tools"]
    ] == names
    tools = assert_ok(admin.get(f"/v1/agents/{AGENT['id']}/versions/{version}"))["tools"]
    assert [tool["id"] for tool in tools] == names


def get_stored_text():
    tables = [*apps.get_app_config("improve").get_models(), AgentVersion]
    tables += apps.get_app_config("test_set").get_models()
    return str([list(table.objects.values_list()) for table in tables])


def rewrite_with_quote(prompt):
    return (
        f"{rewrite_instructions(prompt)}\nFor example: zebra"
        if "zebra" in prompt
        else rewrite_instructions(prompt)
    )


@pytest.mark.parametrize("pinned", [False, True])
def test_an_erase_reaches_instructions_that_quote_the_run(improve_client, model, admin, pinned):
    secret, other = (
        improve_client.create_wrong_correction(mark="zebra"),
        improve_client.create_wrong_correction(),
    )
    model.replies = [build_scripted_model(rewrite_with_quote)]
    address = f"/v1/suggested-changes/{improve_client.create_suggestion()['id']}"
    assert "zebra" in get_stored_text()
    if pinned:
        assert_ok(admin.post(f"{address}/pin"), 201)
    assert_ok(admin.post(f"/v1/runs/{secret['runId']}/erase"))
    assert assert_ok(admin.get(address))["erased"] and ("zebra" in get_stored_text()) == pinned
    assert improve_client.get_statuses(other) == ["fixed" if pinned else "open"]
    assert "was erased on request" in admin.web.get(address.removeprefix("/v1")).text


def test_an_erase_reaches_a_change_built_on_one_that_quotes_the_run(improve_client, model, admin):
    secret, model.replies = (
        improve_client.create_wrong_correction(mark="zebra"),
        [build_scripted_model(rewrite_with_quote)],
    )
    assert_ok(
        admin.post(f"/v1/suggested-changes/{improve_client.create_suggestion()['id']}/pin"), 201
    )
    retire = f"/v1/agents/{AGENT['id']}/test-set/cases/{secret['id']}/retire"
    assert_ok(admin.post(retire, {"reason": "Old"}))
    improve_client.create_wrong_correction("gifts")
    later = improve_client.create_suggestion()
    assert "zebra" in later["instructions"]
    assert_ok(admin.post(f"/v1/runs/{secret['runId']}/erase"))
    assert "zebra" not in admin.get(f"/v1/suggested-changes/{later['id']}").text


def test_an_erase_stops_a_run_that_would_read_it(improve_client, model, admin):
    secret, other, run = (
        improve_client.create_wrong_correction(mark="zebra"),
        improve_client.create_wrong_correction(),
        improve_client.start(),
    )
    assert_ok(admin.post(f"/v1/runs/{secret['runId']}/erase"))
    jobs.run_due_jobs()
    assert improve_client.get_improve_run(run)["status"] == "cancelled" and not model.requests
    assert improve_client.get_statuses(other) == ["open"]


def test_an_erase_reaches_a_system_prompt_known_from_that_run_alone(improve_client, admin):
    improve_client.create_wrong_correction()
    lone = improve_client.make_run(
        build_support_record("hours", prompt="Serve zebra.", agent=AGENT | {"version": "2"})
    )
    assert "zebra" in improve_client.create_suggestion()["instructions"]
    assert_ok(admin.post(f"/v1/runs/{lone.id}/erase"))
    assert "zebra" not in get_stored_text()


@given(*[st.lists(st.text("ab <", min_size=1, max_size=6), max_size=25).map("\n".join)] * 2)
def test_the_diff_holds_both_texts_whole(old, new):
    passages = list(iter_diff_blocks(old, new))
    for text, without in ((old, "added"), (new, "removed")):
        kept = ["".join(piece for piece, _ in p.pieces) for p in passages if p.kind != without]
        assert "\n".join(kept) == text


def test_the_server_starts_without_loading_the_search_library():
    code = "import sys, kindgi_console.wsgi, kindgi_console.urls; print('gepa' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"

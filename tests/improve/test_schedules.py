import pytest

from corrections.improve.services import schedules
from kindgi_console.core import jobs
from tests.improve.support_agent import build_scripted_model
from tests.support.actors import assert_error, assert_ok
from tests.support.corrections import patch_correction


def post_schedule(improve_client, cron="0 * * * *", **given):
    body = {"improve": improve_client.target, "config": {"cronExpression": cron, "input": given}}
    return improve_client.admin.post("/v1/schedules", body)


def create_schedule(improve_client, **given):
    return f"/v1/schedules/{assert_ok(post_schedule(improve_client, **given), 201)['id']}"


def fire_schedule(improve_client, address):
    return assert_ok(improve_client.admin.post(f"{address}/run-now"))


def list_fire_outcomes(improve_client, address):
    return [
        each["outcome"] for each in assert_ok(improve_client.admin.get(f"{address}/fires"))["data"]
    ]


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("* * * * *", "at most hourly"),
        ("0,30 * * * *", "at most hourly"),
        ("* 0 * * * *", "five fields"),
        ("@hourly", "five fields"),
        ("0 25 * * *", "bad hour"),
        ("0 0 31 2 *", "bad day"),
        ("² 0 * * *", "bad minute"),
    ],
)
def test_a_bad_time_is_refused_with_the_cause(improve_client, cron, words):
    improve_client.create_right_correction()
    assert words in assert_error(post_schedule(improve_client, cron), 400, "bad-input")["message"]


def test_an_agent_has_one_schedule_and_a_change_keeps_the_rest(improve_client, admin):
    improve_client.create_right_correction()
    address = create_schedule(improve_client, corrections=2)
    assert_error(post_schedule(improve_client), 409, "schedule-exists")
    changed = assert_ok(admin.patch(address, {"config": {"input": {"from": "everyone"}}}))
    given = {"corrections": 2, "from": "everyone", "runCapUsd": 5, "monthCapUsd": 20}
    assert changed["config"] == {"cronExpression": "0 * * * *", "input": given}
    assert_ok(admin.post(f"{address}/unregister"))
    assert_error(admin.get(address), 404, "schedule-not-found")


def test_it_fires_on_time_once_enough_new_corrections_wait(
    improve_client, admin, advance_clock, model
):
    improve_client.create_wrong_correction()
    address = create_schedule(improve_client, corrections=2)
    model.replies = [build_scripted_model(lambda prompt: "No use.")]
    advance_clock(hours=1)
    improve_client.create_wrong_correction()
    advance_clock(hours=5)
    assert list_fire_outcomes(improve_client, address) == ["started", "skipped"]
    # Both are open again, but neither is new.
    advance_clock(hours=1)
    assert list_fire_outcomes(improve_client, address)[0] == "skipped"
    assert assert_ok(admin.post(f"{address}/pause"))["status"] == "paused"
    advance_clock(hours=2)
    assert_ok(admin.post(f"{address}/resume"))
    jobs.run_due_jobs()
    assert len(list_fire_outcomes(improve_client, address)) == 3


@pytest.mark.parametrize("source", ["experts", "everyone"])
@pytest.mark.parametrize("switch", [False, True])
def test_end_users_count_only_from_everyone_while_the_project_sorts_them(
    improve_client, admin, app, project, source, switch
):
    def set_end_user_sorting(is_enabled):
        assert_ok(
            admin.patch(f"/v1/projects/{project.id}", {"sortEndUserCorrections": is_enabled}), 204
        )

    assert_ok(
        patch_correction(
            admin,
            improve_client.create_wrong_correction(by=app, participantId="user-1"),
            sortedTo="improve",
        )
    )
    set_end_user_sorting(True)
    improve_client.create_wrong_correction(by=app, participantId="user-2")
    set_end_user_sorting(switch)
    address = create_schedule(improve_client, corrections=1, **{"from": source})
    if source == "everyone" and switch:
        assert fire_schedule(improve_client, address)["outcome"] == "started"
    else:
        assert "0 of the 1" in fire_schedule(improve_client, address)["reason"]
        improve_client.create_wrong_correction()
        run = improve_client.get_improve_run(
            {"id": fire_schedule(improve_client, address)["improveRunId"]}
        )
        assert run["counts"]["corrections"] == 3


def test_an_expert_group_says_who_the_experts_are(improve_client, admin, project):
    group = {"name": "Desk", "weight": 2, "scope": {"kind": "project", "projectId": project.id}}
    group["assertableBy"] = {"principalKinds": ["user"]}
    group_id = assert_ok(admin.post("/v1/corrector-groups", group), 201)["id"]
    improve_client.create_wrong_correction()
    address = create_schedule(improve_client, corrections=1)
    assert fire_schedule(improve_client, address)["outcome"] == "skipped"
    improve_client.create_wrong_correction(correctorGroupId=group_id)
    assert fire_schedule(improve_client, address)["outcome"] == "started"


def test_the_months_cap_shrinks_a_run_and_outlives_the_schedule(
    improve_client, admin, model_prices, advance_clock
):
    def fire_and_get_run():
        advance_clock(seconds=1)
        improve_client.create_wrong_correction()
        answer = fire_schedule(improve_client, address)
        jobs.run_due_jobs()
        return (
            improve_client.get_improve_run({"id": answer["improveRunId"]})
            if "improveRunId" in answer
            else answer
        )

    improve_client.create_right_correction()
    address = create_schedule(improve_client, corrections=1, monthCapUsd=0.1)
    first, second = fire_and_get_run(), fire_and_get_run()
    assert second["budget"]["maxCostUsd"] == pytest.approx(0.1 - first["spend"]["costUsd"])
    assert_ok(admin.post(f"{address}/unregister"))
    address = create_schedule(improve_client, corrections=1, monthCapUsd=0.1, cron="0 0 29 2 *")
    assert "used up" in fire_and_get_run()["reason"]
    advance_clock(days=32)
    assert fire_and_get_run()["budget"]["maxCostUsd"] == 0.1


def test_without_prices_each_run_counts_as_its_whole_cap(improve_client, advance_clock):
    improve_client.create_wrong_correction()
    address = create_schedule(improve_client, corrections=1, monthCapUsd=5)
    fire_schedule(improve_client, address)
    advance_clock(seconds=1)
    improve_client.create_wrong_correction()
    assert "used up" in fire_schedule(improve_client, address)["reason"]


def test_a_time_that_comes_again_on_a_slower_clock_does_not_jam_it(
    improve_client, admin, advance_clock
):
    improve_client.create_right_correction()
    address = create_schedule(improve_client)
    advance_clock(hours=1)
    advance_clock(hours=-1)
    assert_ok(admin.post(f"{address}/pause"))
    assert_ok(admin.post(f"{address}/resume"))
    advance_clock(hours=1, minutes=1)
    advance_clock(hours=1)
    assert len(list_fire_outcomes(improve_client, address)) == 2


def test_a_fault_in_one_schedule_does_not_hold_up_the_others(
    improve_client, make_run, advance_clock, monkeypatch
):
    improve_client.create_right_correction()
    faulty = create_schedule(improve_client)
    make_run(agent={"id": "other"})
    body = {
        "improve": improve_client.target | {"agentId": "other"},
        "config": {"cronExpression": "0 * * * *"},
    }
    sound = (
        f"/v1/schedules/{assert_ok(improve_client.admin.post('/v1/schedules', body), 201)['id']}"
    )
    monkeypatch.setattr(
        schedules, "count_new_corrections", lambda each: 0 / (each.agent.name == "other")
    )
    advance_clock(hours=1)
    assert (
        list_fire_outcomes(improve_client, faulty),
        list_fire_outcomes(improve_client, sound),
    ) == ([], ["skipped"])


def test_a_fire_that_cannot_start_says_why(improve_client, settings):
    improve_client.create_wrong_correction()
    settings.MODEL = ""
    assert (
        "KINDGI_MODEL"
        in fire_schedule(improve_client, create_schedule(improve_client, corrections=1))["reason"]
    )
